"""The domain of drawn mazes, which needs no legend: each picture shows its own walls and ends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pitwi.arrays import Pixels
from pitwi.beliefs import Beliefs
from pitwi.domain import Hints
from pitwi.envs.tilemap.domain import TileWorld
from pitwi.errors import PitwiError
from pitwi.geometry import Geometry
from pitwi.protocols import Strategy
from pitwi.task import Label, Legend, Scene, Task
from pitwi.verifier import ClaimPlanner, Proposal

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
        self.geometry = Geometry(grid=False)  # Mazes are drawn at random, so one tells nothing about the next.

    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        from pitwi.envs.maze.framing import frame_maze

        if len(pictures) != 1:
            raise PitwiError(f"a maze is one picture, got {len(pictures)}")
        return frame_maze(pictures[0], self.legend, hints)

    def planner(self, task: Task, strategy: Strategy) -> ClaimPlanner:
        return _NamingEnds(super().planner(task, strategy))


@dataclass
class _NamingEnds:
    """A planner whose results say where the maze starts and ends, as the user gave no legend that would."""

    planner: ClaimPlanner
    optimal: bool = True

    def propose(self, beliefs: Beliefs, state: int | None = None) -> Proposal:
        proposal, task = self.planner.propose(beliefs, state), beliefs.task
        if state is not None or task.start is None or task.goal is None:
            return proposal
        return replace(proposal, notes=(f"the maze runs from {task.name(task.start)} to {task.name(task.goal)}",))
