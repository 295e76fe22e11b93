"""Compare a crop with example sprites, whatever its scale, its grid lines and its JPEG noise.

Both are reduced to small, smooth thumbnails of their insides. Distances are root mean squares, in grey levels.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from pitwi.arrays import Floats, Pixels

# Luma, then two chromas at a lower weight, since JPEG keeps them at half the resolution.
TONES = np.array([[0.299, 0.587, 0.114], [-0.135, -0.265, 0.4], [0.4, -0.335, -0.065]], np.float32).T
MAX_SAMPLES = 12  # along a side of a thumbnail
SMALL = 28  # pixels along a side, below which it matters how a sprite was scaled and compressed


class View(NamedTuple):
    """How crops of one size are looked at."""

    height: int
    width: int
    rim: bool = False
    """Whether to include the rim, where grid lines and neighbours intrude."""


def renditions(sprite: Pixels, view: View) -> list[Pixels]:
    """The sprite, and for small crops also as it looks with pixels dropped or with its colours smeared by JPEG."""
    if min(view.height, view.width) >= SMALL or (sprite == sprite[0, 0]).all():
        return [sprite]
    image, size = Image.fromarray(sprite), (view.width, view.height)
    luma, *chromas = image.resize(size, Image.Resampling.BILINEAR).convert("YCbCr").split()
    smeared = Image.merge("YCbCr", [luma, *(chroma.filter(ImageFilter.GaussianBlur(1.8)) for chroma in chromas)])
    return [sprite, np.asarray(image.resize(size, Image.Resampling.NEAREST)), np.asarray(smeared.convert("RGB"))]


def thumbnail(pixels: Pixels, view: View) -> Floats:
    """(rows, columns, 3): a crop or a sprite, stretched to the view."""
    down = _filters(len(pixels), view.height, view.rim, False)[0]
    across = _filters(pixels.shape[1], view.width, view.rim, False)[0]
    rows = down @ pixels.reshape(len(pixels), -1).astype(np.float32)
    return across @ rows.reshape(len(down), -1, 3) @ TONES


def misplaced(sprite: Pixels, view: View) -> Floats:
    """(placements, rows, columns, 3): the sprite's thumbnail for each way in which a box may miss it a little."""
    down = _filters(len(sprite), view.height, view.rim, True)
    across = _filters(sprite.shape[1], view.width, view.rim, True)
    both = np.tensordot(np.tensordot(down, sprite @ TONES, (2, 0)), across, (2, 2))
    return both.transpose(0, 3, 1, 4, 2).reshape(-1, down.shape[1], across.shape[1], 3)


def blemish(one: Floats, other: Floats) -> float:
    """The largest local difference between two thumbnails that a sharp edge in both does not explain."""
    difference = np.sqrt(np.square(one - other).sum(-1))
    return float((difference - 0.5 * np.minimum(_steepness(one), _steepness(other))).max())


def grain(pixels: Pixels) -> float:
    """The contrast within a crop at its full resolution, which tells noise from grey and a blank from a texture."""
    return float((middle(pixels) @ TONES[:, 0]).std())


def middle(picture: np.ndarray) -> np.ndarray:
    """A crop or a thumbnail without the outer quarter on each side."""
    top, left = (len(picture) + 1) // 4, (picture.shape[1] + 1) // 4
    return picture[top : len(picture) - top, left : picture.shape[1] - left]


def _steepness(small: Floats) -> Floats:
    """(rows, columns): the largest step to a neighbouring sample."""
    steepest = np.zeros(small.shape[:2], np.float32)
    for values, out in ((small, steepest), (small.swapaxes(0, 1), steepest.T)):
        steps = np.sqrt(np.square(values[1:] - values[:-1]).sum(-1))
        out[1:] = np.maximum(out[1:], steps)
        out[:-1] = np.maximum(out[:-1], steps)
    return steepest


@lru_cache(maxsize=256)
def _filters(pixels: int, side: int, rim: bool, misplace: bool) -> Floats:
    """(placements, samples, pixels): tent filters that sample a row of `pixels` as a crop of `side` is sampled."""
    samples = min(max(round(0.5 * side), 2), MAX_SAMPLES)
    inset = 0.0 if rim else min(0.11 + 0.75 / side, 0.22)
    step = (1 - 2 * inset) / (samples + 1)
    centres = inset + step * np.arange(1, samples + 1)
    begin, end = (_placements(side) if misplace else np.array([[0.0, 1.0]])).T[:, :, None, None]
    edges = begin + (end - begin) * np.linspace(0, 1, pixels + 1)
    offsets = np.clip((edges - centres[:, None]) / step, -1, 1)
    offsets[..., 0], offsets[..., -1] = -1, 1  # The outermost pixels stand for all that lies beyond them.
    return np.diff(offsets - offsets * np.abs(offsets) / 2).astype(np.float32)


def _placements(side: int) -> Floats:
    """(placements, 2): where a sprite may begin and end in a crop from 0 to 1: shifted, or shrunk by a grid line."""
    reach = min(max(2 / side, 0.06), 0.13)
    shifts = [(shift, 1 + shift) for shift in np.linspace(-reach, reach, 9)]
    lined = [(line * share, 1 - line * (1 - share)) for line in (0.055, 0.11, 0.17) for share in (0, 0.5, 1)]
    return np.array([*shifts, *lined, (-reach / 2, 1 + reach / 2)])
