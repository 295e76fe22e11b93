"""A grid laid over a picture, and coarse glimpses of its cells by which to judge it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.perception.grids.rulers import GridAxis
from pitwi.perception.readers.likeness import TONES

SIDE = 6  # patches along a side of a glimpse
INSIDE = np.linspace(0.13, 0.87, SIDE + 1)  # their borders within a cell, clear of grid lines
GAPS = (0.0, 0.06, 0.12)  # shares of a cell that a grid line between sprites may take
MAX_SUMMED = 2_000_000  # pixels: a larger picture is reduced first


class Lattice(NamedTuple):
    """An endless grid: which of its cells belong to the map is settled apart."""

    rows: GridAxis
    columns: GridAxis

    @property
    def area(self) -> float:
        return self.rows.pitch * self.columns.pitch

    @property
    def square(self) -> bool:
        return 0.93 < self.rows.pitch / self.columns.pitch < 1.075

    def coarseness(self) -> tuple[bool, int]:
        """A sort key that puts square cells first, and then large ones. Sizes within a few percent are equal."""
        return not self.square, -round(4 * np.log(self.area))

    def cells(self, points: Floats) -> Ints:
        """(2, points): the row and the column of each (y, x)."""
        return np.array([self.rows.cells(points[:, 0]), self.columns.cells(points[:, 1])])


class Placement(NamedTuple):
    """A box (2, 2) of a lattice's cells: for rows and for columns, the first and one past the last."""

    lattice: Lattice
    box: Ints

    @classmethod
    def laid(cls, lattice: Lattice) -> "Placement":
        """The cells between the long edges at which the lattice was laid."""
        return cls(lattice, np.array([[0, ruler.cells_laid] for ruler in lattice]))

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = np.ptp(self.box, axis=1).tolist()
        return rows, columns

    def __str__(self) -> str:
        return "{}x{}".format(*self.shape)


class Canvas:
    """A picture as summed-area tables, so that a glimpse costs the same for a cell of any size."""

    def __init__(self, image: Image.Image) -> None:
        self._factor = int(np.ceil(np.sqrt(image.width * image.height / MAX_SUMMED)))
        pixels = np.asarray(image.reduce(self._factor))
        self._sums = sums = np.zeros((pixels.shape[0] + 1, pixels.shape[1] + 1, 4))
        sums[1:, 1:, :3] = pixels @ TONES
        sums[..., 3] = np.square(sums[..., 0])
        for row in range(1, len(sums)):
            sums[row] = sums[row].cumsum(0) + sums[row - 1]

    def glimpses(self, lattice: Lattice, cells: Ints) -> Floats:
        """(cells, patches, 4): each patch's luma, its two chromas and its roughness, for (2, cells) cells."""
        ys, xs = (ruler.at(along[:, None] + INSIDE) / self._factor for ruler, along in zip(lattice, cells, strict=True))
        height, width = self._sums.shape[:2]
        ys, xs = ys.clip(0, height - 1.001), xs.clip(0, width - 1.001)
        top, left = ys.astype(int), xs.astype(int)
        down, right = (ys - top)[:, :, None, None], (xs - left)[:, None, :, None]
        at, sums = top[:, :, None] * width + left[:, None, :], self._sums.reshape(-1, 4)
        a, b, c, d = (sums.take(at + offset, axis=0) for offset in (0, 1, width, width + 1))
        a += (b - a) * right
        a += (c + (d - c) * right - a) * down
        areas = np.maximum(np.diff(ys)[:, :, None] * np.diff(xs)[:, None, :], 1e-3)
        means = np.diff(np.diff(a, axis=1), axis=2) / areas[..., None]
        means[..., 3] = 0.5 * np.sqrt(np.maximum(means[..., 3] - np.square(means[..., 0]), 0))
        return means.reshape(len(means), SIDE * SIDE, 4)


def sprite_glimpses(sprites: Sequence[Pixels]) -> Floats:
    """(glimpses, patches, 4): example sprites as they show in a cell, alone or between grid lines."""
    glimpses = []
    for sprite in sprites:
        canvas = Canvas(Image.fromarray(sprite))
        for line in GAPS:
            rulers = (GridAxis(-line / 2 * side / (1 - line), side / (1 - line)) for side in sprite.shape[:2])
            glimpses.append(canvas.glimpses(Lattice(*rulers), np.zeros((2, 1), int)))
    return np.concatenate(glimpses)


def distances(these: Floats, those: Floats) -> Floats:
    """(these, those): the root mean square differences between glimpses, in grey levels."""
    one, other = these.reshape(len(these), these.shape[1] * 4), those.reshape(len(those), -1)
    squares = np.vecdot(one, one)[:, None] + np.vecdot(other, other) - 2 * one @ other.T
    return np.sqrt(np.maximum(squares, 0) / these.shape[1])


def contrast(glimpses: Floats) -> Floats:
    """(cells,): how far each glimpse is from a flat colour."""
    return np.sqrt(glimpses[..., :3].var(1).sum(-1) + np.square(glimpses[..., 3]).mean(1))
