"""The start and the goals of a tile map: those that the task names, or else those that a search finds."""

from typing import NamedTuple

import numpy as np

from pitwi.arrays import UNKNOWN
from pitwi.beliefs import Beliefs, NeedLooks, Unreadable
from pitwi.planners.paths.grid import Terrain
from pitwi.protocols import Claim
from pitwi.verifier import Proposal


class Ends(NamedTuple):
    start: int
    goals: list[int]
    """A plan leads to the nearest."""


def find_ends(beliefs: Beliefs, terrain: Terrain) -> Ends:
    """Raises `NeedLooks` until both are known, and `Unreadable` if one is missing or there are several starts."""
    task, world = beliefs.task, beliefs.world
    # Ends that the user named get a look, in case they are blocked. If unreadable, the user's word stands.
    told = np.array([cell for cell in (task.start, task.goal) if cell is not None], int)
    unread = told[(world.revealed[told] == UNKNOWN) & (world.looks[told] == 0) & beliefs.informative(told)]
    if len(unread):
        raise NeedLooks(beliefs.distinct(np.unique(unread))[: beliefs.room])
    start = task.start if task.start is not None else beliefs.locate_one(_label(terrain.start), "start", "--start")
    goals = [task.goal] if task.goal is not None else beliefs.locate(_label(terrain.goal))
    if not goals:
        raise Unreadable("no cell shows the goal: give it with --goal")
    return Ends(start, goals)


def blocked_end(beliefs: Beliefs, terrain: Terrain) -> Proposal | None:
    """No plan, if the user has named an end that cannot be walked on."""
    task = beliefs.task
    for role, cell in (("start", task.start), ("goal", task.goal)):
        if cell is not None and (label := beliefs.world.revealed[cell]) != UNKNOWN and not terrain.passable[label]:
            reason = f"the {role}, {task.name(cell)}, is impassable ({task.legend.names[label]})"
            return Proposal(None, Claim(np.array([cell]), ~terrain.passable[None]), reason, imputable=False)
    return None


def _label(label: int | None) -> list[int]:
    if label is None:
        raise Unreadable("the task gives no start or no goal, and no label marks it")
    return [label]
