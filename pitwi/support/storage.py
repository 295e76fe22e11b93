"""What pitwi keeps on disk: the cache folder, files written whole or not at all, and versioned JSON."""

import errno
import json
import os
import re
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir

from pitwi.errors import PitwiError

DRAFT_SUFFIX = ".pitwi.tmp"
MAX_JSON_BYTES = 256_000_000  # Libraries and checkpoints have a few million.
_FLAT_LIST = re.compile(r"\[\n\s*([^\n\[{]*(?:,\n[^\n\[{]*)*)\n\s*\]")


def cache_folder(chosen: str | None = None) -> Path:
    """Where caches go: the folder chosen, or else `PITWI_CACHE_DIR`, or else the user's cache folder."""
    return Path(chosen or os.environ.get("PITWI_CACHE_DIR") or user_cache_dir("pitwi")).expanduser()


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write or replace a file, so that a crash or a full disk leaves the old one whole.

    As with a plain write, a link is followed, the permissions stay, and a read-only file is refused. Text is UTF-8.
    The caller must know that any old file is pitwi's own.
    """
    target = Path(os.path.realpath(path))
    # The name is random, since threads and other machines may write the same file.
    draft = target.with_name(f".{os.urandom(8).hex()}{DRAFT_SUFFIX}")
    try:
        if target.exists() and not target.is_file():
            raise OSError(errno.EINVAL, "Not a regular file")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        with draft.open("xb") as file:
            with suppress(OSError):  # There is no old file, or the file system has no permissions.
                draft.chmod(target.stat().st_mode)
            file.write(as_bytes(content))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_new(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Write files by name into a folder: all of them, or none if a name is taken or a write fails."""
    for name in files:
        if os.path.lexists(folder / name):
            raise PitwiError(f"{folder / name} exists already: choose another folder, or remove it")
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as undo:
        for name, content in files.items():
            write_atomically(folder / name, content)
            undo.callback((folder / name).unlink)
        undo.pop_all()


def as_bytes(content: str | bytes) -> bytes:
    """Encode text as UTF-8. The undecodable bytes of a file name become escapes, which JSON reads back."""
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def is_free(path: Path) -> bool:
    """Whether writing here would lose nothing: there is no file, or an empty one, as `mktemp` leaves."""
    return not path.exists() or (path.is_file() and not path.stat().st_size)


def write_json(path: Path, data: Any) -> None:
    """Write JSON for people to read: indented, with each list of plain values on one line."""
    text = json.dumps(data, indent=2, ensure_ascii=False)
    write_atomically(path, _FLAT_LIST.sub(lambda found: "[" + re.sub(r"\n\s*", " ", found[1]) + "]", text) + "\n")


def read_json(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Read a file whose `format` is `kind` and whose `version` is at most this one."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_JSON_BYTES + 1)
        if len(content) > MAX_JSON_BYTES:
            raise PitwiError(f"{path} is not a {kind} file: it has more than {MAX_JSON_BYTES:,} bytes")
        data = json.loads(content)
    except OSError as error:
        raise PitwiError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise PitwiError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(data, dict) or data.get("format") != kind or not isinstance(data.get("version"), int):
        raise PitwiError(f'{path} is not a {kind} file: it lacks "format": "{kind}" or a version')
    if data["version"] > version:
        raise PitwiError(f"{path} has format version {data['version']}, and this pitwi reads {version}: upgrade pitwi")
    return data
