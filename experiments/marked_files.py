"""The files that flags such as `--draw` write. Each carries a mark, and only a file with that mark is replaced."""

from collections.abc import Callable, Iterable
from pathlib import Path

from PIL import Image

from pitwi.errors import PitwiError
from pitwi.perception.pictures import FORMATS
from pitwi.support.storage import is_free


def check_output(flag: str, path: Path, is_marked: Callable[[Path], bool], inputs: Iterable[Path] = ()) -> None:
    """Refuse a name whose use would lose a file, and make its folder. An input need not exist yet."""
    if _identity(path) in map(_identity, inputs):
        raise PitwiError(f"{flag} would overwrite {path}, which is an input: give another name")
    if not is_free(path) and not (path.is_file() and is_marked(path)):
        raise PitwiError(f"{flag} would overwrite {path}, which an earlier {flag} did not write: give another name")
    path.parent.mkdir(parents=True, exist_ok=True)


def picture_passes(test: Callable[[Image.Image], bool], path: Path) -> bool:
    """Whether a file is a picture that passes a test of its metadata."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            return test(image)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return False


def _identity(path: Path) -> object:
    """The same for all names of one file."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()
