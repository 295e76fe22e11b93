"""Signs that the cells of a grid are only parts of the true ones."""

import numpy as np

from pitwi.arrays import Floats, Ints
from pitwi.perception.grids.lattice import Lattice, Placement
from pitwi.perception.grids.rulers import GridAxis

SPLIT = 0.85  # the share of all change in colour that lies on the true borders; the rest is within sprites
PARTS = (5, 4, 3, 2)  # into which a true cell may have been cut along one axis


def block_side(choice: Ints) -> int:
    """The side of the largest blocks of equal cells that a map (rows, columns) is made of."""
    changes = [np.flatnonzero(np.diff(lines, axis=0).any(1)) + 1 for lines in (choice, choice.T)]
    return int(np.gcd.reduce([*np.concatenate(changes), *choice.shape]))


def merged(placement: Placement, insides: Floats) -> Lattice | None:
    """The coarser lattice on whose borders the colour changes, if it hardly changes on the others.

    Args:
        insides: (rows, columns, 3, patches) the placement's cells.
    """
    colours, rulers = insides.mean(-1), list(placement.lattice)
    for axis, (ruler, first) in enumerate(zip(placement.lattice, placement.box[:, 0].tolist(), strict=True)):
        change = np.square(np.diff(colours, axis=axis)).sum((1 - axis, 2))
        for parts in PARTS:
            folded = np.bincount(np.arange(1, len(change) + 1) % parts, change, parts)
            if len(change) >= 2 * parts - 1 and folded.max() > SPLIT * folded.sum():
                rulers[axis] = GridAxis(float(ruler.at(first + int(folded.argmax()))), ruler.pitch * parts)
                break
    return None if rulers == list(placement.lattice) else Lattice(*rulers)
