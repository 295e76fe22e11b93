"""Episodes step by step, with their pictures and the legend's sprites, so that a report needs no generator."""

import base64
import io
import json
from pathlib import Path

import numpy as np
from PIL import Image

from pitwi.agent.agent import Result
from pitwi.arrays import Pixels
from pitwi.domain import Domain, Instance
from pitwi.experiments.harness.folder import stamped
from pitwi.storage import write_atomically

FOLDER, LEGEND = "replays", "legend.json"
EVERY, MAX_FAILURES = 50, 20
PICTURE_SIDE, SPRITE_SIDE = 1024, 48  # the most pixels


def is_kept(episode: int, episodes: int, failure: int) -> bool:
    """The first, the last and a few between, and the first failures. `failure` counts from 1, and is 0 for none."""
    return episode % max(EVERY, episodes // 10) == 0 or episode == episodes - 1 or 0 < failure <= MAX_FAILURES


def path(folder: Path, episode: int) -> Path:
    return folder / FOLDER / f"{episode}.json"


def write(folder: Path, episode: int, domain: Domain, instance: Instance, result: Result) -> None:
    world, image = result.world, result.scene.image
    (folder / FOLDER).mkdir(exist_ok=True)
    if episode == 0:
        sprites = {e.name: _png(e.examples[0], SPRITE_SIDE) if e.examples else None for e in domain.legend.labels}
        write_atomically(folder / FOLDER / LEGEND, json.dumps(stamped("legend", {"sprites": sprites})))
    replay = {
        "size": [image.shape[1], image.shape[0]],
        "columns": world.task.shape[1],
        "names": world.task.names,
        "boxes": world.task.boxes.tolist(),
        "labels": world.task.legend.names,
        "truth": np.asarray(instance.labels).tolist(),
        "given": [int(variable) for variable in world.task.given],
        "readings": [[int(reading.variable), int(reading.label)] for reading in world.readings],
        "imputations": [[step.readings, step.variables.tolist(), step.labels.tolist()] for step in world.imputations],
        "revealed": [[variable, int(world.revealed[variable])] for variable in np.flatnonzero(world.looks).tolist()],
        "plan": result.plan,
        "trace": [] if result.plan is None else [int(variable) for variable in domain.trace(world, result.plan)],
        "picture": _png(image, PICTURE_SIDE),
    }
    write_atomically(path(folder, episode), json.dumps(stamped("replay", replay), separators=(",", ":")))


def _png(pixels: Pixels, side: int) -> str:
    picture, file = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((side, side), Image.Resampling.BOX)
    picture.save(file, "PNG", compress_level=1)
    return base64.b64encode(file.getvalue()).decode()
