"""Crafter's referee. A step is illegal if it kills the player or fails; the goal is the 14 achievements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pitwi.arrays import UNKNOWN
from pitwi.domain import Domain, Parts
from pitwi.looking import Looking, Unreadable
from pitwi.patterns.context.library import ContextLibrary, ContextSettings
from pitwi.plan_words import Notation
from pitwi.planners.crafting.informed import InformedSearch
from pitwi.planners.crafting.planner import opening
from pitwi.planners.crafting.player import PlayerSearch
from pitwi.planners.crafting.rules import ACTIONS, MOVES, PLAYER, Game
from pitwi.protocols import Verdict
from pitwi.referee import Review
from pitwi.ruling import Validation, judge
from pitwi.task import Task

IDLE = ("noop", "sleep")
NOTATION = Notation(
    words={action.removeprefix("move_").replace("_", " "): action for action in (*ACTIONS, *IDLE)},
    letters={move.removeprefix("move_")[0].upper(): move for move in MOVES},
    hint="steps are Crafter's actions, such as move_left, do, place_table and make_wood_pickaxe",
)


class _Replay:
    """The rules, on a map that is revealed as the steps touch it."""

    def __init__(self, looking: Looking) -> None:
        self._looking = looking
        self.read: dict[int, int] = {}

    def step(self, state: Game, step: str) -> tuple[Game, str]:
        if step in IDLE:
            return state, ""
        game = state.copy()
        if step not in MOVES and not any(game.facing):
            game.facing = MOVES["move_down"]  # as a new game of Crafter does
        if unknown := [cell for cell in game.reads(step) if game.grid[cell] == UNKNOWN]:
            variables = [row * game.grid.shape[1] + column for row, column in unknown]
            self._looking.settle(lambda: variables)
            for cell, variable in zip(unknown, variables, strict=True):
                game.grid[cell] = self.read[variable] = int(self._looking.world.revealed[variable])
        return game, game.step(step) or ""

    def reached(self, state: Game) -> bool:
        return state.finished

    def distance(self, state: Game, most: float) -> None:
        return None


@dataclass(frozen=True)
class CrafterReferee:
    notation: Notation = NOTATION

    def review(self, steps: Sequence[str], looking: Looking) -> Review:
        task, strategy = looking.world.task, replace(looking.strategy, informed=True)
        player = PlayerSearch(task, strategy)
        finding = looking.run(Parts(player, player, player))
        if player.start is None:
            raise Unreadable(finding.reason)
        grid = np.full(task.shape, UNKNOWN, np.int8)
        grid.flat[player.start] = PLAYER
        ruling = _rule(opening(grid, divmod(player.start, task.shape[1])), steps, looking)
        if ruling.sound.finished:
            return Review(ruling, [])
        search = InformedSearch(task, strategy, replace(ruling.sound, grid=ruling.sound.grid.astype(int)))
        finding = looking.run(
            Parts(search, search, search), ContextLibrary(task.legend, ContextSettings()).predictor(task)
        )
        return Review(
            ruling, search.plan(looking.world) if finding.verdict is Verdict.SUFFICIENT else None, finding.reason
        )


def _rule(game: Game, steps: Sequence[str], looking: Looking) -> Validation[Game]:
    """Replay until second looks at all that the replay touched change nothing."""
    while True:
        replay = _Replay(looking)
        ruling = judge(replay, game, steps)
        touched = list(replay.read)
        looking.settle(touched.copy)
        if looking.world.revealed[touched].tolist() == list(replay.read.values()):
            return ruling


def make_referee(domain: Domain, task: Task) -> CrafterReferee:
    return CrafterReferee()
