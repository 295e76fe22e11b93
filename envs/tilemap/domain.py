"""The domain of any tile map: a shortest path from the start to the goal."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pitwi.arrays import Pixels
from pitwi.domain import Domain, Hints, LibrarySpec, Parts, Strategy
from pitwi.errors import PitwiError
from pitwi.patterns.tiles import tile_library
from pitwi.planners.paths.grid import STEPS, Terrain
from pitwi.planners.paths.informed import InformedPath
from pitwi.planners.paths.lazysp import LazySP
from pitwi.protocols import Library
from pitwi.settings import Settings
from pitwi.task import Legend, Scene, Task
from pitwi.world import WorldModel

if TYPE_CHECKING:
    from pitwi.referee import Referee


class TileWorld(Domain):
    """Cells that are passable or not, and steps left, down, right and up.

    Args:
        passable: the labels that can be walked on. The start's and the goal's always can.
        start: the label that marks the start, or `None` if users always give its cell. Likewise `goal`.
        period: the rows and columns of a tile, or `None` to find them from the data.
    """

    files: Sequence[Path] = ()
    """The files that it was made from, which commands must not overwrite."""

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

    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        if len(pictures) != 1:
            raise PitwiError(f"a map of {self.name} is one picture, got {len(pictures)}")
        for role, label, cell in (("start", self.start, hints.start), ("goal", self.goal, hints.goal)):
            if label is None and cell is None:
                raise PitwiError(f"no label of {self.name} has the role {role}: add one, or give --{role}")
        scene = self.find_cells(pictures[0], hints)
        start, goal = scene.task.cell(hints.start, "start"), scene.task.cell(hints.goal, "goal")
        return Scene(scene.image, replace(scene.task, start=start, goal=goal))

    def find_cells(self, pixels: Pixels, hints: Hints) -> Scene:
        from pitwi.envs.tilemap.framing import frame_grid

        # Outer walls change no plan, but they do count among the rows and columns that a user names.
        walls = () if hints.start or hints.goal else np.flatnonzero(~self.terrain.passable).tolist()
        return frame_grid(pixels, self.legend, hints.grid, walls)

    def parts(self, task: Task, strategy: Strategy) -> Parts:
        Settings.parse(strategy.settings, "controller")
        search = InformedPath(task, self.terrain, strategy) if strategy.informed else LazySP(task, self.terrain)
        return Parts(search, search, search)

    def beneath(self) -> list[int]:
        """The labels that a tile may have where the start or the goal was put: any, passable ones first."""
        return sorted(set(range(len(self.legend))) - self._marks, key=lambda label: label not in self.passable)

    def library(self, learning: LibrarySpec) -> Library:
        ground = dict.fromkeys(sorted(self._marks), self.beneath())
        if self.period:
            return tile_library(self.legend, self.period, ground, learning)
        from pitwi.patterns.period import PeriodLibrary

        return PeriodLibrary(self.legend, ground, learning)

    def trace(self, world: WorldModel, plan: Sequence[str]) -> list[int]:
        start = int(np.argmax(world.revealed == self.start)) if world.task.start is None else world.task.start
        strides = (STEPS[step][0] * world.task.shape[1] + STEPS[step][1] for step in plan)
        return list(accumulate(strides, initial=start))

    def referee(self, task: Task) -> Referee:
        from pitwi.envs.tilemap.referee import make_referee

        return make_referee(self, task)
