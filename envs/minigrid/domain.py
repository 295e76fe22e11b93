"""MiniGrid as the agent knows it: a legend and rules."""

from pitwi.arrays import Pixels
from pitwi.domain import Hints
from pitwi.envs.gridworld import GridWorld
from pitwi.envs.minigrid.rules import MiniGridRules
from pitwi.envs.minigrid.sprites import minigrid_legend
from pitwi.play.following import Following
from pitwi.support.extras import require_extra
from pitwi.task import Scene


class MiniGrid(GridWorld):
    def __init__(self) -> None:
        require_extra("minigrid", "the domain minigrid", "minigrid")
        super().__init__("minigrid", minigrid_legend(), MiniGridRules)

    def watch(self, pixels: Pixels, hints: Hints) -> Scene | Following:
        from pitwi.envs.minigrid.frames import watch

        return (watch(pixels) if hints == Hints() else None) or super().watch(pixels, hints)
