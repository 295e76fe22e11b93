"""A model's readings of crops, kept on disk for any number of processes, and reused only once confirmed."""

import hashlib
import json
import logging
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import diskcache
import numpy as np

from pitwi.arrays import Pixels
from pitwi.errors import PitwiError
from pitwi.protocols import Answer, Crop
from pitwi.storage import cache_folder

VERSION = 1  # Raise it when the entries change, or the way crops are drawn or replies are read.
LEAD = 2  # An answer is confirmed when this many more views gave it than gave any other.

Ask = Callable[[Sequence[Sequence[Crop]]], list[Sequence[Answer]]]
"""Pays for a call on each sheet."""
Votes = dict[int, int]
"""The label that was read in each view of one crop."""


class _TextOnly(diskcache.Disk):
    """A cache folder may be shared, so nothing in it is ever unpickled."""

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        return value if mode == diskcache.core.MODE_RAW else None


class Store:
    """Lists of whole numbers by key."""

    def __init__(self, folder: str | None) -> None:
        self.folder = cache_folder(folder) / f"readings-v{VERSION}"
        self._disk = None
        try:
            self._disk = diskcache.Cache(str(self.folder), disk=_TextOnly)
        except (OSError, sqlite3.Error) as error:
            raise PitwiError(
                f"cannot use the cache in {self.folder}: {error}; delete it, or set PITWI_CACHE_DIR to another folder"
            ) from None

    def get(self, key: str, below: int) -> list[int]:
        """Empty if the entry is missing or damaged. Its numbers run from -1 to under `below`."""
        with self._guarded():
            try:
                values = json.loads(self._disk.get(key, "[]") if self._disk is not None else "[]")
                return list(values) if all(type(value) is int and -1 <= value < below for value in values) else []
            except (ValueError, TypeError):
                pass
        return []

    def put(self, key: str, values: Sequence[int]) -> None:
        with self._guarded():
            if self._disk is not None:
                self._disk.set(key, json.dumps(values))

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """A full disk must not cost the answers that were just paid for."""
        try:
            yield
        except (OSError, sqlite3.Error, diskcache.Timeout) as error:
            logging.getLogger(__name__).warning("going on without the cache in %s: %s", self.folder, error)
            self._disk = None


def digest(parts: Iterable[str | Pixels]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part.tobytes()
        hashed.update(f"{len(data)} {getattr(part, 'shape', '')}:".encode() + data)
    return hashed.hexdigest()


def confirmed(votes: Votes) -> int | None:
    (label, most), (_, next_most), *_ = [*Counter(votes.values()).most_common(2), (None, 0), (None, 0)]
    return label if most - next_most >= LEAD else None


class CropCache:
    """The readings of one model with one reader, legend and batch size, all of which `setting` stands for."""

    def __init__(self, store: Store, setting: str, labels: int, ask: Ask) -> None:
        self._store, self._setting, self._labels, self._ask = store, setting, labels, ask

    def read(self, crops: Sequence[Crop], batch: int, views: Sequence[int]) -> list[Answer]:
        """Each view of a crop is paid for once, so a second look is never a copy of the first.

        Before a reading serves again, calls of their own show the crop in further `views` until it is
        confirmed. A crop on which the views never agree is paid for each time.
        """
        keys = [digest([self._setting, crop.pixels]) for crop in crops]
        votes = {key: self._votes(key) for key in dict.fromkeys(keys)}
        answers: dict[int, Answer] = {}

        def pay(wanted: Sequence[tuple[int, int]]) -> list[Answer]:
            """For each index into `crops` with a view."""
            shown = [Crop(crops[index].pixels, view) for index, view in wanted]
            replies = self._ask([shown[first : first + batch] for first in range(0, len(shown), batch)])
            read = [answer for reply in replies for answer in reply]
            for (index, view), answer in zip(wanted, read, strict=True):
                if isinstance(answer, int) and view not in votes[keys[index]]:
                    votes[keys[index]] = self._vote(keys[index], votes[keys[index]] | {view: answer})
            return read

        new = {(keys[i], crop.view): i for i, crop in enumerate(crops) if crop.view not in votes[keys[i]]}
        if new:
            answers.update(zip(new.values(), pay([(i, view) for (_, view), i in new.items()]), strict=True))
        reused = {key: i for i, key in enumerate(keys) if i not in answers}
        while wanted := [
            (i, unseen[0])
            for key, i in reused.items()
            if confirmed(votes[key]) is None and (unseen := [view for view in views if view not in votes[key]])
        ]:
            for (i, view), _ in zip(wanted, pay(wanted), strict=True):
                if view not in votes[keys[i]]:
                    del reused[keys[i]]
        sure = {key: confirmed(cast) for key, cast in votes.items()}
        answers.update({i: sure[key] for i, key in enumerate(keys) if sure[key] is not None})
        if rest := [i for i in range(len(crops)) if i not in answers]:
            answers.update(zip(rest, pay([(i, crops[i].view) for i in rest]), strict=True))
        return [answers[i] for i in range(len(crops))]

    def _votes(self, key: str) -> Votes:
        return {view: label for view, label in enumerate(self._store.get(key, self._labels)) if label >= 0}

    def _vote(self, key: str, votes: Votes) -> Votes:
        """Another process may have voted meanwhile. If a race still loses a vote, it is only paid for again."""
        votes = self._votes(key) | votes
        self._store.put(key, [votes.get(view, -1) for view in range(max(votes) + 1)])
        return votes


class TrialCache:
    """The legend test's calls, whole and as they were answered, since confirmed answers would hide the errors.

    They never become facts. They reach the disk only by `keep`, so a model that failed is tested afresh.
    """

    def __init__(self, store: Store, labels: int) -> None:
        self._store, self._labels = store, labels
        self._answers: dict[str, Sequence[Answer]] = {}

    def read(self, setting: str, sheets: Sequence[Sequence[Crop]], ask: Ask) -> list[Sequence[Answer]]:
        keys = [
            digest([setting, "test", *(part for crop in sheet for part in (str(crop.view), crop.pixels))])
            for sheet in sheets
        ]
        known = {key: self._answers.get(key) or self._store.get(key, self._labels) for key in keys}
        new = {key: sheet for key, sheet in zip(keys, sheets, strict=True) if len(known[key]) != len(sheet)}
        known.update(zip(new, ask(list(new.values())), strict=True))
        self._answers |= {key: known[key] for key in new if all(isinstance(answer, int) for answer in known[key])}
        return [known[key] for key in keys]

    def keep(self) -> None:
        for key, answers in self._answers.items():
            self._store.put(key, np.asarray(answers).tolist())
