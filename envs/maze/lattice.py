"""Propose lattices for a maze from where its walls begin and end."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from pitwi.arrays import Bools, Floats, Ints

MAX_VARIABLES = 1201  # a side: 600 cells with their walls
SCAN_LINES = 300  # rows that are searched for edges
MAX_EDGES = 400  # The longest edges decide on the lattice.
MIN_FIT = 0.45  # Edges at random fit 0, and those of a small maze with two large marks about 0.6.
CANDIDATES = 3  # counts of cells that are tried for each axis
FINENESS = 0.25  # Every finer lattice fits the walls too, and the marks better: it pays this for each e-fold.
AS_THICK = 1.35  # Walls and corridors within this ratio are blocks of one size, swollen by blur.
SCALLOPED = 2  # Up to this ratio, walls may be rounded blocks that have their full width only at their middles.
SQUARE = 1.06  # Sides within this ratio are equal.
FEW = 3  # With up to this many cells on an axis, a line of the lattice may have no wall on it.


class Axis(NamedTuple):
    """The variables along one axis: blocks, or walls and rooms in turn."""

    centres: Floats
    room: float
    """The width of a room or a block, in pixels."""
    wall: float
    """The width of a thin wall, or 0 for blocks."""
    inside: tuple[int, int]
    """The inner faces of the border."""
    fit: float
    """How well the edges lie on the lattice, up to 1."""
    scatter: float
    """How far a typical edge is from the lattice, in pixels."""

    @property
    def pitch(self) -> float:
        return self.room + self.wall


class Edges:
    """Where walls begin and end along the rows of a mask. All beyond the mask counts as wall."""

    def __init__(self, walls: Bools, origin: int) -> None:
        # Rows by the golden ratio cannot fall into step with the lattice.
        scanned = np.unique((np.arange(SCAN_LINES) * 0.6180339887 % 1 * len(walls)).astype(int))
        rows = np.ones((len(scanned), walls.shape[1] + 2), bool)
        rows[:, 1:-1] = walls[scanned]
        row, column = np.divmod(np.flatnonzero(rows[:, 1:] != rows[:, :-1]), walls.shape[1] + 1)
        begins = ~rows[row, column]
        self._origin, self._length = origin, walls.shape[1]
        self._ends, self._begins = (np.bincount(column[kind], minlength=self._length + 1) for kind in (~begins, begins))
        floor = np.cumsum(self._ends - self._begins)[:-1]
        # A gap opens less of the border than the first corridor does of its line.
        corridors = np.flatnonzero(floor >= 0.52 * np.quantile(floor[floor > 0], 0.8)) if floor.any() else [0]
        self._first, self._last = int(corridors[0]), int(corridors[-1]) + 1
        outwards = floor[: self._first][::-1], floor[self._last :]
        self._beyond = np.array([np.append(side > 0, False).argmin() for side in outwards])
        """How far any floor, such as a gap's, reaches beyond the first and the last corridor."""
        runs = begins[:-1] & (row[:-1] == row[1:])
        self.thickness = _commonest(np.diff(column)[runs])
        """The usual width of a wall across the rows."""

    def thin(self, wall: float) -> list[Axis]:
        """The best lattices of rooms between walls about this wide."""
        span = self._last - self._first
        counts = np.arange(2, min(span // (wall + max(wall / 4, 1)) + 2, MAX_VARIABLES // 2 + 1)).astype(int)
        # A border that is thicker than the other walls may grow outwards, both ways or inwards.
        extra = max(min(self._first, self._length - self._last) - wall, 0)
        options = []
        for inward in {0, extra / 2, extra} if 1 < extra < 4 * wall + 2 else {0}:
            pitches = (span + 2 * inward + wall) / counts
            fits = self._fits(self._first - inward, pitches, wall) - 0.01 * (inward > 0)
            options += [(fits[at], counts[at], inward) for at in _best(fits, counts)]
        axes: dict[int, Axis] = {}
        for fit, count, inward in sorted(options, key=lambda option: FINENESS * np.log(option[1]) - option[0]):
            if count not in axes and len(axes) < CANDIDATES:
                axes[count] = self.rooms(count, wall, inward, fit)
        return list(axes.values())

    def rooms(self, count: int, wall: float, inward: float = 0, fit: float = MIN_FIT) -> Axis:
        """The lattice of `count` rooms."""
        first, pitch, width, scatter = self._refine(self._first - inward, self._last + inward, count, wall)
        wall = max(width, 1) if abs(width - wall) < 1 else wall
        centres = first - width / 2 + pitch / 2 * np.arange(2 * count + 1)
        borders = np.clip([self._first, self._length - self._last], 1, wall)
        centres[[0, -1]] = self._first - borders[0] / 2, self._last + borders[1] / 2
        return Axis(centres + self._origin, pitch - wall, wall, self._inside, fit, scatter)

    def blocks(self, side: float) -> list[Axis]:
        """The best lattices of blocks about this wide, with the border if it is a block thick."""
        span = self._last - self._first
        counts = np.arange(max(int(span / side / 1.35), 2), min(int(span / side * 1.35) + 2, span + 1, MAX_VARIABLES))
        fits = self._fits(self._first, span / counts, 0)
        axes = []
        for at in _best(fits, counts):
            first, pitch, swell, scatter = self._refine(self._first, self._last, counts[at], 0)
            room = np.array([self._first, self._length - self._last]) / pitch
            before, after = np.minimum(np.maximum(np.rint(self._beyond / pitch), 1), np.floor(room + 0.35)).astype(int)
            centres = first - swell / 2 + pitch * (np.arange(-before, counts[at] + after) + 0.5)
            axes.append(Axis(centres + self._origin, pitch, 0, self._inside, fits[at], scatter))
        return axes

    @property
    def _inside(self) -> tuple[int, int]:
        return self._origin + self._first, self._origin + self._last

    @cached_property
    def _inner(self) -> tuple[Ints, Bools, Ints]:
        """The edges within the border: their places, whether a wall begins there, and their lengths."""
        both = np.stack([self._ends, self._begins])
        kind, place = np.nonzero(both)
        blur = 1 if self._last - self._first > 100 else 0  # The border's own face may be ragged.
        within = (place > self._first + blur) & (place < self._last - blur)
        kind, place = kind[within], place[within]
        longest = np.argsort(-both[kind, place], kind="stable")[:MAX_EDGES]
        return place[longest], kind[longest] == 1, both[kind, place][longest]

    def _fits(self, first: float, pitches: Floats, wall: float) -> Floats:
        """(pitches,): the mean cosine of the edges' phases, where walls should end at `first` and a pitch apart."""
        places, begins, lengths = self._inner
        turns = ((places + wall * begins - first) / pitches[:, None]).astype(np.float32)
        return np.cos(np.float32(2 * np.pi) * turns) @ lengths / max(lengths.sum(), 1)

    def _refine(self, first: float, last: float, count: int, wall: float) -> tuple[float, ...]:
        """Where the first wall ends, the pitch, the walls' width and the scatter, by least squares over the edges."""
        places, begins, lengths = self._inner
        pitch = (last - first + wall) / count
        lines = np.rint((places + wall * begins - first) / pitch)
        errors = places + wall * begins - first - lines * pitch
        weights = np.sqrt(lengths * (np.abs(errors) <= max(0.12 * pitch, 1)))
        # The border and the measured width hold the fit where there are few edges.
        anchors = np.array([[1, 0, 0], [1, count, -1], [0, 0, 1]]) * np.sqrt(0.2 * self._ends.max())
        design = np.column_stack([np.ones(len(lines)), lines, -1.0 * begins]) * weights[:, None]
        change = np.linalg.lstsq(np.vstack([design, anchors]), np.append(errors * weights, [0, 0, 0]))[0]
        left = np.abs(errors - change[0] - lines * change[1] + begins * change[2])
        scatter = np.quantile(left, 0.5, weights=lengths, method="inverted_cdf") if len(left) else 0
        return first + change[0], pitch + change[1], wall + change[2], float(scatter)


def lattices(walls: Bools, left: int, top: int, grid: tuple[int, int] | None) -> Iterator[tuple[Axis, Axis]]:
    """Yield the rows and columns that may explain a mask of walls, whose corner is at (left, top) in the picture."""
    down, across = Edges(walls.T, top), Edges(walls, left)
    widths = np.array([down.thickness, across.thickness])
    if np.isinf(widths).all():
        return
    widths[widths > 2.5 * widths.min()] = widths.min()  # All the inner walls may run one way.
    sizes = [(widths[0], widths[1]), (widths.min(),) * 2]
    thin = product(down.thin(widths[0]), across.thin(widths[1]))
    for rows, columns in [(down.rooms(grid[0], widths[0]), across.rooms(grid[1], widths[1]))] if grid else thin:
        if not grid:
            rows, columns = _squared(rows, down, columns), _squared(columns, across, rows)
        if min(rows.room, columns.room) < 0.9:
            continue
        ratio = np.sqrt(rows.wall * columns.wall / (rows.room * columns.room))
        if (rows.wall >= AS_THICK * rows.room) != (columns.wall >= AS_THICK * columns.room):
            continue  # Nobody draws walls thicker than the corridors along one axis only.
        if 1 / SCALLOPED < ratio <= 1 / AS_THICK and len(middles := (rows.centres[1::2] - top).astype(int)) > FEW:
            width = Edges(walls.take(middles, 0, mode="clip"), left).thickness
            if 1 / AS_THICK < width / max(columns.pitch - width, 1) < AS_THICK:
                sizes.append((rows.pitch / 2, columns.pitch / 2))
                continue
        if not 1 / AS_THICK < ratio < AS_THICK:
            yield rows, columns
    for sides in dict.fromkeys(sizes):
        for rows, columns in product(down.blocks(sides[0]), across.blocks(sides[1])):
            if grid in (None, (len(rows.centres), len(columns.centres))):
                yield rows, columns


def _squared(axis: Axis, edges: Edges, other: Axis) -> Axis:
    """The axis, or if its few rooms are a whole number of squares long, the axis of those squares."""
    count, parts = len(axis.centres) // 2, round(axis.pitch / other.pitch)
    if count <= FEW and parts > 1 and 1 / SQUARE < axis.pitch / parts / other.pitch < SQUARE:
        return edges.rooms(count * parts, axis.wall, fit=axis.fit)
    return axis


def _best(fits: Floats, counts: Ints) -> list[int]:
    """The places of the best fits, allowing for their counts of cells."""
    good = np.flatnonzero(fits >= max(MIN_FIT, 0.5 * fits.max(initial=0)))
    return good[np.argsort(FINENESS * np.log(counts[good]) - fits[good])[:CANDIDATES]].tolist()


def _commonest(lengths: Ints) -> float:
    """The shortest length that is common, allowing for a pixel or a fifth of jitter. Infinite if there is none."""
    if not len(lengths):
        return np.inf
    values, counts = np.unique(lengths, return_counts=True)
    near = np.abs(values - values[:, None]) <= np.maximum(0.2 * values, values >= 3)[:, None]
    support = near @ counts
    peaks = (support >= 0.6 * support.max()) & (counts >= (near * counts).max(1))
    chosen = near[peaks.argmax() if peaks.any() else support.argmax()]
    return float(np.average(values[chosen], weights=counts[chosen]))
