"""Set aside the margins, title bars and captions that are surely no part of a map."""

import numpy as np

from pitwi.arrays import Bools, Floats, Ints, Pixels

LINES = 150  # rows or columns sampled
LAYERS = 4  # margins within margins
SAME = 12  # the usual difference from a margin's colour that JPEG causes
NEAR = 26  # and the largest


def map_window(pixels: Pixels) -> Ints:
    """(2, 2): the first and one past the last row and column of the part of the picture that holds the map."""
    window = np.array([[0, pixels.shape[0]], [0, pixels.shape[1]]])
    for _ in range(LAYERS):
        part = pixels[slice(*window[0]), slice(*window[1])]
        sides = [(side, np.median(side, axis=0)) for side in (part[0], part[-1], part[:, 0], part[:, -1])]
        colours = {tuple(colour): colour for side, colour in sides if (_difference(side, colour) < SAME).mean() > 0.7}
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
        if (span := _main_runs(((apart > NEAR).mean(0) > 0.03) | ((apart > SAME).mean(0) > 0.2))) is None:
            return None
        dropped = np.delete((apart > SAME).mean(0), slice(*span))
        if dropped.size and dropped.mean() > 0.25:
            return None
        box[axis] = span
    if (np.ptp(box, axis=1) > np.array(pixels.shape[:2]) * 0.98 - 2).all():
        return None
    inside = pixels[slice(*box[0]), slice(*box[1])]
    sides = (inside[:8], inside[-8:], inside[:, :8].swapaxes(0, 1), inside[:, -8:].swapaxes(0, 1))
    fenced = all((_difference(side, colour) > NEAR).mean(1).max() > 0.95 for side in sides)
    sample = inside[:: len(inside) // LINES + 1, :: inside.shape[1] // LINES + 1]
    return box if fenced or (_difference(sample, colour) < SAME).mean() < 0.03 else None


def _difference(pixels: Pixels, colour: Floats) -> Ints:
    apart = np.abs(pixels.astype(np.int16) - colour.astype(np.int16))
    return np.maximum(np.maximum(apart[..., 0], apart[..., 1]), apart[..., 2])


def _main_runs(filled: Bools) -> tuple[int, int] | None:
    """The span of the long runs of filled lines. Short ones are captions, unless only a grid line parts them."""
    runs = np.flatnonzero(np.diff(filled, prepend=False, append=False)).reshape(-1, 2)
    if not len(runs):
        return None
    parted = runs[1:, 0] - runs[:-1, 1] > max(4, 0.12 * np.median(runs[:, 1] - runs[:, 0]) * (len(runs) > 3))
    begins, ends = runs[np.append(True, parted), 0], runs[np.append(parted, True), 1]
    long = ends - begins >= 0.4 * (ends - begins).max()
    return int(begins[long][0]), int(ends[long][-1])
