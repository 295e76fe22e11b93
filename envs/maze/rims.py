"""Tell a mark's own rim from a wall or a door beside it."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from pitwi.arrays import UNKNOWN, Floats, Pixels
from pitwi.envs.maze.ends import Place
from pitwi.envs.maze.layout import MAX_MARKS, Layout
from pitwi.envs.maze.palette import TO_YCC, hues
from pitwi.envs.maze.reading import FLOOR, TINTED, WALL
from pitwi.envs.maze.windows import MIDDLE

SAME_HUE = 35  # degrees
DOOR_TINT, DOOR_INK = 1.5 * TINTED, 80  # levels in an opening, above what JPEG spreads there from a mark beside it
RIM_INK = 40  # levels by which JPEG's ringing may make a mark's rim darker than the mark
REACH = (1.5, 4)  # pixels beyond a wall's faces in which its blur, and JPEG's, has died down
PALE = 0.65  # A mark with up to this share of the walls' contrast lets a wall stand out by its brightness alone.
DISTINCT = 25  # levels between the walls' colour and any blend of the two rooms', from which it can be unmixed
SPILL = 0.35  # pixels of a mark's colour that JPEG can make look like a wall's
WALL_SHARES = (0.33, 0.45)  # Openings measure up to the first, and a wall that a mark half covers about 0.5.


def open_rims(picture: Pixels, layout: Layout) -> Layout:
    """Remove the thin walls that are only the edge of a mark."""
    verdicts = _verdicts(picture, layout)
    if opened := [place for place, seen in verdicts.items() if seen == FLOOR and not layout.floor[place]]:
        layout = replace(layout, labels=layout.labels.copy(), leans_to_wall=layout.leans_to_wall.copy())
        for place in opened:
            layout.labels[place], layout.leans_to_wall[place] = UNKNOWN, False
    return layout


def doubtful_rims(picture: Pixels, layout: Layout) -> list[Place]:
    """The places beside marks that are neither clearly open nor clearly walled."""
    return [place for place, seen in _verdicts(picture, layout).items() if seen == UNKNOWN] + [*_doors(picture, layout)]


def _verdicts(picture: Pixels, layout: Layout) -> dict[Place, int | None]:
    """Judge the places of thin walls around marked rooms, without the border's."""
    rows, columns = layout.labels.shape
    return {
        place: _judge(picture, layout, place)
        for row, column in (np.argwhere(layout.marks)[:MAX_MARKS].tolist() if layout.stride == 2 else ())
        for place in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1))
        if 0 < place[0] < rows - 1 and 0 < place[1] < columns - 1
    }


def _judge(picture: Pixels, layout: Layout, place: Place) -> int | None:
    """`FLOOR`, `WALL` or `UNKNOWN`, by how much of a wall there is beyond what the rooms on its two sides explain.

    Returns:
        `None` if no mark reaches the place, so that the layout's reading stands.
    """
    palette, (opening, line) = layout.reader.palette, layout.reader.line_inks
    section, width = _section(picture, layout, place)
    colours, wall = (section - palette.floor) @ TO_YCC.T, TO_YCC @ (palette.wall - palette.floor)
    sizes = np.abs(colours).max(1)
    if max(sizes[:2].min(), sizes[-2:].min()) < TINTED:
        return None
    ink = colours[:, 0] / wall[0] if abs(wall[0]) >= DISTINCT else np.ones(len(colours))
    if (rooms := max(ink[0], ink[-1], opening)) <= min(PALE, PALE * line):
        share, noise = (ink.max() - rooms) / (line - rooms), 0.0
    else:
        # Blur moves colour along the section and keeps its sum, in which only a wall leaves the rooms' blend.
        blend, beyond = colours[0] - colours[-1], wall - colours[-1]
        beyond -= blend * (blend @ beyond) / max(blend @ blend, 1)
        if np.linalg.norm(beyond) < DISTINCT:
            margins = (size[: round((len(size) - width) / 2) + 1] for size in (sizes, sizes[::-1]))
            # A mark in the walls' colour hides the answer only if no floor parts it from the wall's place.
            solid = any(size.min() >= max(TINTED, PALE * size[0]) for size in margins)
            return UNKNOWN if solid and not layout.floor[place] else None
        share = (colours - colours[-1]).sum(0) @ beyond / (beyond @ beyond) / (width * line)
        noise = SPILL * float(np.linalg.norm(colours[[0, -1]], axis=1).sum() / np.linalg.norm(beyond)) / (width * line)
    if share < WALL_SHARES[0]:
        return FLOOR
    # Where the layout saw no wall, this one has a third colour, or is a strip of floor between two marks.
    return WALL if share > max(WALL_SHARES[1], noise) and not layout.floor[place] else UNKNOWN


def _section(picture: Pixels, layout: Layout, place: Place) -> tuple[Floats, float]:
    """(pixels, 3): the mean colours on the way across a thin wall's place. Also the width of a wall there."""
    crossed, along, (at, beside) = layout.rows, layout.columns, place
    if at % 2:
        picture, crossed, along, at, beside = picture.swapaxes(0, 1), along, crossed, beside, at
    across, lengthwise = (
        slice(max(round(middle - half), 0), max(round(middle + half), round(middle - half) + 1))
        for middle, half in (
            (crossed.centres[at], crossed.wall / 2 + np.clip(crossed.room / 4, *REACH)),
            (along.centres[beside], MIDDLE * along.room / 2),
        )
    )
    return picture[across, lengthwise].mean(1), crossed.wall


def _doors(picture: Pixels, layout: Layout) -> Iterator[Place]:
    """Yield the openings beside a mark that show something of their own, and not the mark that reaches into them."""
    tinted = layout.beside_marks & layout.floor & (layout.tint >= TINTED)
    for row, column in np.argwhere(tinted)[: 4 * MAX_MARKS].tolist():
        top, left = max(row - 1, 0), max(column - 1, 0)
        marks = np.argwhere(layout.marks[top : row + 2, left : column + 2]) + np.array([top, left])
        if not any(_explains(picture, layout, mark, (row, column)) for mark in marks.tolist()):
            yield row, column


def _explains(picture: Pixels, layout: Layout, mark: Place, opening: Place) -> bool:
    """Whether an opening is plain, or else is of one piece with a mark and could be its rim."""
    boxes = np.array([layout.box(mark), layout.box(opening)])
    for axis, at, sides in ((layout.rows, opening[0], [1, 3]), (layout.columns, opening[1], [0, 2])):
        # The box of a thin wall reaches into the rooms, and its middle does not.
        if layout.stride == 2 and at % 2 == 0:
            boxes[1, sides] = np.clip(int(axis.centres[at]), boxes[1, sides[0]], boxes[1, sides[1]] - 1) + np.arange(2)
    (left, top), (right, bottom) = boxes[:, :2].min(0), boxes[:, 2:].max(0)
    both = picture[top:bottom, left:right]
    ink, tint = layout.reader.palette.measure(both)
    room, gap = (np.s_[y - top : y_end - top, x - left : x_end - left] for x, y, x_end, y_end in boxes)
    own_ink, own_tint = np.median(ink[gap]), np.median(tint[gap])
    if own_tint < DOOR_TINT and own_ink < 255 * layout.reader.line_inks[0] + DOOR_INK:
        return True
    if max(own_tint, np.median(tint[room])) < DOOR_TINT and own_ink <= np.median(ink[room]) + RIM_INK:
        return True  # The fill is grey, and so is its rim.
    colours = np.array([both[room].reshape(-1, 3)[tint[room].argmax()], np.median(both[gap], (0, 1))], np.uint8)
    if abs((np.ptp(hues(colours)) + 180) % 360 - 180) > SAME_HUE or own_ink > int(ink[room].max()) + RIM_INK:
        return False
    pieces = cv2.connectedComponents((tint >= min(own_tint, tint[room].max()) / 2).view(np.uint8))[1]
    return bool(np.intersect1d(pieces[room], pieces[gap]).any())
