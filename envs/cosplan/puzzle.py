"""What a task of the benchmark provides: rules, a picture, the way to read it, and ways to go wrong."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from random import Random
from typing import ClassVar, NamedTuple

import numpy as np

from pitwi.arrays import UNKNOWN, Ints, Pixels
from pitwi.planners.rules.repair import GoalRules, State, Step
from pitwi.task import Scene

Numbers = Mapping[str, int]
WASTEFUL = "wasteful"


class Flaw(NamedTuple):
    """One kind of error."""

    name: str
    chance: float = 1.0
    """Kinds are tried in their order, each with this chance, and the first that suits the text is used."""
    in_context: bool = True
    """It involves only what is in the scene."""


class Puzzle(GoalRules):
    """The rules of a task. Until `between` gives it an item's states it holds none, so a method may be given it."""

    rules: ClassVar[str]
    layout: ClassVar[str]
    """What the picture shows, for a model."""
    done: ClassVar[float]
    """The mean number of steps already performed, from the paper's Table 2. Likewise `remaining`."""
    remaining: ClassVar[float]
    spread: ClassVar[int] = 1
    """How far the remaining steps stray from their mean."""
    flaws: ClassVar[tuple[Flaw, ...]] = (Flaw(WASTEFUL),)
    detection: ClassVar[bool] = True
    variety: ClassVar[int] = 99
    """How many different steps a shortest plan tends to hold."""
    steps_name_things: ClassVar[bool] = True
    """So the text alone may show that a step does not follow from those before."""

    @abstractmethod
    def describe(self, state: State) -> str:
        """A state in words, for items without a picture."""

    @abstractmethod
    def frame(self, picture: Pixels) -> Scene:
        """Find the variables in a picture of the start and the goal."""

    def needs(self, labels: Ints) -> Ints:
        """The variables worth reading, given the (rows, columns) labels so far."""
        return np.arange(labels.size)

    @abstractmethod
    def states(self, labels: Ints, numbers: Numbers) -> tuple[State, State] | None:
        """The start and the goal, or `None` if these labels cannot all be true."""


class Maker(ABC):
    """The half of a task that only the generator holds."""

    puzzle: Puzzle
    longest = 99
    """The most steps that the size allows a shortest plan. Only default numbers of steps are cut to fit."""

    @abstractmethod
    def begin(self, sizes: Random, rng: Random, steps: int) -> State:
        """A start with room for a plan of so many steps. `sizes` is renewed less often than `rng`."""

    def spoil(self, flaw: str, start: State, before: State, step: Step, rng: Random) -> tuple[State, Step] | None:
        """Change the start or the step, which is taken in the state `before`, so that it is illegal in this way."""
        return None

    def hinder(self, start: State, rival: Sequence[State], kept: Sequence[State], rng: Random) -> State:
        """Try to bar the way through the states `rival`, and none of `kept`."""
        return start

    def drawable(self, state: State) -> bool:
        return True

    @abstractmethod
    def draw(self, start: State, goal: State, rng: Random) -> tuple[Pixels, Numbers]: ...


def filled(labels: Ints, empty: int) -> Ints:
    """The variables of each row up to its first that is empty or unknown: rows fill from the left."""
    ends = (labels == empty) | (labels == UNKNOWN)
    return np.flatnonzero(ends.cumsum(1) - ends == 0)


def contents(labels: Ints, empty: int) -> list[list[int]]:
    """The labels of each row, up to its first empty variable."""
    return [row[: [*row, empty].index(empty)] for row in labels.tolist()]
