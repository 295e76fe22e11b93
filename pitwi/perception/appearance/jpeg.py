"""Tell from a picture's pixels whether it was a JPEG, and how coarse a one."""

import numpy as np

from pitwi.arrays import LUMA, Floats, Pixels

PATCHES = 64  # of the picture, the busiest of eight times as many
MIN_STEP = 5  # Finer steps are lost in the rounding of pixels.
MIN_SCORE = 5.0  # standard deviations above chance

# The luminance table of the JPEG standard (annex K), which libjpeg and most other encoders scale by the quality.
TABLE = np.array(
    [
        [16, 11, 10, 16, 24, 40, 51, 61],
        [12, 12, 14, 19, 26, 58, 60, 55],
        [14, 13, 16, 24, 40, 57, 69, 56],
        [14, 17, 22, 29, 51, 87, 80, 62],
        [18, 22, 37, 56, 68, 109, 103, 77],
        [24, 35, 55, 64, 81, 104, 113, 92],
        [49, 64, 78, 87, 103, 121, 120, 101],
        [72, 92, 95, 98, 112, 100, 103, 99],
    ]
).ravel()
_QUALITIES = np.arange(25, 98)
_PERCENTS = np.where(_QUALITIES < 50, 5000 // _QUALITIES, 200 - 2 * _QUALITIES)
_STEPS = np.clip((TABLE * _PERCENTS[:, None] + 50) // 100, 1, 255).astype(np.float32)
_COSINES = np.cos(np.pi / 8 * np.outer(np.arange(8), np.arange(8) + 0.5)) / 2
_COSINES[0] /= np.sqrt(2)
_DCT = np.kron(_COSINES, _COSINES).T.astype(np.float32)


def jpeg_coarseness(image: Pixels) -> float:
    """The factor on the standard's table: 1 at quality 50 and 0.2 at 90. It is 0 if the pixels show no such steps.

    The cosine transform of each 8x8 block of a decoded JPEG is near a multiple of the table, even after cropping.
    """
    if min(image.shape[:2]) < 16:
        return 0.0
    windows = np.lib.stride_tricks.sliding_window_view(_busy_patches(image), (8, 8), axis=(1, 2))
    spectra = np.abs(windows.reshape(-1, 64) @ _DCT).reshape(-1, 64, 64)  # (patches, block offsets, frequencies)
    # Where the blocks lie, most frequencies are rounded to 0. Flat blocks are so at any offset.
    busy = spectra[..., 1:].max(2) > MIN_STEP
    zeros = ((spectra < 1.5).sum(2) * busy).sum(0) / np.maximum(busy.sum(0), 1)
    scores = np.max([_scores(spectra[:, offset]) for offset in {0, int(zeros.argmax())}], axis=0)
    return float(_PERCENTS[scores.argmax()] / 100) if scores.max() > MIN_SCORE else 0.0


def _busy_patches(image: Pixels) -> Floats:
    """(patches, 15, 15): lumas that start at multiples of 8, so that each holds one block at each offset."""
    places = (np.array(image.shape[:2]) - 15) // 8 + 1
    tops, lefts = 8 * np.random.default_rng(0).integers(places, size=(8 * PATCHES, 2)).T
    patches = np.lib.stride_tricks.sliding_window_view(image, (15, 15, 3))[tops, lefts, 0] @ LUMA
    return patches[np.argsort(-(patches[:, :8, :8].std((1, 2)) > 2).astype(int), kind="stable")[:PATCHES]]


def _scores(spectra: Floats) -> Floats:
    """(qualities,): how far above chance the spectra (blocks, frequencies) keep to each quality's steps."""
    # A drawing repeats its blocks, so each value counts once.
    values, frequencies = np.divmod(np.unique(np.rint(spectra).astype(int) * 64 + np.arange(64)), 64)
    steps = _STEPS[:, frequencies]
    counted = (frequencies > 0) & (steps >= MIN_STEP) & (values > steps / 2)
    agreement = (np.cos(np.float32(2 * np.pi) * values.astype(np.float32) / steps) * counted).sum(1)
    return agreement / np.sqrt(np.maximum(counted.sum(1), 1) / 2)
