"""Shuffle-E: swap the patches of a photo back into place. Pictures have the layout of the authors' own."""

from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import combinations
from math import isqrt
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from pitwi.arrays import Ints, Pixels
from pitwi.envs.cosplan.puzzle import Maker, Numbers, Puzzle
from pitwi.envs.picture_files import SUFFIXES, pictures_under
from pitwi.envs.tiling import split_cells
from pitwi.errors import PitwiError
from pitwi.perception.pictures import load_picture
from pitwi.rules import Cell
from pitwi.task import Label, Legend, Scene, Task

Patches = tuple[int, ...]
"""For each place, row by row, the place where its patch belongs."""
TILE, PITCH, GAP = 64, 68, 20  # pixels
SIZE = 4  # The paper's mean of 3.7 + 7.1 swaps does not fit 3x3, where no shortest plan exceeds 8.
DISTINCT = 5.0  # grey levels (root mean square) by which any two patches differ
MAX_CROPS = 50  # random crops that are tried before the photos count as too plain


class Swap(NamedTuple):
    """The lesser cell comes first, so that every swap is written in one way."""

    first: Cell
    second: Cell

    def reverse(self) -> "Swap":
        return self

    def __str__(self) -> str:
        return f"swap the patches at {self.first} and {self.second}"


class Shuffle(Puzzle):
    rules = (
        "A photo is cut into square patches and shuffled. A step swaps two patches. Places are (row, column), from "
        "(0, 0) at the top left."
    )
    layout = "The picture shows the shuffled start on the left and the goal on the right."
    done, remaining = 3.7, 7.1
    detection, heuristic_is_exact = False, True

    def step(self, state: Patches, step: Swap) -> tuple[Patches, str]:
        size = isqrt(len(state))
        if max(*step.first, *step.second) >= size:
            return state, "it names a place outside the picture"
        a, b = (row * size + column for row, column in step)
        patches = list(state)
        patches[a], patches[b] = state[b], state[a]
        return tuple(patches), ""

    def actions(self, state: Patches) -> Iterable[Swap]:
        return _swaps(isqrt(len(state)))

    def heuristic(self, state: Patches) -> float:
        homes = {patch: place for place, patch in enumerate(self.goal)}
        places, swaps = [homes[patch] for patch in state], 0
        for place in range(len(places)):
            while (home := places[place]) != place:
                places[place], places[home] = places[home], home
                swaps += 1
        return swaps

    def describe(self, state: Patches) -> str:
        rows = np.reshape(state, (isqrt(len(state)), -1)).tolist()
        return f"The patches by number, row by row: {'; '.join(' '.join(map(str, row)) for row in rows)}."

    def frame(self, picture: Pixels) -> Scene:
        """The goal's patches are the legend, and the start's are the variables."""
        side = len(picture)
        size = (side + PITCH - TILE) // PITCH
        if not size or picture.shape[:2] != (_side(size), 2 * _side(size) + GAP):
            raise PitwiError(f"a picture of {picture.shape[1]}x{side} pixels is not two grids of {TILE} px patches")
        corners = np.array([(PITCH * column, PITCH * row) for row, column in np.ndindex(size, size)])
        goal = picture[:, side + GAP :]
        labels = (Label(f"patch {n}", (goal[y : y + TILE, x : x + TILE],)) for n, (x, y) in enumerate(corners.tolist()))
        legend = Legend(tuple(labels), subject="one square patch of a photo")
        return Scene(picture, Task(legend, np.hstack([corners, corners + TILE]), (size, size)))

    def states(self, labels: Ints, numbers: Numbers) -> tuple[Patches, Patches] | None:
        start, goal = tuple(labels.ravel().tolist()), tuple(range(labels.size))
        return (start, goal) if tuple(sorted(start)) == goal else None


class ShuffleMaker(Maker):
    puzzle = Shuffle()

    def __init__(self, size: int | None = None, photos: Path | None = None) -> None:
        self._size = size or SIZE
        self.longest = self._size**2 - 1
        if photos is None:
            from matplotlib.cbook import get_sample_data

            photos = Path(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
        if not photos.exists():
            raise PitwiError(f"photos: {photos} does not exist")
        self._photos = pictures_under(photos) if photos.is_dir() else [photos]
        if not self._photos:
            raise PitwiError(f"photos: {photos} holds no {', '.join(SUFFIXES)} file")

    def begin(self, sizes: Random, rng: Random, steps: int) -> Patches:
        return tuple(rng.sample(range(self._size**2), self._size**2))

    def draw(self, start: Patches, goal: Patches, rng: Random) -> tuple[Pixels, Numbers]:
        patches, side = self._patches(rng), _side(self._size)
        picture = np.full((side, 2 * side + GAP, 3), 255, np.uint8)
        picture[:, side : side + GAP] = 0
        for panel, state in ((0, start), (side + GAP, goal)):
            for place, patch in enumerate(state):
                top, left = PITCH * (place // self._size), panel + PITCH * (place % self._size)
                picture[top : top + TILE, left : left + TILE] = patches[goal.index(patch)]
        return picture, {}

    def _patches(self, rng: Random) -> Pixels:
        """A random square of a random photo, mirrored half the time, in which no two patches look alike."""
        size = self._size
        for _ in range(MAX_CROPS):
            photo = _photo(rng.choice(self._photos))
            side = min(photo.size) * rng.uniform(0.6, 1)
            left, top = (rng.uniform(0, extent - side) for extent in photo.size)
            square = photo.resize((size * TILE,) * 2, Image.Resampling.BILINEAR, (left, top, left + side, top + side))
            square = ImageOps.mirror(square) if rng.random() < 0.5 else square
            small = _cut(square.reduce(TILE // 8), size).reshape(size**2, -1).astype(float)
            apart = np.sqrt(np.square(small[:, None] - small).mean(-1)) + DISTINCT * np.eye(size**2)
            if apart.min() >= DISTINCT:
                return _cut(square, size)
        raise PitwiError(f"photos: too plain to cut into {size}x{size} patches that all differ; try a smaller size")


def _cut(square: Image.Image, size: int) -> Pixels:
    return np.concatenate(split_cells(np.asarray(square), size, size))


@lru_cache(maxsize=16)
def _photo(path: Path) -> Image.Image:
    photo = Image.fromarray(load_picture(path))
    return photo.reduce(max(min(photo.size) // 512, 1))


def _side(size: int) -> int:
    return PITCH * (size - 1) + TILE


@cache
def _swaps(size: int) -> list[Swap]:
    return [Swap(*pair) for pair in combinations([divmod(place, size) for place in range(size**2)], 2)]
