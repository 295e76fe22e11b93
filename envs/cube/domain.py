"""The cube as the agent knows it: six colours, and which stickers share a cubie."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pitwi.arrays import Ints, Pixels
from pitwi.domain import Domain, Hints, Strategy
from pitwi.envs.cube.drawing import COLOURS, LINE, STICKER
from pitwi.envs.cube.rules import CubeRules
from pitwi.errors import PitwiError
from pitwi.geometry import Family, Geometry
from pitwi.planners.cube.controllers import MaxEntropyController, RandomStickers
from pitwi.planners.cube.geometry import CENTRES, CORNERS, EDGES, STICKER_NAMES
from pitwi.rules import Cells
from pitwi.settings import Settings
from pitwi.task import Label, Legend, Scene, Task
from pitwi.verifier import ClaimPlanner

PAPER_CONSTANTS = {"every": 10, "proposals": 3, "iterations": 150}
FAMILIES = (
    Family("corner", np.arange(3)[None], lambda shape: CORNERS, turns=True),
    Family("edge", np.arange(2)[None], lambda shape: EDGES, turns=True),
    Family("centres", np.arange(6)[None], lambda shape: CENTRES[None]),
)


def cube_task(legend: Legend, boxes: Ints) -> Task:
    return Task(legend, boxes, (6, 9), names=STICKER_NAMES)


class Cube(Domain):
    name = "cube"
    geometry = Geometry(grid=False, families=FAMILIES, paper_constants=PAPER_CONSTANTS)

    def __init__(self) -> None:
        side = STICKER - 2 * LINE
        labels = tuple(Label(name, (np.full((side, side, 3), rgb, np.uint8),)) for name, rgb in COLOURS.items())
        question = "What colour is this? Answer in one word."
        self.legend = Legend(labels, subject="one sticker of a Rubik's cube", question=question, nominal_tokens=88)

    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        from pitwi.envs.cube.colours import calibrate
        from pitwi.envs.cube.framing import frame_faces, frame_net

        if hints != Hints():
            raise PitwiError("a cube takes no grid, start or goal")
        if len(pictures) not in (1, 6):
            raise PitwiError(f"a cube is one net or six faces (U, R, F, D, L, B), got {len(pictures)} pictures")
        image, boxes = frame_net(pictures[0]) if len(pictures) == 1 else frame_faces(pictures)
        image, legend, lookalikes = calibrate(self.legend, image, boxes)
        return Scene(image, cube_task(legend, boxes), lookalikes=lookalikes)

    def rules(self, cells: Cells) -> CubeRules:
        return CubeRules(cells)

    def planner(self, task: Task, strategy: Strategy) -> ClaimPlanner:
        Settings.parse(strategy.settings, "controller")
        return MaxEntropyController() if strategy.informed else RandomStickers()
