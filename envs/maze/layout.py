"""Lay a lattice over a picture, and find how well it explains what is there."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints, Pixels
from pitwi.envs.maze.lattice import FEW, Axis
from pitwi.envs.maze.palette import Palette
from pitwi.envs.maze.reading import FLOOR, TINTED, WALL, Reader, measure
from pitwi.envs.maze.windows import Windows, corner_inks, cut, place_windows, walls_around

HALO = 0.6  # JPEG spreads a mark's colour: a neighbour with under this share of its tint has none of its own.
MAX_GAPS = 6  # openings in the border, beyond which it is no border
MIN_CONNECTED = 0.6  # share of the floor in its two largest parts; an unsolvable maze has two
MAX_ODD = (4, 0.02)  # A lattice may leave this many variables unexplained, and this share of all besides.
MIN_PLAIN = 3  # variables of floor, and of wall. With fewer, the marks alone have been taken for one of them.
MAX_MARKS = 64  # marks that are looked at one by one
MAX_FILLED = 0.1  # share of the rooms between thin walls that may be solid; with more, the walls are blocks
MAX_STRAY = 0.04  # share of the picture's edges that may be missing from the rebuilt one
SCAN_LINES = 60  # rows, and columns, of rooms along which edges are compared


class Merit(NamedTuple):
    """The signs of a maze, with the weightiest first."""

    two_ends: bool
    connected: bool
    spotless: bool
    """It has neither ends nor anything unexplained."""


@dataclass(frozen=True, eq=False)
class Layout:
    """A lattice on a picture. Arrays are (rows, columns) of variables."""

    rows: Axis
    columns: Axis
    reader: Reader
    windows: dict[tuple[int, int], tuple[Windows, Windows]]
    """The boxes of the variables at [row::stride, column::stride], by that row and column."""
    labels: Ints
    """What each variable looks like. `UNKNOWN` is neither floor nor wall."""
    tint: Floats
    leans_to_wall: Bools
    on_wall: Bools
    """The variables with wall in all four corners. What is drawn on them is no mark."""

    @property
    def stride(self) -> int:
        return 2 if self.rows.wall else 1

    @cached_property
    def rooms(self) -> Bools:
        """The variables that one can stand on, if they are floor."""
        rooms = np.zeros(self.labels.shape, bool)
        rooms[self.stride - 1 :: self.stride, self.stride - 1 :: self.stride] = True
        return rooms

    @cached_property
    def marks(self) -> Bools:
        """The rooms that hold something."""
        odd = (self.labels == UNKNOWN) & self.rooms & ~self.on_wall
        reach = np.ones((2 * self.stride + 1,) * 2, np.uint8)
        strongest = cv2.dilate(self.tint * odd, reach)
        small = self.rows.room < 16  # JPEG's blocks of colour are 16 pixels wide.
        return odd & ~(small & (strongest >= TINTED) & (self.tint < HALO * strongest))

    @cached_property
    def beside_marks(self) -> Bools:
        """The variables that look odd only because a mark reaches into them."""
        reach = np.ones((2 * self.stride + 1,) * 2, np.uint8)
        return (cv2.dilate(self.marks.view(np.uint8), reach) > 0) & (self.labels == UNKNOWN) & ~self.marks

    @cached_property
    def floor(self) -> Bools:
        return (self.labels == FLOOR) | self.marks | (self.beside_marks & ~self.leans_to_wall)

    @cached_property
    def odd(self) -> int:
        """How many variables the lattice leaves unexplained."""
        return int(((self.labels == UNKNOWN) & ~self.beside_marks).sum())

    @cached_property
    def inside(self) -> tuple[slice, slice]:
        """The variables within the border."""
        rows, columns = (slice(*np.searchsorted(axis.centres, axis.inside)) for axis in (self.rows, self.columns))
        return rows, columns

    @cached_property
    def gaps(self) -> Bools:
        """The openings in the border."""
        gaps = self.floor.copy()
        gaps[self.inside] = False
        gaps[1:-1, 1:-1] = False
        return gaps

    @property
    def bordered(self) -> bool:
        return all(
            part.start > 0 and part.stop < side for part, side in zip(self.inside, self.labels.shape, strict=True)
        )

    @property
    def ring(self) -> Ints:
        """The labels next to the border. An open ring may itself be a border, or the space within a frame."""
        inside = self.labels[self.inside]
        return np.concatenate([inside[0], inside[-1], inside[1:-1, 0], inside[1:-1, -1]])

    @cached_property
    def parts(self) -> Floats:
        """The shares of the floor that hang together, largest first."""
        _, _, stats, _ = cv2.connectedComponentsWithStats(self.floor.view(np.uint8), connectivity=4)
        return np.sort([0, *stats[1:, cv2.CC_STAT_AREA]])[::-1] / max(self.floor.sum(), 1)

    @cached_property
    def merit(self) -> Merit:
        marks, gaps = int(self.marks.sum()), int((self.gaps & ~self.marks).sum())
        two = (marks, gaps) in ((2, 0), (0, 2), (1, 1), (2, 2)) and self.odd - marks <= 0.005 * self.labels.size
        return Merit(two, bool(self.parts[0] > 0.9), self.odd + gaps == 0)

    @property
    def is_clean(self) -> bool:
        return self.odd <= MAX_ODD[0] and self.merit.connected

    def explains(self, walls: Bools) -> bool:
        """Whether the lattice rebuilds a mask of the walls, and shows a border around connected corridors."""
        allowed = min(MAX_ODD[0], self.rooms.sum() / 2) + MAX_ODD[1] * self.labels.size
        # A solution that is drawn in is coloured and may be long, but being a line it has fewer links than places.
        coloured = (self.tint >= TINTED) & self.floor
        if count_links(coloured) < coloured.sum() and self.odd < self.rooms.sum():
            allowed += (coloured & self.marks).sum()
        if self.odd > allowed or self.gaps.sum() > MAX_GAPS or self.parts[:2].sum() < MIN_CONNECTED:
            return False
        if not (self.labels[self.inside] == WALL)[~self._posts[self.inside]].any():
            return False
        if min((self.labels == label).sum() for label in (FLOOR, WALL)) < MIN_PLAIN:
            return False
        if self.stride == 2 and (self.labels[self.rooms] == WALL).mean() > MAX_FILLED:
            return False
        if self.stride == 2 and (_too_fine(self.labels) or _too_fine(self.labels.T)):
            return False
        if _border_runs_on(walls, self.rows, self.columns) or _border_runs_on(walls.T, self.columns, self.rows):
            return False
        down = _stray_edges(walls.T, self.labels.T, self.columns, self.rows)
        stray, edges = down + _stray_edges(walls, self.labels, self.rows, self.columns)
        if stray > MAX_STRAY * edges:
            return False
        # Blocks as small as a thin wall would explain any drawing, but no corridor would then be narrow.
        wide = cv2.morphologyEx(self.floor.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        return bool(wide.sum() < 0.9 * self.floor.sum() or (self.odd <= 2 and self.rows.room >= 8))

    @property
    def _posts(self) -> Bools:
        posts = np.zeros(self.labels.shape, bool)
        posts[::2, ::2] = self.stride == 2
        return posts

    def given(self) -> Ints:
        """What the lattice itself settles: posts, plain rooms between thin walls, and the rims of marks."""
        given = np.where(self.beside_marks, self.leans_to_wall, UNKNOWN)
        if self.stride == 2:
            given[self.rooms & (self.labels == FLOOR)] = FLOOR
            given[self._posts] = WALL
        return given

    def lookalikes(self, given: Ints) -> Ints:
        """(variables,): a group for the plain boxes of each shape and shade, and one for each box that is odd."""
        rows, columns = (np.arange(side) % self.stride for side in self.labels.shape)
        kinds = (4 * rows[:, None] + 2 * columns + np.where(given == UNKNOWN, self.labels, 8 + given)).ravel()
        odd = ((self.labels == UNKNOWN) & (given == UNKNOWN)).ravel()
        kinds[odd] = 16 + np.arange(odd.sum())
        return (np.cumsum(np.bincount(kinds) > 0) - 1)[kinds]

    def box(self, place: tuple[int, int]) -> tuple[int, int, int, int]:
        """One variable's left, top, right and bottom."""
        (tops, height), (lefts, width) = self.windows[place[0] % self.stride, place[1] % self.stride]
        top, left = tops.item(place[0] // self.stride), lefts.item(place[1] // self.stride)
        return left, top, left + width, top + height

    def boxes(self) -> Ints:
        """(variables, 4): the box of each."""
        boxes = np.empty((*self.labels.shape, 4), np.int32)
        for (row, column), ((tops, height), (lefts, width)) in self.windows.items():
            part = boxes[row :: self.stride, column :: self.stride]
            part[..., 0], part[..., 1] = lefts, tops[:, None]
            part[..., 2:] = part[..., :2] + [width, height]
        return boxes.reshape(-1, 4)


def lay(ink: Pixels, tint: Pixels, palette: Palette, rows: Axis, columns: Axis, threshold: float) -> Layout:
    """Measure every variable of a lattice. A thin wall has more ink than `threshold`, from 0 to 1."""
    windows, lines = place_windows(rows, columns, ink.shape)
    found = {}
    for place, (down, across) in windows.items():
        crosses = lines.get((down[1], across[1]))
        found[place] = measure(cut(ink, down, across), cut(tint, down, across), crosses), crosses
    reader = Reader(palette, lines)
    if lines:
        inks = np.concatenate([found[place][0].ink.ravel() for place in ((0, 1), (1, 0))])
        opening = np.median(inks[inks <= threshold]) if inks.min() <= threshold else 0
        wall = np.median(inks[inks > threshold]) if inks.max() > threshold else 1
        reader = replace(reader, line_inks=(float(opening), float(wall)))
    shape, stride = (len(rows.centres), len(columns.centres)), 2 if lines else 1
    labels, tints, leans = np.empty(shape, np.int8), np.empty(shape, np.float32), np.empty(shape, bool)
    for (row, column), (measures, crosses) in found.items():
        part = np.s_[row::stride, column::stride]
        labels[part], tints[part], leans[part] = reader.labels(measures, crosses), measures.tint, measures.ink > 0.5
    corners = corner_inks(ink, rows, columns)
    if lines:
        labels[::2, ::2], tints[::2, ::2] = WALL, 0
    # A mark in the walls' colour may fill the middle of a room.
    rooms = np.s_[stride - 1 :: stride, stride - 1 :: stride]
    labels[rooms][((labels == WALL) & ((corners < 128).sum(0) >= 3))[rooms]] = UNKNOWN
    marked = np.argwhere(labels[1::2, 1::2] == UNKNOWN) * 2 + 1
    for row, column in marked.tolist() if lines and len(marked) <= MAX_MARKS else ():
        for place, has_wall in walls_around(ink, rows, columns, row, column, sum(reader.line_inks) / 2):
            leans[place] = has_wall
            labels[place] = labels[place] if labels[place] == has_wall else UNKNOWN
    return Layout(rows, columns, reader, windows, labels, tints, leans, corners.min(0) > 200)


def count_links(places: Bools) -> int:
    """The pairs of places that lie side by side."""
    return int((places[1:] & places[:-1]).sum() + (places[:, 1:] & places[:, :-1]).sum())


def _too_fine(labels: Ints) -> bool:
    """Whether thin walls lie only on every second or third row of a lattice, too regularly for chance."""
    lines = np.flatnonzero((labels[::2, 1::2] == WALL).any(1))
    return len(lines) > FEW + 1 and np.gcd.reduce(lines) > 1


def _border_runs_on(walls: Bools, rows: Axis, columns: Axis) -> bool:
    """Whether the top and the bottom of a thin border both go on for a cell to one side, so that the maze does."""
    top, bottom = rows.centres[[0, -1]].astype(int).clip(1, len(walls) - 2)
    outside = [at for at in (top - int(rows.pitch / 2), bottom + int(rows.pitch / 2)) if 0 <= at < len(walls)]
    for left in (int(columns.centres[0] - columns.room), int(columns.centres[-1])) if rows.wall else ():
        beside = walls[:, max(left, 0) : left + int(columns.room)]
        lines = all(beside[at - 1 : at + 2].any(0).all() for at in (top, bottom))
        if beside.shape[1] == int(columns.room) and lines and not (beside[outside].any() or beside[top:bottom].all()):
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
