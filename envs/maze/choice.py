"""Choose among the layouts that explain one picture: a maze, its frame, its parts and its negative."""

import numpy as np

from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.envs.maze.acceptance import MAX_GAPS
from pitwi.envs.maze.layout import Layout
from pitwi.envs.maze.reading import FLOOR, TINTED, WALL
from pitwi.errors import PitwiError

MIN_FRAMED = 0.25  # share of its frame that a maze fills. What is smaller is a part of a larger maze.


def choose(found: list[Layout]) -> Layout:
    """The outermost maze, unless its outer corridor is only the border of another, or the space around it."""
    found = [outer for outer in found if not any(_gives_way(outer, inner) for inner in found)]
    largest = max(found, key=area)
    rivals = [other for other in found if not _surrounds(largest, other)]
    rivals = [one for one in rivals if not any(_surrounds(other, one) and other.merit >= one.merit for other in rivals)]
    best = max(rivals, key=lambda layout: (layout.merit, layout.bordered, -layout.odd))
    for other in (rival for rival in rivals if (rival.merit, rival.bordered) == (best.merit, best.bordered)):
        if (np.maximum(_inside(best), _inside(other))[:, 0] > np.minimum(_inside(best), _inside(other))[:, 1]).any():
            raise PitwiError("the picture shows more than one maze: crop it to one")
        if other.reader.palette is not best.reader.palette:
            raise PitwiError("cannot tell which colour the walls have: draw a border around the maze")
    return best


def _gives_way(outer: Layout, inner: Layout) -> bool:
    """Whether a layout is only the frame or the border of one within it."""
    if not _surrounds(outer, inner) or (outer.bordered and not inner.bordered):
        return False
    if outer.merit.two_ends and (outer.marks.sum(), inner.marks.sum()) == (2, 1):  # Its outer corridor holds an end.
        return False
    large = area(inner) > MIN_FRAMED * area(outer)
    ring, swapped = outer.ring, inner.reader.palette is not outer.reader.palette
    # With the colours the wrong way round, walls that reach the border look like gaps, which marks make needless.
    # So does an end in the outer corridor.
    needless = swapped and inner.marks.sum() == 2 and inner.gaps.any() and not (inner.gaps == inner.marks).all()
    as_good = inner.merit == outer.merit and inner.gaps.sum() <= 2 and large and not needless
    if swapped and as_good and (inner.odd < outer.odd or inner.marks.sum() == inner.odd == 2):
        return True  # The outer one is its negative, with the page for a wall.
    if _clearance(outer, inner).min() >= 0.3 and min((ring == WALL).sum(), (ring != WALL).sum()) <= MAX_GAPS:
        # An unsolvable maze does not hang together, though its walls do, so its two ends must speak for it.
        by_ends = large and inner.stride == 2 and inner.merit.two_ends and swapped and (ring != WALL).all()
        framed = large and inner.merit.connected and (ring == FLOOR).all()
        return bool(as_good or by_ends or framed or inner.merit > outer.merit)
    sound = outer.merit.connected or (outer.merit.two_ends and not swapped)
    if outer.bordered and sound and (outer.tint[outer.labels == UNKNOWN] >= TINTED).all():
        return False  # All of it is explained, and coloured marks or closed walls have only cut its floor into pieces.
    return inner.merit > outer.merit and inner.merit.two_ends and large


def area(layout: Layout) -> int:
    """The pixels within its border."""
    return int(np.diff(_inside(layout)).prod())


def _inside(layout: Layout) -> Ints:
    return np.array([layout.rows.inside, layout.columns.inside])


def _clearance(outer: Layout, inner: Layout) -> Floats:
    """How far each side of one maze lies within the other, in the narrower of their corridors."""
    return (_inside(inner) - _inside(outer)) * [1, -1] / min(outer.rows.room, inner.rows.room)


def _surrounds(outer: Layout, inner: Layout) -> bool:
    clearance = _clearance(outer, inner)
    return bool(clearance.min() > -0.5 and clearance.max() >= 0.5)
