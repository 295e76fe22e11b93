"""How crops are shown to a model: enlarged, in one of several views, alone or on a numbered sheet."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pitwi.arrays import Pixels

GROUND = (64, 64, 64)
SHEET_SIDE = 64  # of a crop on a sheet, which with its frame fills 3x3 patches
FRAME, CAPTION = 32, 26  # pixels around a crop on a sheet, and how many of them lie above it
MAX_SIDE = 1024  # As PNG, a photo of this size stays under the 5 MB that the strictest providers take.
MIN_SIDE = 32  # Some servers fail on smaller pictures.


class View(NamedTuple):
    """One way to show a crop. Many models resize what they get, so views differ in margin as well as in scale."""

    scale: float
    """Of the whole picture. On a sheet all crops have the same room."""
    margin: float
    """The share of each side that is left to a plain border."""


VIEWS = (View(1, 0), View(1.25, 0.06), View(0.75, 0.03), View(1.5, 0.09), View(1, 0.12), View(1.25, 0.15))


def enlarge(pixels: Pixels, side: int, margin: float = 0.0) -> Pixels:
    """(side, side, 3): the crop within a border. Hard edges stay hard, as sprites are drawn."""
    border = round(side * margin)
    inner = side - 2 * border
    resampling = Image.Resampling.NEAREST if inner >= max(pixels.shape[:2]) else Image.Resampling.LANCZOS
    shown = Image.new("RGB", (side, side), GROUND)
    shown.paste(Image.fromarray(pixels).resize((inner, inner), resampling), (border, border))
    return np.asarray(shown)


def shrink(pixels: Pixels) -> Pixels:
    """A whole picture, reduced if a side is over `MAX_SIDE`."""
    picture = Image.fromarray(pixels)
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    return np.asarray(picture)


def sheet_size(count: int, side: int = SHEET_SIDE) -> tuple[int, int]:
    """The height and width in pixels of a sheet, whose crops fill a near square row by row."""
    columns = math.ceil(math.sqrt(count))
    return math.ceil(count / columns) * (side + FRAME), columns * (side + FRAME)


def draw_sheet(tiles: Sequence[Pixels]) -> Pixels:
    """Square tiles of one size, each under its number, from 1."""
    side = len(tiles[0])
    height, width = sheet_size(len(tiles), side)
    sheet = np.full((height, width, 3), GROUND, np.uint8)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, width // (side + FRAME))
        top, left = row * (side + FRAME), column * (side + FRAME) + FRAME // 2
        sheet[top : top + CAPTION, left : left + side] = _caption(index + 1, side)
        sheet[top + CAPTION : top + CAPTION + side, left : left + side] = tile
    return sheet


@lru_cache(maxsize=256)
def _caption(number: int, width: int) -> Pixels:
    strip = Image.new("RGB", (width, CAPTION), GROUND)
    ImageDraw.Draw(strip).text((width / 2, CAPTION - 3), str(number), "white", ImageFont.load_default(20), "ms")
    return np.asarray(strip)
