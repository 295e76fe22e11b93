"""Find the pictures in a user's folder."""

import os
from pathlib import Path

SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".gif", ".bmp", ".ppm", ".pgm", ".webp", ".tif", ".tiff")


def is_hidden(name: str) -> bool:
    """Whether a file manager or an archiver left this, as with `.DS_Store` and `__MACOSX`."""
    return name.startswith((".", "__"))


def is_picture(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not is_hidden(name)


def pictures_under(folder: Path) -> list[Path]:
    """The picture files at any depth, in order of their paths."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_hidden(name)]
        found += [Path(parent, name) for name in names if is_picture(name)]
    return sorted(found)
