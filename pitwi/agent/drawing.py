"""Draw a result over its picture."""

import numpy as np
from PIL import Image, ImageDraw

from pitwi.agent.agent import Result
from pitwi.arrays import UNKNOWN
from pitwi.domain import Domain

MIN_CELL = 16  # pixels: a picture with smaller cells is enlarged
MAX_SIDE = 4096  # pixels: a larger picture is reduced
SHADE = 0.55  # what is left of the brightness of all that was not revealed
REVEALED, UNREADABLE, PLAN, CASING = "#ffd21f", "#ff00c8", "#e0261c", "#ffffff"


def draw_result(result: Result, domain: Domain) -> Image.Image:
    """The picture with the plan as a line. Revealed cells are bright and framed, and the rest is shaded."""
    image, scale = _resized(result)
    world, boxes = result.world, np.rint(result.scene.task.boxes * scale).astype(int)
    cell = float(np.median((boxes[:, 2:] - boxes[:, :2]).min(1)))
    drawn = image.point(lambda value: int(value * SHADE))
    pen = ImageDraw.Draw(drawn)
    for variable in np.flatnonzero(world.looks).tolist():
        left, top, right, bottom = box = tuple(boxes[variable].tolist())
        drawn.paste(image.crop(box), box)
        colour, share = (UNREADABLE, 0.15) if world.revealed[variable] == UNKNOWN else (REVEALED, 0.04)
        frame = (left, top, max(right - 1, left), max(bottom - 1, top))
        pen.rectangle(frame, outline=colour, width=max(round(cell * share), 1))
    walk = boxes[domain.trace(world, result.plan)] if result.plan else boxes[:0]
    points = [(x, y) for x, y in ((walk[:, :2] + walk[:, 2:]) / 2).tolist()]
    for colour, share in ((CASING, 0.2), (PLAN, 0.11)) if points else ():
        pen.line(points, colour, max(round(cell * share), 1), joint="curve")
        pen.circle(points[0], cell * (share / 2 + 0.08), colour)
        x, y, reach = *points[-1], cell * (share / 2 + 0.08)
        pen.rectangle((x - reach, y - reach, x + reach, y + reach), colour)
    return drawn


def _resized(result: Result) -> tuple[Image.Image, float]:
    """The picture at a size where cells can be marked and that a viewer can open, and its scale."""
    pixels, boxes = result.scene.image, result.scene.task.boxes
    if (factor := max(pixels.shape) // (MAX_SIDE + 1) + 1) > 1:
        return Image.fromarray(pixels[::factor, ::factor]), 1 / factor
    cell = max(int(np.median(boxes[:, 2:] - boxes[:, :2])), 1)
    factor = min(-(-MIN_CELL // cell), MAX_SIDE // max(pixels.shape))
    size = (pixels.shape[1] * factor, pixels.shape[0] * factor)
    return Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST), factor
