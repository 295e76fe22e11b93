"""Rebuild a picture from sprites, and find the cells that the rebuilt picture does not explain.

A sample is explained if it lies within the range of the rebuilt samples around it, which allows for blur and for a
grid that is a fraction off. Grid lines are allowed where the whole picture has them.
"""

from functools import cached_property

import numpy as np

from pitwi.arrays import Bools, Ints, Pixels
from pitwi.perception.grids.borders import GridLines, grid_lines
from pitwi.perception.grids.lattice import Lattice
from pitwi.perception.grids.mosaic import Mosaic, nearest
from pitwi.perception.grids.rulers import GridAxis

# Differences are in grey levels of 255.
EXACT = 0.5  # what rounding alone causes
SPOT = 12  # the least difference in one sample that counts
SHADE = 4  # the least difference in a cell's mean colour that counts
RINGING = 0.2  # the share of an edge's contrast that JPEG and sharpening filters spread around it
MARGIN_CONTRAST = 128  # assumed between an outer cell and the margin, which is not rebuilt
CROSSTALK = 0.25  # the share of an edge in one of luma and chromas that clipping passes to the others
SMEAR = 3.0  # pixels over which JPEG spreads a colour
TYPICAL = 0.4  # This quantile of the cells' differences is the picture's noise: most cells must be known sprites.
NOISE = 2.5  # how many times the noise a cell may differ
RIM_WEIGHT = 0.3  # Rims only choose between sprites whose insides are alike, since grid lines may cover them.
CLEARLY = 0.4  # A cell clearly shows a sprite if it is this near to it, beside the sprite's distance from others.
COMMON = 3  # sprites between whose copies grid lines are measured


class Rebuild:
    """A mosaic beside its copy made of sprites (count, 3, side, side).

    Attributes:
        choice: (rows, columns) the sprite nearest to each cell.
        distance: (rows, columns) how far it is from the cell, in grey levels.
    """

    def __init__(self, mosaic: Mosaic, sprites: Pixels) -> None:
        self.mosaic, self.sprites = mosaic, sprites
        weights = np.pad(np.ones((mosaic.side - 2 * mosaic.rim,) * 2, np.float32), mosaic.rim).clip(RIM_WEIGHT)
        self.choice, self.distance = nearest(mosaic.cells, sprites, weights)
        self._planes = mosaic.tiled(sprites, self.choice)

    def realigned(self) -> Lattice:
        """The lattice shifted and stretched to where the rebuilt luma fits best: one step of Lucas-Kanade."""
        mosaic, rulers = self.mosaic, []
        if not self.distance.any():
            return mosaic.lattice
        rebuilt = self._planes[0].astype(np.float32)
        error = mosaic.planes[0] - rebuilt
        for axis, (ruler, (first, last)) in enumerate(zip(mosaic.lattice, mosaic.box.tolist(), strict=True)):
            lines, errors = np.moveaxis(rebuilt, axis, 0), np.moveaxis(error, axis, 0)
            slope = (lines[2:] - lines[:-2]) / 2
            ends = np.linspace([1, 0], [0, 1], len(lines))[1:-1]  # how much each end's shift moves each line
            normal = ends.T * np.vecdot(slope, slope) @ ends
            normal += (1 + 0.02 * normal.trace()) * np.eye(2)  # An end without edges near it stays where it is.
            shifts = np.linalg.solve(normal, -ends.T @ np.vecdot(slope, errors[1:-1])).clip(-1.5, 1.5)
            begin, end = ruler.at(np.array([first, last]) + shifts / mosaic.side).tolist()
            rulers.append(GridAxis.between(begin, end, first, last))
        return Lattice(*rulers)

    @cached_property
    def unexplained(self) -> Bools:
        """(rows, columns): the cells with a spot or a shade that their sprite, blur and grid lines do not explain."""
        mosaic, lossy = self.mosaic, not self.exact
        if not self.distance.any():
            return np.zeros(mosaic.shape, bool)
        lines = self._grid_lines()
        spots, contrasts = np.zeros((2, 3, *mosaic.shape), np.float32)
        for channel, (seen, rebuilt) in enumerate(zip(mosaic.planes, self._planes, strict=True)):
            reach = int(np.ceil(SMEAR * mosaic.side / mosaic.pitch)) if channel and lossy else int(lossy)
            low, high = (_around(rebuilt, reach, pick).astype(np.int16) for pick in (np.minimum, np.maximum))
            for line in lines:
                line.widen(low, high, channel)
            beyond = np.maximum(low - seen, seen - high)
            outer = mosaic.rim + 1  # The margin and any frame bleed into the map's outer edge.
            beyond[:outer] = beyond[-outer:] = beyond[:, :outer] = beyond[:, -outer:] = 0
            spots[channel], contrasts[channel] = self._most(beyond), (self._most(high) + self._most(-low)).clip(max=255)
        inner = contrasts[0, 1:-1, 1:-1].copy()
        contrasts[0] = contrasts[0].clip(MARGIN_CONTRAST)
        contrasts[0, 1:-1, 1:-1] = inner
        contrasts = lossy * np.maximum(contrasts, CROSSTALK * contrasts.max(0))
        shades = np.abs(mosaic.insides.mean(-1) - mosaic.inside(self.sprites).mean(-1)[self.choice]).transpose(2, 0, 1)
        spot = (spots - RINGING * contrasts).max(0)
        shade = (shades - (RINGING / 5 + 1 / mosaic.pitch) * contrasts).max(0)  # Neighbours tint a small cell most.
        noise = [NOISE * max(np.quantile(values, TYPICAL), 0) for values in (spot, shade)]
        return (spot > SPOT + min(noise[0], 2 * SPOT)) | (shade > SHADE + min(noise[1], 4 * SHADE))

    @cached_property
    def exact(self) -> bool:
        """Whether the picture is an untouched copy of its sprites: every one that it shows has an exact copy."""
        copies = np.bincount(self.choice.ravel(), self.distance.ravel() < EXACT)
        return bool(self.mosaic.aligned and copies[self.choice].all() and copies.sum() > self.choice.size / 2)

    @cached_property
    def has_single(self) -> bool:
        """Whether a sprite clearly shows in just one cell, as a start does. It would fill several of a finer grid."""
        counts = np.bincount(self.choice.ravel(), minlength=len(self.sprites))
        insides = self.mosaic.inside(self.sprites)
        apart = np.sqrt(np.square(insides[:, None] - insides[counts > 1]).mean(-1).sum(-1)).min(1, initial=np.inf)
        single = (counts == 1)[self.choice] & ~self.unexplained
        own = self.choice[single]
        misfit = np.sqrt(np.square(self.mosaic.insides[single] - insides[own]).mean(-1).sum(-1))
        return bool((misfit + SHADE < CLEARLY * apart[own]).any())

    def _grid_lines(self) -> list[GridLines]:
        common = np.argsort(-np.bincount(self.choice.ravel()))[:COMMON].tolist()
        found = (grid_lines(self.mosaic, self.sprites, self.choice, each) for each in common)
        return [lines for lines in found if lines]

    def _most(self, plane: np.ndarray) -> Ints:
        """(rows, columns): the largest sample of each cell."""
        (rows, columns), side = self.mosaic.shape, self.mosaic.side
        return plane.reshape(rows, side, -1).max(1).T.reshape(columns, side, rows).copy().max(1).T


def _around(plane: Pixels, reach: int, pick: np.ufunc) -> Pixels:
    """The least or the greatest sample within `reach` of each."""
    for _ in range(reach):
        for axis in (0, 1):
            lines, plane = np.moveaxis(plane, axis, 0), plane.copy()
            picked = np.moveaxis(plane, axis, 0)
            pick(picked[1:], lines[:-1], out=picked[1:])
            pick(picked[:-1], lines[1:], out=picked[:-1])
    return plane
