"""Label rates by position, corrected by what the episode has revealed in a cell's row, column and neighbours."""

from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.errors import PitwiError
from pitwi.patterns.steering import SteeringPredictor
from pitwi.protocols import Library, Predictor
from pitwi.settings import Settings
from pitwi.task import Legend, Task
from pitwi.world import WorldModel

MAX_SIDE = 64  # In a larger map too few reveals fall on each cell, so only rows, columns and neighbours count.
MAX_SHAPES = 8  # sizes of map whose counts are kept
MAX_SAMPLES = 1000  # reveals of one episode that the weights are fitted to, which bounds the time
FADING = 0.99  # What is left of a sighting after one more episode, so that a world may change.
SINGLE = 1.5  # A label with fewer sightings than this in the episodes that show it is an object, such as a key.
PRIOR_PRECISION = 0.3  # of each weight: a feature may shift a logit by about 2
PRECISION_FADING = 0.9  # The weights correct rates that are themselves still moving, so old fits count less.
ITERATIONS = 20  # of L-BFGS after each episode
TRACE = 1e-5  # No label is impossible, so a reading can always overrule the predictor.
DECIMALS = 5  # What is learned is rounded, so that a library file is short and still exact.

Count = Annotated[float, Field(ge=0, le=1e12)]
Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]


class _StoredMap(Settings):
    shape: tuple[Side, Side]
    episodes: Count
    counts: list[Count]


class _Stored(Settings):
    patterns: Any = None
    sightings: list[Count]
    showings: list[Count]
    weights: list[Annotated[float, Field(ge=-1e4, le=1e4)]]
    precision: list[Count]
    maps: list[_StoredMap] = Field(max_length=MAX_SHAPES)


class PositionLibrary(Library):
    """Counts of labels for each cell, and a softmax regression that takes their rates as its offset.

    The agent chooses its own looks, and neither part is misled by that. A search ends when it finds its object, so
    an object's rate is by episode and not by look. The regression is fitted to the features as they were before
    each reveal, which are what the choice depended on.
    """

    def __init__(self, legend: Legend) -> None:
        labels = len(legend)
        self._sightings, self._showings = np.zeros(labels), np.zeros(labels)  # in cells, and in episodes
        self._weights, self._precision = np.zeros((2, 4 * labels + 1, labels))
        self._maps: dict[tuple[int, int], tuple[float, Floats]] = {}  # episodes, and (cells, labels) counts
        self._offsets = lru_cache(1)(self._log_rates)

    def predictor(self, task: Task) -> Predictor:
        if not self._sightings.any():
            return Predictor()
        return PositionPredictor(self._offsets(task.shape), self._weights, task.shape)

    def learn(self, world: WorldModel, predictor: Predictor, rng: np.random.Generator, success: bool) -> None:
        variables = np.array([v for v in dict.fromkeys(world.changes) if world.revealed[v] != UNKNOWN], int)
        labels, shape = world.revealed[variables], world.task.shape
        if len(variables) and self._sightings.any():
            self._fit(shape, variables[:MAX_SAMPLES], labels[:MAX_SAMPLES])
        self._offsets.cache_clear()
        found = np.bincount(labels, minlength=len(self._sightings))
        self._sightings = np.round(FADING * self._sightings + found, DECIMALS)
        self._showings = np.round(FADING * self._showings + (found > 0), DECIMALS)
        if max(shape) <= MAX_SIDE:
            episodes, counts = self._maps.pop(shape, (0.0, np.zeros(world.evidence.shape)))
            counts = FADING * counts
            counts[variables, labels] += 1
            self._maps[shape] = FADING * episodes + 1, np.round(counts, DECIMALS)
            self._maps = dict(list(self._maps.items())[-MAX_SHAPES:])

    def dump(self, memory: bool = False) -> dict[str, Any]:
        maps = [
            {"shape": list(shape), "episodes": episodes, "counts": counts.ravel().tolist()}
            for shape, (episodes, counts) in self._maps.items()
        ]
        return {
            "patterns": [],
            **{key: values.ravel().tolist() for key, values in self._arrays().items()},
            "maps": maps,
        }

    def load(self, state: dict[str, Any]) -> None:
        stored, labels = _Stored.parse(state), len(self._sightings)
        self._sightings, self._showings, self._weights, self._precision = (
            _shaped(dict(stored)[key], like.shape, key) for key, like in self._arrays().items()
        )
        self._maps = {
            each.shape: (each.episodes, _shaped(each.counts, (each.shape[0] * each.shape[1], labels), "maps.counts"))
            for each in stored.maps
        }
        self._offsets.cache_clear()

    def _arrays(self) -> dict[str, Floats]:
        return {
            "sightings": self._sightings,
            "showings": self._showings,
            "weights": self._weights,
            "precision": self._precision,
        }

    def _log_rates(self, shape: tuple[int, int]) -> Floats:
        """(cells, labels): what is expected of a map of this shape before any look."""
        from pitwi.patterns.position.rates import cell_rates

        cells, single = shape[0] * shape[1], self._sightings <= SINGLE * self._showings
        share = (self._sightings + 0.5) / (self._sightings + 0.5).sum()
        base = np.where(single, (self._showings + 0.5) / (self._showings.max() + 1) / cells, share)
        rates = np.broadcast_to(base, (cells, len(base)))
        if shape in self._maps:
            episodes, counts = self._maps[shape]
            rates = cell_rates(counts, np.where(single, episodes, counts.sum(1, keepdims=True)), base, shape)
        return np.log(rates + TRACE)

    def _fit(self, shape: tuple[int, int], variables: Ints, labels: Ints) -> None:
        """One step of an online Laplace approximation: the weights so far are the prior for this episode's."""
        from scipy.optimize import minimize

        offsets, rows = self._offsets(shape), []
        lines = _Lines(shape, offsets.shape[1])
        for variable, label in zip(variables[:, None], labels[:, None], strict=True):
            rows.append(lines.features(variable))
            lines.add(variable, label)
        features, offsets, truth = np.concatenate(rows), offsets[variables], np.eye(offsets.shape[1])[labels]
        scale = (PRIOR_PRECISION + self._precision) ** -0.5

        def predicted(step: Floats) -> Floats:
            return _softmax(offsets + features @ (self._weights + scale * step.reshape(scale.shape)))

        def objective(step: Floats) -> tuple[float, Floats]:
            chances = predicted(step)
            loss = step @ step / 2 - np.log((chances * truth).sum(1) + 1e-300).sum()
            return float(loss), step + (scale * (features.T @ (chances - truth))).ravel()

        step = minimize(objective, np.zeros(scale.size), jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS}).x
        chances = predicted(step)
        curvature = (features**2).T @ (chances * (1 - chances))
        self._weights = np.round(self._weights + scale * step.reshape(scale.shape), DECIMALS)
        self._precision = np.round(PRECISION_FADING * self._precision + curvature, DECIMALS)


class PositionPredictor(SteeringPredictor):
    """`softmax(offsets + features @ weights)`, where `offsets` (cells, labels) are the log rates by position."""

    def __init__(self, offsets: Floats, weights: Floats, shape: tuple[int, int]) -> None:
        self.offsets, self._weights = offsets, weights
        self._lines = _Lines(shape, offsets.shape[1])
        self._changes = 0

    def probabilities(self, world: WorldModel, variables: Ints) -> Floats:
        if self._changes < len(world.changes):
            changed, self._changes = np.unique(world.changes[self._changes :]), len(world.changes)
            self._lines.add(changed, world.revealed[changed])
        chances = _softmax(self.offsets[variables] + self._lines.features(variables) @ self._weights) + TRACE
        return chances / (1 + TRACE * chances.shape[1])


class _Lines:
    """Counts of the labels revealed in each row, in each column and next to each cell."""

    def __init__(self, shape: tuple[int, int], labels: int) -> None:
        self._rows, self._columns = np.zeros((shape[0], labels)), np.zeros((shape[1], labels))
        self._near = np.zeros((shape[0] + 2, shape[1] + 2, labels))  # with a margin
        self._counted = np.zeros((shape[0] * shape[1], labels))
        self._one_hot = np.eye(labels + 1, labels)  # The last row is that of `UNKNOWN`.

    def add(self, variables: Ints, labels: Ints) -> None:
        """Count the labels of distinct cells, in place of any earlier ones."""
        row, column = np.divmod(variables, len(self._columns))
        change = self._one_hot[labels] - self._counted[variables]
        self._counted[variables] += change
        np.add.at(self._rows, row, change)
        np.add.at(self._columns, column, change)
        for down, right in ((0, 1), (2, 1), (1, 0), (1, 2)):
            self._near[row + down, column + right] += change

    def features(self, variables: Ints) -> Floats:
        """(variables, 4 * labels + 1): each label's share of the row, the column and the neighbours, whether it has
        been seen at all, and a constant."""
        row, column = np.divmod(variables, len(self._columns))
        rows, columns = (counts / (counts.sum(1, keepdims=True) + 0.5) for counts in (self._rows, self._columns))
        seen = np.append(self._rows.any(0), 1.0)
        parts = rows[row], columns[column], self._near[row + 1, column + 1] / 2, np.tile(seen, (len(row), 1))
        return np.concatenate(parts, axis=1)


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def _shaped(values: list[float], shape: tuple[int, ...], key: str) -> Floats:
    if len(values) != np.prod(shape):
        raise PitwiError(f"{key}: expected {np.prod(shape)} numbers")
    return np.reshape(values, shape)
