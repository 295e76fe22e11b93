"""Lay a lattice over a picture, and measure what is in each of its places."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints, Pixels
from pitwi.envs.maze.fills import FILL_TINT
from pitwi.envs.maze.lattice import Axis
from pitwi.envs.maze.palette import Palette
from pitwi.envs.maze.reading import FLOOR, TINTED, WALL, Reader, measure
from pitwi.envs.maze.windows import Windows, corner_inks, cut, place_windows, walls_around

HALO = 0.6  # JPEG spreads a mark's colour: a neighbour with under this share of its tint has none of its own.
MAX_ODD = (4, 0.02)  # A lattice may leave this many variables unexplained, and this share of all besides.
MAX_MARKS = 64  # marks that are looked at one by one
MAX_CORNERLESS = 0.15  # share of square blocks of which blur may take a corner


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

    @property
    def posts(self) -> Bools:
        posts = np.zeros(self.labels.shape, bool)
        posts[::2, ::2] = self.stride == 2
        return posts

    def given(self) -> Ints:
        """What the lattice itself settles: posts, plain rooms between thin walls, and the rims of marks."""
        given = np.where(self.beside_marks, self.leans_to_wall, UNKNOWN)
        if self.stride == 2:
            given[self.rooms & (self.labels == FLOOR)] = FLOOR
            given[self.posts] = WALL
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
    # A mark in the walls' colour may fill the middle of a room, unless the blocks of wall lack their corners too.
    rooms = np.s_[stride - 1 :: stride, stride - 1 :: stride]
    bare = np.where(labels == WALL, (corners < 128).sum(0), 0)[rooms]
    if lines or np.count_nonzero(bare) <= MAX_ODD[0] + MAX_CORNERLESS * (labels == WALL).sum():
        labels[rooms][bare >= 3] = UNKNOWN
    marked = np.argwhere(labels[1::2, 1::2] == UNKNOWN) * 2 + 1
    for row, column in marked.tolist() if lines and len(marked) <= MAX_MARKS else ():
        for place, has_wall in walls_around(ink, rows, columns, row, column, sum(reader.line_inks) / 2):
            leans[place] = has_wall
            labels[place] = labels[place] if labels[place] == has_wall else UNKNOWN
    return Layout(
        rows, columns, reader, windows, labels, tints, leans, (corners.min(0) > 200) & (tints < FILL_TINT / 2)
    )


def count_links(places: Bools) -> int:
    """The pairs of places that lie side by side."""
    return int((places[1:] & places[:-1]).sum() + (places[:, 1:] & places[:, :-1]).sum())
