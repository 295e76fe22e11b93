"""How often the grid of a random screenshot is found: the figures of docs/pictures.md."""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import screenshots as shots

from pitwi import Agent, PitwiError
from pitwi.envs.tilemap.framing import frame_grid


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
    with tempfile.TemporaryDirectory() as scratch:
        grids(Path(scratch))
