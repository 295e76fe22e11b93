"""Decide whether a layout explains its picture as a maze."""

import cv2
import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Ints
from pitwi.envs.maze.lattice import FEW, Axis
from pitwi.envs.maze.layout import MAX_ODD, Layout, count_links
from pitwi.envs.maze.reading import FLOOR, TINTED, WALL

MAX_GAPS = 6  # openings in the border, beyond which it is no border
MIN_CONNECTED = 0.6  # share of the floor in its two largest parts; an unsolvable maze has two
MIN_PLAIN = 3  # variables of floor, and of wall. With fewer, the marks alone have been taken for one of them.
MAX_FILLED = 0.1  # share of the rooms between thin walls that may be solid; with more, the walls are blocks
MAX_HALVES = 0.2  # share of the thin walls that may seem to cover half a side, as broken hairlines do
SOLID = 0.75  # A band beside the border with more wall than this is a thicker border, or a title bar.
RUN_ON = 0.8  # of a room: further than an arrow or a bold corner stands out
MAX_STRAY = 0.04  # share of the picture's edges that may be missing from the rebuilt one
SCAN_LINES = 60  # rows, and columns, of rooms along which edges are compared


def explains(layout: Layout, walls: Bools) -> bool:
    """Whether the lattice rebuilds a mask of the walls, and shows a border around connected corridors."""
    axes = layout.rows, layout.columns
    allowed = min(MAX_ODD[0], layout.rooms.sum() / 2) + MAX_ODD[1] * layout.labels.size
    # A solution that is drawn in is coloured and may be long, but being a line it has fewer links than places.
    coloured = (layout.tint >= TINTED) & layout.floor
    if count_links(coloured) < coloured.sum() and layout.odd < layout.rooms.sum():
        allowed += (coloured & layout.marks).sum()
    most_gaps = min(MAX_GAPS, sum(layout.labels.shape) // 2)  # A tiny border can spare only a quarter of itself.
    if layout.odd > allowed or layout.gaps.sum() > most_gaps or layout.parts[:2].sum() < MIN_CONNECTED:
        return False
    if not (layout.labels[layout.inside] == WALL)[~layout.posts[layout.inside]].any():
        return False
    if min((layout.labels == label).sum() for label in (FLOOR, WALL)) < MIN_PLAIN:
        return False
    if _is_inverted(layout) if layout.stride == 1 else _misses_thin_walls(layout, walls):
        return False
    if _border_runs_on(walls, *axes) or _border_runs_on(walls.T, *axes[::-1]):
        return False
    down = _stray_edges(walls.T, layout.labels.T, layout.columns, layout.rows)
    stray, edges = down + _stray_edges(walls, layout.labels, layout.rows, layout.columns)
    if stray > MAX_STRAY * edges:
        return False
    # Blocks as small as a thin wall would explain any drawing, but no corridor would then be narrow.
    wide = cv2.morphologyEx(layout.floor.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    return bool(wide.sum() < 0.9 * layout.floor.sum() or (layout.odd <= 2 and layout.rows.room >= 8))


def _is_inverted(layout: Layout) -> bool:
    """Whether this is the negative of a maze of cells and posts, with an open ring and an end on no cell."""
    inside, marks = layout.labels[layout.inside], layout.marks[layout.inside]
    regular = (inside[::2, ::2] == WALL).sum() + (inside[1::2, 1::2] == FLOOR).sum() <= MAX_ODD[1] * inside.size
    return bool(regular and (layout.ring != WALL).all() and marks.sum() > marks[::2, ::2].sum())


def _misses_thin_walls(layout: Layout, walls: Bools) -> bool:
    """Whether a lattice of thin walls lies over blocks, or over cells of another size."""
    labels, rows, columns = layout.labels, layout.rows, layout.columns
    return bool(
        (labels[layout.rooms] == WALL).mean() > MAX_FILLED
        or _too_fine(labels)
        or _too_fine(labels.T)
        or _too_coarse(walls, rows, columns)
        or _too_coarse(walls.T, columns, rows)
    )


def _too_fine(labels: Ints) -> bool:
    """Whether thin walls lie only on every second or third row of a lattice, too regularly for chance."""
    counts = (labels[::2, 1::2] == WALL).sum(1)
    return any(
        np.count_nonzero(counts[::step]) > FEW + 1 and counts[::step].sum() >= (1 - MAX_STRAY) * counts.sum()
        for step in (2, 3)
    )


def _too_coarse(walls: Bools, rows: Axis, columns: Axis) -> bool:
    """Whether thin walls along the rows end in the middle of a cell."""
    lines = rows.centres[2 : -1 : 2 * max(len(rows.centres) // SCAN_LINES, 1)].astype(int)
    drawn = walls.take(lines[:, None] + np.arange(-1, 2), 0, mode="clip").any(1)
    places = (columns.centres[1::2, None] + columns.room * np.array([-0.35, -0.2, 0.2, 0.35])).astype(int)
    left, right = np.moveaxis(drawn.take(places, 1, mode="clip").reshape(len(lines), -1, 2, 2).sum(-1), -1, 0)
    return bool((np.abs(left - right) == 2).sum() > max(MAX_HALVES * (left + right > 0).sum(), 2))


def _border_runs_on(walls: Bools, rows: Axis, columns: Axis) -> bool:
    """Whether the top and the bottom of the border both go on for most of a cell to one side, so that the maze does."""
    top, bottom = rows.centres[[0, -1]].astype(int).clip(1, len(walls) - 2)
    beyond = round(rows.centres[1] - rows.centres[0])
    outside = [at for at in (top - beyond, bottom + beyond) if 0 <= at < len(walls)]
    face, length = (columns.wall or columns.room) / 2, max(int(RUN_ON * columns.room), 1)
    for left in (int(columns.centres[0] - face) - length, int(columns.centres[-1] + face)):
        beside = walls[:, max(left, 0) : max(left + length, 0)]
        lines = beside.shape[1] == length and all(beside[at - 1 : at + 2].any(0).all() for at in (top, bottom))
        if lines and not (beside[outside].any() or beside[top:bottom].mean() > SOLID):
            return True
    return False


def _stray_edges(walls: Bools, labels: Ints, rows: Axis, columns: Axis) -> Ints:
    """How many edges along the middles of rooms the labels do not account for, and how many there are."""
    stride = 2 if rows.wall else 1
    scanned = np.flatnonzero((rows.inside[0] < rows.centres) & (rows.centres < rows.inside[1]))[::stride]
    scanned = scanned[:: max(len(scanned) // SCAN_LINES, 1)]
    first, last = columns.inside
    steps = np.diff(walls[rows.centres[scanned].astype(int), first:last].view(np.int8))
    line, places = np.nonzero(steps)
    middles = (columns.centres[1:] + columns.centres[:-1]) / 2
    bounds = middles + (columns.wall - columns.room) / 4 * (-1) ** np.arange(len(middles)) * (stride - 1)
    slack = max(0.12 * columns.room, 1.5)
    explained = np.zeros(len(line), bool)
    ahead = np.searchsorted(bounds, places + first + 1)
    for bound in np.clip(ahead + np.arange(-2, 2)[:, None], 0, len(bounds) - 1):
        before, after = labels[scanned[line], bound], labels[scanned[line], bound + 1]
        away = np.abs(bounds[bound] - places - first - 1)
        explained |= (after - before == steps[line, places]) & (away <= slack)
        explained |= (np.minimum(before, after) == UNKNOWN) & (away <= columns.room / 2 + 1)
    explained |= np.minimum(places, last - first - places) <= slack  # The border's face may be ragged.
    return np.array([(~explained).sum(), len(explained)])
