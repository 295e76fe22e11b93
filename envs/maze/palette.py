"""A maze's two colours, and how far each pixel is from them."""

from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from pitwi.arrays import Floats, Ints, Pixels

TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]])
WEIGHTS = np.array([1, 0.1, 0.1])  # JPEG blurs the hue of thin lines, so brightness counts most.
MIN_CONTRAST = 24  # grey levels: smaller swings are noise or faint rulings
APART = 60  # levels, in some channel, by which a third colour differs from one of the maze's
SCAN_LINES = 150  # rows, and columns, in which the colours are looked for
TINT_COST = 1.8  # Ink is discounted by this much for each level of tint, which takes a red or blue mark to about 0.


class Palette:
    """The floor's and the walls' colours, as RGB."""

    def __init__(self, floor: Floats, wall: Floats) -> None:
        self.floor, self.wall = floor, wall

    @cached_property
    def _matrices(self) -> tuple[Floats, Floats]:
        """Affine maps from RGB: to ink, and to how far the hue is beyond the two colours' in four directions."""
        floor, step = TO_YCC @ self.floor, TO_YCC @ (self.wall - self.floor)
        ink = 255 * step * WEIGHTS / (step**2 @ WEIGHTS)
        reach = np.hypot(*step[1:])
        along = np.array([0, *step[1:]]) / reach if reach > 1 else np.array([0, 1, 0])
        across = np.array([0, -along[2], along[1]])
        axes = np.array([ink, along, -along, across, -across])
        affine = np.column_stack([axes @ TO_YCC, -axes @ floor - [0, reach, 0, 0, 0]])
        return affine[:1], affine[1:]

    def measure(self, pixels: Pixels) -> tuple[Pixels, Pixels]:
        """Each pixel's ink, from 0 on the floor to 255 on a wall, and its tint: how far its hue is from both."""
        to_ink, to_tints = self._matrices
        tint = cv2.transform(pixels, to_tints[:1])
        for row in to_tints[1:]:
            cv2.max(tint, cv2.transform(pixels, row[None]), tint)
        return np.asarray(cv2.transform(pixels, to_ink)), np.asarray(tint)


def wall_ink(ink: Pixels, tint: Pixels) -> Pixels:
    """The ink that is a wall's, and not a coloured mark's."""
    return np.asarray(cv2.addWeighted(ink, 1, tint, -TINT_COST, 0))


def hues(pixels: Pixels) -> Floats:
    """(pixels,): degrees from -90 to 270, so that red is in one piece."""
    return (cv2.cvtColor(pixels[None], cv2.COLOR_RGB2HSV)[0, :, 0] * 2.0 + 90) % 360 - 90


def colour_pairs(picture: Pixels) -> Iterator[tuple[Floats, Floats]]:
    """Yield a darker and a lighter colour that may be a maze's: those of the middle, away from any frame, first."""
    height, width = picture.shape[:2]
    if min(height, width) < 3:
        return
    if middle := _two_colours(picture[height // 6 : height - height // 6, width // 6 : width - width // 6]):
        yield middle
    whole = _two_colours(picture)
    if whole and not (middle and np.abs(np.subtract(whole, middle)).max() < MIN_CONTRAST):
        yield whole


def _two_colours(picture: Pixels) -> tuple[Floats, Floats] | None:
    """The darker and the lighter colour that meet at most of the picture's edges, if it has any."""
    lines = [side[:: max(len(side) // SCAN_LINES, 1)] for side in (picture, picture.swapaxes(0, 1))]
    scan = np.concatenate([line.reshape(-1, 3) for line in lines])
    grey = scan @ TO_YCC[0].astype(np.float32)
    if np.ptp(grey) < 2 * MIN_CONTRAST:  # Colours of one brightness differ in some channel.
        grey = scan[:, np.ptp(scan, axis=0).argmax()].astype(np.float32)
    # A swing runs from one turning point of the brightness to the next, however blurred the edge between them is.
    slope = np.sign(np.diff(grey))
    turns = np.flatnonzero(np.diff(slope, prepend=2, append=2))
    swings = np.diff(grey[turns])
    strong = np.flatnonzero(np.abs(swings) >= MIN_CONTRAST)
    if not len(strong):
        return None
    rising, sizes = swings[strong] > 0, np.abs(swings[strong])
    typical = np.quantile(sizes, 0.6, weights=sizes, method="inverted_cdf")
    usual = np.abs(sizes - typical) <= 0.2 * typical
    dark, light = (_true_colour(scan, grey, turns[strong + end][usual], typical) for end in (~rising, rising))
    return (dark, light) if np.abs(dark - light).max() >= MIN_CONTRAST else None


def _true_colour(scan: Pixels, grey: Floats, turns: Ints, swing: float) -> Floats:
    """The colour that most swings end in.

    The hue is truer away from the edges, so all pixels of that brightness count, but for those of quite another
    hue: a filled cell can have more of them than all thin walls together.
    """
    offset = np.abs(grey - np.median(grey[turns]))
    level = scan[offset <= offset.min() + 0.08 * swing]
    away = np.abs(level - np.median(scan[turns], axis=0)).max(1)
    return np.asarray(np.median(level[away <= away.min() + APART], axis=0))
