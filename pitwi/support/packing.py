"""Arrays that nobody reads, as text for JSON files: little-endian float32 in Base64."""

from base64 import b64decode, b64encode

import numpy as np

from pitwi.arrays import Floats, Ints


def pack(numbers: Floats | Ints) -> str:
    return b64encode(numbers.astype("<f4").tobytes()).decode()


def unpack(text: str) -> Floats:
    """The flat array. Raises `ValueError` unless the text holds finite numbers."""
    numbers = np.frombuffer(b64decode(text, validate=True), "<f4")
    if not np.isfinite(numbers).all():
        raise ValueError("a number is not finite")
    return numbers
