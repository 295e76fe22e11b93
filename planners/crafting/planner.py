"""Task and motion planning: the achievements one by one, each by the shortest route over known cells."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from scipy import ndimage

from pitwi.arrays import UNKNOWN, Bools, Ints
from pitwi.planners.crafting.rules import (
    GROUND,
    LABELS,
    LAVA,
    MOVES,
    RECIPES,
    SOURCES,
    STONE,
    TABLE,
    WATER,
    YIELDS,
    Cell,
    Game,
)
from pitwi.planners.crafting.terrain import LEAN_ORDER, LIQUIDS, Routes, limit, passable, stages

STATIONS = ("place_table", "place_furnace")
MAX_SITES = 48  # tried for one station
TURNS = {direction: action for action, direction in MOVES.items()}
EFFORT = np.ones(len(LABELS) + 1)  # about the actions that it takes to enter a cell
EFFORT[list(YIELDS)], EFFORT[WATER], EFFORT[LAVA] = 2.5, 5, 30


class Stuck(Exception):
    """This way of playing cannot go on."""


@dataclass(eq=False)
class Play:
    """A game, the actions that led to it, and the cells on whose labels they rest."""

    game: Game
    actions: list[str] = field(default_factory=list)
    touched: set[Cell] = field(default_factory=set)

    def copy(self) -> Play:
        return Play(self.game.copy(), self.actions.copy(), self.touched.copy())

    def act(self, action: str) -> None:
        game = self.game
        cells = game.reads(action)
        if action.startswith("make_"):
            cells = [cell for cell in cells if game.at(cell) in RECIPES[action].needs]
        if any(game.at(cell) == UNKNOWN for cell in cells) or game.step(action):
            raise Stuck
        self.actions.append(action)
        self.touched.update(cells)


def finish(game: Game) -> Play | None:
    """Plan the achievements that a game still lacks, touching only known cells. The game is left as it is."""
    if game.dead:
        return None
    play = _complete(Play(game.copy()))
    if play is None and game.achieved.intersection(STATIONS):  # Those that stand may be of no use.
        anew = game.copy()
        anew.achieved.difference_update(STATIONS)
        play = _complete(Play(anew))
    return play


def opening(grid: Ints, start: Cell) -> Game:
    """A new game in which the player faces no way, so that its plan holds for any facing."""
    return Game(grid, start, facing=(0, 0))


def _complete(play: Play) -> Play | None:
    """Do the remaining tasks. A station cannot be mined and may plug a corridor, so its site is searched for."""
    if limit(play.game).lack:
        return None
    with suppress(Stuck):
        for task in LEAN_ORDER:
            if task in play.game.achieved:
                continue
            _supply(play, task)
            if task in STATIONS:
                return next(filter(None, map(_complete, islice(builds(play, task), MAX_SITES))), None)
            if task == "place_stone":
                _place_stone(play)
            elif task in RECIPES:
                go(play, beside(play.game, RECIPES[task].needs))
                play.act(task)
        return play
    return None


def _supply(play: Play, task: str) -> None:
    """Gather what a task takes, and while at it all that later tasks need of the same materials."""
    game = play.game
    if task in RECIPES:
        short = [item for item, amount in RECIPES[task].uses.items() if game.inventory[item] < amount]
    else:
        short = [task.removeprefix("collect_")]
    for item in short:
        with suppress(Stuck):
            while (left := stages(game, LEAN_ORDER)) and left[-1].needs[SOURCES[item]]:
                _fetch(play, SOURCES[item])
    if task not in RECIPES and task not in game.achieved:
        raise Stuck


def _fetch(play: Play, material: int) -> None:
    """Mine the nearest cell of a material."""
    *way, last = _route(play, play.game.grid == material)
    for cell in way:
        enter(play, cell)
    _clear(play, last)


def _place_stone(play: Play) -> None:
    """Place a stone and take it back, so that it blocks nothing."""
    for direction in (play.game.facing, *TURNS):
        trial = play.copy()
        with suppress(Stuck):
            _ready(trial, trial.game.toward(direction))
            trial.act("place_stone")
            trial.act("do")
            for action in trial.actions[len(play.actions) :]:
                play.act(action)
            return
    raise Stuck


def builds(play: Play, task: str) -> Iterator[Play]:
    """The play continued by placing a station, for each site, nearest first."""
    game = play.game
    routes = _routes(game)
    stands = beside(game, (TABLE,) if task == "place_furnace" else ()).ravel()
    distance = np.where(stands, routes.distance, np.inf)
    for stand in np.argsort(distance, kind="stable")[: min(np.isfinite(distance).sum(), MAX_SITES)].tolist():
        there = play.copy()
        with suppress(Stuck):
            for cell in routes.to(stand):
                enter(there, divmod(cell, game.grid.shape[1]))
            for direction in sorted(TURNS, key=lambda way: way != there.game.facing):
                built = there.copy()
                with suppress(Stuck):
                    _ready(built, built.game.toward(direction))
                    built.act(task)
                    yield built


def beside(game: Game, stations: tuple[int, ...]) -> Bools:
    """(rows, columns): where a player can make things with these stations."""
    near = np.ones(game.grid.shape, bool)
    near[0] = near[:, 0] = False
    for station in stations:
        near &= ndimage.binary_dilation(game.grid == station, np.ones((3, 3), bool))
    return near


def _routes(game: Game) -> Routes:
    cost = np.where(passable(game.inventory, LIQUIDS), EFFORT, np.inf)
    return Routes(cost[game.grid], game.position, run_up=game.grid == LAVA)


def _route(play: Play, targets: Bools, may_fetch: bool = True) -> list[Cell]:
    """The cells up to the nearest target. If there is no way, a stone is first fetched to bridge with."""
    game = play.game
    routes = _routes(game)
    distance = np.where(targets.ravel(), routes.distance, np.inf)
    if np.isfinite(distance.min()):
        return [divmod(cell, game.grid.shape[1]) for cell in routes.to(int(distance.argmin()))]
    if not may_fetch or game.inventory["stone"]:
        raise Stuck
    for cell in _route(play, game.grid == STONE, may_fetch=False):
        enter(play, cell)
    return _route(play, targets, may_fetch=False)


def go(play: Play, targets: Bools) -> None:
    if not targets[play.game.position]:
        for cell in _route(play, targets):
            enter(play, cell)


def enter(play: Play, cell: Cell) -> None:
    """Step onto a neighbouring cell, whatever it is made of."""
    _clear(play, cell)
    play.act(TURNS[_direction(play, cell)])


def _clear(play: Play, cell: Cell) -> None:
    """Turn a neighbouring cell into ground."""
    material = play.game.at(cell)
    if material not in GROUND:
        face(play, cell)
        if material in LIQUIDS:
            play.act("place_stone")
        play.act("do")


def _ready(play: Play, cell: Cell) -> None:
    """Face a neighbouring cell, and have it free to build on."""
    _clear(play, cell)
    face(play, cell)


def face(play: Play, cell: Cell) -> None:
    """Turning toward ground or lava steps onto it, so those are faced by backing off and coming again."""
    game = play.game
    here, direction = game.position, _direction(play, cell)
    if direction not in TURNS:
        raise Stuck
    if game.facing == direction:
        return
    if game.at(cell) in (*GROUND, LAVA):
        behind = game.toward((-direction[0], -direction[1]))
        if game.at(behind) == LAVA:
            raise Stuck
        enter(play, behind)
        enter(play, here)
    else:
        play.act(TURNS[direction])


def _direction(play: Play, cell: Cell) -> Cell:
    return cell[0] - play.game.position[0], cell[1] - play.game.position[1]
