"""Crafter's own textures as a legend, and as a picture of a whole map."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from pitwi.arrays import Ints, Pixels
from pitwi.envs.tiling import join_cells
from pitwi.planners.crafting.rules import LABELS, PLAYER, Cell
from pitwi.task import Label, Legend

SIDE = 16  # pixels of a texture
FACINGS = {(1, 0): "player-down", (0, -1): "player-left", (0, 1): "player-right", (-1, 0): "player-up"}
DESCRIPTIONS = {
    "water": "blue water with lighter ripples",
    "grass": "plain green grass",
    "stone": "grey rock with darker cracks and no coloured spots",
    "path": "a flat, light brown-grey cave floor",
    "sand": "pale yellow sand",
    "tree": "a dark green tree with a brown trunk, on grass",
    "lava": "red and orange lava",
    "coal": "grey rock with black lumps of coal",
    "iron": "grey rock with tan or rust-coloured lumps of iron ore",
    "diamond": "grey rock with a bright white diamond in it",
    "table": "a brown wooden workbench",
    "furnace": "a grey furnace with a fire in it",
    "player": "a small person",
}


@cache
def texture(name: str) -> Image.Image:
    """One of Crafter's pictures, as RGBA."""
    spec = find_spec("crafter")  # Importing the package would take half a second.
    assert spec and spec.origin
    with Image.open(Path(spec.origin).with_name("assets") / f"{name}.png") as image:
        return image.convert("RGBA")


@cache
def sprite(material: str, thing: str | None = None) -> Pixels:
    """A material's texture, perhaps with that of a thing on it."""
    picture = texture(material).convert("RGB")
    if thing:
        picture.paste(texture(thing), mask=texture(thing))
    return np.asarray(picture)


@cache
def crafter_legend() -> Legend:
    examples: dict[str, tuple[Pixels, ...]] = {name: (sprite(name),) for name in LABELS[:PLAYER]}
    examples["player"] = (
        *(sprite("grass", facing) for facing in FACINGS.values()),
        *(sprite(ground, "player-down") for ground in ("sand", "path")),
    )
    labels = tuple(Label(name, examples[name], DESCRIPTIONS[name]) for name in LABELS)
    return Legend(labels, "one cell of a map from Crafter, a top-down pixel-art game", nominal_tokens=184)


def render(grid: Ints, position: Cell, facing: Cell = (1, 0)) -> Pixels:
    """The whole map in full daylight, with the player on it."""
    cells = np.stack([sprite(name) for name in LABELS[:PLAYER]])[grid]
    cells[position] = sprite(LABELS[grid[position]], FACINGS[facing])
    return join_cells(cells)
