"""Finding the stickers in a picture of a net, or in six photos of faces."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.envs.cube.drawing import BACKGROUND, TALL_NET, WIDE_NET, face_boxes, net_boxes
from pitwi.errors import PitwiError
from pitwi.task import grid_boxes

PHOTO_ORDER = "URFDLB"
INSET = 0.2  # Only the middle of a sticker is read.
FACE = 192  # pixels that a photographed face is scaled to
NET_SEARCH, FACE_SEARCH = 480, 120  # pixels on the longer side while searching
PLAIN = 1.5  # grey levels a pixel: the mean slope within a sticker of one colour
CONTRAST = 16  # grey levels by which a net must differ from its background


def frame_net(picture: Pixels) -> tuple[Pixels, Ints]:
    """The picture and its (54, 4) boxes. The net is a cross on a plain ground, with B below D or right of R."""
    small, scale = _shrunk(picture, NET_SEARCH)
    ground = np.median(small[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)
    drawn = np.abs(small - ground).max(-1) > CONTRAST
    # The largest blot, with the gaps between stickers closed; or all that is drawn; or the whole picture.
    blots, _ = ndimage.label(ndimage.maximum_filter(drawn, max(small.shape) // 40 + 1))
    largest = drawn & (blots == np.bincount(blots[drawn], minlength=1).argmax())
    for part in (largest, drawn, np.ones_like(drawn)) if drawn.any() else ():
        rows, columns = ndimage.find_objects(part.astype(int))[0]
        area = np.array([columns.start, rows.start, columns.stop, rows.stop])
        for net, shape in ((TALL_NET, (4, 3)), (WIDE_NET, (3, 4))):
            width, height = (area[2:] - area[:2]) / shape[::-1]
            if min(width, height) < 6 or not 0.88 < width / height < 1.14:
                continue
            places = grid_boxes(shape, tuple(area)).reshape(*shape, 4)
            empty = [places[place] for place in np.ndindex(shape) if place not in net.values()]
            if max(drawn[top:bottom, left:right].mean() for left, top, right, bottom in empty) < 0.25:
                return picture, net_boxes(net, tuple(area / scale), INSET)
    raise PitwiError(
        "found no cube net: expected a cross of six faces on a plain ground, with U above F, L and R beside it, "
        "D below it, and B below D or right of R. For six photos of faces, use --faces"
    )


def frame_faces(photos: Sequence[Pixels]) -> tuple[Pixels, Ints]:
    """A net put together from photos of U, R, F, D, L and B, and its (54, 4) boxes.

    The four sides are photographed with U on top; U with F at the bottom; D with F at the top.
    """
    net = Image.new("RGB", (4 * FACE, 3 * FACE), (BACKGROUND,) * 3)
    for face, photo in zip(PHOTO_ORDER, photos, strict=True):
        row, column = WIDE_NET[face]
        net.paste(Image.fromarray(photo).resize((FACE, FACE), box=_find_face(photo)), (column * FACE, row * FACE))
    return np.asarray(net), net_boxes(WIDE_NET, (0, 0, *net.size), INSET)


def _find_face(photo: Pixels) -> tuple[float, float, float, float]:
    """The upright square whose nine stickers are plain inside and have edges between them."""
    small, scale = _shrunk(photo, FACE_SEARCH)
    height, width = small.shape[:2]
    if min(height, width) < 9:
        raise PitwiError(f"a photo of {photo.shape[1]}x{photo.shape[0]} pixels cannot show a face of nine stickers")
    edges = np.minimum(np.hypot(*np.gradient(small, axis=(0, 1))).max(-1), 30)
    whole = face_boxes((0, 0, width, height), INSET)
    if max(edges[top:bottom, left:right].mean() for left, top, right, bottom in whole) < PLAIN:
        return 0, 0, photo.shape[1], photo.shape[0]  # cropped to the face already
    best = (-np.inf, 0, 0, 0)
    for pitch in range(min(height, width) // 3, max(min(height, width) // 12, 2), -1):
        inner = max(int(pitch * 0.6), 1)
        inside = ndimage.uniform_filter(edges, inner)
        sticker = (ndimage.uniform_filter(edges, pitch) - 2 * inside) * pitch
        rows, columns = height - 3 * pitch + 1, width - 3 * pitch + 1
        corners = face_boxes((0, 0, 3 * pitch, 3 * pitch), 0)[:, :2] + pitch // 2
        nine = np.array([sticker[top : top + rows, left : left + columns] for left, top in corners])
        scores = nine.mean(0) + nine.min(0)
        top, left = np.unravel_index(scores.argmax(), scores.shape)
        if scores[top, left] > best[0] + 1e-6:
            best = (scores[top, left], int(left), int(top), 3 * pitch)
    _, left, top, side = best
    right, bottom = np.minimum(np.array([left + side, top + side]) / scale, photo.shape[1::-1]).tolist()
    return left / scale, top / scale, right, bottom


def _shrunk(picture: Pixels, longest: int) -> tuple[Floats, float]:
    """The picture with at most `longest` pixels a side, and the scale."""
    image = Image.fromarray(picture)
    image.thumbnail((longest, longest), Image.Resampling.BOX)
    return np.asarray(image, float), image.width / picture.shape[1]
