"""Mazes as other programs draw them. Those named `dataset_*` need the package maze-dataset."""

import random
from functools import partial

import cv2
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from maze_pictures import COLOURS, GREENS, REDS, Maze, jpeg, random_maze, saved
from PIL import Image, ImageDraw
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


def _generated(rng: np.random.Generator, stride: int) -> tuple:
    """A solved maze of maze-dataset's, and the same as a `Maze`."""
    from maze_dataset import SolvedMaze
    from maze_dataset.generation import LatticeMazeGenerators as Generators

    random.seed(seed := int(rng.integers(2**31)))
    np.random.seed(seed)  # maze-dataset draws from the global generators.
    side = int(rng.integers(3, 21))
    generate = [Generators.gen_dfs, Generators.gen_wilson, partial(Generators.gen_dfs_percolation, p=0.1)]
    lattice = generate[rng.integers(3)](np.array([side, side]))
    start, goal = (divmod(int(cell), side) for cell in rng.choice(side**2, 2, replace=False))
    solved = SolvedMaze.from_lattice_maze(lattice, lattice.find_shortest_path(start, goal))
    ends = ((2 * row + 1, 2 * column + 1) for row, column in (start, goal))
    return solved, Maze(~lattice.as_pixels().any(-1), *ends, stride)


def dataset_pixels(rng: np.random.Generator) -> tuple[Image.Image, Maze]:
    """maze-dataset's `as_pixels`, at one pixel a block or enlarged, at times with its solution."""
    from maze_dataset import TargetedLatticeMaze

    solved, maze = _generated(rng, 1)
    unsolved = TargetedLatticeMaze.from_lattice_maze(solved, solved.start_pos, solved.end_pos)
    image = Image.fromarray((solved if rng.random() < 0.2 else unsolved).as_pixels())
    side = int(rng.choice([image.width, 4 * image.width, 16 * image.width, 224, 512]))
    image = image.resize((side, side), Image.Resampling.NEAREST)
    return jpeg(image, 85) if side == 512 and rng.random() < 0.5 else image, maze


def dataset_plot(rng: np.random.Generator) -> tuple[Image.Image, Maze]:
    """maze-dataset's `MazePlot`, with or without axes, and with its ends marked."""
    from maze_dataset import LatticeMaze
    from maze_dataset.plotting import MazePlot

    solved, maze = _generated(rng, 2)
    plot, figure = MazePlot(LatticeMaze(connection_list=solved.connection_list)), Figure()
    for cell, colour in ((solved.start_pos, "green"), (solved.end_pos, "red")):
        plot.mark_coords([cell], marker="o", color=colour, ms=130 / solved.grid_n)
    plot.plot(fig_ax=(figure, figure.subplots()), plain=rng.random() < 0.5)
    return _rendered(rng, figure), maze


def worksheet(rng: np.random.Generator) -> tuple[Image.Image, Maze]:
    """OpenCV's smooth lines between pixels on a page with text, with arrows at the gaps or rings for marks."""
    maze, ends = _any_maze(rng, thin=True)
    cells = np.array(maze.walls.shape[::-1]) // 2
    pitch, corner = rng.uniform(450, 640) / cells.max(), np.array([rng.uniform(70, 90), rng.uniform(150, 190)])
    page, ink = np.full((950, 820, 3), 255, np.uint8), [(0, 0, 0), (60, 60, 60), (90, 30, 120)][rng.integers(3)]
    width = int(rng.integers(1, max(pitch / 7, 2)))
    lines = np.rint((corner + pitch * _segments(maze)) * 16).astype(np.int32)
    cv2.polylines(page, list(lines), False, ink, width, cv2.LINE_AA, shift=4)
    for text, y in (("Name: ________   Date: ____", 40), ("Help the mouse find the cheese!", 80), ("Page 7", 930)):
        cv2.putText(page, text, (70, y), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 1, cv2.LINE_AA)
    colours = [(0, 160, 60), (220, 30, 30)] if ends == "colours" else [ink, ink]
    for (row, column), colour in zip((maze.start, maze.goal), colours, strict=True):
        middle = corner + pitch * np.array([column, row]) / 2
        if ends != "gaps":
            cv2.circle(
                page, np.rint(middle).astype(int).tolist(), round(pitch / 4), colour, 2 + width // 2, cv2.LINE_AA
            )
            continue
        edges = (
            (row == 1, -1, 0),
            (column == 1, 0, -1),
            (row // 2 == cells[1] - 1, 1, 0),
            (column // 2 == cells[0] - 1, 0, 1),
        )
        out = np.array(next((x, y) for on, y, x in edges if on and not maze.walls[row + y, column + x]))
        tail, tip = (np.rint(middle + out * (pitch / 2 + away)).astype(int).tolist() for away in (45, 10))
        cv2.arrowedLine(page, tail, tip, ink, 2, cv2.LINE_AA, tipLength=0.3)
    return saved(rng, Image.fromarray(page)), maze


def game(rng: np.random.Generator) -> tuple[Image.Image, Maze]:
    """A pygame window: coloured tiles with seams, under a bar with the score."""
    import pygame

    maze, ends = _any_maze(rng, thin=False, most=20)
    side, bar = int(rng.integers(400, 800)) // max(maze.walls.shape), int(rng.choice([0, 40]))
    themes = [("gray10", "royalblue"), ("ivory", "saddlebrown"), ("lightgray", "gray20"), ("khaki", "darkslategray")]
    floor, wall = map(pygame.Color, themes[rng.integers(len(themes))])
    window = pygame.Surface((side * maze.walls.shape[1], side * maze.walls.shape[0] + bar))
    window.fill("gray35")
    seams = rng.random() < 0.5
    for (row, column), is_wall in np.ndenumerate(maze.walls):
        tile, colour = (column * side, row * side + bar, side, side), wall if is_wall else floor
        pygame.draw.rect(window, colour, tile)
        if seams:
            pygame.draw.rect(window, colour.lerp("gray50", 0.25), tile, 1)
    colours = {"colours": ("limegreen", "crimson"), "ink": ("magenta", "darkorange"), "gaps": ()}[ends]
    for (row, column), colour in zip((maze.start, maze.goal), colours, strict=False):
        tile = pygame.Rect(column * side, row * side + bar, side, side).scale_by(0.75)
        pygame.draw.rect(window, colour, tile, border_radius=side // 4)
    pixels = pygame.surfarray.array3d(window).swapaxes(0, 1).copy()
    if bar:
        cv2.putText(pixels, "Score 120", (8, 27), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 2)
    return saved(rng, Image.fromarray(pixels)), maze


def with_filled_ends(maze: Maze, floor, walls, ends, width: int, pitch: int = 30) -> Image.Image:
    """As programs draw it that fill whole cells and then stroke the walls: an end reaches into its openings."""
    image = Image.new("RGB", [side // 2 * pitch + 40 for side in maze.walls.shape[::-1]], floor)
    pen = ImageDraw.Draw(image)

    def box(row, column, reach, grow):
        x, y = 20 + column * pitch / 2, 20 + row * pitch / 2
        across, down = (reach * (at % 2) + grow for at in (column, row))
        return x - across, y - down, x + across - 1, y + down - 1

    for place, colour in zip((maze.start, maze.goal), ends, strict=True):
        pen.rectangle(box(*place, pitch / 2, 0), colour)
    for place in np.argwhere(maze.walls).tolist():
        pen.rectangle(box(*place, pitch / 2, width / 2), walls)
    return image


def filled(rng: np.random.Generator) -> tuple[Image.Image, Maze]:
    """Thin walls, with a green and a red cell."""
    maze, pitch = random_maze(rng, 30, thin=True, gaps=False, ordered=False), 2 * int(rng.integers(7, 24))
    floor, walls = COLOURS[rng.integers(len(COLOURS))]
    width = int(rng.choice([2, 2, 4, pitch // 8 * 2]))
    return saved(rng, with_filled_ends(maze, floor, walls, (rng.choice(GREENS), rng.choice(REDS)), width, pitch)), maze


def with_seams(maze: Maze, floor, walls, seams, pitch: int, width: int = 2) -> Image.Image:
    """Blocks that are drawn one by one on a ground of another colour, with a green and a red one."""
    rows, columns = maze.walls.shape
    image = Image.new("RGB", (columns * pitch + width, rows * pitch + width), seams)
    pen, ends = ImageDraw.Draw(image), {maze.start: GREENS[0], maze.goal: REDS[0]}
    for (row, column), is_wall in np.ndenumerate(maze.walls):
        box = column * pitch + width, row * pitch + width, (column + 1) * pitch - 1, (row + 1) * pitch - 1
        pen.rectangle(box, ends.get((row, column), walls if is_wall else floor))
    return image


def seamed(rng: np.random.Generator) -> tuple[Image.Image, Maze]:
    """Blocks with seams in the floor's colour, in the walls' or in grey."""
    maze = random_maze(rng, 20, thin=False, gaps=False, ordered=False)
    floor, walls = COLOURS[rng.integers(len(COLOURS))]
    seams, pitch = rng.choice([floor, walls, "darkgrey"]), int(rng.integers(14, 30))
    return saved(rng, with_seams(maze, floor, walls, seams, pitch, int(rng.integers(1, 4)))), maze


STYLES = {
    style.__name__: style for style in (plotted, shown, dataset_pixels, dataset_plot, worksheet, game, filled, seamed)
}
