"""The library of a tile map whose period is known, of either kind."""

from collections.abc import Collection, Mapping

import numpy as np

from pitwi.geometry import Family
from pitwi.learning import LibrarySpec
from pitwi.patterns.calibrated.library import CalibratedLibrary
from pitwi.patterns.mixture.library import MixtureLibrary, MixtureSettings
from pitwi.patterns.shapes import Tile, aliases_of, slots
from pitwi.protocols import Library
from pitwi.task import Legend


def tile_library(
    legend: Legend, period: tuple[int, int], covers: Mapping[int, Collection[int]], learning: LibrarySpec
) -> Library:
    """The paper's library or ours, as `learning` says. `covers` is that of a `Geometry`."""
    if learning.kind == "mixture":
        shape = Tile(period, aliases=aliases_of(covers))
        return MixtureLibrary(shape, legend, MixtureSettings.parse(learning.settings, "predictor"), learning)
    family = Family("tile", np.arange(period[0] * period[1]).reshape(period), lambda grid: slots(grid, period))
    return CalibratedLibrary([family], legend, learning, covers)
