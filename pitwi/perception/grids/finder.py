"""Choose the grid that explains a picture best, or say why none can be trusted."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from pitwi.arrays import Ints, Pixels
from pitwi.errors import PitwiError
from pitwi.perception.grids.extent import Extent, Survey
from pitwi.perception.grids.lattice import Lattice
from pitwi.perception.grids.mosaic import Mosaic, spread
from pitwi.perception.grids.ranking import by_examples, by_repeats, novelty
from pitwi.perception.grids.rebuild import Rebuild
from pitwi.perception.grids.rulers import GridAxis
from pitwi.perception.grids.search import Grid, Search

ASK = "give --grid ROWSxCOLS"
CONTENDERS = 5  # lattices on which the picture is rebuilt
CONTENDING = 1.0  # how far behind the best a contender's quick score may be
TIE = 0.2  # Quick scores this near are equal.
EXPLAINED = 0.5  # the least share of a picture's edges that a grid must explain
BETTER = 0.02  # the share of edges by which a finer grid must beat a coarser one
SAMPLE = 400  # cells from which sprites are learned where no examples fit
PLAIN = 0.3  # the most sprites for each cell of a grid that is beyond doubt without examples
MIN_CELLS = 16  # and the fewest cells
SEAM = 1.3  # how much stronger than any edge within cells the borders between photographs are
UNLIKELY = 1e-3  # the chance below which a margin is taken to hide no row of walls


class Placement(NamedTuple):
    """A box (2, 2) of a lattice's cells: for rows and for columns, the first and one past the last."""

    lattice: Lattice
    box: Ints

    @property
    def shape(self) -> Grid:
        rows, columns = np.ptp(self.box, axis=1).tolist()
        return rows, columns

    def __str__(self) -> str:
        return "{}x{}".format(*self.shape)


class Fit:
    """A lattice with the extent of the map on it, and the picture rebuilt there from the examples."""

    def __init__(self, search: Search, examples: Sequence[Pixels], lattice: Lattice, extent: Extent) -> None:
        self._search, self.extent = search, extent
        self.rebuild = rebuild_aligned(search.image, examples, Placement(lattice, extent.likely))
        self.placement = Placement(self.rebuild.mosaic.lattice, extent.likely)

    @cached_property
    def explained(self) -> float:
        """The share of the picture's edges that lie between explained cells."""
        (lattice, box), known = self.placement, np.pad(~self.rebuild.unexplained, 1)
        cells = lattice.cells(self._search.edge_points) - box[:, :1] + 1
        return float(known[*cells.clip(0, np.array(known.shape)[:, None] - 1)].mean())

    @cached_property
    def has_single(self) -> bool:
        """Whether some sprite shows in just one cell, as a start does. It would fill several of a finer grid."""
        return 1 in np.bincount(self.rebuild.choice[~self.rebuild.unexplained])

    @cached_property
    def block(self) -> int:
        """The side of the largest blocks of equal cells that the map is made of."""
        choice = self.rebuild.choice
        changes = [np.flatnonzero(np.diff(lines, axis=0).any(1)) + 1 for lines in (choice, choice.T)]
        return int(np.gcd.reduce([*np.concatenate(changes), *choice.shape]))


def rebuild_aligned(image: Image.Image, examples: Sequence[Pixels], placement: Placement, steps: int = 2) -> Rebuild:
    """The picture rebuilt from the examples, on the lattice near this one that fits them best."""
    lattice, box = placement
    for steps_left in range(steps, -1, -1):
        mosaic = Mosaic(image, lattice, box)
        rebuild = Rebuild(mosaic, mosaic.drawn(examples))
        moved = rebuild.realigned() if steps_left else lattice
        shift = max(np.abs(new.at(ends) - old.at(ends)).max() for new, old, ends in zip(moved, lattice, box, strict=True))
        if not shift or (shift < mosaic.pitch / mosaic.side / 5 and not float(moved.rows.pitch).is_integer()):
            break
        lattice = moved
    return rebuild


class Finder:
    """Finds the grid of one picture.

    Args:
        examples: the legend's sprites, as one set.
        walls: the examples of which an outer row changes no plan.
        guess: whether a grid will do that nothing confirms, since a person will look at it.
    """

    def __init__(self, search: Search, examples: Sequence[Pixels], walls: Collection[int], guess: bool) -> None:
        self._search, self._examples, self._walls, self._guess = search, examples, walls, guess

    def find(self) -> Placement | Fit:
        """The grid, or else a `PitwiError` that asks for its size."""
        if not len(self._search.anchors):
            raise PitwiError(f"cannot find a grid in this picture, as it is all one colour: {ASK}")
        if fit := self._best_fit:
            self._require_bounds(fit.extent, fit.rebuild.choice)
            pitch, side = fit.placement.lattice.rows.pitch, len(self._examples[0])
            if not fit.has_single and pitch > side and not pitch % side and self._flat(fit):
                raise PitwiError(f"the grid may be {fit.placement}, or finer with cells of {side} pixels: {ASK}")
            return fit
        repeats = self._repeats
        if (not repeats or not repeats.plain) and (seamed := self._seamed()):
            return seamed
        if not repeats:
            raise PitwiError(f"cannot find a grid in this picture, as its cells neither repeat nor fit examples: {ASK}")
        if repeats.rival:
            raise PitwiError(f"the grid in this picture is ambiguous, perhaps {repeats.placement} or {repeats.rival}: {ASK}")
        self._require_bounds(repeats.extent._replace(odd=repeats.extent.odd and not self._guess), None)
        if not repeats.plain and not self._guess:
            why = "the examples do not fit and" if self._examples else "without example sprites"
            raise PitwiError(f"{why} the grid is in doubt, though it may be {repeats.placement}: {ASK}")
        return repeats.placement

    def place(self, grid: Grid) -> Placement | Fit:
        """Where a given grid lies. It is refused only if another one explains the picture and it does not."""
        search = self._search
        if not len(search.anchors):
            return self._divided(grid)
        if best := self._best_fit:
            for fit in self._fits():
                if (box := _box_of(search, fit.placement.lattice, fit.extent, grid)) is None:
                    continue
                if fit.explained >= min(best.explained - BETTER, EXPLAINED) and (fit.has_single or not best.has_single):
                    return fit if np.array_equal(box, fit.extent.likely) else Placement(fit.placement.lattice, box)
            divided = self._divided(grid)
            given = Fit(search, self._examples, divided.lattice, Extent(divided.box, divided.box, [], False, divided.box))
            if given.explained >= best.explained - BETTER and (given.has_single or not best.has_single):
                return given
            raise _contradicted(grid, best.placement)
        repeats, divided = self._repeats, self._divided(grid)
        if repeats and (box := _box_of(search, repeats.placement.lattice, repeats.extent, grid)) is not None:
            return Placement(repeats.placement.lattice, box)
        for lattice in self._ranked_repeats:
            if (lattice.rows.cells_laid, lattice.columns.cells_laid) == grid and lattice.square:
                divided = Placement(lattice, divided.box)
                break
        if repeats and len(_learn(search, divided)) > 1.5 * repeats.kinds + 1 and (repeats.plain or not divided.lattice.square):
            raise _contradicted(grid, repeats.placement)
        if (seamed := self._seamed()) and not (repeats and repeats.plain):
            if seamed.shape == grid:
                return seamed
            if not (np.array(grid) % seamed.shape == 0).all() and not (np.array(seamed.shape) % grid == 0).all():
                raise _contradicted(grid, seamed)
        return divided

    @cached_property
    def _best_fit(self) -> Fit | None:
        """The coarsest fit that explains the picture as well as any. Flat sprites also fit every finer grid."""
        best = None
        for fit in self._fits():
            if fit.explained < EXPLAINED:
                continue
            if not fit.rebuild.unexplained.any() and (fit.has_single or fit.block == 1) and not best:
                return fit
            if not best or _rank(fit) > (best.has_single, best.explained + BETTER):
                best = fit
        return best

    def _fits(self) -> Iterator[Fit]:
        """Fits of the likeliest lattices: at the examples' own size if that is exact, and then from the coarsest."""
        search = self._search
        if not self._examples:
            return
        height, width = self._examples[0].shape[:2]
        for window in (np.array([[0, len(search.pixels)], [0, search.pixels.shape[1]]]), search.window):
            if not (np.ptp(window, axis=1) % [height, width]).any():
                fit = self._fit(Lattice(GridAxis(int(window[0, 0]), height), GridAxis(int(window[1, 0]), width)))
                if fit and fit.explained > EXPLAINED and (fit.has_single or fit.block == 1):
                    yield fit
        yield from filter(None, map(self._fit, self._contenders))

    @cached_property
    def _contenders(self) -> list[Lattice]:
        scores = by_examples(self._search, self._examples)
        sizes: dict[tuple[int, ...], Lattice] = {}
        for lattice, score in scores.items():
            if score < min(scores.values()) + CONTENDING:
                sizes.setdefault(tuple(round(40 * np.log(ruler.pitch)) for ruler in lattice), lattice)
        lattices = list(sizes.values())
        coarse = sorted(lattices[2:], key=lambda lattice: (not lattice.square, -lattice.area))
        return sorted(lattices[:2] + coarse[: CONTENDERS - 2], key=lambda lattice: (not lattice.square, -lattice.area))

    @cached_property
    def _fitted(self) -> dict[Lattice, Fit | None]:
        return {}

    def _fit(self, lattice: Lattice) -> Fit | None:
        if lattice not in self._fitted:
            search, fit = self._search, None
            if np.ptp(limits := search.limits(lattice), axis=1).all():
                mosaic = Mosaic(search.image, lattice, limits)
                extent = Survey(search, mosaic, mosaic.drawn(self._examples)).extent()
                if extent and np.ptp(extent.likely, axis=1).prod() > 1:
                    fit = Fit(search, self._examples, lattice, extent)
            self._fitted[lattice] = fit
        return self._fitted[lattice]

    def _flat(self, fit: Fit) -> bool:
        rebuild = fit.rebuild
        return not spread(rebuild.mosaic.inside(rebuild.sprites[np.unique(rebuild.choice)])).any()

    @cached_property
    def _ranked_repeats(self) -> dict[Lattice, float]:
        return by_repeats(self._search)

    @cached_property
    def _repeats(self) -> "Repeats | None":
        scores = self._ranked_repeats
        tied = [lattice for lattice, score in scores.items() if score < min(scores.values()) + TIE]
        tied.sort(key=lambda lattice: -round(4 * np.log(lattice.area)))
        return Repeats.on(self._search, tied) if tied else None

    def _require_bounds(self, extent: Extent, choice: Ints | None) -> None:
        """Refuse a map of which a row or a column could be missing."""
        if extent.odd:
            raise PitwiError(f"the map's size is ambiguous, as a row or a column at its edge is unlike the rest: {ASK}")
        for axis, sprite in extent.hidden:
            if choice is not None and sprite in self._walls and len(extent.hidden) < 4:  # It hides no wall all round.
                if (choice == sprite).mean() ** choice.shape[1 - axis] < UNLIKELY:
                    continue
            raise PitwiError(f"the map's size is ambiguous, as its margin looks like some of its cells: {ASK}")

    def _seamed(self) -> Placement | None:
        """The grid of a map whose cells all differ, as photographs do, from the seams between them."""
        rulers = []
        for axis, families in zip(self._search.axes, self._search.families, strict=True):
            laid = [ruler for family in families for ruler in family if ruler.cells_laid > 1]
            whole = [ruler for ruler in laid if axis.overhang(ruler) < 0.1 and ruler.at(ruler.cells_laid) - ruler.origin > np.ptp(axis.content) - ruler.pitch / 2]
            best = max(whole, key=axis.seams, default=None)
            if best is None or axis.seams(best) < SEAM:
                return None
            rulers.append(best)
        lattice = Lattice(*rulers)
        return Placement(lattice, np.array([[0, ruler.cells_laid] for ruler in rulers])) if lattice.square else None

    def _divided(self, grid: Grid) -> Placement:
        """A given grid, laid between the edges at which it repeats best."""
        down, across = (axis.dividing(count) for axis, count in zip(self._search.axes, grid, strict=True))
        lattices = map(Lattice._make, product(down, across))
        lattice = max(lattices, key=lambda each: down[each.rows] + across[each.columns] + 0.15 * each.square)
        return Placement(lattice, np.array([[0, grid[0]], [0, grid[1]]]))


class Repeats(NamedTuple):
    """A grid whose sprites were learned from the picture itself."""

    placement: Placement
    extent: Extent
    kinds: int
    plain: bool
    """Whether so few sprites rebuild the picture that a plan may rest on the grid, with nothing else to go by."""
    rival: str
    """The size of an unrelated grid that does as well, if there is one."""

    @classmethod
    def on(cls, search: Search, tied: Sequence[Lattice]) -> "Repeats | None":
        lattice, rival = tied[0], ""
        for other in tied[1:]:
            ratios = np.array([one.pitch / two.pitch for one, two in zip(lattice, other, strict=True)])
            if np.abs(ratios / ratios.round().clip(1) - 1).max() > 0.08:
                rival = f"{other.rows.cells_laid}x{other.columns.cells_laid}"
        laid = np.array([[0, ruler.cells_laid] for ruler in lattice])
        span = search.in_window(lattice).round().astype(int).clip(0, laid[:, 1:])
        if not np.ptp(span, axis=1).all():
            return None
        mosaic = Mosaic(search.image, lattice, search.limits(lattice))
        cells = _learn(search, Placement(lattice, span)).T - mosaic.box[:, :1]
        sprites = mosaic.cells[*cells]
        if not (extent := Survey(search, mosaic, sprites).extent()):
            return None
        placement = Placement(lattice, extent.widest)
        mosaic = Mosaic(search.image, *placement)
        choice = Rebuild(mosaic, sprites).choice if mosaic.side == sprites.shape[-1] else None
        count = min(int(np.prod(placement.shape)), SAMPLE)
        plain = lattice.square and count >= MIN_CELLS and len(sprites) <= PLAIN * count and not rival
        return cls(placement, extent, len(sprites), plain and (choice is None or _coherent(choice)), rival)


def _coherent(choice: Ints) -> bool:
    """Whether each outer row and column shares sprites with the rest, as a title bar does not."""
    for lines in (choice, choice[::-1], choice.T, choice.T[::-1]):
        if np.isin(lines[0], lines[1:]).mean() < 0.5:
            return False
    return True


def _learn(search: Search, placement: Placement) -> Ints:
    """(sprites, 2): one cell for each distinct sprite, among those at the anchors and a sample of the others."""
    lattice, box = placement
    sample = np.random.default_rng(0).integers(box[:, :1], box[:, 1:], (2, SAMPLE))
    cells = np.concatenate([lattice.cells(search.anchors).clip(box[:, :1], box[:, 1:] - 1), sample], axis=1)
    cells = np.unique(cells, axis=1)
    return cells.T[novelty(search.canvas.glimpses(lattice, cells)) > 0.5]


def _rank(fit: Fit) -> tuple[bool, float]:
    return fit.has_single, fit.explained


def _contradicted(grid: Grid, seen: Placement) -> PitwiError:
    return PitwiError(f"--grid says {grid[0]}x{grid[1]}, but the map looks like {seen}: correct it, or crop the margin")


def _box_of(search: Search, lattice: Lattice, extent: Extent, grid: Grid) -> Ints | None:
    """The box of a given size that holds all of the map, if only one place makes sense."""
    box = []
    for axis, (ruler, edges, count) in enumerate(zip(lattice, search.axes, grid, strict=True)):
        (first, last), (low, high) = extent.sure[axis].tolist(), search.limits(lattice)[axis].tolist()
        begins = np.arange(max(low, last - count), min(first, high - count) + 1)
        spans, near = np.stack([begins, begins + count], axis=1), max(0.25 * ruler.pitch, 1.5)
        places = ruler.at(spans)
        found = [(spans == known[axis]).all(1) for known in (extent.likely, extent.sure, extent.widest)]
        bounded = [np.abs(places[:, end, None] - at).min(1) < near for end, at in enumerate(([0, *edges.begins], [edges.length, *edges.ends]))]
        only = np.full(len(begins), bool(extent.hidden) or extent.odd)
        centred = np.abs(places.sum(1) - edges.length) < near
        passing = next((test for test in (*found, bounded[0] & bounded[1], only, centred & only) if test.sum() == 1), None)
        if passing is None:
            return None
        box.append(spans[passing][0])
    return np.array(box)
