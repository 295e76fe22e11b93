"""The cube's colours, and its net."""

import numpy as np

from pitwi.arrays import Ints, Pixels
from pitwi.planners.cube.geometry import FACES
from pitwi.task import grid_boxes

# In the order of the faces that they are on in CubeBench. This orange is deeper than CubeBench's, which small
# models call yellow.
COLOURS = {
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "yellow": (255, 255, 0),
    "orange": (255, 88, 0),
    "white": (255, 255, 255),
}
LETTERS = "RGBYOW"
PALETTE = np.array(list(COLOURS.values()), np.uint8)

TALL_NET = {"U": (0, 1), "L": (1, 0), "F": (1, 1), "R": (1, 2), "D": (2, 1), "B": (3, 1)}
"""The (row, column) of each face in CubeBench's net."""
WIDE_NET = TALL_NET | {"B": (1, 3)}
STICKER, LINE, BACKGROUND = 40, 2, 128


def face_boxes(area: tuple[float, float, float, float], inset: float, upright_back: bool = False) -> Ints:
    """(9, 4): the stickers of a face that fills `area`, each less a share `inset` of its side all round."""
    boxes = grid_boxes((3, 3), area)
    margins = ((boxes[:, 2:] - boxes[:, :2]) * inset).astype(int)
    return (boxes + np.hstack([margins, -margins]))[:: -1 if upright_back else 1]


def net_boxes(net: dict[str, tuple[int, int]], area: tuple[float, float, float, float], inset: float) -> Ints:
    """(54, 4): the stickers of a net that fills `area`."""
    rows, columns = np.max(list(net.values()), axis=0) + 1
    faces = grid_boxes((rows, columns), area).reshape(rows, columns, 4)
    return np.vstack([face_boxes(tuple(faces[net[f]]), inset, f == "B" and net is WIDE_NET) for f in FACES])


BOXES = net_boxes(TALL_NET, (0, 0, 9 * STICKER, 12 * STICKER), LINE / STICKER)


def draw_net(colours: Pixels) -> Pixels:
    """The net of stickers with these (54, 3) colours."""
    picture = np.full((12 * STICKER, 9 * STICKER, 3), BACKGROUND, np.uint8)
    for (left, top, right, bottom), colour in zip(BOXES.tolist(), colours, strict=True):
        picture[top - LINE : bottom + LINE, left - LINE : right + LINE] = 0
        picture[top:bottom, left:right] = colour
    return picture
