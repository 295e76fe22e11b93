"""Generate mazes, draw them in many styles, and simulate phone photos of the drawings."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

STEPS = {"left": (0, -1), "down": (1, 0), "right": (0, 1), "up": (-1, 0)}
COLOURS = [  # floor and wall
    *[("white", "black")] * 4,
    *[("black", "white")] * 2,
    ("#fdf6e3", "#073642"),
    ("#1e1e2e", "#cdd6f4"),
    ("white", "#1f3a93"),
    ("#eeeeee", "#555555"),
    ("#f5deb3", "#5b3a1a"),
    ("#101030", "#50c8ff"),
]
GREENS, REDS = ["#00ff00", "#008000", "#2ecc71", "#4caf50"], ["#ff0000", "#c0392b", "#e74c3c", "#b00020"]


@dataclass
class Maze:
    """Walls as (2 rows + 1, 2 columns + 1) blocks, and the two ends among them."""

    walls: np.ndarray
    start: tuple[int, int]
    goal: tuple[int, int]
    stride: int = 1
    """2 if it is drawn with thin walls, so that a step crosses two blocks."""

    def shortest(self) -> int:
        """The number of steps in a shortest path."""
        index, free = np.arange(self.walls.size).reshape(self.walls.shape), ~self.walls
        down, right = free[1:] & free[:-1], free[:, 1:] & free[:, :-1]
        links = np.append(index[:-1][down], index[:, :-1][right]), np.append(index[1:][down], index[:, 1:][right])
        graph = coo_array((np.ones(len(links[0])), links), shape=(index.size,) * 2).tocsr()
        parents, at, steps = breadth_first_order(graph, index[self.start], False)[1], index[self.goal], 0
        while at != index[self.start]:
            at, steps = parents[at], steps + 1
        return steps // self.stride

    def is_solved_by(self, plan: list[str]) -> bool:
        """Whether a plan is a shortest path from the start to the goal."""
        moves = np.repeat(np.reshape([STEPS[step] for step in plan], (-1, 2)), self.stride, axis=0).astype(int)
        walk = np.cumsum([self.start, *moves], axis=0)
        if (walk < 0).any() or (walk >= self.walls.shape).any() or self.walls[tuple(walk.T)].any():
            return False
        return tuple(walk[-1]) == self.goal and len(plan) == self.shortest()


def carve(rng: np.random.Generator, rows: int, columns: int, loops: float = 0) -> np.ndarray:
    """The walls of a random spanning tree, or with small mazes at times a depth-first one, less a share `loops`."""
    walls = np.ones((2 * rows + 1, 2 * columns + 1), bool)
    walls[1::2, 1::2] = False
    if rows * columns < 3000 and rng.random() < 0.5:
        stack, seen = [(0, 0)], {(0, 0)}
        while stack:
            row, column = stack[-1]
            beside = [(row + down, column + right) for down, right in STEPS.values()]
            if fresh := [at for at in beside if at not in seen and 0 <= at[0] < rows and 0 <= at[1] < columns]:
                stack.append(fresh[rng.integers(len(fresh))])
                seen.add(stack[-1])
                walls[row + stack[-1][0] + 1, column + stack[-1][1] + 1] = False
            else:
                stack.pop()
    else:
        index = np.arange(rows * columns).reshape(rows, columns)
        links = np.append(index[:-1], index[:, :-1]), np.append(index[1:], index[:, 1:])
        tree = minimum_spanning_tree(coo_array((1 + rng.random(len(links[0])), links), shape=(index.size,) * 2))
        one, other = tree.nonzero()
        walls[one // columns + other // columns + 1, one % columns + other % columns + 1] = False
    between = np.add.outer(np.arange(2 * rows - 1), np.arange(2 * columns - 1)) % 2 == 1
    walls[1:-1, 1:-1] &= ~(between & (rng.random(between.shape) < loops))
    return walls


def random_maze(rng: np.random.Generator, most: int, thin: bool, gaps: bool, ordered: bool) -> Maze:
    """A maze with two ends, in its cells or at gaps. If `ordered`, the start is the one nearer the top left."""
    rows = int(np.exp(rng.uniform(np.log(3), np.log(most + 1))))
    columns = rows if rng.random() < 0.5 else int(np.clip(rows * rng.uniform(0.6, 1.6), 3, most))
    walls = carve(rng, rows, columns, rng.choice([0, 0, 0.1]))
    while True:
        ends = 2 * rng.integers((rows, columns), size=(2, 2)) + 1
        if rng.random() < 0.4:
            ends = np.array([[1, 1], [2 * rows - 1, 2 * columns - 1]])
        openings = ends.copy()
        if gaps:
            axis = rng.integers(2)
            openings[:, axis] = 0, walls.shape[axis] - 1
            ends[:, axis] = (1, walls.shape[axis] - 2) if thin else openings[:, axis]
        far, steps = np.hypot(*ends.T), ends.sum(1)
        if (far[1] - far[0]) * (steps[1] - steps[0]) > 0:  # "Nearer" means the same by either measure.
            break
    walls[tuple(openings.T)] = False
    start, goal = ends[np.argsort(far) if ordered else rng.permutation(2)].tolist()
    return Maze(walls, tuple(start), tuple(goal), 2 if thin else 1)


def draw(rng: np.random.Generator, most: int = 40, printed: bool = False) -> tuple[Image.Image, Maze]:
    """A maze of up to `most` cells a side, in a random style of lines or blocks."""
    thin, ends = rng.random() < 0.55, rng.choice(["colours", "colours", "ink", "gaps", "gaps", "tinted"])
    maze = random_maze(rng, most, thin, ends == "gaps", ends != "colours")
    floor, wall = COLOURS[0 if printed and rng.random() < 0.7 else rng.integers(len(COLOURS))]
    rows, columns = (side // 2 for side in maze.walls.shape)
    pitch = int(np.clip(rng.uniform(350, 900) / max(rows, columns), 14, 120)) // 2 * 2
    width = (
        max(round(pitch * rng.uniform(0.06 if printed else 0.02, 0.28)), 2 if printed else 1) if thin else pitch // 2
    )
    margin = int(rng.choice([0, 4, 20, 60])) + 50 * printed
    ground = rng.choice([floor, floor, floor, "white", wall]) if not printed else "white"
    ys, xs = (margin + np.cumsum([0, *[width, pitch - width] * count, width]) for count in (rows, columns))
    captioned = margin >= 50 and rng.random() < 0.6
    image = Image.new("RGB", (xs[-1] + margin, ys[-1] + margin), ground)
    pen = ImageDraw.Draw(image)
    pen.rectangle((xs[0], ys[0], xs[-1] - 1, ys[-1] - 1), floor)
    if rng.random() < 0.3:
        faint = np.average([Image.new("RGB", (1, 1), name).getpixel((0, 0)) for name in (floor, wall)], 0, [6, 1])
        for x in xs[:-1:2] + width // 2 if thin else xs[:-1]:
            pen.line((x, ys[0], x, ys[-1] - 1), tuple(faint.astype(int)))
        for y in ys[:-1:2] + width // 2 if thin else ys[:-1]:
            pen.line((xs[0], y, xs[-1] - 1, y), tuple(faint.astype(int)))
    touched = np.pad(maze.walls, 1)
    lone = ~(touched[:-2, 1:-1] | touched[2:, 1:-1] | touched[1:-1, :-2] | touched[1:-1, 2:])
    for row, column in np.argwhere(maze.walls & ~(lone & thin)):
        pen.rectangle((xs[column], ys[row], xs[column + 1] - 1, ys[row + 1] - 1), wall)
    inks = {"colours": (rng.choice(GREENS), rng.choice(REDS)), "ink": (wall, wall), "tinted": ("#ff9800", "#b030d0")}
    shapes = rng.choice(["disc", "square", "star", "letter", "disc" if ends == "ink" else "fill"], 2)
    for (row, column), ink, shape, letter in zip(
        (maze.start, maze.goal), inks.get(ends, ()), shapes, "SE", strict=False
    ):
        _mark(
            pen, (xs[column], ys[row], xs[column + 1] - 1, ys[row + 1] - 1), ink, shape, letter, rng.uniform(0.5, 0.8)
        )
    text = floor if ground == wall else "black" if ground == "white" else wall
    if captioned:
        pen.text((margin, 12), f"Maze {rng.integers(1000)}: find the way", text, ImageFont.load_default(18))
    if margin >= 20 and rng.random() < 0.3:
        pen.rectangle((3, 3, image.width - 4, image.height - 4), outline=text, width=int(rng.integers(1, 4)))
    return image, maze


def _mark(pen: ImageDraw.ImageDraw, box: tuple, ink: str, shape: str, letter: str, size: float) -> None:
    middle, radius = np.add(box[:2], box[2:]) / 2, (box[2] - box[0]) * size / 2
    around = (*np.rint(middle - radius), *np.rint(middle + radius))
    if shape == "fill":
        pen.rectangle(box, ink)
    elif shape == "square":
        pen.rectangle(around, ink)
    elif shape == "disc" or radius < 6:
        pen.ellipse(around, ink)
    elif shape == "letter":
        pen.text(tuple(middle), letter, ink, ImageFont.load_default(2.4 * radius), anchor="mm", stroke_width=1)
    else:
        angles, radii = np.arange(10) * np.pi / 5, np.tile([radius, 0.45 * radius], 5)
        pen.polygon([*zip(middle[0] + radii * np.sin(angles), middle[1] - radii * np.cos(angles), strict=True)], ink)


def saved(rng: np.random.Generator, image: Image.Image) -> Image.Image:
    """The picture as it is passed around: perhaps scaled, and perhaps as a JPEG."""
    if rng.random() < 0.4:
        size = np.rint(np.array(image.size) * rng.uniform(0.75, 1.6)).astype(int).tolist()
        image = image.resize(size, rng.choice([Image.Resampling.BILINEAR, Image.Resampling.LANCZOS]))
    return jpeg(image, int(rng.integers(60, 96))) if rng.random() < 0.5 else image


def jpeg(image: Image.Image, quality: int) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


def camera(rng: np.random.Generator, shape: tuple, size: tuple, tilt: float, roll: float, fill: float) -> np.ndarray:
    """The homography from a flat picture to a photo of `size`, seen from up to `tilt` degrees off and turned."""
    towards = rng.uniform(0, 2 * np.pi)
    lean = cv2.Rodrigues(np.radians(rng.uniform(0, tilt)) * np.array([np.cos(towards), np.sin(towards), 0]))[0]
    turn = cv2.Rodrigues(np.array([0, 0, np.radians(rng.uniform(-roll, roll))]))[0]
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * shape[1::-1]
    placed = np.column_stack([corners - corners.mean(0), np.zeros(4)]) @ (turn @ lean).T
    seen = placed[:, :2] / (placed[:, 2:] + max(shape[:2]) * rng.uniform(1.3, 2.5))
    seen -= seen.min(0)
    seen *= fill * (size / seen.max(0)).min()
    seen += (size - seen.max(0)) * rng.uniform(0.2, 0.8, 2)
    return cv2.getPerspectiveTransform(corners.astype(np.float32), seen.astype(np.float32))


def photograph(rng: np.random.Generator, image: Image.Image) -> Image.Image:
    """A phone photo of a print on a table: tilted, in uneven and coloured light, blurred, noisy and compressed."""
    size = (1600, 1200) if image.width > image.height else (1200, 1600)
    print_ = np.asarray(image) * np.float32(rng.uniform(0.75, 0.9)) + np.float32(rng.uniform(10, 25))
    transform = camera(rng, print_.shape, size, 30, 15, rng.uniform(0.7, 0.98))
    grain = cv2.resize(rng.normal(0, 9, (rng.choice([6, 200]), 14)).astype(np.float32), size)
    photo = grain[..., None] + rng.uniform(40, 200) * rng.uniform(0.75, 1, 3).astype(np.float32)
    cv2.warpPerspective(print_, transform, size, photo, borderMode=cv2.BORDER_TRANSPARENT)
    y, x = np.mgrid[-1:1:60j, -1:1:60j]
    slope, edge = rng.uniform(-0.18, 0.18, 2), rng.normal(size=3)
    light = (0.85 + slope[0] * x + slope[1] * y) * (1 - rng.uniform(0, 0.15) * (x**2 + y**2))
    if rng.random() < 0.5:  # the shadow of a hand
        light *= 1 - rng.uniform(0.15, 0.4) * (1 + np.tanh(8 * (edge[0] * x + edge[1] * y + edge[2] / 2))) / 2
    photo *= cv2.resize((light[..., None] * rng.uniform(0.85, 1.05, 3)).astype(np.float32), size)
    photo = cv2.GaussianBlur(photo, (0, 0), rng.uniform(0.5, 1.4))
    photo += rng.standard_normal((*photo.shape[:2], 1), np.float32) * np.float32(rng.uniform(1, 6))
    return jpeg(Image.fromarray(photo.clip(0, 255).astype(np.uint8)), int(rng.integers(70, 93)))
