"""The figures of docs/pictures.md: `times` of whole processes, and how often `grids` are found."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import screenshots as shots

from pitwi import Agent, PitwiError
from pitwi.envs.frozenlake.drawing import gymnasium_lake
from pitwi.envs.tilemap.framing import frame_grid


def open_map(side: int, walls: float) -> list[str]:
    """Random walls, with the start and the goal in opposite corners."""
    cells = np.where(np.random.default_rng(0).random((side, side)) < walls, "#", ".")
    cells[:3, :3] = cells[-3:, -3:] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    return ["".join(row) for row in cells]


def maze(side: int) -> list[str]:
    """Winding corridors, dug depth first."""
    rng, cells, trail = np.random.default_rng(0), np.full((side, side), "#"), [(1, 1)]
    cells[1, 1] = "S"
    while trail:
        row, column = trail[-1]
        beside = [(row + 2 * down, column + 2 * right) for down, right in shots.MOVES.values()]
        if fresh := [cell for cell in beside if min(cell) > 0 and max(cell) < side - 1 and cells[cell] == "#"]:
            trail.append(dug := fresh[rng.integers(len(fresh))])
            cells[dug] = cells[(row + dug[0]) // 2, (column + dug[1]) // 2] = "."
        else:
            trail.pop()
    cells[-3, -3] = "G"
    return ["".join(row) for row in cells]


def draw_cases(folder: Path) -> None:
    drawn, lake = shots.sprites("speckled", 16), open_map(16, 0.2)
    shots.write_domain(folder, drawn)
    letters = [row.translate(str.maketrans(".#", "FH")) for row in lake]
    Image.fromarray(np.asarray(gymnasium_lake(letters).render())).save(folder / "lake.png")
    maps = {"lake": lake, "open": open_map(160, 0.2), "dense": open_map(160, 0.35), "maze": maze(160)}
    for name in ("open", "dense", "maze"):
        shots.draw(maps[name], drawn).save(folder / f"{name}.png")
    shots.framed(shots.scaled(shots.draw(maps["maze"], drawn), 1.3)).save(folder / "maze.jpg", quality=70)
    shots.scaled(shots.draw(maps["open"], drawn), 4, Image.Resampling.NEAREST).save(folder / "open.64px.png")
    (folder / "maps.json").write_text(json.dumps(maps))


def times(folder: Path) -> None:
    # Drawn in another process, since a child's peak memory starts at its parent's.
    subprocess.run([sys.executable, __file__, "draw", str(folder)], check=True)
    maps = json.loads((folder / "maps.json").read_text())
    for name in ("lake.png", "open.png", "dense.png", "maze.png", "maze.jpg", "open.64px.png"):
        domain = "frozenlake" if name == "lake.png" else "world.yaml"
        command = [sys.executable, "-m", "pitwi.experiments.cli", "solve", name, "--domain", domain, "--json"]
        began = perf_counter()
        with (folder / "answer.json").open("w") as out:
            usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=out).pid, 0)[2]
        wall, answer = perf_counter() - began, json.loads((folder / "answer.json").read_text())
        right = answer["status"] != "unreadable" and shots.is_best(maps[name.split(".")[0]], answer["plan"])
        print(
            f"{name}: {answer['status']}, right {right}, {answer['reveals']} reveals, "
            f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {wall:.1f} s in all, {usage.ru_maxrss // 1024} MB"
        )


def screenshot(seed: int) -> tuple[list[str], dict[str, np.ndarray], Image.Image]:
    rng = np.random.default_rng(seed)

    def any_of(*options: Any) -> Any:
        return options[rng.integers(len(options))]

    drawn = shots.sprites(any_of(*shots.STYLES), any_of(16, 24, 32, 40))
    shape = any_of((3, 3), (4, 5), (6, 6), (8, 12), (16, 16), (21, 15), (30, 40))
    rows = shots.random_map(shape, seed, any_of(0.1, 0.28), ring=min(shape) > 4 and rng.random() < 0.3)
    image = shots.draw(rows, drawn, any_of(0, 0, 1, 2), any_of(True, False))
    image = shots.scaled(image, any_of(1, rng.uniform(0.6, 2)), any_of(0, 1, 2, 3))
    if rng.random() < 0.6:
        colour = any_of((255, 255, 255), (0, 0, 0), (128, 128, 128), (30, 30, 60))
        image = shots.framed(image, rng.integers(0, 120, 4).tolist(), colour, title=rng.random() < 0.2)
    return rows, drawn, shots.jpeg(image) if rng.random() < 0.4 else image


def grids(folder: Path, count: int = 200) -> None:
    plans: Counter[str] = Counter()
    shapes: Counter[str] = Counter()
    for seed in range(5000, 5000 + count):
        rows, drawn, image = screenshot(seed)
        try:
            result = Agent(shots.write_domain(folder, drawn), learn=False).solve(image)
            right = shots.is_best(rows, result.plan)
            plans["unreadable" if result.status == "unreadable" else "right" if right else "wrong"] += 1
        except PitwiError:
            plans["asked for --grid"] += 1
        try:
            shape = frame_grid(np.asarray(image), shots.legend_of(drawn, examples=False), None).task.shape
            shapes["right" if shape == (len(rows), len(rows[0])) else "wrong"] += 1
        except PitwiError:
            shapes["asked for --grid"] += 1
    print(f"plans, with examples: {dict(plans)}\ngrid sizes, with descriptions alone: {dict(shapes)}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["draw"]:
        draw_cases(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for part in sys.argv[1:] or ("times", "grids"):
                {"times": times, "grids": grids}[part](Path(scratch))
