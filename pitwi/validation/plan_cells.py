"""The cells that a plan names: paths of cells, and the cells that its steps are said to reach."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from pitwi.errors import PitwiError
from pitwi.plan_words import Notation
from pitwi.rules import Cell


class Waypoint(NamedTuple):
    """The text puts the walker on `cell` after this many steps."""

    steps: int
    cell: Cell


class Plan(list[str]):
    """The steps of a plan, with the cells that its text names."""

    def __init__(self, steps: Iterable[str] = (), waypoints: Iterable[Waypoint] = (), *, is_path: bool = False) -> None:
        super().__init__(steps)
        self.waypoints = list(waypoints)
        self.is_path = is_path
        """The text gave only cells, so the steps mean nothing from another start."""

    def check_start(self, start: Cell, goal: Cell | None = None) -> None:
        """Raise `PitwiError` if the text's cells show that these steps, from `start`, are not what it meant.

        A path may count from 1 if it then runs from the start to `goal`, since both ends agree on that.
        """
        if not self.waypoints:
            return
        (taken, first), (row, column) = self.waypoints[0], map(int, start)
        if self.is_path:
            ends = [(cell[0] - 1, cell[1] - 1) for cell in (first, self.waypoints[-1].cell)]
            if first != (row, column) and (goal is None or ends != [(row, column), tuple(goal)]):
                raise PitwiError(
                    f"the path begins at {first}, but the start is at {(row, column)}; "
                    "list every cell from the start on, as (row, column) from 0"
                )
        elif taken:
            bases = (0, 1) if min(min(cell) for _, cell in self.waypoints) > 0 else (0,)
            starts = [(a + base, b + base) for a, b in ((row, column), (column, row)) for base in bases]
            if all(_distance(cell, first) > taken for cell in starts):
                raise PitwiError(_too_far((row, column), first))


def path_plan(cells: Sequence[Cell], notation: Notation) -> Plan:
    """The steps from cell to cell. Raises `ValueError` unless each pair is one move apart."""
    if not notation.moves:
        raise ValueError(f"a cell is not a step; {notation.hint}")
    if len(cells) < 2:
        raise ValueError(f"the cell {cells[0]} alone is not a step; {notation.hint}")
    actions = {offset: action for action, offset in notation.moves.items()}
    steps = []
    for here, there in pairwise(cells):
        if (offset := (there[0] - here[0], there[1] - here[1])) not in actions:
            raise ValueError(f"{there} is not one step from {here}; list every cell of the path")
        steps.append(actions[offset])
    return Plan(steps, [Waypoint(0, cells[0]), Waypoint(len(steps), cells[-1])], is_path=True)


def check_leg(before: Waypoint, after: Waypoint) -> None:
    """Raise `ValueError` if two waypoints are farther apart than the steps between them go, on any axes."""
    if _distance(before.cell, after.cell) > after.steps - before.steps:
        raise ValueError(_too_far(before.cell, after.cell))


def _distance(here: Cell, there: Cell) -> int:
    return abs(here[0] - there[0]) + abs(here[1] - there[1])


def _too_far(here: Cell, there: Cell) -> str:
    return f"{there} is farther from {here} than the plan's steps go; say how many are meant"
