"""Our controller: probe anywhere for what is lacking, verify routes lazily, and confirm what the plan rests on."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints
from pitwi.domain import Strategy
from pitwi.planners.crafting.planner import finish, opening
from pitwi.planners.crafting.player import PlayerSearch, Step, no_plan
from pitwi.planners.crafting.probing import Goal, Outlook, ProbingSettings, bell, goals, probe, stamp, survey
from pitwi.planners.crafting.rules import DIAMOND, LABELS, PLAYER, STONE, Game
from pitwi.planners.crafting.terrain import Routes, border, limit, reach
from pitwi.protocols import Finding, Predictor, Verdict
from pitwi.task import Task
from pitwi.world import Reading, WorldModel

RADIUS = 40  # of the first window around the player. It doubles as needed, so a large map costs no more time.
CLOSE = 1.3  # cells
STALE = 24  # reveals for which routes may be reused while they only steer probes


class InformedSearch(PlayerSearch):
    """Patterns decide only where to look: every cell that the plan touches is revealed, whatever the risk.

    Args:
        game: a game under way to plan from. Its known cells override the picture.
    """

    def __init__(self, task: Task, strategy: Strategy, game: Game | None = None) -> None:
        super().__init__(task, strategy)
        self.settings = ProbingSettings.parse(strategy.settings, "controller")
        self._game = game
        if game:
            self.start = int(np.ravel_multi_index(game.position, task.shape))
        self._novelty = np.ones((2, *task.shape))  # as `Outlook.novelty` and `Outlook.apart`
        self._sated = [1 - 0.5 * bell(sigma) for sigma in (self.settings.spread, CLOSE)]
        self._ties = strategy.tie_breaks(len(task))
        self._sightings: set[int] = set()
        self._rests_on: Ints = np.zeros(0, int)
        self._rested: Ints = np.zeros(0, int)  # their labels when the plan was made
        self._radius = self._resorts = 0

    def _note(self, world: WorldModel, reading: Reading) -> None:
        super()._note(world, reading)
        if reading.label == DIAMOND:
            self._sightings.add(reading.variable)
        for field, sated in zip(self._novelty, self._sated, strict=True):
            stamp(field, reading.variable, sated)

    def _opening(self) -> Game:
        assert self.start is not None
        grid = np.full(self.task.shape, UNKNOWN)
        grid.flat[self.start] = PLAYER
        return opening(grid, divmod(self.start, grid.shape[1]))

    def _widen(self) -> bool:
        """Double the window, unless it holds the whole map. The search sees nothing outside it."""
        self._game = self._game or self._opening()
        if self._radius and self._window.size == len(self.task):
            return False
        self._radius = 2 * self._radius or RADIUS
        part = tuple(slice(max(at - self._radius, 0), at + self._radius + 1) for at in self._game.position)
        self._window: Ints = np.arange(len(self.task)).reshape(self.task.shape)[part].copy()
        row, column = (at - span.start for at, span in zip(self._game.position, part, strict=True))
        self._origin = replace(self._game, grid=self._game.grid[part], position=(row, column))
        self._goals = goals(self._origin)
        self._routes: tuple[Goal, int, Routes] | None = None
        return True

    def _advance(self, world: WorldModel, predictor: Predictor) -> Step:
        if not self._radius or self._readings > self._window.size // 2:
            self._widen()
        variables = self._window.ravel()
        grid = np.where(self._origin.grid == UNKNOWN, world.revealed[self._window], self._origin.grid)
        game = replace(self._origin, grid=grid)
        if self.actions and (world.revealed[self._rests_on] == self._rested).all():
            return self._confirm(world)
        self.actions = []
        surprises = self._surprises(world)
        picks = variables[self._seek(world, predictor, game, self._room() - len(surprises))].tolist()
        if surprises or picks:
            return list(dict.fromkeys(surprises + picks))
        if play := finish(game):
            self.actions = play.actions
            cells = [cell for cell in sorted(play.touched) if self._origin.grid[cell] == UNKNOWN]
            self._rests_on = np.array([self._window[cell] for cell in cells], int)
            self._rested = world.revealed[self._rests_on]
            return self._confirm(world)
        return self._last_resort(world, predictor, game)

    def _doubt(self, world: WorldModel, variables: Ints) -> Floats:
        """The prior is how often each label was read in this episode, so that no library can mislead it."""
        return world.doubt(variables, np.bincount(world.revealed + 1, minlength=len(LABELS) + 1)[1:] + 1.0)

    def _surprises(self, world: WorldModel) -> list[int]:
        """A misread is about as common as a diamond, so a cell read as one is settled before anything rests on it.

        It gets a second look in any case, which exposes a reader that passed the legend test by luck.
        """
        if self._sightings:
            cells = np.array(sorted(self._sightings))
            unsure = (world.looks[cells] == 1) | (self._doubt(world, cells) > self.strategy.budget)
            self._sightings = set(cells[unsure].tolist())
        return sorted(self._sightings)

    def _confirm(self, world: WorldModel) -> Step:
        doubt = self._doubt(world, self._rests_on)
        order = np.argsort(doubt, kind="stable")
        if doubtful := self._rests_on[order[np.cumsum(doubt[order]) > self.strategy.budget]].tolist():
            return doubtful
        return Finding(Verdict.SUFFICIENT, risk=float(doubt.sum()), rests_on=self._rests_on)

    def _seek(self, world: WorldModel, predictor: Predictor, game: Game, room: int) -> list[int]:
        """A round of looks for the goals that are not met, as cells of the window."""
        if room <= 0 or not (unmet := self._unmet(game)):
            return []
        variables = self._window.ravel()
        looks, passes = world.looks[variables], self._passes(world)
        fresh = (looks == 0) * 1.0 if passes == 1 else (looks < passes) * world.error_rate**looks
        fresh *= self._ties[variables]
        closed = np.isin(variables, list(self._unreadable)) if self._unreadable else np.zeros(len(variables), bool)
        fresh[closed | (self._origin.grid.ravel() != UNKNOWN)] = 0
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

    def _last_resort(self, world: WorldModel, predictor: Predictor, game: Game) -> Step:
        """No probe helps, or there is no room to build: look around all that can be reached, nearest first."""
        most = limit(game)
        if most.lack and self._widen():
            return self._advance(world, predictor)
        looks = world.looks[self._window]
        due = border(game.grid, most.region) & (looks == 0)
        if not due.any():
            if self._widen():
                return self._advance(world, predictor)
            disputed = self._disputed(world, self._window.ravel()).reshape(looks.shape)
            due = ndimage.binary_dilation(most.region) & (game.grid != UNKNOWN) & (self._origin.grid == UNKNOWN)
            due &= (looks < self._passes(world)) | disputed
        if not due.any():
            return no_plan(most.lack)
        nearest = np.argsort(np.abs(np.argwhere(due) - game.position).sum(1), kind="stable")
        self._resorts += 1
        return self._window[due][nearest[: max(self._room(), self._resorts)]].tolist()
