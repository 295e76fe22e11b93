"""Solve simulated photos of cubes, and count how many get a right plan: python scripts/cube_study.py [COUNT [SEED]]"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from pitwi import Agent, PitwiError
from pitwi.planners.cube.geometry import is_solved, turn

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cube_photos import TROUBLES, photograph_cube


def outcome(seed: int, troubles: tuple) -> str:
    photos, labels = photograph_cube(np.random.default_rng(seed), troubles)
    try:
        result = Agent("cube").solve(photos)
    except PitwiError:
        return "refused"
    if result.status in ("unreadable", "uncertain"):
        return "refused"
    return "right" if result.plan is not None and is_solved(turn(labels, result.plan)) else "wrong"


if __name__ == "__main__":
    count, first = int(sys.argv[1]) if sys.argv[1:] else 100, int(sys.argv[2]) if sys.argv[2:] else 0
    print(dict(Counter(outcome(seed, TROUBLES) for seed in range(first, first + count))))
