"""Pattern weights by maximum likelihood (equation 12)."""

import numpy as np

from pitwi.arrays import Floats
from pitwi.patterns.mixture.experts import Experts
from pitwi.patterns.mixture.masking import Examples

LOG_WEIGHT_LIMIT = 20.0  # The weight of a pattern that is never wrong would otherwise grow until it overflows.


class Objective:
    """The mean negative log-likelihood of masked facts, as a function of the log-weights."""

    def __init__(self, experts: Experts, examples: Examples) -> None:
        # Examples with the same role, label and open gates are one row with a count.
        gates = experts.gates(examples.roles, examples.contexts)
        tags = np.stack([examples.roles, examples.labels], 1).astype(np.uint16).view(np.uint8)
        keys = np.ascontiguousarray(np.hstack([gates, tags]))
        _, first, counts = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), return_index=True, return_counts=True)
        first, counts = first[keep := gates[first].any(1)], counts[keep]

        self._rows, columns = np.nonzero(experts.active(gates[first]))
        roles, labels = examples.roles[first][self._rows], examples.labels[first][self._rows]
        self._ids = experts.ids[roles, columns]
        self._fits = experts.predictions[roles, columns, labels]
        self._shares = counts / max(counts.sum(), 1)

    def __call__(self, log_weights: Floats) -> tuple[float, Floats]:
        """The loss and its gradient."""
        weights = np.exp(log_weights)[self._ids]
        hits = weights * self._fits
        all_weight, all_hits = (np.bincount(self._rows, part, len(self._shares)) for part in (weights, hits))
        slopes = weights * (self._shares / all_weight)[self._rows] - hits * (self._shares / all_hits)[self._rows]
        gradient = np.bincount(self._ids, slopes, len(log_weights)).astype(float)
        return float(self._shares @ np.log(all_weight / all_hits)), gradient


def reweight(experts: Experts, examples: Examples, weights: Floats, iterations: int) -> Floats:
    """Improve the weights by L-BFGS."""
    from scipy.optimize import Bounds, minimize

    if not len(weights) or not len(examples.labels):
        return weights
    found = minimize(
        Objective(experts, examples),
        np.log(weights),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(-LOG_WEIGHT_LIMIT, LOG_WEIGHT_LIMIT),
        options={"maxiter": iterations},
    )
    return np.exp(found.x)
