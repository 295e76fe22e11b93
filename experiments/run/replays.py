"""Episodes step by step, with their pictures and the legend's sprites, so that a report needs no generator."""

import base64
import io
import json
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from pitwi.agent.agent import Result
from pitwi.arrays import UNKNOWN, Ints, Pixels
from pitwi.domain import Domain, Instance
from pitwi.experiments.harness.folder import stamped
from pitwi.rules import Cell
from pitwi.support.storage import write_atomically
from pitwi.task import Legend

FOLDER, LEGEND = "replays", "legend.json"
EVERY, MAX_FAILURES = 50, 20
PICTURE_SIDE, FRAME_SIDE, SPRITE_SIDE = 1024, 320, 48  # the most pixels
MAX_COLOURS = 4096  # A picture with more is a photograph or noisy, and would take megabytes as a PNG.
MAX_MOMENTS, LAST_MOMENTS = 80, 16  # of a played episode: spread over all of it, and those at its end
MAX_PLAN = 60  # actions of a moment's plan


def is_kept(episode: int, episodes: int, failure: int) -> bool:
    """The first, the last and a few between, and the first failures. `failure` counts from 1, and is 0 for none."""
    return episode % max(EVERY, episodes // 10) == 0 or episode == episodes - 1 or 0 < failure <= MAX_FAILURES


def path(folder: Path, episode: int) -> Path:
    return folder / FOLDER / f"{episode}.json"


def write(folder: Path, episode: int, domain: Domain, instance: Instance, result: Result) -> None:
    """Keep the replay of an episode that was planned from one picture."""
    world, image = result.world, result.scene.image
    settled = (world.looks > 0) | (world.revealed != UNKNOWN)
    replay = {
        "size": [image.shape[1], image.shape[0]],
        "columns": world.task.shape[1],
        "names": world.task.names,
        "boxes": world.task.boxes.tolist(),
        "truth": np.asarray(instance.labels).tolist(),
        "groups": world.groups.tolist() if len(np.unique(world.groups)) < len(world.task) else None,
        "given": [int(variable) for variable in world.task.given],
        "readings": [[int(reading.variable), int(reading.label)] for reading in world.readings],
        "imputations": [[step.readings, step.variables.tolist(), step.labels.tolist()] for step in world.imputations],
        "revealed": [[variable, int(world.revealed[variable])] for variable in np.flatnonzero(settled).tolist()],
        "doubtful": [int(variable) for variable in result.doubtful],
        "notes": list(result.notes),
        "plan": result.plan,
        "trace": [] if result.plan is None else [int(variable) for variable in domain.trace(world, result.plan)],
        "picture": _encoded(image, PICTURE_SIDE),
    }
    _store(folder, episode, domain.legend, replay)


class Moment(NamedTuple):
    """One step of a played episode: the frame that the agent got, and what it made of it."""

    frame: Pixels
    labels: Ints
    """(rows, columns): the agent's map, with `UNKNOWN` where it has no label."""
    action: str | None
    plan: Sequence[str] = ()
    reveals: int = 0
    """So far in the episode."""
    position: Cell | None = None
    route: Sequence[Cell] = ()
    """The cells that the plan leads through. Like `position`, they index `labels`."""
    origin: Cell = (0, 0)
    """Where `labels[0, 0]` lies, in coordinates that stay fixed while the map grows."""
    note: str = ""


class Recording:
    """The moments of a played episode, in bounded memory: its end whole, and the rest at even intervals."""

    def __init__(self, most: int = MAX_MOMENTS) -> None:
        self._most = most
        self._spread: dict[int, Moment] = {}
        self._last: deque[tuple[int, Moment]] = deque(maxlen=LAST_MOMENTS)
        self._steps, self._interval = 0, 1

    def add(self, moment: Moment) -> None:
        moment = moment._replace(
            frame=moment.frame.copy(), labels=moment.labels.copy(), plan=moment.plan[:MAX_PLAN], route=[*moment.route]
        )
        self._last.append((self._steps, moment))
        if self._steps % self._interval == 0:
            self._spread[self._steps] = moment
        if len(self._spread) > self._most:
            self._interval *= 2
            self._spread = {step: kept for step, kept in self._spread.items() if step % self._interval == 0}
        self._steps += 1

    def moments(self) -> dict[int, Moment]:
        """Those that were kept, in order, by their step."""
        return dict(sorted((self._spread | dict(self._last)).items()))

    def write(self, folder: Path, episode: int, legend: Legend) -> None:
        """Keep the replay. Each moment has the cells of the map that changed since the last, in fixed coordinates."""
        moments: list[dict[str, Any]] = []
        before: dict[Cell, int] = {}
        for step, moment in self.moments().items():
            known = moment.labels != UNKNOWN
            cells = map(tuple, (np.argwhere(known) + moment.origin).tolist())
            now = dict(zip(cells, moment.labels[known].tolist(), strict=True))
            labels = dict.fromkeys(before, UNKNOWN) | now
            moments.append(
                {
                    "step": step,
                    "frame": _encoded(moment.frame, FRAME_SIDE),
                    "changes": [[*cell, label] for cell, label in labels.items() if before.get(cell) != label],
                    "position": None if moment.position is None else np.add(moment.position, moment.origin).tolist(),
                    "route": (np.reshape(moment.route, (-1, 2)).astype(int) + moment.origin).tolist(),
                    "action": moment.action,
                    "plan": list(moment.plan),
                    "reveals": moment.reveals,
                    "note": moment.note,
                }
            )
            before = now
        _store(folder, episode, legend, {"moments": moments})


def _store(folder: Path, episode: int, legend: Legend, replay: Mapping[str, Any]) -> None:
    (folder / FOLDER).mkdir(exist_ok=True)
    if episode == 0:
        sprites = {e.name: _encoded(e.examples[0], SPRITE_SIDE) if e.examples else None for e in legend.labels}
        write_atomically(folder / FOLDER / LEGEND, json.dumps(stamped("legend", {"sprites": sprites})))
    content = stamped("replay", {"labels": legend.names, **replay})
    write_atomically(path(folder, episode), json.dumps(content, separators=(",", ":")))


def _encoded(pixels: Pixels, side: int) -> str:
    """A picture of at most this side, as a PNG or a JPEG in base 64."""
    picture, file = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((side, side), Image.Resampling.BOX)
    if picture.getcolors(MAX_COLOURS):
        picture.save(file, "PNG", compress_level=1)
    else:
        picture.save(file, "JPEG", quality=80)
    return base64.b64encode(file.getvalue()).decode()
