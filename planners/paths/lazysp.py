"""LazySP, as the paper uses it (appendix B.1)."""

import numpy as np

from pitwi.arrays import UNKNOWN, Ints
from pitwi.planners.paths.ends import Ends
from pitwi.planners.paths.grid import Terrain, actions, path_to, search
from pitwi.protocols import LOOK_MORE, Finding, Predictor, Variables, Verdict
from pitwi.task import Task
from pitwi.world import WorldModel

NO_PATH = "no path leads from the start to the goal"


class LazySP:
    """Checker, controller and planner: plan as if unknown cells were passable, and reveal the first of them."""

    def __init__(self, task: Task, terrain: Terrain) -> None:
        self._ends = Ends(task, terrain, doubt=1.0)
        self._open = np.append(terrain.passable, True).astype(float)
        self._weights = np.zeros(0)
        self._path: Ints | None = None
        self._next: int | None = None

    def check(self, world: WorldModel, predictor: Predictor) -> Finding:
        self._next = None
        if finding := self._ends.check(world):
            return finding
        (start, goal), labels = self._ends.cells, world.labels
        weights = self._open[labels]
        weights[self._ends.cells] = 1
        # The path stays shortest until one of its cells is blocked, or an imputed block falls.
        if self._path is None or not weights[self._path].all() or (weights > self._weights).any():
            self._path = path_to(search(weights, world.task.shape[1], start, goal), goal)
        self._weights = weights
        if self._path is None:
            imputed = ((weights == 0) & (world.revealed == UNKNOWN)).any()
            return Finding(Verdict.NO_PLAN, NO_PATH + (", with imputed cells counted" if imputed else ""))
        inner = self._path[1:-1]
        if (unknown := inner[labels[inner] == UNKNOWN]).size:
            self._next = int(unknown[0])
            return LOOK_MORE
        return Finding(Verdict.SUFFICIENT, rests_on=inner)

    def choose(self, world: WorldModel, predictor: Predictor) -> Variables:
        return self._ends.choose(world, 1) if self._next is None else [self._next]

    def plan(self, world: WorldModel) -> list[str]:
        assert self._path is not None
        return actions(self._path, world.task.shape[1])
