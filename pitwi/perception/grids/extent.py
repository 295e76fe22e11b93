"""Where the map ends and its margin begins, once the cell borders are known."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.perception.grids.mosaic import Mosaic, nearest, spread
from pitwi.perception.grids.search import FLUSH, Search

SAME = 9.0  # grey levels between two colours that JPEG could have made of one
FLAT = 5.0  # the most that a cell of one colour varies
DETAIL = 0.6  # the share of its own contrast by which a cell may miss a sprite, on a lattice not yet aligned
SOME, MOST = 0.3, 0.7  # shares of known cells that a strip needs: beside the map, and beyond a gap
CUT, CUT_VARIED = 0.25, 0.15  # the share of a cell that shows a cut row, and of that row that must vary
WHOLE = 1.5  # pixels by which scaling may move the end of a band that is a whole number of cells wide
LINE_SAMPLES = 101
MIN_BORDERS = 12  # Among fewer, each may be a change of colour by chance.
MAX_GAP = 3  # strips of unknown sprites across which a map may go on
MAX_DOORS = 2  # gaps in one side of a wall round the map
GROUND = 0.62  # A sprite with this share of the inner cells is no wall. In a maze, walls have about half.
RULED, SURELY_RULED = 0.5, 0.97  # shares of borders with lines: scaling drops some lines, and JPEG hides faint ones
SIDES = [(0, 0), (0, 1), (1, 0), (1, 1)]  # (axis, end): top, bottom, left, right


class Strip(Enum):
    """What a row or a column of cells looks like."""

    MAP = auto()
    PLAIN = auto()
    """A sprite of one flat colour, without lines. A margin may look the same."""
    BLANK = auto()
    """One flat colour that is no sprite's."""
    FOREIGN = auto()


Run = list[tuple[int, Strip]]


class Extent(NamedTuple):
    """Each box is (2, 2): for rows and for columns, the first cell and one past the last."""

    sure: Ints
    likely: Ints
    """With the flat rows and columns that are exactly as wide as cells."""
    hidden: set[int]
    """The flat sprites of which a margin in their colour could hide a row or a column."""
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
        # Contrast that the sprite lacks belongs to something else, such as the edge of a title bar.
        self._detail = np.minimum(self._spread, 2 * spread(mosaic.inside(sprites))[self._choice])
        cells = mosaic.lattice.cells(search.anchors) - self._corner
        cells = cells[:, ((cells >= 0) & (cells < np.array(mosaic.shape)[:, None])).all(0)]
        noise = min(np.quantile(misfit[*cells], SOME), SAME) if cells.size else 0
        self._known = misfit < SAME + noise + DETAIL * self._spread
        self._seeds = cells[:, self._known[*cells]]
        self._span = search.flush(mosaic.lattice) - self._corner
        # For rows and for columns, (strips, borders): whether a line or a change of colour crosses each border.
        self._crossed = [self._crossings(mosaic.cells), self._crossings(mosaic.cells.transpose(1, 0, 2, 4, 3))]

    def extent(self) -> Extent | None:
        """`None` if no cell at an edge of the picture is like a sprite."""
        if not self._seeds.size:
            return None
        sure = self._grown(np.quantile(self._seeds, [0.4, 0.6], axis=1, method="nearest").T + np.array([0, 1]))
        likely = sure
        while not np.array_equal(wider := self._with_plain(likely), likely):
            if not np.array_equal(likely := self._grown(wider), wider):
                sure = likely
        widest, hidden = self._with_blank(likely), self._hidden(sure, likely)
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
        if known.mean() < (MOST if strict else SOME):
            blank = flat.mean() > 0.5 and np.median(_apart(self._colours[at], self._colour(box, axis, index))) < SAME
            return Strip.BLANK if blank else Strip.FOREIGN
        crossed = self._crossed[axis][index, box[1 - axis, 0] : box[1 - axis, 1] - 1][known[1:] & known[:-1]]
        ruled = crossed.size and crossed.mean() > RULED
        detail = self._detail[at][known]
        varied = np.ptp(self._colours[at][known], axis=0).max() > 2 * SAME
        if ruled or detail.max() > 2 * FLAT or varied or detail.min() >= FLAT or (spanned and not known.all()):
            return Strip.MAP
        return Strip.PLAIN

    def _bands(self, box: Ints, slack: float) -> list[Run]:
        """On each side, the flat strips that are no margin, whose colour ends `slack` pixels off a border somewhere."""
        runs = [list(self._flat_run(box, axis, end)) for axis, end in SIDES]
        beyond = (self._beyond(box, *side, len(run), slack) for side, run in zip(SIDES, runs, strict=True))
        margins = [colour for colour in beyond if colour is not None]
        for (axis, _), run in zip(SIDES, runs, strict=True):
            for at, (index, _) in enumerate(run):
                if any(_apart(self._colour(box, axis, index), margin) < SAME for margin in margins):
                    del run[at:]
        return runs

    def _with_plain(self, box: Ints) -> Ints:
        """The box with the bands of flat sprites around it, unless those sprites have lines elsewhere."""
        wider = box.copy()
        for (axis, end), band in zip(SIDES, self._bands(box, WHOLE), strict=True):
            for index, kind in band:
                if kind is not Strip.PLAIN or self._ruled(box, self._sprite(box, axis, index), False) > SURELY_RULED:
                    break
                wider[axis, end] = index + end
        return wider

    def _with_blank(self, box: Ints) -> Ints:
        """The box with any other bands of nearly whole cells around it. A wide band all round is a margin."""
        wider, bands = box.copy(), self._bands(box, max(FLUSH * self._mosaic.pitch, 2 * WHOLE))
        if not all(bands) or max(map(len, bands)) == 1:
            for (axis, end), band in zip(SIDES, bands, strict=True):
                wider[axis, end] += len(band) if end else -len(band)
        return wider

    def _hidden(self, sure: Ints, box: Ints) -> set[int]:
        """The sprites that a margin looks like, on a side where no wall or grid line shows where the map ends."""
        # Wide plain bands round a walled map may be its margin or more floor.
        walled = np.abs(box - sure).min() > 1 and all(self._fenced(sure, axis, end) for axis, end in SIDES)
        inner, hidden = sure if walled else box, set()
        for axis, end in SIDES:
            index, kind = next(self._flat_run(inner, axis, end), (0, None))
            if kind is Strip.PLAIN and (walled or not self._fenced(box, axis, end)):
                sprite = self._sprite(inner, axis, index)
                if self._ruled(inner, sprite, True) <= RULED:
                    hidden.add(sprite)
        return hidden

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

    def _ruled(self, box: Ints, sprite: int, by_others: bool) -> float:
        """The share of lined borders between copies of a sprite. If none adjoin, `by_others` judges by all borders."""
        choice, between, every = self._choice[slice(*box[0]), slice(*box[1])], [], []
        for axis, own in enumerate((np.equal(choice, sprite), np.equal(choice.T, sprite))):
            crossed = self._crossed[axis][slice(*box[axis]), box[1 - axis, 0] : box[1 - axis, 1] - 1]
            between.append(crossed[own[:, 1:] & own[:, :-1]])
            every.append(crossed.ravel())
        seen = np.concatenate(between)
        if seen.size:
            return float(seen.mean())
        return float(by_others and (seen := np.concatenate(every)).size >= MIN_BORDERS and seen.all())

    def _fenced(self, box: Ints, axis: int, end: int) -> bool:
        """Whether the box ends in a wall: a strip of nearly one sprite, neither the ground nor what follows."""
        strip = self._choice[_strip(box, axis, box[axis, end] - end)]
        wall, within = np.bincount(strip).argmax(), self._choice[*(slice(first + 1, last - 1) for first, last in box)]
        beyond = [self._sprite(box, axis, index) for index in self._outside(box, axis, end)[:1]]
        whole = (strip != wall).sum() <= min(MAX_DOORS, len(strip) // 5)
        return bool(whole and within.size and (within == wall).mean() < GROUND and [wall] != beyond)

    def _line(self, box: Ints, axis: int, place: float) -> Floats | None:
        """(samples, 3): the colours along a line beside the box, at a place in cells. `None` off the picture."""
        lattice, pixels = self._mosaic.lattice, self._search.pixels.swapaxes(0, axis)
        across = lattice[axis].at(place + self._corner[axis, 0])
        if not 0 <= across < len(pixels):
            return None
        first, last = (box + self._corner)[1 - axis].tolist()
        along = lattice[1 - axis].at(np.linspace(first, last, LINE_SAMPLES)[1:-1])
        return pixels[int(across), along.astype(int).clip(0, pixels.shape[1] - 1)] @ _YCBCR + [0, 128, 128]

    def _beyond(self, box: Ints, axis: int, end: int, skipped: int, slack: float) -> Floats | None:
        """The colour just past some strips outside the box, or `None` if the picture ends exactly there."""
        near = slack / self._mosaic.lattice[axis].pitch
        before, past = (self._line(box, axis, box[axis, end] + (2 * end - 1) * (skipped + by)) for by in (-near, near))
        if before is None and skipped:  # The picture cuts the last strip short, as it would a margin.
            return self._colour(box, axis, self._outside(box, axis, end)[skipped - 1])
        return None if past is None else np.median(past, axis=0)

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
        if not CUT < (over if end else -over) < 1 or abs(over) * self._mosaic.pitch < 4:
            return False
        line = self._line(box, axis, box[axis, end] + 0.7 * over)
        return line is not None and (_apart(line, np.median(line, axis=0)) > 4 * SAME).mean() > CUT_VARIED


_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]]).T


def _strip(box: Ints, axis: int, index: int) -> tuple[int | slice, int | slice]:
    """The index of a row (axis 0) or a column as long as the box."""
    return (slice(*box[0]), index) if axis else (index, slice(*box[1]))


def _apart(colours: Floats, other: Floats) -> Floats:
    return np.linalg.norm(colours - other, axis=-1)
