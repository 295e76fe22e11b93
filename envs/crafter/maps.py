"""Maps that can be finished, generated once and then kept on disk."""

import base64
import zlib
from contextlib import suppress

import numpy as np

from pitwi.arrays import Ints
from pitwi.domain import instance_seed
from pitwi.envs.crafter.game import generate
from pitwi.errors import PitwiError
from pitwi.planners.crafting.planner import finish
from pitwi.planners.crafting.rules import ACHIEVEMENTS, COAL, DIAMOND, IRON, STONE, TREE, Cell, Game
from pitwi.planners.crafting.terrain import reach, stages, stock
from pitwi.support.storage import cache_folder, read_json, write_json

RESOURCES = {TREE: 9, STONE: 8, COAL: 3, IRON: 3, DIAMOND: 1}  # appendix C.2
FORMAT, VERSION = "pitwi-crafter-map", 1  # Raise the version whenever a seed would give another map.
MIN_SIZE, MAX_SIZE = 20, 256
MAX_DRAWS = 2000


def centre(size: int) -> Cell:
    """Where the player starts."""
    return size // 2, size // 2


def draw_map(size: int, rng: np.random.Generator) -> Ints:
    """(size, size): the first generated map that holds the paper's resources and can be finished."""
    for _ in range(MAX_DRAWS):
        grid = generate(size, int(rng.integers(2**31 - 1)))
        rich = all(np.count_nonzero(grid == material) >= least for material, least in RESOURCES.items())
        if rich and _dry(game := Game(grid, centre(size))) and finish(game):
            return grid
    raise PitwiError(f"none of {MAX_DRAWS} Crafter maps of size {size} could be finished: use a larger size")


def _dry(game: Game) -> bool:
    """Whether each task's materials can be reached without bridging, as the paper's controller assumes."""
    tasks = stages(game, ACHIEVEMENTS)
    return all((stock(game.grid, reach(game.grid, game.position, through)) >= needs).all() for through, needs in tasks)


def shared_map(size: int, seed: int, episode: int) -> Ints:
    """The map of an episode. A cache that is damaged or cannot be written costs only time."""
    path = cache_folder() / f"crafter-maps-{VERSION}" / f"{size}-{seed}-{episode}.json"
    with suppress(PitwiError, LookupError, TypeError, ValueError, zlib.error):  # zlib checks a sum.
        cells = zlib.decompress(base64.b64decode(read_json(path, FORMAT, VERSION)["cells"]))
        return np.frombuffer(cells, np.uint8).reshape(size, size).astype(int)
    grid = draw_map(size, np.random.default_rng(instance_seed(seed, episode)))
    packed = base64.b64encode(zlib.compress(grid.astype(np.uint8).tobytes())).decode()
    with suppress(OSError, PitwiError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_json(path, {"format": FORMAT, "version": VERSION, "cells": packed})
    return grid
