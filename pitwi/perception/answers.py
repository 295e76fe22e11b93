"""What a reader may say about a crop."""

from typing import NamedTuple

import numpy as np

from pitwi.arrays import UNKNOWN, Floats


class Guess(NamedTuple):
    """A label with the reader's own probability for it. That is not calibrated, so it is no likelihood."""

    label: int
    confidence: float


Answer = int | Guess | Floats | None
"""A label, a `Guess`, a calibrated log-likelihood for each label, or `None` if the reader cannot tell."""


def label_of(answer: Answer) -> int:
    """The likeliest label, or `UNKNOWN`."""
    if isinstance(answer, np.ndarray):
        return int(answer.argmax())
    if isinstance(answer, Guess):
        return answer.label
    return UNKNOWN if answer is None else int(answer)
