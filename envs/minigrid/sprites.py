"""MiniGrid's labels, with sprites from its own renderer."""

import io
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from pitwi.arrays import Pixels
from pitwi.envs.minigrid.rules import AGENTS, COLOURS
from pitwi.errors import PitwiError
from pitwi.support.storage import cache_folder, write_atomically
from pitwi.task import Label, Legend

TILE = 32  # pixels: MiniGrid's default
HIGHLIGHT = 0.3  # how far MiniGrid lightens the cells in the agent's view toward white
_DOORS = {
    "open": "a thin {} frame at the right",
    "closed": "a {} outline with a knob",
    "locked": "filled {}, with a slot",
}
WORDS = {
    "floor": "an empty black or dark grey cell",
    "wall": "a plain grey block",
    "lava": "orange with dark waves",
    "goal": "a plain green square",
    **{name: f"a red triangle that points {name.split()[1]}" for name in AGENTS},
    **{f"{colour} key": f"a {colour} key" for colour in COLOURS},
    **{f"{state} {colour} door": words.format(colour) for state, words in _DOORS.items() for colour in COLOURS},
}


def name_of(thing: Any) -> str:
    """The label of one of MiniGrid's objects, or of `None`."""
    if thing is None:
        return "floor"
    if thing.type == "door":
        return f"{'open' if thing.is_open else 'locked' if thing.is_locked else 'closed'} {thing.color} door"
    if (name := f"{thing.color} key" if thing.type == "key" else thing.type) not in WORDS:
        raise PitwiError(f"MiniGrid's {name} has no rules here: they cover walls, lava, keys, doors and the goal")
    return name


@cache
def minigrid_legend(tile: int = TILE) -> Legend:
    """Each label in both shades. Rendering takes seconds, so the sprites are kept in the cache folder."""
    path = cache_folder() / f"minigrid-{version('minigrid')}-sprites-{tile}.npy"
    try:
        sprites = np.load(path).reshape(len(WORDS), tile, tile, 3)
    except (OSError, ValueError, EOFError):
        sprites, stored = np.stack([_render(name, tile) for name in WORDS]), io.BytesIO()
        np.save(stored, sprites)
        with suppress(OSError, PitwiError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, stored.getvalue())
    lit = (sprites + HIGHLIGHT * (255 - sprites)).astype(np.uint8)
    labels = (
        Label(name, (*shades,), words) for (name, words), *shades in zip(WORDS.items(), sprites, lit, strict=True)
    )
    return Legend(tuple(labels), subject="one cell of a MiniGrid world")


def _render(name: str, tile: int) -> Pixels:
    from minigrid.core.grid import Grid
    from minigrid.core.world_object import Door, Goal, Key, Lava, Wall

    first, *rest = name.split()
    thing: Any = {"wall": Wall(), "lava": Lava(), "goal": Goal()}.get(name)
    if rest[-1:] == ["key"]:
        thing = Key(first)
    elif rest[-1:] == ["door"]:
        thing = Door(rest[0], is_open=first == "open", is_locked=first == "locked")
    heading = AGENTS.index(name) if name in AGENTS else None
    return Grid.render_tile(thing, heading, tile_size=tile).astype(np.uint8)
