"""A softmax regression on what an episode has revealed in a cell's row, in its column and next to it."""

import numpy as np

from pitwi.arrays import Floats, Ints

KERNELS = 3  # row, column, neighbours
PRIOR_PRECISION = 0.3  # of each weight: a feature may shift a logit by about 2
ITERATIONS = 20  # of L-BFGS after each episode


class Lines:
    """Counts of the labels revealed in each row, in each column and next to each cell.

    Args:
        counted: (labels,) the labels that make features.
    """

    def __init__(self, shape: tuple[int, int], counted: Ints) -> None:
        self._labels = counted
        self._rows, self._columns = np.zeros((shape[0], len(counted))), np.zeros((shape[1], len(counted)))
        self._near = np.zeros((shape[0] + 2, shape[1] + 2, len(counted)))  # with a margin
        self._cells = np.zeros((shape[0] * shape[1], len(counted)))

    def add(self, variables: Ints, labels: Ints) -> None:
        """Count the labels of distinct cells, in place of any earlier ones."""
        row, column = np.divmod(variables, len(self._columns))
        change = (labels[:, None] == self._labels) - self._cells[variables]
        self._cells[variables] += change
        np.add.at(self._rows, row, change)
        np.add.at(self._columns, column, change)
        for down, right in ((0, 1), (2, 1), (1, 0), (1, 2)):
            self._near[row + down, column + right] += change

    def features(self, variables: Ints) -> Floats:
        """(variables, 1 + KERNELS * labels): a constant, and each label's share under each kernel."""
        row, column = np.divmod(variables, len(self._columns))
        rows, columns = (counts / (counts.sum(1, keepdims=True) + 0.5) for counts in (self._rows, self._columns))
        return np.hstack([np.ones((len(row), 1)), rows[row], columns[column], self._near[row + 1, column + 1] / 2])


def softmax(logits: Floats) -> Floats:
    """(cells, labels): probabilities. SciPy's own takes too long to import for one small picture."""
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def fit(weights: Floats, precision: Floats, features: Floats, offsets: Floats, truth: Floats) -> tuple[Floats, Floats]:
    """One step of an online Laplace approximation, in which the weights so far are the prior for the new samples.

    Args:
        weights: (features, labels), and `precision` likewise.
        offsets: (samples, labels) logits that the weights add to.
        truth: (samples, labels) one-hot.

    Returns:
        The new weights, and the precision that the samples add.
    """
    from scipy.optimize import minimize

    scale = (PRIOR_PRECISION + precision) ** -0.5

    def predicted(step: Floats) -> Floats:
        return softmax(offsets + features @ (weights + scale * step.reshape(scale.shape)))

    def objective(step: Floats) -> tuple[float, Floats]:
        chances = predicted(step)
        loss = step @ step / 2 - np.log((chances * truth).sum(1) + 1e-300).sum()
        return float(loss), step + (scale * (features.T @ (chances - truth))).ravel()

    step = minimize(objective, np.zeros(scale.size), jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS}).x
    chances = predicted(step)
    return weights + scale * step.reshape(scale.shape), (features**2).T @ (chances * (1 - chances))
