"""Mazes as other programs draw them. Those named `dataset_*` need the package maze-dataset."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from maze_pictures import Maze, jpeg, random_maze
from PIL import Image
from scipy import ndimage


def _any_maze(rng: np.random.Generator, thin: bool, most: int = 30) -> tuple[Maze, str]:
    ends = rng.choice(["colours", "ink", "gaps"])
    return random_maze(rng, most, thin, ends == "gaps", ends != "colours"), ends


def _segments(maze: Maze) -> np.ndarray:
    """(walls, 2, 2): the x and y of both ends of each thin wall, in cells."""
    places = np.argwhere(maze.walls)[:, ::-1]
    places = places[places.sum(1) % 2 == 1]
    return np.stack([places // 2, (places + 1) // 2], axis=1)


def _rendered(rng: np.random.Generator, figure: Figure) -> Image.Image:
    FigureCanvasAgg(figure).draw()
    image = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
    return jpeg(image, int(rng.integers(70, 96))) if rng.random() < 0.3 else image


def plotted(rng: np.random.Generator) -> tuple[Image.Image, Maze]:
    """Matplotlib's lines, with any caps, perhaps a thick border, a grid, axes and a title."""
    maze, ends = _any_maze(rng, thin=True)
    rows, columns = np.array(maze.walls.shape) // 2
    figure = Figure((rng.uniform(5, 7),) * 2, dpi=int(rng.choice([100, 120])))
    axes, cell = figure.subplots(), 270 / max(rows, columns)
    width, segments = min(rng.uniform(0.8, 4), cell / 5), _segments(maze)
    border = ((segments == 0) | (segments == (columns, rows))).all(1).any(1)
    cap = rng.choice(["butt", "round", "projecting"])
    for chosen, factor in ((~border, 1), (border, rng.choice([1, 1, 2]))):
        line = np.pad(segments[chosen] * 1.0, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
        axes.plot(*line.T, "k", linewidth=width * factor, solid_capstyle=cap)
    colours = {"colours": "gr", "ink": "kk", "gaps": ""}[ends]
    for (row, column), colour in zip((maze.start, maze.goal), colours, strict=False):
        axes.plot(column / 2, row / 2, colour + rng.choice(list("o*s^X")), markersize=cell * rng.uniform(0.35, 0.55))
    axes.set(aspect="equal", title="Maze" * (rng.random() < 0.4))
    axes.invert_yaxis()
    if rng.random() < 0.4:
        axes.set(xticks=range(columns + 1), yticks=range(rows + 1))
        axes.grid(alpha=0.4, linewidth=0.6)
    axes.axis(rng.choice(["on", "off"]))
    return _rendered(rng, figure), maze


def shown(rng: np.random.Generator) -> tuple[Image.Image, Maze]:
    """Matplotlib's imshow of a maze of blocks, or of scattered obstacles without a border."""
    maze, ends = _any_maze(rng, thin=False)
    if rng.random() < 0.3:
        parts = ndimage.label(rng.random(rng.integers(8, 30, 2)) > 0.27)[0]
        free = np.argwhere(parts == np.bincount(parts[parts > 0]).argmax()).tolist()
        maze, ends = Maze(parts == 0, tuple(free[0]), tuple(free[-1])), "colours"
    figure = Figure((6, 6))
    axes, colours = figure.subplots(), rng.choice(["binary", "binary", "gray", "Blues", "viridis"])
    axes.imshow(maze.walls, cmap=colours, interpolation=rng.choice(["nearest", "antialiased"]))
    for (row, column), colour in zip(
        (maze.start, maze.goal), {"colours": "gr", "ink": "mm"}.get(ends, ""), strict=False
    ):
        axes.plot(column, row, colour + "o", markersize=220 / max(maze.walls.shape))
    if not maze.walls[0].all() and ends == "colours":
        axes.set(xticks=[], yticks=[])  # Only the frame shows where the obstacles' field ends.
    else:
        axes.axis(rng.choice(["on", "off"]))
    return _rendered(rng, figure), maze


STYLES = {style.__name__: style for style in (plotted, shown)}
