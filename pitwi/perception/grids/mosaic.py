"""A picture resampled so that every cell of a grid has the same few samples, which makes cells cheap to compare."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from PIL import Image

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.perception.grids.lattice import GAPS, INSIDE, Lattice

MAX_SIDE = 16  # samples along a cell: enough to show a line of a 60th of its width
MIN_SIDE = 4  # a rim on each side, and an inside
MAX_SAMPLES = 1_000_000  # The cells of a large map get fewer samples each.
CHUNK = 16_384  # cells compared with the sprites at a time


class Mosaic:
    """The cells of a box of a lattice.

    Attributes:
        planes: (3, rows * side, columns * side) luma and two chromas.
        aligned: whether all cell borders lie between pixels, so that copies of a sprite stay exact.
    """

    def __init__(self, image: Image.Image, lattice: Lattice, box: Ints) -> None:
        self.lattice, self.box = lattice, box
        self.shape = rows, columns = tuple(np.ptp(box, axis=1).tolist())
        self.pitch = min(ruler.pitch for ruler in lattice)
        self.side = side = max(min(round(self.pitch), MAX_SIDE, int((MAX_SAMPLES / rows / columns) ** 0.5)), MIN_SIDE)
        self.rim = max(round(INSIDE[0] * side), 1)
        self.aligned = all(float(value).is_integer() for ruler in lattice for value in ruler[:2])
        spans, cut = [], []
        for ruler, (first, last), length in zip(lattice, box.tolist(), image.size[::-1], strict=True):
            edges = ruler.at(np.arange(first * side, last * side + 1) / side)
            within = np.flatnonzero((edges > -1e-6) & (edges < length + 1e-6))
            spans.append((*edges[within[[0, -1]]].clip(0, length).tolist(), len(within) - 1))
            cut.append((int(within[0]), len(edges) - 1 - int(within[-1])))
        (top, bottom, height), (left, right, width) = spans
        small = image.resize((width, height), _filter(self.aligned), (left, top, right, bottom))
        self.planes = np.pad(_planes(small), [(0, 0), *cut], "edge")

    @property
    def cells(self) -> Pixels:
        """(rows, columns, 3, side, side): a view of `planes`."""
        return self.planes.reshape(3, self.shape[0], self.side, self.shape[1], self.side).transpose(1, 3, 0, 2, 4)

    @cached_property
    def insides(self) -> Floats:
        """(rows, columns, 3, patches): `inside` for every cell."""
        return self.inside(self.cells)

    def inside(self, cells: Pixels) -> Floats:
        """(..., 3, patches): cells (..., 3, side, side) without their rims, too coarse for a small shift to show."""
        inner = cells[..., self.rim : -self.rim, self.rim : -self.rim].astype(np.float32)
        if (count := inner.shape[-1]) > len(INSIDE):
            pooling = np.maximum(1.5 - np.abs(np.linspace(0.5, count - 1.5, 6)[:, None] - np.arange(count)), 0)
            pooling = (pooling / pooling.sum(1, keepdims=True)).astype(np.float32)
            inner = pooling @ inner @ pooling.T
        return inner.reshape(*inner.shape[:-2], -1)

    def drawn(self, examples: "Examples") -> Pixels:
        """(examples, 3, side, side): the examples as cells, shrunk by the gap between sprites that fits best."""
        size = (round(self.lattice.columns.pitch), round(self.lattice.rows.pitch)) if self.aligned else None
        sample = self.insides[:: self.shape[0] // MAX_SIDE + 1, :: self.shape[1] // MAX_SIDE + 1]
        tried = []
        for gap in GAPS:
            sprites = examples.as_cells(self.side, size, gap)
            tried.append((np.sqrt(nearest(sample, self.inside(sprites))[1]).mean(), gap, sprites))
            if not tried[0][0]:
                break
        return min(tried, key=lambda each: each[:2])[2]

    def tiled(self, sprites: Pixels, choice: Ints) -> Pixels:
        """The planes of a picture that has `sprites[choice]` in its cells."""
        return sprites[choice].transpose(2, 0, 3, 1, 4).reshape(self.planes.shape)


class Examples:
    """A legend's example sprites, with their resampled copies."""

    def __init__(self, sprites: Sequence[Pixels]) -> None:
        self.sprites = sprites
        self.as_cells = cache(self._as_cells)

    def __len__(self) -> int:
        return len(self.sprites)

    def _as_cells(self, side: int, size: tuple[int, int] | None, gap: float) -> Pixels:
        """(examples, 3, side, side): resampled as a mosaic would, from whole cells of `size` pixels if it is given."""
        cells = []
        for sprite in self.sprites:
            image = Image.fromarray(sprite)
            if gap:
                spare = np.array(image.size) * gap / (1 - gap) / 2
                across, down = whole = np.ceil(spare).astype(int)
                padded = Image.fromarray(np.pad(sprite, [(down, down), (across, across), (0, 0)], "edge"))
                box = (*(whole - spare), *(whole + image.size + spare))
                image = padded.resize((side, side), Image.Resampling.BILINEAR, box)
            elif size:
                image = image.resize(size, Image.Resampling.BOX)
            cells.append(np.asarray(image.resize((side, side), _filter(bool(size)))))
        return _planes(Image.fromarray(np.concatenate(cells))).reshape(3, -1, side, side).swapaxes(0, 1).copy()


def nearest(cells: np.ndarray, sprites: np.ndarray, weights: Floats | float = 1.0) -> tuple[Ints, Floats]:
    """For cells (rows, columns, 3, ...), the nearest of sprites (count, 3, ...) and its distance in grey levels."""
    known = ((sprites - np.float32(128)) * weights).reshape(len(sprites), -1)
    halves = np.vecdot(known, known) / 2
    choice, squares = np.empty(cells.shape[:2], int), np.empty(cells.shape[:2], np.float32)
    step = max(CHUNK // cells.shape[1], 1)
    for top in range(0, len(cells), step):
        part = cells[top : top + step]
        part = ((part - np.float32(128)) * weights).reshape(*part.shape[:2], -1)
        choice[top : top + step] = best = (halves - part @ known.T).argmin(-1)
        part -= known[best]
        squares[top : top + step] = np.vecdot(part, part)
    return choice, np.sqrt(squares * (3 / known.shape[1]))


def spread(insides: Floats) -> Floats:
    """How far each of the insides (..., 3, patches) is from a flat colour, in grey levels."""
    return np.sqrt(insides.var(-1).sum(-1))


def _filter(aligned: bool) -> Image.Resampling:
    return Image.Resampling.BOX if aligned else Image.Resampling.BILINEAR


def _planes(image: Image.Image) -> Pixels:
    return np.stack([np.asarray(plane) for plane in image.convert("YCbCr").split()])
