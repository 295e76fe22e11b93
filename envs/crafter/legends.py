"""The labels in the frames of the game itself, with examples at a frame's scale: cells, and inventory counts."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from PIL import Image

from pitwi.arrays import Pixels
from pitwi.envs.crafter.sprites import SIDE, crafter_legend, sprite
from pitwi.envs.tiling import split_cells
from pitwi.planners.crafting.life import ARROWS, ITEMS, SIGHTS, VIEW
from pitwi.planners.crafting.rules import MAX_HELD
from pitwi.play.senses import with_pixel_match
from pitwi.task import Label, Legend

INVENTORY_ROWS = 2
TOLERANCE = 12.0  # grey levels, for a cell whose light was undone
GROUNDS = ("grass", "path", "sand")
_THINGS = {  # a texture, what it can stand on, and words
    "cow": ("cow", GROUNDS, "a brown and white cow"),
    "zombie": ("zombie", GROUNDS, "a green zombie"),
    "skeleton": ("skeleton", GROUNDS, "a white skeleton"),
    "plant": ("plant", GROUNDS[:1], "a small green plant without fruit"),
    "ripe plant": ("plant-ripe", GROUNDS[:1], "a small plant with red fruit"),
    **{
        name: (name.replace(" ", "-"), (*GROUNDS, "water", "lava"), f"an arrow that flies {name.split()[1]}")
        for name in (SIGHTS[label] for label in ARROWS)
    },
}


def scaled(pixels: Pixels, unit: tuple[int, int]) -> Pixels:
    """A texture as the game draws it in a cell of (width, height)."""
    return np.asarray(Image.fromarray(pixels).resize(unit, Image.Resampling.NEAREST))


@lru_cache(maxsize=4)
def cell_legend(unit: tuple[int, int]) -> Legend:
    legend = crafter_legend()
    labels = {label.name: label for label in legend.labels}
    for name, (picture, grounds, words) in _THINGS.items():
        labels[name] = Label(name, tuple(sprite(ground, picture) for ground in grounds), words)
    labels["edge"] = Label("edge", (np.full((SIDE, SIDE, 3), 127, np.uint8),), "plain grey, with no texture at all")
    drawn = (replace(labels[n], examples=tuple(scaled(each, unit) for each in labels[n].examples)) for n in SIGHTS)
    return with_pixel_match(replace(legend, labels=tuple(drawn)), TOLERANCE)


@lru_cache(maxsize=4)
def count_legend(unit: tuple[int, int]) -> Legend:
    """Label 0 is a count of 1. An empty slot is black, and needs no label."""
    from crafter import constants, engine

    draw = engine.ItemView(engine.Textures(constants.root / "assets"), (VIEW[1], INVENTORY_ROWS))
    labels = []
    for count in range(1, MAX_HELD + 1):
        strip = draw(dict.fromkeys(ITEMS, count), np.array(unit)).swapaxes(0, 1)
        labels.append(Label(str(count), tuple(slots(strip)[: len(ITEMS)]), f"an item with the digit {count}"))
    return with_pixel_match(Legend(tuple(labels), "one slot of the inventory in Crafter, a pixel-art game"), TOLERANCE)


def slots(strip: Pixels) -> Pixels:
    """(slots, height, width, 3): the inventory's slots, row by row."""
    return np.concatenate(split_cells(strip, INVENTORY_ROWS, VIEW[1]))
