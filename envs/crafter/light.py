"""Crafter's light: how the time of day changes a view, and how to undo that."""

from typing import NamedTuple

import numpy as np

from pitwi.arrays import LUMA, Floats
from pitwi.planners.crafting.life import DAY

TINT = np.array([0, 16, 64], np.float32)
SATURATION = 0.4
NOISE_MEAN, NOISE_DEVIATION = 79.5, 27.4  # of the grey noise, which is uniform from 32 to 127
ROUNDING = 0.45  # grey levels: the error of cutting values to whole numbers three times over
DAYLIGHT = (1 - np.abs(np.cos(np.pi * (np.arange(DAY) / DAY + 0.3))) ** 3).astype(np.float32)
"""(steps of a day,): from 1 at noon to 0 at midnight."""


class Light(NamedTuple):
    """The linear map from colours in full daylight to those of a frame. Each array ends in an axis for channels."""

    brightness: Floats
    colour: Floats
    """The gains of luma and of chroma."""
    offset: Floats
    noise: Floats
    """The deviation of the noise in luma. Chroma has none."""

    @classmethod
    def at(cls, daylight: Floats, vignette: Floats) -> "Light":
        dark, mask = (1 - daylight) / 2, np.maximum(1 - 2 * daylight, 0) * vignette[..., None]
        offset = dark * (TINT + mask * NOISE_MEAN - 0.5) - 0.5  # Cutting takes half a level off on average.
        kept = dark * (1 - mask)
        return cls(daylight + kept, daylight + SATURATION * kept, offset, dark * mask * NOISE_DEVIATION)

    def apply(self, colours: Floats) -> Floats:
        luma = (colours @ LUMA)[..., None]
        return self.brightness * luma + self.colour * (colours - luma) + self.offset

    def undo(self, colours: Floats) -> Floats:
        colours = colours - self.offset
        luma = (colours @ LUMA)[..., None]
        return luma / self.brightness + (colours - luma) / self.colour

    def variance(self, pixels: Floats | float = 1.0) -> Floats:
        """(..., 3): of luma and two chromas after `undo`, in the mean of so many pixels."""
        chroma = (ROUNDING / self.colour) ** 2 / np.where(self.noise > 1, np.minimum(pixels, 4), 1)
        return np.concatenate([(self.noise**2 / pixels + ROUNDING**2) / self.brightness**2, chroma, chroma], -1)


def vignette(height: int, width: int) -> Floats:
    """(height, width): how much of the night's noise each pixel of the view gets."""
    ys, xs = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    return (1 - np.exp(-2 * (xs**2 + ys**2))).astype(np.float32)
