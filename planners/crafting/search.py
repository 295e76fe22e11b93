"""What both controllers share: the hunt for the player, and the plan once there is one."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from pitwi.arrays import Ints
from pitwi.domain import Strategy
from pitwi.planners.crafting.planner import Play
from pitwi.protocols import Finding, Predictor, Variables, Verdict
from pitwi.task import Task
from pitwi.world import WorldModel

NO_PLAYER = Finding(Verdict.NO_PLAN, "no cell shows the player: give the start")


def no_plan(lack: str) -> Finding:
    return Finding(Verdict.NO_PLAN, lack or "no way to build the table and the furnace and to reach every material")


class Search(ABC):
    """The checker, the controller and the planner of one episode."""

    def __init__(self, task: Task, strategy: Strategy) -> None:
        self.task, self.strategy = task, strategy
        self.start = task.start
        self.play: Play | None = None

    @abstractmethod
    def check(self, world: WorldModel, predictor: Predictor) -> Finding: ...

    @abstractmethod
    def choose(self, world: WorldModel, predictor: Predictor) -> Variables: ...

    def plan(self, world: WorldModel) -> list[str]:
        assert self.play
        return self.play.actions

    @cached_property
    def outward(self) -> Ints:
        """All variables, from the centre outward: Crafter starts its player there."""
        rows, columns = self.task.shape
        down, right = np.indices((rows, columns))
        return np.argsort(np.hypot(down - rows // 2, right - columns // 2), axis=None, kind="stable")
