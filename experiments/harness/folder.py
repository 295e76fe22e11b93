"""A run's folder: its record, its lock, its episodes and its checkpoint."""

import json
import os
import platform
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pitwi.errors import PitwiError
from pitwi.support.storage import DRAFT_SUFFIX, read_json, write_atomically, write_json

VERSION = 1
LATER_VERSIONS = {"checkpoint": 2, "replay": 2}  # of the formats that have changed; earlier versions are still read
RECORD, EPISODES, SUMMARY, CHECKPOINT = "run.json", "episodes.jsonl", "summary.json", "checkpoint.json"
LIBRARY, SWEEP, LOCK = "library.json", "sweep.json", ".pitwi.lock"

Row = dict[str, Any]


def stamped(kind: str, content: Mapping[str, Any]) -> dict[str, Any]:
    """The content of a file, headed by its format and version."""
    return {"format": f"pitwi-{kind}", "version": LATER_VERSIONS.get(kind, VERSION), **content}


def read(path: Path, kind: str) -> dict[str, Any]:
    return read_json(path, f"pitwi-{kind}", LATER_VERSIONS.get(kind, VERSION))


def flatten(settings: Mapping[str, Any], under: str = "") -> dict[str, Any]:
    """Nested settings by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{under}{key}.") if isinstance(value, Mapping) else {f"{under}{key}": value}
    return flat


def refuse_changes(
    path: Path,
    recorded: Mapping[str, Any],
    wanted: Mapping[str, Any],
    fill_in: Callable[[Mapping[str, Any]], Mapping[str, Any]] = dict,
) -> None:
    """Raise unless the settings are those on record. `fill_in` adds the defaults of keys newer than the record."""
    theirs, ours = flatten(recorded), flatten(wanted)
    if ours.keys() - theirs.keys() and all(ours.get(key) == theirs[key] for key in theirs.keys() - {"library"}):
        with suppress(PitwiError):
            theirs = {key: value for key, value in flatten(fill_in(recorded)).items() if key in ours} | theirs
    for key in theirs | ours:
        if theirs.get(key) != ours.get(key) and key != "library":  # A library is known by its hash, and may move.
            there, here = (json.dumps(side.get(key))[:80] for side in (theirs, ours))
            raise PitwiError(
                f"{path} holds a run with other settings ({key} is {there} there and {here} here); choose another `out`"
            )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make a folder and keep other processes out of it. The lock dies with its holder."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / LOCK).acquire(blocking=False)
    except Timeout:
        raise PitwiError(f"{path} is in use by another process; wait for it, or choose another `out`") from None
    with lock:
        yield


@dataclass(frozen=True)
class Run:
    """A run as stored, finished or not."""

    path: Path
    kind: str
    settings: dict[str, Any]
    summary: dict[str, Any]
    """Empty until the run has finished or stopped cleanly."""

    @classmethod
    def open(cls, path: Path) -> "Run":
        record = read(path / RECORD, "run")
        if not isinstance(record.get("kind"), str) or not isinstance(record.get("settings"), dict):
            raise PitwiError(f"{path / RECORD} lacks its kind or its settings")
        summary = read(path / SUMMARY, "summary") if (path / SUMMARY).exists() else {}
        return cls(path, record["kind"], record["settings"], summary)

    @property
    def name(self) -> str:
        return self.path.resolve().name

    def rows(self) -> Iterator[Row]:
        """The episodes, without a last line that was cut short."""
        if not (self.path / EPISODES).exists():
            return
        with (self.path / EPISODES).open("rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    if line.endswith(b"\n"):
                        yield json.loads(line)
                except ValueError:
                    raise PitwiError(f"{self.path / EPISODES}: line {number} is not valid JSON") from None


class RunFolder:
    """Writes a run so that it can be killed at any moment. Hold `locked(path)` while writing.

    Args:
        subfolders: those that the experiment writes into. The run owns them, so none may be there before it.
        fill_in: gives recorded settings their defaults.
    """

    def __init__(
        self,
        path: Path,
        kind: str,
        settings: dict[str, Any],
        subfolders: Sequence[str],
        fill_in: Callable[[Mapping[str, Any]], Mapping[str, Any]],
    ) -> None:
        self.path, self.run = path, Run(path, kind, json.loads(json.dumps(settings)), {})
        self._subfolders, self._fill_in = subfolders, fill_in
        self.episodes = 0
        self._last_line, self._last_start = "", 0
        self._record: dict[str, Any] = {}

    def refuse_other(self) -> None:
        """Raise unless the folder is free, or holds this very run."""
        if self.path.exists() and not self.path.is_dir():
            raise PitwiError(f"{self.path} is a file; `out` must be a folder")
        if not (self.path / RECORD).exists():
            for name in (SWEEP, EPISODES, SUMMARY, CHECKPOINT, LIBRARY, *self._subfolders):
                if os.path.lexists(self.path / name):
                    held = f"a sweep's {name}" if name == SWEEP else f"{name}, which belongs to no run"
                    raise PitwiError(f"{self.path} holds {held}; choose another `out`")
            return
        other = Run.open(self.path)
        if other.kind != self.run.kind:
            raise PitwiError(f"{self.path} holds a run of `pitwi {other.kind}`; choose another `out`")
        refuse_changes(self.path, other.settings, self.run.settings, self._fill_in)

    def is_finished(self) -> bool:
        summary = Run.open(self.path).summary if (self.path / RECORD).exists() else {}
        if not summary.get("complete") or not (self.path / EPISODES).exists():
            return False
        with (self.path / EPISODES).open("rb") as lines:
            return sum(line.endswith(b"\n") for line in lines) == summary["episodes"]

    def saved(self) -> dict[str, Any] | None:
        """Read the checkpoint, unless episodes before it were deleted, which only playing restores."""
        if not (self.path / CHECKPOINT).exists():
            return None
        saved, episodes = read(self.path / CHECKPOINT, "checkpoint"), self.path / EPISODES
        return saved if (episodes.stat().st_size if episodes.exists() else 0) >= saved["last_start"] else None

    def begin(self, saved: Mapping[str, Any] | None) -> None:
        """Record the run, and cut its episodes back to the checkpoint `saved`."""
        if saved:
            self.episodes, self._last_line, self._last_start = (
                saved[key] for key in ("episodes", "last_line", "last_start")
            )
        for draft in self.path.glob(f".*{DRAFT_SUFFIX}"):
            draft.unlink()
        if (self.path / RECORD).exists():
            self._record = read(self.path / RECORD, "run")
        else:
            self._record = stamped("run", {"kind": self.run.kind, "settings": self.run.settings, "prompts": {}})
        first = self._record.setdefault("versions", package_versions())
        if package_versions() not in [first, *self._record.get("resumed_with", [])]:
            self._record.setdefault("resumed_with", []).append(package_versions())
        write_json(self.path / RECORD, self._record)
        (self.path / SUMMARY).unlink(missing_ok=True)

        if not saved:
            (self.path / CHECKPOINT).unlink(missing_ok=True)
        with (self.path / EPISODES).open("ab") as file:
            file.truncate(self._last_start)
            file.write(self._last_line.encode())

    def append(self, row: Row) -> None:
        self._last_start += len(self._last_line)
        self._last_line = json.dumps({"version": VERSION, "episode": self.episodes, **row}) + "\n"  # all ASCII
        with (self.path / EPISODES).open("ab") as file:
            file.write(self._last_line.encode())
        self.episodes += 1

    def checkpoint(self, state: Mapping[str, Any]) -> None:
        self._sync_episodes()
        place = {"episodes": self.episodes, "last_start": self._last_start, "last_line": self._last_line}
        write_atomically(self.path / CHECKPOINT, json.dumps(stamped("checkpoint", place | {"state": state})))

    def amend_checkpoint(self, changes: Mapping[str, Any]) -> None:
        saved = read(self.path / CHECKPOINT, "checkpoint")
        write_atomically(self.path / CHECKPOINT, json.dumps(saved | {"state": saved["state"] | changes}))

    def note_prompts(self, prompts: Mapping[str, str]) -> None:
        if prompts.keys() - self._record["prompts"].keys():
            self._record["prompts"] = {**prompts, **self._record["prompts"]}
            write_json(self.path / RECORD, self._record)

    def close(self, summary: Mapping[str, Any], complete: bool) -> None:
        self._sync_episodes()
        write_json(
            self.path / SUMMARY, stamped("summary", {"complete": complete, "episodes": self.episodes, **summary})
        )
        if complete:
            (self.path / CHECKPOINT).unlink(missing_ok=True)

    def release(self) -> None:
        """Take back a run that failed before its first episode, so that corrected settings may have the folder."""
        for name in self._subfolders:
            shutil.rmtree(self.path / name, ignore_errors=True)
        for name in (CHECKPOINT, EPISODES, RECORD):
            (self.path / name).unlink(missing_ok=True)

    def _sync_episodes(self) -> None:
        with (self.path / EPISODES).open("ab") as file:
            os.fsync(file.fileno())


@cache
def package_versions() -> dict[str, str]:
    """The versions of Python, of pitwi and of what it depends on."""
    versions = {"python": platform.python_version(), "pitwi": version("pitwi")}
    for requirement in requires("pitwi") or []:
        name = re.split(r"[^\w.-]", requirement)[0]
        try:
            if "extra ==" not in requirement:
                versions[name] = version(name)
        except PackageNotFoundError:
            versions[name] = "not installed"
    return versions
