"""A Gymnasium environment that scrambles a cube at each reset."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from pydantic import Field

from pitwi.arrays import Ints
from pitwi.envs.cube.drawing import BOXES, PALETTE, draw_net
from pitwi.planners.cube.geometry import MOVES, STICKERS, is_solved, turn
from pitwi.settings import Settings

ACTIONS = tuple(MOVES)


class CubeSettings(Settings):
    scramble: int = Field(20, ge=0, le=10_000)
    """Random turns, no two in a row of the same face."""


class CubeEnv(gym.Env[Any, Any]):
    """The observation is the 54 labels, and an action is an index into `ACTIONS`. Keywords are `CubeSettings`."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 4}  # type: ignore[misc]
    boxes = BOXES

    def __init__(self, render_mode: str | None = "rgb_array", **settings: Any) -> None:
        self.render_mode, self.settings = render_mode, CubeSettings.parse(settings)
        self.observation_space = gym.spaces.MultiDiscrete([6] * STICKERS)
        self.action_space = gym.spaces.Discrete(len(ACTIONS))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Ints, dict[str, Any]]:
        super().reset(seed=seed)
        count = self.settings.scramble
        faces = (self.np_random.integers(6) + np.cumsum(self.np_random.integers(1, 6, count))) % 6
        scramble = [ACTIONS[action] for action in 3 * faces + self.np_random.integers(3, size=count)]
        self.labels = turn(np.arange(STICKERS) // 9, scramble)
        return self.labels.copy(), {}

    def step(self, action: Any) -> tuple[Ints, float, bool, bool, dict[str, Any]]:
        self.labels = turn(self.labels, [ACTIONS[action]])
        solved = is_solved(self.labels)
        return self.labels.copy(), float(solved), solved, False, {}

    def render(self) -> Any:
        return draw_net(PALETTE[self.labels]) if self.render_mode else None
