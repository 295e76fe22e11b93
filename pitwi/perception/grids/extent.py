"""Where the map ends and its margin begins, once the cell borders are known."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.perception.grids.mosaic import Mosaic, nearest, spread
from pitwi.perception.grids.search import Search

SAME = 9.0  # grey levels between two colours that JPEG could have made of one
FLAT = 5.0  # the most that a cell of one colour varies
MAX_GAP = 3  # strips of unknown sprites across which a map may go on
SIDES = [(0, 0), (0, 1), (1, 0), (1, 1)]  # (axis, end): top, bottom, left, right


class Strip(Enum):
    """What a row or a column of cells looks like."""

    MAP = auto()
    PLAIN = auto()
    """A sprite of one flat colour, without lines. A margin may look the same."""
    BLANK = auto()
    """One flat colour that is no sprite's."""
    FOREIGN = auto()


class Hidden(NamedTuple):
    """A margin in the colour of a flat sprite, which could hide a row or a column of it."""

    axis: int
    sprite: int


class Extent(NamedTuple):
    """Each box is (2, 2): for rows and for columns, the first cell and one past the last."""

    sure: Ints
    likely: Ints
    """With the flat rows and columns that are exactly as wide as cells."""
    hidden: list[Hidden]
    odd: bool
    """Whether something unknown that is laid out like cells adjoins the map: a status bar, or unknown sprites."""
    widest: Ints
    """With those unknown rows and columns."""


class Survey:
    """Grows a box of cells outwards for as long as the rows and columns at its edge show the sprites.

    Args:
        mosaic: every cell of the lattice that lies in the picture.
        sprites: (count, 3, side, side) what a cell can look like.
    """

    def __init__(self, search: Search, mosaic: Mosaic, sprites: Pixels) -> None:
        self._search, self._mosaic, self._corner = search, mosaic, mosaic.box[:, :1]
        self._choice, misfit = nearest(mosaic.insides, mosaic.inside(sprites))
        self._spread, self._colours = spread(mosaic.insides), mosaic.insides.mean(-1)
        cells = mosaic.lattice.cells(search.anchors) - self._corner
        cells = cells[:, ((cells >= 0) & (cells < np.array(mosaic.shape)[:, None])).all(0)]
        noise = min(np.quantile(misfit[*cells], 0.3), SAME) if cells.size else 0
        self._known = misfit < SAME + noise + 0.6 * self._spread
        self._seeds = cells[:, self._known[*cells]]
        self._span = search.flush(mosaic.lattice) - self._corner
        # For rows and for columns, (strips, borders): whether a line or a change of colour crosses each border.
        self._crossed = [self._crossings(mosaic.cells), self._crossings(mosaic.cells.transpose(1, 0, 2, 4, 3))]

    def extent(self) -> Extent | None:
        """`None` if no cell at an edge of the picture is like a sprite."""
        if not self._seeds.size:
            return None
        sure = self._grown(np.quantile(self._seeds, [0.4, 0.6], axis=1, method="nearest").T + np.array([0, 1]))
        likely, widest, hidden = self._with_flat(sure)
        while not np.array_equal(grown := self._grown(likely), likely):
            likely, widest, hidden = self._with_flat(sure := grown)
        for axis, end in SIDES:
            for index in self._outside(widest, axis, end):
                if not self._odd(likely, axis, index):
                    break
                widest[axis, end] = index + end
        odd = not np.array_equal(widest, likely) or any(self._cut(likely, axis, end) for axis, end in SIDES)
        return Extent(sure + self._corner, likely + self._corner, hidden, odd, widest + self._corner)

    def _grown(self, seed: Ints) -> Ints:
        box = seed.copy()
        while sum(self._grow(box, axis, end) for axis, end in SIDES):
            pass
        return box

    def _grow(self, box: Ints, axis: int, end: int) -> bool:
        """Take in the next strip of the map, across any plain strips and a band of unknown sprites."""
        gap = 0
        for index in self._outside(box, axis, end):
            kind = self._judge(box, axis, index, strict=gap > 0)
            if kind is Strip.MAP:
                box[axis, end] = index + end
                return True
            gap += kind is not Strip.PLAIN
            if gap > MAX_GAP:
                break
        return False

    def _judge(self, box: Ints, axis: int, index: int, strict: bool = False) -> Strip:
        at = _strip(box, axis, index)
        known, flat = self._known[at], self._spread[at] < FLAT
        spanned = self._span[axis, 0] <= index < self._span[axis, 1]
        if known.mean() < (0.7 if strict else 0.3):
            blank = flat.mean() > 0.5 and np.median(_apart(self._colours[at], self._colour(box, axis, index))) < SAME
            return Strip.BLANK if blank else Strip.FOREIGN
        crossed = self._crossed[axis][index, box[1 - axis, 0] : box[1 - axis, 1] - 1][known[1:] & known[:-1]]
        ruled = crossed.size and crossed.mean() > 0.5
        drawn = self._spread[at][known] > 2 * FLAT
        varied = np.ptp(self._colours[at][known], axis=0).max() > 2 * SAME
        if ruled or drawn.any() or varied or not flat[known].any() or (spanned and not known.all()):
            return Strip.MAP
        return Strip.PLAIN

    def _with_flat(self, box: Ints) -> tuple[Ints, Ints, list[Hidden]]:
        """The box with the plain strips that are no margin; the same with blank ones; and what margins could hide.

        A colour is a margin's if on some side it does not end at a cell border.
        """
        runs = [list(self._flat_run(box, axis, end)) for axis, end in SIDES]
        margins = [self._beyond(box, axis, end, len(run)) for (axis, end), run in zip(SIDES, runs, strict=True)]
        fenced = [self._fenced(box, axis, end) for axis, end in SIDES]
        likely, widest, hidden = box.copy(), box.copy(), []
        surrounded = all(runs) and max(map(len, runs)) > 1
        for (axis, end), run, fence in zip(SIDES, runs, fenced, strict=True):
            kept = 0
            for index, kind in run:
                colour = self._colour(box, axis, index)
                if any(margin is not None and _apart(colour, margin) < SAME for margin in margins):
                    break
                if kind is Strip.PLAIN and not self._ruled(box, self._sprite(box, axis, index), False):
                    likely[axis, end] = index + end
                elif surrounded:
                    break
                widest[axis, end], kept = index + end, kept + 1
            if run and run[0][1] is Strip.PLAIN:
                sprite = self._sprite(box, axis, run[0][0])
                # A wall round the map bounds it. What lies beyond one is a margin, or else more floor.
                if (all(fenced) and kept > 1 if kept else not fence) and not self._ruled(box, sprite, True):
                    hidden.append(Hidden(axis, sprite))
        return likely, widest, hidden

    def _outside(self, box: Ints, axis: int, end: int) -> range:
        """The strips on one side of the box, nearest first."""
        return range(box[axis, 1], self._mosaic.shape[axis]) if end else range(box[axis, 0] - 1, -1, -1)

    def _flat_run(self, box: Ints, axis: int, end: int) -> Iterator[tuple[int, Strip]]:
        for index in self._outside(box, axis, end):
            if (kind := self._judge(box, axis, index)) not in (Strip.PLAIN, Strip.BLANK):
                return
            yield index, kind

    def _colour(self, box: Ints, axis: int, index: int) -> Floats:
        return np.median(self._colours[_strip(box, axis, index)], axis=0)

    def _sprite(self, box: Ints, axis: int, index: int) -> int:
        return int(np.bincount(self._choice[_strip(box, axis, index)]).argmax())

    def _crossings(self, cells: Pixels) -> np.ndarray:
        rim = self._mosaic.rim
        profiles = cells[:, :, :, rim:-rim].mean(3, dtype=np.float32).transpose(3, 2, 0, 1)
        both = np.concatenate([profiles[-rim - 1 :, ..., :-1], profiles[: rim + 1, ..., 1:]])
        return np.ptp(both, axis=0).max(0) > SAME

    def _ruled(self, box: Ints, sprite: int, by_others: bool) -> bool:
        """Whether lines part the copies of a sprite. If none adjoin, `by_others` judges by all the borders."""
        choice, between, every = self._choice[slice(*box[0]), slice(*box[1])], [], []
        for axis, own in enumerate((choice == sprite, sprite == choice.T)):
            crossed = self._crossed[axis][slice(*box[axis]), box[1 - axis, 0] : box[1 - axis, 1] - 1]
            between.append(crossed[own[:, 1:] & own[:, :-1]])
            every.append(crossed.ravel())
        seen = np.concatenate(between)
        if seen.size:
            return bool(seen.mean() > 0.5)
        return by_others and (seen := np.concatenate(every)).size > 3 and bool(seen.all())

    def _fenced(self, box: Ints, axis: int, end: int) -> bool:
        """Whether the box ends in a wall: a strip that is nearly all of one sprite, and unlike what lies beyond."""
        choice = self._choice[_strip(box, axis, box[axis, end] - end)]
        beyond = [self._sprite(box, axis, index) for index in self._outside(box, axis, end)[:1]]
        counts = np.bincount(choice)
        return (
            len(choice) > 3 and counts.max() >= max(len(choice) - 2, 0.8 * len(choice)) and [counts.argmax()] != beyond
        )

    def _line(self, box: Ints, axis: int, place: float) -> Floats | None:
        """(samples, 3): the colours along a line beside the box, at a place in cells. `None` off the picture."""
        lattice, pixels = self._mosaic.lattice, self._search.pixels.swapaxes(0, axis)
        across = lattice[axis].at(place + self._corner[axis, 0])
        if not 0 <= across < len(pixels):
            return None
        along = lattice[1 - axis].at(np.linspace(*(box + self._corner)[1 - axis], 101)[1:-1])
        return pixels[int(across), along.astype(int).clip(0, pixels.shape[1] - 1)] @ _YCBCR + [0, 128, 128]

    def _beyond(self, box: Ints, axis: int, end: int, skipped: int) -> Floats | None:
        """The colour just past some strips outside the box, or `None` if the picture ends there."""
        past = skipped + max(0.05, 1.6 / self._mosaic.lattice[axis].pitch)
        line = self._line(box, axis, box[axis, end] + (past if end else -past))
        return None if line is None else np.median(line, axis=0)

    def _odd(self, box: Ints, axis: int, index: int) -> bool:
        """Whether a strip of unknown things fills the picture like the map, or repeats from cell to cell."""
        if self._judge(box, axis, index) is not Strip.FOREIGN:
            return False
        if self._span[axis, 0] <= index < self._span[axis, 1]:
            return True
        cells = self._mosaic.cells[_strip(box, axis, index)][:, 0]
        profiles = cells.mean(2 if axis else 1)
        typical = np.median(profiles, axis=0)
        return len(cells) > 2 and typical.std() > max(FLAT, 2 * np.median(np.abs(profiles - typical).mean(1)))

    def _cut(self, box: Ints, axis: int, end: int) -> bool:
        """Whether the picture ends in the middle of a further row or column."""
        over = self._search.in_window(self._mosaic.lattice)[axis, end] - self._corner[axis, 0] - box[axis, end]
        if not 0.25 < (over if end else -over) < 1 or abs(over) * self._mosaic.pitch < 4:
            return False
        line = self._line(box, axis, box[axis, end] + 0.7 * over)
        return line is not None and (_apart(line, np.median(line, axis=0)) > 4 * SAME).mean() > 0.15


_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]]).T


def _strip(box: Ints, axis: int, index: int) -> tuple[int | slice, int | slice]:
    """The index of a row (axis 0) or a column as long as the box."""
    return (slice(*box[0]), index) if axis else (index, slice(*box[1]))


def _apart(colours: Floats, other: Floats) -> Floats:
    return np.linalg.norm(colours - other, axis=-1)
