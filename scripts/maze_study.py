"""Solve generated mazes, and count the right plans: python scripts/maze_study.py STYLE [COUNT [SEED]]

The styles `drawn` and `photo` come from tests/maze_pictures.py. The others are in tests/maze_styles.py.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from pitwi import Agent, PitwiError

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from maze_pictures import Maze, draw, photograph, saved
from maze_styles import STYLES


def make(style: str, seed: int) -> tuple[Image.Image, Maze]:
    rng = np.random.default_rng(seed)
    if style in STYLES:
        return STYLES[style](rng)
    image, maze = draw(rng, 25, printed=True) if style == "photo" else draw(rng)
    return photograph(rng, image) if style == "photo" else saved(rng, image), maze


def outcome(image: Image.Image, maze: Maze) -> str:
    try:
        result = Agent("maze").solve(image)
    except PitwiError:
        return "refused"
    if result.status in ("unreadable", "uncertain"):
        return "refused"
    return "right" if result.plan is not None and maze.is_solved_by(result.plan) else "wrong"


def study(style: str, count: int = 200, first: int = 0) -> None:
    outcomes, seconds = {}, 0.0
    for seed in range(first, first + count):
        image, maze = make(style, seed)
        seconds -= time.process_time()
        outcomes[seed] = outcome(image, maze)
        seconds += time.process_time()
    failures = {seed: found for seed, found in outcomes.items() if found != "right"}
    print(style, dict(Counter(outcomes.values())), f"{seconds / count:.2f} s each", failures)


if __name__ == "__main__":
    study(sys.argv[1], *map(int, sys.argv[2:]))
