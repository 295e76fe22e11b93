"""Where the variables of a lattice are read."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.envs.maze.lattice import Axis

MIDDLE = 0.62  # share of a room's side that is read, which keeps clear of blurred walls
LINE_LENGTH = 0.75  # share of a thin wall's length that is read

Windows = tuple[Ints, int]
"""Along one axis: where each box begins, and the size of all."""


def place_windows(
    rows: Axis, columns: Axis, shape: tuple[int, ...]
) -> tuple[dict[tuple[int, int], tuple[Windows, Windows]], dict[tuple[int, int], int]]:
    """The boxes for `Layout.windows`, and the shapes for `Reader.lines`."""
    axes = list(zip((rows, columns), shape, strict=True))
    if not rows.wall:
        down, across = (_around(axis.centres, MIDDLE * axis.room, length) for axis, length in axes)
        return {(0, 0): (down, across)}, {}
    rooms = [_around(axis.centres[1::2], MIDDLE * axis.room, length) for axis, length in axes]
    along = [_around(axis.centres[1::2], min(LINE_LENGTH * axis.room, axis.room - 2), length) for axis, length in axes]
    # The reader knows a crop's kind by its shape alone.
    for more in product(range(3), repeat=2):
        walls = [_across_walls(axis, length, extra) for (axis, length), extra in zip(axes, more, strict=True)]
        lines = {(walls[0][1], along[1][1]): 1, (along[0][1], walls[1][1]): 3}
        if len({*lines, (rooms[0][1], rooms[1][1])}) == 3:
            break
    kinds = {(0, 0): (walls[0], walls[1]), (0, 1): (walls[0], along[1]), (1, 0): (along[0], walls[1])}
    return kinds | {(1, 1): (rooms[0], rooms[1])}, lines


def _around(centres: Floats, size: float, length: int) -> Windows:
    pixels = min(max(int(size + 0.3), 1), length)
    return np.rint(centres - pixels / 2).astype(int).clip(0, length - pixels), pixels


def _across_walls(axis: Axis, length: int, extra: int) -> Windows:
    """Boxes that hold a thin wall even if it is a little off. Those on the border keep out of the margin."""
    slack = min(0.25 * axis.room, max(1.5, 0.06 * axis.room))
    starts, size = _around(axis.centres[::2], axis.wall + 2 * slack + extra, length)
    first, last = axis.inside
    starts[[0, -1]] = np.clip([first - int(axis.wall), last + int(axis.wall) - size], 0, length - size)
    return starts, size


def cut(picture: Pixels, down: Windows, across: Windows) -> Pixels:
    """(rows, height, columns, width): the pixels of some boxes."""
    (tops, height), (lefts, width) = down, across
    strips = picture.take((tops[:, None] + np.arange(height)).ravel(), 0)
    return strips.take((lefts[:, None] + np.arange(width)).ravel(), 1).reshape(len(tops), height, len(lefts), width)


def walls_around(
    ink: Pixels, rows: Axis, columns: Axis, row: int, column: int, threshold: float
) -> Iterator[tuple[tuple[int, int], bool]]:
    """Yield the places beside a marked room, and whether each has a thin wall, looking only beyond the room."""
    for side in (-1, 1):
        for picture, crossed, along, at, beside in (
            (ink, rows, columns, row, column),
            (ink.T, columns, rows, column, row),
        ):
            middle, reach = crossed.centres[at + side], crossed.wall / 2
            near, far = sorted([middle - side * max(reach - 0.5, 0.5), middle + side * max(reach, 0.5)])
            (first,), length = _around(along.centres[[beside]], MIDDLE * along.room, picture.shape[1])
            strip = picture[max(round(near), 0) : max(round(far), round(near) + 1), first : first + length]
            has_wall = bool(strip.size and strip.max(0).mean() > 255 * threshold * 0.8)
            yield (at + side, beside) if picture is ink else (beside, at + side), has_wall


def corner_inks(ink: Pixels, rows: Axis, columns: Axis) -> Pixels:
    """(4, rows, columns): the ink in the corners of each room."""
    down, across = (
        [
            _around(axis.centres + side * np.clip(axis.room / 2 - 1.3, 0, 0.44 * axis.room), 1, length)
            for side in (-1, 1)
        ]
        for axis, length in zip((rows, columns), ink.shape, strict=True)
    )
    return np.stack([cut(ink, *place)[:, 0, :, 0] for place in product(down, across)])
