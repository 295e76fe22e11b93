"""Names for the array types that the signatures use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
Pixels = NDArray[np.uint8]  # (height, width, 3), RGB

UNKNOWN = -1  # in place of a label
