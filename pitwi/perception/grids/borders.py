"""What the borders between cells show: grid lines, which mean nothing, or walls, which no cell's label expresses."""

from typing import NamedTuple

import numpy as np

from pitwi.arrays import Bools, Floats, Ints, Pixels
from pitwi.perception.grids.mosaic import Mosaic

FAINT = 4.0  # grey levels: a fainter line needs no allowance
LINE_SLACK = 1.5  # Scaling makes some grid lines this much stronger than the typical strong one.
MIN_BORDERS = 9  # With fewer, the four sides of one framed cell could pass for grid lines.
MAX_BORDERS = 4000  # measured along each axis
SAME_INSIDE = 12.0  # grey levels between the insides of cells that show one ground
WALL = 50.0  # grey levels times samples: a black line of a 60th of a white cell is a little more
MIN_WALLS = 5  # Fewer could be the marks of one cell.
WALL_SHARE = 0.12  # Of the borders between like cells, a maze has walls on a third or more.


class GridLines(NamedTuple):
    """The lines between the copies of one sprite."""

    band: Bools
    """(side,): the samples of a cell that they may cover."""
    ground: Floats
    """(3,): the sprite's colour there."""
    changes: Floats
    """(3, 2): the most by which they lower and raise each channel."""

    def widen(self, low: np.ndarray, high: np.ndarray, channel: int) -> None:
        """Let the bounds on one channel of a mosaic admit these lines, over any sprite."""
        ground, (down, up) = float(self.ground[channel]), self.changes[channel].tolist()
        for step, bound, other, pick, counter in (
            (down, low, high, np.minimum, np.maximum),
            (up, high, low, np.maximum, np.minimum),
        ):
            for near, far in ((bound, other), (bound.T, other.T)) if abs(step) > FAINT else ():
                # A faint line changes every sprite alike, and an opaque one replaces it. Any other lies between.
                at = np.resize(self.band, len(near))
                near[at] = pick(near[at] + round(LINE_SLACK * step), round(ground + LINE_SLACK * step))
                far[at] = counter(far[at], round(ground + step))


def grid_lines(mosaic: Mosaic, sprites: Pixels, choice: Ints, which: int) -> GridLines | None:
    """The lines that run between the copies of one of the sprites, if there are any."""
    sprite, copies = sprites[which], choice == which
    reach, measured = min(mosaic.rim + 1, mosaic.side // 2), []
    for cells, own, drawn in ((mosaic.cells, copies, sprite), (_turned(mosaic.cells), copies.T, sprite.mT)):
        lines, along = np.nonzero(own[1:] & own[:-1])
        lines, along = lines[:: len(lines) // MAX_BORDERS + 1], along[:: len(lines) // MAX_BORDERS + 1]
        change = _across(cells[lines, along], cells[lines + 1, along], reach) - _across(drawn, drawn, reach)
        measured.append((lines, change, np.abs(change).max((1, 2))))
    count, changes = sum(len(lines) for lines, *_ in measured), []
    if not count:
        return None
    if count < MIN_BORDERS:
        faintest = min((each for _, change, _ in measured for each in change), key=lambda each: np.abs(each).max())
        changes.append(faintest.clip(*(2 * _usual_change(mosaic, sprites[choice], reach))))
    for lines, change, strength in measured if count >= MIN_BORDERS else ():
        if len(lines):
            # A grid line runs from end to end, unlike a wall. Scaling may have dropped or thinned some of them.
            weakest = np.full(lines.max() + 1, np.inf)
            np.minimum.at(weakest, lines, strength)
            strongest = np.argsort(-weakest[lines], kind="stable")[: max(len(lines) // 4, MIN_BORDERS // 2 + 1)]
            whole = strongest[strength[strongest] <= 2 * weakest[lines[strongest]] + 3 * FAINT]
            changes += [np.median(change[whole], axis=0)] if len(whole) else []
    if not changes or not (covered := (np.abs(changes) > FAINT).any((0, 1))).any():
        return None
    band = np.zeros(mosaic.side, bool)
    band[np.arange(-reach, reach)[covered]] = True
    extremes = np.stack([np.min(changes, (0, 2)).clip(max=0), np.max(changes, (0, 2)).clip(0)], axis=1)
    ground = _across(sprite, sprite, reach).mean(-1)
    return GridLines(band | np.roll(band, 1) | np.roll(band, -1), ground, extremes)


def _usual_change(mosaic: Mosaic, rebuilt: Pixels, reach: int) -> Floats:
    """(2, 3, 1): how far the median border between any two cells is below and above the rebuilt one."""
    changes = [
        (_across(seen[:-1], seen[1:], reach) - _across(drawn[:-1], drawn[1:], reach)).reshape(-1, 3, 2 * reach)
        for seen, drawn in ((mosaic.cells, rebuilt), (_turned(mosaic.cells), _turned(rebuilt)))
    ]
    both = np.concatenate(changes)
    return np.median([both.min(-1).clip(max=0), both.max(-1).clip(0)], axis=1)[..., None]


def _turned(cells: Pixels) -> Pixels:
    return cells.transpose(1, 0, 2, 4, 3)


def _across(above: Pixels, below: Pixels, reach: int) -> Floats:
    """(..., 3, 2 * reach): the mean colours across the border between cells (..., 3, side, side), clear of corners."""
    both = np.concatenate([above[..., -reach:, :], below[..., :reach, :]], axis=-2)
    quarter = both.shape[-1] // 4
    return both[..., quarter:-quarter].mean(-1, dtype=np.float32)


def thin_wall(mosaic: Mosaic, walkable: Bools) -> tuple[int, int] | None:
    """A cell with a wall on its edge, if many of the borders between cells of the commonest ground have one."""
    insides, reach = mosaic.insides[..., 0, :], min(mosaic.rim + 1, mosaic.side // 2)
    if not walkable.any():
        return None
    ground = walkable & (np.abs(insides - np.median(insides[walkable], axis=0)).mean(-1) < SAME_INSIDE)
    if ground.sum() < MIN_WALLS:
        return None
    middle = slice(mosaic.side // 4, mosaic.side - mosaic.side // 4)
    luma, sides = mosaic.cells[:, :, 0], []
    for cells in (luma, luma.swapaxes(2, 3)):
        for rim in (cells[..., :reach, middle], cells[..., -reach:, middle]):
            sides.append(reach * (rim.mean((2, 3), dtype=np.float32) - insides.mean(-1)))
    bare = [side[ground][np.abs(side[ground]).argmin()] for side in sides]
    ground &= ~np.all(
        [np.abs(side - least) > WALL / 2 for side, least in zip(sides, bare, strict=True)], axis=0
    )  # framed
    walls, borders, mixed = [], 0, 0
    for axis in (0, 1):
        own, before, after = (np.moveaxis(values, axis, 0) for values in (ground, *sides[2 * axis : 2 * axis + 2]))
        pairs, ink = own[:-1] & own[1:], np.abs(after[:-1] + before[1:])
        # Measured from the barest border of the same line, so that grid lines do not count.
        walled = pairs & (ink > np.where(pairs, ink, np.inf).min(1, keepdims=True) + WALL)
        walls += np.argwhere(np.moveaxis(walled, 0, axis))[: pairs.size].tolist()
        borders, mixed = borders + int(pairs.sum()), mixed + int(walled.any(1).sum())
    return tuple(walls[0]) if mixed > 2 and len(walls) >= max(MIN_WALLS, WALL_SHARE * borders) else None
