"""MiniGrid's own environments, and the scorer that replays plans in them."""

from collections import deque
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from pydantic import Field

from pitwi.arrays import Ints
from pitwi.domain import Instance, instance_seed
from pitwi.envs.minigrid.domain import MiniGrid
from pitwi.envs.minigrid.rules import AGENTS, OFFSETS
from pitwi.envs.minigrid.sprites import TILE, name_of
from pitwi.errors import PitwiError
from pitwi.settings import Settings
from pitwi.task import Scene, Task, grid_boxes

_domain = cache(MiniGrid)


class MiniGridBenchmark(Settings):
    """Success is a plan that reaches the goal in the real environment, in the fewest steps."""

    env: str = "MiniGrid-DoorKey-8x8-v0"
    """The id of an environment made of walls, lava, keys, doors and a goal. `MiniGrid-` and `-v0` may be left out."""
    tile_size: int = Field(TILE, ge=8, le=128)
    """The side of a cell in pixels."""

    def domain(self) -> MiniGrid:
        return _domain()

    def instance(self, seed: int, episode: int) -> Instance:
        legend = self.domain().legend
        game = reset(self.env, number := instance_seed(seed, episode))
        rows = [[name_of(game.grid.get(x, y)) for x in range(game.width)] for y in range(game.height)]
        if not any("goal" in row for row in rows):
            raise PitwiError(f"domain.env: {self.env} has no green goal to plan for")
        rows[game.agent_pos[1]][game.agent_pos[0]] = AGENTS[game.agent_dir]
        image, shape = game.get_frame(tile_size=self.tile_size), (game.height, game.width)
        task = Task(legend, grid_boxes(shape, (0, 0, image.shape[1], image.shape[0])), shape)
        labels = np.array([legend.names.index(name) for row in rows for name in row])
        return Instance(Scene(image, task), labels, {"truth": rows}, partial(_judge, self.env, number))


@cache
def _make(name: str) -> Any:
    import gymnasium
    import minigrid  # noqa: F401  (registers its environments)

    try:
        return gymnasium.make(
            name if name.startswith("MiniGrid-") else f"MiniGrid-{name.removesuffix('-v0')}-v0"
        ).unwrapped
    except gymnasium.error.Error as error:
        raise PitwiError(f"domain.env: {error}") from None


def reset(name: str, seed: int) -> Any:
    game = _make(name)
    game.reset(seed=seed)
    return game


def _judge(name: str, seed: int, plan: Sequence[str], labels: Ints) -> str | None:
    game = reset(name, seed)
    shortest = _shortest(game)
    for number, action in enumerate(plan, 1):
        if action not in game.actions.__members__:
            return f"step {number} is no action: {action!r}"
        if game.step(game.actions[action])[2]:
            if name_of(game.grid.get(*game.agent_pos)) != "goal":
                return f"step {number} enters the lava at row {game.agent_pos[1]}, column {game.agent_pos[0]}"
            return None if len(plan) <= shortest else f"the plan takes {len(plan)} steps, and {shortest} would do"
    return "the plan does not reach the goal"


def _shortest(game: Any) -> float:
    """The fewest steps with at most one key, by a breadth-first search of the true grid that shares no rules."""
    start: tuple[Any, ...] = (*map(int, game.agent_pos), game.agent_dir, None, frozenset[object]())
    steps, waiting = {start: 0}, deque([start])
    while waiting:
        x, y, heading, key, cleared = state = waiting.popleft()
        ahead = x + OFFSETS[heading][1], y + OFFSETS[heading][0]
        thing = None if ahead in cleared else game.grid.get(*ahead)
        following = [(x, y, (heading + turn) % 4, key, cleared) for turn in (1, -1)]
        if thing is None or (thing.type == "door" and thing.is_open):
            following.append((*ahead, heading, key, cleared))
        elif thing.type == "goal":
            return steps[state] + 1
        elif thing.type == "key" and not key:
            following.append((x, y, heading, thing.color, cleared | {ahead}))
        elif thing.type == "door" and (not thing.is_locked or key == thing.color):
            following.append((x, y, heading, key, cleared | {ahead}))
        for other in following:
            if other not in steps:
                steps[other] = steps[state] + 1
                waiting.append(other)
    return np.inf
