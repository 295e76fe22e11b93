"""Crafter's game as `Rules`. A step is illegal if it kills the player or fails; the goal is the 14 achievements."""

from dataclasses import replace
from typing import cast

from pitwi.arrays import Ints
from pitwi.plan_words import Notation
from pitwi.planners.crafting.planner import opening
from pitwi.planners.crafting.player import find_player
from pitwi.planners.crafting.rules import ACTIONS, MOVES, PLAYER, ChangedMap, Game
from pitwi.rules import Cell, Rules

IDLE = ("noop", "sleep")


class CrafterRules(Rules[Game]):
    action_names = (IDLE[0], *ACTIONS[: len(MOVES) + 1], IDLE[1], *ACTIONS[len(MOVES) + 1 :])

    def start(self) -> Game:
        start = divmod(find_player(self.cells.beliefs), self.cells.shape[1])
        return opening(cast(Ints, ChangedMap(self.cells, {start: PLAYER})), start)

    def step(self, state: Game, action: str) -> tuple[Game, str]:
        if action in IDLE:
            return state, ""
        game = state.copy()
        if action not in MOVES and not any(game.facing):
            game.facing = MOVES["move_down"]  # as a new game of Crafter does
        return game, game.step(action) or ""

    def reached(self, state: Game) -> bool:
        return state.finished

    def optimistic_labels(self) -> list[str]:
        return ["grass"]

    def position(self, state: Game) -> Cell:
        return state.position

    def resume(self, before: Game) -> Game:
        now = self.start()
        return replace(before.copy(), grid=now.grid, position=now.position)

    def notation(self) -> Notation:
        hint = "steps are Crafter's actions, such as move_left, do, place_table and make_wood_pickaxe"
        return replace(super().notation(), moves={}, hint=hint)  # A move may only turn the player.
