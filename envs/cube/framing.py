"""Find the stickers in a picture of a net, or in six photos of faces."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from pitwi.arrays import Ints, Pixels
from pitwi.envs.cube.drawing import BACKGROUND, TALL_NET, WIDE_NET, net_boxes
from pitwi.envs.cube.faces import FACE, INSET, find_face, split_stickers, stray_share
from pitwi.errors import PitwiError
from pitwi.perception.straighten import shrink
from pitwi.task import grid_boxes

PHOTO_ORDER = "URFDLB"
NET_SEARCH = 480  # pixels on the longer side while searching
OTHER_SIZES = (2, 4, 5, 6, 7)
MAX_SPLIT = 1  # stickers that an edge may run through: the one with the logo
MAX_STRAY = 0.3  # share of a face's pixels that glare can put off their sticker's colour
CONTRAST = 16  # grey levels by which a net must differ from its background


def frame_net(picture: Pixels) -> tuple[Pixels, Ints]:
    """The picture and its (54, 4) boxes. The net is a cross on a plain ground, with B below D or right of R."""
    small, scale = shrink(picture, NET_SEARCH)
    ground = np.median(small[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)
    drawn = np.abs(small - ground).max(-1) > CONTRAST
    # The largest blot, with the gaps between stickers closed; or all that is drawn; or the whole picture.
    reach = np.ones((max(small.shape) // 40 + 1,) * 2, np.uint8)
    blots = cv2.connectedComponents(cv2.dilate(drawn.view(np.uint8), reach), connectivity=4)[1]
    largest = drawn & (blots == np.bincount(blots[drawn], minlength=1).argmax())
    for part in (largest, drawn, np.ones_like(drawn)) if drawn.any() else ():
        x, y, across, down = cv2.boundingRect(part.view(np.uint8))
        area = np.array([x, y, x + across, y + down])
        for net, shape in ((TALL_NET, (4, 3)), (WIDE_NET, (3, 4))):
            width, height = (area[2:] - area[:2]) / shape[::-1]
            if min(width, height) < 6 or not 0.88 < width / height < 1.14:
                continue
            places = grid_boxes(shape, tuple(area)).reshape(*shape, 4)
            empty = [places[place] for place in np.ndindex(shape) if place not in net.values()]
            if max(drawn[top:bottom, left:right].mean() for left, top, right, bottom in empty) < 0.25:
                faces = [places[place] for place in net.values()]
                _check_size([small[top:bottom, left:right] for left, top, right, bottom in faces])
                return picture, net_boxes(net, tuple(area / scale), INSET)
    raise PitwiError(
        "found no cube net: expected a cross of six faces on a plain ground, with U above F, L and R beside it, "
        "D below it, and B below D or right of R. For six photos of faces, use --faces"
    )


def frame_faces(photos: Sequence[Pixels]) -> tuple[Pixels, Ints]:
    """A net put together from photos of U, R, F, D, L and B, and its (54, 4) boxes.

    The four sides are photographed with U on top; U with F at the bottom; D with F at the top.
    """
    faces, counts = zip(*map(find_face, photos), strict=True)
    count, votes = Counter(filter(None, counts)).most_common(1)[0] if any(counts) else (3, 0)
    if votes <= len(faces) / 2:
        _check_size(faces)
    elif count != 3:
        raise _other_size(count)
    net = np.full((3 * FACE, 4 * FACE, 3), BACKGROUND, np.uint8)
    for name, face in zip(PHOTO_ORDER, faces, strict=True):
        if stray_share(face, 3) > MAX_STRAY:
            raise PitwiError(f"found no face of nine stickers in the photo of {name}: show it whole, from the front")
        row, column = WIDE_NET[name]
        net[row * FACE : (row + 1) * FACE, column * FACE : (column + 1) * FACE] = face
    return net, net_boxes(WIDE_NET, (0, 0, 4 * FACE, 3 * FACE), INSET)


def _check_size(faces: Sequence[Pixels]) -> None:
    """Refuse faces that another number of stickers explains far better than nine do."""
    if sum(map(split_stickers, faces)) <= MAX_SPLIT:
        return
    stray = np.mean([stray_share(face, 3) for face in faces])
    for count in OTHER_SIZES:
        if np.mean([stray_share(face, count) for face in faces]) < stray / 4:
            raise _other_size(count)


def _other_size(count: int) -> PitwiError:
    return PitwiError(f"this is not a 3x3 cube: its faces have {count}x{count} stickers")
