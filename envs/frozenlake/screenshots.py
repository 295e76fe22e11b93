"""Lakes as Gymnasium draws them: at most 512 pixels a side, with cells that need not be square or reach the edge."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from pitwi.arrays import Pixels
from pitwi.envs.frozenlake.drawing import CELL, LETTERS, sprites
from pitwi.envs.tilemap.framing import frame_grid, with_legend
from pitwi.errors import PitwiError
from pitwi.task import Legend, Scene, Task, grid_boxes

FULL_CELL, WINDOW = 64, 512  # pixels
STRAY = 2  # pixels of a line that the player may cover, in the smallest cells
LEGIBLE = 4  # pixels: smaller cells can be read only where each pixel is as it was drawn
LINE = (180, 200, 230)  # the colour of each cell's outermost pixels


def frame_lake(pixels: Pixels, legend: Legend, grid: tuple[int, int] | None) -> Scene:
    """The lake's cells, with a legend that also has the sprites as Gymnasium draws them for a lake of this shape."""
    if max(pixels.shape) <= WINDOW and ((pixels == LINE).all(-1) | ~pixels.any(-1)).mean() > 0.999 and pixels.any():
        raise PitwiError(f"this lake shows only grid lines: Gymnasium cannot draw over {WINDOW // 3} cells a side")
    shape = (_count(pixels.swapaxes(0, 1)), _count(pixels))
    if all(shape) and grid in (None, shape):
        height, width = (count * _cell(count) for count in shape)
        task = Task(legend, grid_boxes(shape, (0, 0, width, height)), shape)
        cells = [(_cell(shape[1]), _cell(shape[0]))]
    else:
        task = frame_grid(pixels, _widened(legend, (CELL, CELL), (FULL_CELL, FULL_CELL)), grid).task
        width, height = np.median(task.boxes[:, 2:] - task.boxes[:, :2], axis=0).astype(int).tolist()
        if min(width, height) < LEGIBLE:
            raise PitwiError("this lake's cells are too small to read once edited: give Gymnasium's own picture")
        # It was either drawn by Gymnasium and then scaled, or drawn at this size.
        cells = [(_cell(task.shape[1]), _cell(task.shape[0])), (min(width, 256), min(height, 256))]
        cells = [cell for cell in dict.fromkeys(cells) if min(cell) >= LEGIBLE]
    return with_legend(Scene(pixels, task), _widened(legend, *cells))


def _cell(count: int) -> int:
    return max(min(FULL_CELL, WINDOW // count), 1)


def _count(pixels: Pixels) -> int:
    """The number of columns, if the picture is untouched since Gymnasium drew it, and otherwise 0."""
    width = pixels.shape[1]
    if max(pixels.shape) > WINDOW:
        return 0
    lines, black = (pixels == LINE).all(-1), ~pixels.any(-1)
    ruled, beyond = ((~lines & ~black).sum(0) <= STRAY) & lines.any(0), np.asarray(black.all(0))
    for count in range(1, WINDOW // 3 + 1):
        cell = _cell(count)
        end = count * cell
        if width == min(FULL_CELL * count, WINDOW) and beyond[end:].all():
            cells, rim = ruled[:end].reshape(count, cell), max(cell // 5, 1)
            if cells[:, [0, -1]].all() and not cells[:, rim:-rim].any():  # Every other line would be a grid too.
                return count
    return 0


@lru_cache(maxsize=8)
def _widened(legend: Legend, *cells: tuple[int, int]) -> Legend:
    """The legend with the sprites of cells of these sizes, (width, height)."""
    drawn = [sprites(each, midway=True) for each in cells]
    labels = (
        replace(label, examples=tuple(sprite for each in drawn for sprite in each[letter]))
        for letter, label in zip(LETTERS, legend.labels, strict=True)
    )
    return replace(legend, labels=tuple(labels))
