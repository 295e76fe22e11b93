"""Inputs for the benchmarks, from a seed that nothing was tuned on."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

from pitwi.agent import plugins
from pitwi.agent.agent import Agent
from pitwi.arrays import Ints, Pixels
from pitwi.envs.frozenlake.tiles import random_tiles

SEED = 7000


def picture(folder: Path, domain: str, **settings: object) -> Path:
    """A generated world as a PNG, with a plan for it in a .txt beside it."""
    benchmark = plugins.build("benchmark", {"name": domain, **settings})
    scene = benchmark.instance(SEED, 0).scene
    path = folder / f"{domain}{''.join(Path(str(value)).stem for value in settings.values())}.png"
    return _with_plan(path, scene.image, Agent(benchmark.domain(), learn=False).solve(scene).plan)


def maze(folder: Path, side: int) -> Path:
    """A block maze with two gaps in its border, likewise."""
    cells = _carved(side, np.random.default_rng(SEED))
    cells[0, 1] = cells[-1, -2] = 0
    image = np.pad(255 - 255 * cells, 2, constant_values=255).astype(np.uint8).repeat(8, 0).repeat(8, 1)
    return _with_plan(folder / f"maze{side}.png", image, Agent("maze").solve(image).plan)


def warehouse(folder: Path, side: int) -> Path:
    """A file with one Sokoban level: a room with three boxes, each three pushes from a target."""
    rows = ["@", " $  .", "", " $  .", "", " $  ."]
    rows = [f"#{row:{side - 2}}#" for row in rows + [""] * (side - 2 - len(rows))]
    path = folder / f"warehouse{side}.txt"
    path.write_text("\n".join(["#" * side, *rows, "#" * side]), encoding="utf-8")
    return path


def blocks(folder: Path, count: int) -> tuple[Path, Path]:
    """The domain file of the blocks example, and a folder with a problem in which a tower is to be turned over."""
    names = [f"b{number}" for number in np.random.default_rng(SEED).permutation(count)]
    start, goal = (" ".join(f"(on {a} {b})" for a, b in pairwise(tower)) for tower in (names, names[::-1]))
    (problems := folder / f"blocks{count}").mkdir()
    (problems / "tower.pddl").write_text(
        f"(define (problem tower) (:domain blocks) (:objects {' '.join(names)} - block) "
        f"(:init {start} (clear {names[0]}) (ontable {names[-1]}) (handempty)) (:goal (and {goal})))",
        encoding="utf-8",
    )
    return Path("examples/blocks/blocks.yaml").resolve(), problems


def _with_plan(path: Path, image: Pixels, plan: list[str] | None) -> Path:
    Image.fromarray(image).save(path, compress_level=1)
    path.with_suffix(".txt").write_text("\n".join((plan or [])[:-1]), encoding="utf-8")
    return path


def own_map(folder: Path, side: int, maze: bool) -> tuple[Path, Path]:
    """A map of a world that we do not ship, and its domain file. A maze is the worst case: nearly all is read."""
    rng = np.random.default_rng(SEED)
    colours = {"floor": (205, 190, 150), "wall": (70, 60, 80), "player": (40, 110, 220), "exit": (40, 180, 70)}
    sprites = np.array([rng.integers(-25, 25, (4, 4, 1)).repeat(4, 0).repeat(4, 1) + rgb for rgb in colours.values()])
    roles = ("passable: true", "passable: false", "role: start", "role: goal")
    for name, sprite in zip(colours, sprites, strict=True):
        Image.fromarray(sprite.astype(np.uint8)).save(folder / f"{name}.png")
    lines = (f"  {name}: {{examples: [{name}.png], {role}}}\n" for name, role in zip(colours, roles, strict=True))
    (folder / "own.yaml").write_text("labels:\n" + "".join(lines), encoding="utf-8")
    cells = _carved(side, rng) if maze else (rng.random((side, side)) < 0.25).astype(int)
    cells.flat[rng.choice(np.flatnonzero(cells == 0), 2, replace=False)] = [2, 3]
    pixels = sprites[cells].swapaxes(1, 2).reshape(side * 16, side * 16, 3)
    path = folder / f"own{side}{maze}.png"
    Image.fromarray(pixels.astype(np.uint8)).save(path, compress_level=1)
    return path, folder / "own.yaml"


def many_tiles() -> dict[str, list[str]]:
    """Settings for lakes of ten times the usual number of tiles."""
    return {"tiles": random_tiles(60, SEED)}


def _carved(side: int, rng: np.random.Generator) -> Ints:
    """(side, side): 1 for the walls of a random spanning tree."""
    import networkx as nx

    rooms = nx.grid_2d_graph((side - 1) // 2, (side - 1) // 2)
    nx.set_edge_attributes(rooms, {edge: rng.random() for edge in rooms.edges}, "weight")
    cells = np.ones((side, side), int)
    for one, other in np.array(nx.minimum_spanning_tree(rooms).edges):
        for place in (2 * one + 1, one + other + 1, 2 * other + 1):
            cells[tuple(place)] = 0
    return cells
