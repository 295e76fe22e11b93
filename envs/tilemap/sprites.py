"""Cut a picture's distinct sprites out, with enough examples of each that they read the picture again."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from pitwi.arrays import Ints, Pixels
from pitwi.envs.domain_file import MAX_EXAMPLES, MAX_SPRITE
from pitwi.envs.tilemap.framing import frame_grid
from pitwi.errors import PitwiError
from pitwi.perception.appearance.lookalikes import find_lookalikes
from pitwi.perception.readers.legend import LegendReader, Matcher
from pitwi.task import Label, Legend, Scene

MAX_SPRITES = 200
NOISE_ONLY = LegendReader(tolerance=12, spot=24, lead=0)  # the differences that scaling and JPEG cause
ROUNDS = 12  # of adding examples. Each may add twice as many as the one before.
THUMBNAIL, CAPTION, PER_ROW = 72, 28, 8  # the sheet's layout, in pixels and sprites
MAP_SIDES = (640, 2400)  # pixels along the longer side of the map on the sheet, least and most
NUMBERED = 14  # pixels of a cell that can hold its sprite's number


@dataclass
class Sprite:
    """One kind of cell."""

    examples: list[Pixels]
    cells: Ints


class Sprites(NamedTuple):
    scene: Scene
    found: list[Sprite]
    """Commonest first."""
    needs_grid: bool
    """Whether the examples alone do not settle the grid."""


def find_sprites(pixels: Pixels, grid: tuple[int, int] | None) -> Sprites:
    """Group look-alike cells, then read the picture as `solve` would, and mend whatever that gets wrong."""
    scene = frame_grid(pixels, Legend(()), grid)
    groups, deviation = find_lookalikes(scene.image, scene.task.boxes)
    order = np.lexsort((deviation, groups))
    examples = [[_example(scene, cell)] for cell in order[np.unique(groups[order], return_index=True)[1]]]
    if deviation.any() or 2 * len(examples) > len(groups):  # Only where cells are exact copies does any detail count.
        groups, examples = _merged(groups, examples)
    _require_few(len(examples))
    for attempt in range(ROUNDS):
        legend = _legend(examples)
        scene, needs_grid = _reframe(pixels, legend, scene.task.shape)
        matcher, unread = Matcher(legend, LegendReader()), []
        for cell in range(len(groups)):
            if (label := matcher.name(scene.crop(cell))) is None:
                unread.append(cell)
            elif cell not in scene.task.unexplained:
                groups[cell] = label
        known = {each.tobytes() for own in examples for each in own}
        faults = {_example(scene, cell).tobytes(): cell for cell in [*unread, *sorted(scene.task.unexplained)]}
        chosen = [cell for key, cell in faults.items() if key not in known][: 2**attempt]
        if not chosen:
            break
        for cell in chosen:
            if cell in scene.task.unexplained:  # Its group hid a difference.
                groups[cell] = len(examples)
                examples.append([])
            examples[groups[cell]].append(_example(scene, cell))
        _require_few(len(examples), max(map(len, examples)))
    found = [Sprite(own, cells) for index, own in enumerate(examples) if len(cells := np.flatnonzero(groups == index))]
    return Sprites(scene, sorted(found, key=lambda sprite: (-len(sprite.cells), sprite.cells[0])), needs_grid)


def draw_sheet(sprites: Sprites, names: list[str]) -> Image.Image:
    """The map with its grid and each cell's number, above the sprites with their names."""
    scene, found = sprites.scene, sprites.found
    scale = np.clip(longer := max(scene.image.shape), *MAP_SIDES) / longer
    size = max(round(scene.image.shape[1] * scale), 1), max(round(scene.image.shape[0] * scale), 1)
    step, top = THUMBNAIL + CAPTION, size[1] + CAPTION // 2
    sheet = Image.new("RGB", (max(size[0], PER_ROW * step), top + step * -(-len(found) // PER_ROW)), "white")
    sheet.paste(Image.fromarray(scene.image).resize(size, Image.Resampling.BOX))
    pen, boxes = ImageDraw.Draw(sheet), scene.task.boxes * scale
    numbered = (boxes[0, 2:] - boxes[0, :2]).min() >= NUMBERED
    pen.rectangle([*boxes[0, :2], *boxes[-1, 2:]], outline="magenta")
    for index, (sprite, name) in enumerate(zip(found, names, strict=True)):
        for box in boxes[sprite.cells].tolist() if numbered else ():
            pen.rectangle(box, outline="magenta")
            pen.text((box[0] + 3, box[1] + 1), str(index + 1), "white", stroke_width=1, stroke_fill="black")
        x, y = index % PER_ROW * step + CAPTION // 2, top + index // PER_ROW * step
        sheet.paste(Image.fromarray(sprite.examples[0]).resize((THUMBNAIL,) * 2, Image.Resampling.NEAREST), (x, y))
        pen.rectangle([x - 1, y - 1, x + THUMBNAIL, y + THUMBNAIL], outline="grey")
        pen.text((x, y + THUMBNAIL + 3), f"{name} ({len(sprite.cells)})", "black")
    return sheet


def _merged(groups: Ints, examples: list[list[Pixels]]) -> tuple[Ints, list[list[Pixels]]]:
    """Join each group to a commoner one that differs only by noise, since look-alikes err towards splitting."""
    kept: list[list[Pixels]] = []
    joined, matcher = np.zeros(len(examples), int), None
    for group in np.argsort(-np.bincount(groups), kind="stable").tolist():
        if (label := matcher.name(examples[group][0]) if matcher else None) is None:
            label = len(kept)
            kept.append(examples[group])
            _require_few(len(kept))
            matcher = Matcher(_legend(kept), NOISE_ONLY)
        joined[group] = label
    return joined[groups], kept


def _legend(examples: list[list[Pixels]]) -> Legend:
    return Legend(tuple(Label(str(index), tuple(own)) for index, own in enumerate(examples)))


def _reframe(pixels: Pixels, legend: Legend, shape: tuple[int, int]) -> tuple[Scene, bool]:
    """The scene as the examples frame it, and whether that took the grid's size."""
    walls = range(len(legend))  # Nothing is known to be walkable yet, so no line between cells is a wall.
    with suppress(PitwiError):
        scene = frame_grid(pixels, legend, None, walls)
        if scene.task.shape == shape and not scene.task.notes:
            return scene, False
    return frame_grid(pixels, legend, shape, walls), True


def _example(scene: Scene, cell: int) -> Pixels:
    """A cell's crop, as a domain file would load it."""
    image = Image.fromarray(scene.crop(cell))
    image.thumbnail((MAX_SPRITE, MAX_SPRITE))
    return np.asarray(image)


def _require_few(sprites: int, examples: int = 1) -> None:
    if sprites > MAX_SPRITES or examples > MAX_EXAMPLES:
        raise PitwiError(f"the picture has over {MAX_SPRITES} different cells: is the grid right? Give --grid")
