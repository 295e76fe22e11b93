"""Generated pictures of ice and open water, for a photo lake that needs no download."""

import numpy as np

from pitwi.arrays import Floats, Pixels

COUNTS = {"ice": 1200, "hole": 600}
SIDE = 32


def textures() -> dict[str, Pixels]:
    """(count, side, side, 3) for each label, the same every time.

    Ice is mottled and cracked, and water has ripples and is bluer. Light and tint vary more than the labels differ in
    colour, so no two pictures look alike and no single colour tells them apart.
    """
    rng = np.random.default_rng(0)
    ice, water = COUNTS.values()
    cracks = np.exp(-np.square(_noise(rng, ice, 0.03, 0.03) / 0.15)) * rng.uniform(0, 3, (ice, 1, 1))
    return {
        "ice": _lit(rng, _noise(rng, ice, 0.1, 0.1) - cracks, (150, 170, 185)),
        "hole": _lit(rng, _noise(rng, water, 0.14, 0.07), (115, 145, 175)),
    }


def _noise(rng: np.random.Generator, count: int, down: float, across: float) -> Floats:
    """(count, side, side): smooth noise of deviation 1, with about these frequencies in cycles a pixel."""
    down_scale, across_scale = rng.lognormal(0, 0.25, (2, count, 1, 1))
    rows = np.fft.fftfreq(SIDE)[:, None] / (down * down_scale)
    columns = np.fft.rfftfreq(SIDE) / (across * across_scale)
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(count, SIDE, SIDE))) * np.exp(-(rows**2 + columns**2) / 2))
    return noise / noise.std((1, 2), keepdims=True)


def _lit(rng: np.random.Generator, relief: Floats, colour: tuple[int, int, int]) -> Pixels:
    each = (len(relief), 1, 1, 1)
    ground = rng.normal(colour, 10, (*each[:3], 3)) * rng.uniform(0.7, 1.25, each)
    return (ground + relief[..., None] * rng.uniform(8, 22, each)).clip(0, 255).astype(np.uint8)
