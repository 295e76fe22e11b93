"""`pitwi legend`: cut a picture's distinct sprites out, and start a domain file for them."""

from __future__ import annotations

from argparse import ArgumentParser
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from pitwi.experiments.answers import count
from pitwi.experiments.picture_flags import add_grid_flag

if TYPE_CHECKING:
    from PIL import Image

DOMAIN, SHEET = "domain.yaml", "sheet.png"
HEADER = """\
# sheet.png shows where each sprite was found.
# For each label, set `passable` to true or false, or `role` to start or goal. Rename the labels as you like.
# If two labels are one thing, list both pictures under one of them. Rows and columns count from 0.
version: {version}
labels:
"""
LABEL = """\
  {name}:  # {count}, first at row {row}, column {column}
    examples: [{examples}]
    passable:
    role:
"""


def main(argv: list[str]) -> int:
    parser = ArgumentParser(prog="pitwi legend", description="Write a picture's sprites, a sheet and a domain file.")
    parser.add_argument("image", metavar="IMAGE")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="where the files go")
    add_grid_flag(parser)
    flags = parser.parse_args(argv)

    from PIL import Image

    from pitwi.envs.domain_file import VERSION
    from pitwi.envs.tilemap.sprites import draw_sheet, find_sprites
    from pitwi.perception.pictures import load_picture
    from pitwi.support.storage import write_new

    sprites = find_sprites(load_picture(flags.image), flags.grid)
    names = [f"sprite_{number + 1}" for number in range(len(sprites.found))]
    rows, columns = sprites.scene.task.shape
    text, files = HEADER.format(version=VERSION), {SHEET: _png(draw_sheet(sprites, names))}
    for name, sprite in zip(names, sprites.found, strict=True):
        own = {
            f"{name}{f'_{k + 1}' * bool(k)}.png": _png(Image.fromarray(each)) for k, each in enumerate(sprite.examples)
        }
        files |= own
        cells = count(len(sprite.cells), "cell")
        row, column = sprites.scene.task.place(sprite.cells[0])
        text += LABEL.format(name=name, count=cells, row=row, column=column, examples=", ".join(own))
    write_new(flags.out, {DOMAIN: text, **files})
    size = f"{rows}x{columns}"
    print(f"{len(names)} sprites in a grid of {size}. Fill in {flags.out / DOMAIN}, then give it as --domain.")
    if not flags.grid:
        print(f"Check the grid on {flags.out / SHEET}. If it is wrong, start again with --grid.")
    if sprites.needs_grid:
        print(f"This picture also needs --grid {size}.")
    return 0


def _png(image: Image.Image) -> bytes:
    image.save(file := BytesIO(), "PNG")
    return file.getvalue()
