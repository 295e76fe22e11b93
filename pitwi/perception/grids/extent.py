"""Where the map ends and its margin begins, once the cell borders are known."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from pitwi.arrays import Bools, Floats, Ints
from pitwi.perception.grids.lattice import Canvas, Lattice, colours, contrast, distances
from pitwi.perception.readers.likeness import TONES

ALIKE = 26.0  # A glimpse this near to a sprite's looks like a cell.
SAME_COLOUR = 9.0
SAMPLE = 24  # cells glimpsed along a row or a column
SIDES = [(0, 0), (0, 1), (1, 0), (1, 1)]  # (axis, end): top, bottom, left, right


class Strip(Enum):
    """What a row or a column of cells looks like."""

    MAP = auto()
    PLAIN = auto()
    """One flat colour without lines, which a cell can have but so can a margin."""
    FOREIGN = auto()


class Extent(NamedTuple):
    """Each box is (2, 2): for rows and for columns, the first cell and one past the last."""

    lattice: Lattice
    sure: Ints
    likely: Ints
    """With the plain rows and columns that are exactly as wide as cells."""
    doubts: list[Floats]
    """The colours of margins that could hide rows or columns of the map."""
    strange: bool
    """Whether a whole row or column of something unknown adjoins the map: a status bar, or unknown sprites."""


@dataclass
class Survey:
    """Grows a box of cells outwards for as long as the rows and columns at its edge look like a map.

    Attributes:
        sprites: glimpses of what a cell can look like. No label is taken from them.
        limits: the box beyond which there are no cells.
        span: a box that fills the picture but for its margins. Within it, odd cells do not end the map.
        strangers: whether any cell in the span that is not flat belongs to the map, even if it is like no sprite.
    """

    canvas: Canvas
    lattice: Lattice
    sprites: Floats
    limits: Ints
    span: Ints
    strangers: bool = False

    def extent(self, cells: Ints) -> Extent:
        """The map's extent, given (2, n) cells of which most are in it."""
        box = np.quantile(cells, [0.4, 0.6], axis=1, method="nearest").T + np.array([0, 1])
        while True:
            sure = self._grown(box)
            likely, doubts = self._with_plain(sure)
            if np.array_equal(sure, likely) or np.array_equal(box := self._grown(likely), likely):
                strange = any(self._strange(likely, axis, end) for axis, end in SIDES)
                return Extent(self.lattice, sure, likely, doubts, strange)

    def _grown(self, seed: Ints) -> Ints:
        box = seed.copy()
        while sum(self._grow(box, axis, end) for axis, end in SIDES):
            pass
        return box

    def _with_plain(self, box: Ints) -> tuple[Ints, list[Floats]]:
        """The box with those plain strips around it that are no margin, and the colours that leave doubt."""
        runs = [self._plain_run(box, axis, end) for axis, end in SIDES]
        margins = [self._beyond(box, axis, end, len(run)) for (axis, end), run in zip(SIDES, runs, strict=True)]
        if min(map(len, runs)) > 1:  # So wide a band all round is likelier a margin of whole cells.
            margins.append(runs[0][-1])
        likely, doubts, lined = box.copy(), [], any(runs) and self._lined(box)
        for (axis, end), run in zip(SIDES, runs, strict=True):
            strips = zip(self._outside(box, axis, end), run, strict=False)
            kept = [colour for index, colour in strips if not lined or self._spans(axis, index)]
            while kept and any(colour is not None and _same(kept[-1], colour) for colour in margins):
                kept.pop()
            likely[axis, end] += len(kept) if end else -len(kept)
            if run and not kept and not lined and not self._fenced(box, axis, end, run[0]):
                doubts.append(run[0])
        return likely, doubts

    def _outside(self, box: Ints, axis: int, end: int) -> range:
        """The strips on one side of the box, nearest first."""
        if end:
            return range(box[axis, 1], self.limits[axis, 1])
        return range(box[axis, 0] - 1, self.limits[axis, 0] - 1, -1)

    def _grow(self, box: Ints, axis: int, end: int) -> bool:
        """Take in the next strip of the map, across any plain strips and a band of unknown sprites."""
        foreign = 0
        for index in self._outside(box, axis, end):
            kind, _ = self._judge(box, axis, index, strict=foreign > 0)
            if kind is Strip.MAP:
                box[axis, end] = index + end
                return True
            foreign += kind is Strip.FOREIGN
            if foreign > 3:
                break
        return False

    def _glimpse(self, box: Ints, axis: int, index: int, most: int = SAMPLE) -> tuple[Ints, Floats]:
        first, last = box[1 - axis].tolist()
        along = np.linspace(first, last - 1, min(last - first, most)).round().astype(int)
        across = np.full(len(along), index)
        return along, self.canvas.glimpses(self.lattice, np.array([along, across] if axis else [across, along]))

    def _judge(self, box: Ints, axis: int, index: int, strict: bool, most: int = SAMPLE) -> tuple[Strip, Floats]:
        """What a strip is, and its commonest colour."""
        along, glimpses = self._glimpse(box, axis, index, most)
        misfit, texture, means = distances(glimpses, self.sprites).min(1), contrast(glimpses), colours(glimpses)
        colour = np.median(means, axis=0)
        spanned = self._spans(axis, index)
        novel_group = spanned and self.strangers
        like = (misfit < ALIKE) | (novel_group & (texture > 5))
        drawn = like & (texture > 2.5) & (novel_group | (misfit < 0.75 * texture))
        flat = (misfit < SAME_COLOUR) & (texture < 6)
        varied = flat.any() and not _same(means[flat].min(0), means[flat].max(0), 2.0)
        ruled = like & self._ruled(axis, index, along) & self._ruled(axis, index, along + 1)
        if like.mean() >= (0.7 if strict else 0.3) and (drawn.any() or varied or ruled.mean() >= 0.5):
            return Strip.MAP, colour
        if spanned and not like.all() and (like.mean() >= 0.5 or 0 < np.ptp(self.span[1 - axis]) < 3):
            return Strip.MAP, colour
        if flat.mean() < 0.5:
            return Strip.FOREIGN, colour
        if len(along) < np.ptp(box[1 - axis]):  # The start alone may tell this strip from a margin.
            return self._judge(box, axis, index, strict, int(np.ptp(box[1 - axis])))
        return Strip.PLAIN, colour

    def _spans(self, axis: int, index: int) -> bool:
        return bool(self.span[axis, 0] <= index < self.span[axis, 1])

    def _strange(self, box: Ints, axis: int, end: int) -> bool:
        index = box[axis, end] + end - 1
        if not self._spans(axis, index) or self._judge(box, axis, index, False)[0] is not Strip.FOREIGN:
            return False
        return bool(np.median(contrast(self._glimpse(box, axis, index)[1])) > 6)

    def _line(self, axis: int, across: Floats, along: Floats) -> Floats:
        """The colours at positions given in cells, across a strip and along it."""
        at = [self.lattice[axis].at(across), self.lattice[1 - axis].at(along)][:: -1 if axis else 1]
        ys, xs = (at[k].astype(int).clip(0, self.canvas.pixels.shape[k] - 1) for k in (0, 1))
        return self.canvas.pixels[ys, xs] @ TONES

    def _ruled(self, axis: int, index: int, borders: Ints) -> Bools:
        """Whether a line or a change of colour crosses the strip at each border. The picture's edge counts as one."""
        pitch = self.lattice[1 - axis].pitch
        reach = np.ceil(0.2 * pitch)
        along = borders[:, None] + np.arange(-reach, reach + 1) / pitch
        crossed = self._line(axis, index + np.linspace(0.3, 0.7, 5)[:, None, None], along)
        at = self.lattice[1 - axis].at(borders)
        outermost = (at < 1) | (at > self.canvas.pixels.shape[1 - axis] - 1)
        return (np.ptp(crossed.mean(0), axis=1).max(-1) > 7) | (outermost & (len(borders) > 2))

    def _lined(self, box: Ints) -> bool:
        """Whether every cell has visible borders, so that no margin can hide any."""
        rows, borders = np.arange(*box[0])[:SAMPLE], np.arange(box[1, 0] + 1, box[1, 1])[:SAMPLE]
        seen = np.array([self._ruled(0, row, borders) for row in rows.tolist()])
        return seen.size >= 6 and seen.mean() > 0.97

    def _plain_run(self, box: Ints, axis: int, end: int) -> list[Floats]:
        run = []
        for index in self._outside(box, axis, end):
            kind, colour = self._judge(box, axis, index, False)
            if kind is not Strip.PLAIN:
                break
            run.append(colour)
        return run

    def _beyond(self, box: Ints, axis: int, end: int, skipped: int) -> Floats | None:
        """The colour just past some strips outside the box, or `None` if the picture ends there."""
        ruler = self.lattice[axis]
        place = box[axis, end] + (skipped + max(0.05, 1.6 / ruler.pitch)) * (1 if end else -1)
        if not 0 <= ruler.at(place) < self.canvas.pixels.shape[axis]:
            return None
        return np.median(
            self._line(axis, np.array([place]), np.linspace(box[1 - axis, 0], box[1 - axis, 1], 4 * SAMPLE)), axis=0
        )

    def _fenced(self, box: Ints, axis: int, end: int, margin: Floats) -> bool:
        """Whether the box ends in a wall: a strip that is nearly all of one sprite, and unlike the margin."""
        _, glimpses = self._glimpse(box, axis, box[axis, end] - end)
        wall = np.median(glimpses, axis=0, keepdims=True)
        return not _same(colours(wall)[0], margin) and (distances(glimpses, wall) < ALIKE).mean() >= 0.75


def _same(one: Floats, other: Floats, slack: float = 1.0) -> bool:
    return bool(np.linalg.norm(one - other) < slack * SAME_COLOUR)
