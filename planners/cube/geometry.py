"""Stickers, cubies and turns, in CubeBench's convention.

The faces come in the order F, B, L, R, U, D, nine stickers each, row by row as they lie in a net that has U
above F, L and R beside it, D below it and B below D. So B is stored turned by 180 degrees.
"""

from collections.abc import Iterable

import numpy as np

from pitwi.arrays import Ints

FACES = "FBLRUD"
STICKERS = 54
CENTRES = np.arange(6) * 9 + 4

# For each face: the way it looks, and the ways its columns and its rows run; x is right, y up and z to the front.
_X, _Y, _Z = np.eye(3, dtype=int)
_AXES = np.array([(_Z, _X, -_Y), (-_Z, _X, _Y), (-_X, _Z, -_Y), (_X, -_Z, -_Y), (_Y, _X, _Z), (-_Y, _X, -_Z)])
_NORMALS = np.repeat(_AXES[:, 0], 9, axis=0)
_PLACES = np.array([out + (at % 3 - 1) * right + (at // 3 - 1) * down for out, right, down in _AXES for at in range(9)])


def _cubies(size: int) -> Ints:
    """(cubies, size): their stickers clockwise, from the one on U or D (or failing that, on F or B)."""
    cubies = []
    for place in np.unique(_PLACES[np.abs(_PLACES).sum(1) == size], axis=0):
        stickers = sorted(np.flatnonzero((place == _PLACES).all(1)), key=lambda at: "UDFBLR".index(FACES[at // 9]))
        if size == 3 and np.linalg.det(_NORMALS[stickers]) > 0:
            stickers[1:] = stickers[:0:-1]
        cubies.append(stickers)
    return np.array(cubies)


def _quarter_turn(axis: Ints) -> Ints:
    """(54,): the sticker that a clockwise turn brings to each place."""
    points = 2 * _PLACES + _NORMALS
    came_from = np.cross(axis, points) + np.outer(points @ axis, axis)
    sources = (came_from[:, None] == points).all(-1).argmax(1)
    return np.where(_PLACES @ axis == 1, sources, np.arange(STICKERS))


def _moves() -> dict[str, Ints]:
    moves: dict[str, Ints] = {}
    for face, axis in zip(FACES, _AXES[:, 0], strict=True):
        once = _quarter_turn(axis)
        moves |= {face: once, f"{face}2": once[once], f"{face}'": once[once][once]}
    return moves


CORNERS, EDGES = _cubies(3), _cubies(2)
MOVES = _moves()
STICKER_NAMES = tuple(
    f"the sticker at row {at % 9 // 3}, column {at % 3} of {FACES[at // 9]}" for at in range(STICKERS)
)


def turn(labels: Ints, moves: Iterable[str]) -> Ints:
    """The stickers after moves such as `R`, `U'` and `F2`."""
    labels = labels.copy()
    for move in moves:
        labels = labels[MOVES[move]]
    return labels


def is_solved(labels: Ints) -> bool:
    return bool((labels.reshape(6, 9) == labels[CENTRES, None]).all())
