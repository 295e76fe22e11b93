"""Crafter as a Gymnasium environment that shows the whole map."""

from typing import Any

import gymnasium
import numpy as np

from pitwi.arrays import Ints, Pixels
from pitwi.envs.crafter.benchmark import CrafterBenchmark
from pitwi.envs.crafter.game import RealGame
from pitwi.envs.crafter.maps import centre, draw_map
from pitwi.envs.crafter.sprites import SIDE, render
from pitwi.planners.crafting.rules import ACHIEVEMENTS, ACTIONS
from pitwi.task import grid_boxes


class CrafterEnv(gymnasium.Env[Pixels, Any]):
    """Actions index `action_names`. Each new achievement gives 1, and all 14 or a step into lava end the game.

    Args:
        settings: the fields of `CrafterBenchmark`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012
    action_names = ACTIONS

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.size, self.render_mode = CrafterBenchmark.parse(settings).size, render_mode
        side = self.size * SIDE
        self.boxes: Ints = grid_boxes((self.size, self.size), (0, 0, side, side))
        self.observation_space = gymnasium.spaces.Box(0, 255, (side, side, 3), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Pixels, dict[str, Any]]:
        super().reset(seed=seed)
        self.game = RealGame(draw_map(self.size, self.np_random), centre(self.size))
        return self._picture(), self._info()

    def step(self, action: int) -> tuple[Pixels, float, bool, bool, dict[str, Any]]:
        before = len(self.game.achieved)
        self.game.step(ACTIONS[action])
        now = len(self.game.achieved)
        return self._picture(), float(now - before), self.game.dead or now == len(ACHIEVEMENTS), False, self._info()

    def render(self) -> Any:
        return self._picture() if self.render_mode else None

    def _picture(self) -> Pixels:
        return render(self.game.grid, self.game.position, self.game.facing)

    def _info(self) -> dict[str, Any]:
        game = self.game
        return {"position": game.position, "inventory": game.inventory, "achievements": sorted(game.achieved)}
