"""Kociemba's two-phase solver."""

import numpy as np

from pitwi.arrays import Ints
from pitwi.planners.cube.geometry import CENTRES, FACES, is_solved

_ORDER = np.concatenate([(FACES.index(face) * 9 + np.arange(9))[:: -1 if face == "B" else 1] for face in "URFDLB"])


def facelets(labels: Ints) -> str:
    """The stickers in kociemba's notation."""
    face_of = dict(zip(labels[CENTRES].tolist(), FACES, strict=True))
    return "".join(face_of[label] for label in labels[_ORDER].tolist())


def solve(labels: Ints) -> list[str]:
    """The turns that solve a legal cube."""
    import kociemba

    return [] if is_solved(labels) else kociemba.solve(facelets(labels)).split()  # It gives 13 turns for a solved one.
