"""Lakes drawn by Gymnasium's own renderer."""

from collections.abc import Sequence

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv

from pitwi.arrays import Pixels

LETTERS = "FHSG"
CELL = 32  # pixels: what Gymnasium gives a cell of a 16x16 lake


def gymnasium_lake(rows: Sequence[str], cell: tuple[int, int] = (CELL, CELL)) -> FrozenLakeEnv:
    """Gymnasium's lake on firm ice, reset, and drawn with cells of (width, height) however large it is."""
    import pygame  # after gymnasium, which silences its greeting

    lake = FrozenLakeEnv(render_mode="rgb_array", desc=list(rows), is_slippery=False)
    lake.cell_size = cell
    lake.window_size = (cell[0] * lake.ncol, cell[1] * lake.nrow)
    lake.window_surface = pygame.Surface(lake.window_size)  # type: ignore[assignment]
    lake.reset(seed=0)
    return lake


def sprites(cell: tuple[int, int] = (CELL, CELL), *, midway: bool = False) -> dict[str, tuple[Pixels, ...]]:
    """The sprites of each letter. Ice comes plain and with two kinds of crack.

    With `midway`, also those of an episode under way: the player on any ice is S, and the cell that it left is F.
    """
    lake = gymnasium_lake(["FSFHGF"], cell)

    def cut(at: int, player: int = 1) -> Pixels:
        lake.s = player
        picture = np.asarray(lake.render())
        return picture[:, at * cell[0] : (at + 1) * cell[0]].copy()

    ice = (2, 0, 5)
    drawn = {"F": tuple(map(cut, ice)), "H": (cut(3),), "S": (cut(1),), "G": (cut(4),)}
    if midway:
        drawn |= {"F": (*drawn["F"], cut(1, player=0)), "S": (*drawn["S"], *(cut(at, player=at) for at in ice))}
    return drawn
