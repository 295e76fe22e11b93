"""The search for the player, with which both controllers begin, and what else they share."""

from functools import cached_property
from math import ceil, log

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Ints
from pitwi.domain import Strategy
from pitwi.loop import TRIES
from pitwi.planners.crafting.rules import LABELS, PLAYER
from pitwi.protocols import LOOK_MORE, Finding, Predictor, Variables, Verdict
from pitwi.task import Task
from pitwi.world import Reading, WorldModel

MAX_UNREADABLE = 16  # cells that our controller steers clear of before it refuses the picture
PACE = 400  # From twice this many reveals on, rounds grow, which keeps a search of the whole map near linear.

Step = list[int] | Finding
"""The variables to look at next, or the verdict."""


def no_plan(lack: str) -> Finding:
    return Finding(Verdict.NO_PLAN, lack or "no way to build the table and the furnace and to reach every material")


class PlayerSearch:
    """The checker, the controller and the planner of one episode. Subclasses go on once `start` is known."""

    def __init__(self, task: Task, strategy: Strategy) -> None:
        self.task, self.strategy = task, strategy
        self.start = task.start
        self.actions: list[str] = []
        self._unreadable: set[int] = set()
        self._readings = 0
        self._next: Variables = ()

    def check(self, world: WorldModel, predictor: Predictor) -> Finding:
        for reading in world.readings[self._readings :]:
            self._note(world, reading)
        self._readings = len(world.readings)
        step = self._retry(world) or self._find_player(world) or self._advance(world, predictor)
        if isinstance(step, Finding) and step.verdict is Verdict.NO_PLAN and self._unreadable:
            step = [min(self._unreadable)]  # It may hide what is lacking. Asked for it again, the loop names it.
        if isinstance(step, Finding):
            return step
        self._next = step
        return LOOK_MORE

    def choose(self, world: WorldModel, predictor: Predictor) -> Variables:
        return self._next

    def plan(self, world: WorldModel) -> list[str]:
        return self.actions

    def _advance(self, world: WorldModel, predictor: Predictor) -> Step:
        return Finding(Verdict.SUFFICIENT)

    def _note(self, world: WorldModel, reading: Reading) -> None:
        variable = reading.variable
        if world.revealed[variable] == UNKNOWN:
            self._unreadable.add(variable)
        else:
            self._unreadable.discard(variable)

    def _retry(self, world: WorldModel) -> list[int]:
        """Unreadable cells get other views. Our controller then avoids them, unless there are many."""
        cells = sorted(self._unreadable)
        again = [variable for variable in cells if world.looks[variable] < TRIES]
        return again or (cells if len(cells) > MAX_UNREADABLE * self.strategy.informed else [])

    def _passes(self, world: WorldModel) -> int:
        """The looks after which a cell is trusted not to hide what is sought."""
        if not (self.strategy.informed and world.error_rate):
            return 1
        return max(ceil(log(self.strategy.budget) / log(world.error_rate)), 1)

    def _room(self) -> int:
        """The reveals of one round."""
        batch = self.strategy.batch
        return batch * (1 + max(self._readings - 2 * PACE, 0) // (PACE * batch))

    def _find_player(self, world: WorldModel) -> Step | None:
        if self.start is not None:
            return None
        if not len(seen := np.flatnonzero(world.revealed == PLAYER)[:1]):
            return self._scan(world) or Finding(Verdict.NO_PLAN, "no cell shows the player: give the start")
        prior = np.where(np.arange(len(LABELS)) == PLAYER, len(LABELS) / len(self.task), 1.0)
        if self.strategy.informed and world.doubt(seen, prior)[0] > self.strategy.budget / 20:
            return seen.tolist()
        self.start = int(seen[0])
        return None

    def _scan(self, world: WorldModel) -> list[int]:
        """The centre, where Crafter starts its player, until its reading is trusted. Then the rest, pass by pass."""
        looks, passes = world.looks.copy(), self._passes(world)
        looks[list(self._unreadable)] = passes
        looks = looks[self._outward]
        if looks[0] < passes:
            return [int(self._outward[0])]
        if looks.min() < passes:
            return self._outward[looks == looks.min()][: self._room()].tolist()
        return self._outward[self._disputed(world, self._outward)].tolist()

    def _disputed(self, world: WorldModel, variables: Ints) -> Bools:
        """Which of these were read in ways that leave their label open. None may be left when a search gives up."""
        open_ = world.doubt(variables) > self.strategy.budget
        return open_ & (world.revealed[variables] != UNKNOWN) & self.strategy.informed

    @cached_property
    def _outward(self) -> Ints:
        rows, columns = self.task.shape
        down, right = np.indices((rows, columns))
        return np.argsort(np.hypot(down - rows // 2, right - columns // 2), axis=None, kind="stable")
