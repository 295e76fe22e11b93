"""MiniGrid as the agent knows it: a legend and rules."""

from pitwi.envs.gridworld import GridWorld
from pitwi.envs.minigrid.rules import MiniGridRules
from pitwi.envs.minigrid.sprites import minigrid_legend
from pitwi.extras import require_extra


class MiniGrid(GridWorld):
    def __init__(self) -> None:
        require_extra("minigrid", "the domain minigrid", "minigrid")
        super().__init__("minigrid", minigrid_legend(), MiniGridRules)
