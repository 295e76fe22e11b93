"""Draw a result over its picture."""

import numpy as np
from PIL import Image, ImageDraw

from pitwi.agent.agent import Result
from pitwi.arrays import UNKNOWN, Floats, Pixels
from pitwi.domain import Domain

MIN_CELL = 16  # pixels: a picture with smaller cells is enlarged
MAX_SIDE = 4096  # pixels: a larger picture is reduced
MIN_FRAMED = 4  # pixels: smaller cells are not framed when they are revealed, as the frames would hide the picture
SAMPLED_BOXES = 997  # from which the size of a cell is estimated, so that a large map takes no longer
SHADE = 0.55  # what is left of the brightness of all that is unknown
REVEALED, UNREADABLE, DOUBTFUL, PLAN, CASING = "#ffd21f", "#ff00c8", "#00c8ff", "#e0261c", "#ffffff"
CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]  # of a box, clockwise


def draw_result(result: Result, domain: Domain) -> Image.Image:
    """The picture, or the photo that it was straightened from, with the plan as a line.

    Revealed cells are framed in yellow, unreadable ones in magenta and those in doubt in blue. Cells that were not
    read, nor given, nor like one that was read, are shaded.
    """
    world, scene = result.world, result.scene
    boxes, transform = scene.task.boxes, scene.photo.transform if scene.photo else np.eye(3)
    sample = _moved(boxes[:: max(len(boxes) // SAMPLED_BOXES, 1)][:, CORNERS], transform)
    cell = max(float(np.quantile(np.linalg.norm(sample[:, 2] - sample[:, 0], axis=1), 0.9)) / 2**0.5, 1)
    image, scale = _resized(scene.photo.image if scene.photo else scene.image, cell)
    cell, transform = cell * scale, np.diag([scale, scale, 1]) @ transform
    drawn = _shaded(image, result, transform)
    pen = ImageDraw.Draw(drawn)
    looked = np.flatnonzero(world.looks)
    for variables, colour, share in (
        (looked if cell >= MIN_FRAMED else looked[:0], REVEALED, 0.04),
        (looked[world.revealed[looked] == UNKNOWN], UNREADABLE, 0.15),
        (np.asarray(result.doubtful, int), DOUBTFUL, 0.15),
    ):
        width = max(round(cell * share), 1)
        corners = _moved(boxes[variables][:, CORNERS], transform) - 0.5
        corners += np.sign(corners.mean(1, keepdims=True) - corners) * width / 2
        for outline in np.rint(corners[:, [0, 1, 2, 3, 0, 1]]).reshape(-1, 12).tolist():
            pen.line(outline, colour, width, joint="curve")
    walk = boxes[domain.trace(world, result.plan)] if result.plan else boxes[:0]
    points = _moved((walk[:, :2] + walk[:, 2:]) / 2, transform)
    # A box may be only the middle of its cell, so a step's length says better how wide the line can be.
    _draw_walk(pen, points, max(cell, float(np.hypot(*(points[1] - points[0]))) if len(points) > 1 else 0))
    return drawn


def _moved(points: np.ndarray, transform: Floats) -> Floats:
    """(..., 2): points under a homography."""
    moved = points @ transform[:, :2].T + transform[:, 2]
    return moved[..., :2] / moved[..., 2:]


def _resized(pixels: Pixels, cell: float) -> tuple[Image.Image, float]:
    """The picture at a size where cells can be marked and that a viewer can open, and its scale."""
    if (factor := max(pixels.shape) // (MAX_SIDE + 1) + 1) > 1:
        return Image.fromarray(pixels).reduce(factor), 1 / factor
    factor = min(-(-MIN_CELL // round(cell)), MAX_SIDE // max(pixels.shape))
    size = (pixels.shape[1] * factor, pixels.shape[0] * factor)
    return Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST), factor


def _shaded(image: Image.Image, result: Result, transform: Floats) -> Image.Image:
    """The picture with the variables darkened of which nothing is known."""
    world = result.world
    unknown = result.scene.task.boxes[(world.revealed == UNKNOWN) & (world.looks == 0)]
    mask = Image.new("L", image.size)
    pen = ImageDraw.Draw(mask)
    corners = _moved(unknown[:, CORNERS], transform) - 0.5
    corners += np.sign(corners.mean(1, keepdims=True) - corners) / 2
    for outline in np.rint(corners).reshape(-1, 8):
        pen.polygon(outline.tolist(), round(255 * (1 - SHADE)))
    image.paste(0, mask=mask)
    return image


def _draw_walk(pen: ImageDraw.ImageDraw, points: Floats, cell: float) -> None:
    """A line through the points, from a disc to a square."""
    for colour, share in ((CASING, 0.2), (PLAN, 0.11)) if len(points) else ():
        width, reach = max(round(cell * share), 2), max(cell * (share / 2 + 0.08), 3)
        pen.line(points.ravel().tolist(), colour, width, joint="curve" if width > 4 else None)
        pen.circle(points[0].tolist(), reach, colour)
        pen.rectangle([*(points[-1] - reach), *(points[-1] + reach)], colour)
