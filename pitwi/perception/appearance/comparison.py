"""Compare cells of one size, allowing for what compression and resampling do to copies of one sprite."""

from functools import cache
from typing import NamedTuple

import numpy as np

from pitwi.arrays import Floats, Ints, Pixels

YCBCR = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)
MARGIN = 2  # pixels beyond a box that are looked at, to tell what has bled in from its neighbours
PHASES = 8  # steps into which a pixel is divided, to place a cell between pixels
CHUNK = 40_000  # pixels compared at a time, so that the working arrays stay in the processor's cache
ROUNDING = 1.0  # grey levels that any comparison allows
BLEED = 0.8  # the most of a neighbour's difference that shows at the rim. A line on the edge itself shows all of it.
RINGING = 0.15  # the most of that difference that shows with the opposite sign
CHROMA_REACH = 2.0  # the least `Noise.reach` for colour, which JPEG stores at half the resolution
MAX_MIDDLE_BLEED = 0.2  # along one axis. More would explain a small cell of another colour by its neighbours.
CHROMA_SHIFT = 0.5  # pixels by which an edge of colour is displaced for the same reason


class Noise(NamedTuple):
    """How much copies of one sprite may differ in a picture."""

    level: float = 0.0
    """In grey levels, for detail about two pixels across. Such a picture is also taken to store colour coarsely."""
    shift: float = 0.0
    """In pixels, by which edges may be displaced."""
    reach: float = 0.0
    """In pixels, over which the bleeding of a neighbour's brightness into a cell falls to a third."""


class Scale(NamedTuple):
    """One resolution at which cells are compared. The finer, the smaller the marks it sees, and the more noise."""

    blur: float
    """The deviation of a Gaussian, in pixels."""
    stride: int
    shares: tuple[float, ...]
    """How much of `Noise.level` JPEG leaves after this blur: in luma and, if they are compared, in the chromas."""


SCALES = (Scale(5.0, 6, (0.08, 0.13, 0.13)), Scale(1.6, 2, (0.3, 0.4, 0.4)), Scale(0.7, 1, (1.0,)))

Samples = list[Floats]
"""(cells, channels, rows, columns) for each scale. The first and last row and column lie just outside the cell."""


class Comparer:
    """Samples cells of about one size at their true places, which may lie between pixels, and compares them.

    Args:
        centres: (cells, 2) x and y of each cell's middle.
        size: the width and height of a cell.
    """

    def __init__(self, image: Pixels, centres: Floats, size: Floats) -> None:
        self._image = image
        self._corners, self._phases = np.divmod(np.rint((centres - size / 2) * PHASES).astype(int), PHASES)
        self._window = np.ceil(size).astype(int) + 2 * MARGIN + 1
        self._axes = [[_Axis(side, scale) for side in size.tolist()] for scale in SCALES]

    def sample(self, cells: Ints, scales: int = len(SCALES)) -> Samples:
        """These cells at the first so many scales."""
        parts = [self._sample(part, scales) for part in self._chunks(cells)]
        return [np.concatenate(scale) for scale in zip(*parts, strict=True)]

    def compare(self, cells: Ints, typical: Samples, noise: Noise) -> Floats:
        """`deviation` for any number of cells, which are sampled a few at a time."""
        parts = (self._sample(part, len(typical)) for part in self._chunks(cells))
        return np.concatenate([self.deviation(part, typical, noise) for part in parts])

    def deviation(self, samples: Samples, typical: Samples, noise: Noise) -> Floats:
        """(cells,): the largest difference from one typical cell at any place and scale, where noise explains 1."""
        worst = np.zeros(len(samples[0]), np.float32)
        shifts = np.array([noise.shift, *[max(noise.shift, CHROMA_SHIFT * (noise.level > 0))] * 2], np.float32)
        for scale, axes, own, other in zip(SCALES, self._axes, samples, typical, strict=False):
            allowed = ROUNDING + noise.level * np.array(scale.shares, np.float32)[:, None, None]
            if (steps := shifts[: len(scale.shares), None, None] / scale.stride).any():
                # A mark on a plain ground is steep in only one of the two.
                allowed = allowed + steps * np.minimum(_steepness(own), _steepness(other))
            difference = own - other
            excess = np.abs(difference[..., 1:-1, 1:-1])
            for channels, reach in ((slice(1), noise.reach), (slice(1, 3), max(noise.reach, CHROMA_REACH))):
                if reach and difference[:, channels].size:
                    excess[:, channels] = _beyond_bleeding(difference[:, channels], *(a.bleed(reach) for a in axes))
            worst = np.maximum(worst, (excess / allowed).reshape(len(own), -1).max(1))
        return worst

    def _chunks(self, cells: Ints) -> list[Ints]:
        step = max(CHUNK // int(self._window.prod()), 1)
        return [cells[first : first + step] for first in range(0, len(cells), step)]

    def _sample(self, cells: Ints, scales: int) -> Samples:
        windows = self._windows(cells).astype(np.float32)
        planes = (YCBCR @ windows.reshape(len(cells), -1, 3).swapaxes(1, 2)).reshape(-1, 3, *windows.shape[1:3])
        across_phases, down_phases = self._phases[cells].T
        return [
            down.filters[down_phases, None] @ planes[:, : len(scale.shares)] @ across.transposed[across_phases, None]
            for scale, (across, down) in zip(SCALES[:scales], self._axes, strict=False)
        ]

    def _windows(self, cells: Ints) -> Pixels:
        """(cells, height, width, 3): each cell with its margin. Beyond the picture, its last pixels are repeated."""
        (width, height), corners = self._window.tolist(), self._corners[cells] - MARGIN
        inside = ((corners >= 0) & (corners + self._window <= self._image.shape[1::-1])).all(1)
        windows = np.empty((len(cells), height, width, 3), np.uint8)
        if inside.any():
            every = np.lib.stride_tricks.sliding_window_view(self._image, (height, width, 3))
            windows[inside] = every[corners[inside, 1], corners[inside, 0], 0]
        xs = (corners[~inside, :1] + np.arange(width)).clip(0, self._image.shape[1] - 1)
        ys = (corners[~inside, 1:] + np.arange(height)).clip(0, len(self._image) - 1)
        windows[~inside] = self._image[ys[:, :, None], xs[:, None]]
        return windows


class _Axis:
    """How one side of a cell is sampled at one scale.

    Attributes:
        filters: (phases, samples, pixels) weights. Inner samples see only the cell, and the outer two only its margin.
    """

    def __init__(self, side: float, scale: Scale) -> None:
        count = max(round(side / scale.stride), 1)
        centres = (np.arange(count) + 0.5) * side / count
        edges = np.arange(int(np.ceil(side)) + 2 * MARGIN + 2) - MARGIN - np.arange(PHASES)[:, None, None] / PHASES
        places = (edges[..., 1:] + edges[..., :-1]) / 2

        def within(begin: float, end: float) -> Floats:
            return np.diff(edges.clip(begin, end))

        inner = _decay(0.5 * np.square((places - centres[:, None]) / scale.blur)) * within(0, side)
        filters = np.concatenate([within(-1.5, 0), inner, within(side, side + 1.5)], axis=1)
        self.filters = (filters / filters.sum(2, keepdims=True)).astype(np.float32)
        self.transposed = np.ascontiguousarray(self.filters.swapaxes(1, 2))
        self._depths = np.maximum(places[0, 0] - 0.5, 0)
        self.bleed = cache(self._bleed)

    def _bleed(self, reach: float) -> Floats:
        """(2, inner samples): the share of a difference before the cell, and after it, that may show in each."""
        before = self.filters[0, 1:-1] @ _decay(self._depths / reach)
        both = np.stack([before, before[::-1]])
        return (both / max(both.sum(0).min() / MAX_MIDDLE_BLEED, 1)).astype(np.float32)


def _decay(exponents: Floats) -> Floats:
    """exp(-x), cut off before products of it become subnormal numbers, which are slow."""
    return np.exp(-np.minimum(exponents, 12)) * (exponents < 12)


def _beyond_bleeding(difference: Floats, across: Floats, down: Floats) -> Floats:
    """How far the differences inside cells exceed what may have bled in from the differences around them."""
    rows, columns = difference[..., [0, -1], :], difference[..., 1:-1, [0, -1]]
    limits = []
    for own, opposite in ((BLEED, -RINGING), (RINGING, -BLEED)):
        bled = down.T @ np.maximum(own * rows, opposite * rows)
        sides = np.maximum(np.maximum(own * columns, opposite * columns), bled[..., [0, -1]])  # with the corners
        limits.append(bled[..., 1:-1] + sides @ across)
    inner = difference[..., 1:-1, 1:-1]
    return np.maximum(inner - limits[0], -inner - limits[1])


def _steepness(samples: Floats) -> Floats:
    """The largest step from each inner sample to an inner neighbour."""
    inner = samples[..., 1:-1, 1:-1]
    steepest = np.zeros_like(inner)
    for values, out in ((inner, steepest), (inner.swapaxes(2, 3), steepest.swapaxes(2, 3))):
        steps = np.abs(values[:, :, 1:] - values[:, :, :-1])
        np.maximum(out[:, :, 1:], steps, out=out[:, :, 1:])
        np.maximum(out[:, :, :-1], steps, out=out[:, :, :-1])
    return steepest
