"""Lakes in which each cell is another photograph from a labelled folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NoReturn

import numpy as np
from PIL import Image, ImageOps

from pitwi.arrays import Ints, Pixels
from pitwi.envs.frozenlake.drawing import CELL, LETTERS, sprites
from pitwi.envs.frozenlake.textures import textures
from pitwi.envs.picture_files import SUFFIXES, is_hidden, pictures_under
from pitwi.errors import PitwiError
from pitwi.perception.pictures import load_picture
from pitwi.settings import suggest
from pitwi.task import Label, Legend

TEXTURES = "textures"  # in place of a folder
LABELS = ("ice", "hole", "start", "goal")  # in the order of `LETTERS`
REQUIRED = LABELS[:2]
MAX_PHOTOS = 5_000  # of one label. A larger folder is sampled evenly.
MAX_CELL = 96  # pixels, unless the user asks for more


@dataclass(frozen=True, eq=False)
class PhotoSet:
    """Square photographs of one size, by label. No example of the legend is also a cell."""

    examples: Mapping[str, Pixels]
    cells: Mapping[str, Pixels]

    @property
    def side(self) -> int:
        return self.cells["ice"].shape[1]

    def legend(self, drawn: Legend, descriptions: Mapping[str, Sequence[str]]) -> Legend:
        """The drawn lake's legend, with photographs and the user's words in place of its sprites and their words."""
        labels = []
        for label in drawn.labels:
            words = "; ".join(descriptions.get(label.name, ()))
            photos = label.name in self.examples
            examples = self.examples[label.name] if photos else self.cells[label.name]
            labels.append(Label(label.name, tuple(examples), words or ("" if photos else label.description)))
        return replace(drawn, labels=tuple(labels), subject="one cell of a map", question="", match=_refuse_matching)

    def draw(self, labels: Ints, rng: np.random.Generator) -> Pixels:
        """The picture of these labels (rows, columns). A photo comes again only when all of its label are used."""
        rows, columns = labels.shape
        picture = np.empty((rows, self.side, columns, self.side, 3), np.uint8)
        for label, name in enumerate(LABELS):
            photos, places = self.cells[name], labels == label
            picture.swapaxes(1, 2)[places] = photos[np.resize(rng.permutation(len(photos)), places.sum())]
        return picture.reshape(rows * self.side, columns * self.side, 3)


@lru_cache(maxsize=2)
def load_photos(source: str, examples: int, side: int | None) -> PhotoSet:
    """The photographs of a folder, or the generated textures.

    Args:
        examples: how many of each label go to the legend. At least three in four stay for cells.
        side: the side of a cell in pixels. By default that of a typical photo, from `CELL` to `MAX_CELL`.
    """
    generated = source == TEXTURES and not Path(source).is_dir()
    try:
        pictures = textures() if generated else _read_folder(Path(source).expanduser(), side or MAX_CELL)
    except PitwiError as error:
        raise PitwiError(f"domain.photos: {error}") from None
    side = side or max(int(np.median([len(photo) for name in REQUIRED for photo in pictures[name]])), CELL)
    drawn = sprites((side, side))
    cells = {name: np.stack(drawn[letter]) for name, letter in zip(LABELS, LETTERS, strict=True)}
    shown = {}
    for name, photos in pictures.items():
        stack = np.stack([_square(photo, side) for photo in photos])
        chosen = _spread(len(stack), max(min(examples, len(stack) // 4), 1))
        shown[name] = stack[chosen]
        cells[name] = np.delete(stack, chosen, axis=0) if len(stack) > 1 else stack  # One start may serve as both.
    return PhotoSet(shown, cells)


def _read_folder(folder: Path, max_side: int) -> dict[str, list[Pixels]]:
    """Each label's different photos, cut to squares of at most this side."""
    photos: dict[str, list[Pixels]] = {}
    seen: dict[bytes, tuple[str, Path]] = {}
    for name, files in _list_folder(folder).items():
        own = photos[name] = []
        for index in _spread(len(files), min(len(files), MAX_PHOTOS)).tolist():
            pixels = load_picture(files[index])
            pixels = _square(pixels, min(*pixels.shape[:2], max_side))
            label, first = seen.setdefault(pixels.tobytes(), (name, files[index]))
            if label != name:
                raise PitwiError(f"{first} and {files[index]} are the same picture under two labels")
            if first == files[index]:
                own.append(pixels)
        if len(own) < 2 and name in REQUIRED:
            raise PitwiError(f"{name}/ in {folder} needs at least two different photos: one is the legend's example")
    return photos


def _list_folder(folder: Path) -> dict[str, list[Path]]:
    """Each label's picture files, at any depth and in order of their names."""
    if folder.is_file():
        raise PitwiError(f"{folder} is a file: expected a folder with the subfolders ice/ and hole/, so unpack it")
    try:
        subfolders = sorted(path for path in folder.iterdir() if path.is_dir() and not is_hidden(path.name))
    except OSError as error:
        raise PitwiError(f"cannot read {folder}: {error.strerror}; expected a folder, or {TEXTURES}") from None
    files: dict[str, list[Path]] = {}
    for subfolder in subfolders:
        if (name := subfolder.name.lower()) not in LABELS:
            raise PitwiError(f"the subfolder {subfolder} names no label; {suggest(name, list(LABELS))}")
        if not (found := pictures_under(subfolder)):
            raise PitwiError(f"{subfolder} holds no pictures: expected files that end in {', '.join(SUFFIXES)}")
        files.setdefault(name, []).extend(found)
    for name in REQUIRED:
        if name not in files:
            raise PitwiError(f"{folder} has no subfolder {name}/: expected ice/ and hole/, each with its photos")
    return files


def _spread(total: int, count: int) -> Ints:
    """`count` evenly spaced indices. Files of one kind tend to sort together, so every kind gets its share."""
    return (2 * np.arange(count) + 1) * total // (2 * count)


def _square(pixels: Pixels, side: int) -> Pixels:
    """The middle square of a picture, scaled to this side."""
    if pixels.shape[:2] == (side, side):
        return pixels
    return np.asarray(ImageOps.fit(Image.fromarray(pixels), (side, side)))


def _refuse_matching(pixels: Pixels) -> NoReturn:
    raise PitwiError(
        "the reader legend knows only copies of its examples, and here each cell is another photo: "
        "give reader=siglip, reader=vlm or the simulated reader=oracle"
    )
