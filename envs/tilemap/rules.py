"""The rules of a tile map: steps left, down, right and up, over passable cells, to any goal."""

from dataclasses import replace

from pitwi.beliefs import Unreadable
from pitwi.plan_words import Notation
from pitwi.planners.paths.ends import blocked_end, find_ends
from pitwi.planners.paths.grid import STEPS, Terrain
from pitwi.rules import Cell, Cells, Outcome, Rules

GYMNASIUM_LIMITS = {(4, 4): 100, (8, 8): 200}  # the steps of FrozenLake-v1 and FrozenLake8x8-v1


class TileRules(Rules[int]):
    """A state is the walker's variable. The edge of the map stops the walker, as in Gymnasium."""

    action_names = tuple(STEPS)

    def __init__(self, cells: Cells, terrain: Terrain) -> None:
        super().__init__(cells)
        self._terrain = terrain

    def start(self) -> int:
        start, self._goals = find_ends(self.cells.beliefs, self._terrain)
        if refusal := blocked_end(self.cells.beliefs, self._terrain):
            raise Unreadable(refusal.reason)
        self._ends = {start, *self._goals}
        return start

    def step(self, state: int, action: str) -> tuple[int, str]:
        task, (rows, columns), (down, right) = self.cells.task, self.cells.shape, STEPS[action]
        row, column = divmod(state, columns)
        for _ in range(task.stride):
            row, column = row + down, column + right
            if not (0 <= row < rows and 0 <= column < columns):
                return state, ""
            cell = row * columns + column
            if cell not in self._ends and not self._terrain.passable[label := self.cells.label(cell)]:
                return cell, f"{task.name(cell)} is impassable ({task.legend.names[label]})"
        return cell, ""

    def reached(self, state: int) -> bool:
        return state in self._goals

    def optimistic_labels(self) -> list[str]:
        return [name for name, free in zip(self.cells.task.legend.names, self._terrain.passable, strict=True) if free]

    def notation(self) -> Notation:
        return replace(super().notation(), hint="steps are left, down, right and up, or L, D, R and U")

    def position(self, state: int) -> Cell:
        return divmod(state, self.cells.shape[1])

    def shows(self, state: int) -> dict[Cell, str]:
        walker = self._terrain.start
        return {} if walker is None else {self.position(state): self.cells.task.legend.names[walker]}


class SlipperyRules(TileRules):
    """Gymnasium's slippery ice: a step goes where it was meant to, or to either side of that, with equal chances."""

    def __init__(self, cells: Cells, terrain: Terrain) -> None:
        super().__init__(cells, terrain)
        self.step_limit = GYMNASIUM_LIMITS.get(cells.shape)

    def outcomes(self, state: int, action: str) -> list[Outcome]:
        meant = self.action_names.index(action)
        return [Outcome(1 / 3, *self.step(state, self.action_names[(meant + turn) % 4])) for turn in (0, -1, 1)]
