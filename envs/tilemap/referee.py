"""The referee of tile maps. It reads the plan's own cells, and then only what could show a shorter way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from math import inf

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Ints, without_repeats
from pitwi.envs.tilemap.domain import TileWorld
from pitwi.looking import Looking, Unreadable
from pitwi.plan_words import Notation
from pitwi.planners.paths.ends import Ends
from pitwi.planners.paths.grid import STEPS, actions, path_to, search
from pitwi.planners.paths.lazysp import NO_PATH
from pitwi.protocols import Finding, Variables, Verdict
from pitwi.referee import Review
from pitwi.ruling import judge
from pitwi.task import Task
from pitwi.world import WorldModel

_COMPASS = {"left": "west", "down": "south", "right": "east", "up": "north"}
DIRECTIONS = {
    word + ending: step
    for step, point in _COMPASS.items()
    for word in (step, point)
    for ending in ("", "ward", "wards")
}
NOTATION = Notation(
    words=DIRECTIONS,
    letters={letter: step for step in STEPS for letter in (step[0], step[0].upper())},
    arrows=dict(zip("\u2190\u2193\u2192\u2191\u2b05\u2b07\u27a1\u2b06", [*STEPS] * 2, strict=True)),
    hint="steps are left, down, right and up, or L, D, R and U",
)


class _Map:
    """The rules on a map whose unknown cells are taken to be passable."""

    def __init__(self, world: WorldModel, blocked: Bools, goal: int) -> None:
        self._world, self.blocked, self._goal = world, blocked, goal
        weights = np.where(world.revealed == UNKNOWN, 0.9, 1.0) * ~blocked  # Ties go to cells already read.
        self._found = search(weights, world.task.shape[1], goal)

    def step(self, state: int, step: str) -> tuple[int, str]:
        task = self._world.task
        cell = _beside(task, state, step)
        if self.blocked[cell]:
            return cell, f"{task.name(cell)} is impassable ({task.legend.names[self._world.revealed[cell]]})"
        return cell, ""

    def reached(self, state: int) -> bool:
        return state == self._goal

    def distance(self, state: int, most: float) -> float:
        return inf if (steps := int(self._found.distance[state])) < 0 else steps

    def way(self, cell: int) -> Ints | None:
        path = path_to(self._found, cell)
        return None if path is None else path[::-1]


@dataclass(frozen=True)
class TileReferee:
    domain: TileWorld
    notation: Notation = NOTATION

    def review(self, steps: Sequence[str], looking: Looking) -> Review:
        world, task = looking.world, looking.world.task
        start, goal = self._ends(looking)
        walk = np.array(list(accumulate(steps, lambda cell, step: _beside(task, cell, step), initial=start)))
        walk = without_repeats(walk)
        impassable = np.append(~self.domain.terrain.passable, False)
        rules: _Map | None = None
        needed = walk

        def needs() -> Variables:
            nonlocal rules, needed
            blocked = impassable[world.revealed]
            if rules is None or not np.array_equal(blocked, rules.blocked):
                rules = _Map(world, blocked, goal)
                # Any waste shows within the length of a shortest path.
                way = rules.way(judge(rules, start, steps[: int(min(rules.distance(start, inf), len(steps)))]).sound)
                walked = walk[: np.append(blocked[walk], True).argmax() + 1]
                needed = without_repeats(
                    np.concatenate([walked, walked if way is None else way, np.flatnonzero(blocked)])
                )
                needed = needed[(needed != start) & (needed != goal)]
            return needed

        looking.settle(needs)
        assert rules is not None
        ruling = judge(rules, start, steps)
        way = rules.way(ruling.sound)
        return Review(ruling, None if way is None else actions(way, task.shape[1]), NO_PATH)

    def _ends(self, looking: Looking) -> list[int]:
        world, strategy = looking.world, looking.strategy
        ends = Ends(world.task, self.domain.terrain, strategy.budget / 10)

        def needs() -> Variables | Finding:
            finding = ends.check(world)
            if finding and finding.verdict is not Verdict.LOOK_MORE:
                raise Unreadable(finding.reason)
            return replace(finding, rests_on=ends.choose(world, strategy.batch)) if finding else ()

        looking.settle(needs)
        return ends.cells


def _beside(task: Task, cell: int, step: str) -> int:
    """The neighbour in that direction, or the cell itself: the edge stops the walker, as in Gymnasium."""
    rows, columns = task.shape
    row, column = cell // columns + STEPS[step][0], cell % columns + STEPS[step][1]
    return row * columns + column if 0 <= row < rows and 0 <= column < columns else cell


def make_referee(domain: TileWorld, task: Task) -> TileReferee:
    return TileReferee(domain)
