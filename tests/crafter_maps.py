"""Small Crafter maps for tests, drawn as text."""

import numpy as np

from pitwi.envs.crafter.sprites import crafter_legend, render
from pitwi.planners.crafting.rules import LABELS, PLAYER
from pitwi.task import Scene, Task, grid_boxes

SIGNS = dict(zip("~.#_:T!cidtf", range(len(LABELS)), strict=False)) | {"@": LABELS.index("grass")}

MEADOW = """
    ..........####
    .TTTT.....#cc#
    .TTTT.....####
    ......@...#ii#
    ..........####
    ..........#d##
"""


def parse(text):
    """The grid and the start, which is drawn as @."""
    rows = text.split()
    start = next((r, row.index("@")) for r, row in enumerate(rows) if "@" in row)
    return np.array([[SIGNS[sign] for sign in row] for row in rows]), start


def scene(grid, start, given=True):
    player = start[0] * grid.shape[1] + start[1]
    boxes = grid_boxes(grid.shape, (0, 0, 16 * grid.shape[1], 16 * len(grid)))
    known = {"start": player, "given": {player: PLAYER}} if given else {}
    return Scene(render(grid, start), Task(crafter_legend(), boxes, grid.shape, **known))


def scatter(seed, rows=12, columns=14):
    """A map of independent cells, much nastier than Crafter's own: mazes of lava and water, and little room."""
    rng = np.random.default_rng(seed)
    shares = np.array([2, 6, 4, 1, 1, 3, 1, 1, 1, 0.3, 0.2, 0.1]) * rng.uniform(0.3, 1.7, 12)
    grid = rng.choice(12, (rows, columns), p=shares / shares.sum())
    start = int(rng.integers(rows)), int(rng.integers(columns))
    grid[start] = SIGNS["@"]
    return grid, start
