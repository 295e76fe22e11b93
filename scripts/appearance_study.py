"""The figures of docs/results-pictures.md and docs/results-models.md.

Usage: python scripts/appearance_study.py reveals | marks | time | siglip FOLDER
"""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from pitwi import Agent
from pitwi.arrays import Ints, Pixels
from pitwi.envs.frozenlake.benchmark import LakeBenchmark
from pitwi.envs.frozenlake.photos import load_photos
from pitwi.perception.appearance.features import scene_features
from pitwi.perception.appearance.lookalikes import find_lookalikes
from pitwi.perception.readers.siglip import SiglipReader
from pitwi.protocols import Crop
from pitwi.task import Scene, grid_boxes

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from screenshots import STYLES, draw, is_best, jpeg, random_map, scaled, sprites, write_domain

DAMAGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "PNG": lambda image: image,
    "JPEG 90": lambda image: jpeg(image, 90),
    "JPEG 75": lambda image: jpeg(image, 75),
    "JPEG 50": lambda image: jpeg(image, 50),
    "scaled by 1.4": lambda image: scaled(image, 1.4),
    "scaled by 0.8": lambda image: scaled(image, 0.8),
}
MARKS = {  # where, and what is added to each channel
    "1 black pixel": (np.s_[9, 9], -255),
    "2x2, 60 levels darker": (np.s_[9:11, 9:11], -60),
    "3x3, 25 levels darker": (np.s_[9:12, 9:12], -25),
    "3x3, another hue as bright": (np.s_[9:12, 9:12], (0, -20, 60)),
    "whole cell, 6 levels darker": (np.s_[:], -6),
    "1 px line on an edge, 100 darker": (np.s_[-1], -100),
    "2x2 in a corner, 100 darker": (np.s_[:2, :2], -100),
}


def reveals() -> None:
    """Solve maps of four sprites with a new agent each, which also finds the grid and the ends."""
    for side, maps in ((16, 12), (120, 4)):
        for damage in ("PNG", "JPEG 75"):
            counts, right = [], 0
            for seed in range(maps):
                drawn = sprites(STYLES[seed % len(STYLES)], (15, 18, 24, 21, 32)[seed % 5])
                rows = random_map((side, side), seed)
                with tempfile.TemporaryDirectory() as folder:
                    result = Agent(write_domain(Path(folder), drawn)).solve(DAMAGES[damage](draw(rows, drawn)))
                counts.append(result.reveals)
                right += result.status in ("solved", "no_plan") and is_best(rows, result.plan)
            print(f"{side}x{side} {damage}: {right} of {maps} right, reveals {counts}")


def marks() -> None:
    """Count the marked floors that share a group with a plain one, of three in each style."""
    missed: Counter[tuple[str, str]] = Counter()
    for seed, (style, size) in enumerate(zip(STYLES, (25, 19, 28, 22), strict=True)):
        drawn, cells = sprites(style, size), np.array([list(row) for row in random_map((14, 14), seed)], object)
        floors = np.random.default_rng(seed).permutation(np.flatnonzero(cells == "."))
        for index, (name, (place, change)) in enumerate(MARKS.items()):
            sprite = drawn["."].astype(int)
            sprite[place] += change
            drawn[name] = sprite.clip(0, 255).astype(np.uint8)
            cells.flat[floors[3 * index : 3 * index + 3]] = name
        for damage, apply in DAMAGES.items():
            groups = _groups(np.asarray(apply(draw(cells.tolist(), drawn))), 14).reshape(cells.shape)
            for name in MARKS:
                missed[name, damage] += int(np.isin(groups[cells == name], groups[cells == "."]).sum())
    print(" | ".join(["Mark", *DAMAGES]))
    for name in MARKS:
        print(" | ".join([name, *(str(missed[name, damage]) for damage in DAMAGES)]))


def timing() -> None:
    """The CPU time of grouping and of the default features."""
    for photos, damage in (("textures", "PNG"), (None, "PNG"), (None, "JPEG 75")):
        scene = LakeBenchmark(photos=photos).instance(0, 0).scene
        scene = Scene(np.asarray(DAMAGES[damage](Image.fromarray(scene.image))), scene.task)
        grouping, features = _milliseconds(_groups, scene.image, 16), _milliseconds(scene_features, scene)
        print(f"16x16 lake, {photos or 'drawn'}, {damage}: grouping {grouping:.0f} ms, features {features:.0f} ms")
    for side in (71, 224, 707):
        for damage in ("PNG", "JPEG 75"):
            image = np.asarray(DAMAGES[damage](draw(random_map((side, side), 0), sprites("marks", 6))))
            print(f"{side**2:,} cells of 6 px, {damage}: {_milliseconds(_groups, image, side, repeats=1):,.0f} ms")


def siglip(folder: str) -> None:
    """Read each photo of a folder in both views, from the legend's examples alone."""
    photos = load_photos(folder, LakeBenchmark().examples, None)
    legend, ice, holes = LakeBenchmark(photos=folder).domain().legend, photos.cells["ice"], photos.cells["hole"]
    truth, wrong = np.repeat([0, 1], [len(ice), len(holes)]), []
    for view in range(2):
        guesses = SiglipReader().read([Crop(photo, view) for photo in (*ice, *holes)], legend, None)
        labels, confidences = np.transpose(guesses)
        wrong.append(labels != truth)
        print(f"view {view}: {wrong[-1].sum()} of {len(truth)} wrong, and {(1 - confidences).sum():.0f} expected")
    print(f"wrong in both: {(wrong[0] & wrong[1]).sum()}")


def _groups(image: Pixels, side: int) -> Ints:
    return find_lookalikes(image, grid_boxes((side, side), (0, 0, image.shape[1], len(image)))).groups


def _milliseconds(function: Callable[..., object], *arguments: object, repeats: int = 5) -> float:
    began = time.process_time()
    for _ in range(repeats):
        function(*arguments)
    return 1000 * (time.process_time() - began) / repeats


if __name__ == "__main__":
    studies = {"reveals": reveals, "marks": marks, "time": timing, "siglip": siglip}
    studies[sys.argv[1]](*sys.argv[2:])
