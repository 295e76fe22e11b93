"""Names for the array types that the signatures use, and a little arithmetic on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Pixels = NDArray[np.uint8]  # (height, width, 3), RGB

UNKNOWN = -1  # in place of a label


def entropy(probabilities: Floats) -> Floats:
    """The terms -p log p, which sum to an entropy in nats."""
    return -probabilities * np.log(np.maximum(probabilities, 1e-300))


def without_repeats(values: Ints) -> Ints:
    """Each value once, where it first stands."""
    return values[np.sort(np.unique(values, return_index=True)[1])]
