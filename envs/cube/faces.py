"""Find a cube's face in a photo, and straighten it."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.envs.cube.drawing import face_boxes
from pitwi.errors import PitwiError
from pitwi.perception.straighten import shrink, straighten, warp

FACE = 192  # pixels that a photographed face is scaled to
INSET = 0.2  # Only the middle of a sticker is read.
STICKER_SEARCH, SQUARE_SEARCH = 400, 120  # pixels on the longer side while searching
EDGE_LEVELS = (8, 14, 28, 56)  # changes within 3 pixels that bound a sticker: for faint gaps, up to noise and glare
STICKER_SIDES = (1 / 30, 1 / 1.9)  # shares of the photo's shorter side
MIN_FILL = 0.72  # share of its rectangle that a sticker fills; a round one fills 0.79
MIN_SOLID = 0.7  # share of its convex hull that it fills. The star between four rounded stickers fills about half.
MAX_ASPECT = 1.5  # of a sticker seen at a slant
PITCHES = (0.85, 2)  # the distance between neighbouring stickers, in their sides
SIZE_SLACK, PITCH_SLACK = 0.3, 0.22  # by which perspective changes the log of a side, and a distance as a share
PLACE_SLACK = 0.2  # pitches by which a sticker may lie off the lattice
SEEDS = 12  # patches with most neighbours from which a lattice is grown: a few more than a face has
MIN_COUNTED = 0.75  # share of a lattice's places that must be filled for its size to count
MAX_EDGE = 30  # grey levels a pixel: the cap keeps one strong edge from outweighing the faint gaps
MIN_STICKERS = 6  # of the nine, from which a face is placed; neighbours of one colour may merge
STRAY = 40  # grey levels from a sticker's median at which a pixel is no part of it
PLAIN = 0.01  # share of stray pixels below which a face is surely well placed


def find_face(photo: Pixels) -> tuple[Pixels, int | None]:
    """The face, upright and `FACE` pixels wide, and the stickers a side if they could be counted."""
    if min(photo.shape[:2]) < 9:
        raise PitwiError(f"a photo of {photo.shape[1]}x{photo.shape[0]} pixels cannot show a face of nine stickers")
    small = shrink(photo, STICKER_SEARCH)[0]
    places, centres = max((_lattice(_stickers(small, level)) for level in EDGE_LEVELS), key=lambda found: len(found[0]))
    rows, columns = (np.ptp(places, axis=0) + 1).tolist() if len(places) else (0, 0)
    count = rows if rows == columns > 1 and len(places) > MIN_COUNTED * rows**2 else None
    # Something square in the background may have joined the lattice, so the fullest three by three is taken.
    windows = [places - corner for corner in product(range(rows - 2), range(columns - 2))]
    for window in sorted(windows, key=lambda window: -((window >= 0) & (window < 3)).all(1).sum())[:1]:
        within = ((window >= 0) & (window < 3)).all(1)
        if within.sum() >= MIN_STICKERS and np.ptp(window[within], axis=0).min() == 2:
            transform = cv2.findHomography((window[within] + 0.5) * FACE / 3 - 0.5, centres[within])[0]
            if transform is not None:
                return warp(small, np.asarray(transform, float), [FACE, FACE]), count
    faces = []
    for view in _squares(small):
        faces.append(np.asarray(cv2.resize(view, (FACE, FACE), interpolation=cv2.INTER_AREA), np.uint8))
        if stray_share(faces[-1], 3) < PLAIN:
            break
    return min(faces, key=lambda face: stray_share(face, 3)), count


def stray_share(face: Pixels, count: int) -> float:
    """The share of pixels that differ from their sticker's colour, if a face has `count` stickers a side."""
    stickers = _middles(face, count)
    return float((np.abs(stickers - np.median(stickers, (1, 3), keepdims=True)).max(-1) > STRAY).mean())


def split_stickers(face: Pixels) -> int:
    """How many of nine stickers a sharp edge runs right through, which neither glare nor a glint does."""
    stickers = _middles(face, 3).astype(int)
    down = (np.abs(stickers[:, 1:] - stickers[:, :-1]).max((1, 4)) > STRAY).all(2)
    across = (np.abs(stickers[:, :, :, 1:] - stickers[:, :, :, :-1]).max((3, 4)) > STRAY).all(1)
    return int((down | across).sum())


def _middles(face: Pixels, count: int, pitch: int = 20) -> Pixels:
    """(count, pixels, count, pixels, 3): the parts of a face's stickers that are read."""
    inner = slice(round(INSET * pitch), pitch - round(INSET * pitch))
    scaled = np.asarray(cv2.resize(face, (count * pitch,) * 2, interpolation=cv2.INTER_AREA), np.uint8)
    return scaled.reshape(count, pitch, count, pitch, 3)[:, inner, :, inner]


def _stickers(photo: Pixels, level: int) -> Floats:
    """(patches, 3): the x, y and side of each plain patch that is roughly square."""
    change = cv2.morphologyEx(cv2.GaussianBlur(photo, (0, 0), 1), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    outlines, tree = cv2.findContours((change.max(-1) < level).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    found = []
    for outline, (*_, parent) in zip(outlines, tree[0] if outlines else (), strict=True):
        area = cv2.contourArea(hull := cv2.convexHull(outline))
        if parent < 0 and STICKER_SIDES[0] < area**0.5 / min(photo.shape[:2]) < STICKER_SIDES[1]:
            middle, sides, _ = cv2.minAreaRect(hull)
            solid = cv2.contourArea(outline) > MIN_SOLID * area
            if solid and area > MIN_FILL * sides[0] * sides[1] and max(sides) < MAX_ASPECT * min(sides):
                found.append((*middle, area**0.5))
    return np.reshape(found, (-1, 3))


def _lattice(patches: Floats) -> tuple[Ints, Floats]:
    """The most patches of one size that lie side by side: their columns and rows from 0, and their middles."""
    offsets, sides = patches[:, :2] - patches[:, None, :2], patches[:, 2]
    distances = np.linalg.norm(offsets, axis=-1)
    alike = np.abs(np.log(sides / sides[:, None])) < SIZE_SLACK
    beside = alike & (distances > PITCHES[0] * sides) & (distances < PITCHES[1] * sides)
    best: dict[int, tuple[int, int]] = {}
    for seed in np.argsort(-beside.sum(1))[:SEEDS]:
        nearest = distances[seed][beside[seed]].min(initial=np.inf)
        steps = offsets[beside & alike[seed] & (np.abs(distances / nearest - 1) < PITCH_SLACK)]
        right, down = steps[steps[:, 0] > np.abs(steps[:, 1])], steps[steps[:, 1] > np.abs(steps[:, 0])]
        if not (len(right) and len(down)):
            continue
        moves = offsets @ np.linalg.pinv([np.median(right, axis=0), np.median(down, axis=0)])
        linked = alike & (np.abs(moves - np.rint(moves)).max(-1) < PLACE_SLACK) & (np.abs(moves).max(-1) < 1.5)
        places, queue = {seed: (0, 0)}, [seed]
        for patch in queue:
            for other in np.flatnonzero(linked[patch]):
                place = tuple((places[patch] + np.rint(moves[patch, other]).astype(int)).tolist())
                if other not in places and place not in places.values():
                    places[other] = place
                    queue.append(other)
        best = max(best, places, key=len)
    found = np.array(list(best.values()), int).reshape(-1, 2)
    return found - found.min(0, initial=0), patches[list(best), :2]


def _squares(photo: Pixels) -> Iterator[Pixels]:
    """Yield what may be a face whose stickers run into each other: all the photo, an upright square, an outline."""
    yield photo
    small, scale = shrink(photo, SQUARE_SEARCH)
    left, top, side = np.rint(np.array(_upright_square(small)) / scale).astype(int)
    yield photo[top : top + side, left : left + side]
    for view, _ in straighten(photo, margin=0, even_light=False):
        yield view


def _upright_square(photo: Pixels) -> tuple[int, int, int]:
    """The left, top and side of the square whose nine stickers are plain inside and have edges between them."""
    height, width = photo.shape[:2]
    best = (-np.inf, 0, 0, max(height, width))
    if min(height, width) < 9:
        return best[1:]
    edges = np.minimum(np.hypot(*np.gradient(photo.astype(float), axis=(0, 1))).max(-1), MAX_EDGE)
    for pitch in range(min(height, width) // 3, max(min(height, width) // 12, 2), -1):
        inner = max(int(pitch * (1 - 2 * INSET)), 1)
        sticker = (cv2.blur(edges, (pitch, pitch)) - 2 * cv2.blur(edges, (inner, inner))) * pitch
        rows, columns = height - 3 * pitch + 1, width - 3 * pitch + 1
        corners = face_boxes((0, 0, 3 * pitch, 3 * pitch), 0)[:, :2] + pitch // 2
        nine = np.array([sticker[top : top + rows, left : left + columns] for left, top in corners])
        scores = nine.mean(0) + nine.min(0)
        top, left = np.unravel_index(scores.argmax(), scores.shape)
        if scores[top, left] > best[0] + 1e-6:
            best = (scores[top, left], int(left), int(top), 3 * pitch)
    return best[1:]
