"""What the borders between cells show: walls that no label of a cell can express, and seams between photographs."""

import numpy as np

from pitwi.arrays import Bools
from pitwi.perception.grids.mosaic import Mosaic

SAME_INSIDE = 12.0  # grey levels between the insides of cells that show one ground
WALL = 50.0  # grey levels times samples: a black line of a 60th of a white cell is a little more
MIN_WALLS = 5  # Fewer could be the marks of one cell.
WALL_SHARE = 0.12  # Of the borders between like cells, a maze has walls on a third or more.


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
    ground &= ~np.all([np.abs(side - least) > WALL / 2 for side, least in zip(sides, bare, strict=True)], axis=0)  # framed
    walls, borders, mixed = [], 0, 0
    for axis in (0, 1):
        own, before, after = (np.moveaxis(values, axis, 0) for values in (ground, *sides[2 * axis : 2 * axis + 2]))
        pairs, ink = own[:-1] & own[1:], np.abs(after[:-1] + before[1:])
        # Measured from the barest border of the same line, so that grid lines do not count.
        walled = pairs & (ink > np.where(pairs, ink, np.inf).min(1, keepdims=True) + WALL)
        walls += np.argwhere(np.moveaxis(walled, 0, axis))[: pairs.size].tolist()
        borders, mixed = borders + int(pairs.sum()), mixed + int(walled.any(1).sum())
    return tuple(walls[0]) if mixed > 2 and len(walls) >= max(MIN_WALLS, WALL_SHARE * borders) else None
