"""Choose the grid that explains a picture best, or say why none can be trusted."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain, product

import numpy as np
from PIL import Image

from pitwi.arrays import Ints
from pitwi.errors import PitwiError
from pitwi.perception.grids.blocks import block_side, merged
from pitwi.perception.grids.extent import FLAT, SAME, Extent, Survey
from pitwi.perception.grids.lattice import MAX_SUMMED, Lattice, Placement
from pitwi.perception.grids.mosaic import Examples, Mosaic, spread
from pitwi.perception.grids.ranking import by_examples, closeness
from pitwi.perception.grids.rebuild import Rebuild
from pitwi.perception.grids.repeats import Repeats, find_repeats, find_seams
from pitwi.perception.grids.rulers import SAME_PITCH, GridAxis
from pitwi.perception.grids.search import Grid, Search

ASK = "give --grid ROWSxCOLS"
CONTENDERS = 5  # lattices on which the picture is rebuilt
CONTENDING = 1.0  # how far behind the best a contender's quick score may be
EXPLAINED = 0.5  # the least share of a picture's edges that a grid must explain
MAX_ODD = 0.2  # the share of unexplained cells beyond which a grid may be an accident
LARGE = 100  # cells a side, from which the step between edges is tried before any search
FEW_ODD = 0.03  # the share of unexplained cells with which no better grid is sought
BETTER = 1.05  # the factor in quality by which a finer grid must beat a coarser one
MUCH_BETTER = 1.5  # and the factor if its cells come in twos or threes, as parts of the coarser cells would


class Fit:
    """A lattice with the extent of the map on it, and the picture rebuilt there from the examples."""

    def __init__(self, search: Search, examples: Examples, lattice: Lattice, extent: Extent) -> None:
        self._search, self.extent = search, extent
        self.rebuild = rebuild_aligned(search.image, examples, Placement(lattice, extent.likely))
        self.placement = Placement(self.rebuild.mosaic.lattice, extent.likely)

    @cached_property
    def explained(self) -> float:
        """The share of the picture's edges that lie between explained cells."""
        return self._at_edges(~self.rebuild.unexplained)

    @cached_property
    def quality(self) -> float:
        """Like `explained`, but each cell counts by how closely it is rebuilt."""
        return self._at_edges(~self.rebuild.unexplained * closeness(self.rebuild.distance))

    @property
    def has_single(self) -> bool:
        return self.rebuild.has_single

    @cached_property
    def merged(self) -> Lattice | None:
        """A coarser lattice, if these cells look like its parts."""
        return merged(self.placement, self.rebuild.mosaic.insides)

    @property
    def explains(self) -> bool:
        """Whether it explains most edges and, unless a single cell vouches for it, nearly all cells."""
        return self.explained >= EXPLAINED and (self.has_single or self.rebuild.unexplained.mean() <= MAX_ODD)

    def _at_edges(self, values: np.ndarray) -> float:
        """The mean of the cells' values over the picture's edges. Edges outside the map count as 0."""
        (lattice, box), padded = self.placement, np.pad(values, 1)
        cells = lattice.cells(self._search.edge_points) - box[:, :1] + 1
        return float(padded[*cells.clip(0, np.array(padded.shape)[:, None] - 1)].mean())

    @property
    def conclusive(self) -> bool:
        """Whether no other grid could do better: this one explains nearly all, and is no part of a coarser one."""
        choice, odd = self.rebuild.choice, int(self.rebuild.unexplained.sum())
        if not self.explains or self.extent.odd or odd > FEW_ODD * choice.size:
            return False
        finest = self.rebuild.exact and not odd and block_side(choice) == 1
        return bool(finest or (self.has_single and self.explained > (1 + EXPLAINED) / 2))


def rebuild_aligned(image: Image.Image, examples: Examples, placement: Placement, steps: int = 2) -> Rebuild:
    """The picture rebuilt from the examples, on the lattice near this one that fits them best."""
    lattice, box = placement
    for steps_left in range(steps, -1, -1):
        mosaic = Mosaic(image, lattice, box)
        rebuild = Rebuild(mosaic, mosaic.drawn(examples))
        moved = rebuild.realigned() if steps_left else lattice
        shift = max(
            np.abs(new.at(ends) - old.at(ends)).max() for new, old, ends in zip(moved, lattice, box, strict=True)
        )
        if not shift or (shift < mosaic.pitch / mosaic.side / 5 and not float(moved.rows.pitch).is_integer()):
            break
        lattice = moved
    return rebuild


class Finder:
    """Finds the grid of one picture.

    Args:
        examples: the legend's sprites, as one set.
        walls: the examples of which an outer row changes no plan.
        labels: how many the legend has. With none, the likeliest grid will do, since a person will look at it.
    """

    def __init__(self, search: Search, examples: Examples, walls: Collection[int], labels: int) -> None:
        self._search, self._examples, self._walls, self._labels = search, examples, walls, labels
        self._fits: dict[Lattice, Fit | None] = {}

    @property
    def fits_examples(self) -> bool:
        """Whether the examples rebuild the picture on some grid."""
        return bool(len(self._search.anchors) and self._best_fit)

    @property
    def sees_grid(self) -> bool:
        """Whether the picture shows upright cells at all: ones that fit the examples, recur, or meet in seams."""
        if not len(self._search.anchors):
            return False
        if (fit := self._best_fit) and (fit.has_single or fit.rebuild.unexplained.mean() <= FEW_ODD):
            return True
        return bool((self._repeats and self._repeats.recurs(self._labels)) or self._seamed)

    def find(self) -> Placement | Fit:
        """The grid, or else a `PitwiError` that asks for its size."""
        if not len(self._search.anchors):
            raise PitwiError(f"cannot find a grid in this picture, as it is all one colour: {ASK}")
        if fit := self._best_fit:
            _require_bounds(fit.extent, self._walls)
            if rival := self._rival(fit):
                raise _ambiguous(fit.placement, rival.placement)
            if not fit.has_single and (doubt := self._other_size(fit)):
                raise PitwiError(
                    f"the grid may be {fit.placement}, but {doubt}, and no single cell shows their size: {ASK}"
                )
            return fit
        repeats, guess = self._repeats, not self._labels
        if not (repeats and repeats.plain) and (seamed := self._seamed):
            return seamed
        if not repeats:
            raise PitwiError(f"cannot find a grid in this picture, as its cells neither repeat nor fit examples: {ASK}")
        if repeats.rival:
            raise _ambiguous(repeats.placement, repeats.rival)
        if not repeats.plain and not guess:
            why = "the examples do not fit and" if self._examples else "without example sprites"
            raise PitwiError(f"{why} the grid is in doubt, though it may be {repeats.placement}: {ASK}")
        _require_bounds(repeats.extent._replace(odd=repeats.extent.odd and not guess), ())
        return repeats.placement

    def place(self, grid: Grid) -> Placement | Fit:
        """Where a given grid lies. It is refused only if another one explains the picture and it does not."""
        search = self._search
        if not len(search.anchors):
            return self._divided(grid)
        if best := self._best_fit:
            for fit in [best, *self._explaining()]:
                if (box := _box_of(search, fit.placement.lattice, fit.extent, grid)) is None:
                    continue
                if fit.has_single or not best.has_single:
                    return fit if np.array_equal(box, fit.extent.likely) else Placement(fit.placement.lattice, box)
            divided = self._divided(grid)
            given = Fit(
                search, self._examples, divided.lattice, Extent(divided.box, divided.box, set(), False, divided.box)
            )
            if given.quality * BETTER >= best.quality and (given.has_single or not best.has_single):
                return given
            raise _contradicted(grid, best.placement)
        repeats, divided = self._repeats, self._divided(grid)
        if repeats and (box := _box_of(search, repeats.placement.lattice, repeats.extent, grid)) is not None:
            return Placement(repeats.placement.lattice, box)
        if repeats and repeats.beats(search, divided):
            raise _contradicted(grid, repeats.placement)
        if not (repeats and repeats.plain) and (seamed := self._seamed):
            if seamed.shape != grid and not divided.lattice.square:
                raise _contradicted(grid, seamed)
            return seamed if seamed.shape == grid else divided
        return divided

    @cached_property
    def _best_fit(self) -> Fit | None:
        """The coarsest fit that explains the picture as well as any. Flat sprites also fit every finer grid."""
        for lattice in chain(self._contenders(), self._mergers()):
            if lattice not in self._fits:
                self._fits[lattice] = fit = self._fit(lattice)
                closest = max((other.quality for other in self._explaining() if other.has_single), default=0)
                if fit and fit.conclusive and fit.quality * BETTER >= closest and not self._rival(fit):
                    return fit
        best = None
        for fit in self._explaining():
            lead = MUCH_BETTER if best and fit.merged else BETTER
            if not best or (fit.has_single, fit.quality) > (best.has_single, best.quality * lead):
                best = fit
        return best

    def _rival(self, fit: Fit) -> Fit | None:
        """Where a fit leaves cells unexplained, a coarser one with a single cell that leaves no more."""
        odd, area = fit.rebuild.unexplained.sum(), fit.placement.lattice.area
        coarser = (other for other in self._explaining() if odd and other.placement.lattice.area > BETTER**2 * area)
        return next((other for other in coarser if other.has_single and other.rebuild.unexplained.sum() <= odd), None)

    def _explaining(self) -> list[Fit]:
        """The fits so far that explain most of the picture, coarsest first."""
        fits = [fit for fit in self._fits.values() if fit and fit.explains]
        return sorted(fits, key=lambda fit: (fit.placement.lattice.coarseness()[1], -fit.quality))

    def _contenders(self) -> Iterator[Lattice]:
        """The lattices worth rebuilding on, the cheapest to find first, such as the examples' own size."""
        search = self._search
        if not self._examples:
            return
        height, width = self._examples.sprites[0].shape[:2]
        windows = (np.array([[0, len(search.pixels)], [0, search.pixels.shape[1]]]), search.window)
        for window in windows:
            if not (np.ptp(window, axis=1) % [height, width]).any():
                yield Lattice(GridAxis(int(window[0, 0]), height), GridAxis(int(window[1, 0]), width))
        # The search reduces a large picture, which blurs small cells. The step between its edges may spare it.
        if search.pixels[..., 0].size > MAX_SUMMED and all(steps := [axis.common_step() for axis in search.axes]):
            for window in windows:
                counts = np.rint(np.ptp(window, axis=1) / min(steps)[0]).astype(int).tolist()
                if min(counts) > LARGE:
                    yield Lattice(*map(GridAxis.between, *window.T.tolist(), (0, 0), counts))
        for scores in by_examples(search, self._examples.sprites):
            sizes: dict[tuple[int, ...], Lattice] = {}
            for lattice, score in scores.items():
                if score < min(scores.values()) + CONTENDING:
                    sizes.setdefault(tuple(round(np.log(ruler.pitch) / SAME_PITCH) for ruler in lattice), lattice)
            lattices = list(sizes.values())
            yield from sorted(
                lattices[:2] + sorted(lattices[2:], key=Lattice.coarseness)[: CONTENDERS - 2], key=Lattice.coarseness
            )

    def _mergers(self) -> Iterator[Lattice]:
        """The lattices that the fits so far seem to be parts of."""
        yield from (fit.merged for fit in self._explaining() if fit.merged and not fit.has_single)

    def _fit(self, lattice: Lattice, aligned: bool = False) -> Fit | None:
        search = self._search
        if not np.ptp(limits := search.limits(lattice), axis=1).all():
            return None
        mosaic = Mosaic(search.image, lattice, limits)
        extent = Survey(search, mosaic, mosaic.drawn(self._examples)).extent()
        if not extent or np.ptp(extent.likely, axis=1).prod() < 2:
            return None
        fit = Fit(search, self._examples, lattice, extent)
        if aligned or fit.placement.lattice == lattice or np.array_equal(extent.sure, extent.likely):
            return fit
        return self._fit(fit.placement.lattice, aligned=True)  # Whether plain bands are whole cells turns on a pixel.

    def _other_size(self, fit: Fit) -> str:
        """Why the cells could have another size than in a fit, if they could."""
        rebuild, (lattice, box), pixels = fit.rebuild, fit.placement, self._search.pixels
        for other in self._explaining():
            if other.placement.lattice.area > MUCH_BETTER * lattice.area and other.explained > fit.explained - FEW_ODD:
                return f"{other.placement} explains as much"
        if fit.merged and not rebuild.exact:
            return "its cells come in blocks"
        shown = np.unique(rebuild.choice)
        if spread(rebuild.mosaic.inside(rebuild.sprites[shown])).max() > FLAT:
            return ""
        side = len(self._examples.sprites[0])
        if len(shown) == 1 or block_side(rebuild.choice) > 1:
            return "its cells come in blocks"
        if lattice.rows.pitch > side and not lattice.rows.pitch % side:
            return f"the examples have {side} pixels"
        beyond = np.array(
            [ruler.at(ends) + np.array([-2, 1]) for ruler, ends in zip(lattice, box, strict=True)]
        ).astype(int)
        colours = np.array([self._examples.sprites[each].mean((0, 1)) for each in shown])
        for y, x in beyond.T.tolist():
            if 0 <= y < len(pixels) and 0 <= x < pixels.shape[1] and np.abs(colours - pixels[y, x]).max(1).min() < SAME:
                return "its frame could be smaller cells"
        return ""

    @cached_property
    def _repeats(self) -> Repeats | None:
        return find_repeats(self._search, self._labels)

    @cached_property
    def _seamed(self) -> Placement | None:
        return find_seams(self._search)

    def _divided(self, grid: Grid) -> Placement:
        """A given grid, laid between the edges at which it repeats best."""
        down, across = (axis.dividing(count) for axis, count in zip(self._search.axes, grid, strict=True))
        lattices = map(Lattice._make, product(down, across))
        lattice = max(lattices, key=lambda each: down[each.rows] + across[each.columns] + 0.15 * each.square)
        return Placement.laid(lattice)


def _require_bounds(extent: Extent, harmless: Collection[int]) -> None:
    """Refuse a map of which a row or a column could be missing, unless it would be all of one `harmless` sprite."""
    if extent.odd:
        raise PitwiError(f"the map's size is ambiguous, as a row or a column at its edge is unlike the rest: {ASK}")
    if not extent.hidden.issubset(harmless):
        raise PitwiError(f"the map's size is ambiguous, as its margin looks like some of its cells: {ASK}")


def _ambiguous(one: Placement, other: Placement) -> PitwiError:
    return PitwiError(f"the grid in this picture is ambiguous, perhaps {one} or {other}: {ASK}")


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
        bounded = [
            np.abs(places[:, end, None] - at).min(1) < near
            for end, at in enumerate(([0, *edges.begins], [edges.length, *edges.ends]))
        ]
        only = np.full(len(begins), bool(extent.hidden) or extent.odd)
        centred = np.abs(places.sum(1) - edges.length) < near
        passing = next(
            (test for test in (*found, bounded[0] & bounded[1], only, centred & only) if test.sum() == 1), None
        )
        if passing is None:
            return None
        box.append(spans[passing][0])
    return np.array(box)
