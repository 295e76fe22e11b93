"""A reader's error rates for each predicate and truth value, learned without labels."""

from collections.abc import Sequence

import numpy as np

from pitwi.arrays import Floats, Ints

PRIOR_ANSWERS = 20.0  # what the expected rate is worth beside the reader's record
POOLED_ERRORS = 2.0  # what the reader's overall rate is worth beside one predicate's record, in wrong answers
MAX_ANSWERS = 500.0  # Older answers fade beyond this many, so that another reader or camera is noticed.
# Real models fail on a whole picture, or on one predicate in it, far more often than their mean rates would suggest.
PICTURE_SPREAD = 0.9  # the standard deviation of a picture's log-odds of an error
UNKNOWN_SPREAD = 1.3  # the same between readers, which shrinks as this one's record grows
KNOWN_AFTER = 100.0  # answers that halve its variance
SHAPE = 1.5  # of the beta distribution of one predicate's rate in one picture: its mean is worth so many errors
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)


class ErrorRates:
    """The expected counts of wrong answers and of all answers, as the posteriors of past episodes give them.

    Attributes:
        counts: by predicate, (2, 2): for false and for true facts, the wrong answers and all answers.
    """

    def __init__(self, expected: float) -> None:
        self._expected = expected
        self.counts: dict[str, Floats] = {}

    def add(self, predicates: Sequence[str], counts: Floats) -> None:
        """Count an episode's (predicates, 2, 2)."""
        for predicate, own in zip(predicates, counts, strict=True):
            total = self.counts.get(predicate, 0) + own
            self.counts[predicate] = total / np.maximum(total[:, 1:] / MAX_ANSWERS, 1)

    def means(self, predicates: Sequence[str]) -> Floats:
        """(predicates, 2): how often a false fact is affirmed, and a true one denied."""
        wrong, answers = self._totals()
        pooled = (wrong + self._expected * PRIOR_ANSWERS) / (answers + PRIOR_ANSWERS)
        counts = np.array([self.counts.get(predicate, np.zeros((2, 2))) for predicate in predicates]).reshape(-1, 2, 2)
        return (counts[..., 0] + POOLED_ERRORS) / (counts[..., 1] + POOLED_ERRORS / pooled)

    def for_picture(self, predicates: Sequence[str], most: int) -> "PictureErrors":
        """The model of the errors in the next picture, where a predicate has at most `most` facts."""
        spread = np.sqrt(PICTURE_SPREAD**2 + UNKNOWN_SPREAD**2 / (1 + self._totals()[1] / KNOWN_AFTER))
        return PictureErrors(self.means(predicates).ravel(), spread, most)

    def _totals(self) -> Floats:
        return sum(self.counts.values(), np.zeros((2, 2))).sum(0)


class PictureErrors:
    """The likelihood of a picture's answers, with the rates integrated out. A class is a predicate and a truth value.

    A picture's difficulty scales the odds of all errors. Each class's rate is beta-distributed around the scaled mean.
    """

    def __init__(self, means: Floats, spread: float, most: int) -> None:
        self.means = means
        odds = means / (1 - means) * np.exp(spread * _NODES - spread**2 / 2)[:, None]
        rates = odds / (1 + odds)
        self._wrong, self._right, self._both = (
            _log_rising(_concentration(rates) * share, most) for share in (rates, 1 - rates, np.ones_like(rates))
        )

    def log_likelihood(self, yeses: Ints, noes: Ints, hits: Ints, misses: Ints) -> Floats:
        """(states,): the likelihood of the answers in each state.

        Args:
            yeses: (predicates,) the answers yes. Likewise `noes`.
            hits: (predicates, states) how many of the facts that got a yes are true. Likewise `misses`, with a no.
        """
        logs = np.zeros((len(_NODES), hits.shape[1]))
        for at in np.flatnonzero(yeses + noes).tolist():
            hit, miss = np.divmod(np.arange((yeses[at] + 1) * (noes[at] + 1)), noes[at] + 1)
            table = self._of_class(2 * at, yeses[at] - hit, noes[at] - miss) + self._of_class(2 * at + 1, miss, hit)
            logs += table.take(hits[at] * (noes[at] + 1) + misses[at], axis=1)
        top = logs.max(0)
        return np.log(_NODE_WEIGHTS @ np.exp(logs - top) / _NODE_WEIGHTS.sum()) + top

    def rates(self, wrong: Floats, answers: Floats) -> Floats:
        """(classes,): about the rates of the next answer, from the expected (classes,) counts so far."""
        return (self.means * _concentration(self.means) + wrong) / (_concentration(self.means) + answers)

    def _of_class(self, at: int, wrong: Ints, right: Ints) -> Floats:
        return self._wrong[at][:, wrong] + self._right[at][:, right] - self._both[at][:, wrong + right]


def _concentration(means: Floats) -> Floats:
    return SHAPE / (means * (1 - means))


def _log_rising(starts: Floats, most: int) -> Floats:
    """(classes, difficulties, most + 1): the logarithms of the rising factorials of (difficulties, classes)."""
    terms = np.log(starts.T[..., None] + np.arange(most))
    return np.concatenate([np.zeros_like(terms[..., :1]), terms.cumsum(-1)], axis=-1)
