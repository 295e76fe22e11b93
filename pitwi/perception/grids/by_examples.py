"""Choose the lattice whose cells look most like the example sprites, taken as one set without their labels."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.perception.grids.extent import ALIKE, Extent, Survey
from pitwi.perception.grids.lattice import Lattice, contrast, distances, sprite_glimpses
from pitwi.perception.grids.rulers import GridAxis
from pitwi.perception.grids.search import Search, best, least
from pitwi.perception.readers.likeness import View, renditions

NEAR = 15.0  # grey levels


class ByExamples:
    """The lattices that fit the examples best, coarsest first."""

    def __init__(self, search: Search, examples: Sequence[Pixels]) -> None:
        self._search, self._examples, self._sprites = search, examples, sprite_glimpses(examples)
        score = cache(lambda lattice: _score(self._misfits(lattice)))
        tied = best(search.families, score)
        self._lattices = [*sorted(filter(self._whole_sprites, tied), key=score)[:1], *tied][:4]
        self._polished = cache(self._polish)

    @property
    def fit_well(self) -> bool:
        """Whether many cells are very near an example, or most are near one and the cells fill the picture."""
        if self.share_within(NEAR) > 0.4:
            return True
        return self.share_within(ALIKE) > 0.7 and bool(np.ptp(self._search.flush(self._lattices[0]), axis=1).all())

    def share_within(self, distance: float) -> float:
        """The share of the sampled cells that are this near to an example, under the best lattice."""
        return float((self._misfits(self._polished(self._lattices[0])) < distance).mean()) if self._lattices else 0.0

    def extents(self) -> Iterator[Extent]:
        search = self._search
        for lattice in map(self._polished, self._lattices):
            cells, misfits = lattice.cells(search.anchors), self._misfits(lattice)
            good = (misfits < ALIKE) & (misfits <= np.median(misfits) + 3)
            if good.any():
                view = View(max(round(lattice.rows.pitch), 1), max(round(lattice.columns.pitch), 1))
                sprites = sprite_glimpses([each for sprite in self._examples for each in renditions(sprite, view)])
                survey = Survey(search.canvas, lattice, sprites, search.limits(lattice), search.flush(lattice))
                yield survey.extent(cells[:, good])

    def _whole_sprites(self, lattice: Lattice) -> bool:
        """Whether many cells match an example's drawing, or few are flat. Only flat parts of cells fit as well."""
        glimpses = self._search.canvas.glimpses(lattice, lattice.cells(self._search.anchors))
        drawing = contrast(glimpses)
        matched = (drawing > 8) & (self._misfits(lattice) < 0.5 * drawing)
        return bool(matched.mean() > 0.25 or (drawing > 8).mean() > 0.7)

    def _nearest(self, lattice: Lattice, cells: Ints) -> Floats:
        return distances(self._search.canvas.glimpses(lattice, cells), self._sprites).min(1)

    def _misfits(self, lattice: Lattice) -> Floats:
        """(anchors,): how far the cell at each anchor is from any example. It is infinite off the picture."""
        cells, limits = lattice.cells(self._search.anchors), self._search.limits(lattice)
        inside = ((limits[:, :1] <= cells) & (cells < limits[:, 1:])).all(0)
        return np.where(inside & (np.ptp(limits, axis=1).prod() > 1), self._nearest(lattice, cells), np.inf)

    def _polish(self, lattice: Lattice) -> Lattice:
        """Shift and stretch a lattice for as long as its cells come clearly closer to the examples."""
        cells = lattice.cells(self._search.anchors[self._misfits(lattice) < 1.5 * ALIKE])
        for share, axis in product((0.06, 0.03, 0.03, 0.015), (0, 1)) if cells.size else ():
            rulers = _nudged(lattice[axis], cells[axis], share * lattice[axis].pitch)
            moved = [Lattice(lattice.rows, ruler) if axis else Lattice(ruler, lattice.columns) for ruler in rulers]
            lattice = least([lattice, *moved], lambda each: _score(self._nearest(each, cells)))
        return lattice


def _score(misfits: Floats) -> float:
    """From how much better than nothing the cells fit, so that among poor fits a small lead counts."""
    return float(-2 * np.log(0.05 + np.log(40 / (4 + np.minimum(misfits, 36))).mean()))


def _nudged(ruler: GridAxis, cells: Ints, step: float) -> Iterator[GridAxis]:
    """The ruler moved by a step at its first cell, at its last, or at both."""
    first, span = int(cells.min()), int(np.ptp(cells)) + 1
    for near, far in ((1, 1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)):
        pitch = ruler.pitch + (far - near) * step / span
        yield GridAxis(float(ruler.at(first)) + near * step - first * pitch, pitch)
