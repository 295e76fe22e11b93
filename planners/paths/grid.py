"""Shortest paths over a grid of cells."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pitwi.arrays import Bools, Floats, Ints
from pitwi.support.compiled import hot
from pitwi.task import Task

STEPS = {"left": (0, -1), "down": (1, 0), "right": (0, 1), "up": (-1, 0)}
NO_PATH = "no path leads from the start to the goal"
_ACTIONS = np.empty((3, 3), object)  # by the rows and columns of a step
_ACTIONS[tuple(zip(*STEPS.values(), strict=True))] = list(STEPS)


@dataclass(frozen=True, eq=False)
class Terrain:
    """Which labels can be walked on, and which mark the two ends."""

    passable: Bools
    """(labels,)"""
    start: int | None
    goal: int | None


class Search(NamedTuple):
    """The shortest paths from one cell. Cells that were not reached have distance -1."""

    distance: Ints
    parent: Ints
    """The cell before each on its best path: the one with the greatest product of weights."""
    mass: Floats
    """The products of weights, summed over all shortest paths to each cell; scaled alike at each distance."""


def search(weights: Floats, columns: int, source: int, target: int = -1) -> Search:
    """Search breadth first, up to the distance of `target`, over the cells whose weight is above 0."""
    return Search(*_search(weights, columns, source, target))


def nearest(weights: Floats, columns: int, source: int, targets: list[int]) -> tuple[Search, int]:
    """A search that reaches the nearest of the targets if it can, and that target."""
    found = search(weights, columns, source, targets[0] if len(targets) == 1 else -1)
    distances = found.distance[targets]
    return found, targets[int(np.where(distances < 0, len(weights), distances).argmin())]


@hot
def _search(weights: Floats, columns: int, source: int, target: int) -> tuple[Ints, Ints, Floats]:
    cells = len(weights)
    distance, parent, queue = np.full(cells, -1, np.int32), np.full(cells, -1, np.int32), np.empty(cells, np.int32)
    best, mass = np.zeros(cells), np.zeros(cells)
    queue[0], distance[source], best[source], mass[source] = source, 0, 1.0, 1.0
    head, tail, far = 0, 1, 0
    while head < tail and (target < 0 or distance[target] < 0):
        end, far = tail, far + 1
        for at in range(head, end):
            cell = int(queue[at])
            column = cell % columns
            # Ties go to the first in this order: left, down, right, up.
            for other in (
                cell - 1 if column > 0 else -1,
                cell + columns if cell + columns < cells else -1,
                cell + 1 if column + 1 < columns else -1,
                cell - columns,
            ):
                if other < 0 or weights[other] == 0:
                    continue
                if distance[other] < 0:
                    distance[other], parent[other], queue[tail] = far, cell, other
                    tail += 1
                if distance[other] == far:
                    mass[other] += mass[cell] * weights[other]
                    if best[cell] * weights[other] > best[other]:
                        best[other], parent[other] = best[cell] * weights[other], cell
        head = end
        top_best, top_mass = 1e-300, 1e-300
        for at in range(head, tail):
            top_best, top_mass = max(top_best, best[queue[at]]), max(top_mass, mass[queue[at]])
        for at in range(head, tail):  # Long paths would otherwise underflow or overflow.
            best[queue[at]] /= top_best
            mass[queue[at]] /= top_mass
    return distance, parent, mass


def path_to(found: Search, target: int) -> Ints | None:
    """The cells of the best path, both ends included."""
    return None if found.distance[target] < 0 else _trace(found.parent, target, int(found.distance[target]))


@hot
def _trace(parent: Ints, cell: int, length: int) -> Ints:
    path = np.empty(length + 1, np.int64)
    for place in range(length, -1, -1):
        path[place] = cell
        cell = int(parent[cell])
    return path


def traffic(weights: Floats, columns: int, forward: Search, start: int, goal: int) -> tuple[Ints, Floats]:
    """The cells on any shortest path, and the share of all those paths' weight that passes through each."""
    back = search(weights, columns, goal, start)
    length = forward.distance[goal]
    cells = np.flatnonzero(
        (forward.distance + back.distance == length) & (np.minimum(forward.distance, back.distance) >= 0)
    )
    through = forward.mass[cells] * back.mass[cells] / weights[cells] + 1e-300
    layers = forward.distance[cells]
    return cells, through / np.bincount(layers, through)[layers]


def actions(path: Ints, task: Task) -> list[str]:
    """The steps along a path of variables."""
    rows, columns = np.divmod(path[:: task.stride], task.shape[1])
    return _ACTIONS[np.sign(np.diff(rows)), np.sign(np.diff(columns))].tolist()
