"""Rebuild a picture from sprites, and find the cells that the rebuilt picture does not explain.

A sample is explained if it lies within the range of the rebuilt samples around it, which allows for blur and for a
grid that is a fraction off. Grid lines are allowed where the whole picture has them.
"""

from functools import cached_property

import numpy as np

from pitwi.arrays import Bools, Floats, Ints, Pixels
from pitwi.perception.grids.lattice import Lattice
from pitwi.perception.grids.mosaic import Mosaic, nearest
from pitwi.perception.grids.rulers import GridAxis

# Differences are in grey levels of 255.
EXACT = 2  # what rounding alone causes
SPOT = 12  # the least difference in one sample that counts
SHADE = 4  # the least difference in a cell's mean colour that counts
RINGING = 0.2  # the share of an edge's contrast that JPEG and sharpening filters spread around it
SMEAR = 3.0  # pixels over which JPEG spreads a colour
TYPICAL = 0.4  # This quantile of the cells' differences is the picture's noise: most cells must be known sprites.
NOISE = 2.5  # how many times the noise a cell may differ
RIM_WEIGHT = 0.3  # Rims only choose between sprites whose insides are alike, since grid lines may cover them.
LINE_SLACK = 1.5  # Scaling makes some grid lines this much stronger than the typical strong one.
COMMON = 3  # sprites between whose copies grid lines are measured


class Rebuild:
    """A mosaic beside its copy made of sprites (count, 3, side, side).

    Attributes:
        choice: (rows, columns) the sprite nearest to each cell.
    """

    def __init__(self, mosaic: Mosaic, sprites: Pixels) -> None:
        self.mosaic, self.sprites = mosaic, sprites
        weights = np.pad(np.ones((mosaic.side - 2 * mosaic.rim,) * 2, np.float32), mosaic.rim).clip(RIM_WEIGHT)
        self.choice, self._distance = nearest(mosaic.cells, sprites, weights)
        self._planes = mosaic.tiled(sprites, self.choice)

    def realigned(self) -> Lattice:
        """The lattice shifted and stretched to where the rebuilt luma fits best: one step of Lucas-Kanade."""
        mosaic, rulers = self.mosaic, []
        if not self._distance.any():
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
        mosaic, lossy = self.mosaic, self._lossy()
        if not self._distance.any():
            return np.zeros(mosaic.shape, bool)
        lines = self._grid_lines()
        spot, contrast = np.zeros((2, *mosaic.shape), np.int16)
        for channel, (seen, rebuilt) in enumerate(zip(mosaic.planes, self._planes, strict=True)):
            reach = int(np.ceil(SMEAR * mosaic.side / mosaic.pitch)) if channel else 1
            low, high = (_around(rebuilt, reach, pick).astype(np.int16) for pick in (np.minimum, np.maximum))
            if not channel and not lossy.all():
                exact = (~lossy).repeat(mosaic.side, 0).repeat(mosaic.side, 1)
                np.copyto(low, rebuilt, where=exact)
                np.copyto(high, rebuilt, where=exact)
            for band, ground, change in lines:
                for axis, count in enumerate(mosaic.shape):
                    for bound, pick in ((low, np.minimum), (high, np.maximum)):
                        # A line covers any share of a sample, so it is between these two however opaque it is.
                        step, view, at = int(pick.reduce(change[channel])), np.moveaxis(bound, axis, 0), np.tile(band, count)
                        view[at] = pick(view[at] + step, int(ground[channel]) + step)
            beyond = np.maximum(low - seen, seen - high)
            outer = mosaic.rim + 1  # The margin and any frame bleed into the map's outer edge.
            beyond[:outer] = beyond[-outer:] = beyond[:, :outer] = beyond[:, -outer:] = 0
            spot = np.maximum(spot, self._most(beyond))
            contrast = np.maximum(contrast, self._most(high) + self._most(-low))
        contrast *= lossy
        means = mosaic.inside(self.sprites).mean(-1)
        shade = np.abs(mosaic.insides.mean(-1) - means[self.choice]).max(-1)
        # The smaller a cell, the more its neighbours tint it.
        spot, shade = spot - RINGING * contrast, shade - (RINGING / 5 + 1 / mosaic.pitch) * contrast
        noise = [NOISE * max(np.quantile(values, TYPICAL), 0) for values in (spot, shade)]
        return (spot > SPOT + min(noise[0], 2 * SPOT)) | (shade > SHADE + min(noise[1], 4 * SHADE))

    def _lossy(self) -> Bools:
        """(rows, columns): false for the cells of a sprite that the picture shows exactly, in most of its cells."""
        copies = np.bincount(self.choice.ravel(), self._distance.ravel() < EXACT / 4)
        exact = copies > 0.5 * np.bincount(self.choice.ravel())
        # A flat sprite is exact in a JPEG too, away from edges.
        borders = np.zeros(self.mosaic.shape, bool)
        borders[1:] = self.choice[1:] != self.choice[:-1]
        borders[:, 1:] |= self.choice[:, 1:] != self.choice[:, :-1]
        clean = self.mosaic.aligned and borders.any() and np.median(self._distance[borders]) < EXACT / 4
        return ~(exact & clean)[self.choice]

    def _grid_lines(self) -> list[tuple[Bools, Floats, Floats]]:
        """For each common sprite with lines between its copies: which samples of a side they may cover, the sprite's
        colour there (3,), and their least and greatest change to it (3, 2)."""
        mosaic, found = self.mosaic, []
        reach = min(mosaic.rim + 1, mosaic.side // 2)
        for sprite in np.argsort(-np.bincount(self.choice.ravel()))[:COMMON].tolist():
            changes, grounds = [], []
            for axis in (0, 1):
                own = np.moveaxis(self.choice == sprite, axis, 0)
                lines, along = np.nonzero(own[1:] & own[:-1])
                if not len(lines):
                    continue
                lines, along = lines[:: len(lines) // 4000 + 1], along[:: len(lines) // 4000 + 1]
                cells = mosaic.cells.transpose(1, 0, 2, 4, 3) if axis else mosaic.cells
                drawn = self.sprites[sprite].swapaxes(1, 2) if axis else self.sprites[sprite]
                ground = _across(drawn, drawn, reach)
                change = _across(cells[lines, along], cells[lines + 1, along], reach) - ground
                # A grid line runs from end to end, unlike a wall. Scaling may have dropped some of them.
                weakest = np.full(len(own), np.inf)
                np.minimum.at(weakest, lines, np.abs(change).max((1, 2)))
                strong = weakest[lines] >= np.quantile(weakest[lines], 0.75, method="lower")
                whole = np.abs(change).max((1, 2)) <= 2 * weakest[lines] + SPOT
                changes.append(np.median(change[strong & whole], axis=0))
                grounds.append(ground)
            if changes and (covered := (np.abs(changes) > SHADE).any((0, 1))).any():
                band = np.zeros(mosaic.side, bool)
                band[np.arange(-reach, reach)[covered]] = True
                extremes = np.stack([np.min(changes, (0, 2)).clip(max=0), np.max(changes, (0, 2)).clip(0)], axis=1)
                band |= np.roll(band, 1) | np.roll(band, -1)
                found.append((band, np.mean(grounds, (0, 2)), LINE_SLACK * extremes))
        return found

    def _most(self, plane: np.ndarray) -> Ints:
        """(rows, columns): the largest sample of each cell."""
        (rows, columns), side = self.mosaic.shape, self.mosaic.side
        return plane.reshape(rows, side, -1).max(1).T.reshape(columns, side, rows).copy().max(1).T


def _across(above: Pixels, below: Pixels, reach: int) -> Floats:
    """(..., 3, 2 * reach): the mean colours across the border between cells (..., 3, side, side), clear of corners."""
    both = np.concatenate([above[..., -reach:, :], below[..., :reach, :]], axis=-2)
    quarter = both.shape[-1] // 4
    return both[..., quarter:-quarter].mean(-1, dtype=np.float32)


def _around(plane: Pixels, reach: int, pick: np.ufunc) -> Pixels:
    """The least or the greatest sample within `reach` of each."""
    for _ in range(reach):
        for axis in (0, 1):
            lines, plane = np.moveaxis(plane, axis, 0), plane.copy()
            picked = np.moveaxis(plane, axis, 0)
            pick(picked[1:], lines[:-1], out=picked[1:])
            pick(picked[:-1], lines[1:], out=picked[:-1])
    return plane
