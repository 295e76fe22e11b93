"""Set aside the margins, title bars and captions that are surely no part of a map."""

import numpy as np

from pitwi.arrays import Bools, Floats, Ints, Pixels

LINES = 150  # rows or columns sampled
LAYERS = 4  # margins within margins
SAME = 12  # the usual difference from a margin's colour that JPEG causes
NEAR = 26  # and the largest
MOSTLY = 0.7  # the share of a side that has its margin's colour
STRAY, NOISY = 0.03, 0.2  # shares of a line that may differ by NEAR and by SAME, for it to be margin
CAPTIONED = 0.25  # the share of a margin that captions may cover
FRAME, UNBROKEN = 8, 0.95  # pixels within which a frame lies, and the share of a side that it covers
LINE_PIXELS, LINE_SHARE = 4, 0.12  # the widest grid line, in pixels and beside a cell
CAPTION = 0.4  # A run this much shorter than the longest is a caption.


def map_window(pixels: Pixels) -> Ints:
    """(2, 2): the first and one past the last row and column of the part of the picture that holds the map."""
    window = np.array([[0, pixels.shape[0]], [0, pixels.shape[1]]])
    for _ in range(LAYERS):
        part = pixels[slice(*window[0]), slice(*window[1])]
        sides = [(side, np.median(side, axis=0)) for side in (part[0], part[-1], part[:, 0], part[:, -1])]
        colours = {
            tuple(colour): colour for side, colour in sides if (_difference(side, colour) < SAME).mean() > MOSTLY
        }
        inner = next((box for colour in colours.values() if (box := _within(part, colour)) is not None), None)
        if inner is None:
            break
        window = inner + window[:, :1]
    return window


def _within(pixels: Pixels, colour: Floats) -> Ints | None:
    """The box inside a margin of this colour, unless the colour could be a cell's or a grid line's."""
    box = np.array([[0, pixels.shape[0]], [0, pixels.shape[1]]])
    for axis in (0, 1):
        part = pixels[slice(*box[0]), slice(*box[1])].swapaxes(0, 1 - axis)
        lines = part[np.linspace(0, len(part) - 1, min(len(part), LINES)).astype(int)]
        apart = _difference(lines, colour)
        if (span := _main_runs(((apart > NEAR).mean(0) > STRAY) | ((apart > SAME).mean(0) > NOISY))) is None:
            return None
        dropped = np.delete((apart > SAME).mean(0), slice(*span))
        if dropped.size and dropped.mean() > CAPTIONED:
            return None
        box[axis] = span
    if (np.ptp(box, axis=1) > np.array(pixels.shape[:2]) * 0.98 - 2).all():
        return None
    inside = pixels[slice(*box[0]), slice(*box[1])]
    sides = (inside[:FRAME], inside[-FRAME:], inside[:, :FRAME].swapaxes(0, 1), inside[:, -FRAME:].swapaxes(0, 1))
    fenced = all((_difference(side, colour) > NEAR).mean(1).max() > UNBROKEN for side in sides)
    sample = inside[:: len(inside) // LINES + 1, :: inside.shape[1] // LINES + 1]
    return box if fenced or (_difference(sample, colour) < SAME).mean() < STRAY else None


def _difference(pixels: Pixels, colour: Floats) -> Ints:
    apart = np.abs(pixels.astype(np.int16) - colour.astype(np.int16))
    return np.maximum(np.maximum(apart[..., 0], apart[..., 1]), apart[..., 2])


def _main_runs(filled: Bools) -> tuple[int, int] | None:
    """The span of the long runs of filled lines. Short ones are captions, unless only a grid line parts them."""
    runs = np.flatnonzero(np.diff(filled, prepend=False, append=False)).reshape(-1, 2)
    if not len(runs):
        return None
    parted = runs[1:, 0] - runs[:-1, 1] > max(
        LINE_PIXELS, LINE_SHARE * np.median(runs[:, 1] - runs[:, 0]) * (len(runs) > 3)
    )
    begins, ends = runs[np.append(True, parted), 0], runs[np.append(parted, True), 1]
    long = ends - begins >= CAPTION * (ends - begins).max()
    return int(begins[long][0]), int(ends[long][-1])
