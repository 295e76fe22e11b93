"""A played episode as an animated GIF: each frame beside the agent's map, with its plan."""

import io
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from pitwi.arrays import UNKNOWN
from pitwi.envs.tiling import join_cells
from pitwi.errors import PitwiError
from pitwi.experiments.marked_files import check_output, picture_passes
from pitwi.experiments.run.replays import Moment, Recording
from pitwi.support.storage import write_atomically
from pitwi.task import Legend

MARK = b"pitwi play --record"
SIDE, CAPTION = 320, 18  # pixels
MAX_FRAMES = 400  # A longer episode is thinned evenly.
STEP_MS, END_MS = 120, 1500
UNSEEN, ROUTE = (38, 34, 52), (255, 214, 10)


class Film:
    """The file of `--record`. Its name is checked before the episode is played."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".gif" or path.is_dir():
            raise PitwiError(f"--record {path}: expected a file name that ends in .gif")
        check_output("--record", path, partial(picture_passes, _is_marked))
        self._path, self._recording = path, Recording(MAX_FRAMES)

    def add(self, moment: Moment) -> None:
        self._recording.add(moment._replace(frame=np.asarray(_fitted(Image.fromarray(moment.frame)))))

    def save(self, legend: Legend) -> None:
        moments = self._recording.moments()
        corners = np.array([[m.origin, np.add(m.origin, m.labels.shape)] for m in moments.values()])
        origin, shape = corners.min((0, 1)), np.ptp(corners, axis=(0, 1))
        cell = max(SIDE // int(shape.max()), 1)
        examples = [Image.fromarray(label.examples[0]) for label in legend.labels]
        sprites = np.array([each.resize((cell, cell), Image.Resampling.BOX) for each in examples])
        sprites = np.concatenate([sprites, np.full_like(sprites[:1], UNSEEN)])
        pages = [_page(step, moment, origin, shape, sprites) for step, moment in moments.items()]
        file, times = io.BytesIO(), [STEP_MS] * (len(pages) - 1) + [END_MS]
        pages[0].save(file, "GIF", save_all=True, append_images=pages[1:], duration=times, loop=0, comment=MARK)
        write_atomically(self._path, file.getvalue())


def _page(step: int, moment: Moment, origin: np.ndarray, shape: np.ndarray, sprites: np.ndarray) -> Image.Image:
    shift, cell = moment.origin - origin, sprites.shape[1]
    margins = np.stack([shift, shape - shift - moment.labels.shape], 1)
    tiles = sprites[np.pad(moment.labels, margins, constant_values=UNKNOWN)]
    page = Image.new("RGB", (2 * SIDE, SIDE + CAPTION), UNSEEN)
    page.paste(Image.fromarray(moment.frame))
    page.paste(Image.fromarray(join_cells(tiles)), (SIDE, 0))
    draw = ImageDraw.Draw(page)
    if moment.position:
        middles = (np.array([moment.position, *moment.route]) + shift + 0.5) * cell
        points = [(SIDE + x, y) for y, x in middles.tolist()]
        draw.line(points, ROUTE, width=2)
        draw.circle(points[0], max(cell / 5, 3), ROUTE, "black")
    words = [f"step {step}", moment.action or "end", f"{moment.reveals} reveals", moment.note]
    draw.text((4, SIDE + 3), "   ".join(words), "white")
    return page.quantize(method=Image.Quantize.FASTOCTREE)


def _fitted(picture: Image.Image) -> Image.Image:
    scale = SIDE / max(picture.size)
    size = max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)
    return picture.resize(size, Image.Resampling.NEAREST if scale > 1 else Image.Resampling.BOX)


def _is_marked(image: Image.Image) -> bool:
    return image.info.get("comment") == MARK
