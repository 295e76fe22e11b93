"""Find where a maze starts and ends."""

from typing import NamedTuple

import cv2
import numpy as np

from pitwi.arrays import Bools, Ints, Pixels
from pitwi.envs.maze.layout import MAX_MARKS, Layout, count_links
from pitwi.envs.maze.palette import hues
from pitwi.envs.maze.reading import TINTED
from pitwi.errors import PitwiError

Place = tuple[int, int]
"""A variable's row and column."""

GREEN, PLAIN, RED = range(3)  # in the order in which ends are taken
HUES = {GREEN: (70, 170), RED: (-25, 20)}  # degrees
NEAR_GAP = 1.6  # cells from a gap within which an arrow or a dot belongs to it


class End(NamedTuple):
    colour: int
    place: Place


def find_ends(picture: Pixels, layout: Layout, start: Place | None, goal: Place | None) -> tuple[Place, Place]:
    """The start and the goal: two marks, two gaps, or one of each. Those that the user gave stand."""
    if start and goal:
        return start, goal
    ends, seen = _candidates(picture, layout)
    ends.sort(key=lambda end: (end.colour, np.hypot(*end.place), end.place))
    if given := start or goal:
        others = [end for end in ends if end.place != given]
        if len(ends) == len(others) == 2 or (len(others) == 1 and len(ends) <= 2):
            return (given, others[-1].place) if start else (others[0].place, given)
    elif len(ends) == 2:
        return ends[0].place, ends[1].place
    flags = "--goal" if start else "--start" if goal else "--start and --goal"
    raise PitwiError(f"cannot tell the maze's ends, as it has {seen}: give {flags}")


def trail(layout: Layout, start: Place, goal: Place) -> Bools:
    """The variables of a solution that is drawn in already: one coloured line without branches, from end to end."""
    line = (layout.tint >= TINTED) & layout.floor
    line[start] = line[goal] = True
    pieces = cv2.connectedComponents(line.view(np.uint8), connectivity=4)[1]
    line = pieces == pieces[start]
    links = count_links(line)
    # A cell or two between the ends is no line: it may be an obstacle.
    return line & bool(line[goal] and links == line.sum() - 1 and links > 3)


def _candidates(picture: Pixels, layout: Layout) -> tuple[list[End], str]:
    """The places that may be ends, and what was seen, in words."""
    places = np.argwhere(layout.marks)
    seen = f"{len(places)} marked cell{'s' * (len(places) != 1)}"
    if len(places) > MAX_MARKS:
        places = places[_green_or_red(picture, layout, places)][:MAX_MARKS]
    marks = [End(_colour(picture, layout, place, 0.3), (place[0], place[1])) for place in places.tolist()]
    coloured = [mark for mark in marks if mark.colour != PLAIN]
    if sorted(mark.colour for mark in coloured) == [GREEN, RED]:
        return coloured, seen
    gaps: dict[Place, End] = {}
    inner = layout.stride - 1  # A gap in a thin wall leads into a cell; a gap among blocks is a block itself.
    for place in np.argwhere(layout.gaps).tolist():
        row, column = np.clip(place, inner, np.array(layout.labels.shape) - 1 - inner).tolist()
        gaps[row, column] = End(_colour(picture, layout, place, NEAR_GAP), (row, column))
    seen += f" and {len(gaps)} gap{'s' * (len(gaps) != 1)} in its border"
    if len(marks) >= 2:
        return marks, seen
    # The colour near a gap may be the mark's.
    ends = {place: gap._replace(colour=PLAIN) if marks else gap for place, gap in gaps.items()}
    return list((ends | {mark.place: mark for mark in marks}).values()), seen


def _green_or_red(picture: Pixels, layout: Layout, places: Ints) -> Bools:
    middles = picture[layout.rows.centres[places[:, 0]].astype(int), layout.columns.centres[places[:, 1]].astype(int)]
    return _colours(middles) != PLAIN


def _colour(picture: Pixels, layout: Layout, place: list[int], reach: float) -> int:
    """Which of green and red is drawn within `reach` cells of a variable."""
    rows, columns = (
        slice(max(int(axis.centres[at] - reach * axis.pitch), 0), int(axis.centres[at] + reach * axis.pitch) + 1)
        for axis, at in zip((layout.rows, layout.columns), place, strict=True)
    )
    near = picture[rows, columns]
    tint = layout.reader.palette.measure(near)[1]
    drawn = near[tint >= max(TINTED, 0.7 * tint.max())]
    # A colour that runs right past a gap is the margin's or the table's.
    passes = reach > 1 and any((tint >= TINTED / 2).any(axis).all() for axis in (0, 1))
    if passes or len(drawn) < 0.01 * layout.rows.room * layout.columns.room:
        return PLAIN
    return int(np.bincount(_colours(drawn)).argmax())


def _colours(pixels: Pixels) -> Ints:
    """(pixels,): `GREEN`, `RED` or `PLAIN`."""
    hue, vivid = hues(pixels), np.ptp(pixels, axis=1) >= TINTED
    return np.select([vivid & (low <= hue) & (hue <= high) for low, high in HUES.values()], list(HUES), PLAIN)
