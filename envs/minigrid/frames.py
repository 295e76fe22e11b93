"""MiniGrid's frames in an episode: the agent's own view or the whole world, at any tile size."""

from functools import lru_cache
from math import gcd
from typing import NamedTuple

import numpy as np
from PIL import Image

from pitwi.arrays import UNKNOWN, Bools, Ints, Pixels
from pitwi.beliefs import Unreadable
from pitwi.envs.minigrid.exploring import ExploringRules
from pitwi.envs.minigrid.rules import AGENTS
from pitwi.envs.minigrid.sprites import HIGHLIGHT, TILE, minigrid_legend
from pitwi.envs.tiling import split_cells
from pitwi.planners.rules.explorer import Explorer
from pitwi.play.atlas import BLOCKED
from pitwi.play.following import Following
from pitwi.play.senses import Senses, with_pixel_match
from pitwi.task import Legend, Scene, Task, grid_boxes

MIN_TILE, MIN_CELLS = 4, 3
AGENT_ERROR = 25.0  # grey levels by which the agent may differ from its scaled sprite. A part of it differs by 40.
AGENT_RED = 100  # grey levels by which red exceeds green and blue in the middle of the agent, even when it is lit
TOLERANCE = 4.0  # grey levels by which MiniGrid's own cells may differ from their examples
LIT = 255 * HIGHLIGHT - 10  # No pixel of a cell in sight is darker than this.


class _Sighting(NamedTuple):
    error: float
    tile: int
    cell: int
    label: str


def watch(pixels: Pixels) -> Scene | Following | None:
    """Tell the kinds of frame apart by the agent, or give `None` for a picture that MiniGrid did not draw so.

    The tile size is the one at which a cell shows the agent. In its own view it points up from the middle of the
    bottom row, where a whole world has its wall.
    """
    height, width = pixels.shape[:2]
    tiles = [tile for tile in range(MIN_TILE, min(height, width) // MIN_CELLS + 1) if gcd(height, width) % tile == 0]
    found = min(filter(None, (_find_agent(pixels, tile) for tile in tiles)), default=None)
    if found is None or found.error > AGENT_ERROR:
        return None
    rows, columns = shape = height // found.tile, width // found.tile
    legend = _legend(_tiles(pixels, found.tile)[divmod(found.cell, columns)])
    if rows == columns and (found.cell, found.label) == (rows * columns - 1 - columns // 2, "agent up"):
        return Following(ViewCamera(legend, found.tile, rows), Explorer(ExploringRules))
    return Scene(pixels, Task(legend, grid_boxes(shape, (0, 0, width, height)), shape))


class ViewCamera:
    """The square ahead of the agent, turned so that it points up. Cells behind walls are drawn as unlit floor."""

    radius = 24  # the farthest from the start that MiniGrid's largest world reaches

    def __init__(self, legend: Legend, tile: int, side: int) -> None:
        self.legend, self.anchor, self._tile = legend, (side - 1, side // 2), tile
        self.lifetimes: dict[int, float] = {}

    def read(self, pixels: Pixels, senses: Senses) -> Ints:
        tiles = _tiles(pixels, self._tile)
        middles = tiles[:, :, self._tile // 2, self._tile // 2].astype(int)
        if (own := middles[self.anchor])[0] < own[1:].max() + AGENT_RED:
            raise Unreadable("the agent's red triangle is not at the bottom of it")
        highlighted = own.min() >= LIT
        shown = middles.min(-1) >= LIT * highlighted
        shown[self.anchor] = False  # The agent covers its cell, and shows there what it carries.
        view = np.full(shown.shape, UNKNOWN)
        labels = senses.name(self.legend, list(tiles[shown]))
        view[shown] = np.where(labels == UNKNOWN, BLOCKED, labels)
        return view if highlighted else np.where(self._in_sight(view), view, UNKNOWN)

    def _in_sight(self, view: Ints) -> Bools:
        """Without the highlight, only MiniGrid's rule of sight tells floor from what is hidden."""
        from minigrid.core.grid import Grid

        opaque = [at for at, name in enumerate(self.legend.names) if name.split()[0] in ("wall", "closed", "locked")]
        grid = Grid(*view.shape)
        for row, column in np.argwhere(np.isin(view, opaque)).tolist():
            grid.horz_wall(column, row, 1)
        return grid.process_vis(self.anchor[::-1]).T


def _legend(agent: Pixels) -> Legend:
    """Examples at the frame's own tile size, unless the agent's cell shows that the frame was scaled since.

    Small sprites lose their detail unless they are drawn at their size, and large ones take too long to draw.
    """
    if len(agent) <= TILE and (exact := _exact_legend(len(agent))).match and exact.match(agent) is not None:
        return exact
    return minigrid_legend()


@lru_cache(maxsize=8)
def _exact_legend(tile: int) -> Legend:
    return with_pixel_match(minigrid_legend(tile), TOLERANCE)


def _tiles(pixels: Pixels, tile: int) -> Pixels:
    """(rows, columns, tile, tile, 3)"""
    return split_cells(pixels, len(pixels) // tile, pixels.shape[1] // tile)


def _find_agent(pixels: Pixels, tile: int) -> _Sighting | None:
    tiles = _tiles(pixels, tile)
    middles = tiles[:, :, tile // 2, tile // 2].astype(int)
    red = middles[..., 0] > middles[..., 1:].max(-1) + AGENT_RED
    if not red.any():
        return None
    crops, labels = tiles[red].astype(np.float32), minigrid_legend().labels
    sightings = []
    for name, sprite in ((label.name, sprite) for label in labels if label.name in AGENTS for sprite in label.examples):
        scaled = np.asarray(Image.fromarray(sprite).resize((tile, tile), Image.Resampling.BOX))
        errors = np.sqrt(np.square(crops - scaled).mean((1, 2, 3)))
        sightings.append(_Sighting(float(errors.min()), tile, int(np.flatnonzero(red)[errors.argmin()]), name))
    return min(sightings)
