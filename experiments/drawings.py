"""The files of `pitwi solve --draw`. Each carries a mark, by which only an earlier drawing is ever replaced."""

import io
from collections.abc import Iterable
from pathlib import Path

from PIL import ExifTags, Image

from pitwi.errors import PitwiError
from pitwi.perception.pictures import FORMATS
from pitwi.support.storage import is_free, write_atomically

MARK = "pitwi solve --draw"


def drawing_paths(path: Path, count: int, inputs: Iterable[Path]) -> list[Path]:
    """Name each picture's drawing: FILE, or with several pictures FILE-1, FILE-2 and so on."""
    if _format(path) not in FORMATS or path.is_dir():
        raise PitwiError(f"--draw {path}: expected a file name that ends in .png or .jpg")
    paths = [path.with_stem(f"{path.stem}-{number + 1}") for number in range(count)] if count > 1 else [path]
    taken = {_identity(each) for each in inputs}
    for target in paths:
        if _identity(target) in taken:
            raise PitwiError(f"--draw would overwrite {target}, which is an input: give another name")
        if not is_free(target) and not _is_drawing(target):
            raise PitwiError(f"--draw would overwrite {target}, which is not marked as a drawing: give another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    return paths


def save_drawing(path: Path, drawing: Image.Image) -> None:
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Software] = MARK
    drawing.save(file, _format(path), exif=exif)
    write_atomically(path, file.getvalue())


def _format(path: Path) -> str | None:
    return Image.registered_extensions().get(path.suffix.lower())


def _is_drawing(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with Image.open(path, formats=FORMATS) as image:
            return image.getexif().get(ExifTags.Base.Software) == MARK
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return False


def _identity(path: Path) -> object:
    """The same for all names of one file."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()
