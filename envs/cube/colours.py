"""Reading a real cube's colours, with its own centres as the legend."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pitwi.arrays import Floats, Pixels
from pitwi.envs.cube.drawing import PALETTE
from pitwi.errors import PitwiError
from pitwi.planners.cube.geometry import FACES
from pitwi.task import Legend

NAT = 20.0  # distance in RGB for each nat of log-likelihood
# Light changes a sticker's brightness more than its hue. Beyond these limits from every centre, it is covered.
FARTHEST, WIDEST, DARKEST = 190.0, 0.35, 0.35  # distance in RGB, angle in radians, share of the brightness
MIN_APART = 1.0  # Overexposed white and yellow can be just 2 apart.


def legend_from_centres(legend: Legend, centres: Sequence[Pixels]) -> Legend:
    """The cube's legend with the six centre crops as its examples, each under the name of the nearest colour."""
    from scipy.optimize import linear_sum_assignment

    colours = np.array([_colour(centre) for centre in centres])
    apart = np.linalg.norm(colours[:, None] - colours, axis=-1) + np.eye(6) * MIN_APART
    if apart.min() < MIN_APART:
        one, other = np.unravel_index(apart.argmin(), apart.shape)
        raise PitwiError(f"cannot read the cube: the centres of {FACES[one]} and {FACES[other]} have the same colour")
    faces = linear_sum_assignment(((PALETTE[:, None] - colours) ** 2).sum(-1))[1]
    labels = tuple(replace(label, examples=(centres[face],)) for label, face in zip(legend.labels, faces, strict=True))
    return replace(legend, labels=labels, match=partial(_match, colours[faces]))


def _colour(crop: Pixels) -> Floats:
    """The mean of the pixels near the median: finer than a grey level, and not moved by a glint or a logo."""
    pixels = crop.reshape(-1, 3)
    off = np.abs(pixels - np.median(pixels, axis=0)).max(1)
    return pixels[off <= np.median(off) + 20].mean(0)


def _match(centres: Floats, crop: Pixels) -> Floats | None:
    colour = _colour(crop)
    distances, lengths = np.linalg.norm(centres - colour, axis=1), np.linalg.norm(centres, axis=1)
    brightness = np.linalg.norm(colour)
    alike = (centres @ colour >= np.cos(WIDEST) * lengths * brightness) & (brightness >= DARKEST * lengths)
    return -distances / NAT if (alike & (distances <= FARTHEST)).any() else None
