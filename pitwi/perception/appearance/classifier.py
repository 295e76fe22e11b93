"""A classifier that learns labels from the features of settled cells, and is calibrated on its own past predictions."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from pitwi.arrays import Floats, Ints, softmax
from pitwi.errors import PitwiError
from pitwi.settings import Settings
from pitwi.support.packing import pack, unpack
from pitwi.task import Legend
from pitwi.world import Appearance

SHRINKAGE = 2.0  # The covariance is shrunk towards a sphere as if by this many samples for each feature.
MAX_SAMPLES = 20_000  # Beyond this, old samples fade.
RECORD = 768  # past predictions that calibration uses
MIN_RECORD = 32  # With fewer, nothing is predicted.
MAX_LEAD = 40.0  # nats by which one label's raw score may lead another's
SLOPE = 0.3  # The prior mean of the factor on raw scores, which are overconfident.
FLOORS = np.array([0.004, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32])
"""Shares of cells whose looks may say nothing. The least of them bounds how much appearance can ever claim."""
CHANGED = 12.0  # nats that one picture's predictions must lose against the base rates for all to be forgotten
MAX_FEATURES = 4096


class AppearanceClassifier:
    """Linear discriminant analysis with shrinkage, whose scores pass through a fitted softmax.

    It keeps sufficient statistics, so its size and the time to learn do not grow with experience.

    Attributes:
        counts: (labels,) samples.
        means: (labels, features).
        scatter: (features, features) the sum of the outer products of the samples' offsets from their means.
        scores: (predictions, labels) recent raw scores, each from before its cell was learned from.
        outcomes: (predictions,) the labels that those cells were then settled to have.
    """

    def __init__(self, labels: int, features: int) -> None:
        self.counts = np.zeros(labels, np.float32)
        self.means = np.zeros((labels, features), np.float32)
        self.scatter = np.zeros((features, features), np.float32)
        self.scores = np.zeros((0, labels), np.float32)
        self.outcomes = np.zeros(0, int)

    def predict(self, features: Floats) -> Appearance | None:
        """The evidence in the features (variables, features) of one picture, or `None` if too little is known."""
        if len(self.outcomes) < MIN_RECORD:
            return None
        chances = self._calibrated(self._raw_scores(features))
        # The rates that the probabilities were fitted under. A label never seen gets no evidence either way.
        rates = (np.bincount(self.outcomes, minlength=len(self.counts)) + 0.5) / (len(self.outcomes) + 0.5)
        rates = (chances.sum(0) + RECORD * rates) / (len(chances) + RECORD)
        return Appearance(np.where(self.counts > 0, np.log(chances / rates), 0.0), rates / rates.sum())

    def learn(self, features: Floats, labels: Ints) -> None:
        """Learn from settled cells. Each is first predicted, in portions that grow with what is known."""
        if len(self.outcomes) >= MIN_RECORD and self._misled(features, labels):
            vars(self).update(vars(AppearanceClassifier(*self.means.shape)))
        while len(labels):
            size = max(MIN_RECORD, int(self.counts.sum()) // 2)
            if (known := self.counts[labels[:size]] > 0).any() and np.count_nonzero(self.counts) > 1:
                scores = self._raw_scores(features[:size][known])
                self.scores = np.concatenate([self.scores, scores], dtype=np.float32)[-RECORD:]
                self.outcomes = np.append(self.outcomes, labels[:size][known])[-RECORD:]
            self._add(features[:size], labels[:size])
            features, labels = features[size:], labels[size:]

    @property
    def disagreement(self) -> float:
        """A low estimate of the share of its surest predictions, a quarter of all, that were then contradicted."""
        surest = np.argsort(np.sort(self.scores)[:, -2:].sum(1), kind="stable")[: len(self.outcomes) // 4]
        wrong = np.count_nonzero(self.scores[surest].argmax(1) != self.outcomes[surest])
        return max(wrong - 2 * wrong**0.5, 0) / max(len(surest), 1)

    def dump(self, legend: Legend) -> dict[str, Any]:
        """JSON values. Of the scatter, only the upper triangle is kept."""
        arrays = {"means": self.means, "scatter": self.scatter[np.triu_indices_from(self.scatter)]}
        arrays |= {"scores": self.scores, "outcomes": self.outcomes}
        packed = {name: pack(array) for name, array in arrays.items()}
        samples = dict(zip(legend.names, self.counts.tolist(), strict=True))
        return {"samples": samples, "features": len(self.scatter), **packed}

    @classmethod
    def load(cls, state: Any, legend: Legend, key: str) -> Self:
        """The classifier of a `dump`, whose labels may be fewer or in another order. `key` names it in errors."""
        stored = _Stored.parse(state, key)
        self = cls(len(legend), stored.features)
        try:
            order = np.array([legend.names.index(name) for name in stored.samples], int)
            self.counts[order] = list(stored.samples.values())
            self.means[order] = unpack(stored.means).reshape(len(order), stored.features)
            upper = np.triu_indices_from(self.scatter)
            self.scatter[upper] = self.scatter[upper[::-1]] = unpack(stored.scatter)
            self.outcomes = order[unpack(stored.outcomes).astype(int)]
            if not self.counts[self.outcomes].all() or (self.scatter.diagonal() < 0).any():
                raise ValueError("the arrays contradict each other")
            self.scores = np.full((len(self.outcomes), len(legend)), -MAX_LEAD, np.float32)
            self.scores[:, order] = unpack(stored.scores).reshape(len(self.outcomes), len(order))
        except (ValueError, IndexError):
            raise PitwiError(f"{key}: its arrays are damaged; remove the key to learn appearance afresh") from None
        return self

    def _add(self, features: Floats, labels: Ints) -> None:
        kept = min(MAX_SAMPLES / (self.counts.sum() + len(labels)), 1.0)
        self.counts *= kept
        scatter = kept * self.scatter.astype(float)
        for label in np.unique(labels):
            own = features[labels == label].astype(float)
            before, shift = float(self.counts[label]), own.mean(0) - self.means[label]
            offsets, share = own - own.mean(0), len(own) / (before + len(own))
            scatter += offsets.T @ offsets + before * share * np.outer(shift, shift)
            self.means[label] += share * shift
            self.counts[label] += len(own)
        self.scatter = ((scatter + scatter.T) / 2).astype(np.float32)

    def _raw_scores(self, features: Floats) -> Floats:
        """(variables, labels): Gaussian log-likelihoods, less the largest."""
        size, scatter, means = len(self.scatter), self.scatter.astype(float), self.means.astype(float)
        samples = float(self.counts.sum())
        sphere = SHRINKAGE * (scatter.trace() + 1e-6) / samples * np.eye(size)
        weights = np.linalg.solve((scatter + sphere) / (samples + SHRINKAGE * size), means.T)
        scores = np.where(self.counts > 0, features @ weights - (means * weights.T).sum(1) / 2, -np.inf)
        return np.maximum(scores - scores.max(1, keepdims=True), -MAX_LEAD)

    def _calibrated(self, scores: Floats) -> Floats:
        """(variables, labels): probabilities, from a slope, a bias for each label and a floor that fit the record."""
        hits = np.eye(len(self.counts))[self.outcomes]
        rates = (hits.sum(0) + 0.5) / (hits.sum(0) + 0.5).sum()
        slope, biases = _fit_softmax(self.scores.astype(float), hits, np.log(rates))
        past = (softmax(slope * self.scores + biases) * hits).sum(1)
        fits = np.log(np.outer(1 - FLOORS, past) + np.outer(FLOORS, rates[self.outcomes])).sum(1)
        floor = max(FLOORS[fits.argmax()], 4 / len(hits))  # A short record cannot show that errors are rare.
        return (1 - floor) * softmax(slope * scores + biases) + floor * rates

    def _misled(self, features: Floats, labels: Ints) -> bool:
        """Whether these cells show that the pictures are of another kind now."""
        appearance, known = self.predict(features), self.counts[labels] > 0
        return appearance is not None and appearance.evidence[known, labels[known]].sum() < -CHANGED


class _Stored(Settings):
    samples: dict[str, Annotated[float, Field(ge=0, le=2 * MAX_SAMPLES)]]
    features: int = Field(ge=1, le=MAX_FEATURES)
    means: str
    scatter: str
    scores: str
    outcomes: str


def _fit_softmax(scores: Floats, hits: Floats, biases: Floats) -> tuple[float, Floats]:
    """The slope and biases under which `softmax(slope * scores + biases)` best predicts the one-hot `hits`.

    Newton's method from a slope of 0, with Gaussian priors around `SLOPE` and the biases given.
    """
    inputs = np.concatenate([scores[..., None], np.broadcast_to(np.eye(len(biases)), (*scores.shape, len(biases)))], -1)
    prior, precision = np.append(SLOPE, biases), np.append(1 / SLOPE**2, np.ones(len(biases)))
    weights, flat = np.append(0.0, biases), inputs.reshape(-1, len(prior))
    for _ in range(12):
        chances = softmax(inputs @ weights)
        expected = np.einsum("nl,nlw->nw", chances, inputs)
        gradient = (chances - hits).ravel() @ flat + precision * (weights - prior)
        curvature = flat.T @ (flat * chances.reshape(-1, 1)) - expected.T @ expected + np.diag(precision)
        step = np.linalg.solve(curvature, gradient)
        weights -= step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-3:
            break
    return max(float(weights[0]), 0.0), weights[1:]
