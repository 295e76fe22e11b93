"""The pictures of a report: learned patterns, and as many replays as fit."""

import base64
import io
import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import quote

from PIL import Image

from pitwi.agent import library_file
from pitwi.experiments.episodes import reading, run_name
from pitwi.experiments.harness.folder import LIBRARY, Row, Run, read
from pitwi.experiments.report.gather import Method
from pitwi.experiments.run import replays
from pitwi.support.storage import as_bytes, read_json

REPLAY_BYTES = 6_000_000
MAX_PATTERNS, MAX_LIBRARIES, MAX_CELLS = 24, 30, 144
SHARED = ("boxes", "names", "truth", "groups")  # Methods meet the same worlds, so the page holds these once.


def data_uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _picture(stored: str) -> str:
    """A stored picture as a compact address. Decoding it makes sure that the page gets a picture and nothing else."""
    file, data = io.BytesIO(), base64.b64decode(stored)
    try:
        picture = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
        if max(picture.size) > replays.PICTURE_SIDE:
            raise ValueError("a picture is too large")
        if picture.format == "JPEG":
            picture.load()
            return data_uri("image/jpeg", data)
        picture.save(file, "WEBP", lossless=True, method=1, quality=40)
    except (OSError, Image.DecompressionBombError):
        raise ValueError("a picture is neither a PNG nor a JPEG") from None
    return data_uri("image/webp", file.getvalue())


def _sprites(run: Run) -> dict[str, str]:
    legend = run.path / replays.FOLDER / replays.LEGEND
    stored = read(legend, "legend")["sprites"] if legend.exists() else {}
    return {name: _picture(sprite) for name, sprite in stored.items() if sprite}


class Patterns:
    """The weightiest patterns of each method's first run. `sprites` numbers the pictures of their cells."""

    def __init__(self, methods: Sequence[Method]) -> None:
        self.sprites: dict[str, int] = {}
        self.libraries: list[dict[str, Any]] = []
        for method in methods:
            run = method.played[0].run
            if (run.path / LIBRARY).exists() and len(self.libraries) < MAX_LIBRARIES:
                with reading(run.path / LIBRARY):
                    self._add(method.title, run)

    def _add(self, title: str, run: Run) -> None:
        stored = read_json(run.path / LIBRARY, library_file.FORMAT, library_file.VERSION)
        patterns = [entry for entry in stored.get("patterns", []) if entry.get("cells")]
        if not patterns:
            return
        sprites = {name: self.sprites.setdefault(uri, len(self.sprites)) for name, uri in _sprites(run).items()}
        drawable = [entry for entry in patterns if sum(map(len, entry["cells"])) <= MAX_CELLS]
        shown = [
            {
                "weight": format(weight := entry.get("weight", 0), ",.0f" if weight >= 100 else ".3g"),
                "columns": len(entry["cells"][0]),
                "cells": [(name, sprites.get(name)) for name in chain(*entry["cells"])],
            }
            for entry in sorted(drawable, key=lambda entry: -entry.get("weight", 0))[:MAX_PATTERNS]
        ]
        self.libraries.append({"title": title, "run": run.name, "count": len(patterns), "patterns": shown})


class Replays:
    """Replays within a budget of bytes. Methods take turns, and within each, failures and late episodes lead.

    Attributes:
        shared: the values that replays refer to by their place here.
        addresses: the part after `#` of each replay's link, by its run's path and its episode.
    """

    def __init__(self, methods: Sequence[Method], root: Path) -> None:
        self.episodes: list[dict[str, Any]] = []
        self.shared: list[Any] = []
        self.addresses: dict[tuple[Path, int], str] = {}
        self._root, self._bytes = root, 0
        self._places: dict[str, int] = {}
        turns = zip_longest(*(_candidates(method) for method in methods))
        for method, run, row in filter(None, chain.from_iterable(turns)):
            with reading(replays.path(run.path, row["episode"])):
                if not self._add(method, run, row):
                    break

    def _add(self, method: Method, run: Run, row: Row) -> bool:
        replay, before = read(replays.path(run.path, row["episode"]), "replay"), len(self.shared)
        if "moments" in replay:
            replay["sprites"] = self._share(_sprites(run))
            for moment in replay["moments"]:
                moment["frame"] = self._share(moment["frame"], _picture)
        else:
            replay = {"groups": None, "doubtful": [], "notes": []} | replay  # Version 1 has none of them.
            replay |= {key: self._share(replay[key]) for key in SHARED}
            replay["picture"] = self._share(replay["picture"], _picture)
        address = f"replay/{quote(as_bytes(run_name(run, self._root)))}/{row['episode']}"
        where = {"method": method.title, "run": f"seed {run.settings['seed']}, trial {run.settings['trial']}"}
        replay |= row | where | {"address": address}
        self._bytes += len(json.dumps([replay, self.shared[before:]], separators=(",", ":")))
        if self._bytes > REPLAY_BYTES:
            del self.shared[before:]
            return False
        self.addresses[run.path, row["episode"]] = address
        self.episodes.append(replay)
        return True

    def _share(self, value: Any, convert: Callable[[Any], Any] = lambda value: value) -> int:
        stored = json.dumps(value)
        if stored not in self._places:
            self._places[stored] = len(self.shared)
            self.shared.append(convert(value))
        return self._places[stored]


def _candidates(method: Method) -> Iterator[tuple[Method, Run, Row]]:
    kept = []
    for run, rows in (*method.played, *method.behind):
        stored = {path.stem for path in (run.path / replays.FOLDER).glob("*.json")}
        kept += [(method, run, row) for row in reversed(rows) if str(row["episode"]) in stored]
    right = [entry for entry in kept if entry[2]["success"]]
    yield from right[:1]
    yield from (entry for entry in kept if not entry[2]["success"])
    yield from right[1:]
