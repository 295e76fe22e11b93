"""Features of crops, for a classifier to learn labels from. They cost no call."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from PIL import Image

from pitwi.arrays import LUMA, Floats, Ints, Pixels
from pitwi.perception.pretrained import embed_pictures, load_model, require_local
from pitwi.task import Scene

FeatureKind = Literal["histograms", "dinov2"]

CHUNK = 64  # crops at a time, so that the working arrays stay in the processor's cache
SIDE = 32  # pixels to which a crop is scaled for its histograms
ZONES = 4  # along a side, each with its own histogram of gradients
DIRECTIONS = 8  # of a gradient, over half a turn
LEVELS = 4  # of each channel in the histogram of colours
GRADIENT_WEIGHT, COLOUR_WEIGHT = 0.8, 0.2  # They add up to 1, which keeps a row of features at length 1.
FLAT = 2.0  # grey levels a pixel: weaker gradients are not scaled up, since they are mostly noise

DINOV2 = "facebook/dinov2-small"
DINOV2_SIDE = 70  # five patches a side, which takes a tenth of the time of the model's own 224 pixels
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def scene_features(scene: Scene, kind: FeatureKind = "histograms") -> Floats:
    """(variables, d): the features of each of a scene's variables."""
    return crop_features([scene.crop(variable) for variable in range(len(scene.task))], kind)


def crop_features(crops: Sequence[Pixels], kind: FeatureKind = "histograms") -> Floats:
    """(crops, d): float32 rows of length about 1. Crops may have any sizes, and d depends on `kind` alone."""
    side, size, describe = _KINDS[kind]
    features = np.empty((len(crops), size), np.float32)
    for first in range(0, len(crops), CHUNK):
        features[first : first + CHUNK] = describe([_scaled(crop, side) for crop in crops[first : first + CHUNK]])
    return features


def require_features(kind: FeatureKind) -> None:
    """Raise a `PitwiError` if this kind of features needs an extra that is not installed."""
    if kind == "dinov2":
        require_local("features=dinov2")


def _scaled(crop: Pixels, side: int) -> Pixels:
    if crop.shape[:2] == (side, side):
        return crop
    if not crop.size:
        return np.zeros((side, side, 3), np.uint8)
    return np.asarray(Image.fromarray(crop).resize((side, side), Image.Resampling.BICUBIC))


def _histograms(crops: Sequence[Pixels]) -> Floats:
    """Square roots of histograms, between which distances are Hellinger's."""
    pixels = np.stack(crops)
    return np.sqrt(np.hstack([GRADIENT_WEIGHT * _gradients(pixels), COLOUR_WEIGHT * _colours(pixels)]))


def _gradients(pixels: Pixels) -> Floats:
    """(crops, zones * directions): the share of a crop's gradient in each zone and direction."""
    grey = pixels @ LUMA
    down, across = np.gradient(grey, axis=(1, 2))
    strength = np.sqrt(down * down + across * across)
    direction = (np.arctan2(down, across) * np.float32(DIRECTIONS / np.pi) + (DIRECTIONS + 0.5)).astype(np.int32)
    band = np.arange(SIDE) * ZONES // SIDE
    bins = (band[:, None] * ZONES + band) * DIRECTIONS + direction % DIRECTIONS
    sums = _count(bins, ZONES * ZONES * DIRECTIONS, strength.ravel())
    return sums / (sums.sum(1, keepdims=True) + FLAT * SIDE * SIDE)


def _colours(pixels: Pixels) -> Floats:
    """(crops, levels ** 3): the share of a crop's pixels of each colour."""
    red, green, blue = np.moveaxis(pixels // (256 // LEVELS), -1, 0)
    return _count((red * LEVELS + green) * LEVELS + blue, LEVELS**3) / (SIDE * SIDE)


def _count(bins: Ints, size: int, weights: Floats | None = None) -> Floats:
    """(crops, size): a histogram of each crop's `bins` (crops, height, width)."""
    offsets = size * np.arange(len(bins))[:, None, None]
    return np.bincount((bins + offsets).ravel(), weights, size * len(bins)).reshape(-1, size).astype(np.float32)


def _dinov2(crops: Sequence[Pixels]) -> Floats:
    require_features("dinov2")
    model = load_model(DINOV2)
    mean, deviation = (
        model.layernorm.weight.new_tensor(values)[:, None, None] for values in (IMAGENET_MEAN, IMAGENET_DEVIATION)
    )
    return embed_pictures(crops, model.device, lambda batch: model((batch - mean) / deviation).pooler_output)


_KINDS: dict[FeatureKind, tuple[int, int, Callable[[Sequence[Pixels]], Floats]]] = {
    "histograms": (SIDE, ZONES * ZONES * DIRECTIONS + LEVELS**3, _histograms),
    "dinov2": (DINOV2_SIDE, 384, _dinov2),
}
"""The side to which crops are scaled, the number of features, and what computes them."""
