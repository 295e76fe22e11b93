"""Generated lakes, and the scorer that replays plans on them."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from pydantic import Field

from pitwi.arrays import Ints
from pitwi.domain import Instance, instance_seed
from pitwi.envs.frozenlake.domain import GOAL, LETTERS, START, FrozenLake
from pitwi.envs.frozenlake.env import LakeEnv
from pitwi.envs.frozenlake.generator import LakeSettings, Tiles
from pitwi.task import Scene, Task

ACTIONS = ("left", "down", "right", "up")  # in Gymnasium's order

_domain = cache(FrozenLake)


class LakeBenchmark(LakeSettings):
    """Success is a path that is both safe and shortest."""

    change_at: int | None = Field(None, ge=0)
    """The episode, counted from 0, from which lakes are made of `later_tiles`."""
    later_tiles: Tiles | None = None
    """The tiles after `change_at`; `null` for independent holes."""

    def domain(self) -> FrozenLake:
        return _domain()

    def instance(self, seed: int, episode: int) -> Instance:
        settings = self.model_dump(include=set(LakeSettings.model_fields))
        if self.change_at is not None and episode >= self.change_at:
            settings["tiles"] = self.later_tiles
        env = LakeEnv(**settings)
        env.reset(seed=instance_seed(seed, episode))
        letters = "".join(env.rows)
        start, goal = letters.index("S"), letters.index("G")
        task = Task(self.domain().legend, env.boxes, (self.size, self.size), start, goal, {start: START, goal: GOAL})
        labels = np.array([LETTERS.index(letter) for letter in letters])
        return Instance(Scene(env.render(), task), labels, {"truth": env.rows}, partial(_judge, env))


def _judge(env: LakeEnv, plan: Sequence[str], labels: Ints) -> str | None:
    import networkx as nx

    letters, size = "".join(env.rows), len(env.rows)
    start = cell = env.restart()
    for number, action in enumerate(plan, 1):
        if action not in ACTIONS:
            return f"step {number} is no action: {action!r}"
        cell = env.step(ACTIONS.index(action))[0]
        if letters[cell] == "H":
            return f"step {number} falls into the hole at row {cell // size}, column {cell % size}"
    if letters[cell] != "G":
        return "the plan does not reach the goal"
    ice = nx.restricted_view(_grid(size), [divmod(at, size) for at, c in enumerate(letters) if c == "H"], [])
    shortest = nx.shortest_path_length(ice, divmod(start, size), divmod(cell, size))
    return None if len(plan) == shortest else f"the plan takes {len(plan)} steps, and {shortest} would do"


@cache
def _grid(size: int) -> object:
    import networkx as nx

    return nx.grid_2d_graph(size, size)
