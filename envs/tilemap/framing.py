"""Find the grid of a tile map in a screenshot.

Edges propose lattices. The best is the one whose cells look most like the example sprites or, without examples that
fit, the one whose cells are repeats of the fewest sprites. It is then cut to the map. The examples only place the
grid: a sample of cells is compared with them as one set, and no cell is given a label here.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from itertools import product

import numpy as np

from pitwi.arrays import Ints, Pixels
from pitwi.errors import PitwiError
from pitwi.perception.grids.by_examples import ByExamples
from pitwi.perception.grids.by_repeats import by_repeats, is_plain
from pitwi.perception.grids.extent import ALIKE, SAME_COLOUR, Extent
from pitwi.perception.grids.lattice import Lattice, colours, sprite_glimpses
from pitwi.perception.grids.rulers import MAX_CELLS
from pitwi.perception.grids.search import ASK, Grid, Search
from pitwi.task import Legend, Scene, Task, grid_boxes


def frame_grid(pixels: Pixels, legend: Legend, grid: Grid | None, walls: Collection[int] = ()) -> Scene:
    """The picture with a box for each cell.

    Args:
        grid: (rows, columns), or `None` to find them.
        walls: labels that cannot be walked on. Outer rows of them need not be told from a margin of their colour.
    """
    height, width = pixels.shape[:2]
    if grid and not (0 < grid[0] <= min(height, MAX_CELLS) and 0 < grid[1] <= min(width, MAX_CELLS)):
        raise PitwiError(
            f"a grid of {grid[0]}x{grid[1]} does not fit: the picture is {height} pixels high and {width} wide, "
            f"and the limit is {MAX_CELLS} cells a side"
        )
    search = Search(pixels, grid)
    examples = [sprite for label in legend.labels for sprite in label.examples]
    fitted = ByExamples(search, examples) if examples and len(search.anchors) else None
    if grid:
        lattice, box = _place(search, fitted, grid)
    else:
        extent = _find(search, fitted, [sprite for label in walls for sprite in legend.labels[label].examples])
        lattice, box = extent.lattice, extent.likely
        if legend.labels and not examples and not is_plain(search, extent):
            rows, columns = np.ptp(box, axis=1).tolist()
            raise PitwiError(f"without example sprites the grid is in doubt, though it may be {rows}x{columns}: {ASK}")
    (top, bottom), (left, right) = (ruler.at(cells).tolist() for ruler, cells in zip(lattice, box, strict=True))
    shape = (int(np.ptp(box[0])), int(np.ptp(box[1])))
    boxes = grid_boxes(shape, (left, top, right, bottom)).clip(0, [width, height, width, height])
    return Scene(pixels, Task(legend, boxes, shape))


def _fit_well(fitted: ByExamples | None) -> Iterable[Extent]:
    return fitted.extents() if fitted and fitted.fit_well else ()


def _find(search: Search, fitted: ByExamples | None, walls: Sequence[Pixels]) -> Extent:
    if not len(search.anchors):
        raise PitwiError(f"cannot find a grid in this picture, as it is all one colour: {ASK}")
    extent = next(iter(_fit_well(fitted)), None) or by_repeats(search)
    if not extent and fitted and fitted.share_within(ALIKE) > 0.3:
        extent = next(fitted.extents(), None)
    if not extent or np.ptp(extent.likely, axis=1).prod() < 2:
        raise PitwiError(f"cannot find a grid in this picture, as its cells neither repeat nor fit examples: {ASK}")
    harmless = colours(sprite_glimpses(walls)) if walls else np.zeros((0, 3))
    if any((np.linalg.norm(harmless - colour, axis=1) > SAME_COLOUR).all() for colour in extent.doubts):
        raise PitwiError(f"the map's size is ambiguous, as its margin looks like some of its cells: {ASK}")
    if extent.strange:
        raise PitwiError(f"the map's size is ambiguous, as a row or a column at its edge fits no example: {ASK}")
    return extent


def _place(search: Search, fitted: ByExamples | None, grid: Grid) -> tuple[Lattice, Ints]:
    """Where a given grid lies. Only examples that fit well can contradict it."""
    seen = None
    for extent in _fit_well(fitted):
        seen = seen or extent
        if (box := _box_of(search, extent, grid)) is not None:
            return extent.lattice, box
    if seen:
        rows, columns = np.ptp(seen.likely, axis=1).tolist()
        raise PitwiError(
            f"--grid says {grid[0]}x{grid[1]}, but the map looks like {rows}x{columns}: correct it, or crop the margin"
        )
    with suppress(PitwiError):
        repeating = by_repeats(search) if len(search.anchors) else None
        if repeating and (box := _box_of(search, repeating, grid)) is not None:
            return repeating.lattice, box
    down, across = (axis.dividing(count) for axis, count in zip(search.axes, grid, strict=True))
    lattices = map(Lattice._make, product(down, across))
    lattice = max(lattices, key=lambda each: down[each.rows] + across[each.columns] + 0.15 * each.square)
    return lattice, np.array([[0, grid[0]], [0, grid[1]]])


def _box_of(search: Search, extent: Extent, grid: Grid) -> Ints | None:
    begins = [_first_cell(search, extent, axis, count) for axis, count in enumerate(grid)]
    return None if None in begins else np.array([begins, np.add(np.array(begins), grid)]).T


def _first_cell(search: Search, extent: Extent, axis: int, count: int) -> int | None:
    """Where the `count` cells along an axis begin that hold all of the map, if only one place makes sense."""
    ruler, edges = extent.lattice[axis], search.axes[axis]
    (first, last), (low, high) = extent.sure[axis].tolist(), search.limits(extent.lattice)[axis].tolist()
    begins = range(max(low, last - count), min(first, high - count) + 1)
    near = max(0.25 * ruler.pitch, 1.5)

    def meets(cell: int, positions: list[int]) -> bool:
        return bool(np.abs(ruler.at(cell) - positions).min() < near)

    tests: list[Callable[[int], bool]] = [
        lambda begin: [begin, begin + count] in (extent.likely[axis].tolist(), [first, last]),
        lambda begin: meets(begin, [0, *edges.begins]) and meets(begin + count, [edges.length, *edges.ends]),
        lambda begin: bool(extent.doubts) and len(begins) == 1,
        lambda begin: bool(abs(ruler.at(begin) + ruler.at(begin + count) - edges.length) < near),
    ]
    return next((passing[0] for test in tests if len(passing := list(filter(test, begins))) == 1), None)
