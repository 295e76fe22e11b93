"""One moment of the whole game, and the ways of getting things done from it, built on the crafting planner."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np
from scipy import ndimage

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints
from pitwi.planners.crafting.life import ARROWS, PLANT, RIPE_PLANT, VIEW, ZOMBIE, Body
from pitwi.planners.crafting.planner import EFFORT, TURNS, Play, Stuck, beside, builds, enter, face, go
from pitwi.planners.crafting.rules import (
    FURNACE,
    GROUND,
    LAVA,
    PLAYER,
    RECIPES,
    TABLE,
    YIELDS,
    Cell,
    Game,
)
from pitwi.planners.crafting.terrain import LIQUIDS, Routes, passable
from pitwi.play.atlas import Atlas

Actions = list[str] | None

SOLID = (*YIELDS, TABLE, FURNACE)  # what stops creatures and arrows alike
SHELTER_CELLS = 4  # A closed room of at most this size is a shelter.
ZOMBIE_DETOUR = 4.0  # steps that a cell within two of a zombie is worth avoiding
TABLE_DETOUR = 12  # steps to a table that are worth the wood of a new one
TRIES = 4  # of the cheapest places for something, since a route may spoil its own destination
NEAR = 5.0  # steps that are added to each route when places are compared by what they promise for a step


class Situation:
    """The map and the player at one step. Each way gives the actions, or `None` if it is barred.

    Attributes:
        game: for the crafting planner, in which every cell that must be left alone counts as unknown.
        ahead: the label of what the player faces.
        ripe: whether the plant has had the time to ripen.
    """

    def __init__(self, atlas: Atlas, body: Body, achieved: set[str]) -> None:
        self.atlas, self.body, self.achieved, self.here = atlas, body, achieved, atlas.pose.cell
        self.held, self.ripe = Counter(body.inventory), False
        ahead = shifted(self.here, body.facing)
        self.ahead = max(atlas.things.item(ahead), atlas.ground.item(ahead))
        grid = np.maximum(atlas.ground, UNKNOWN)
        self.sightings: dict[int, list[Cell]] = {}
        for row, column in np.argwhere(atlas.things != UNKNOWN).tolist():
            self.sightings.setdefault(thing := atlas.things.item(row, column), []).append(cell := (row, column))
            if thing in (PLANT, RIPE_PLANT) or atlas.seen_at[cell] == atlas.now:
                grid[cell] = UNKNOWN
            if thing == PLANT:  # Its fence stays.
                for other in around(cell):
                    grid[other] = grid[other] if grid[other] in GROUND else UNKNOWN
            elif thing in ARROWS and grid[ahead := shifted(cell, ARROWS[thing])] in GROUND:
                grid[ahead] = UNKNOWN
        if grid[self.here] not in GROUND:
            grid[self.here] = PLAYER
        self.game = Game(grid, self.here, body.facing, self.held.copy(), set(achieved))

    @cached_property
    def routes(self) -> Routes:
        cost = np.where(passable(self.held, LIQUIDS), EFFORT, np.inf)[self.game.grid]
        for row, column in self.sightings.get(ZOMBIE, ()):
            cost[row - 2 : row + 3, column - 2 : column + 3] += ZOMBIE_DETOUR
        return Routes(cost, self.here, run_up=self.game.grid == LAVA)

    @cached_property
    def distance(self) -> Floats:
        """(side, side): about the steps to stand on each cell."""
        return self.routes.distance.reshape(self.game.grid.shape)

    @cached_property
    def reach(self) -> Floats:
        """(side, side): about the steps to stand next to each cell."""
        return np.minimum.reduce([toward(self.distance, way) for way in TURNS])

    @cached_property
    def sheltered(self) -> bool:
        return _is_closed(self.atlas.ground, self.here, self.atlas.things)

    def gap(self, cell: Cell) -> int:
        """The rows and columns between the player and a cell."""
        return abs(cell[0] - self.here[0]) + abs(cell[1] - self.here[1])

    def use(self, targets: Bools, within: float = np.inf) -> Actions:
        """Go to the nearest of these cells, which cannot be walked on, and `do`."""
        return self._cheapest(self.reach, targets, self._use, within) if targets.any() else None

    def put(self, action: str, cost: Floats, targets: Bools) -> Actions:
        """Face the cheapest of these cells of ground, and take an action."""

        def facing(cell: Cell) -> Actions:
            for stand in sorted(around(cell), key=self.distance.item):
                with suppress(Stuck):
                    face(play := self._walk(stand), cell)
                    return [*play.actions, action]
            return None

        return [action] if targets[self.game.toward(self.body.facing)] else self._cheapest(cost, targets, facing)

    def visit(self, targets: Bools) -> Actions:
        return self._cheapest(self.distance, targets, lambda cell: self._walk(cell).actions)

    def make(self, task: str) -> Actions:
        """Make a tool at the stations that stand, or at new ones if that is quicker."""
        needs, plays = RECIPES[task].needs, []
        for new in (
            ((), ("place_furnace",), ("place_table", "place_furnace")) if FURNACE in needs else ((), ("place_table",))
        ):
            uses = sum((Counter(RECIPES[each].uses) for each in (task, *new)), Counter[str]())
            if uses <= self.held and ("place_table" in new or (self.game.grid == TABLE).any()):
                with suppress(Stuck, StopIteration):
                    play = Play(self.game.copy())
                    for station in new:
                        play = next(builds(play, station))
                    go(play, beside(play.game, needs))
                    play.act(task)
                    plays.append((len(play.actions) + TABLE_DETOUR * len(new), play.actions))
        return min(plays)[1] if plays else None

    def dig_in(self) -> Actions:
        """Dig two cells into solid ground, turn around, and wall up the entrance."""
        grid, solid = self.game.grid, np.isin(self.atlas.ground, SOLID)
        open_ = passable(self.held, ())[grid]
        costs = []
        for down, right in TURNS:
            fits = open_ & toward(solid, (3 * down, 3 * right))
            for depth in (1, 2):
                row, column = depth * down, depth * right
                fits &= toward(open_, (row, column))
                fits &= toward(solid, (row + right, column + down)) & toward(solid, (row - right, column - down))
            costs.append(np.where(fits, self.distance, np.inf))

        def digging(door: Cell) -> Actions:
            way = list(TURNS)[int(np.argmin([cost[door] for cost in costs]))]
            play, first = self._walk(door), shifted(door, way)
            for cell in (first, shifted(first, way), first):
                enter(play, cell)
            play.act("place_stone")
            return play.actions if _is_closed(play.game.grid, first, self.atlas.things) else None

        return self._cheapest(np.minimum.reduce(costs), open_, digging)

    def search(self, chances: Floats) -> Actions:
        """Go where most is expected to come into view for each step."""
        finds = ndimage.uniform_filter(chances, VIEW)
        worthwhile = (finds > 1e-6 * chances.max()) & (self.distance > 0) & bool(chances.any())
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._cheapest((self.distance + NEAR) / finds, worthwhile, lambda cell: self._walk(cell).actions)

    def _use(self, cell: Cell) -> list[str]:
        play = self._walk(stand := min(around(cell), key=self.distance.item))
        way = cell[0] - stand[0], cell[1] - stand[1]
        return [*play.actions, *([] if play.game.facing == way else [TURNS[way]]), "do"]

    def _walk(self, cell: Cell) -> Play:
        if np.isinf(self.distance[cell]):
            raise Stuck
        play, side = Play(self.game.copy()), len(self.game.grid)
        for step in self.routes.to(cell[0] * side + cell[1]):
            enter(play, divmod(step, side))
        return play

    def _cheapest(self, cost: Floats, where: Bools, way: Callable[[Cell], Actions], within: float = np.inf) -> Actions:
        cells = np.flatnonzero(where & np.isfinite(cost) & (cost <= within))
        for cell in cells[np.argsort(cost.flat[cells], kind="stable")[:TRIES]].tolist():
            with suppress(Stuck):
                if actions := way(divmod(cell, len(cost))):
                    return actions
        return None


def shifted(cell: Cell, way: Cell) -> Cell:
    return cell[0] + way[0], cell[1] + way[1]


def around(cell: Cell) -> Iterator[Cell]:
    return (shifted(cell, way) for way in TURNS)


def toward(layer: np.ndarray, way: Iterable[int]) -> np.ndarray:
    """What lies that way from each cell. The map's rim is never reached, so it may wrap around."""
    down, right = way
    return np.roll(layer.ravel(), -down * len(layer) - right).reshape(layer.shape)


def _is_closed(grid: Ints, start: Cell, things: Ints) -> bool:
    """Whether a cell lies in a small room with solid walls and nothing else in it."""
    room = [start]
    for cell in room:
        room += [other for other in around(cell) if other not in room and grid.item(other) not in SOLID]
        if len(room) > SHELTER_CELLS or things.item(cell) != UNKNOWN:
            return False
    return True
