"""Our entries in the group `pitwi.predictors`. Each picks the library that suits a domain's geometry."""

from typing import Any

from pitwi.geometry import Geometry
from pitwi.learning import LibrarySpec
from pitwi.patterns.calibrated.library import CalibratedLibrary
from pitwi.patterns.context.library import ContextLibrary, ContextSettings
from pitwi.patterns.mixture.library import MixtureLibrary, MixtureSettings
from pitwi.patterns.period import PeriodLibrary
from pitwi.patterns.shapes import Corner, Cross, Shape, aliases_of
from pitwi.patterns.tiles import tile_library
from pitwi.protocols import Library
from pitwi.settings import Settings
from pitwi.task import Legend


class _Factory:
    def __init__(self, **settings: Any) -> None:
        """Which keys are valid depends on the geometry, so each library parses them from its `LibrarySpec`."""


class Mixture(_Factory):
    """The paper's gated mixture of experts, over tiles, crosses or corners."""

    def library(self, legend: Legend, geometry: Geometry, learning: LibrarySpec) -> Library:
        shape: Shape
        if corners := [family for family in geometry.families if family.turns and family.places == 3]:
            shape = Corner(corners[0].groups((0, 0)))  # Pieces are the same in every task.
        elif geometry.grid and not geometry.tiled:
            shape = Cross(aliases=aliases_of(geometry.covers))
        else:
            return _tiles(legend, geometry, learning)
        settings = MixtureSettings.parse({**geometry.paper_constants, **learning.settings}, "predictor")
        return MixtureLibrary(shape, legend, settings, learning)


class Calibrated(_Factory):
    """Our predictors, whose probabilities the risk of a plan is computed from."""

    def library(self, legend: Legend, geometry: Geometry, learning: LibrarySpec) -> Library:
        if geometry.families:
            return CalibratedLibrary(geometry.families, legend, learning)
        if geometry.grid and not geometry.tiled:
            return ContextLibrary(legend, ContextSettings.parse(learning.settings, "predictor"), learning.learn)
        return _tiles(legend, geometry, learning)


def _tiles(legend: Legend, geometry: Geometry, learning: LibrarySpec) -> Library:
    if not geometry.grid:  # There is nothing to learn from, and so nothing to set but what a method presets.
        Settings.parse({key: value for key, value in learning.settings.items() if key != "reweight"}, "predictor")
        return Library()
    if geometry.period:
        return tile_library(legend, geometry.period, geometry.covers, learning)
    return PeriodLibrary(legend, geometry.covers, learning)
