"""The lattices that a picture's edges propose, and the search for the best of them under some score."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import product

import numpy as np
from PIL import Image

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.perception.grids.lattice import Canvas, Lattice
from pitwi.perception.grids.margins import map_window
from pitwi.perception.grids.rulers import SAME_PITCH, Axis, GridAxis

Grid = tuple[int, int]
Score = Callable[[Lattice], float]
"""A logarithm, and the lower the better."""
Families = list[list[GridAxis]]
"""Along one axis, the rulers of each likely pitch."""

ANCHORS = 36  # places along each axis at which a lattice is judged
POINTS = 25 * ANCHORS  # and at which a rebuilt picture is
LIKELIEST = 6  # pitches along each axis that are tried for cells that are not square
FEW = 3  # sizes that are refined, where not all are
MAX_FEW_CELLS = 8  # Up to this many cells may not repeat enough to show their pitch.
FLUSH = 0.13  # cells by which a map may miss the window's edge
CLEAR = 0.03  # the least gain in score that is no noise


class Search:
    """What the edges of one picture say, whatever its legend.

    Attributes:
        window: (2, 2) the rows and the columns of pixels that are left without the sure margins.
        edge_points: (points, 2) places (y, x) beside edges, as many as the edges are strong.
        anchors: the few of them whose cells stand for all in a quick score.
    """

    def __init__(self, pixels: Pixels, grid: Grid | None) -> None:
        self.pixels, self.grid, self.window = pixels, grid, map_window(pixels)
        self.axes = rows, columns = Axis(pixels.swapaxes(0, 1), self.window[::-1]), Axis(pixels, self.window)
        self.edge_points = np.concatenate([rows.beside_edges(POINTS)[:, ::-1], columns.beside_edges(POINTS)])
        self.anchors = self.edge_points[POINTS // ANCHORS // 2 :: POINTS // ANCHORS]

    @cached_property
    def image(self) -> Image.Image:
        return Image.fromarray(self.pixels)

    @cached_property
    def canvas(self) -> Canvas:
        return Canvas(self.image)

    @cached_property
    def families(self) -> list[Families]:
        """The candidates for the rows, and for the columns."""
        pitches = [axis.pitches() for axis in self.axes]
        families, grid = [], self.grid
        for k, axis in enumerate(self.axes):
            own = pitches[k]
            borrowed = [p for p in pitches[1 - k][:LIKELIEST] if is_new(p, own) and p <= axis.length]
            laid = [axis.rulers(pitch) for pitch in own + borrowed]
            length = float(np.ptp(self.window[k]))
            few = [n for n in range(1, MAX_FEW_CELLS + 1) if n <= FEW or is_new(length / n, own + borrowed)]
            laid += [axis.spanning(count) for count in ([grid[k]] if grid else few)]
            families.append([rulers for rulers in laid if rulers])
        return families

    def limits(self, lattice: Lattice) -> Ints:
        """(2, 2): the box of cells that lie in the picture."""
        return np.array([ruler.limits(axis.length) for ruler, axis in zip(lattice, self.axes, strict=True)])

    def in_window(self, lattice: Lattice) -> Floats:
        """(2, 2): the window, measured in cells."""
        return np.array([(ends - r.origin) / r.pitch for r, ends in zip(lattice, self.window, strict=True)])

    def flush(self, lattice: Lattice) -> Ints:
        """(2, 2): the box of cells that fill the window. It is empty along an axis where they do not fit it exactly."""
        cells = self.in_window(lattice)
        return cells.round().astype(int) * (np.abs(cells - cells.round()) < FLUSH).all(1, keepdims=True)


def is_new(pitch: float, known: Sequence[float]) -> bool:
    return all(abs(pitch - other) > SAME_PITCH * other for other in known)


def ranked(families: Sequence[Families], score: Score, quick: bool = False) -> dict[Lattice, float]:
    """The best lattice of each likely cell size, with its score, lowest first. `quick` tries a few square sizes."""

    def first(pair: tuple[list[GridAxis], ...]) -> Lattice:
        return Lattice(pair[0][0], pair[1][0])

    def likeliest(pairs: Iterable[tuple[list[GridAxis], ...]]) -> list[tuple[list[GridAxis], ...]]:
        return sorted(pairs, key=lambda pair: score(first(pair)))[:FEW]

    pairs = [pair for pair in product(*families) if first(pair).square]
    if quick:
        pairs = likeliest(pairs)
    else:
        mixed = product(*(laid[:LIKELIEST] + laid[-MAX_FEW_CELLS:] for laid in families))
        pairs += likeliest(pair for pair in mixed if not first(pair).square)
        pairs += product(*(laid[:1] + laid[-1:] for laid in families))
    found = []
    for rows, columns in pairs:
        lattice = first((rows, columns))
        for _ in range(2):
            lattice = least([Lattice(ruler, lattice.columns) for ruler in rows], score)
            lattice = least([Lattice(lattice.rows, ruler) for ruler in columns], score)
        found.append(lattice)
    return {lattice: score(lattice) for lattice in sorted(found, key=score) if np.isfinite(score(lattice))}


def least(lattices: list[Lattice], score: Score) -> Lattice:
    """The first lattice that no later one clearly beats."""
    scores = np.array([score(lattice) for lattice in lattices])
    return lattices[int((scores <= scores.min() + CLEAR).argmax())]
