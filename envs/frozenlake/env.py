"""A Gymnasium environment that makes a new lake at each reset."""

from typing import Any, ClassVar

import gymnasium as gym

from pitwi.arrays import Ints
from pitwi.envs.frozenlake.drawing import CELL, gymnasium_lake
from pitwi.envs.frozenlake.generator import LakeSettings, generate
from pitwi.task import grid_boxes


class LakeEnv(gym.Env[Any, Any]):
    """Gymnasium's dynamics and sprites, without slipping or a step limit. Keywords are `LakeSettings`.

    Attributes:
        rows: the current lake.
        boxes: (cells, 4) each cell's place in the rendered picture.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 4}  # type: ignore[misc]

    def __init__(self, render_mode: str | None = "rgb_array", **settings: Any) -> None:
        self.render_mode, self.settings = render_mode, LakeSettings.parse(settings)
        size = self.settings.size
        self.observation_space, self.action_space = gym.spaces.Discrete(size * size), gym.spaces.Discrete(4)
        self.boxes: Ints = grid_boxes((size, size), (0, 0, size * CELL, size * CELL))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.rows = generate(self.settings, self.np_random)
        self._lake = gymnasium_lake(self.rows)
        return self.restart(), {}

    def restart(self) -> int:
        """Go back to the start of the same lake."""
        return self._lake.reset()[0]

    def step(self, action: Any) -> Any:
        return self._lake.step(int(action))

    def render(self) -> Any:
        return self._lake.render() if self.render_mode else None
