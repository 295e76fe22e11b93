"""`pitwi legend`: cut a picture's distinct sprites out, and start a domain file for them."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path

from pitwi.errors import PitwiError
from pitwi.experiments.picture_flags import add_grid_flag

HEADER = """\
# For each label, set `passable` to true or false, or `role` to start or goal. Rename the labels as you like.
# If two labels are one thing, list both pictures under one of them. Rows and columns count from 0.
version: {version}
labels:
"""
LABEL = """\
  {name}:  # {count}, first at row {row}, column {column}
    examples: [{name}.png]
    passable:
    role:
"""


def main(argv: list[str]) -> int:
    parser = ArgumentParser(prog="pitwi legend", description="Write a picture's distinct sprites and a domain file.")
    parser.add_argument("image", metavar="IMAGE")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="where the files go")
    add_grid_flag(parser)
    flags = parser.parse_args(argv)

    from PIL import Image

    from pitwi.envs.tilemap.file import VERSION
    from pitwi.envs.tilemap.framing import frame_grid
    from pitwi.envs.tilemap.sprites import group_cells
    from pitwi.perception.pictures import load_picture
    from pitwi.task import Legend

    scene = frame_grid(load_picture(flags.image), Legend(()), flags.grid)
    groups = {f"sprite_{number + 1}": group.cells for number, group in enumerate(group_cells(scene))}
    file = flags.out / "domain.yaml"
    for path in (file, *(flags.out / f"{name}.png" for name in groups)):
        if path.exists() or path.is_symlink():
            raise PitwiError(f"{path} exists already: give another --out, or remove it")
    flags.out.mkdir(parents=True, exist_ok=True)
    rows, columns = scene.task.shape
    text = HEADER.format(version=VERSION)
    for name, cells in groups.items():
        Image.fromarray(scene.crop(cells[0])).save(flags.out / f"{name}.png")
        count = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
        text += LABEL.format(name=name, count=count, row=cells[0] // columns, column=cells[0] % columns)
    file.write_text(text, encoding="utf-8")
    print(f"{len(groups)} sprites in a grid of {rows}x{columns}. Fill in {file}, then give it as --domain.")
    return 0
