"""One episode of an environment behind one interface. The agent gets its frames and nothing else."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from pitwi.arrays import Pixels
from pitwi.planners.paths.grid import STEPS


class Ending(NamedTuple):
    """How an episode stands, by the environment's own state."""

    failure: str | None
    """Why it is no success."""
    achievements: dict[str, bool] | None = None


class Game(Protocol):
    def frame(self) -> Pixels: ...

    def step(self, action: str) -> bool:
        """Take an action by its name. Returns whether the environment has ended the episode."""

    def ending(self) -> Ending: ...


@dataclass
class LakeGame:
    env: Any

    def frame(self) -> Pixels:
        return self.env.render()

    def step(self, action: str) -> bool:
        return any(self.env.step(list(STEPS).index(action))[2:4])

    def ending(self) -> Ending:
        lake = self.env.unwrapped
        row, column = divmod(int(lake.s), lake.ncol)
        fell = f"it fell into the hole at row {row}, column {column}"
        return Ending({b"G": None, b"H": fell}.get(lake.desc[row, column], "it did not reach the goal"))


@dataclass
class MiniGridGame:
    env: Any
    tile: int
    whole: bool

    def frame(self) -> Pixels:
        return self.env.get_frame(tile_size=self.tile, agent_pov=not self.whole)

    def step(self, action: str) -> bool:
        return any(self.env.step(self.env.actions[action])[2:4])

    def ending(self) -> Ending:
        ground = self.env.grid.get(*self.env.agent_pos)
        endings = {"goal": None, "lava": "it walked into lava"}
        return Ending(endings.get(ground.type if ground else "", "it did not reach the goal"))


class CrafterGame:
    """Success is all 22 achievements."""

    def __init__(self, seed: int, size: int) -> None:
        import crafter

        self._env = crafter.Env(size=size, seed=seed)
        self._frame, self._dead = self._env.reset(), False
        self._achieved = dict.fromkeys(crafter.constants.achievements, False)

    def frame(self) -> Pixels:
        return self._frame

    def step(self, action: str) -> bool:
        self._frame, _, over, info = self._env.step(self._env.action_names.index(action))
        self._achieved = {name: count > 0 for name, count in info["achievements"].items()}
        self._dead = not info["discount"]
        return bool(over)

    def ending(self) -> Ending:
        done, total = sum(self._achieved.values()), len(self._achieved)
        failure = f"it {'died' if self._dead else 'stopped'} with {done} of {total} achievements"
        return Ending(failure if done < total else None, self._achieved)
