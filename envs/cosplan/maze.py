"""Maze-E: walk from the green cell to the blue one, around the red ones."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from math import inf
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from pitwi.arrays import Ints, Pixels
from pitwi.envs.cosplan.puzzle import WASTEFUL, Flaw, Maker, Numbers, Puzzle
from pitwi.envs.tiling import join_cells
from pitwi.errors import PitwiError
from pitwi.planners.paths.grid import STEPS, search
from pitwi.rules import Cell
from pitwi.task import Label, Legend, Scene, Task, grid_boxes

FREE, OBSTACLE, START, GOAL = range(4)
CELL = 48  # pixels
SIZES, MAX_OBSTACLES = range(3, 9), 5
_ARROWS = ("↖↑↗", "← →", "↙↓↘")


class Move(NamedTuple):
    """A direction, not a pair of cells: coordinates would show in the text which options end at the goal."""

    down: int
    right: int

    def reverse(self) -> "Move":
        return Move(-self.down, -self.right)

    def __str__(self) -> str:
        return f"move {_ARROWS[self.down + 1][self.right + 1]}"


class Board(NamedTuple):
    size: int
    obstacles: frozenset[Cell]
    at: Cell

    def holds(self, cell: Cell) -> bool:
        return min(cell) >= 0 and max(cell) < self.size


class Maze(Puzzle):
    rules = (
        "A walker crosses a square maze from the start to the goal. A step moves it one cell: ↑ up, ↓ down, ← left or "
        "→ right. It may not move diagonally, enter an obstacle or leave the maze. Cells are (row, column), from "
        "(0, 0) at the top left."
    )
    layout = "In the picture the start is the green disc, the goal is the blue disc, and obstacles are red squares."
    done, remaining, spread = 2.0, 4.6, 2
    flaws = (Flaw("outside", 0.5, in_context=False), Flaw(WASTEFUL), Flaw("diagonal", 0.08), Flaw("obstacle"))
    variety, steps_name_things, heuristic_is_exact = 2, False, True

    def step(self, state: Board, step: Move) -> tuple[Board, str]:
        cell = (state.at[0] + step.down, state.at[1] + step.right)
        fault = ""
        if step.down and step.right:
            fault = "it is diagonal"
        elif not state.holds(cell):
            fault = "it leaves the maze"
        elif cell in state.obstacles:
            fault = f"{cell} is an obstacle"
        return Board(state.size, state.obstacles, cell), fault

    def actions(self, state: Board) -> Iterator[Move]:
        return (move for move in map(Move._make, STEPS.values()) if not self.step(state, move)[1])

    def heuristic(self, state: Board) -> float:
        steps = _distances(self.goal)[state.at[0] * state.size + state.at[1]] if state.holds(state.at) else -1
        return inf if steps < 0 else steps

    def describe(self, state: Board) -> str:
        obstacles = ", ".join(map(str, sorted(state.obstacles))) or "none"
        return f"The maze is {state.size}x{state.size}. Obstacles: {obstacles}. The walker is at {state.at}."

    def frame(self, picture: Pixels) -> Scene:
        side = len(picture)
        shape = (side // CELL, side // CELL)
        return Scene(picture, Task(_legend(), grid_boxes(shape, (0, 0, side, side)), shape))

    def states(self, labels: Ints, numbers: Numbers) -> tuple[Board, Board] | None:
        obstacles, starts, goals = (
            [(r, c) for r, c in np.argwhere(labels == x).tolist()] for x in (OBSTACLE, START, GOAL)
        )
        if len(starts) != 1 or len(goals) != 1:
            return None
        start = Board(len(labels), frozenset(obstacles), starts[0])
        return start, start._replace(at=goals[0])


class MazeMaker(Maker):
    puzzle = Maze()

    def __init__(self, size: int | None = None, obstacles: int | None = None) -> None:
        if obstacles and obstacles > (size or max(SIZES)) ** 2 // 2:
            raise PitwiError(f"obstacles: {obstacles} would fill more than half of the maze")
        self._size, self._obstacles = size, obstacles
        self.longest = 2 * (size or max(SIZES)) - 2

    def begin(self, sizes: Random, rng: Random, steps: int) -> Board:
        size = self._size or sizes.choice([size for size in SIZES if 2 * size - 2 >= steps] or [steps // 2 + 2])
        count = sizes.randint(1, min(size - 1, MAX_OBSTACLES)) if self._obstacles is None else self._obstacles
        cells = [divmod(cell, size) for cell in rng.sample(range(size**2), size**2)]
        at = max(cells, key=lambda cell: min(sum(max(at, size - 1 - at) for at in cell), steps))
        cells.remove(at)
        return Board(size, frozenset(cells[:count]), at)

    def spoil(self, flaw: str, start: Board, before: Board, step: Move, rng: Random) -> tuple[Board, Move] | None:
        if flaw == "diagonal":
            side = rng.choice((-1, 1))
            return start, Move(step.down or side, step.right or side)
        cell = self.puzzle.step(before, step)[0].at
        if flaw == "obstacle":
            return _obstruct(start, cell, rng), step
        margin = min(start.size - at if way > 0 else at + 1 for at, way in zip(cell, step, strict=True) if way)

        def shifted(cell: Cell) -> Cell:
            return (cell[0] + margin * step.down) % start.size, (cell[1] + margin * step.right) % start.size

        return Board(start.size, frozenset(map(shifted, start.obstacles)), shifted(start.at)), step

    def hinder(self, start: Board, rival: Sequence[Board], kept: Sequence[Board], rng: Random) -> Board:
        cells = sorted({state.at for state in rival if state.holds(state.at)} - {state.at for state in kept})
        return _obstruct(start, rng.choice(cells), rng) if cells else start

    def draw(self, start: Board, goal: Board, rng: Random) -> tuple[Pixels, Numbers]:
        labels = np.full((start.size, start.size), FREE)
        for cell in start.obstacles:
            labels[cell] = OBSTACLE
        labels[start.at], labels[goal.at] = START, GOAL
        sprites = np.stack([label.examples[0] for label in _legend().labels])
        return join_cells(sprites[labels]), {}


def _obstruct(board: Board, cell: Cell, rng: Random) -> Board:
    """Move one of the obstacles here, so that their number stays."""
    if not board.obstacles or cell in board.obstacles:
        return board
    return board._replace(obstacles=board.obstacles - {rng.choice(sorted(board.obstacles))} | {cell})


@lru_cache(maxsize=16)
def _distances(goal: Board) -> list[int]:
    weights = np.ones((goal.size, goal.size))
    for cell in goal.obstacles:
        weights[cell] = 0
    return list(search(weights.ravel(), goal.size, goal.at[0] * goal.size + goal.at[1]).distance.tolist())


@cache
def _legend() -> Legend:
    labels = []
    marks = {"free": "", "obstacle": "red square", "start": "green disc", "goal": "blue disc"}
    for name, mark in marks.items():
        sprite = Image.new("RGB", (CELL, CELL), "white")
        pen = ImageDraw.Draw(sprite)
        pen.rectangle((0, 0, CELL - 1, CELL - 1), outline="grey")
        if mark:
            colour, shape = mark.split()
            (pen.ellipse if shape == "disc" else pen.rectangle)((8, 8, CELL - 9, CELL - 9), colour)
        labels.append(Label(name, (np.asarray(sprite),), f"a {mark or 'blank white cell'}"))
    return Legend(tuple(labels), subject="one cell of a maze")
