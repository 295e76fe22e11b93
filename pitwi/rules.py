"""The one kind of rules: what the actions of a world do, over cells that note which of them were read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from pitwi.arrays import UNKNOWN
from pitwi.beliefs import Beliefs
from pitwi.errors import PitwiError
from pitwi.plan_words import Notation
from pitwi.settings import suggest
from pitwi.task import Task

State = TypeVar("State")
Cell = tuple[int, int]
"""A row and a column, from 0."""

NO_FIXED_PLAN = "actions have chances here, so no fixed plan holds: play step by step, with `agent.begin()`"


class Outcome(NamedTuple):
    """One thing that an action may do."""

    chance: float
    state: Any
    fault: str = ""
    """Why the episode is lost then, or "" if it goes on."""


class Cells:
    """The picture's labels, as the rules see them. What a plan rests on follows from the cells that they ask for.

    Attributes:
        reads: the label that each variable gave since this was last cleared, in the order of asking.
    """

    beliefs: Beliefs
    _lookup: Callable[[int], int]

    def __init__(self, task: Task) -> None:
        self.task, self.shape = task, task.shape
        self.reads: dict[int, int] = {}
        self._found: dict[tuple[str, ...], int] = {}
        self._sought: dict[tuple[str, ...], Cell | None] = {}
        self._names = task.legend.names

    def bind(self, beliefs: Beliefs, lookup: Callable[[int], int]) -> None:
        """Begin a round of planning, in which `lookup` gives each variable's label."""
        self.beliefs, self._lookup, self.reads, self._found = beliefs, lookup, {}, {}
        for names, near in self._sought.items():  # A new reading may have moved an object.
            self.find(*names, near=near)

    def __getitem__(self, cell: Cell) -> str | None:
        """The name of the label that the picture shows at a row and a column, or `None` off the map."""
        (row, column), (rows, columns) = cell, self.shape
        return self._names[self.label(row * columns + column)] if 0 <= row < rows and 0 <= column < columns else None

    def label(self, variable: int) -> int:
        """The same by numbers, for worlds that are no map."""
        self.reads[variable] = label = self._lookup(variable)
        return label

    def find(self, *names: str, near: Cell | None = None) -> Cell:
        """The one cell that shows any of these labels. It is searched for, from `near` outward if that is given."""
        if names not in self._found:
            self._sought[names] = near
            self._found[names] = self.beliefs.locate_one(self.indices(names), " or ".join(names), near=near)
        return divmod(self._found[names], self.shape[1])

    def seen(self) -> list[str]:
        """The labels that have been revealed anywhere so far."""
        return [self._names[label] for label in np.unique(self.beliefs.world.revealed) if label != UNKNOWN]

    def indices(self, names: Iterable[str]) -> list[int]:
        """The labels of these names."""
        names = list(names)
        if strange := [name for name in names if name not in self._names]:
            raise PitwiError(f"the rules name the label {strange[0]!r}; {suggest(str(strange[0]), list(self._names))}")
        return [self._names.index(name) for name in names]


class Rules(ABC, Generic[State]):
    """What the actions of a world do. A state is hashable, and holds all that actions have changed.

    The methods read the picture through `self.cells`, which always shows it as it was at the start. They must give the
    same answer for the same state and labels, since they are also called on guesses for cells that are not yet read.
    """

    action_names: Sequence[str] = ()
    """Every action, in the environment's own order if it numbers them."""
    unique: Collection[str] = ()
    """Labels that occur at most once. Where a plan needs one, it is searched for."""
    step_limit: int | None = None
    """The steps after which the environment usually cuts an episode off. It matters where actions have chances."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells

    @abstractmethod
    def start(self) -> State:
        """The state before the first action."""

    @abstractmethod
    def step(self, state: State, action: Any) -> tuple[State, str]:
        """The next state, and why the action is illegal, or "" if it is legal."""

    @abstractmethod
    def reached(self, state: State) -> bool:
        """Whether the state is a goal."""

    def actions(self, state: State) -> Iterable[Any]:
        """The actions that a search should try. By default all of them."""
        return self.action_names

    def heuristic(self, state: State) -> float:
        """A lower bound on the steps to a goal, which speeds up the search. It should read no cell."""
        return 0

    def optimistic_labels(self) -> Sequence[str]:
        """The labels that an unread cell is hoped to have, the plainest first. By default all of them.

        Naming fewer speeds up the search. Plans stay shortest if each other label allows no more than one of these.
        """
        return self.cells.task.legend.names

    def position(self, state: State) -> Cell | None:
        """Where the walker is, for drawing plans."""
        return None

    def outcomes(self, state: State, action: Any) -> Sequence[Outcome]:
        """All that an action may do, with chances that add up to 1. By default it does what `step` says."""
        return [Outcome(1.0, *self.step(state, action))]

    @property
    def stochastic(self) -> bool:
        """Whether the rules give outcomes of their own, so that no fixed plan can be relied on."""
        return type(self).outcomes is not Rules.outcomes

    def shows(self, state: State) -> Mapping[Cell, str]:
        """Labels that a frame of this state must show, such as the walker's. They tell which action was taken."""
        return {}

    def resume(self, before: State) -> State:
        """The state when the cells show a later frame. `before` is the expected one, for what no frame shows."""
        return self.start()

    def notation(self) -> Notation:
        """How steps are typed, for `pitwi check`."""
        return Notation.from_actions(self.action_names, numbered=True)


def bind_revealed(rules: Rules[Any], beliefs: Beliefs) -> None:
    """Show the rules the revealed labels, and for each other cell the imputed or the first optimistic one."""
    revealed, imputed = beliefs.world.revealed, beliefs.world.imputed

    def lookup(variable: int) -> int:
        label = revealed.item(variable)
        return label if label != UNKNOWN else hoped if imputed[variable] == UNKNOWN else imputed.item(variable)

    rules.cells.bind(beliefs, lookup)
    hoped = rules.cells.indices(rules.optimistic_labels())[0]
