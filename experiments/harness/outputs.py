"""Reports and tables, written into a folder that may also hold a user's own files."""

import hashlib
import os
from itertools import chain, count
from pathlib import Path

from pitwi.experiments.harness.folder import read, stamped
from pitwi.experiments.harness.screen import say
from pitwi.support.storage import as_bytes, write_atomically, write_json

MANIFEST = ".pitwi-outputs.json"  # the digest of each file as pitwi wrote it


def write_output(path: Path, content: str | bytes) -> Path:
    """Write a file, and give its path. A file that pitwi did not write, or that was edited since, stays as it is.

    The content then goes beside it, under a numbered name such as `report-2.html`.
    """
    manifest, data = path.with_name(MANIFEST), as_bytes(content)
    written = read(manifest, "outputs")["files"] if manifest.exists() else {}
    ours = hashlib.sha256(data).hexdigest()
    names = chain([path], (path.with_stem(f"{path.stem}-{number}") for number in count(2)))
    target = next(
        name for name in names if not os.path.lexists(name) or _digest(name) in (ours, written.get(name.name))
    )
    if target != path:
        say(f"{path} is not as pitwi wrote it, so it stays, and the new one is {target.name}.")
    write_atomically(target, data)
    write_json(manifest, stamped("outputs", {"files": written | {target.name: ours}}))
    return target


def _digest(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
