"""Find the grid of a tile map in a picture, and the cells that the legend's examples do not explain.

The examples are used as one set, to rebuild the picture. No label that this suggests reaches the agent.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pitwi.arrays import Pixels
from pitwi.errors import PitwiError
from pitwi.perception.grids.borders import thin_wall
from pitwi.perception.grids.finder import Finder, Fit, Placement, rebuild_aligned
from pitwi.perception.grids.lattice import Lattice
from pitwi.perception.grids.mosaic import Mosaic
from pitwi.perception.grids.rulers import MAX_CELLS, GridAxis
from pitwi.perception.grids.search import Grid, Search
from pitwi.task import Legend, Scene, Task, grid_boxes


def frame_grid(pixels: Pixels, legend: Legend, grid: Grid | None, walls: Collection[int] = ()) -> Scene:
    """The picture with a box for each cell. Raises `PitwiError` unless one grid explains it.

    Args:
        grid: (rows, columns), or `None` to find them.
        walls: labels that cannot be walked on. A margin of their colour is not suspected of hiding a row of them
            where such a row is very unlikely.
    """
    height, width = pixels.shape[:2]
    if grid and not (0 < grid[0] <= min(height, MAX_CELLS) and 0 < grid[1] <= min(width, MAX_CELLS)):
        raise PitwiError(
            f"a grid of {grid[0]}x{grid[1]} does not fit: the picture is {height} pixels high and {width} wide, "
            f"and the limit is {MAX_CELLS} cells a side"
        )
    examples = _examples(legend)
    blocked = np.flatnonzero([index in walls for index, label in enumerate(legend.labels) for _ in label.examples])
    search = Search(pixels, grid)
    finder = Finder(search, examples, blocked.tolist(), guess=not legend.labels)
    found = finder.place(grid) if grid else finder.find()
    placement = found.placement if isinstance(found, Fit) else found
    unexplained, walkable = np.zeros(placement.shape, bool), np.ones(placement.shape, bool)
    if examples:
        rebuild = found.rebuild if isinstance(found, Fit) else rebuild_aligned(search.image, examples, placement, 0)
        mosaic, unexplained, walkable = rebuild.mosaic, rebuild.unexplained, ~np.isin(rebuild.choice, blocked)
    else:
        mosaic = Mosaic(search.image, *placement)
    if legend.labels and (cell := thin_wall(mosaic, walkable)):
        raise PitwiError(
            f"there are walls between the cells, as beside the cell at row {cell[0]}, column {cell[1]}, and no label "
            "of a cell can express them: use --domain maze"
        )
    (top, bottom), (left, right) = (ruler.at(cells).tolist() for ruler, cells in zip(*placement, strict=True))
    boxes = grid_boxes(placement.shape, (left, top, right, bottom)).clip(0, [width, height, width, height])
    return Scene(pixels, Task(legend, boxes, placement.shape, unexplained=frozenset(np.flatnonzero(unexplained).tolist())))


def with_legend(scene: Scene, legend: Legend) -> Scene:
    """A scene of a grid under another legend, with the cells that its examples do not explain."""
    from PIL import Image

    task = scene.task
    (left, top), (right, bottom) = task.boxes[0, :2].tolist(), task.boxes[-1, 2:].tolist()
    rows, columns = task.shape
    lattice = Lattice(GridAxis.between(top, bottom, 0, rows), GridAxis.between(left, right, 0, columns))
    placement = Placement(lattice, np.array([[0, rows], [0, columns]]))
    rebuild = rebuild_aligned(Image.fromarray(scene.image), _examples(legend), placement)
    unexplained = frozenset(np.flatnonzero(rebuild.unexplained).tolist())
    return replace(scene, task=replace(task, legend=legend, unexplained=unexplained))


def _examples(legend: Legend) -> list[Pixels]:
    return [sprite for label in legend.labels for sprite in label.examples]
