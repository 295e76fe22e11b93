"""Lakes drawn by Gymnasium's own renderer."""

from collections.abc import Sequence

from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv

from pitwi.arrays import Pixels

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


def sprites(cell: tuple[int, int] = (CELL, CELL)) -> dict[str, tuple[Pixels, ...]]:
    """The sprites of each letter. Ice comes plain and with two kinds of crack."""
    row = "FSFHGF"
    picture: Pixels = gymnasium_lake([row], cell).render()  # type: ignore[assignment]
    cut = [picture[:, at * cell[0] : (at + 1) * cell[0]].copy() for at in range(len(row))]
    return {"F": (cut[2], cut[0], cut[5]), "H": (cut[3],), "S": (cut[1],), "G": (cut[4],)}
