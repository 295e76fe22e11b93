"""A third party's benchmark: a corridor whose labels hold markup, and which can be told to go wrong."""

import os
import signal

import numpy as np

from pitwi import Instance, Label, Legend, Scene, Task, grid_boxes
from pitwi.envs.tilemap.domain import TileWorld
from pitwi.errors import IdleSetting

FLOOR = '</script><img src=x onerror="window.hacked=1">'
REASON = "=SUM(1) <b>fell</b> | {{ 7*7 }} $x$"
COLOURS = np.array([[230, 230, 230], [20, 20, 20], [0, 0, 250], [250, 0, 0]], np.uint8)
LEGEND = Legend(
    tuple(
        Label(name, (np.tile(colour, (8, 8, 1)),))
        for name, colour in zip((FLOOR, "wall", "start", "goal"), COLOURS, strict=True)
    )
)


class Corridor:
    def __init__(self, fault=None, message=None):
        if message and fault != "bug":
            raise IdleSetting("domain.message", "only a bug has one")
        self.fault = fault

    def domain(self):
        return TileWorld("corridor", LEGEND, {0}, 2, 3, (2, 2))

    def instance(self, seed, episode):
        if episode == 1 and self.fault == "bug":
            raise ZeroDivisionError("the generator broke")
        if episode == 1 and self.fault == "death":
            os.kill(os.getpid(), signal.SIGKILL)
        grid = np.array([[2, *[0] * 10, 3], [1] * 12])
        task = Task(LEGEND, grid_boxes(grid.shape, (0, 0, 96, 16)), grid.shape, 0, 11, {0: 2, 11: 3})
        scene = Scene(COLOURS[grid].repeat(8, 0).repeat(8, 1), task)
        return Instance(scene, grid.ravel(), {"truth": grid.tolist()}, lambda *_: REASON if episode == 2 else None)
