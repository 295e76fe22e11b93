"""The three kinds of macro pattern (appendix C.4), and the geometry that applies them to a task."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from pitwi.arrays import UNKNOWN, Ints
from pitwi.task import Legend
from pitwi.vlm.client import ModelClient

Macro = tuple[int, ...]
"""The labels of a macro pattern: a tile row by row, a cross as up, left, centre, right, down, or a corner clockwise."""


class Sites(NamedTuple):
    """Where patterns apply. A variable that does not exist is `UNKNOWN`."""

    roles: Ints
    """(variables,): which of a macro's patterns are applicable to each variable, or `UNKNOWN` for none."""
    contexts: Ints
    """(variables, context): the variables that its gates test."""


class Pattern(NamedTuple):
    """One gated expert."""

    role: int
    context: tuple[int, ...]
    prediction: int


@dataclass(frozen=True, eq=False)
class Memory:
    """One episode in the replay buffer: what was revealed, and nothing that was imputed."""

    labels: Ints
    """(rows, columns), with `UNKNOWN` where nothing was revealed."""
    success: bool = True


@dataclass(frozen=True, eq=False)
class Shape(ABC):
    """A kind of macro pattern."""

    aliases: Mapping[int, int] = field(default_factory=dict, kw_only=True)
    """Labels that patterns take for another: a start or a goal is the ground beneath it."""

    kind: ClassVar[str]
    strict: ClassVar[bool] = False
    """Whether an unknown context variable closes a gate, unless `predictor.gates` says."""

    @property
    @abstractmethod
    def layout(self) -> Ints:
        """(rows, columns): where each label of a macro is drawn, with `UNKNOWN` for gaps."""

    @abstractmethod
    def sites(self, grid: tuple[int, int]) -> Sites: ...

    @abstractmethod
    def patterns(self, macro: Macro) -> list[Pattern]: ...

    def canonical(self, macro: Macro) -> Macro:
        """The same value for macros that parse into the same patterns."""
        return macro

    @property
    def size(self) -> int:
        """Labels in a macro."""
        return int(self.layout.max()) + 1


def aliases_of(covers: Mapping[int, Collection[int]]) -> dict[int, int]:
    """The label that the paper's patterns take each covering label for: the usual one beneath it."""
    return {label: next(iter(beneath)) for label, beneath in covers.items() if beneath}


@lru_cache(256)
def slots(grid: tuple[int, int], period: tuple[int, int]) -> Ints:
    """(slots, cells): the variables of each block of a grid, row by row, with `UNKNOWN` beyond its edge."""
    (rows, columns), (height, width) = grid, period
    index = np.arange(rows * columns).reshape(grid)
    index = np.pad(index, ((0, -rows % height), (0, -columns % width)), constant_values=UNKNOWN)
    return index.reshape(-1, height, index.shape[1] // width, width).swapaxes(1, 2).reshape(-1, height * width)


def slot_labels(labels: Ints, period: tuple[int, int]) -> Ints:
    """(slots, cells): the labels in each block of a map (rows, columns), with `UNKNOWN` beyond its edge."""
    return np.append(labels, UNKNOWN)[slots((len(labels), labels.shape[1]), period)]


@dataclass(frozen=True, eq=False)
class Tile(Shape):
    """A block of cells in a fixed slot. Each cell is predicted from all the others."""

    period: tuple[int, int]
    kind = "tile"

    @property
    def layout(self) -> Ints:
        return np.arange(self.period[0] * self.period[1]).reshape(self.period)

    def sites(self, grid: tuple[int, int]) -> Sites:
        sites = _no_sites(grid, self.size - 1)
        blocks = slots(grid, self.period)
        for role in range(self.size):
            inside = blocks[blocks[:, role] != UNKNOWN]
            sites.roles[inside[:, role]] = role
            sites.contexts[inside[:, role]] = np.delete(inside, role, axis=1)
        return sites

    def patterns(self, macro: Macro) -> list[Pattern]:
        return [Pattern(role, macro[:role] + macro[role + 1 :], label) for role, label in enumerate(macro)]


@dataclass(frozen=True, eq=False)
class Cross(Shape):
    """A cell anywhere, predicted from its four neighbours."""

    kind = "cross"

    @property
    def layout(self) -> Ints:
        return np.array([[UNKNOWN, 0, UNKNOWN], [1, 2, 3], [UNKNOWN, 4, UNKNOWN]])

    def sites(self, grid: tuple[int, int]) -> Sites:
        index = np.pad(np.arange(grid[0] * grid[1]).reshape(grid), 1, constant_values=UNKNOWN)
        around = np.stack([index[:-2, 1:-1], index[1:-1, :-2], index[1:-1, 2:], index[2:, 1:-1]], -1).reshape(-1, 4)
        return Sites(np.zeros(len(around), int), around)

    def patterns(self, macro: Macro) -> list[Pattern]:
        return [Pattern(0, macro[:2] + macro[3:], macro[2])]


@dataclass(frozen=True, eq=False)
class Corner(Shape):
    """A corner cubie in any position and turn. Each sticker is predicted from the other two."""

    corners: Ints
    """(8, 3): the stickers of each corner, clockwise."""
    kind = "corner"
    strict = True

    @property
    def layout(self) -> Ints:
        return np.array([[0, 1, 2]])

    def sites(self, grid: tuple[int, int]) -> Sites:
        sites = _no_sites(grid, 2)
        for turn in range(3):
            turned = np.roll(self.corners, turn, axis=1)
            sites.roles[turned[:, 0]] = 0
            sites.contexts[turned[:, 0]] = turned[:, 1:]
        return sites

    def patterns(self, macro: Macro) -> list[Pattern]:
        return [Pattern(0, macro[turn + 1 :] + macro[:turn], macro[turn]) for turn in range(3)]

    def canonical(self, macro: Macro) -> Macro:
        return min(macro[turn:] + macro[:turn] for turn in range(3))


def _no_sites(grid: tuple[int, int], context: int) -> Sites:
    return Sites(np.full(grid[0] * grid[1], UNKNOWN), np.full((grid[0] * grid[1], context), UNKNOWN))


@dataclass(frozen=True)
class Brief:
    """All that a proposer sees."""

    shape: Shape
    legend: Legend
    buffer: Sequence[Memory]
    """Oldest first, with the shape's aliases applied."""
    fresh: int
    """How many memories at the end of the buffer are new since the last proposal."""
    known: Sequence[Macro]
    count: int
    """The most macros to propose: the paper's K."""
    rng: np.random.Generator
    model: ModelClient


class Proposer(Protocol):
    def propose(self, brief: Brief) -> Sequence[Macro]:
        """Candidate macro patterns. One that asks the model has an attribute `uses_model = True`."""
