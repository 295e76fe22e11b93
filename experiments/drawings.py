"""The files of `pitwi solve --draw`."""

import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PIL import ExifTags, Image

from pitwi.errors import PitwiError
from pitwi.experiments.marked_files import check_output, picture_passes
from pitwi.perception.pictures import FORMATS
from pitwi.support.storage import write_atomically

MARK = "pitwi solve --draw"


def drawing_paths(path: Path, count: int, inputs: Sequence[Path]) -> list[Path]:
    """Name each picture's drawing: FILE, or with several pictures FILE-1, FILE-2 and so on."""
    if _format(path) not in FORMATS or path.is_dir():
        raise PitwiError(f"--draw {path}: expected a file name that ends in .png or .jpg")
    paths = [path.with_stem(f"{path.stem}-{number + 1}") for number in range(count)] if count > 1 else [path]
    for target in paths:
        check_output("--draw", target, partial(picture_passes, _is_marked), inputs)
    return paths


def save_drawing(path: Path, drawing: Image.Image) -> None:
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Software] = MARK
    drawing.save(file, _format(path), exif=exif)
    write_atomically(path, file.getvalue())


def _format(path: Path) -> str | None:
    return Image.registered_extensions().get(path.suffix.lower())


def _is_marked(image: Image.Image) -> bool:
    return image.getexif().get(ExifTags.Base.Software) == MARK
