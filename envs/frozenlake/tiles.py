"""Tile sets for the lake generator. The agent is never told them."""

import numpy as np

SIDE = 4

# Ours: the paper publishes its six only as a picture.
STANDARD = (
    "FFFFFHHFFHHFFFFF",
    "FFFFHHHFFFFFFFFF",
    "FHFFFHFFFHFFFFFF",
    "FFFFFHHHFHFFFHFF",
    "HFFHFFFFFFFFHFFH",
    "FFFHFFHFFHFFFFFF",
)


def random_tiles(count: int, seed: int, twins: bool = False) -> list[str]:
    """`count` different tiles of 3 to 5 holes. With `twins`, the last differs from the first in one cell."""
    rng = np.random.default_rng([seed, count])
    tiles: list[str] = []
    while len(tiles) < count:
        if twins and len(tiles) == count - 1:
            holes = np.array(list(tiles[0])) == "H"
            holes[rng.integers(SIDE * SIDE)] ^= True
        else:
            holes = rng.permutation(SIDE * SIDE) < rng.integers(3, 6)
        if (tile := "".join(np.where(holes, "H", "F"))) not in tiles:
            tiles.append(tile)
    return tiles
