"""Label rates for each cell of a map, from counts that are too few to take at face value."""

import numpy as np
from scipy.special import gammaln, softmax

from pitwi.arrays import Floats, Ints

STRENGTHS = np.array([0.1, 0.4, 1.5, 6, 25, 100, 1e4, 1e4, 1e4])[:, None, None]
"""Gamma priors on a region's ratio of seen to expected, from "regions differ utterly" to "not at all".

The last is repeated to give it more weight, since chance differences would send a planner astray.
"""
REGIONS = [(0, 4), (4, 0), (0, 2), (2, 0), (0, 1), (1, 0), (3, 3), (1, 1)]
"""Rows and columns of a region, where 0 spans the map: bands, lines, neighbourhoods and cells."""


def cell_rates(counts: Floats, exposure: Floats, base: Floats, terrain: Ints, shape: tuple[int, int]) -> Floats:
    """(cells, labels): label rates, refined from the base rates region by region, from coarse to fine.

    Args:
        counts: (cells, labels) sightings.
        exposure: (cells, labels) the occasions on which a sighting was possible.
        base: (labels,) the rates over the whole map.
        terrain: the labels that exclude each other, so that their rates have a fixed sum.
    """
    rows, columns = np.divmod(np.arange(len(counts)), shape[1])
    regions = [rows // (height or shape[0]) * shape[1] + columns // (width or shape[1]) for height, width in REGIONS]

    def refined(partitions: list[Ints]) -> Floats:
        rates = np.tile(base, (len(counts), 1))
        for region in partitions:
            rates *= _ratios(counts, rates * exposure, region)
            rates[:, terrain] /= rates[:, terrain].sum(1, keepdims=True)
        return rates

    # Cells with the same usual terrain form regions too: a door is not looked for in a wall that never moves.
    return refined([refined(regions[-4:])[:, terrain].argmax(1), *regions])


def _ratios(counts: Floats, expected: Floats, region: Ints) -> Floats:
    """(cells, labels): each region's ratio of seen to expected, shrunk by empirical Bayes (gamma-Poisson)."""
    region = np.unique(region, return_inverse=True)[1]
    seen, due = (np.stack([np.bincount(region, column) for column in table.T], 1) for table in (counts, expected))
    shapes, scales = STRENGTHS + seen, STRENGTHS + due
    fits = gammaln(shapes) - gammaln(STRENGTHS) + STRENGTHS * np.log(STRENGTHS) - shapes * np.log(scales)
    return (softmax(fits.sum(1, keepdims=True), axis=0) * shapes / scales).sum(0)[region]
