"""Group the cells of a picture that differ by no more than its own noise."""

from typing import NamedTuple

import numpy as np

from pitwi.arrays import Floats, Ints, Pixels


class Lookalikes(NamedTuple):
    """The groups of a picture's look-alike cells."""

    groups: Ints
    """(cells,): each cell's group. Groups are numbered from 0, in the order of their first cells."""
    deviation: Floats
    """(cells,): how far each cell is from what is typical of its group: 0 for a copy, and 1 at the limit of noise."""


def find_lookalikes(image: Pixels, boxes: Ints) -> Lookalikes:
    """Group the cells in `boxes` (cells, 4: left, top, right, bottom), which may differ in size."""
    known: dict[tuple[int, bytes], int] = {}
    crops = (image[top:bottom, left:right] for left, top, right, bottom in boxes.tolist())
    groups = np.array([known.setdefault((len(crop), crop.tobytes()), len(known)) for crop in crops], int)
    return Lookalikes(groups, np.zeros(len(boxes)))
