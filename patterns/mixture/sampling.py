"""What a model is shown of the replay buffer (appendix B.2)."""

import math
from collections.abc import Sequence

import numpy as np

from pitwi.arrays import UNKNOWN, Ints
from pitwi.patterns.shapes import Memory, slot_labels


def tile_minimaps(memory: Memory, period: tuple[int, int]) -> list[Ints]:
    """The slots of a map in which at least half the cells were revealed."""
    labels = slot_labels(memory.labels, period)
    return list(labels[2 * (labels != UNKNOWN).sum(1) >= labels.shape[1]].reshape(-1, *period))


def window_minimaps(memory: Memory, side: int, overlap: int) -> list[Ints]:
    """Windows that cover the box around the revealed cells. One in which nothing was revealed is left out."""
    rows, columns = np.nonzero(memory.labels != UNKNOWN)
    if not len(rows):
        return []
    box = memory.labels[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    tops, lefts = (window_starts(length, side, overlap) for length in box.shape)
    windows = (box[top : top + side, left : left + side] for top in tops for left in lefts)
    return [window for window in windows if (window != UNKNOWN).any()]


def window_starts(length: int, side: int, overlap: int) -> list[int]:
    """The fewest windows that overlap by at least `overlap`, evenly spaced so that the largest overlap is least."""
    reach = max(length - side, 0)
    gaps = math.ceil(reach / (side - overlap))
    return [reach * gap // max(gaps, 1) for gap in range(gaps + 1)]


def sample(minimaps: Sequence[Ints], count: int, rng: np.random.Generator) -> list[Ints]:
    return [minimaps[at] for at in rng.permutation(len(minimaps))[:count]]


def unreflected(buffer: Sequence[Memory], fresh: int, count: int) -> list[Memory]:
    """The states since the last proposal, failed ones first."""
    return sorted(buffer[len(buffer) - fresh :], key=lambda memory: memory.success)[:count]
