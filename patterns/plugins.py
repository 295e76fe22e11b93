"""Our entries in the group `pitwi.predictors`. Each picks the library that suits a domain's geometry."""

from typing import Any

from pitwi.errors import PitwiError
from pitwi.geometry import Geometry
from pitwi.learning import LibrarySpec
from pitwi.patterns.base_rates import BaseRateLibrary
from pitwi.patterns.calibrated.library import CalibratedLibrary
from pitwi.patterns.context.library import ContextLibrary, ContextSettings
from pitwi.patterns.ensemble import EnsembleLibrary
from pitwi.patterns.mixture.library import MixtureLibrary, MixtureSettings
from pitwi.patterns.period import PeriodLibrary
from pitwi.patterns.position.library import PositionLibrary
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


class Tuples(_Factory):
    """A posterior over learned tuples: the tiles of a map, or the pieces of a puzzle."""

    def library(self, legend: Legend, geometry: Geometry, learning: LibrarySpec) -> Library:
        if geometry.families:
            return CalibratedLibrary(geometry.families, legend, learning)
        return _tiles(legend, geometry, learning)


class Position(Settings):
    """Label rates by position, and by what a cell's row, column and neighbours have shown."""

    def library(self, legend: Legend, geometry: Geometry, learning: LibrarySpec) -> Library:
        _require_grid(geometry, learning)
        return PositionLibrary(legend)


class Context(ContextSettings):
    """A small network over the labels revealed around a cell."""

    def library(self, legend: Legend, geometry: Geometry, learning: LibrarySpec) -> Library:
        _require_grid(geometry, learning)
        return ContextLibrary(legend, self, learning.learn)


class Calibrated(Tuples):
    """Ours: what suits the structure that a domain declares or, on a plain grid, an ensemble that finds out."""

    def library(self, legend: Legend, geometry: Geometry, learning: LibrarySpec) -> Library:
        if geometry.grid and not geometry.tiled:
            return Context.parse(learning.settings, "predictor").library(legend, geometry, learning)
        tuples = super().library(legend, geometry, learning)
        if geometry.families or geometry.period or not geometry.grid:
            return tuples
        members = {"tuples": tuples, "position": PositionLibrary(legend), "base_rates": BaseRateLibrary(legend)}
        return EnsembleLibrary(members, geometry.covers)


def _require_grid(geometry: Geometry, learning: LibrarySpec) -> None:
    if not geometry.grid:
        raise PitwiError(f"predictor: {learning.kind} needs a domain whose geometry is a grid")


def _tiles(legend: Legend, geometry: Geometry, learning: LibrarySpec) -> Library:
    if not geometry.grid:  # There is nothing to learn from, and so nothing to set but what a method presets.
        Settings.parse({key: value for key, value in learning.settings.items() if key != "reweight"}, "predictor")
        return Library()
    if geometry.period:
        return tile_library(legend, geometry.period, geometry.covers, learning)
    return PeriodLibrary(legend, geometry.covers, learning)
