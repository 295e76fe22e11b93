"""The paper's controller: grow the connected known region, task by task (appendices B.1 and B.4)."""

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Ints
from pitwi.beliefs import Beliefs, NeedLooks
from pitwi.planners.crafting.planner import finish, opening
from pitwi.planners.crafting.player import CraftingPlanner, no_plan
from pitwi.planners.crafting.rules import ACHIEVEMENTS, PLAYER, Game
from pitwi.planners.crafting.terrain import border, limit, reach, stages, stock
from pitwi.protocols import Predictor, Strategy
from pitwi.task import Task
from pitwi.verifier import Proposal
from pitwi.world import WorldModel

TIE = 1e-9  # Scores this close to the best are equal, so that rounding decides nothing.


class FrontierSearch(CraftingPlanner):
    """Reveals the frontier cell likeliest to hold what the current task lacks, and trusts every reading.

    The frontier is the unknown cells next to those that the player can walk to or mine with the tools made so far.
    A reveal updates it locally; only a new tool or a changed fact has it found afresh.
    """

    def __init__(self, task: Task, strategy: Strategy) -> None:
        super().__init__(task, strategy)
        self._known: Ints = np.full(len(task), UNKNOWN)
        self._stages = stages(Game(self._known, (0, 0)), ACHIEVEMENTS)
        self._through = self._stages[0].passable
        self._changes = self._imputations = 0
        self._stale = True
        self._retry_at, self._patience = 0, 1

    def _advance(self, beliefs: Beliefs, state: Game | None) -> Proposal:
        self._update(beliefs.world)
        while self._stages and (self._have >= self._stages[0].needs).all():
            self._stages.pop(0)
            if self._stages:
                self._widen(self._stages[0].passable)
        exhausted = not self._frontier.any()
        if exhausted or (not self._stages and self._readings >= self._retry_at):
            game = opening(self._known.reshape(self.task.shape), self.task.place(self.start))
            if play := finish(game):
                return Proposal(play.actions, self._no_claim)
            self._retry_at, self._patience = self._readings + self._patience, self._patience * 2
            if exhausted:  # The last resort: bridge water and lava, and make the pickaxes before the swords.
                most = limit(game)
                self._widen(most.passable)
                if not self._frontier.any():
                    return no_plan(most.lack, self._no_claim)
        cells = self._frontier.nonzero()[0]
        raise NeedLooks([self._rerank(beliefs.world, beliefs.predictor, cells)], cells)

    def _rerank(self, world: WorldModel, predictor: Predictor, cells: Ints) -> int:
        if self._stages:
            scores = predictor.probabilities(world, cells)[:, self._have < self._stages[0].needs].sum(1)
            cells = cells[scores >= scores.max() - TIE]
        return int(cells[self.strategy.rng.integers(len(cells))])

    def _widen(self, passable: Bools) -> None:
        if (passable > self._through).any():
            self._through = self._through | passable
            self._survey()

    def _update(self, world: WorldModel) -> None:
        changed, self._changes = world.changes[self._changes :], len(world.changes)
        self._stale |= self._imputations != len(world.imputations)
        if self._stale or any(self._known[variable] != UNKNOWN for variable in changed):
            self._known, self._imputations, self._stale = world.labels, len(world.imputations), False
            self._known[self.start] = PLAYER
            self._survey()
            return
        for variable in changed:
            self._known[variable] = world.revealed[variable]
            if self._frontier[variable]:
                self._frontier[variable] = False
                self._flood(variable)

    def _survey(self) -> None:
        """Find the region, its stock of materials and its frontier afresh."""
        grid = self._known.reshape(self.task.shape)
        region = reach(grid, self.task.place(self.start), self._through)
        self._have = stock(grid, region)
        self._region, self._frontier = region.ravel(), border(grid, region).ravel()

    def _flood(self, variable: int) -> None:
        """Take in a cell next to the region, and all known cells that it joins to it."""
        waiting = [variable]
        while waiting:
            cell = waiting.pop()
            if (label := self._known[cell]) == UNKNOWN:
                self._frontier[cell] = True
            elif self._through[label] and not self._region[cell]:
                self._region[cell] = True
                self._have[label] += 1
                waiting += self._around(cell)

    def _around(self, cell: int) -> list[int]:
        rows, columns = self.task.shape
        row, column = divmod(cell, columns)
        steps = ((-columns, row > 0), (columns, row < rows - 1), (-1, column > 0), (1, column < columns - 1))
        return [cell + step for step, inside in steps if inside]
