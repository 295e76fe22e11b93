"""Generated lakes, and the scorer that replays plans on them."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from pitwi.arrays import Ints
from pitwi.domain import Instance, instance_seed
from pitwi.envs.frozenlake.domain import GOAL, LETTERS, START, FrozenLake
from pitwi.envs.frozenlake.env import LakeEnv
from pitwi.envs.frozenlake.generator import LakeSettings, Tiles
from pitwi.envs.frozenlake.photos import PhotoSet, load_photos
from pitwi.errors import PitwiError
from pitwi.perception.pictures import MAX_PIXELS
from pitwi.task import Scene, Task, grid_boxes

ACTIONS = ("left", "down", "right", "up")  # in Gymnasium's order

Descriptions = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]

_drawn_lake = cache(FrozenLake)


class LakeBenchmark(LakeSettings):
    """Success is a path that is both safe and shortest."""

    change_at: int | None = Field(None, ge=0)
    """The episode, counted from 0, from which lakes are made of `later_tiles`."""
    later_tiles: Tiles | None = None
    """The tiles after `change_at`; `null` for independent holes."""
    photos: str | None = Field(None, min_length=1)
    """A folder of photographs to draw cells with, in the subfolders `ice` and `hole` and, if you like, `start` and
    `goal`. The word `textures` gives generated pictures."""
    examples: int = Field(24, ge=1, le=256)
    """How many photos of each label are the legend's examples, and so never cells."""
    descriptions: dict[Literal["ice", "hole", "start", "goal"], Descriptions] = Field(default_factory=dict)
    """What each label's photos show, such as `domain.descriptions.hole=[a cat,a dog]`."""
    cell: int | None = Field(None, ge=8, le=512)
    """The side of a photo's cell in pixels. By default that of a typical photo, from 32 to 96."""

    @field_validator("photos", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return str(value) if isinstance(value, Path) or type(value) is int else value

    @model_validator(mode="after")
    def _needs_photos(self) -> Self:
        for key in ("examples", "descriptions", "cell"):
            if not self.photos and getattr(self, key) != type(self).model_fields[key].get_default(
                call_default_factory=True
            ):
                raise ValueError(f"{key} is a setting of photo lakes: give domain.photos too")
        return self

    def domain(self) -> FrozenLake:
        return self._photo_lake if self.photos else _drawn_lake()

    def instance(self, seed: int, episode: int) -> Instance:
        settings = self.model_dump(include=set(LakeSettings.model_fields))
        if self.change_at is not None and episode >= self.change_at:
            settings["tiles"] = self.later_tiles
        env = LakeEnv(**settings)
        env.reset(seed=instance_seed(seed, episode))
        letters = "".join(env.rows)
        start, goal = letters.index("S"), letters.index("G")
        labels, shape = np.array([LETTERS.index(letter) for letter in letters]), (self.size, self.size)
        picture = self._photo_set.draw(labels.reshape(shape), env.np_random) if self.photos else env.render()
        boxes = grid_boxes(shape, (0, 0, len(picture), len(picture)))
        task = Task(self.domain().legend, boxes, shape, start, goal, {start: START, goal: GOAL})
        return Instance(Scene(picture, task), labels, {"truth": env.rows}, partial(_judge, env))

    @cached_property
    def _photo_set(self) -> PhotoSet:
        photos = load_photos(str(self.photos), self.examples, self.cell)
        if (self.size * photos.side) ** 2 > MAX_PIXELS:
            raise PitwiError(
                f"a lake of {photos.side} px photos would have over {MAX_PIXELS:,} pixels: lower domain.cell"
            )
        return photos

    @cached_property
    def _photo_lake(self) -> FrozenLake:
        lake = FrozenLake()
        lake.legend = self._photo_set.legend(
            lake.legend, {str(name): words for name, words in self.descriptions.items()}
        )
        return lake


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
