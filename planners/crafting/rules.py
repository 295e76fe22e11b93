"""Crafter's rules of play as changed in appendix C.2, on a map that may be known only in part."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pitwi.arrays import UNKNOWN, Ints
from pitwi.rules import Cell, Cells

LABELS = (
    *("water", "grass", "stone", "path", "sand", "tree", "lava", "coal", "iron", "diamond", "table", "furnace"),
    "player",
)
WATER, GRASS, STONE, PATH, SAND, TREE, LAVA, COAL, IRON, DIAMOND, TABLE, FURNACE, PLAYER = range(len(LABELS))
GROUND = (GRASS, PATH, SAND, PLAYER)  # The player hides the cell beneath, which must be one of the other three.
EDGE = -2  # in place of a label, beyond the map
MAX_HELD = 9


class Yield(NamedTuple):
    item: str
    tool: str | None
    leaves: int


class Recipe(NamedTuple):
    uses: dict[str, int]
    needs: tuple[int, ...]
    """To place: the materials that it can go on. To make: the stations that must all be near."""


MOVES = {"move_left": (0, -1), "move_right": (0, 1), "move_up": (-1, 0), "move_down": (1, 0)}
YIELDS = {
    TREE: Yield("wood", None, GRASS),
    STONE: Yield("stone", "wood_pickaxe", PATH),
    COAL: Yield("coal", "wood_pickaxe", PATH),
    IRON: Yield("iron", "stone_pickaxe", PATH),
    DIAMOND: Yield("diamond", "iron_pickaxe", PATH),
}
SOURCES = {gain.item: material for material, gain in YIELDS.items()}
RECIPES = {
    "place_stone": Recipe({"stone": 1}, (*GROUND, WATER, LAVA)),
    "place_table": Recipe({"wood": 2}, GROUND),
    "place_furnace": Recipe({"stone": 4}, GROUND),
    "place_plant": Recipe({"sapling": 1}, (GRASS,)),  # Grass gives no saplings, so this never works.
    "make_wood_pickaxe": Recipe({"wood": 1}, (TABLE,)),
    "make_stone_pickaxe": Recipe({"wood": 1, "stone": 1}, (TABLE,)),
    "make_iron_pickaxe": Recipe({"wood": 1, "coal": 1, "iron": 1}, (TABLE, FURNACE)),
    "make_wood_sword": Recipe({"wood": 1}, (TABLE,)),
    "make_stone_sword": Recipe({"wood": 1, "stone": 1}, (TABLE,)),
    "make_iron_sword": Recipe({"wood": 1, "coal": 1, "iron": 1}, (TABLE, FURNACE)),
}
ACTIONS = (*MOVES, "do", *RECIPES)
ACHIEVEMENTS = (  # in the paper's order
    *("collect_wood", "place_table", "make_wood_pickaxe", "make_wood_sword", "collect_stone", "place_stone"),
    *("make_stone_pickaxe", "make_stone_sword", "place_furnace", "collect_coal", "collect_iron"),
    *("make_iron_pickaxe", "make_iron_sword", "collect_diamond"),
)


@dataclass(frozen=True)
class ChangedMap:
    """Stands in for a game's grid: the picture's cells, under those that the game has changed."""

    cells: Cells
    changes: dict[Cell, int]

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape

    def __getitem__(self, cell: Cell) -> int:
        return self.changes[cell] if cell in self.changes else self.cells.label(cell[0] * self.shape[1] + cell[1])

    def __setitem__(self, cell: Cell, label: int) -> None:
        self.changes[cell] = label

    def copy(self) -> ChangedMap:
        return ChangedMap(self.cells, self.changes.copy())

    def __array__(self, dtype: Any = None, copy: Any = None) -> Ints:
        """(rows, columns): the changes, and `UNKNOWN` elsewhere."""
        grid = np.full(self.shape, UNKNOWN)
        grid[tuple(zip(*self.changes, strict=True))] = list(self.changes.values())
        return grid


@dataclass(eq=False)
class Game:
    """A game in progress. `step` changes it in place, `grid` included."""

    grid: Ints
    """(rows, columns): labels, with `UNKNOWN` for cells that nothing may touch until they are filled in."""
    position: Cell
    facing: Cell = MOVES["move_down"]
    inventory: Counter[str] = field(default_factory=Counter)
    achieved: set[str] = field(default_factory=set)
    dead: bool = False

    @property
    def finished(self) -> bool:
        return len(self.achieved) == len(ACHIEVEMENTS) and not self.dead

    def copy(self) -> Game:
        return replace(self, grid=self.grid.copy(), inventory=self.inventory.copy(), achieved=set(self.achieved))

    def at(self, cell: Cell) -> int:
        inside = 0 <= cell[0] < self.grid.shape[0] and 0 <= cell[1] < self.grid.shape[1]
        return int(self.grid[cell]) if inside else EDGE

    def toward(self, direction: Cell) -> Cell:
        return self.position[0] + direction[0], self.position[1] + direction[1]

    def reads(self, action: str) -> list[Cell]:
        """The cells of the map on which the outcome of an action depends."""
        if not action.startswith("make_"):
            cells = [self.toward(MOVES.get(action, self.facing))]
        elif 0 in self.position:  # Crafter's `nearby` slices from -1 there, and so finds nothing.
            cells = []
        else:
            cells = [self.toward((down, right)) for down in (-1, 0, 1) for right in (-1, 0, 1)]
        return [cell for cell in cells if self.at(cell) != EDGE]

    def step(self, action: str) -> str | None:
        """Take one of `ACTIONS`. Returns why it changed nothing or killed the player, or else `None`."""
        if self.dead:
            return "the player is dead"
        if action in MOVES:
            return self._move(MOVES[action])
        if action == "do":
            return self._collect(self.toward(self.facing))
        verb, thing = action.split("_", 1)
        uses, needs = RECIPES[action]
        for item, amount in uses.items():
            if self.inventory[item] < amount:
                return f"it takes {amount} {item}, and the player has {self.inventory[item]}"
        if verb == "place":
            if self.at(ahead := self.toward(self.facing)) not in needs:
                return f"a {thing} cannot go on {self._name(ahead)}"
            self.grid[ahead] = LABELS.index(thing)
        elif absent := set(needs) - {self.at(cell) for cell in self.reads(action)}:
            if 0 in self.position:
                return "nothing can be made in the top row or the left column"
            return f"there is no {LABELS[min(absent)]} next to the player"
        else:
            self._gain(thing)
        self.inventory.subtract(uses)
        self.achieved.add(action)
        return None

    def _move(self, direction: Cell) -> str | None:
        turned, self.facing = direction != self.facing, direction
        material = self.at(ahead := self.toward(direction))
        if material not in (*GROUND, LAVA):
            return None if turned else f"{self._name(ahead)} is in the way"
        self.position, self.dead = ahead, material == LAVA
        return f"the player dies in {self._name(ahead)}" if self.dead else None

    def _collect(self, cell: Cell) -> str | None:
        if self.at(cell) not in YIELDS:
            return f"there is nothing to collect from {self._name(cell)}"
        item, tool, leaves = YIELDS[self.at(cell)]
        if tool and not self.inventory[tool]:
            return f"{self._name(cell)} needs the {tool.replace('_', ' ')}"
        self.grid[cell] = leaves
        self._gain(item)
        self.achieved.add(f"collect_{item}")
        return None

    def _gain(self, item: str) -> None:
        self.inventory[item] = min(self.inventory[item] + 1, MAX_HELD)

    def _name(self, cell: Cell) -> str:
        if (material := self.at(cell)) == EDGE:
            return "the edge of the map"
        name = {UNKNOWN: "unread cell", PLAYER: "ground"}.get(material) or LABELS[material]
        return f"the {name} at row {cell[0]}, column {cell[1]}"
