"""The domain of any tile map: a shortest path from the start to the goal."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from pitwi.arrays import Pixels
from pitwi.domain import Domain, Hints, Strategy
from pitwi.envs.tilemap.rules import TileRules
from pitwi.errors import PitwiError
from pitwi.geometry import Geometry
from pitwi.planners.paths.grid import Terrain
from pitwi.planners.paths.informed import InformedPath
from pitwi.planners.paths.lazysp import LazySP
from pitwi.rules import Cells
from pitwi.settings import Settings
from pitwi.task import Legend, Scene, Task
from pitwi.verifier import ClaimPlanner


class TileWorld(Domain):
    """Cells that are passable or not, and steps left, down, right and up.

    Args:
        passable: the labels that can be walked on. The start's and the goal's always can.
        start: the label that marks the start, or `None` if users always give its cell. Likewise `goal`.
        period: the rows and columns of a tile, or `None` to find them from the data.
    """

    def __init__(
        self,
        name: str,
        legend: Legend,
        passable: Collection[int],
        start: int | None,
        goal: int | None,
        period: tuple[int, int] | None = None,
    ) -> None:
        self.name, self.legend, self.start, self.goal, self.period = name, legend, start, goal, period
        self._marks = {label for label in (start, goal) if label is not None}
        self.passable = frozenset(passable) | self._marks
        self.terrain = Terrain(np.isin(np.arange(len(legend)), list(self.passable)), start, goal)
        self.geometry = Geometry(period=period, covers=dict.fromkeys(sorted(self._marks), self.beneath()))

    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        if len(pictures) != 1:
            raise PitwiError(f"a map of {self.name} is one picture, got {len(pictures)}")
        for role, label, cell in (("start", self.start, hints.start), ("goal", self.goal, hints.goal)):
            if label is None and cell is None:
                raise PitwiError(f"no label of {self.name} has the role {role}: add one, or give --{role}")
        scene = self.find_cells(pictures[0], hints)
        start, goal = scene.task.cell(hints.start, "start"), scene.task.cell(hints.goal, "goal")
        return replace(scene, task=replace(scene.task, start=start, goal=goal))

    def find_cells(self, pixels: Pixels, hints: Hints) -> Scene:
        from pitwi.envs.tilemap.framing import frame_grid

        # Outer walls change no plan, but they do count among the rows and columns that a user names.
        walls = () if hints.start or hints.goal else np.flatnonzero(~self.terrain.passable).tolist()
        return frame_grid(pixels, self.legend, hints.grid, walls)

    def rules(self, cells: Cells) -> TileRules:
        return TileRules(cells, self.terrain)

    def planner(self, task: Task, strategy: Strategy) -> ClaimPlanner:
        Settings.parse(strategy.settings, "controller")
        return InformedPath(task, self.terrain, strategy) if strategy.informed else LazySP(self.terrain)

    def beneath(self) -> list[int]:
        """The labels that a tile may have where the start or the goal was put: any, passable ones first."""
        return sorted(set(range(len(self.legend))) - self._marks, key=lambda label: label not in self.passable)
