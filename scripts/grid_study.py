"""How often the grid and the plan of a random screenshot are right: the figures of docs/results-pictures.md."""

import sys
import tempfile
from argparse import ArgumentParser
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import screenshots as shots
from screenshots import Screenshot, screenshot

from pitwi import Agent, PitwiError
from pitwi.envs.tilemap.framing import frame_grid


@cache
def agent(style: str, size: str) -> Agent:
    with tempfile.TemporaryDirectory() as folder:
        return Agent(shots.write_domain(Path(folder), shots.sprites(style, int(size))), learn=False)


def with_examples(shot: Screenshot) -> str:
    try:
        result = agent(*shot.recipe.split()[:2]).solve(shot.image)
    except PitwiError:
        return "asked for --grid"
    doubts_size = bool(result.scene.task.notes)
    if result.scene.task.shape != (len(shot.rows), len(shot.rows[0])) and not doubts_size:
        return "wrong grid"
    if result.status not in ("solved", "no_plan"):
        return "named the unknown sprite" if "?" in "".join(shot.rows) else "unreadable cell"
    if not shots.is_best(shot.rows, result.plan, "#?"):
        return "wrong plan"
    return "right, with a note on outer walls" if doubts_size else "right"


def with_descriptions(shot: Screenshot) -> str:
    try:
        task = frame_grid(np.asarray(shot.image), shots.legend_of(shot.sprites, examples=False), None).task
    except PitwiError:
        return "asked for --grid"
    return "right" if task.shape == (len(shot.rows), len(shot.rows[0])) else "wrong grid"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--first", type=int, default=200_000, help="the first seed; those below 200,000 were tuned on")
    flags = parser.parse_args()
    counts: dict[str, Counter[str]] = {"examples": Counter(), "descriptions": Counter()}
    for seed in range(flags.first, flags.first + flags.count):
        shot = screenshot(seed)
        for kind, outcome in zip(counts, (with_examples(shot), with_descriptions(shot)), strict=True):
            counts[kind][outcome] += 1
            if outcome.startswith("wrong"):
                print(f"seed {seed}, with {kind}: {outcome} ({shot.recipe})", flush=True)
        if (seed + 1) % 100 == 0 or seed + 1 == flags.first + flags.count:
            print({kind: dict(outcomes) for kind, outcomes in counts.items()}, flush=True)


if __name__ == "__main__":
    main()
