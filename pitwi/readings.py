"""Readings, and the model of a reader's errors that turns them into evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from pitwi.arrays import Floats

NEVER = 1e-9  # The error rate of a reader that was never caught. It is above 0, so that two readings can be compared.
SUSPECTED_RATE = 0.02  # The rate assumed for the rest of an episode once a trusted reader contradicts itself.

CONFIDENCE_EDGES = np.array([0.65, 0.85, 0.95, 0.99, 0.999])
"""Readings are sorted into levels by the reader's confidence, and each level has error rates of its own."""
STATED_DOUBT = np.array([0.0, 0.4, 0.25, 0.1, 0.03, 0.005, 0.0005])
"""(levels,): the error rate that the reader itself claims. Level 0 is for readings without a confidence."""
LEAST_SURE = 1
MAX_MISLEADING = 5.0  # nats for a wrong label, beyond which a crop's looks mislead a reader no further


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

    @property
    def level(self) -> int:
        """The level of confidence."""
        confidence = self.confidence if self.fit is None else 1 / np.exp(self.fit - self.fit.max()).sum()
        return 0 if confidence is None else 1 + int(CONFIDENCE_EDGES.searchsorted(confidence))


def crop_level(readings: Sequence[Reading]) -> int:
    """The level of confidence in a crop: its first reading's, or the lowest if its readings disagree."""
    return readings[0].level if all(reading.label == readings[0].label for reading in readings) else LEAST_SURE


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """How a reader errs on the crops of one picture.

    The reader *perceives* each crop as some label, in every view alike. If that is not the true label, it is a
    *mistake*, which no further look can mend. Each look then reports the perceived label, or else is a *slip*.

    Attributes:
        slips: (levels, perceived, read) Dirichlet parameters. They are small where the rates are uncertain.
        mistakes: (levels, true, perceived) probabilities, or `None` for a reader that makes none.
        rate: the share of all readings that are wrong, and 0 for a reader that is taken to be flawless.
        caught: whether the reader has ever contradicted itself or misread an example.
        trusts_fits: whether a reading's own log-likelihoods are taken at their word, or only as a confidence.
        varies: whether a second look at a crop can get another answer at all.
        misled: what the odds of a mistake gain for each unit of the ratio by which appearance favours the wrong label.
    """

    slips: Floats
    mistakes: Floats | None = None
    rate: float = 0.0
    caught: bool = False
    trusts_fits: bool = True
    misled: float = 0.0
    varies: bool = True

    @classmethod
    def flawless(cls, labels: int) -> Self:
        right = np.eye(labels)
        return cls(np.broadcast_to(right / NEVER + (1 - right), (len(STATED_DOUBT), labels, labels)))

    def perceived(self, readings: Sequence[Reading]) -> Floats:
        """(labels,): the log-likelihood of one crop's readings under each perceived label.

        The rates are integrated out, so a slip that has happened once is likelier to happen again.
        """
        total = np.zeros(self.slips.shape[1])
        earlier: list[int] = []
        for reading in readings:
            if reading.fit is not None and self.trusts_fits:
                total += reading.fit
                continue
            counts = self.slips[reading.level]
            total += np.log((counts[:, reading.label] + earlier.count(reading.label)) / (counts.sum(1) + len(earlier)))
            earlier.append(reading.label)
        return total

    def weigh(self, readings: Sequence[Reading], appearance: Floats | None = None) -> tuple[Floats, bool]:
        """One crop's log-likelihood (labels,) under each true label, and whether another look could change much.

        Args:
            appearance: (labels,) the log-likelihoods of its pixels. Looks that mislead a classifier mislead a reader.
        """
        perceived = self.perceived(readings)
        if self.mistakes is None:
            return perceived, True
        chances = np.exp(perceived - perceived.max())
        mistakes = self.mistakes[crop_level(readings)]
        if appearance is not None:
            mistakes = mistakes + self.misled * np.expm1(np.clip(appearance - appearance[:, None], 0, MAX_MISLEADING))
            mistakes /= mistakes.sum(1, keepdims=True)
        likelihood = mistakes @ chances
        slipped, wrong = chances.sum() - 1, likelihood.sum() / likelihood.max() - 1
        return np.log(likelihood), bool(3 * slipped > wrong)  # Slips make up a third of the doubt, or more.

    def with_looks(self, looks: Iterable[tuple[int, Reading]]) -> Self:
        """The model that has also counted these readings, each given with the label that its crop is perceived as."""
        slips = self.slips.copy()
        for label, reading in looks:
            slips[reading.level, label, reading.label] += 1
        return replace(self, slips=slips)

    def after_contradiction(self) -> Self:
        """The model to go on with once two readings of one crop disagree."""
        if self.rate >= SUSPECTED_RATE / 4:
            return replace(self, caught=True)
        labels = self.slips.shape[1]
        slips = self.slips / self.slips.sum(-1, keepdims=True) / SUSPECTED_RATE + (1 - np.eye(labels)) / (labels - 1)
        return replace(self, slips=slips, rate=SUSPECTED_RATE, caught=True)


class ReaderRecord(Protocol):
    def error_model(self, photos: bool) -> ErrorModel:
        """What is known of the reader's errors on photographs, or else on drawn sprites."""
