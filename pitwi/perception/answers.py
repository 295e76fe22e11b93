"""What a reader may say about a crop."""

import numpy as np

from pitwi.arrays import UNKNOWN
from pitwi.protocols import Answer, Guess

__all__ = ["Answer", "Guess", "label_of"]


def label_of(answer: Answer) -> int:
    """The likeliest label, or `UNKNOWN`."""
    if isinstance(answer, np.ndarray):
        return int(answer.argmax())
    if isinstance(answer, Guess):
        return answer.label
    return UNKNOWN if answer is None else int(answer)
