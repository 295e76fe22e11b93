"""Users' pictures as pixels."""

import os

import numpy as np
from PIL import Image

from pitwi.arrays import Pixels

Picture = str | os.PathLike[str] | Image.Image | np.ndarray


def load_picture(picture: Picture) -> Pixels:
    """(height, width, 3): a path, a Pillow image or an array."""
    if isinstance(picture, np.ndarray):
        picture = Image.fromarray(picture)
    return np.asarray((picture if isinstance(picture, Image.Image) else Image.open(picture)).convert("RGB"))
