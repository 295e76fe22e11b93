"""The symbolic world model (equations 3 to 5)."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints
from pitwi.perception.reliability import Reliability
from pitwi.task import Task

MAX_USEFUL_LOOKS = 12  # Further looks at one crop are taken to tell nothing.
SUSPECTED_RATE = 0.02  # The least error rate assumed for the rest of an episode once two readings disagree.


class Reading(NamedTuple):
    """The outcome of one reveal. `label` is `UNKNOWN` if the reader could not name the crop."""

    variable: int
    label: int
    fit: Floats | None = None
    """(labels,): log-likelihoods, from a reader that measures how well each label fits."""
    confidence: float | None = None
    """The reader's own probability for the label, which need not be calibrated."""
    reused: bool = False
    """The cache gave it from calls that were counted before, so it says nothing new about the reader."""


class Imputation(NamedTuple):
    """A change to the imputed facts, made after `readings` readings. `UNKNOWN` withdraws one."""

    readings: int
    variables: Ints
    labels: Ints


class WorldModel:
    """Every reading of an episode, the facts that follow from them, and the facts imputed by patterns.

    Args:
        lookalikes: (variables,) each variable's group. A reading of one member is a reading of all.

    Attributes:
        groups: (variables,) the groups of look-alikes. By default each variable is its own.
        revealed: (variables,) the label that the readings favour, or `UNKNOWN`. Given facts count as revealed.
        imputed: (variables,) the predictor's current labels, or `UNKNOWN`.
        evidence: (variables, labels) log-likelihood of the readings under each label.
        looks: (variables,) reveals of the variable itself so far, unreadable ones included.
        changes: the variables whose evidence changed, in order. Parts that update incrementally keep their
            place in this list.
    """

    def __init__(self, task: Task, reliability: Reliability | None = None, lookalikes: Ints | None = None) -> None:
        self.task = task
        self.groups: Ints = np.arange(len(task)) if lookalikes is None else np.asarray(lookalikes)
        self._by_group = np.argsort(self.groups, kind="stable")
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(self.groups))])
        self._group_looks = np.zeros(len(self._starts) - 1, int)
        self._settled = np.zeros(len(task), bool)
        self.readings: list[Reading] = []
        self.imputations: list[Imputation] = []
        self.changes: list[int] = []
        self.revealed: Ints = np.full(len(task), UNKNOWN)
        self.imputed: Ints = np.full(len(task), UNKNOWN)
        self.looks: Ints = np.zeros(len(task), int)
        self.evidence: Floats = np.zeros((len(task), len(task.legend)))
        self._reliability = reliability or Reliability(len(task.legend))
        self.error_rate = self._reliability.rate
        self._weights = np.log(self._reliability.confusion()).T
        self.settle(task.given)

    @property
    def labels(self) -> Ints:
        """(variables,): revealed facts, and imputed ones where nothing is revealed."""
        return np.where(self.revealed == UNKNOWN, self.imputed, self.revealed)

    def rows(self) -> list[list[str | None]]:
        """The labels by name, row by row, with `None` where unknown."""
        names = (*self.task.legend.names, None)
        return [[names[label] for label in row] for row in self.labels.reshape(self.task.shape).tolist()]

    def add_readings(self, readings: Iterable[Reading]) -> None:
        for reading in readings:
            self.readings.append(reading)
            self.looks[reading.variable] += 1
            self._group_looks[self.groups[reading.variable]] += 1
            if reading.label == UNKNOWN:
                continue
            disagrees = self.revealed[reading.variable] not in (UNKNOWN, reading.label)
            if disagrees and self.error_rate < SUSPECTED_RATE:
                self._distrust_reader()
            else:
                self._weigh(reading)

    def set_imputed(self, labels: Ints | None) -> None:
        """Replace the imputed facts, so that an imputation falls when its grounds do. `None` changes nothing."""
        if labels is not None and (changed := np.flatnonzero(labels != self.imputed)).size:
            self.imputed[changed] = labels[changed]
            self.imputations.append(Imputation(len(self.readings), changed, labels[changed]))

    def settle(self, labels: Mapping[int, int]) -> None:
        """Put labels beyond doubt, by variable: those given, or those that the world's rules have mended."""
        for variable, label in labels.items():
            self.revealed[variable], self._settled[variable] = label, True
            self.evidence[variable] = np.where(np.arange(len(self.task.legend)) == label, 0.0, -100.0)
            self.changes.append(variable)

    def likelihood(self, variables: Ints) -> Floats:
        """(..., labels): the likelihood of each variable's readings, scaled so that the best label has 1."""
        evidence = self.evidence[variables]
        return np.exp(evidence - evidence.max(-1, keepdims=True))

    def posterior(self, variables: Ints, prior: Floats | float = 1.0) -> Floats:
        """(..., labels): label probabilities from the readings alone and a prior, which need not sum to 1."""
        weights = self.likelihood(variables) * prior
        return weights / weights.sum(-1, keepdims=True)

    def doubt(self, variables: Ints, prior: Floats | float = 1.0) -> Floats:
        """(variables,): the chance that each revealed label is a misread. It is 1 where nothing is revealed."""
        labels = self.revealed[variables]
        right = self.posterior(variables, prior)[np.arange(len(labels)), labels]
        return np.where(labels == UNKNOWN, 1.0, 1 - right)

    def informative(self, variables: Ints) -> Bools:
        """(variables,): whether one more look at each could still change its evidence materially."""
        return ~self._settled[variables] & (self._group_looks[self.groups[variables]] < MAX_USEFUL_LOOKS)

    def members(self, variable: int) -> Ints:
        """The variables that share this one's readings: its look-alikes and itself, unless they are settled."""
        group = self.groups[variable]
        members = self._by_group[self._starts[group] : self._starts[group + 1]]
        return members[~self._settled[members]]

    def _weigh(self, reading: Reading) -> None:
        members = self.members(reading.variable)
        self.evidence[members] += self._weights[reading.label] if reading.fit is None else reading.fit
        self.revealed[members] = self.evidence[members[:1]].argmax(1)
        self.changes += members.tolist()

    def _distrust_reader(self) -> None:
        """A reader thought nearly flawless has contradicted itself: weigh all its readings again."""
        self.error_rate = SUSPECTED_RATE
        self._weights = np.log(self._reliability.confusion(SUSPECTED_RATE)).T
        named = [reading for reading in self.readings if reading.label != UNKNOWN]
        self.evidence[~self._settled] = 0
        for reading in named:
            self._weigh(reading)
