"""Straighten a photo of something flat and rectangular, such as a printed maze or a board."""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import Any

import cv2
import numpy as np

from pitwi.arrays import Floats, Pixels
from pitwi.task import Photo

SEARCH_SIDE = 1200  # pixels on the longer side while outlines are searched for
MAX_SIDE = 2000  # pixels on the longer side of the straightened rectangle: 10 for each of 200 cells
MAX_VIEWS = 4  # the subject, an inner outline of it, a frame and the sheet
OUTLINES = 5  # The longest connected edges are tried, alone and in pairs, as two gaps cut a maze's walls in two.
MIN_EDGE = 22  # grey levels of change within 3 pixels, in even light: above a camera's noise
MIN_AREA = 0.03  # share of the photo that a rectangle must cover
MIN_FILL = 0.93  # share of its quadrilateral that an outline's hull must fill; a disc fills 0.79
LIGHT_REACH = 0.17  # share of the side within which something white is expected: over one block of seven
DEEPEST_SHADE = 0.35  # share of the brightest light below which a region is dark in itself, and not in shade
MAX_CAST = 0.7  # share of its strongest channel that the light's weakest has at least
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


def straighten(picture: Pixels, margin: float = 0.2, even_light: bool = True) -> Iterator[tuple[Pixels, Photo]]:
    """Yield upright views of the rectangles in a photo, likeliest first, each with its way back to the photo.

    The side nearest the top stays on top. Proportions are those seen in the photo, so squares may come out oblong.

    Args:
        margin: how much of the surroundings to keep on each side, as a share of the rectangle's longer side.
        even_light: divide by the local white level, which removes shade and the light's colour.
    """
    small, scale = shrink(picture, SEARCH_SIDE)
    for found in islice(_distinct_quadrilaterals(small), MAX_VIEWS):
        corners = (found + 0.5) / scale - 0.5
        sides = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1)
        size = np.array([sides[::2].max(), sides[1::2].max()])
        size *= min(MAX_SIDE / size.max(), 1)
        border = margin * size.max()
        upright = (UNIT_SQUARE * size + border - 0.5).astype(np.float32)
        transform = np.asarray(cv2.getPerspectiveTransform(upright, corners.astype(np.float32)), float)
        view = warp(picture, transform, np.rint(size + 2 * border).astype(int).tolist())
        yield _evenly_lit(view, size.max()) if even_light else view, Photo(picture, transform)


def warp(picture: Pixels, transform: Floats, size: list[int]) -> Pixels:
    """The view of `size` (width, height) whose pixels `transform` takes to the picture's."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpPerspective(picture, transform, size, flags=flags, borderMode=cv2.BORDER_REPLICATE))


def shrink(picture: Pixels, longest: int) -> tuple[Pixels, float]:
    """The picture with at most `longest` pixels a side, and the scale."""
    scale = min(longest / max(picture.shape[:2]), 1)
    size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA)), scale


def _evenly_lit(picture: Pixels, side: float) -> Pixels:
    """The picture divided by its white level. A closing finds that level, as it keeps the edges of shadows."""
    small, scale = shrink(picture, 400)
    reach = int(LIGHT_REACH * side * scale) | 1
    small = np.asarray(cv2.blur(small, (2, 2)))
    light = cv2.morphologyEx(small.max(-1), cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    light = cv2.blur(np.maximum(light, int(DEEPEST_SHADE * light.max()) + 1), (3, 3))
    white = np.quantile((small / light[..., None])[::4, ::4], 0.9, axis=(0, 1))
    light = (light[..., None] * (white / (white.max() + 1e-9)).clip(MAX_CAST)).clip(1).astype(np.uint8)
    return np.asarray(cv2.divide(picture, cv2.resize(light, picture.shape[1::-1]), scale=245))


def _distinct_quadrilaterals(picture: Pixels) -> Iterator[Floats]:
    """Yield the quadrilaterals in even light, and then in the photo's own, in which a sheet stands out more."""
    seen: list[Floats] = []
    for even in (True, False):
        for corners in _quadrilaterals(_evenly_lit(picture, max(picture.shape)) if even else picture):
            if all(np.abs(corners - other).max() > 2 for other in seen):
                seen.append(corners)
                yield corners


def _quadrilaterals(picture: Pixels) -> list[Floats]:
    """The (4, 2) corners of each outline with four straight sides, clockwise from the top left, longest edges first."""
    smooth = cv2.GaussianBlur(picture, (0, 0), 0.8)
    change = cv2.morphologyEx(cv2.cvtColor(smooth, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    edges = change > max(MIN_EDGE, 0.35 * np.percentile(change[::3, ::3], 99))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(edges.astype(np.uint8))
    longest = np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:OUTLINES] + 1
    outlines = []
    for label in longest:
        contours, _ = cv2.findContours((labels == label).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        outlines.append(contours[0][:, 0].astype(np.float32))
    groups = [group for count in (1, 2) for group in combinations(range(len(outlines)), count)]
    fits = [(group, _fit(np.vstack([outlines[at] for at in group]), MIN_AREA * edges.size)) for group in groups]
    lengths = stats[longest, cv2.CC_STAT_AREA]
    ranked = [
        (lengths[list(group)].sum() / cv2.contourArea(corners.astype(np.float32)) ** 0.5, corners)
        for group, corners in fits
        if corners is not None
    ]
    return [corners for _, corners in sorted(ranked, key=lambda pair: -pair[0])]


def _fit(outline: Any, min_area: float) -> Floats | None:
    """The corners where lines through an outline's four sides meet, if it has four."""
    hull = cv2.convexHull(outline)
    if len(hull) < 4 or (area := cv2.contourArea(hull)) < min_area:
        return None
    rough = cv2.approxPolyN(hull, 4).reshape(-1, 2)
    if len(rough) != 4 or area < MIN_FILL * cv2.contourArea(rough):
        return None
    offsets = rough - rough.mean(0)
    rough = rough[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    along = np.roll(rough, -1, axis=0) - rough
    rough = np.roll(rough, -int((along[:, 0] / np.linalg.norm(along, axis=1)).argmax()), axis=0)
    points = np.column_stack([outline, np.ones(len(outline))])
    lines = []
    for begin, end in zip(rough, np.roll(rough, -1, axis=0), strict=True):
        line, length = np.cross([*begin, 1], [*end, 1]), np.linalg.norm(end - begin)
        line /= length
        # The hull rests on whatever juts out, so the line is drawn anew through the points nearest to it.
        for reach in (2.5, 1.5):
            near = outline[np.abs(points @ line) < reach]
            if len(near) < 0.25 * length:
                return None
            dx, dy, x, y = cv2.fitLine(near, cv2.DIST_HUBER, 0, 0.01, 0.001).ravel()
            line = np.array([-dy, dx, dy * x - dx * y], float)
        lines.append(line)
    meetings = np.cross(np.roll(lines, 1, axis=0), lines)
    if np.abs(meetings[:, 2]).min() < 0.5:  # sides that meet at under 30 degrees
        return None
    return meetings[:, :2] / meetings[:, 2:]
