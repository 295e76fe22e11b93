"""From a cell's context to label probabilities: a small network, and hosts for labels too rare to fit."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pitwi.arrays import Floats, Ints, softmax
from pitwi.patterns.context.features import KERNELS

ATTRACTION = 1.0  # The logit that a label starts with for its own share under each kernel.
RARE = 0.01  # A label with a smaller share of the reveals, or with fewer than FEW, is predicted through its hosts.
FEW = 20
# A host with a smaller share is discounted, since its probability is noisy. It is never ruled out: a search
# that follows a wrong host makes the right one scarce.
COMMON = 0.12
ALONE = 0.3  # The weight of a host that no other rare label has, beside 1 for each that has it.
STRAY = 0.01  # A rare label's rate away from its host, as a share of that in it.
MAX_LAG = 30  # A logit lags the best by no more than this, so that the loss stays finite in single precision.
DECIMALS = 6  # Weights are rounded, so that a library file is short and still exact.


class Network(NamedTuple):
    """`softmax(bias + x @ direct + relu(threshold + x @ hidden) @ output)`"""

    bias: Floats
    direct: Floats
    threshold: Floats
    hidden: Floats
    output: Floats

    @classmethod
    def untrained(cls, labels: int, units: int) -> Network:
        """Like attracts like, and no more."""
        direct = ATTRACTION * np.tile(np.eye(labels), (len(KERNELS), 1))
        hidden = np.random.default_rng(0).normal(0, 0.5, (len(direct), units))
        return cls(np.zeros(labels), direct, np.zeros(units), hidden, np.zeros((units, labels))).rounded()

    def rounded(self) -> Network:
        return Network(*(np.round(weights, DECIMALS) for weights in self))

    def single(self) -> Network:
        """In single precision, which is twice as fast."""
        return Network(*(weights.astype(np.float32) for weights in self))

    def forward(self, features: Floats) -> tuple[Floats, Floats]:
        """(labels, cells) probabilities and (units, cells) activations, for (cells, features)."""
        units = np.maximum(self.hidden.T @ features.T + self.threshold[:, None], 0)
        logits = self.direct.T @ features.T + self.output.T @ units + self.bias[:, None]
        odds = np.exp(np.maximum(logits - logits.max(0), -MAX_LAG))
        return odds / odds.sum(0), units

    def loss(self, features: Floats, labels: Ints) -> tuple[float, Network]:
        """The negative log-likelihood, and its gradient."""
        error, units = self.forward(features)
        truth = labels, np.arange(len(labels))
        loss = -float(np.log(error[truth]).sum(dtype=float))
        error[truth] -= 1
        back = (self.output @ error) * (units > 0)
        return loss, Network(error.sum(1), (error @ features).T, back.sum(1), (back @ features).T, units @ error.T)

    def fit(self, features: Floats, labels: Ints, decay: float, iterations: int) -> Network:
        """Go on from these weights by L-BFGS, with a Gaussian prior around the untrained ones."""
        from scipy.optimize import minimize

        prior = _flat(Network.untrained(len(self.bias), len(self.threshold)))
        cuts = np.cumsum([weights.size for weights in self])[:-1]

        def shaped(flat: Floats) -> Network:
            return Network(*(part.reshape(like.shape) for part, like in zip(np.split(flat, cuts), self, strict=True)))

        def objective(flat: Floats) -> tuple[float, Floats]:
            loss, gradient = shaped(flat).single().loss(features, labels)
            away = flat - prior
            return loss + decay / 2 * float(away @ away), _flat(gradient) + decay * away

        best = minimize(objective, _flat(self), jac=True, method="L-BFGS-B", options={"maxiter": iterations})
        return shaped(best.x).rounded()


def fit_hosts(expected: Floats, labels: Ints) -> dict[int, Floats]:
    """For each rare label, the share of each common label's cells that hold it instead.

    A label seen once an episode cannot fit its own weights, but it soon shows which common label it stands in for.
    Each common label is tried as the one host, and the fits are averaged by their posterior. Rare labels tend to
    share hosts.

    Args:
        expected: (labels, cells) the network's probabilities.
    """
    counts = np.bincount(labels, minlength=len(expected))
    rare = counts < max(RARE * len(labels), FEW)
    if rare.all():
        return {}
    common = np.flatnonzero(~rare)
    rates = (1 - STRAY) * np.eye(len(expected))[common] + STRAY * ~rare  # (hosts, labels)
    exposure = rates @ expected.sum(1, dtype=float)
    prior = np.log(exposure) + 2 * np.log(np.minimum(counts[common] / (COMMON * len(labels)), 1))
    alone = {}
    for label in np.flatnonzero(rare).tolist():
        fit = prior + np.log(rates @ expected[:, labels == label] / exposure[:, None] + 1e-30).sum(1)
        alone[label] = softmax(fit)
    hosts = {}
    for label, own in alone.items():
        posterior = own * (ALONE + sum(other for each, other in alone.items() if each != label and counts[each]))
        shares = (posterior / posterior.sum() * (counts[label] + 0.1) / exposure) @ rates
        hosts[label] = np.round(np.minimum(shares, 1), DECIMALS + 2)
    return hosts


def _flat(network: Network) -> Floats:
    return np.concatenate([weights.ravel() for weights in network])
