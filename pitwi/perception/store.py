"""The cache's entries on disk: a small JSON file each, replaced whole and never locked, which is safe on NFS."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter

from pitwi.arrays import Pixels
from pitwi.errors import PitwiError
from pitwi.support.storage import write_atomically

VERSION = 2  # Raise it when the entries change, or the way crops are drawn.
V1_DATABASE = "readings-v1/cache.db"

_LABELS = TypeAdapter(list[int], config=ConfigDict(defer_build=True))


class Stored(BaseModel):
    """The base of the entries."""

    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)


Entry = TypeVar("Entry", bound=Stored)


def digest(parts: Iterable[str | Pixels]) -> str:
    """A key for a sequence of texts and pictures."""
    hashed = hashlib.sha256()
    for part in parts:
        data, shape = (part.encode(), "") if isinstance(part, str) else (part.tobytes(), part.shape)
        hashed.update(f"{len(data)} {shape}:".encode() + data)
    return hashed.hexdigest()


class Store:
    """Entries by key. Of two processes that write one entry the later wins, which at worst costs a call again."""

    def __init__(self, root: Path) -> None:
        self.folder, self._v1 = root / f"readings-v{VERSION}", root.absolute() / V1_DATABASE
        self._writable = True
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            raise PitwiError(f"cannot use the cache in {root}: it is no folder; check PITWI_CACHE_DIR") from None
        except OSError as error:
            self._stop_writing(error)

    def path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.json"

    def get(self, key: str, schema: type[Entry]) -> Entry | None:
        """The entry, or `None` if it is missing or damaged."""
        try:
            return schema.model_validate_json(self.path(key).read_bytes())
        except (OSError, ValueError):
            return None

    def put(self, key: str, entry: Stored) -> None:
        """Write the entry if the disk allows: a full one must not cost the answers that were just paid for."""
        if self._writable:
            try:
                self.path(key).parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self.path(key), entry.model_dump_json())
            except OSError as error:
                self._stop_writing(error)

    def get_v1(self, key: str) -> list[int]:
        """The labels that format 1 holds for a key. Its SQLite file is read without locks, and as text alone."""
        if self._v1.is_file():
            uri = f"{self._v1.as_uri()}?immutable=1"
            with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(uri, uri=True)) as database:
                for (text,) in database.execute("SELECT value FROM Cache WHERE key = ? AND mode = 1", (key,)):
                    return _LABELS.validate_json(text)
        return []

    def _stop_writing(self, error: OSError) -> None:
        logging.getLogger(__name__).warning("going on without writing to the cache in %s: %s", self.folder, error)
        self._writable = False
