"""The two lake generators of appendix C.1."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, StringConstraints, model_validator

from pitwi.arrays import Bools
from pitwi.envs.frozenlake.tiles import SIDE, STANDARD
from pitwi.envs.tiling import join_cells
from pitwi.errors import PitwiError
from pitwi.planners.paths.grid import search
from pitwi.settings import Settings

Tiles = Annotated[
    tuple[Annotated[str, StringConstraints(pattern="^[FH]{16}$")], ...], Field(min_length=1, max_length=1000)
]
ATTEMPTS = {"rejection": 20_000, "all_pairs": 100}
MAX_ALL_PAIRS = 64


class LakeSettings(Settings):
    size: int = Field(16, ge=2, le=256)
    """The side of the map."""
    tiles: Tiles | None = STANDARD
    """4x4 tiles, each 16 letters F or H, row by row; `null` for independent holes."""
    holes: float = Field(0.2, ge=0, lt=1)
    """The share of holes where there are no tiles."""
    flipped: float = Field(0.0, ge=0, le=0.5)
    """The share of cells that are changed from ice to hole or back, as exceptions to the tiles."""
    min_path: int | None = Field(None, ge=1)
    """The least length of the shortest path. By default 25 for each 16 of the side."""
    generator: Literal["rejection", "all_pairs"] | None = None
    """By default `all_pairs` for sides from 17 to 32, as in the paper, and otherwise `rejection`."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.min_length >= self.size**2:
            raise ValueError(f"no path of {self.min_length} steps fits a {self.size}x{self.size} lake: lower min_path")
        if self.generator == "all_pairs" and self.size > MAX_ALL_PAIRS:
            raise ValueError(f"the generator all_pairs takes sides up to {MAX_ALL_PAIRS}")
        return self

    @property
    def min_length(self) -> int:
        return self.min_path or min(self.size * 25 // 16, 2 * self.size - 2)


def generate(settings: LakeSettings, rng: np.random.Generator) -> list[str]:
    """A lake as rows of S, F, H and G."""
    kind = settings.generator or ("all_pairs" if 16 < settings.size <= 32 else "rejection")
    choose_ends = _any_far_pair if kind == "all_pairs" else _one_pair
    tiles = None if settings.tiles is None else _ice_of(settings.tiles)
    for _ in range(ATTEMPTS[kind]):
        ice = rng.random((settings.size,) * 2) >= settings.holes if tiles is None else _tiled(tiles, settings.size, rng)
        if settings.flipped:
            ice = ice ^ (rng.random(ice.shape) < settings.flipped)
        if ice.sum() > settings.min_length and (ends := choose_ends(ice, settings.min_length, rng)):
            letters = np.where(ice, "F", "H")
            letters.flat[list(ends)] = ["S", "G"]
            return ["".join(row) for row in letters]
    raise PitwiError(
        f"none of {ATTEMPTS[kind]} lakes had a shortest path of {settings.min_length} steps or more: "
        "lower domain.min_path, or choose other tiles"
    )


def _ice_of(tiles: Sequence[str]) -> Bools:
    return np.array([list(tile) for tile in tiles]).reshape(-1, SIDE, SIDE) == "F"


def _tiled(tiles: Bools, size: int, rng: np.random.Generator) -> Bools:
    across = -(-size // SIDE)
    blocks = tiles[rng.integers(len(tiles), size=(across, across))]
    return join_cells(blocks)[:size, :size]


def _one_pair(ice: Bools, least: int, rng: np.random.Generator) -> tuple[int, int] | None:
    cells = np.flatnonzero(ice)
    start, goal = cells[rng.integers(len(cells), size=2)].tolist()
    far_enough = search(ice.ravel().astype(float), len(ice), start, goal).distance[goal] >= least
    return (start, goal) if far_enough else None


def _any_far_pair(ice: Bools, least: int, rng: np.random.Generator) -> tuple[int, int] | None:
    cells, weights = np.flatnonzero(ice).tolist(), ice.ravel().astype(float)
    pairs = np.argwhere(np.array([search(weights, len(ice), cell).distance >= least for cell in cells]))
    if not len(pairs):
        return None
    start, goal = pairs[rng.integers(len(pairs))].tolist()
    return cells[start], goal
