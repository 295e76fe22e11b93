"""How often the grid and the plan of a random screenshot are right: the figures of docs/pictures.md."""

import sys
import tempfile
from argparse import ArgumentParser
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import screenshots as shots

from pitwi import Agent, PitwiError
from pitwi.envs.tilemap.framing import frame_grid

SHAPES = ((3, 3), (4, 5), (6, 6), (8, 12), (16, 16), (21, 15), (30, 40))
MARGINS = ((255, 255, 255), (0, 0, 0), (128, 128, 128), (30, 30, 60))


class Screenshot(NamedTuple):
    rows: list[str]
    """The map. A `?` is a sprite that the legend lacks."""
    sprites: dict[str, np.ndarray]
    image: Image.Image
    recipe: str


def screenshot(seed: int) -> Screenshot:
    rng, chosen = np.random.default_rng(seed), []

    def any_of(*options: Any) -> Any:
        chosen.append(options[rng.integers(len(options))])
        return chosen[-1]

    drawn, shape = shots.sprites(any_of(*shots.STYLES), any_of(16, 24, 32, 40)), any_of(*SHAPES)
    rows = shots.random_map(shape, seed, any_of(0.1, 0.28), ring=min(shape) > 4 and rng.random() < 0.3)
    odd = {}
    if rng.random() < 0.15:
        cells = np.array(list(map(list, rows)))
        cells.flat[rng.choice(np.flatnonzero(cells == "."))] = "?"
        rows, odd = list(map("".join, cells)), {"?": shots.altered(drawn["."], any_of(*shots.ALTERATIONS))}
    image = shots.draw(rows, drawn | odd, any_of(0, 0, 1, 2), any_of(True, False))
    image = shots.scaled(image, any_of(1, round(rng.uniform(0.6, 2), 3)), any_of(0, 1, 2, 3))
    if rng.random() < 0.6:
        image = shots.framed(image, rng.integers(0, 120, 4).tolist(), any_of(*MARGINS), title=rng.random() < 0.2)
    if quality := any_of(None, None, None, 70, 85):
        image = shots.jpeg(image, quality)
    return Screenshot(rows, drawn, image, " ".join(map(str, chosen)))


@cache
def agent(style: str, size: str) -> Agent:
    with tempfile.TemporaryDirectory() as folder:
        return Agent(shots.write_domain(Path(folder), shots.sprites(style, int(size))), learn=False)


def with_examples(shot: Screenshot) -> str:
    try:
        result = agent(*shot.recipe.split()[:2]).solve(shot.image)
    except PitwiError:
        return "asked for --grid"
    if result.scene.task.shape != (len(shot.rows), len(shot.rows[0])):
        return "wrong grid"
    if result.status not in ("solved", "no_plan"):
        return "named the unknown sprite" if "?" in "".join(shot.rows) else "unreadable cell"
    return "right" if shots.is_best(shot.rows, result.plan, "#?") else "wrong plan"


def with_descriptions(shot: Screenshot) -> str:
    try:
        task = frame_grid(np.asarray(shot.image), shots.legend_of(shot.sprites, examples=False), None).task
    except PitwiError:
        return "asked for --grid"
    return "right" if task.shape == (len(shot.rows), len(shot.rows[0])) else "wrong grid"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--first", type=int, default=20_000, help="the first seed; those below 20,000 were tuned on")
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
