"""Remove the seams between a maze's blocks, which would otherwise pass for corridors or for thin walls."""

from collections.abc import Iterator

import cv2
import numpy as np

from pitwi.arrays import Bools, Ints, Pixels
from pitwi.envs.maze.layout import Layout
from pitwi.envs.maze.reading import FLOOR

SCAN_LINES = 100  # rows, and columns, in which seams are looked for
MAX_WIDTH = 1 / 3  # of a seam, as a share of a block
MIN_SEAMS = 0.1  # share of one colour's runs that are seams, if there are any
MIN_RULED = 0.98  # share of the floor's blocks that seams in the walls' colour must set apart


def without_seams(darkness: Pixels) -> Iterator[tuple[Pixels, bool, int]]:
    """Yield the picture's darkness without thin lines of one colour, whether they were dark, and their width."""
    runs = _runs(darkness)
    for dark in (False, True):
        own, blocks = runs[dark], runs[not dark]
        seams = own[own <= MAX_WIDTH * np.median(blocks)] if len(blocks) else blocks
        if len(seams) > MIN_SEAMS * len(own):
            usual, most = np.quantile(seams, [0.5, 0.9]).astype(int).tolist()
            closed = cv2.morphologyEx(~darkness if dark else darkness, cv2.MORPH_CLOSE, _square(most // 2 * 2 + 3))
            grown = np.asarray(cv2.dilate(closed, _square(usual + 1)), np.uint8)  # Each block gets its share back.
            yield ~grown if dark else grown, dark, most


def only_seams(layout: Layout, width: int, floor: Bools | None) -> bool:
    """Whether the lines that were removed can have been seams of this layout's blocks.

    Args:
        floor: the floor's pixels with the lines still in, if these have the walls' colour. Lines that part only some
            of the blocks are walls.
    """
    if layout.stride == 2 or width > MAX_WIDTH * min(layout.rows.room, layout.columns.room):
        return False
    if layout.marks.any() and (layout.gaps & ~layout.marks).any():  # More likely a part of a maze, or its negative.
        return False
    if floor is None:
        return True
    pieces = cv2.connectedComponents(floor.view(np.uint8), connectivity=4)[1]
    middles = pieces[np.ix_(*(axis.centres.astype(int) for axis in (layout.rows, layout.columns)))]
    plain = middles[layout.labels == FLOOR]
    return len(np.unique(plain)) >= MIN_RULED * len(plain)


def _square(side: int) -> Pixels:
    return np.ones((side, side), np.uint8)


def _runs(darkness: Pixels) -> tuple[Ints, Ints]:
    """The lengths of the light runs, and of the dark ones, along some rows and columns."""
    scan = np.concatenate([side[:: max(len(side) // SCAN_LINES, 1)].ravel() for side in (darkness, darkness.T)]) > 127
    starts = np.flatnonzero(scan[1:] != scan[:-1]) + 1
    lengths, dark = np.diff(starts), scan[starts[:-1]]
    return lengths[~dark], lengths[dark]
