"""Patterns as gated experts, and their mixture (equations 8 to 10)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints
from pitwi.patterns.shapes import Macro, Shape


class Experts:
    """The patterns of some macros, and a placeholder for each of some labels, laid out for quick gating.

    A role's experts are its placeholders and then its patterns. The weight vector holds the placeholders,
    which all roles share, and then the patterns macro by macro.

    Args:
        strict: whether an unknown context variable closes a gate.

    Attributes:
        ids: (roles, experts) each expert's place in the weight vector.
        predictions: (roles, experts, labels) equation 8.
    """

    def __init__(
        self,
        shape: Shape,
        macros: Sequence[Macro],
        placeholders: Sequence[int],
        labels: int,
        smoothing: float,
        strict: bool,
    ) -> None:
        template = shape.patterns((0,) * shape.size)
        roles, self._width = max(pattern.role for pattern in template) + 1, len(template[0].context)
        patterns = [pattern for macro in macros for pattern in shape.patterns(macro)]
        by_role = np.argsort([pattern.role for pattern in patterns], kind="stable").reshape(roles, -1)
        contexts = np.array([pattern.context for pattern in patterns], int).reshape(-1, self._width)[by_role]

        self.ids = np.hstack([np.tile(np.arange(len(placeholders)), (roles, 1)), by_role + len(placeholders)])
        predicted = np.array([*placeholders, *(pattern.prediction for pattern in patterns)], int)[self.ids]
        self.predictions = np.where(np.eye(labels, dtype=bool)[predicted], 1 - smoothing, smoothing / (labels - 1))

        # agrees[role, place in the context, label there, expert]; the last label is UNKNOWN.
        agrees = np.ones((roles, self._width, labels + 1, self.ids.shape[1]), bool)
        agrees[..., len(placeholders) :] = contexts.transpose(0, 2, 1)[:, :, None] == np.arange(labels + 1)[:, None]
        agrees[:, :, UNKNOWN, len(placeholders) :] = not strict
        self._agrees = np.packbits(agrees, axis=-1)
        self._places = np.arange(self._width)

    def gates(self, roles: Ints, contexts: Ints) -> NDArray[np.uint8]:
        """(sites, experts / 8): the open gates as packed bits, for roles (sites,) and labels (sites, context)."""
        return np.bitwise_and.reduce(self._agrees[roles[:, None], self._places, contexts], axis=1)

    def active(self, gates: NDArray[np.uint8]) -> Bools:
        """(sites, experts): equation 9."""
        return np.unpackbits(gates, axis=-1, count=self.ids.shape[1]).view(bool)

    def votes(self, weights: Floats) -> Floats:
        """(roles, experts, labels): the weighted predictions."""
        return weights[self.ids][..., None] * self.predictions

    def mix(self, votes: Floats, roles: Ints, contexts: Ints) -> Floats:
        """(sites, labels): equation 10, which is uniform where no expert is active."""
        active = self.active(self.gates(roles, contexts))
        sums = active @ votes[0] if len(votes) == 1 else (active[:, None] @ votes[roles])[:, 0]
        sums += 1e-300
        return sums / sums.sum(1, keepdims=True)
