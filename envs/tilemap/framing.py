"""Find the grid of a tile map in a picture, and the cells that the legend's examples do not explain.

The examples are used as one set, to rebuild the picture. No label that this suggests reaches the agent.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
from PIL import Image

from pitwi.arrays import Bools, Pixels
from pitwi.errors import PitwiError
from pitwi.perception.grids.borders import thin_wall
from pitwi.perception.grids.finder import Finder, Fit, rebuild_aligned
from pitwi.perception.grids.lattice import Lattice, Placement
from pitwi.perception.grids.mosaic import Examples, Mosaic
from pitwi.perception.grids.rulers import MAX_CELLS, GridAxis
from pitwi.perception.grids.search import Grid, Search
from pitwi.task import Legend, Photo, Scene, Task, grid_boxes

MAX_BOARDS = 2  # rectangles of a photo that are tried
MIN_PHOTO = 160  # pixels: in a smaller picture, the shapes of sprites pass for a tilted board
UPRIGHT = 0.004  # the slope below which straightening would change nothing
HIDDEN_WALLS = (
    "the margin has the colour of a wall, so the map may have outer rows of walls beyond the {} cells that are "
    "counted here; they would change no step, and --grid includes them"
)


def frame_grid(pixels: Pixels, legend: Legend, grid: Grid | None, walls: Collection[int] = ()) -> Scene:
    """The picture with a box for each cell. Raises `PitwiError` unless one grid explains it.

    Args:
        grid: (rows, columns), or `None` to find them.
        walls: labels that cannot be walked on. A margin of their colour may hide outer rows of them, which
            changes no plan, so the task only notes it.
    """
    height, width = pixels.shape[:2]
    if grid and not (0 < grid[0] <= min(height, MAX_CELLS) and 0 < grid[1] <= min(width, MAX_CELLS)):
        raise PitwiError(
            f"a grid of {grid[0]}x{grid[1]} does not fit: the picture is {height} pixels high and {width} wide, "
            f"and the limit is {MAX_CELLS} cells a side"
        )
    upright = _Framing(pixels, legend, grid, walls)
    if min(height, width) >= MIN_PHOTO and not upright.finder.sees_grid:
        for view, photo in _boards(pixels):
            with suppress(PitwiError):
                if (board := _Framing(view, legend, grid, walls)).finder.sees_grid:
                    return replace(board.scene(), photo=photo)
    return upright.scene()


class _Framing:
    """The search for an upright grid in one picture."""

    def __init__(self, pixels: Pixels, legend: Legend, grid: Grid | None, walls: Collection[int]) -> None:
        self._legend, self._search, self._examples = legend, Search(pixels, grid), _examples(legend)
        self._walls = np.flatnonzero([at in walls for at, label in enumerate(legend.labels) for _ in label.examples])
        self.finder = Finder(self._search, self._examples, self._walls.tolist(), len(legend))

    def _find(self) -> Placement | Fit:
        try:
            return self.finder.find()
        except PitwiError as error:
            if self.finder.fits_examples:
                raise
            raise PitwiError(f"{error}, or --domain maze if this is a maze") from None

    def scene(self) -> Scene:
        search = self._search
        found = self.finder.place(search.grid) if search.grid else self._find()
        placement = found.placement if isinstance(found, Fit) else found
        unexplained, walkable = np.zeros(placement.shape, bool), np.ones(placement.shape, bool)
        if self._examples:
            rebuild = (
                found.rebuild if isinstance(found, Fit) else rebuild_aligned(search.image, self._examples, placement, 0)
            )
            mosaic, unexplained, walkable = rebuild.mosaic, rebuild.unexplained, ~np.isin(rebuild.choice, self._walls)
        else:
            mosaic = Mosaic(search.image, *placement)
        if self._legend.labels and (cell := thin_wall(mosaic, walkable)):
            raise PitwiError(
                f"there are walls between the cells, as beside the cell at row {cell[0]}, column {cell[1]}, and no "
                "label of a cell can express them: use --domain maze"
            )
        (top, bottom), (left, right) = (ruler.at(cells).tolist() for ruler, cells in zip(*placement, strict=True))
        boxes = grid_boxes(placement.shape, (left, top, right, bottom)).clip(0, search.image.size * 2)
        hides = isinstance(found, Fit) and bool(found.extent.hidden) and not search.grid
        notes = (HIDDEN_WALLS.format(placement),) * hides
        task = Task(self._legend, boxes, placement.shape, unexplained=_numbered(unexplained), notes=notes)
        return Scene(search.pixels, task)


def _boards(pixels: Pixels) -> Iterator[tuple[Pixels, Photo]]:
    """Straightened views of the tilted rectangles in a photo, in their own light and then in even light."""
    from pitwi.perception.straighten import straighten

    for even_light in (False, True):
        for view, photo in islice(straighten(pixels, margin=0, even_light=even_light), MAX_BOARDS):
            corners = np.array([[0, 0, 1], [view.shape[1], 0, 1], [0, view.shape[0], 1]]) @ photo.transform.T
            sides = np.abs(corners[1:, :2] / corners[1:, 2:] - corners[0, :2] / corners[0, 2])
            if (sides.min(1) / sides.max(1)).max() > UPRIGHT:  # An upright one would only crop the picture.
                yield view, photo


def with_legend(scene: Scene, legend: Legend) -> Scene:
    """A scene of a grid under another legend, with the cells that its examples do not explain."""
    task = scene.task
    (left, top), (right, bottom) = task.boxes[0, :2].tolist(), task.boxes[-1, 2:].tolist()
    rows, columns = task.shape
    lattice = Lattice(GridAxis.between(top, bottom, 0, rows), GridAxis.between(left, right, 0, columns))
    placement = Placement(lattice, np.array([[0, rows], [0, columns]]))
    rebuild = rebuild_aligned(Image.fromarray(scene.image), _examples(legend), placement)
    return replace(scene, task=replace(task, legend=legend, unexplained=_numbered(rebuild.unexplained)))


def _numbered(cells: Bools) -> frozenset[int]:
    return frozenset(np.flatnonzero(cells).tolist())


def _examples(legend: Legend) -> Examples:
    return Examples([sprite for label in legend.labels for sprite in label.examples])
