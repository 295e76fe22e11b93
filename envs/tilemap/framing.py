"""Find the grid of a tile map in a screenshot.

Edges propose lattices (rulers.py). The best is the one whose cells look most like the example sprites or, without
examples that fit, the one whose cells are repeats of the fewest sprites. It is then cut to the map (extent.py).
The examples only place the grid: a sample of cells is compared with them as one set, and no label leaves this module.
"""

from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import product

import numpy as np

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.envs.tilemap.extent import ALIKE, SAME_COLOUR, Extent, Survey
from pitwi.envs.tilemap.lattice import Canvas, Lattice, colours, distances, novelty, sprite_glimpses
from pitwi.envs.tilemap.margins import map_window
from pitwi.envs.tilemap.rulers import MOST_CELLS, Axis, Ruler
from pitwi.errors import PitwiError
from pitwi.task import Legend, Scene, Task, grid_boxes

Grid = tuple[int, int]
Score = Callable[[Lattice], float]

ANCHORS = 72  # places at which a lattice is judged
TIE = 0.14  # Scores are logarithms: lattices this near to the best fit as well as it does.
STRONG = 0.5  # Without examples, a pitch must repeat at least this well beside the best.
OBLONG = 0.7  # Without examples, what is added to the score of cells that are not square.
ASK = "give --grid ROWSxCOLS"


def frame_grid(pixels: Pixels, legend: Legend, grid: Grid | None, walls: Collection[int] = ()) -> Scene:
    """The picture with a box for each cell.

    Args:
        grid: (rows, columns), or `None` to find them.
        walls: labels that cannot be walked on. Outer rows of them need not be told from a margin of their colour.
    """
    height, width = pixels.shape[:2]
    if grid and not (0 < grid[0] <= min(height, MOST_CELLS) and 0 < grid[1] <= min(width, MOST_CELLS)):
        raise PitwiError(
            f"a grid of {grid[0]}x{grid[1]} does not fit: the picture is {height} pixels high and {width} wide, "
            f"and the limit is {MOST_CELLS} cells a side"
        )
    lattice, box = _Finder(pixels, legend, grid, walls).find()
    (top, bottom), (left, right) = (ruler.at(cells).tolist() for ruler, cells in zip(lattice, box, strict=True))
    shape = (int(np.ptp(box[0])), int(np.ptp(box[1])))
    boxes = grid_boxes(shape, (left, top, right, bottom)).clip(0, [width, height, width, height])
    return Scene(pixels, Task(legend, boxes, shape))


class _Finder:
    def __init__(self, pixels: Pixels, legend: Legend, grid: Grid | None, walls: Collection[int]) -> None:
        self.canvas, self.grid = Canvas(pixels), grid
        window = map_window(pixels)
        self.axes = (Axis(pixels.swapaxes(0, 1), window[::-1]), Axis(pixels, window))
        self.anchors = _anchors(self.axes)
        self.examples = [sprite for label in legend.labels for sprite in label.examples]
        self.walls = [sprite for label in walls for sprite in legend.labels[label].examples]

    def find(self) -> tuple[Lattice, Ints]:
        if not len(self.anchors):
            return self._as_told("it is all one colour")
        families = self._families()
        fitting = []
        if self.examples:
            self.sprites = sprite_glimpses(self.examples)
            fitting = [self._polish(lattice) for lattice in self._best(families, cache(self._misfit))[:4]]
            if (self._misfits(fitting[0]) < 15).mean() > 0.4:
                return self._cut_by_examples(fitting)
        try:
            if found := self._by_repeats(families):
                return found
        except PitwiError:
            if not self.grid:  # With one, the user's word counts for more than repeats do.
                raise
        if fitting and (self._misfits(fitting[0]) < ALIKE).mean() > 0.3 and not self.grid:
            return self._cut_by_examples(fitting)
        return self._as_told("its cells neither repeat nor look like the examples")

    def _families(self) -> list[list[list[Ruler]]]:
        """For each axis and each likely pitch, the rulers to try."""
        pitches = [axis.pitches() for axis in self.axes]
        families = []
        for k, axis in enumerate(self.axes):
            own = pitches[k]
            borrowed = [p for p in pitches[1 - k][:6] if all(abs(p - q) > 0.02 * p for q in own) and p <= axis.length]
            counts = [self.grid[k]] if self.grid else [1, 2, 3]
            laid = [*(axis.rulers(pitch) for pitch in own + borrowed), *(axis.spanning(count) for count in counts)]
            families.append([rulers for rulers in laid if rulers])
        return families

    def _best(self, families: list[list[list[Ruler]]], score: Score) -> list[Lattice]:
        """The lattices that tie for the lowest score, coarsest first: halving a cell of one colour also fits."""

        def first(pair: tuple[list[Ruler], list[Ruler]]) -> Lattice:
            return Lattice(pair[0][0], pair[1][0])

        pairs = sorted(product(*families), key=lambda pair: score(first(pair)))
        square = [pair for pair in pairs[6:] if _square(first(pair))]
        found = []
        for rows, columns in pairs[:6] + square + list(product(*(laid[-1:] for laid in families))):
            lattice = first((rows, columns))
            for _ in range(2):
                lattice = _least([Lattice(ruler, lattice.columns) for ruler in rows], score)
                lattice = _least([Lattice(lattice.rows, ruler) for ruler in columns], score)
            found.append(lattice)
        lowest = min(map(score, found), default=np.inf)
        tied = {lattice for lattice in found if score(lattice) < lowest + TIE}
        return sorted(tied, key=lambda lattice: (-round(np.log(lattice.area) * 4), score(lattice), lattice))

    def _misfits(self, lattice: Lattice) -> Floats:
        """(anchors,): how far the cell at each anchor is from any example. It is infinite off the picture."""
        cells, limits = lattice.cells(self.anchors), self._limits(lattice)
        if np.ptp(limits, axis=1).prod() < 2:
            return np.full(len(self.anchors), np.inf)
        inside = ((limits[:, :1] <= cells) & (cells < limits[:, 1:])).all(0)
        return np.where(inside, distances(self.canvas.glimpses(lattice, cells), self.sprites).min(1), np.inf)

    def _misfit(self, lattice: Lattice) -> float:
        return float(np.log(4 + np.minimum(self._misfits(lattice), 36)).mean())

    def _polish(self, lattice: Lattice) -> Lattice:
        """Shift and stretch a lattice for as long as its cells come clearly closer to the examples."""
        fitting = self.anchors[self._misfits(lattice) < 1.5 * ALIKE]
        if not len(fitting):
            return lattice
        cells = lattice.cells(fitting)

        def score(moved: Lattice) -> float:
            return float(np.log(4 + distances(self.canvas.glimpses(moved, cells), self.sprites).min(1)).mean())

        for share, axis in product((0.06, 0.03, 0.03, 0.015), (0, 1)):
            rulers = _nudged(lattice[axis], cells[axis], share * lattice[axis].pitch)
            lattice = _least([lattice, *(lattice._replace(**{Lattice._fields[axis]: r}) for r in rulers)], score)
        return lattice

    def _limits(self, lattice: Lattice) -> Ints:
        return np.array([ruler.limits(axis.length) for ruler, axis in zip(lattice, self.axes, strict=True)])

    def _cut_by_examples(self, lattices: list[Lattice]) -> tuple[Lattice, Ints]:
        errors = []
        for lattice in lattices if self.grid else lattices[:1]:
            cells, limits, misfits = lattice.cells(self.anchors), self._limits(lattice), self._misfits(lattice)
            good = (misfits < ALIKE) & (misfits <= np.median(misfits) + 3)
            try:
                seed = _middle(cells[:, good])
                return lattice, self._settle(lattice, Survey(self.canvas, lattice, self.sprites, limits).extent(seed))
            except PitwiError as error:
                errors.append(error)
        raise errors[0]

    def _kinds(self, lattice: Lattice) -> float:
        """The logarithm of the number of different sprites at the anchors, or infinity if too few recur."""
        counts, cells = np.array([[ruler.count] for ruler in lattice]), lattice.cells(self.anchors)
        inside = ((cells >= 0) & (cells < counts)).all(0)
        cells = np.unique(cells[:, inside], axis=1)
        if cells.shape[1] < 5 or counts.min() < (2 if _square(lattice) else 4) or inside.mean() < 0.5:
            return np.inf
        glimpses = self.canvas.glimpses(lattice, cells)
        apart = np.where(np.tri(len(glimpses), k=-1, dtype=bool), distances(glimpses, glimpses), np.inf)
        kinds = novelty(apart.min(1), glimpses).sum()
        astray = 2 * (1 - inside.mean()) + sum(map(Axis.overhang, self.axes, lattice))
        return float(np.log(kinds) + astray) if 1.9 < kinds < 0.66 * len(glimpses) else np.inf

    def _by_repeats(self, families: list[list[list[Ruler]]]) -> tuple[Lattice, Ints] | None:
        """The lattice with the fewest sprites among those whose pitch repeats well. Square cells come first."""
        strong = []
        for axis, laid in zip(self.axes, families, strict=True):
            spanning = [kept for rulers in laid if (kept := [ruler for ruler in rulers if ruler.count > 1])]
            strengths = [max(axis.strength(ruler.pitch) for ruler in rulers) for rulers in spanning]
            least = STRONG * max(strengths, default=0)
            strong.append([rulers for rulers, own in zip(spanning, strengths, strict=True) if own >= least])
        score = cache(self._kinds)
        tied = self._best(strong, lambda lattice: score(lattice) + (0 if _square(lattice) else OBLONG))
        if not tied:
            return None
        lattice = tied[0]
        for other in tied[1:]:
            ratios = np.array([one.pitch / two.pitch for one, two in zip(lattice, other, strict=True)])
            if np.abs(ratios / ratios.round().clip(1) - 1).max() > 0.08:
                sizes = " or ".join(f"{each.rows.count}x{each.columns.count}" for each in (lattice, other))
                raise PitwiError(f"the grid in this picture is ambiguous, perhaps {sizes}: {ASK}")
        span = np.array([[0, ruler.count] for ruler in lattice])
        cells = lattice.cells(self.anchors).clip(0, span[:, 1:] - 1)
        known = np.concatenate([cells, np.random.default_rng(0).integers(span[:, 1:], size=(2, ANCHORS))], axis=1)
        survey = Survey(self.canvas, lattice, self.canvas.glimpses(lattice, known), self._limits(lattice), span)
        return lattice, self._settle(lattice, survey.extent(_middle(cells)))

    def _as_told(self, why: str) -> tuple[Lattice, Ints]:
        """The given grid, placed by the picture's edges alone."""
        if not self.grid:
            raise PitwiError(f"cannot find a grid in this picture, as {why}: {ASK}")
        rows, columns = (axis.dividing(count) for axis, count in zip(self.axes, self.grid, strict=True))
        lattices = map(Lattice._make, product(rows, columns))
        best = max(lattices, key=lambda each: rows[each.rows] + columns[each.columns] + 0.15 * _square(each))
        return best, np.array([[0, self.grid[0]], [0, self.grid[1]]])

    def _settle(self, lattice: Lattice, extent: Extent) -> Ints:
        """The box of cells that the map fills."""
        if self.grid:
            return np.array([self._window(lattice, extent, axis, count) for axis, count in enumerate(self.grid)])
        harmless = colours(sprite_glimpses(self.walls)) if self.walls else np.zeros((0, 3))
        if any((np.linalg.norm(harmless - colour, axis=1) > SAME_COLOUR).all() for colour in extent.doubts):
            raise PitwiError(f"the map's size is ambiguous, as its margin looks like some of its cells: {ASK}")
        return extent.likely

    def _window(self, lattice: Lattice, extent: Extent, axis: int, count: int) -> tuple[int, int]:
        """The `count` cells along an axis that hold all of the map."""
        ruler, edges = lattice[axis], self.axes[axis]
        (first, last), (low, high) = extent.sure[axis].tolist(), self._limits(lattice)[axis].tolist()
        begins = list(range(max(low, last - count), min(first, high - count) + 1))
        near = max(0.25 * ruler.pitch, 1.5)

        def meets(cell: int, positions: list[int]) -> bool:
            return bool(np.abs(ruler.at(cell) - positions).min() < near)

        tests: list[Callable[[int], bool]] = [
            lambda begin: [begin, begin + count] in (extent.likely[axis].tolist(), [first, last]),
            lambda begin: meets(begin, [0, *edges.begins]) and meets(begin + count, [edges.length, *edges.ends]),
            lambda begin: bool(extent.doubts) and len(begins) == 1,
            lambda begin: abs(ruler.at(begin) + ruler.at(begin + count) - edges.length) < near,
        ]
        for test in tests:
            if len(passing := list(filter(test, begins))) == 1:
                return passing[0], passing[0] + count
        rows, columns = np.ptp(extent.likely, axis=1).tolist()
        told = "x".join(map(str, self.grid or ()))
        raise PitwiError(f"--grid says {told}, but the map looks like {rows}x{columns}: correct it, or crop the margin")


def _anchors(axes: tuple[Axis, Axis]) -> Floats:
    """(anchors, 2): points (y, x) near edges, which is where lattices differ."""
    rng, points = np.random.default_rng(0), []
    for k, axis in enumerate(axes):
        rows, along = np.nonzero(axis.edges > min(12, axis.edges.max() // 2))
        if len(rows):
            weights = np.minimum(axis.edges[rows, along], 64).cumsum()
            chosen = weights.searchsorted(
                (np.arange(ANCHORS // 2) + rng.random(ANCHORS // 2)) / (ANCHORS // 2) * weights[-1]
            )
            jitter = rng.choice([-1, 1], len(chosen)) * rng.uniform(0.5, 2 + axis.length / 60, len(chosen))
            line = rows[chosen]
            first, last = along[rows.searchsorted(line)], along[rows.searchsorted(line, "right") - 1]
            places = along[chosen] + jitter
            places = np.where((places < first) | (places > last), places - 2 * jitter, places)  # Keep off the margin.
            pair = [places.clip(0, axis.length - 1), axis.rows[rows[chosen]] + 0.5]
            points.append(np.stack(pair[::-1] if k else pair, axis=1))
    return np.concatenate(points) if points else np.zeros((0, 2))


def _square(lattice: Lattice) -> bool:
    return 0.93 < lattice.rows.pitch / lattice.columns.pitch < 1.075


def _least(lattices: list[Lattice], score: Score) -> Lattice:
    """The first lattice that no later one clearly beats."""
    scores = np.array([score(lattice) for lattice in lattices])
    return lattices[int((scores <= scores.min() + 0.03).argmax())]


def _nudged(ruler: Ruler, cells: Ints, step: float) -> Iterator[Ruler]:
    """The ruler moved by a step at its first cell, at its last, or at both."""
    first, span = int(cells.min()), int(np.ptp(cells)) + 1
    for near, far in ((1, 1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)):
        pitch = ruler.pitch + (far - near) * step / span
        yield Ruler(float(ruler.at(first)) + near * step - first * pitch, pitch)


def _middle(cells: Ints) -> Ints:
    """A box that surely lies within the map, given (2, n) cells of which most do."""
    if not cells.size:
        raise PitwiError(f"cannot find a grid in this picture: {ASK}")
    box = np.quantile(cells, [0.4, 0.6], axis=1, method="nearest").T
    return box + np.array([0, 1])
