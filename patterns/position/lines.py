"""A softmax regression on what an episode has revealed in a cell's row, in its column and next to it."""

import numpy as np

from pitwi.arrays import Floats, Ints, softmax

KERNELS = 3  # row, column, neighbours
PRIOR_PRECISION = 0.3  # of each weight: a feature may shift a logit by about 2
ITERATIONS = 20  # of L-BFGS after each episode


class Lines:
    """The surprises of an episode, summed over each row, each column and each cell's neighbours.

    A surprise is a revealed label less its rate at that cell, so a wall that is always there says nothing of its row.

    Args:
        labels: the labels that count.
        rates: (cells, labels)
    """

    def __init__(self, shape: tuple[int, int], labels: Ints, rates: Floats) -> None:
        self._labels, self._rates, width = labels, rates, len(labels) + 1  # The last place counts the cells.
        self._rows, self._columns = np.zeros((shape[0], width)), np.zeros((shape[1], width))
        self._near = np.zeros((shape[0] + 2, shape[1] + 2, width))  # with a margin
        self._cells = np.zeros((len(rates), width))

    def add(self, variables: Ints, labels: Ints) -> None:
        """Count the labels of distinct cells, in place of any earlier ones."""
        row, column = np.divmod(variables, len(self._columns))
        shown = labels[:, None] == self._labels
        counted = shown.any(1, keepdims=True)
        change = np.hstack([counted * (shown - self._rates[variables]), counted]) - self._cells[variables]
        self._cells[variables] += change
        np.add.at(self._rows, row, change)
        np.add.at(self._columns, column, change)
        for down, right in ((0, 1), (2, 1), (1, 0), (1, 2)):
            self._near[row + down, column + right] += change

    def features(self, variables: Ints) -> Floats:
        """(variables, KERNELS * labels): the mean surprise under each kernel, shrunk while it has few cells."""
        row, column = np.divmod(variables, len(self._columns))
        rows, columns = (sums[:, :-1] / (sums[:, -1:] + 0.5) for sums in (self._rows, self._columns))
        return np.hstack([rows[row], columns[column], self._near[row + 1, column + 1, :-1] / 2])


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
