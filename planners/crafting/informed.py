"""Our planner for Crafter: probe anywhere for what is lacking, and verify routes lazily."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints
from pitwi.beliefs import Beliefs, NeedLooks
from pitwi.planners.crafting.planner import finish, opening
from pitwi.planners.crafting.player import CraftingPlanner, no_plan
from pitwi.planners.crafting.probing import Goal, Outlook, ProbingSettings, bell, goals, probe, stamp, survey
from pitwi.planners.crafting.rules import DIAMOND, LABELS, PLAYER, STONE, Game
from pitwi.planners.crafting.terrain import Routes, border, limit, reach
from pitwi.protocols import Claim, Predictor, Strategy
from pitwi.task import Task
from pitwi.verifier import Proposal
from pitwi.world import Reading, WorldModel

RADIUS = 40  # of the first window around the player. It doubles as needed, so a large map costs no more time.
CLOSE = 1.3  # cells: the distance over which a reveal lowers `Outlook.apart`
FAMILIARITY = 0.5  # the share of its own cell's novelty that a reveal takes away
PACE = 400  # From twice this many reveals on, rounds grow, which keeps a search of the whole map near linear.
STALE = 24  # reveals for which routes may be reused while they only steer probes


class InformedSearch(CraftingPlanner):
    """Patterns decide only where to look: every cell that the plan touches is revealed, whatever the risk."""

    def __init__(self, task: Task, strategy: Strategy) -> None:
        super().__init__(task, strategy)
        self.settings = ProbingSettings.parse(strategy.settings, "controller")
        self._novelty = np.ones((2, *task.shape))  # as `Outlook.novelty` and `Outlook.apart`
        self._dampings = [1 - FAMILIARITY * bell(sigma) for sigma in (self.settings.spread, CLOSE)]
        self._ties = strategy.tie_breaks(len(task))
        self._from: Game | int | None = None
        self._planned: Proposal | None = None
        self._radius = self._resorts = 0

    def _note(self, world: WorldModel, reading: Reading) -> None:
        super()._note(world, reading)
        for field, damping in zip(self._novelty, self._dampings, strict=True):
            stamp(field, reading.variable, damping)

    def _begin(self, state: Game | None) -> None:
        """Plan from a game under way, whose changes override the picture, or else from the opening."""
        self._from, self._planned, self._radius = state or self.start, None, 0
        grid = np.where(np.arange(len(self.task)) == self.start, PLAYER, UNKNOWN).reshape(self.task.shape)
        self._game = (
            replace(state, grid=np.asarray(state.grid)) if state else opening(grid, self.task.place(self.start))
        )

    def _widen(self) -> bool:
        """Double the window, unless it holds the whole map. The search sees nothing outside it."""
        if self._radius and self._window.size == len(self.task):
            return False
        self._radius = 2 * self._radius or RADIUS
        part = tuple(slice(max(at - self._radius, 0), at + self._radius + 1) for at in self._game.position)
        self._window: Ints = np.arange(len(self.task)).reshape(self.task.shape)[part].copy()
        row, column = (at - span.start for at, span in zip(self._game.position, part, strict=True))
        self._origin = replace(self._game, grid=self._game.grid[part], position=(row, column))
        self._goals: list[Goal] = []
        self._routes: tuple[Goal, int, Routes] | None = None
        return True

    def _advance(self, beliefs: Beliefs, state: Game | None) -> Proposal:
        world = beliefs.world
        if state and state.finished:
            return Proposal([], self._no_claim)
        if self._from != (state or self.start):
            self._begin(state)
        if self._planned and not self._planned.claim.denies(world.revealed).any():
            return self._planned
        if not self._radius or self._readings > self._window.size // 2:
            self._widen()
        if not self._goals:
            self._goals = goals(self._origin, beliefs.predictor.probabilities(world, self._window.ravel()).mean(0))
        # The prior is how often each label was read in this episode, so that no library can mislead it.
        prior = np.bincount(world.revealed + 1, minlength=len(LABELS) + 1)[1:] + 1.0
        # A misread is about as common as a diamond, so a cell read as one is settled before anything rests on it.
        beliefs.confirm(np.flatnonzero(world.revealed == DIAMOND), prior=prior)
        grid = np.where(self._origin.grid == UNKNOWN, world.revealed[self._window], self._origin.grid)
        game = replace(self._origin, grid=grid)
        if picks := self._seek(world, beliefs.predictor, game, self._room()):
            raise NeedLooks(beliefs.distinct(self._window.ravel()[picks]), self._window[grid == UNKNOWN])
        if not (play := finish(game)):
            return self._last_resort(beliefs, state, game, prior)
        cells = [self._window[cell] for cell in sorted(play.touched) if self._origin.grid[cell] == UNKNOWN]
        claim = Claim.exactly(cells, world.revealed[cells], self.task)
        self._planned = Proposal(play.actions, claim, imputable=False, prior=prior, ends=(self.start, None))
        return self._planned

    def _room(self) -> int:
        """The reveals of one round."""
        batch = self.strategy.batch
        return batch * (1 + max(self._readings - 2 * PACE, 0) // (PACE * batch))

    def _closed(self, world: WorldModel) -> Bools:
        """(rows, columns) of the window: the cells that cannot be read."""
        if not self._unreadable:
            return np.zeros(self._window.shape, bool)
        return np.isin(world.groups[self._window], world.groups[list(self._unreadable)])

    def _seek(self, world: WorldModel, predictor: Predictor, game: Game, room: int) -> list[int]:
        """A round of looks for the goals that are not met, as cells of the window."""
        if not (unmet := self._unmet(game)):
            return []
        variables = self._window.ravel()
        closed = self._closed(world).ravel()
        fresh = ((game.grid.ravel() == UNKNOWN) & ~closed) * self._ties[variables]
        chances = predictor.probabilities(world, variables)
        novelty, apart = self._novelty.reshape(2, -1).take(variables, axis=1)
        outlook = Outlook(game.grid, game.position, chances, fresh, novelty, apart, closed)
        lacking = np.isin(np.arange(len(LABELS)), [goal.material for goal, _ in unmet if goal.material != STONE])
        picks: list[int] = []
        for goal, held in unmet:
            hunting = not (game.grid == goal.material).any()
            if not (hunting and self._routes and self._routes[0] is goal and self._readings < self._routes[1]):
                self._routes = goal, self._readings + STALE, survey(outlook, goal, lacking, picks, self.settings)
            found = probe(outlook, goal, held, self._routes[2], picks, room, self.settings)
            picks += found or []
            if found is None or len(picks) == room:
                break
        return picks

    def _unmet(self, game: Game) -> list[tuple[Goal, Bools]]:
        """Each goal that is not met, with the cells of its material that are within reach."""
        regions: dict[bytes, Bools] = {}
        unmet = []
        for goal in self._goals:
            held = game.grid == goal.material
            if not held.any() and goal is self._goals[0]:  # No other goal matters yet.
                return [(goal, held.ravel())]
            if (key := goal.passable.tobytes()) not in regions:
                regions[key] = reach(game.grid, game.position, goal.passable)
            held &= regions[key]
            if np.count_nonzero(held) < goal.amount:
                unmet.append((goal, held.ravel()))
        return unmet

    def _last_resort(self, beliefs: Beliefs, state: Game | None, game: Game, prior: Floats) -> Proposal:
        """No probe helps, or there is no room to build: look around all that can be reached, nearest first."""
        most = limit(game)
        due = border(game.grid, most.region) & ~self._closed(beliefs.world)
        if (most.lack or not due.any()) and self._widen():
            return self._advance(beliefs, state)
        if due.any():
            nearest = np.argsort(np.abs(np.argwhere(due) - game.position).sum(1), kind="stable")
            self._resorts += 1
            cells = beliefs.distinct(self._window[due][nearest])
            raise NeedLooks(cells[: max(self._room(), self._resorts)], cells)
        around = ndimage.binary_dilation(most.region) & (game.grid != UNKNOWN) & (self._origin.grid == UNKNOWN)
        return replace(
            no_plan(most.lack, Claim.exactly(self._window[around], game.grid[around], self.task)), prior=prior
        )
