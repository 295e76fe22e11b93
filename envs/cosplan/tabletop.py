"""A drawn stand-in for Robo-VQA-E, whose photos are not available: move things between places on a table."""

from collections.abc import Iterator
from functools import cache
from math import inf
from operator import ne
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from pitwi.arrays import Ints, Pixels
from pitwi.envs.cosplan.puzzle import WASTEFUL, Flaw, Maker, Numbers, Puzzle, contents, filled
from pitwi.errors import PitwiError
from pitwi.task import Label, Legend, Scene, Task

Table = tuple[int, ...]
"""The place of each thing, or `ABSENT`."""
ABSENT = -1
PLACES, ROOM = ("tray", "shelf", "plate", "board", "crate"), 4
SLOT, MARGIN, ROW = 48, 64, 56  # pixels
PANEL = MARGIN + ROOM * SLOT + 24
_GROUND = "linen"
# Each thing is strokes of (shape, colour, coordinates), the first of which gives its colour.
_DRAWINGS: dict[str, list[tuple[str, str, tuple[int, ...]]]] = {
    "apple": [("ellipse", "red", (8, 12, 40, 42)), ("rectangle", "saddlebrown", (23, 5, 25, 14))],
    "lemon": [("ellipse", "yellow", (5, 13, 43, 37))],
    "plum": [("ellipse", "purple", (11, 11, 37, 41)), ("ellipse", "green", (24, 6, 36, 12))],
    "pear": [("ellipse", "yellowgreen", (10, 20, 38, 44)), ("ellipse", "yellowgreen", (17, 6, 31, 28))],
    "carrot": [("polygon", "orange", (14, 12, 34, 12, 24, 45)), ("rectangle", "green", (20, 3, 28, 11))],
    "mug": [("rectangle", "blue", (8, 12, 32, 40)), ("line", "blue", (32, 18, 41, 18, 41, 33, 32, 33))],
    "book": [("rectangle", "brown", (10, 6, 38, 42)), ("rectangle", "white", (16, 13, 32, 19))],
    "bottle": [("rectangle", "green", (15, 18, 33, 44)), ("rectangle", "green", (21, 4, 27, 18))],
    "phone": [("rectangle", "black", (13, 5, 35, 43)), ("rectangle", "slategrey", (16, 9, 32, 36))],
    "sponge": [("rectangle", "gold", (6, 20, 42, 36)), ("rectangle", "darkgreen", (6, 13, 42, 20))],
    "bowl": [("polygon", "turquoise", (4, 16, 44, 16, 40, 30, 32, 38, 16, 38, 8, 30))],
    "candle": [("rectangle", "hotpink", (17, 17, 31, 44)), ("ellipse", "orange", (20, 3, 28, 16))],
    "spoon": [("ellipse", "grey", (15, 3, 33, 23)), ("rectangle", "grey", (21, 21, 27, 45))],
    "ball": [("ellipse", "deepskyblue", (7, 7, 41, 41)), ("rectangle", "white", (8, 21, 40, 27))],
}  # fmt: skip
THINGS = tuple(_DRAWINGS)
EMPTY = len(THINGS)


class Move(NamedTuple):
    thing: int
    source: int
    target: int

    def reverse(self) -> "Move":
        return Move(self.thing, self.target, self.source)

    def __str__(self) -> str:
        return f"move the {THINGS[self.thing]} from the {PLACES[self.source]} to the {PLACES[self.target]}"


class Tabletop(Puzzle):
    rules = (
        f"A robot moves things between places on a table: {', '.join(PLACES)}. A step moves one thing from its place "
        f"to another. A place holds at most {ROOM} things, in any order. A thing that is not there cannot be moved."
    )
    layout = "The picture shows the start on the left and the goal on the right, with a row for each place."
    done, remaining = 5.5, 4.1
    flaws = (Flaw("full", 0.7), Flaw("absent", 0.4, in_context=False), Flaw(WASTEFUL))

    def step(self, state: Table, step: Move) -> tuple[Table, str]:
        thing, source, target = step
        fault = ""
        if state[thing] != source:
            where = "in the scene" if state[thing] == ABSENT else f"on the {PLACES[source]}"
            fault = f"the {THINGS[thing]} is not {where}"
        elif state.count(target) >= ROOM:
            fault = f"the {PLACES[target]} is full"
        return (*state[:thing], target, *state[thing + 1 :]), fault

    def actions(self, state: Table) -> Iterator[Move]:
        free = [place for place in range(len(PLACES)) if state.count(place) < ROOM]
        return (Move(thing, at, to) for thing, at in enumerate(state) if at != ABSENT for to in free if to != at)

    def heuristic(self, state: Table) -> float:
        return sum(map(ne, state, self.goal)) if state.count(ABSENT) == self.goal.count(ABSENT) else inf

    def describe(self, state: Table) -> str:
        things = (", ".join(THINGS[thing] for thing in _on(state, place)) or "nothing" for place in range(len(PLACES)))
        return " ".join(f"On the {place}: {held}." for place, held in zip(PLACES, things, strict=True))

    def frame(self, picture: Pixels) -> Scene:
        return Scene(picture, _task())

    def needs(self, labels: Ints) -> Ints:
        return filled(labels, EMPTY)

    def states(self, labels: Ints, numbers: Numbers) -> tuple[Table, Table] | None:
        rows = contents(labels, EMPTY)
        seen = [(row // len(PLACES), thing, row % len(PLACES)) for row, things in enumerate(rows) for thing in things]
        start, goal = ({thing: place for at, thing, place in seen if at == side} for side in range(2))
        if start.keys() != goal.keys() or len(seen) != 2 * len(start):
            return None
        return tuple(start.get(t, ABSENT) for t in range(EMPTY)), tuple(goal.get(t, ABSENT) for t in range(EMPTY))


class TabletopMaker(Maker):
    puzzle = Tabletop()

    def begin(self, sizes: Random, rng: Random, steps: int) -> Table:
        if steps > len(THINGS) + 2:
            raise PitwiError(f"a tabletop has {len(THINGS)} things, which is too few for {steps} steps")
        count = min(steps + sizes.randint(0, 2), len(THINGS))
        places = rng.sample([*range(len(PLACES))] * ROOM, count) + [ABSENT] * (len(THINGS) - count)
        return tuple(rng.sample(places, len(places)))

    def spoil(self, flaw: str, start: Table, before: Table, step: Move, rng: Random) -> tuple[Table, Move] | None:
        things, place = [step.thing], ABSENT
        if flaw == "full":
            spare = _on(start, ABSENT)
            things, place = rng.sample(spare, min(ROOM - before.count(step.target), len(spare))), step.target
        return tuple(place if thing in things else at for thing, at in enumerate(start)), step

    def drawable(self, state: Table) -> bool:
        return all(state.count(place) <= ROOM for place in range(len(PLACES)))

    def draw(self, start: Table, goal: Table, rng: Random) -> tuple[Pixels, Numbers]:
        scene = Scene(_background().copy(), _task())
        rows = (_on(state, place) for state in (start, goal) for place in range(len(PLACES)))
        for row, things in enumerate(rows):
            for slot, thing in enumerate(rng.sample(things, len(things))):
                scene.crop(row * ROOM + slot)[:] = scene.task.legend.labels[thing].examples[0]
        return scene.image, {}


def _on(state: Table, place: int) -> list[int]:
    return [thing for thing, at in enumerate(state) if at == place]


@cache
def _task() -> Task:
    labels = []
    for name, strokes in ((name, _DRAWINGS.get(name, [])) for name in (*THINGS, "empty")):
        sprite = Image.new("RGB", (SLOT, SLOT), _GROUND)
        for shape, colour, coordinates in strokes:
            getattr(ImageDraw.Draw(sprite), shape)(coordinates, colour)
        labels.append(
            Label(name, (np.asarray(sprite),), f"a {name}, drawn in {strokes[0][1]}" if strokes else "nothing")
        )
    slots = list(np.ndindex(2, len(PLACES), ROOM))
    corners = np.array([(PANEL * side + MARGIN + SLOT * slot, ROW * place + 4) for side, place, slot in slots])
    names = tuple(f"slot {slot} of the {PLACES[place]} of the {('start', 'goal')[side]}" for side, place, slot in slots)
    legend = Legend(tuple(labels), subject="a simple drawing of one thing on a table, or of nothing")
    return Task(legend, np.hstack([corners, corners + SLOT]), (2 * len(PLACES), ROOM), names=names)


@cache
def _background() -> Pixels:
    picture = Image.new("RGB", (2 * PANEL, ROW * len(PLACES)), "burlywood")
    pen = ImageDraw.Draw(picture)
    for side, place in np.ndindex(2, len(PLACES)):
        left, top = PANEL * side + MARGIN, ROW * place + 4
        pen.rectangle((left, top, left + ROOM * SLOT - 1, top + SLOT - 1), _GROUND)
        pen.text((left - 6, top + SLOT // 2), PLACES[place], "black", anchor="rm", font_size=18)
    pen.line((PANEL - 8, 0, PANEL - 8, picture.height), "black", 4)
    return np.asarray(picture)
