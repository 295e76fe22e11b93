"""Find the maze in an upright picture: its walls' colour, its place and its lattice."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice

import cv2
import numpy as np

from pitwi.arrays import Bools, Floats, Ints, Pixels
from pitwi.envs.maze.acceptance import explains
from pitwi.envs.maze.choice import area, choose
from pitwi.envs.maze.fills import FILL_TINT, find_fills
from pitwi.envs.maze.lattice import FINENESS, SCALLOPED, Axis, lattices
from pitwi.envs.maze.layout import Layout, lay
from pitwi.envs.maze.palette import Palette, colour_pairs, wall_ink
from pitwi.envs.maze.reading import FLOOR, TINTED
from pitwi.envs.maze.rims import open_rims
from pitwi.envs.maze.seams import only_seams, without_seams

THRESHOLDS = (0.42, 0.7)  # ink of a wall: under a half for lines between two pixels, then more for dark rulings
HALF = 0.5  # The same once seams are removed, which leaves no line to allow for.
PIECES = 4  # The largest pieces of wall are tried alone and in pairs, as two gaps cut the walls in two.
MIN_SIDE = 5  # pixels
RAGGED = 5  # pixels within which a straightened border is whole
MIN_EDGES = 0.2  # share of the picture's edges that a maze must hold, lest a scrap of it pass for one
MAX_CROSSINGS = 4  # An arrow may point into each gap.
MIN_BORDER = 0.45  # share of each side of a maze that is wall
MAX_OBLONG = 2.6  # Cells drawn with text characters are about twice as high as wide.
MARK_SIZE = 0.3  # share of the side: the largest mark in a maze of three cells
MAX_SCRAPS = 300  # small pieces that may be marks, or what JPEG leaves of their rims
MAX_LATTICES = 8  # that are laid over one box
MOST = 0.8  # share of the picture that tiles without a border must fill, lest they be the negative of a maze
PURE = 64  # levels from a block's colour, beyond which even a blurred seam of one pixel lies
TRIES = 3  # lattices that explain a box, among which the best is taken

Box = tuple[int, int, int, int]


def find_maze(picture: Pixels, grid: tuple[int, int] | None, photographed: bool) -> Layout | None:
    """The lattice that explains the picture as a maze, if one does.

    Args:
        grid: the rows and columns of cells or blocks, if the user gave them.
        photographed: the picture was cut from a photo, so its edge is no border.
    """
    best = None
    for colours in colour_pairs(picture):
        for found in _attempts(picture, *colours, grid):
            # Without a border, an open ring may be a margin, or a border whose colours are taken the wrong way round.
            if found := [one for one in found if one.bordered or not (photographed or (one.ring == FLOOR).all())]:
                layout = choose(found)
                best = max(best or layout, layout, key=lambda one: (one.merit, not _may_be_misread(one)))
                if layout.is_clean and not _may_be_misread(layout):
                    return best
    return best


def _may_be_misread(layout: Layout) -> bool:
    """A lone mark's partner may have passed for a wall, and stout walls may be blocks that seams have made narrow."""
    return bool(layout.marks.sum() == 1 or 1 / SCALLOPED < layout.rows.wall / layout.rows.room < 1)


def _attempts(picture: Pixels, dark: Floats, light: Floats, grid: tuple[int, int] | None) -> Iterator[list[Layout]]:
    """Yield the layouts with walls in either colour: at each threshold, and then without seams between blocks."""
    palettes = Palette(light, dark), Palette(dark, light)
    darkness, tint = palettes[0].measure(picture)
    tint[find_fills(picture, dark, light)] = FILL_TINT

    def search(darkness: Pixels, threshold: float) -> list[Layout]:
        inks = wall_ink(darkness, tint), wall_ink(~darkness, tint)
        pieces = [_pieces(ink > 255 * threshold) for ink in inks]
        return [
            open_rims(picture, layout)
            for palette, ink, own, other in zip(palettes, inks, pieces, pieces[::-1], strict=True)
            for layout in _layouts(ink, tint, palette, threshold, own, other, grid)
        ]

    for threshold in THRESHOLDS:
        yield search(darkness, threshold)
    for seamless, dark_seams, width in without_seams(darkness):
        blocks, like_walls = (darkness if dark_seams else ~darkness) < PURE, palettes[not dark_seams]
        found = [one for one in search(seamless, HALF) if one.bordered or area(one) > MOST * darkness.size]
        yield [one for one in found if only_seams(one, width, blocks if one.reader.palette is like_walls else None)]


def _layouts(
    ink: Pixels,
    tint: Pixels,
    palette: Palette,
    threshold: float,
    pieces: Ints,
    floors: Ints,
    grid: tuple[int, int] | None,
) -> Iterator[Layout]:
    """Yield the best layout of each place that has one, given the pieces of wall and of floor."""
    walls = ink > 255 * threshold
    step = max(len(walls) // 200, 1)
    edges = walls[::step, 1:] != walls[::step, :-1]
    tried = set()
    for box in [*_boxes(walls, pieces[:PIECES], floors[:PIECES]), *_within_margin(tint)]:
        if np.count_nonzero(edges[box[1] // step : box[3] // step + 1, box[0] : box[2]]) < MIN_EDGES * edges.sum():
            continue
        proposed = [axes for mask in _masks(walls, box, pieces) for axes in lattices(mask, *box[:2], grid)]
        proposed = sorted((axes for axes in proposed if _oblong(axes) < np.log(MAX_OBLONG)), key=_cost)
        fresh = []
        for axes in proposed:
            if (key := tuple((len(axis.centres), axis.inside, round(axis.wall)) for axis in axes)) not in tried:
                tried.add(key)
                fresh.append(axes)
        layouts = (lay(ink, tint, palette, *axes, threshold) for axes in fresh[:MAX_LATTICES])
        if best := _least_odd(layout for layout in layouts if explains(layout, walls)):
            yield best


def _masks(walls: Bools, box: Box, pieces: Ints) -> Iterator[Bools]:
    """Yield the walls in a box, and in a small maze also without what may be marks, whose edges mislead."""
    left, top, right, bottom = box
    yield walls[top:bottom, left:right]
    within = pieces[(pieces[:, :2] > box[:2]).all(1) & (pieces[:, 2:] < box[2:]).all(1)]
    sizes = (within[:, 2:] - within[:, :2]).max(1) / min(right - left, bottom - top)
    marks = within[sizes < MARK_SIZE]
    if 0 < len(marks) <= MAX_SCRAPS:
        cleared = walls[top:bottom, left:right].copy()
        for x, y, x_end, y_end in (marks - [left, top, left, top]).tolist():
            cleared[y:y_end, x:x_end] = False
        yield cleared


def _cost(axes: tuple[Axis, Axis]) -> float:
    """Lower for the lattice that the edges fit better, and for the coarser and squarer one."""
    cost = sum(FINENESS * np.log(len(axis.centres)) + 0.1 * (not axis.wall) - axis.fit for axis in axes)
    return float(cost + 0.3 * _oblong(axes))


def _oblong(axes: tuple[Axis, Axis]) -> float:
    return float(abs(np.log(axes[0].pitch / axes[1].pitch)))


def _least_odd(layouts: Iterable[Layout]) -> Layout | None:
    """The first layout that leaves no more unexplained than two marks do, or else the one that leaves least."""
    best = None
    for layout in islice(layouts, TRIES):
        if layout.odd <= 2:
            return layout
        best = best if best and best.odd <= layout.odd else layout
    return best


def _boxes(walls: Bools, pieces: Ints, floors: Ints) -> Iterator[Box]:
    """Yield the places where a maze may be, with its border."""
    height, width = walls.shape
    boxes = [box for box in _unions(pieces) if _crossings(walls, box) <= MAX_CROSSINGS and not _cuts(box, pieces)]
    # Where the margin has the walls' colour, only the corridors show the maze's place.
    boxes += [_with_border(walls, box) for box in _unions(floors)]
    for box in dict.fromkeys(boxes):
        left, top, right, bottom = box
        part = walls[top:bottom, left:right]
        if min(part.shape) < MIN_SIDE:
            continue
        cover = np.array([side[:RAGGED].mean(1) for side in (part.T, part, part.T[::-1], part[::-1])])
        if cover.max(1).min() >= MIN_BORDER:
            west, north, east, south = (cover >= 0.8 * cover.max(1, keepdims=True)).argmax(1).tolist()
            if west + east < part.shape[1] and north + south < part.shape[0]:
                yield left + west, top + north, right - east, bottom - south
    yield 0, 0, width, height


def _within_margin(tint: Pixels) -> list[Box]:
    """The place of all that has the maze's two colours, if the margin has a third."""
    return _unions(_pieces(tint < TINTED)[:1]) if tint[:: len(tint) - 1, :: tint.shape[1] - 1].min() >= TINTED else []


def _unions(pieces: Ints) -> list[Box]:
    """The boxes around each piece and each two."""
    groups = [pieces[list(group)] for count in (1, 2) for group in combinations(range(len(pieces)), count)]
    return list(dict.fromkeys((*group[:, :2].min(0).tolist(), *group[:, 2:].max(0).tolist()) for group in groups))


def _pieces(mask: Bools) -> Ints:
    """(pieces, 4): the boxes of a mask's connected pieces, from the widest and highest down."""
    stats = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:]
    largest = stats[np.argsort(-stats[:, 2:4].sum(1), kind="stable")]
    return np.hstack([largest[:, :2], largest[:, :2] + largest[:, 2:4]])


def _with_border(walls: Bools, box: Box) -> Box:
    """The box, grown on each side for as long as there is only wall."""
    left, top, right, bottom = box
    rows, columns = walls[:, left:right], walls[top:bottom].T
    outwards = (columns[:left][::-1], rows[:top][::-1], columns[right:], rows[bottom:])
    west, north, east, south = (int(np.append(side.all(1), False).argmin()) for side in outwards)
    return left - west, top - north, right + east, bottom + south


def _cuts(box: Box, pieces: Ints) -> bool:
    """Whether a piece of wall spans much of a box and runs on far beyond it, without framing it."""
    low, high = np.array(box[:2]), np.array(box[2:])
    shared = (np.minimum(pieces[:, 2:], high) - np.maximum(pieces[:, :2], low)).clip(0) / (high - low)
    beyond = np.maximum(low - pieces[:, :2], pieces[:, 2:] - high) / (high - low)
    return bool(((shared.prod(1) > MARK_SIZE) & (shared.prod(1) < 1) & (beyond.max(1) > MARK_SIZE)).any())


def _crossings(walls: Bools, box: Box) -> int:
    """How many walls run out of a box. With many, it holds only part of a maze."""
    left, top, right, bottom = box
    sides = [walls[at, left:right] for at in (top - 1, bottom) if 0 <= at < walls.shape[0]]
    sides += [walls[top:bottom, at] for at in (left - 1, right) if 0 <= at < walls.shape[1]]
    return sum(int((side[1:] > side[:-1]).sum()) for side in sides)
