"""Blocks-World-E: restack numbered blocks in five columns. Pictures have the layout of the authors' own."""

from collections.abc import Iterator
from functools import cache, lru_cache
from math import inf
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from pitwi.arrays import Ints, Pixels
from pitwi.envs.cosplan.puzzle import WASTEFUL, Flaw, Maker, Numbers, Puzzle, contents, filled
from pitwi.errors import PitwiError
from pitwi.task import Label, Legend, Scene, Task

Columns = tuple[tuple[int, ...], ...]
"""The blocks of each column, bottom first."""
COLOURS = ("red", "green", "blue", "yellow", "orange", "purple", "pink", "violet")
EMPTY = len(COLOURS)
COLUMNS, LEVELS, MIN_BLOCKS = 5, 3, 3
SIZE, PANELS, PITCH, FLOOR = (700, 180), (0, 400), 60, 176  # pixels
PATCH = 14  # the side of the crop: a block's colour, clear of its number


class Move(NamedTuple):
    block: int
    source: int
    target: int

    def reverse(self) -> "Move":
        return Move(self.block, self.target, self.source)

    def __str__(self) -> str:
        return f"move block {self.block} from column {self.source} to column {self.target}"


class Blocks(Puzzle):
    rules = (
        "Numbered blocks stand in five columns, numbered 0 to 4 from the left. A step moves the top block of one "
        "column to the top of another. It may not move a block that lies under another or is not in the scene."
    )
    layout = "The picture shows the start on the left and the goal on the right."
    done, remaining = 2.0, 3.8
    flaws = (Flaw("buried", 0.5), Flaw("absent", 0.4, in_context=False), Flaw(WASTEFUL))

    def step(self, state: Columns, step: Move) -> tuple[Columns, str]:
        block, source, target = step
        if max(source, target) >= len(state):
            return state, f"there is no column {max(source, target)}"
        columns, fault = list(state), ""
        if state[source][-1:] == (block,):
            columns[source] = state[source][:-1]
        else:
            columns = [tuple(other for other in column if other != block) for column in state]
            place = "under another" if block in state[source] else f"not in column {source}"
            fault = f"block {block} is {'not in the scene' if columns == list(state) else place}"
        columns[target] += (block,)
        return tuple(columns), fault

    def actions(self, state: Columns) -> Iterator[Move]:
        places = range(len(state))
        return (Move(state[a][-1], a, b) for a in places if state[a] for b in places if a != b)

    def heuristic(self, state: Columns) -> float:
        """A misplaced block moves once; twice if it must make way for a block that belongs beneath it."""
        homes, steps = _homes(self.goal), 0
        for place, column in enumerate(state):
            misplaced: list[tuple[int, int]] = []
            for level, block in enumerate(column):
                if (home := homes.get(block)) is None:
                    return inf
                if misplaced or home != (place, level):
                    steps += 1 + (home[0] == place or any(c == home[0] and at < home[1] for c, at in misplaced))
                    misplaced.append(home)
        return steps

    def describe(self, state: Columns) -> str:
        columns = (f"column {place}: {', '.join(map(str, column)) or 'empty'}" for place, column in enumerate(state))
        return f"Blocks from bottom to top in {'; '.join(columns)}."

    def frame(self, picture: Pixels) -> Scene:
        if picture.shape[1::-1] != SIZE:
            raise PitwiError(
                f"a picture of blocks is {SIZE[0]}x{SIZE[1]} pixels, not {picture.shape[1]}x{len(picture)}"
            )
        return Scene(picture, _task())

    def needs(self, labels: Ints) -> Ints:
        return filled(labels, EMPTY)

    def states(self, labels: Ints, numbers: Numbers) -> tuple[Columns, Columns] | None:
        columns = tuple(tuple(numbers.get(COLOURS[label], -1) for label in row) for row in contents(labels, EMPTY))
        start, goal = columns[:COLUMNS], columns[COLUMNS:]
        blocks = sorted(sum(start, ()))
        return (start, goal) if blocks == sorted(sum(goal, ())) == sorted(set(blocks) - {-1}) else None


class BlocksMaker(Maker):
    puzzle = Blocks()

    def __init__(self, size: int | None = None) -> None:
        if size and not MIN_BLOCKS <= size <= len(COLOURS):
            raise PitwiError(f"size: there are {MIN_BLOCKS} to {len(COLOURS)} blocks, got {size}")
        self._size = size

    def begin(self, sizes: Random, rng: Random, steps: int) -> Columns:
        count = self._size or sizes.randint(min(max(MIN_BLOCKS, steps - 2), len(COLOURS)), len(COLOURS))
        columns: list[tuple[int, ...]] = [()] * COLUMNS
        for block in rng.sample(range(len(COLOURS)), count):
            columns[rng.choice([place for place in range(COLUMNS) if len(columns[place]) < LEVELS])] += (block,)
        return tuple(columns)

    def spoil(self, flaw: str, start: Columns, before: Columns, step: Move, rng: Random) -> tuple[Columns, Move] | None:
        columns = list(start)
        if flaw == "absent":
            columns = [tuple(block for block in column if block != step.block) for column in start]
        spare = sorted(set(range(len(COLOURS))) - set(sum(start, ())))
        place = rng.randrange(COLUMNS) if flaw == "absent" else step.source
        if spare and (flaw == "buried" or self._size):
            columns[place] += (rng.choice(spare),)
        if flaw == "buried" and self._size:  # The number of blocks is to stay.
            place = rng.randrange(COLUMNS)
            columns[place] = columns[place][1:]
        return tuple(columns), step

    def drawable(self, state: Columns) -> bool:
        count = sum(map(len, state))
        return max(map(len, state)) <= LEVELS and count >= MIN_BLOCKS and count == (self._size or count)

    def draw(self, start: Columns, goal: Columns, rng: Random) -> tuple[Pixels, Numbers]:
        colours = rng.sample(COLOURS, len(COLOURS))
        picture = _background().copy()
        for panel, state in zip(PANELS, (start, goal), strict=True):
            for block, (place, level) in _homes(state).items():
                left, bottom = panel + PITCH * place + 2, FLOOR - (PITCH - 2) * level
                picture[bottom - PITCH + 2 : bottom, left : left + PITCH - 4] = _sprite(colours[block], block)
        return picture, {colour: block for block, colour in enumerate(colours)}


@lru_cache(maxsize=16)
def _homes(state: Columns) -> dict[int, tuple[int, int]]:
    return {block: (place, level) for place, column in enumerate(state) for level, block in enumerate(column)}


@cache
def _task() -> Task:
    """A row of variables for each column, bottom first."""
    colours = {colour: colour for colour in COLOURS} | {"empty": "white"}
    labels = (
        Label(name, (np.full((PATCH, PATCH, 3), ImageColor.getrgb(colour), np.uint8),), f"plain {colour}")
        for name, colour in colours.items()
    )
    boxes, names = [], []
    for panel, side in zip(PANELS, ("start", "goal"), strict=True):
        for place, level in np.ndindex(COLUMNS, LEVELS):
            left, top = panel + PITCH * place + 6, 153 - PITCH * level
            boxes.append((left, top, left + PATCH, top + PATCH))
            names.append(f"level {level} of column {place} of the {side}")
    legend = Legend(tuple(labels), subject="a patch of one colour")
    return Task(legend, np.array(boxes), (2 * COLUMNS, LEVELS), names=tuple(names))


@cache
def _sprite(colour: str, block: int) -> Pixels:
    sprite = Image.new("RGB", (PITCH - 4, PITCH - 2), colour)
    pen = ImageDraw.Draw(sprite)
    pen.rectangle((0, 0, sprite.width - 1, sprite.height - 1), outline="black", width=2)
    pen.text(
        (30, 26), str(block), "white" if colour in ("green", "blue", "purple") else "black", anchor="mm", font_size=26
    )
    return np.asarray(sprite)


@cache
def _background() -> Pixels:
    picture = Image.new("RGB", SIZE, "white")
    pen = ImageDraw.Draw(picture)
    for panel in PANELS:
        pen.rectangle((panel, FLOOR, panel + COLUMNS * PITCH, SIZE[1]), "brown")
        for left in range(panel, panel + COLUMNS * PITCH + 1, PITCH):
            pen.line((left, 0, left, FLOOR), "lightgrey")
    pen.polygon([(320, 87), (365, 87), (365, 78), (382, 90), (365, 102), (365, 93), (320, 93)], "black")
    return np.asarray(picture)
