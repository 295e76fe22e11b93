"""Exploration for any rules whose view follows the agent: to the goal if it can be reached, or else to unseen cells."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import Any

import numpy as np
from scipy import ndimage

from pitwi.arrays import UNKNOWN, Floats
from pitwi.errors import PitwiError
from pitwi.planners.rules.search import MAX_STATES
from pitwi.play.atlas import BLOCKED, Atlas, Pose
from pitwi.play.protocols import Decision
from pitwi.rules import Cell, Cells, Rules, State

WINDOW = 5  # cells a side: about what comes into view with an unseen cell
CURIOSITY = 1.5  # steps that are worth taking for a place where a find is e times as likely
MAX_PENALTY = 6.0  # steps: the most that an unpromising place counts as farther away


class _Unseen(Exception):
    def __init__(self, cell: Cell) -> None:
        self.cell = cell


class MapCells(Cells):
    """The map as it is now, for rules to read by row and column."""

    def __init__(self, atlas: Atlas) -> None:
        super().__init__(atlas.world.task)
        self._labels = np.where(atlas.things == UNKNOWN, atlas.ground, atlas.things)

    def __getitem__(self, cell: Cell) -> str | None:
        if (label := self._labels.item(cell)) == UNKNOWN:
            raise _Unseen(cell)
        return None if label == BLOCKED else self._names[label]

    def seen(self) -> list[str]:
        return [self._names[label] for label in np.unique(self._labels[self._labels >= 0]).tolist()]

    def where(self, name: str) -> list[Cell]:
        """The cells that show a label."""
        return [(row, column) for row, column in np.argwhere(self._labels == self._names.index(name)).tolist()]


class ViewRules(Rules[State]):
    """Rules on a map that always shows the present, and that may not show the goal yet."""

    cells: MapCells

    @abstractmethod
    def pose(self, state: State) -> Pose:
        """Where the agent and its view are in a state."""

    @abstractmethod
    def place(self, pose: Pose, before: State | None) -> State:
        """The state at a pose, with what the map does not show taken over from `before`. It stands for `start`."""

    def sought(self) -> Sequence[str]:
        """The labels that exploration hopes to find."""
        return list(self.unique)

    def neglect(self, state: State) -> float:
        """The steps that it would be worth to do something else first, such as opening a door, before exploring."""
        return 0


class Explorer:
    """A* to the goal or to an unseen cell, whichever promises more. It keeps a plan until a view bears on it."""

    def __init__(self, rules: Callable[[MapCells], ViewRules[Any]]) -> None:
        self._make_rules = rules
        self._rules: ViewRules[Any]
        self._states: list[Any] = [None]  # those that the last action may have led to
        self._plan: list[tuple[Any, Hashable]] = []  # each action, from the last one given, with the state after it
        self._target: Cell | None = None
        self._signs: object = None  # the map's size and the sought cells on it, whose change calls for a new plan

    def poses(self, atlas: Atlas) -> list[Pose]:
        return [self._rules.pose(state) for state in self._states]

    def act(self, atlas: Atlas, outcome: int) -> Decision:
        self._rules = rules = self._make_rules(MapCells(atlas))
        state = rules.place(atlas.pose, self._states[outcome])
        if rules.reached(state):
            self._plan = []
            return Decision(None, "solved", "", 1.0)
        sought = rules.cells.indices(rules.sought())
        signs = atlas.ground.shape, np.isin(atlas.ground, sought).sum()
        if outcome or signs != self._signs or not self._keep_plan(state):
            self._search(state, _penalties(atlas, sought))
        self._signs = signs
        if not self._plan:
            return Decision(None, "no_plan", "all within reach has been seen, and no actions lead to a goal", 0.0)
        action = self._plan[0][0]
        others = (after for other in (action, *rules.actions(state)) for _, after, _ in rules.outcomes(state, other))
        self._states = list(dict.fromkeys([self._plan[0][1], state, *others]))
        sure = self._target is None and not rules.stochastic
        return Decision(str(action), reason="explore" if self._target else "", chance=1.0 if sure else None)

    def plan(self) -> tuple[list[str], list[Cell]]:
        return [str(action) for action, _ in self._plan], [self._rules.pose(state).cell for _, state in self._plan]

    def _keep_plan(self, state: Hashable) -> bool:
        """Replay the rest of the plan on the new map. It holds if it ends at the goal, or before its unseen cell."""
        rules, steps = self._rules, []
        try:
            for action, _ in self._plan[1:]:
                state, fault = rules.step(state, action)
                steps.append((action, state))
                if fault:
                    return False
            holds = self._target is None and rules.reached(state)
            for action in rules.actions(state) if self._target else ():
                rules.step(state, action)
        except _Unseen as unseen:
            holds = unseen.cell == self._target
        self._plan = steps
        return holds and bool(steps)

    def _search(self, start: Hashable, penalties: Floats) -> None:
        rules, ticket = self._rules, count()
        came: dict[Hashable, tuple[Hashable, Any]] = {}
        steps = {start: 0}
        queue: list[tuple[float, int, int, Hashable, Cell | None]] = [(0, 0, next(ticket), start, None)]
        self._plan = []
        while queue:
            bound, behind, _, state, self._target = heappop(queue)
            if self._target or rules.reached(state):
                while state in came:
                    self._plan.insert(0, (came[state][1], state))
                    state = came[state][0]
                return
            if steps[state] != -behind:
                continue
            if len(steps) > MAX_STATES:
                raise PitwiError(f"no plan was found among {MAX_STATES:,} states: give the rules a heuristic")
            try:
                for action in rules.actions(state):
                    after, fault = rules.step(state, action)
                    if not fault and 1 - behind < steps.get(after, 2 - behind):
                        steps[after], came[after] = 1 - behind, (state, action)
                        heappush(queue, (1 - behind + rules.heuristic(after), behind - 1, next(ticket), after, None))
            except _Unseen as unseen:
                if state is not start:
                    bound += rules.neglect(state) + penalties.item(unseen.cell)
                    heappush(queue, (bound, behind, next(ticket), state, unseen.cell))


def _penalties(atlas: Atlas, sought: list[int]) -> Floats:
    """(side, side): the steps that each unseen cell counts as farther, since less is expected around it."""
    near = ndimage.maximum_filter(atlas.ground != UNKNOWN, WINDOW + 2)
    finds = np.maximum(ndimage.uniform_filter(atlas.expected(sought, near), WINDOW), 1e-12)
    return np.minimum(CURIOSITY * np.log(finds.max() / finds), MAX_PENALTY)
