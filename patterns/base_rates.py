"""The ensemble's null hypothesis: cells are independent, and only the labels' frequencies can be learned."""

from typing import Any

import numpy as np

from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.errors import PitwiError
from pitwi.patterns.steering import SteeringPredictor
from pitwi.patterns.stored import Count
from pitwi.protocols import Library, Predictor
from pitwi.settings import Settings
from pitwi.task import Legend, Task
from pitwi.world import WorldModel

FADING = 0.9  # What is left of a sighting after one more episode. A few maps are enough to know the frequencies.


class _Stored(Settings):
    sightings: list[Count]


class BaseRateLibrary(Library):
    """Counts the labels revealed. Where it leads, richer members would only steer by their noise."""

    def __init__(self, legend: Legend) -> None:
        self._sightings: Floats = np.zeros(len(legend))

    def predictor(self, task: Task) -> Predictor:
        return _Constant(self._sightings + 1 / len(self._sightings)) if self._sightings.any() else Predictor()

    def learn(self, world: WorldModel, predictor: Predictor, rng: np.random.Generator, success: bool) -> None:
        found = np.bincount(world.revealed[world.revealed != UNKNOWN], minlength=len(self._sightings))
        self._sightings = FADING * self._sightings + found

    def dump(self, memory: bool = False) -> dict[str, Any]:
        return {"sightings": self._sightings.tolist()}

    def load(self, state: dict[str, Any]) -> None:
        if len(sightings := _Stored.parse(state).sightings) != len(self._sightings):
            raise PitwiError(f"sightings: expected {len(self._sightings)} numbers")
        self._sightings = np.array(sightings)


class _Constant(SteeringPredictor):
    def __init__(self, counts: Floats) -> None:
        self._rates = counts / counts.sum()

    def probabilities(self, world: WorldModel, variables: Ints) -> Floats:
        return np.tile(self._rates, (len(variables), 1))
