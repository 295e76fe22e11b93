"""The offline reader: it names a crop by its pixels."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image
from pydantic import Field

from pitwi.arrays import Floats, Pixels
from pitwi.client import ModelClient
from pitwi.protocols import Answer, Crop
from pitwi.settings import Settings
from pitwi.task import Legend


class LegendReader(Settings):
    """Picks the nearest example sprite, and says so when none fits."""

    tolerance: float = Field(30.0, gt=0)

    def read(self, crops: Sequence[Crop], legend: Legend, model: ModelClient) -> list[Answer]:
        return [_name(crop.pixels.tobytes(), crop.pixels.shape, legend, self.tolerance) for crop in crops]


@lru_cache(maxsize=1024)
def _name(data: bytes, shape: tuple[int, ...], legend: Legend, tolerance: float) -> int | None:
    crop = _thumbnail(np.frombuffer(data, np.uint8).reshape(shape))
    distances = [min(np.abs(crop - _thumbnail(e)).mean() for e in label.examples) for label in legend.labels]
    return int(np.argmin(distances)) if min(distances) <= tolerance else None


def _thumbnail(pixels: Pixels) -> Floats:
    return np.asarray(Image.fromarray(pixels).resize((8, 8), Image.Resampling.BOX), float)
