"""What can be reached on a partly known map, by which route, and what each task needs to be within reach."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints
from pitwi.planners.crafting.rules import GROUND, LABELS, LAVA, MOVES, RECIPES, SOURCES, WATER, YIELDS, Cell, Game

LEAN_ORDER = (  # Pickaxes first, so that no sword uses up what is needed to reach more.
    *("collect_wood", "place_table", "make_wood_pickaxe", "collect_stone", "place_stone", "make_stone_pickaxe"),
    *("collect_coal", "collect_iron", "place_furnace", "make_iron_pickaxe"),
    *("make_wood_sword", "make_stone_sword", "make_iron_sword", "collect_diamond"),
)
LIQUIDS = (WATER, LAVA)  # A stone placed in either and mined again leaves a path.


class Stage(NamedTuple):
    """One achievement as a demand on the map."""

    passable: Bools
    """(labels + 1,): what the player can get through by then. The last entry is for `UNKNOWN`."""
    needs: Ints
    """(labels,): the cells of each material that this and all earlier tasks use up."""


def passable(held: Counter[str], liquids: Collection[int]) -> Bools:
    """(labels + 1,): what a player with this inventory can walk on, mine or bridge."""
    table = np.zeros(len(LABELS) + 1, bool)
    table[list(GROUND)] = True
    table[[material for material, gain in YIELDS.items() if not gain.tool or held[gain.tool]]] = True
    table[list(liquids)] = held["wood_pickaxe"] > 0 and held["stone"] > 0
    return table


def stages(game: Game, order: Sequence[str], liquids: Collection[int] = ()) -> list[Stage]:
    """A stage for each achievement still to be had."""
    held, used, least = game.inventory.copy(), Counter[str](), Counter[str]()
    held["stone"] += "collect_stone" in game.achieved  # More can be fetched to bridge with.
    found = []
    for task in order:
        if task in game.achieved:
            continue
        verb, thing = task.split("_", 1)
        if verb == "collect":
            least[thing] = 1
        else:
            used.update(RECIPES[task].uses)
        needs = np.zeros(len(LABELS), int)
        for item, amount in ((used - game.inventory) | least).items():
            needs[SOURCES[item]] = amount
        found.append(Stage(passable(held, liquids), needs))
        held[thing] += 1
    return found


def reach(grid: Ints, start: Cell, through: Bools) -> Bools:
    """(rows, columns): the known cells joined to the start by materials that are passable."""
    regions, _ = ndimage.label(through[grid])
    return regions == regions[start]


def stock(grid: Ints, region: Bools) -> Ints:
    """(labels,): the cells of each material in a region."""
    return np.bincount(grid[region], minlength=len(LABELS))


def border(grid: Ints, region: Bools) -> Bools:
    """(rows, columns): the unknown cells next to a region."""
    return ndimage.binary_dilation(region) & (grid == UNKNOWN)


class Limit(NamedTuple):
    """How far the known map lets any plan get."""

    passable: Bools
    region: Bools
    lack: str
    """What is in too short supply there, if anything."""


def limit(game: Game) -> Limit:
    """Go through the tasks with every trick that the rules allow, up to the first that lacks a material."""
    thrifty = replace(game, achieved={*game.achieved, "place_stone"})  # It is mined again, so it costs nothing.
    through, region = np.zeros(0, bool), np.zeros(0, bool)
    for stage in stages(thrifty, LEAN_ORDER, LIQUIDS) or [Stage(passable(game.inventory, LIQUIDS), np.zeros(1, int))]:
        if not np.array_equal(stage.passable, through):
            through = stage.passable
            region = reach(game.grid, game.position, through)
            have = stock(game.grid, region)
        for material in np.flatnonzero(have < stage.needs).tolist():
            lack = f"the plan needs {stage.needs[material]} {LABELS[material]}, and {have[material]} can be reached"
            return Limit(through, region, lack)
    return Limit(through, region, "")


class Routes:
    """The cheapest routes from one cell, for a cost of entering each cell.

    Attributes:
        distance: (cells,) the cost of each route, infinite where there is none.
    """

    def __init__(self, cost: Floats, start: Cell, run_up: Bools | None = None) -> None:
        """`run_up` marks cells that can be entered only with an open cell behind the player."""
        ahead, behind, inside, pointers = _neighbours(*cost.shape)
        flat = cost.ravel()
        weights = flat[ahead] + inside
        if run_up is not None and run_up.any():
            weights[run_up.ravel()[ahead] & np.isinf(flat[ahead[behind]] + inside[behind])] = np.inf
        graph = csr_array((weights, ahead, pointers), shape=(flat.size, flat.size))
        origin = start[0] * cost.shape[1] + start[1]
        self.distance, self._before = dijkstra(graph, indices=origin, return_predecessors=True)

    def to(self, cell: int) -> list[int]:
        """The cells of the route, without the start. Cells are numbered row by row."""
        route = []
        while self._before[cell] >= 0:
            route.append(cell)
            cell = int(self._before[cell])
        return route[::-1]


@lru_cache(maxsize=4)
def _neighbours(rows: int, columns: int) -> tuple[Ints, Ints, Floats, Ints]:
    """Four edges a cell: where each leads, the opposite edge, 0 or (off the map) infinity, and CSR row pointers."""
    index = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    padded = np.pad(index, 1, mode="edge")
    ahead = np.stack([padded[1 + r : 1 + r + rows, 1 + c : 1 + c + columns] for r, c in MOVES.values()], -1)
    inside = np.where(ahead == index[..., None], np.inf, 0.0).ravel()
    return ahead.ravel(), np.arange(ahead.size) ^ 1, inside, np.arange(0, ahead.size + 1, 4, dtype=np.int32)
