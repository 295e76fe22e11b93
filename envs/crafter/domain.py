"""Crafter as the agent knows it: its labels, its rules of play, and the parts that go with them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pitwi.arrays import Pixels
from pitwi.domain import Domain, Hints, Strategy
from pitwi.envs.crafter.rules import CrafterRules
from pitwi.envs.crafter.sprites import crafter_legend
from pitwi.errors import PitwiError
from pitwi.geometry import Geometry
from pitwi.planners.crafting.frontier import FrontierSearch
from pitwi.planners.crafting.informed import InformedSearch
from pitwi.planners.crafting.rules import GRASS, PLAYER
from pitwi.play.following import Following
from pitwi.rules import Cells
from pitwi.settings import Settings
from pitwi.task import Scene, Task
from pitwi.verifier import ClaimPlanner

PAPER_CONSTANTS = {"threshold": 1.0, "iterations": 20, "mask_order": "connected", "masks": 1}


class Crafter(Domain):
    """A whole map, on which a plan must earn the 14 achievements of appendix C.2, or the game itself, to play."""

    name = "crafter"
    frontier: type[FrontierSearch] = FrontierSearch
    geometry = Geometry(tiled=False, covers={PLAYER: [GRASS]}, paper_constants=PAPER_CONSTANTS)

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
        return replace(scene, task=replace(scene.task, start=start, given={} if start is None else {start: PLAYER}))

    def watch(self, pixels: Pixels, hints: Hints) -> Scene | Following:
        from pitwi.envs.crafter.camera import CrafterCamera, has_inventory
        from pitwi.planners.crafting.survival import Survivor

        if not has_inventory(pixels):
            return super().watch(pixels, hints)
        camera = CrafterCamera(pixels.shape[1], pixels.shape[0])
        return Following(camera, Survivor(camera.body))

    def rules(self, cells: Cells) -> CrafterRules:
        return CrafterRules(cells)

    def planner(self, task: Task, strategy: Strategy) -> ClaimPlanner:
        if strategy.informed:
            return InformedSearch(task, strategy)
        Settings.parse(strategy.settings, "controller")
        return self.frontier(task, strategy)
