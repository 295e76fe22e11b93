"""Find a grid without examples: from sprites that recur, or from the seams between cells that all differ."""

from functools import partial
from typing import NamedTuple

import numpy as np

from pitwi.arrays import Bools, Ints
from pitwi.perception.grids.blocks import block_side, merged
from pitwi.perception.grids.extent import FLAT, Extent, Survey
from pitwi.perception.grids.lattice import Lattice, Placement, contrast
from pitwi.perception.grids.mosaic import Mosaic, nearest, spread
from pitwi.perception.grids.ranking import MAX_KINDS, UNLIKE, by_repeats, novelty
from pitwi.perception.grids.rebuild import Rebuild
from pitwi.perception.grids.rulers import Axis, GridAxis
from pitwi.perception.grids.search import FLUSH, Search

TIE = 0.2  # Quick scores this near are equal.
MULTIPLE = 0.08  # how near the ratio of two pitches must be to a whole number, for one grid to divide the other
SAMPLE = 400  # cells from which sprites are learned
# A grid is beyond doubt if it has this many cells, so few sprites for each cell, and so few more than labels.
MIN_CELLS, SPRITES_A_CELL, SPARE_SPRITES = 16, 0.3, 2
MAX_UNLIKE = 0.12  # the share of its cells that those sprites may fail to rebuild
SPRITES_A_LABEL = 2  # up to which sprites can be said to recur
FEW_KINDS = 5  # Four sprites with any detail, cut in halves both ways, give more kinds of part than this.
USUAL_LABELS = 6  # assumed where there is no legend yet
CLEARLY_MORE = 1.5  # times as many sprites, with which a given grid contradicts the picture
NUDGES = (0, -1, 1, 2)  # pixels: a line on one side of each cell, or between cells, shifts the edges
PATCHY = 0.4  # the share of cells in flat patches at which the patches may be the true cells
MIN_MARKS = 3  # Fewer recurring things on a flat ground fit into cells of many sizes.
LEGIBLE = 7.5  # pixels: in smaller cells, the pieces of a sprite are too plain to tell from whole sprites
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

    def recurs(self, labels: int) -> bool:
        """Whether a few sprites fill square cells, even if the grid's size is in doubt."""
        few = self.kinds <= SPRITES_A_LABEL * (labels or USUAL_LABELS)
        return self.plain or (few and self.placement.lattice.square)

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
    # Where the borders of a finer grid run through a coarser one's cells, those cells are blocks of the true ones.
    lattice, detail = tied[0], partial(_detail, search)
    for finer in tied[1:]:
        if finer.square and detail(lattice) > max(FLAT, CLEARLY_MORE * detail(finer)):
            lattice = finer
    # Blocks of fine sprites, such as letters, blur into a few kinds. Parts of true sprites come in many more.
    finer_ones = (each for each in scores if _divides(each, lattice, at_least=2) and detail(each) > FLAT)
    few = (each for each in finer_ones if _learn(search, Placement.laid(each)).shape[1] <= FEW_KINDS)
    return _survey(search, next(few, lattice), labels, rival)


def _detail(search: Search, lattice: Lattice) -> float:
    """The contrast within the median cell."""
    return float(np.median(contrast(search.canvas.glimpses(lattice, _sample(search, Placement.laid(lattice))))))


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
    choice, misfit = nearest(insides, mosaic.inside(sprites))
    choice[misfit > UNLIKE] = len(sprites)  # The sample may have missed the start.
    if 1 < (block := block_side(choice)) < min(choice.shape) and np.median(spread(insides)) < FLAT:
        ends = zip(lattice, extent.widest[:, 0].tolist(), choice.shape, strict=True)
        coarser = (
            GridAxis(float(ruler.at(first)), ruler.pitch * block, count // block) for ruler, first, count in ends
        )
        return _survey(search, Lattice(*coarser), labels, rival)
    most = min(SPRITES_A_CELL * min(choice.size, SAMPLE), labels + SPARE_SPRITES if labels else np.inf)
    placement = _on_whole_pixels(search, found := Placement(lattice, extent.widest), len(sprites))
    plain = (
        lattice.square
        and not rival
        and choice.size >= MIN_CELLS
        and len(sprites) <= most
        and mosaic.pitch >= LEGIBLE
        and _one_map(choice)
        and not _blocky(choice, spread(insides) < FLAT)
        and not merged(found, insides)
        and all(map(Axis.bounds, search.axes, *placement))
        and Rebuild(Mosaic(search.image, *found), sprites).unexplained.mean() <= MAX_UNLIKE
    )
    return Repeats(placement, extent, len(sprites), plain, rival)


def find_seams(search: Search) -> Placement | None:
    """The grid of a map whose cells all differ, as photographs do, if every border is a seam and nothing else is."""
    rulers = []
    for axis, families, window in zip(search.axes, search.families, search.window, strict=True):
        laid = [ruler for family in families for ruler in family if ruler.cells_laid > 1]
        whole = [
            each for each in laid if np.abs(each.at(np.array([0, each.cells_laid])) - window).max() < FLUSH * each.pitch
        ]
        if not whole or axis.seams(best := max(whole, key=axis.seams)) < SEAM:
            return None
        rulers.append(best)
    found = Placement.laid(Lattice(*rulers))
    varied = _learn(search, found).shape[1] > MAX_KINDS * min(int(np.prod(found.shape)), SAMPLE / 2)
    return found if found.lattice.square and varied else None


def _divides(fine: Lattice, coarse: Lattice, at_least: int = 1) -> bool:
    ratios = np.array([one.pitch / two.pitch for one, two in zip(coarse, fine, strict=True)])
    return bool(np.abs(ratios / ratios.round().clip(at_least) - 1).max() < MULTIPLE)


def _one_map(choice: Ints) -> bool:
    """Whether each outer row and column shares its sprites with the rest, as a title bar does not, and whether a third
    sprite fills just a cell or two, as the ends do. Without one, the true cells could be larger or smaller."""
    outer = all(
        np.isin(lines[0], lines[1:]).mean() >= 0.5 for lines in (choice, choice[::-1], choice.T, choice.T[::-1])
    )
    counts = np.unique(choice, return_counts=True)[1]
    return bool(outer and counts.min() <= 2 < len(counts))


def _blocky(choice: Ints, flat: Bools) -> bool:
    """Whether cells of another size could show the same: what stands on the ground is sparse, blocky or patchy."""
    ground, second = np.argsort(-np.bincount(choice.ravel(), minlength=2))[:2]
    corners = [choice[:-1, :-1], choice[1:, :-1], choice[:-1, 1:], choice[1:, 1:]]
    blocks = np.pad((np.ptp(corners, axis=0) == 0) & flat[1:, 1:], 1)
    patches = blocks[:-1, :-1] | blocks[1:, :-1] | blocks[:-1, 1:] | blocks[1:, 1:]
    things = np.pad((choice != ground) & (np.bincount(choice.ravel())[choice] > 2), (1, 0))
    top_lefts = things[1:, 1:] & ~things[:-1, 1:] & ~things[1:, :-1]  # A thing that fills several cells counts once.
    if flat[choice == ground].mean() > 0.5 and top_lefts.sum() < MIN_MARKS:
        return True
    return block_side((choice == second).astype(int)) > 1 or patches[choice != ground].mean() > PATCHY


def _on_whole_pixels(search: Search, placement: Placement, kinds: int) -> Placement:
    """The same grid moved by a pixel or two to where its cells are exact copies of the sprites, if there is a place."""
    lattice, box = placement
    sizes, counts = np.rint([ruler.pitch for ruler in lattice]).astype(int), np.array(placement.shape)
    ends = np.array([ruler.at(cells) for ruler, cells in zip(lattice, box, strict=True)])
    if np.abs(np.ptp(ends, axis=1) - sizes * counts).max() > max(NUDGES) + 1:
        return placement
    cells, fewest = (_sample(search, placement) - box[:, :1]).T * sizes, SPRITES_A_LABEL * kinds + 1
    for nudge in NUDGES:
        corner = np.rint(ends[:, 0]).astype(int) + nudge
        if corner.min() >= 0 and (corner + sizes * counts <= search.pixels.shape[:2]).all():
            crops = {search.pixels[y : y + sizes[0], x : x + sizes[1]].tobytes() for y, x in (cells + corner).tolist()}
            if len(crops) < fewest:
                rulers = map(GridAxis, (corner - box[:, 0] * sizes).tolist(), sizes.tolist())
                placement, fewest = Placement(Lattice(*rulers), box), len(crops)
    return placement


def _sample(search: Search, placement: Placement) -> Ints:
    """(2, cells): the cells at the anchors, and a sample of the others."""
    lattice, box = placement
    sample = np.random.default_rng(0).integers(box[:, :1], box[:, 1:], (2, SAMPLE))
    return np.unique(np.hstack([lattice.cells(search.anchors).clip(box[:, :1], box[:, 1:] - 1), sample]), axis=1)


def _learn(search: Search, placement: Placement) -> Ints:
    """(2, sprites): one cell for each distinct sprite in the sample."""
    cells = _sample(search, placement)
    return cells[:, novelty(search.canvas.glimpses(placement.lattice, cells)) > 0.5]
