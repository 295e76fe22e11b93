"""Turn a picture of a maze into a scene."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pitwi.arrays import UNKNOWN, Pixels
from pitwi.domain import Hints
from pitwi.envs.maze.ends import Place, find_ends, trail
from pitwi.envs.maze.lattice import MAX_VARIABLES
from pitwi.envs.maze.layout import Layout
from pitwi.envs.maze.reading import FLOOR, WALL
from pitwi.envs.maze.search import find_maze
from pitwi.errors import PitwiError
from pitwi.perception.straighten import straighten
from pitwi.task import Legend, Photo, Scene, Task

EXAMPLE = 24  # pixels: the side of the plain examples that a model is shown


def frame_maze(picture: Pixels, legend: Legend, hints: Hints) -> Scene:
    """The maze's variables and ends. If the picture shows no upright maze, it is taken for a photo."""
    refusal = None
    for view, photo in _views(picture):
        try:
            if layout := find_maze(view, hints.grid, photographed=photo is not None):
                return Scene(view, _task(view, layout, legend, hints), photo)
        except PitwiError as error:
            refusal = refusal or error
    size = f"{hints.grid[0]}x{hints.grid[1]}" if hints.grid else f"up to {MAX_VARIABLES // 2} a side"
    raise refusal or PitwiError(
        f"found no maze: expected a border around walls of one colour, on a regular grid of cells ({size})"
    )


def _views(picture: Pixels) -> Iterator[tuple[Pixels, Photo | None]]:
    yield picture, None
    yield from straighten(picture)


def _task(picture: Pixels, layout: Layout, legend: Legend, hints: Hints) -> Task:
    start, goal = find_ends(picture, layout, _place(layout, hints.start, "start"), _place(layout, hints.goal, "goal"))
    given = layout.given()
    given[trail(layout, start, goal)] = FLOOR
    for end in (start, goal, *_marked_ends(picture, layout, hints)):
        given[end] = FLOOR
    settled = np.flatnonzero(given != UNKNOWN)
    shape = (len(given), given.shape[1])
    return Task(
        _legend(legend, layout),
        layout.boxes(),
        shape,
        start=start[0] * shape[1] + start[1],
        goal=goal[0] * shape[1] + goal[1],
        given=dict(zip(settled.tolist(), given.flat[settled].tolist(), strict=True)),
        stride=layout.stride,
    )


def _marked_ends(picture: Pixels, layout: Layout, hints: Hints) -> tuple[Place, ...]:
    """The picture's own ends, which can still be walked on where the user has named others."""
    try:
        return find_ends(picture, layout, None, None) if hints.start or hints.goal else ()
    except PitwiError:
        return ()


def _place(layout: Layout, cell: tuple[int, int] | None, what: str) -> Place | None:
    """The variable of a cell that the user named."""
    if cell is None:
        return None
    rows, columns = (side // layout.stride for side in layout.labels.shape)
    if not (0 <= cell[0] < rows and 0 <= cell[1] < columns):
        raise PitwiError(f"the {what} {cell[0]},{cell[1]} is outside the {rows}x{columns} grid (count from 0)")
    row, column = (at * layout.stride + layout.stride - 1 for at in cell)
    if layout.labels[row, column] == WALL:
        raise PitwiError(f"the {what} {cell[0]},{cell[1]} is a wall (count from 0, with the border)")
    return row, column


def _legend(legend: Legend, layout: Layout) -> Legend:
    """The legend in this maze's colours, with a line both ways as further examples of thin walls."""
    palette = layout.reader.palette
    floor, wall = (np.full((EXAMPLE, EXAMPLE, 3), colour, np.uint8) for colour in (palette.floor, palette.wall))
    examples = [(floor,), (wall,)]
    for (height, width), across in layout.reader.lines.items():
        axis, size = (layout.rows, height) if across == 1 else (layout.columns, width)
        on_wall = np.abs(np.arange(size) + 0.25 - size / 2) <= axis.wall / 2
        line = np.broadcast_to(on_wall[:, None] if across == 1 else on_wall, (height, width))
        examples[WALL] += (np.where(line[..., None], palette.wall, palette.floor).astype(np.uint8),)
    labels = tuple(replace(label, examples=own) for label, own in zip(legend.labels, examples, strict=True))
    return replace(legend, labels=labels, match=layout.reader.match)
