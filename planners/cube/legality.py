"""Whether stickers make a cube that can be solved, and the nearest stickers that make real pieces."""

from collections.abc import Sequence

import numpy as np

from pitwi.arrays import Floats, Ints
from pitwi.planners.cube.geometry import CENTRES, CORNERS, EDGES, FACES


def fault(labels: Ints, names: Sequence[str]) -> str | None:
    """What makes these 54 labels an impossible cube, or `None`. The centres say which colour is which face's."""
    centres = labels[CENTRES].tolist()
    for face, label in enumerate(centres):
        if centres.index(label) != face:
            return f"the centres of {FACES[centres.index(label)]} and {FACES[face]} are both {names[label]}"
    counts = np.bincount(labels, minlength=6)
    if (counts != 9).any():
        found = " and ".join(f"{counts[label]} {names[label]}" for label in range(6) if counts[label] != 9)
        return f"there are {found} stickers, and each colour must have 9"
    swaps = 0
    for kind, cubies, turned in (("corner", CORNERS, "twisted"), ("edge", EDGES, "flipped")):
        matches = (labels[cubies][:, None, None] == _pieces(labels[CENTRES], cubies)).all(-1)
        homes: list[int] = []
        for cubie, match in zip(cubies, matches, strict=True):
            where = f"the {kind} at {''.join(FACES[sticker // 9] for sticker in cubie)}"
            colours = "-".join(names[label] for label in labels[cubie])
            if not match.any():
                return f"{where} is {colours}, which is no piece of this cube"
            if (home := int(match.any(1).argmax())) in homes:
                return f"{where} is {colours}, and so is another"
            homes.append(home)
        if np.nonzero(matches)[2].sum() % cubies.shape[1]:
            return f"one {kind} is {turned}"
        swaps += int(np.triu(np.subtract.outer(homes, homes) > 0).sum())
    return "two pieces are swapped" if swaps % 2 else None


def cheapest_pieces(costs: Floats) -> Ints:
    """(54,): the labels of least total cost (54, 6) in which each centre, corner and edge occurs once.

    Twists, flips and swaps are left free, so that `fault` can still check the result.
    """
    from scipy.optimize import linear_sum_assignment

    labels = np.zeros(len(costs), int)
    labels[CENTRES] = linear_sum_assignment(costs[CENTRES])[1]
    for cubies in (CORNERS, EDGES):
        pieces = _pieces(labels[CENTRES], cubies)
        totals = costs[cubies[:, None, None], pieces].sum(-1)
        places, chosen = linear_sum_assignment(totals.min(-1))
        labels[cubies] = pieces[chosen, totals[places, chosen].argmin(-1)]
    return labels


def cheapest_counts(costs: Floats) -> Ints:
    """(54,): the labels of least total cost with nine stickers of each colour."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(np.repeat(costs, 9, axis=1))[1] // 9


def _pieces(centres: Ints, cubies: Ints) -> Ints:
    """(pieces, rotations, stickers): the labels of each piece of a cube with these centres."""
    return np.stack([np.roll(centres[cubies // 9], turn, axis=1) for turn in range(cubies.shape[1])], axis=1)
