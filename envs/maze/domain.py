"""The domain of drawn mazes, which needs no legend: each picture shows its own walls and ends."""

from collections.abc import Sequence

import numpy as np

from pitwi.arrays import Pixels
from pitwi.domain import Hints
from pitwi.envs.tilemap.domain import TileWorld
from pitwi.errors import PitwiError
from pitwi.task import Label, Legend, Scene

EXAMPLE = 24  # pixels: the side of the plain examples


class Maze(TileWorld):
    """Floor and wall. Thin walls are variables between the cells; thick ones are blocks like the floor's."""

    def __init__(self) -> None:
        floor, wall = (np.full((EXAMPLE, EXAMPLE, 3), grey, np.uint8) for grey in (255, 0))
        labels = (
            Label("floor", (floor,), "only the floor's colour, perhaps with a faint ruling"),
            Label("wall", (wall,), "the walls' colour, all over or as a solid line"),
        )
        super().__init__("maze", Legend(labels, subject="a small piece of a maze"), [0], start=None, goal=None)

    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        from pitwi.envs.maze.framing import frame_maze

        if len(pictures) != 1:
            raise PitwiError(f"a maze is one picture, got {len(pictures)}")
        return frame_maze(pictures[0], self.legend, hints)
