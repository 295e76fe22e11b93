"""What pitwi keeps on disk: the cache folder, and versioned JSON files written whole or not at all."""

import json
import os
import re
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir

from pitwi.errors import PitwiError

_FLAT_LIST = re.compile(r"\[\n\s*([^\n\[{]*(?:,\n[^\n\[{]*)*)\n\s*\]")


def cache_folder(chosen: str | None = None) -> Path:
    """Where caches go: the folder chosen, or else `PITWI_CACHE_DIR`, or else the user's cache folder."""
    return Path(chosen or os.environ.get("PITWI_CACHE_DIR") or user_cache_dir("pitwi")).expanduser()


def write_atomically(path: Path, text: str) -> None:
    """Replace a file, so that a crash or a full disk leaves the old one whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, data: Any) -> None:
    """Write JSON for people to read: indented, with each list of plain values on one line."""
    text = json.dumps(data, indent=2, ensure_ascii=False)
    write_atomically(path, _FLAT_LIST.sub(lambda found: "[" + re.sub(r"\n\s*", " ", found[1]) + "]", text) + "\n")


def read_json(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Read a file whose `format` is `kind` and whose `version` is at most this one."""
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise PitwiError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise PitwiError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(data, dict) or data.get("format") != kind or not isinstance(data.get("version"), int):
        raise PitwiError(f'{path} is not a {kind} file: it lacks "format": "{kind}" or a version')
    if data["version"] > version:
        raise PitwiError(f"{path} has format version {data['version']}, and this pitwi reads {version}: upgrade pitwi")
    return data
