"""Find the grid of a tile map in a picture."""

from pitwi.arrays import Pixels
from pitwi.errors import PitwiError
from pitwi.task import Legend, Scene, Task, grid_boxes


def frame_grid(pixels: Pixels, legend: Legend, grid: tuple[int, int] | None) -> Scene:
    """The picture with a box for each cell. `grid` is (rows, columns), or `None` to find them."""
    if grid is None:
        raise PitwiError("cannot find the grid in this picture: give --grid ROWSxCOLS")
    height, width = pixels.shape[:2]
    return Scene(pixels, Task(legend, grid_boxes(grid, (0, 0, width, height)), grid))
