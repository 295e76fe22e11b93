"""Crafter's generator and scorer."""

from pydantic import Field

from pitwi.domain import Instance
from pitwi.envs.crafter.domain import Crafter
from pitwi.envs.crafter.game import replay
from pitwi.envs.crafter.maps import MAX_SIZE, MIN_SIZE, centre, shared_map
from pitwi.envs.crafter.sprites import SIDE, crafter_legend, render
from pitwi.planners.crafting.rules import LABELS, PLAYER
from pitwi.settings import Settings
from pitwi.task import Scene, Task, grid_boxes


class CrafterBenchmark(Settings):
    """Maps from Crafter's own generator. A plan is right if it earns all 14 achievements in the real game."""

    size: int = Field(64, ge=MIN_SIZE, le=MAX_SIZE)
    """The side of the map, in cells."""

    def domain(self) -> Crafter:
        return Crafter()

    def instance(self, seed: int, episode: int) -> Instance:
        grid, start = shared_map(self.size, seed, episode), centre(self.size)
        player, side = start[0] * self.size + start[1], self.size * SIDE
        shape = self.size, self.size
        task = Task(crafter_legend(), grid_boxes(shape, (0, 0, side, side)), shape, player, given={player: PLAYER})
        labels = grid.flatten()
        labels[player] = PLAYER
        record = {"truth": [[LABELS[label] for label in row] for row in grid.tolist()], "start": list(start)}
        return Instance(Scene(render(grid, start), task), labels, record, lambda plan, _: replay(grid, start, plan))
