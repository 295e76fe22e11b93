"""How a predictor plugin becomes the pattern library of a domain."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from pitwi.geometry import Geometry
from pitwi.protocols import Library, Predictor
from pitwi.task import Legend, Task

if TYPE_CHECKING:
    from pitwi.vlm.client import ModelClient


@runtime_checkable
class LibraryFactory(Protocol):
    """A predictor plugin whose library depends on the domain."""

    def library(self, legend: Legend, geometry: Geometry, learning: LibrarySpec) -> Library:
        """An empty pattern library."""


@dataclass(frozen=True)
class LibrarySpec:
    """What a library is built from."""

    kind: str
    """The predictor's name, which library files record."""
    settings: Mapping[str, Any]
    """The user's `predictor.*` keys."""
    risk: float
    """The accepted chance of a wrong plan. At 0 nothing may be imputed."""
    learn: bool
    """If false the library is frozen, so looks to learn from would be wasted."""
    proposer: Any
    model: ModelClient
    plugin: LibraryFactory | Library | Predictor
    """What the setting `predictor` names."""

    def build(self, legend: Legend, geometry: Geometry) -> Library:
        """The plugin's library for a domain."""
        if isinstance(self.plugin, Library):
            return self.plugin
        if isinstance(self.plugin, Predictor):
            return _Fixed(self.plugin)
        return self.plugin.library(legend, geometry, self)


class _Fixed(Library):
    """Gives every episode the same predictor, and learns nothing."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor

    def predictor(self, task: Task) -> Predictor:
        return self._predictor
