"""Sokoban levels from a text file, drawn with the example's sprites and scored by the game's own rules."""

import re
from collections.abc import Sequence
from functools import cache, partial
from itertools import groupby
from pathlib import Path

import numpy as np

from pitwi.arrays import Ints
from pitwi.domain import Domain, Hints, Instance
from pitwi.envs.pddl.file import load_pddl_domain
from pitwi.envs.tiling import join_cells
from pitwi.errors import PitwiError
from pitwi.planners.paths.grid import STEPS
from pitwi.settings import Settings

FILES = Path(__file__).parent / "files"
SYMBOLS = "# .$*@+"  # in the order of the labels in sokoban.yaml


@cache
def sokoban() -> Domain:
    """The domain of the example."""
    return load_pddl_domain(FILES / "sokoban.yaml")


class SokobanBenchmark(Settings):
    """Success is a legal plan that leaves a box on every target."""

    levels: Path | None = None
    """A file of levels in the usual symbols, such as Boxoban's. They are played in order. By default three of ours."""

    def domain(self) -> Domain:
        return sokoban()

    def instance(self, seed: int, episode: int) -> Instance:
        levels, domain = _levels(self.levels or FILES / "levels.txt"), sokoban()
        rows = levels[episode % len(levels)]
        labels = np.array([[SYMBOLS.index(symbol) for symbol in row] for row in rows])
        sprites = np.stack([label.examples[0] for label in domain.legend.labels])
        scene = domain.frame([join_cells(sprites[labels])], Hints(grid=labels.shape))
        return Instance(scene, labels.ravel(), {"truth": rows}, partial(_judge, rows))


@cache
def _levels(path: Path) -> list[list[str]]:
    """Each run of lines that hold walls and only the symbols. Short rows are filled with walls."""
    try:
        lines = [line.rstrip() for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines()]
    except OSError as error:
        raise PitwiError(f"domain.levels: cannot read {path}: {error.strerror}") from None
    runs = groupby(lines, lambda line: "#" in line and set(line) <= set(SYMBOLS))
    levels = [list(rows) for is_level, rows in runs if is_level]
    if not levels or any(len(re.findall("[@+]", "".join(rows))) != 1 for rows in levels):
        raise PitwiError(f"domain.levels: expected levels in the symbols '{SYMBOLS}' in {path}, each with one player")
    return [[row.ljust(max(map(len, rows)), "#") for row in rows] for rows in levels]


def _judge(rows: Sequence[str], plan: Sequence[str], labels: Ints) -> str | None:
    """Play each step's direction. This shares no code with the PDDL rules."""

    def cells(symbols: str) -> set[tuple[int, int]]:
        return {(r, c) for r, row in enumerate(rows) for c, symbol in enumerate(row) if symbol in symbols}

    floor, boxes, ((row, column),) = cells(SYMBOLS[1:]), cells("$*"), cells("@+")
    for number, step in enumerate(plan, 1):
        name, origin, *_, direction = step[1:-1].split()
        down, right = STEPS[direction]
        ahead, beyond = (row + down, column + right), (row + 2 * down, column + 2 * right)
        if origin != f"cell_{row}_{column}" or ahead not in floor or (ahead in boxes) != (name == "push"):
            return f"step {number} is illegal: {step}"
        if ahead in boxes:
            if beyond not in floor - boxes:
                return f"step {number} pushes a box that cannot move"
            boxes ^= {ahead, beyond}
        row, column = ahead
    return None if cells(".*+") <= boxes else "the plan leaves a target empty"
