"""The wider context of a cell: which labels have been revealed around it, near and far."""

import numpy as np

from pitwi.arrays import Floats, Ints

RADIUS = 10  # cells around a reveal whose features it changes, which bounds the time of an update
_DOWN, _RIGHT = np.abs(np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1])
_DISTANCE = np.hypot(_DOWN, _RIGHT)
KERNELS = {
    "adjacent": _DISTANCE == 1,
    "diagonal": (_DOWN == 1) & (_RIGHT == 1),
    "same row": (_DOWN == 0) * (_DISTANCE > 0) * np.exp((1 - _DISTANCE) / 2.5),
    "same column": (_RIGHT == 0) * (_DISTANCE > 0) * np.exp((1 - _DISTANCE) / 2.5),
    **{f"sigma {sigma}": np.exp(-0.5 * (_DISTANCE / sigma) ** 2) * (_DISTANCE > 0) for sigma in (1.5, 3, 6)},
}
_WEIGHTS = np.stack(list(KERNELS.values()), -1).astype(np.float32)
_IGNORANCE = 1.5  # The weight of "nothing revealed" in each kernel.

Part = tuple[slice, slice]


class Surroundings:
    """Kernel-weighted counts of the labels revealed around each cell of a grid."""

    def __init__(self, shape: tuple[int, int], labels: int) -> None:
        self._counts = np.zeros((*shape, len(KERNELS), labels), np.float32)
        self._totals = np.full((*shape, len(KERNELS), 1), _IGNORANCE, np.float32)

    def add(self, variable: int, label: int, sign: int = 1) -> Part:
        """Count a label, or with a sign of -1 take it back. Returns the part of the grid that this changes."""
        rows, columns = self._counts.shape[:2]
        row, column = divmod(variable, columns)
        top, bottom = max(row - RADIUS, 0), min(row + RADIUS + 1, rows)
        left, right = max(column - RADIUS, 0), min(column + RADIUS + 1, columns)
        weights = _WEIGHTS[top - row + RADIUS : bottom - row + RADIUS, left - column + RADIUS : right - column + RADIUS]
        part = slice(top, bottom), slice(left, right)
        self._counts[part][..., label] += sign * weights
        self._totals[part][..., 0] += sign * weights
        return part

    def features(self, part: Part | tuple[int, int] | tuple[Ints, Ints]) -> Floats:
        """(..., kernels * labels): each label's share under each kernel."""
        shares = self._counts[part] / self._totals[part]
        return shares.reshape(*shares.shape[:-2], shares.shape[-2] * shares.shape[-1])


def replayed(shape: tuple[int, int], labels: int, variables: Ints, revealed: Ints) -> tuple[Floats, Floats]:
    """(variables, kernels * labels), twice: each variable's features just before its reveal, and after the last."""
    surroundings = Surroundings(shape, labels)
    before = np.empty((len(variables), len(KERNELS) * labels), np.float32)
    for index, (variable, label) in enumerate(zip(variables.tolist(), revealed.tolist(), strict=True)):
        before[index] = surroundings.features(divmod(variable, shape[1]))
        surroundings.add(variable, label)
    return before, surroundings.features(np.divmod(variables, shape[1]))
