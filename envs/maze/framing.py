"""Turn a picture of a maze into a scene."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from pitwi.arrays import UNKNOWN, Ints, Pixels
from pitwi.domain import Hints
from pitwi.envs.maze.ends import Place, find_ends, trail
from pitwi.envs.maze.lattice import MAX_VARIABLES
from pitwi.envs.maze.layout import Layout
from pitwi.envs.maze.reading import FLOOR, WALL
from pitwi.envs.maze.rims import doubtful_rims
from pitwi.envs.maze.search import find_maze
from pitwi.errors import PitwiError
from pitwi.perception.straighten import straighten
from pitwi.task import Legend, Photo, Scene, Task

UPRIGHT = 0.8  # pixels by which edges may scatter about the lattice: rounding gives 0.5, and a tilt more
STRAIGHT = (2.0, 0.03)  # The same in a straightened photo, in pixels or as a share of a corridor: 0.01 is usual.
# Variables a side of a photographed maze that hangs together, and of one that does not.
# Scraps of any drawing can pass for a smaller one.
MIN_SIDES = (7, 11)


def frame_maze(picture: Pixels, legend: Legend, hints: Hints) -> Scene:
    """The maze's variables and ends. If the picture shows no upright maze, it is taken for a photo."""
    refusal = None
    for view, photo, layout in _readings(picture, hints.grid):
        try:
            return _scene(view, photo, layout, legend, hints)
        except PitwiError as error:
            refusal = refusal or error
            if layout.is_clean and not photo:  # Straightening could only blur it.
                break
    size = f"{hints.grid[0]}x{hints.grid[1]}" if hints.grid else f"up to {MAX_VARIABLES // 2} a side"
    raise refusal or PitwiError(
        f"found no maze: expected a border around walls of one colour, on a regular grid of cells ({size})"
    )


def _readings(picture: Pixels, grid: tuple[int, int] | None) -> Iterator[tuple[Pixels, Photo | None, Layout]]:
    """Yield the picture, and straightened views of it, with the mazes that they show: the most trusted first."""
    flat = find_maze(picture, grid, photographed=False)
    upright = flat is not None and max(flat.rows.scatter, flat.columns.scatter) <= UPRIGHT
    if flat and upright:
        yield picture, None, flat
    doubtful: list[tuple[Pixels, Photo | None, Layout]] = []
    for view, photo in straighten(picture):
        if not (layout := find_maze(view, grid, photographed=True)):
            continue
        if any(axis.scatter > max(STRAIGHT[0], STRAIGHT[1] * axis.room) for axis in (layout.rows, layout.columns)):
            continue  # Walls that stray into the corridors would pass for marks.
        if min(layout.labels.shape) < MIN_SIDES[not layout.merit.connected]:
            continue
        if layout.is_clean:
            yield view, photo, layout
        elif any(layout.merit):
            doubtful.append((view, photo, layout))
    if flat and not upright and flat.bordered and flat.is_clean:
        yield picture, None, flat
    yield from sorted(doubtful, key=lambda reading: reading[2].merit, reverse=True)[:1]


def _scene(picture: Pixels, photo: Photo | None, layout: Layout, legend: Legend, hints: Hints) -> Scene:
    rows, columns = layout.labels.shape
    task = Task(_legend(legend, layout), layout.boxes(), (rows, columns), stride=layout.stride)
    told = _told(task, layout, hints.start, "start"), _told(task, layout, hints.goal, "goal")
    start, goal = find_ends(picture, layout, *told)
    given = layout.given()
    first, last = start, goal
    with suppress(PitwiError):  # The picture's own ends can be walked on, even where the user has named others.
        first, last = find_ends(picture, layout, None, None) if any(told) else (start, goal)
    doubtful = doubtful_rims(picture, layout)
    for place in doubtful:
        given[place] = UNKNOWN
    given[trail(layout, first, last)] = given[first] = given[last] = given[start] = given[goal] = FLOOR
    task = replace(
        task,
        start=start[0] * columns + start[1],
        goal=goal[0] * columns + goal[1],
        given=_Given(given.ravel()),
        unexplained=frozenset(row * columns + column for row, column in doubtful if given[row, column] == UNKNOWN),
    )
    return Scene(picture, task, photo, layout.lookalikes(given))


class _Given(Mapping[int, int]):
    """The known labels of an array, by variable. A dict of them would take 50 MB in the largest mazes."""

    def __init__(self, labels: Ints) -> None:
        self._labels, self._known = labels, np.flatnonzero(labels != UNKNOWN)

    def __getitem__(self, variable: int) -> int:
        if not 0 <= variable < len(self._labels) or (label := self._labels.item(variable)) == UNKNOWN:
            raise KeyError(variable)
        return int(label)

    def __iter__(self) -> Iterator[int]:
        return iter(self._known.tolist())

    def __len__(self) -> int:
        return len(self._known)

    def values(self) -> Any:
        """All at once, since `Mapping` would look up each variable in Python."""
        return self._labels[self._known]


def _told(task: Task, layout: Layout, cell: tuple[int, int] | None, what: str) -> Place | None:
    """The place of a cell that the user named."""
    if (variable := task.cell(cell, what)) is None:
        return None
    if layout.labels.flat[variable] == WALL:
        raise PitwiError(f"the {what} is in a wall: {task.name(variable)} (count from 0, with any border of blocks)")
    return divmod(variable, task.shape[1])


def _legend(legend: Legend, layout: Layout) -> Legend:
    """The legend in this maze's colours, with a line both ways as further examples of thin walls."""
    palette = layout.reader.palette
    examples = [
        [np.full_like(label.examples[0], colour)]
        for label, colour in zip(legend.labels, (palette.floor, palette.wall), strict=True)
    ]
    for (height, width), across in layout.reader.lines.items():
        axis, size = (layout.rows, height) if across == 1 else (layout.columns, width)
        on_wall = np.abs(np.arange(size) + 0.25 - size / 2) <= axis.wall / 2
        line = np.broadcast_to(on_wall[:, None] if across == 1 else on_wall, (height, width))
        examples[WALL].append(np.where(line[..., None], palette.wall, palette.floor).astype(np.uint8))
    labels = tuple(replace(label, examples=tuple(own)) for label, own in zip(legend.labels, examples, strict=True))
    return replace(legend, labels=labels, match=layout.reader.match)
