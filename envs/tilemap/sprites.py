"""Group a picture's cells by the sprite that they show."""

from dataclasses import dataclass, field

import numpy as np

from pitwi.arrays import Floats
from pitwi.errors import PitwiError
from pitwi.perception.readers.likeness import View, blemish, misplaced, thumbnail
from pitwi.task import Scene

MAX_SPRITES = 200
NOISY, NOISY_SPOT = 12.0, 24.0  # the differences, overall and in one place, that scaling and JPEG may cause
CLEAN = 0.5  # the difference that counts in a picture whose cells repeat exactly


@dataclass
class Group:
    """The cells that show one sprite."""

    cells: list[int]
    looks: Floats = field(repr=False)
    """(placements, rows, columns, 3): thumbnails of its first cell."""
    tone: Floats = field(repr=False)
    """Its mean colour."""


def group_cells(scene: Scene) -> list[Group]:
    """The distinct sprites, commonest first."""
    exact: dict[tuple[int, bytes], list[int]] = {}
    for cell in range(len(scene.task)):
        crop = scene.crop(cell)
        exact.setdefault((len(crop), crop.tobytes()), []).append(cell)
    sizes = scene.task.boxes[:, 2:] - scene.task.boxes[:, :2]
    view = View(*np.median(sizes, axis=0).astype(int).tolist()[::-1])
    clean = len(exact) <= min(len(scene.task) * 0.6, MAX_SPRITES) and (sizes == sizes[0]).all() and _crisp(scene)
    groups: list[Group] = []
    for cells in exact.values():
        crop = scene.crop(cells[0])
        look = thumbnail(crop, view)
        if group := _nearest(groups, look, CLEAN if clean else NOISY):
            group.cells += cells
        elif len(groups) == MAX_SPRITES:
            raise PitwiError(f"the picture has over {MAX_SPRITES} different cells: is the grid right? Give --grid")
        else:
            groups.append(Group(cells, look[None] if clean else misplaced(crop, view), look.mean((0, 1))))
    return sorted(groups, key=lambda group: -len(group.cells))


def _crisp(scene: Scene) -> bool:
    """Whether the picture is free of JPEG noise, which repeats exactly where cells line up with its blocks."""
    sample = scene.image[:: len(scene.image) // 200 + 1, :: scene.image.shape[1] // 200 + 1].astype(int)
    _, counts = np.unique(sample @ [1 << 16, 1 << 8, 1], return_counts=True)
    return len(counts) < 400


def _nearest(groups: list[Group], look: Floats, most: float) -> Group | None:
    nearest = None
    for group in groups:
        if np.abs(group.tone - look.mean((0, 1))).max() < most + 15:
            distances = np.sqrt(np.square(group.looks - look).mean((1, 2, 3)) * 3)
            best = distances.argmin()
            if distances[best] < most and blemish(look, group.looks[best]) < NOISY_SPOT:
                nearest, most = group, float(distances[best])
    return nearest
