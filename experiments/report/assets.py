"""The pictures of a report: learned patterns, and as many replays as fit."""

import base64
import io
import json
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

from PIL import Image

from pitwi.experiments.harness.folder import LIBRARY, Row, Run, read
from pitwi.experiments.report.gather import Method, reading
from pitwi.experiments.run import replays

REPLAY_BYTES = 6_000_000
MAX_PATTERNS, MAX_LIBRARIES, MAX_CELLS = 24, 30, 144
SHARED = ("picture", "boxes", "names", "truth")  # Methods meet the same worlds, so the page holds these once.


def data_uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _picture(stored: str) -> str:
    """A stored PNG, smaller. Decoding it also makes sure that the page gets a picture and nothing else."""
    file = io.BytesIO()
    try:
        picture = Image.open(io.BytesIO(base64.b64decode(stored)), formats=["PNG"])
        if max(picture.size) > replays.PICTURE_SIDE:
            raise ValueError("a picture is too large")
        picture.save(file, "WEBP", lossless=True, method=1, quality=40)
    except (OSError, Image.DecompressionBombError):
        raise ValueError("a picture is no PNG") from None
    return data_uri("image/webp", file.getvalue())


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
        patterns = [entry for entry in read(run.path / LIBRARY, "library").get("patterns", []) if entry.get("cells")]
        if not patterns:
            return
        legend = run.path / replays.FOLDER / replays.LEGEND
        stored = read(legend, "legend")["sprites"] if legend.exists() else {}
        sprites = {
            name: self.sprites.setdefault(_picture(png), len(self.sprites)) for name, png in stored.items() if png
        }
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
    """Replays within a budget of bytes. Methods take turns, and within each, failures and late episodes lead."""

    def __init__(self, methods: Sequence[Method]) -> None:
        self.episodes: list[dict[str, Any]] = []
        self.shared: list[Any] = []
        self.numbers: dict[tuple[Any, int], int] = {}
        """Each replay's place in `episodes`, by its run's path and its episode."""
        self._known: dict[str, int] = {}
        self._bytes = 0
        turns = zip_longest(*(_candidates(method) for method in methods))
        for method, run, row in filter(None, chain.from_iterable(turns)):
            with reading(replays.path(run.path, row["episode"])):
                if not self._add(method, run, row):
                    break

    def _add(self, method: Method, run: Run, row: Row) -> bool:
        replay = read(replays.path(run.path, row["episode"]), "replay")
        new: list[Any] = []
        for key in SHARED:
            stored = json.dumps(replay[key])
            if stored not in self._known:
                self._known[stored] = len(self.shared) + len(new)
                new.append(_picture(replay[key]) if key == "picture" else replay[key])
            replay[key] = self._known[stored]
        replay |= row | {"method": method.title, "run": f"seed {run.settings['seed']}, trial {run.settings['trial']}"}
        self._bytes += len(json.dumps([replay, new], separators=(",", ":")))
        if self._bytes > REPLAY_BYTES:
            return False
        self.numbers[run.path, row["episode"]] = len(self.episodes)
        self.episodes.append(replay)
        self.shared += new
        return True


def _candidates(method: Method) -> Iterator[tuple[Method, Run, Row]]:
    kept = []
    for run, rows in method.played:
        stored = {path.stem for path in (run.path / replays.FOLDER).glob("*.json")}
        kept += [(method, run, row) for row in reversed(rows) if str(row["episode"]) in stored]
    right = [entry for entry in kept if entry[2]["success"]]
    yield from right[:1]
    yield from (entry for entry in kept if not entry[2]["success"])
    yield from right[1:]
