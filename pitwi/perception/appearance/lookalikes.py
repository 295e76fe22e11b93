"""Group the cells of a picture that differ by no more than its own noise.

Exact copies always share a group. Other cells do only where the picture shows a cause: JPEG's steps, cells that lie
between pixels, grain all over, or rims tinted by their neighbours. A false merge gives a wrong plan and a false split
costs a reveal, so whatever is not understood is kept apart.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.perception.appearance.comparison import Comparer, Noise
from pitwi.perception.appearance.jpeg import jpeg_coarseness

MIN_SIDE = 4  # pixels: a smaller cell is all rim, so only its exact copies are look-alikes
MAX_LEADERS = 256  # cells of one size that may found a group, which bounds the time for each cell
MAX_LONERS = 16  # cells in a row that find no look-alike, after which the rest are taken to have none
MAX_TRIES = 6  # groups that one cell is compared with in full
FOUNDERS = 16  # members whose mean is a group's typical look
FAR = 30.0  # grey levels between the mean colours of two quarters, beyond which cells are not compared
FEW = 12  # groups, above which a picture may have more noise than was measured

JPEG_LEVEL, JPEG_POWER = 31.0, 0.8  # The largest errors in trials were the level times the coarseness to this power.
SHIFT = 0.6  # pixels by which resampling displaces an edge, beyond what the cell's true place explains
ROUGH_SHIFT = 1.5  # the same where scaling repeats or drops whole pixels
REACH, WIDE_REACH = 1.0, 3.0  # pixels that neighbours bleed in by: after scaling, and after enlarging severalfold
GRAIN_CELLS, MIN_GRAIN_CELLS = 48, 12  # from which the grain is estimated
MIN_GRAIN, MAX_GRAIN = 0.3, 6.5  # grey levels. Cells that differ more from their nearest differ in what they show.
PHOTOGRAPHS = 30.0  # the grain from which no two cells are worth comparing
GRAIN_LEVEL = 3.5  # times the grain, which is about seven deviations of white noise
UNMEASURED_LEVEL = 14.0  # that of a common JPEG, for compression that shows as grain but hides its steps


class Lookalikes(NamedTuple):
    """The groups of a picture's look-alike cells."""

    groups: Ints
    """(cells,): each cell's group. Groups are numbered from 0, in the order of their first cells."""
    deviation: Floats
    """(cells,): how far each cell is from what is typical of its group: 0 for a copy, and 1 at the limit of noise."""


def find_lookalikes(image: Pixels, boxes: Ints) -> Lookalikes:
    """Group the cells in `boxes` (cells, 4: left, top, right, bottom), which may differ in size."""
    copies = _first_copies(image, boxes)
    leaders, deviation = np.arange(len(boxes)), np.zeros(len(boxes))
    coarseness = jpeg_coarseness(image)
    for cells in _size_classes(boxes):
        distinct, counts = np.unique(copies[cells], return_counts=True)
        sizes = boxes[cells, 2:] - boxes[cells, :2]
        if len(distinct) < 2 or sizes.min() < MIN_SIDE:
            continue
        distinct = distinct[np.argsort(-counts, kind="stable")]
        comparer = Comparer(image, _true_centres(boxes[cells])[np.searchsorted(cells, distinct)], sizes.mean(0))
        grain = _grain(comparer, len(distinct)) if 2 * (counts == 1).sum() > len(distinct) else 0.0
        if grain > PHOTOGRAPHS:
            continue
        level = max(JPEG_LEVEL * coarseness**JPEG_POWER, GRAIN_LEVEL * grain * (MIN_GRAIN < grain < MAX_GRAIN))
        shifted = bool(np.ptp(sizes, axis=0).any())
        if level or shifted:
            found = _group_noisy(
                comparer, len(distinct), Noise(level, SHIFT, REACH) if shifted else Noise(level), bool(coarseness)
            )
        else:
            found = _group_by_middles(comparer, image, boxes[distinct])
        leaders[distinct], deviation[distinct] = distinct[found.groups], found.deviation
    _, first, groups = np.unique(leaders[copies], return_index=True, return_inverse=True)
    return Lookalikes(np.argsort(np.argsort(first))[groups], deviation[copies])


def _first_copies(image: Pixels, boxes: Ints) -> Ints:
    """(cells,): the first cell with exactly the same pixels as each."""
    first: dict[tuple[int, bytes], int] = {}
    crops = (image[top:bottom, left:right] for left, top, right, bottom in boxes.tolist())
    return np.array([first.setdefault((len(crop), crop.tobytes()), cell) for cell, crop in enumerate(crops)], int)


def _size_classes(boxes: Ints) -> Iterator[Ints]:
    """The cells, split so that the widths and the heights in each part differ by a pixel at most."""
    classes = np.zeros(len(boxes), int)
    for sides in (boxes[:, 2:] - boxes[:, :2]).T:
        smallest = np.unique(sides).tolist()
        for at in range(len(smallest) - 1):
            if smallest[at + 1] == smallest[at] + 1:
                smallest[at + 1] = smallest[at]
        classes = classes * (len(smallest) + 1) + np.searchsorted(smallest, sides, side="right")
    order = np.argsort(classes, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(classes[order])) + 1) if len(boxes) else ()


def _true_centres(boxes: Ints) -> Floats:
    """(cells, 2): the boxes' middles. Where they are evenly spaced but for rounding, the rounding is undone."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    for axis in centres.T:
        places, index = np.unique(axis, return_inverse=True)
        if len(places) > 2:
            steps = np.arange(len(places))
            even = np.polyval(np.polyfit(steps, places, 1), steps)
            if np.abs(even - places).max() < 0.75:
                axis[:] = even[index]
    return centres


def _grain(comparer: Comparer, count: int) -> float:
    """How much cells differ all over from the cell that is most like them, in grey levels."""
    if count < MIN_GRAIN_CELLS:
        return 0.0
    cells = np.unique(np.linspace(0, count - 1, GRAIN_CELLS).astype(int))
    fine = comparer.sample(cells)[-1][:, 0, 1:-1, 1:-1].reshape(len(cells), -1)
    fine -= fine.mean(1, keepdims=True)
    distances = np.square(fine).sum(1) - 2 * fine @ fine.T + np.diag(np.full(len(cells), np.inf))
    differences = fine - fine[distances.argmin(1)]
    differences -= np.median(differences, axis=1, keepdims=True)
    # Compression leaves more noise in some places than in others. Marks cover too little to move these quantiles.
    grains = np.quantile(np.abs(differences), 0.85, axis=1)
    middle, high = np.quantile(grains, [0.5, 0.8])
    return min(float(high), 2 * float(middle))


def _group_noisy(comparer: Comparer, count: int, noise: Noise, is_jpeg: bool) -> Lookalikes:
    """Group by the measured noise, and by likely further noise if that is what explains most of the groups."""
    looser = [noise._replace(shift=ROUGH_SHIFT) if noise.shift else noise._replace(reach=REACH)]
    looser.append(noise._replace(reach=WIDE_REACH))
    if 0 < noise.level < UNMEASURED_LEVEL and not is_jpeg:
        looser.append(noise._replace(reach=REACH, level=UNMEASURED_LEVEL))
    found = _group(comparer, np.arange(count), noise)
    for assumed in looser:
        if _size(found) > FEW and _explains(loose := _group(comparer, np.arange(count), assumed), found):
            found = loose
    return found


def _group_by_middles(comparer: Comparer, image: Pixels, boxes: Ints) -> Lookalikes:
    """For a picture without noise, which may yet have been scaled smoothly to a whole number of pixels a cell.

    Its cells then have the same middles, and their rims differ with every neighbour.
    """
    apart = Lookalikes(np.arange(len(boxes)), np.zeros(len(boxes)))
    inset = (boxes[:, 2:] - boxes[:, :2] + 3) // 4
    middles = _first_copies(image, boxes + np.hstack([inset, -inset]))
    kinds = np.unique(middles)
    if len(boxes) <= FEW or len(kinds) > min(len(boxes) / 2, MAX_LEADERS):
        return apart
    sharp, soft = (Lookalikes(apart.groups.copy(), apart.deviation.copy()) for _ in range(2))
    for kind in kinds.tolist():
        cells = np.flatnonzero(middles == kind)
        for found, noise in ((sharp, Noise()), (soft, Noise(reach=WIDE_REACH))):
            found.groups[cells], found.deviation[cells] = _group(comparer, cells, noise)
    return soft if _explains(soft, sharp) else apart


def _explains(loose: Lookalikes, strict: Lookalikes) -> bool:
    """Whether the further noise of `loose` is real: noise splits each sprite many times over, and marks do not."""
    return 2 * _size(loose) <= _size(strict)


def _size(found: Lookalikes) -> int:
    return len(np.unique(found.groups))


def _group(comparer: Comparer, cells: Ints, noise: Noise) -> Lookalikes:
    """Let each cell in turn, unless it has a group, gather all that are like it. A group is named by a member."""
    leaders, deviation = cells.copy(), np.zeros(len(cells))
    (outlines,) = comparer.sample(cells, scales=1)
    quarters = _quarters(outlines)
    left, tries = np.arange(len(cells)), np.zeros(len(cells), int)
    fruitful = 0
    for turn in range(MAX_LEADERS):
        if len(left) < 2 or turn - fruitful > MAX_LONERS:
            break
        leader, near = left[0], left[1:]
        left = near
        for colours in quarters:
            near = near[np.abs(colours[near] - colours[leader]) < FAR]
        if len(near):  # Two cells may lie on opposite sides of what is typical.
            rough = comparer.deviation([outlines[near]], [outlines[[leader]]], noise)
            near, trial = near[rough <= 2], near[rough <= 1][:FOUNDERS]
        if not len(near):
            continue
        samples = comparer.sample(cells[np.append(leader, trial)])
        founders = comparer.deviation(samples, [scale[:1] for scale in samples], noise) <= 1
        near = np.append(leader, near)
        apart = comparer.compare(cells[near], [scale[founders].mean(0, keepdims=True) for scale in samples], noise)
        members = near[apart <= 1]
        leaders[members], deviation[members] = cells[members[:1]], apart[apart <= 1]
        fruitful = turn if len(members) > 1 else fruitful
        tries[near] += 1
        tries[members] = MAX_TRIES
        left = left[tries[left] < MAX_TRIES]
    return Lookalikes(leaders, deviation)


def _quarters(outlines: Floats) -> Floats:
    """(12, cells): the mean of each channel in each quarter of a cell."""
    inner = outlines[..., 1:-1, 1:-1]
    halves = [(slice((side + 1) // 2), slice(side // 2, None)) for side in inner.shape[2:]]
    return np.concatenate([inner[..., rows, columns].mean((2, 3)).T for rows in halves[0] for columns in halves[1]])
