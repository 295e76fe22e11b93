"""Tell floor from wall in the boxes of a maze's variables, for one crop or for all at once."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pitwi.arrays import UNKNOWN, Floats, Ints, Pixels
from pitwi.envs.maze.palette import Palette, wall_ink

FLOOR, WALL = 0, 1
TINTED = 24  # levels of tint in a coloured mark; pink has 35
MARK_SHARE = 0.04  # share of a room that a mark must cover: a letter or a dot, but no speck
MARK_INK = 110  # levels of ink by which a mark stands out from its room
BLOCK_LEVELS = (0.3, 0.6)  # A block with less ink than the first is floor, and with more than the second is wall.
LINE_LEVELS = (0.26, 0.38)  # The same for a line, which has half its ink where it falls between two pixels.
SURE = 14  # nats for a box that just counts as floor or wall, and in proportion beyond


class Measures(NamedTuple):
    """What was measured in each of some boxes."""

    ink: Floats
    """From 0 for plain floor to 1 for plain wall."""
    tint: Floats
    mixed: Floats
    """The share of the pixels that stand out."""


def measure(ink: Pixels, tint: Pixels, across: int | None) -> Measures:
    """Measure boxes that are given as (rows, height, columns, width).

    Args:
        across: for boxes around thin walls, the axis that crosses the wall (1 or 3). The wall may lie anywhere on it.
    """
    if across:
        ink, tint = ink.max(across, keepdims=True), tint.max(across, keepdims=True)
    level = _mean(ink)
    if across:
        return Measures(level / 255, _mean(tint), np.zeros_like(level))
    drawn = (ink > MARK_INK) | (tint > 1.5 * TINTED) | ((ink > MARK_INK / 2) & (tint > TINTED))
    stands_out = np.where(level[:, None, :, None] < 128, drawn, ink < 255 - MARK_INK)
    return Measures(level / 255, _mean(tint), _mean(stands_out))


def _mean(values: np.ndarray) -> Floats:
    return values.sum(1, np.float32).sum(2) / (values.shape[1] * values.shape[3])


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads the crops of one picture."""

    palette: Palette
    lines: dict[tuple[int, int], int]
    """For the (height, width) of boxes around thin walls, the axis that crosses the wall."""
    line_inks: tuple[float, float] = (0, 1)
    """The usual ink of an opening, which a ruling may cross, and of a thin wall."""
    _answers: dict[tuple[int, bytes], Floats | None] = field(default_factory=dict)

    def lean(self, found: Measures, across: int | None) -> Floats:
        """How far each box leans to wall, where beyond -1 is surely floor and beyond 1 surely wall."""
        (low, high), (least, most) = (LINE_LEVELS, self.line_inks) if across else (BLOCK_LEVELS, (0, 1))
        return ((found.ink - least) / (most - least) - (low + high) / 2) / ((high - low) / 2)

    def labels(self, found: Measures, across: int | None) -> Ints:
        """`FLOOR`, `WALL`, or `UNKNOWN` for a box that is neither."""
        lean = self.lean(found, across)
        plain = (np.abs(lean) >= 1) & (found.tint < TINTED) & (found.mixed < MARK_SHARE)
        return np.where(plain, lean > 0, UNKNOWN).astype(np.int8)

    def match(self, crop: Pixels) -> Floats | None:
        """The log-likelihoods of floor and wall, for `Legend.match`."""
        key = (len(crop), crop.tobytes())
        if key not in self._answers:
            ink, tint = self.palette.measure(crop)
            across = self.lines.get(crop.shape[:2])
            found = measure(wall_ink(ink, tint)[None, :, None], tint[None, :, None], across)
            odds = SURE * self.lean(found, across).item()
            self._answers[key] = None if self.labels(found, across) == UNKNOWN else np.minimum([-odds, odds], 0)
        return self._answers[key]
