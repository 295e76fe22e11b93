"""Find a grid without examples: from sprites that recur, or from the seams between cells that all differ."""

from typing import NamedTuple

import numpy as np

from pitwi.arrays import Ints
from pitwi.perception.grids.extent import FLAT, Extent, Survey
from pitwi.perception.grids.lattice import Lattice, Placement
from pitwi.perception.grids.mosaic import Mosaic, nearest, spread
from pitwi.perception.grids.ranking import MAX_KINDS, by_repeats, novelty
from pitwi.perception.grids.rebuild import block_side
from pitwi.perception.grids.rulers import GridAxis
from pitwi.perception.grids.search import FLUSH, Search

TIE = 0.2  # Quick scores this near are equal.
MULTIPLE = 0.08  # how near the ratio of two pitches must be to a whole number, for one grid to divide the other
SAMPLE = 400  # cells from which sprites are learned
# A grid is beyond doubt if it has this many cells, and so few sprites for each cell and for each label.
MIN_CELLS, SPRITES_A_CELL, SPRITES_A_LABEL = 16, 0.3, 2
CLEARLY_MORE = 1.5  # times as many sprites, with which a given grid contradicts the picture
SEAM = 1.3  # how much stronger than any edge within cells the borders between photographs are


class Repeats(NamedTuple):
    """A grid whose sprites were learned from the picture itself."""

    placement: Placement
    extent: Extent
    kinds: int
    plain: bool
    """Whether so few sprites make up the picture that a plan may rest on the grid, with nothing else to go by."""
    rival: Placement | None
    """An unrelated grid that does as well."""

    def beats(self, search: Search, other: Placement) -> bool:
        """Whether another grid is clearly wrong, since it needs many more sprites."""
        trusted = self.plain or (self.placement.lattice.square and not other.lattice.square)
        return trusted and _learn(search, other).shape[1] > CLEARLY_MORE * self.kinds


def find_repeats(search: Search, labels: int) -> Repeats | None:
    """The grid that the fewest sprites fill, or `None` if no cells recur. `labels` is the size of the legend."""
    scores = by_repeats(search)
    tied = sorted((each for each in scores if scores[each] < min(scores.values()) + TIE), key=Lattice.coarseness)
    if not tied:
        return None
    rival = next((Placement.laid(other) for other in tied if not _divides(other, tied[0])), None)
    return _survey(search, tied[0], labels, rival)


def _survey(search: Search, lattice: Lattice, labels: int, rival: Placement | None) -> Repeats | None:
    span = search.in_window(lattice).round().astype(int).clip(0, Placement.laid(lattice).box[:, 1:])
    limits = search.limits(lattice)
    if not np.ptp(span := span.clip(limits[:, :1], limits[:, 1:]), axis=1).all():
        return None
    mosaic = Mosaic(search.image, lattice, limits)
    sprites = mosaic.cells[*(_learn(search, Placement(lattice, span)) - limits[:, :1])]
    if not (extent := Survey(search, mosaic, sprites).extent()):
        return None
    rows, columns = (slice(*ends) for ends in extent.widest - limits[:, :1])
    insides = mosaic.insides[rows, columns]
    choice = nearest(insides, mosaic.inside(sprites))[0]
    if 1 < (block := block_side(choice)) < min(choice.shape) and np.median(spread(insides)) < FLAT:
        ends = zip(lattice, extent.widest[:, 0].tolist(), choice.shape, strict=True)
        coarser = (GridAxis(float(ruler.at(first)), ruler.pitch * block, count // block) for ruler, first, count in ends)
        return _survey(search, Lattice(*coarser), labels, rival)
    most = min(SPRITES_A_CELL * min(choice.size, SAMPLE), SPRITES_A_LABEL * labels or np.inf)
    plain = lattice.square and not rival and choice.size >= MIN_CELLS and len(sprites) <= most and _one_map(choice)
    return Repeats(Placement(lattice, extent.widest), extent, len(sprites), plain, rival)


def find_seams(search: Search) -> Placement | None:
    """The grid of a map whose cells all differ, as photographs do, if every border is a seam and nothing else is."""
    rulers = []
    for axis, families, window in zip(search.axes, search.families, search.window, strict=True):
        laid = [ruler for family in families for ruler in family if ruler.cells_laid > 1]
        whole = [each for each in laid if np.abs(each.at(np.array([0, each.cells_laid])) - window).max() < FLUSH * each.pitch]
        if not whole or axis.seams(best := max(whole, key=axis.seams)) < SEAM:
            return None
        rulers.append(best)
    found = Placement.laid(Lattice(*rulers))
    varied = _learn(search, found).shape[1] > MAX_KINDS * min(np.prod(found.shape), SAMPLE / 2)
    return found if found.lattice.square and varied else None


def _divides(fine: Lattice, coarse: Lattice) -> bool:
    ratios = np.array([one.pitch / two.pitch for one, two in zip(coarse, fine, strict=True)])
    return bool(np.abs(ratios / ratios.round().clip(1) - 1).max() < MULTIPLE)


def _one_map(choice: Ints) -> bool:
    """Whether each outer row and column shares its sprites with the rest, as a title bar does not, and whether some
    cell stands alone, as none would if the true cells were larger."""
    outer = all(np.isin(lines[0], lines[1:]).mean() >= 0.5 for lines in (choice, choice[::-1], choice.T, choice.T[::-1]))
    padded = np.pad(choice, 1, constant_values=-1)
    around = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
    return outer and all(((choice != one) & (choice != other)).any() for one, other in (around[:2], around[2:]))


def _learn(search: Search, placement: Placement) -> Ints:
    """(2, sprites): one cell for each distinct sprite, among those at the anchors and a sample of the others."""
    lattice, box = placement
    sample = np.random.default_rng(0).integers(box[:, :1], box[:, 1:], (2, SAMPLE))
    cells = np.unique(np.hstack([lattice.cells(search.anchors).clip(box[:, :1], box[:, 1:] - 1), sample]), axis=1)
    return cells[:, novelty(search.canvas.glimpses(lattice, cells)) > 0.5]
