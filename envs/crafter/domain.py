"""Crafter as the agent knows it: its labels, its rules of play, and the parts that go with them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pitwi.arrays import Pixels
from pitwi.domain import Domain, Hints, LibrarySpec, Parts, Strategy
from pitwi.envs.crafter.sprites import crafter_legend
from pitwi.errors import PitwiError
from pitwi.patterns.context.library import ContextLibrary, ContextSettings
from pitwi.patterns.mixture.library import MixtureLibrary, MixtureSettings
from pitwi.patterns.shapes import Cross
from pitwi.planners.crafting.frontier import FrontierSearch
from pitwi.planners.crafting.informed import InformedSearch
from pitwi.planners.crafting.planner import opening
from pitwi.planners.crafting.rules import GRASS, PLAYER
from pitwi.protocols import Library
from pitwi.settings import Settings
from pitwi.task import Scene, Task
from pitwi.world import WorldModel

if TYPE_CHECKING:
    from pitwi.referee import Referee

PAPER_CONSTANTS = {"threshold": 1.0, "iterations": 20, "mask_order": "connected", "masks": 1}


class Crafter(Domain):
    """A whole map, on which a plan must earn the 14 achievements of appendix C.2."""

    name = "crafter"
    frontier: type[FrontierSearch] = FrontierSearch
    mixture: type[MixtureLibrary] = MixtureLibrary

    def __init__(self) -> None:
        self.legend = crafter_legend()

    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        from pitwi.envs.tilemap.framing import frame_grid

        if len(pictures) != 1:
            raise PitwiError(f"a Crafter map is one picture, got {len(pictures)}")
        if hints.goal is not None:
            raise PitwiError("Crafter takes no goal cell: its goal is the 14 achievements")
        scene = frame_grid(pictures[0], self.legend, hints.grid)
        start = scene.task.cell(hints.start, "start")
        return Scene(scene.image, replace(scene.task, start=start, given={} if start is None else {start: PLAYER}))

    def parts(self, task: Task, strategy: Strategy) -> Parts:
        if not strategy.informed:
            Settings.parse(strategy.settings, "controller")
        search = InformedSearch(task, strategy) if strategy.informed else self.frontier(task, strategy)
        return Parts(search, search, search)

    def library(self, learning: LibrarySpec) -> Library:
        if learning.kind == "calibrated":
            return ContextLibrary(self.legend, ContextSettings.parse(learning.settings, "predictor"), learning.learn)
        settings = MixtureSettings.parse({**PAPER_CONSTANTS, **learning.settings}, "predictor")
        return self.mixture(Cross(aliases={PLAYER: GRASS}), self.legend, settings, learning)

    def referee(self, task: Task) -> Referee:
        from pitwi.envs.crafter.referee import make_referee

        return make_referee(self, task)

    def trace(self, world: WorldModel, plan: Sequence[str]) -> list[int]:
        """The variables that a plan walks through, by the agent's own map."""
        labels, (_, columns) = world.labels, world.task.shape
        start = world.task.start if world.task.start is not None else int((labels == PLAYER).argmax())
        game = opening(labels.reshape(world.task.shape), divmod(start, columns))
        walked = [start]
        for action in plan:
            game.step(action)
            if (variable := game.position[0] * columns + game.position[1]) != walked[-1]:
                walked.append(variable)
        return walked
