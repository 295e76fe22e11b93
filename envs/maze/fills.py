"""Find the marks that are large patches of one colour. Taken for walls, their edges would mislead the lattice."""

import cv2
import numpy as np

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.envs.maze.palette import APART

FILL_TINT = 150  # levels that a fill counts as, whatever its hue: enough to leave it no ink
SAME = 30  # levels by which JPEG makes a patch's own pixels vary
MIN_SIDE = 5  # pixels. Blends of the two colours, along blurred walls, are narrower.
MAX_FILLS = 4  # With more patches, the third colour is a part of the maze's style.
MIN_SOLID = 0.7  # share of its box that a patch covers; a disc has 0.79
MAX_SHARE = 0.2  # of the picture: a cell of the smallest maze


def find_fills(picture: Pixels, dark: Floats, light: Floats) -> tuple[Ints, Ints]:
    """The rows and the columns of the pixels in solid patches of a third colour."""
    third = ~(_near(picture, dark, APART) | _near(picture, light, APART))
    wide = cv2.morphologyEx(third, cv2.MORPH_OPEN, np.ones((MIN_SIDE, MIN_SIDE), np.uint8))
    outlines = cv2.findContours(wide, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    found = [np.empty((0, 2), int)]
    for left, top, width, height in map(cv2.boundingRect, outlines if len(outlines) <= MAX_FILLS else ()):
        box = np.s_[top : top + height, left : left + width]
        if width * height <= MAX_SHARE * wide.size and (wide[box] > 0).mean() >= MIN_SOLID:
            colours = picture[box][wide[box] > 0]
            for _ in range(2):  # Two marks may touch.
                if len(colours) >= MIN_SIDE**2:
                    colour = colours[np.argsort(colours.sum(1))[len(colours) // 3]].astype(float)
                    own = np.logical_and(_near(picture[box], colour, SAME), wide[box])
                    found.append(np.argwhere(own) + np.array([top, left]))
                    colours = colours[np.abs(colours - colour).max(1) > APART]
    rows, columns = np.concatenate(found).T
    return rows, columns


def _near(picture: Pixels, colour: Floats, levels: int) -> Pixels:
    """255 where no channel is further than this from a colour, and 0 elsewhere."""
    return np.asarray(cv2.inRange(picture, colour - levels, colour + levels))
