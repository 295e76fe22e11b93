"""Simulate photos of a cube's faces."""

import cv2
import numpy as np
from maze_pictures import camera, jpeg
from PIL import Image, ImageDraw, ImageFont

from pitwi.planners.cube.geometry import FACES, MOVES, turn

SCHEMES = np.array(  # red, orange, green, blue, yellow and white, as opposite faces
    [
        [(196, 30, 40), (255, 110, 10), (20, 158, 70), (15, 75, 186), (250, 215, 15), (238, 238, 238)],
        [(215, 35, 35), (250, 135, 30), (70, 205, 70), (30, 120, 225), (230, 235, 45), (240, 240, 232)],
        [(170, 20, 45), (235, 95, 25), (10, 125, 75), (10, 55, 145), (235, 195, 20), (220, 220, 215)],
    ]
)
PITCH = 100
TROUBLES = ("logo", "glare", "cast", "tilt")


def photograph_face(rng: np.random.Generator, colours: np.ndarray, style: dict, troubles: tuple) -> Image.Image:
    """A photo of a face with these (n, n, 3) colours."""
    side = PITCH * len(colours)
    face = Image.new("RGB", (side, side), (18, 18, 20))
    pen, gap = ImageDraw.Draw(face), style["gap"]
    for row, column in np.ndindex(colours.shape[:2]):
        box = (column * PITCH + gap, row * PITCH + gap, (column + 1) * PITCH - gap, (row + 1) * PITCH - gap)
        pen.rounded_rectangle(box, style["radius"], tuple(colours[row, column].tolist()))
    if "logo" in troubles and colours[1, 1].min() > 200:
        ink = ["black", "#1040c0", "#d02020"][rng.integers(3)]
        if rng.random() < 0.5:
            pen.text((side / 2, side / 2), "CUBE", ink, ImageFont.load_default(25), anchor="mm", stroke_width=1)
        else:
            pen.regular_polygon((side / 2, side / 2, int(rng.integers(18, 31))), 6, fill=ink)
    pixels, (y, x) = np.asarray(face, np.float32), np.mgrid[:side, :side] / side
    pixels = pixels * (1 + rng.uniform(-0.15, 0.15) * (x - 0.5) + rng.uniform(-0.15, 0.15) * (y - 0.5))[..., None]
    if "glare" in troubles and rng.random() < 0.6:
        spot = np.exp(-((x - rng.random()) ** 2 + (y - rng.random()) ** 2) / 2 / rng.uniform(0.04, 0.12) ** 2)
        pixels += (255 - pixels) * (rng.uniform(0.5, 1) * spot)[..., None]
    size, tilt = (480, 400), 20 * ("tilt" in troubles)
    photo = cv2.resize(rng.uniform(0, 70, (5, 6, 3)) + rng.uniform(20, 160), size, interpolation=cv2.INTER_CUBIC)
    transform = camera(rng, pixels.shape, size, tilt, tilt, rng.uniform(0.5, 0.95))
    cv2.warpPerspective(pixels, transform, size, photo, borderMode=cv2.BORDER_TRANSPARENT)
    if "cast" in troubles:
        photo *= rng.uniform(0.75, 1.05) * rng.uniform(0.8, 1.2, 3)
    photo = cv2.GaussianBlur(photo, (0, 0), rng.uniform(0.5, 1.5)) + rng.normal(0, 3, (*photo.shape[:2], 1))
    return jpeg(Image.fromarray(photo.clip(0, 255).astype(np.uint8)), 85)


def photograph_cube(rng: np.random.Generator, troubles: tuple) -> tuple[list[Image.Image], np.ndarray]:
    """Photos of U, R, F, D, L and B of a cube that is a few turns or many from solved, and its stickers."""
    labels = turn(np.arange(54) // 9, rng.choice(list(MOVES), rng.choice([3, 6, 25, 25])))
    colours = SCHEMES[rng.integers(len(SCHEMES))][labels].reshape(6, 9, 3)
    style = {"gap": int(rng.integers(2, 11)), "radius": int(rng.integers(2, 22))}
    faces = [colours[FACES.index(name)][:: -1 if name == "B" else 1].reshape(3, 3, 3) for name in "URFDLB"]
    return [photograph_face(rng, face, style, troubles) for face in faces], labels
