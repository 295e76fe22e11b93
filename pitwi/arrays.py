"""Names for the array types that the signatures use, and a little arithmetic on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Pixels = NDArray[np.uint8]  # (height, width, 3), RGB

UNKNOWN = -1  # in place of a label
LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # the weights of red, green and blue in brightness (BT.601)


def entropy(probabilities: Floats) -> Floats:
    """The terms -p log p, which sum to an entropy in nats."""
    return -probabilities * np.log(np.maximum(probabilities, 1e-300))


def softmax(logits: Floats) -> Floats:
    """Probabilities along the last axis. SciPy's own takes too long to import for one small picture."""
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def binary_entropy(chances: Floats) -> Floats:
    """The entropy in nats of each event with one of these chances."""
    return entropy(chances) + entropy(1 - chances)


def without_repeats(values: Ints) -> Ints:
    """Each value once, where it first stands."""
    return values[np.sort(np.unique(values, return_index=True)[1])]
