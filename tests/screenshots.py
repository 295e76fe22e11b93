"""Tile maps drawn in several styles, and the things that happen to screenshots."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from pitwi import Label, Legend

NAMES = {".": "floor", "#": "wall", "S": "player", "G": "exit"}
STYLES = ("flat", "marks", "bricks", "speckled")
ALTERATIONS = ("frame", "spikes", "coin", "shade")


def sprites(style, size=24):
    """A sprite for each letter. Only `flat` and `marks` have no texture, and none has a border."""
    rng = np.random.default_rng(1)
    colours = {".": (255, 255, 255), "#": (0, 0, 0), "S": (30, 170, 60), "G": (220, 40, 40)}
    if style != "flat":
        colours |= {".": (214, 200, 160), "#": (110, 70, 60)}
    drawn = {}
    for letter, colour in colours.items():
        image = Image.new("RGB", (size, size), colour if style == "flat" or letter == "#" else colours["."])
        if style == "speckled":
            specks = Image.fromarray(rng.integers(0, 255, (8, 8), np.uint8)).resize(image.size, Image.NEAREST)
            image = Image.blend(image, specks.convert("RGB"), 0.25)
        pen, near, far = ImageDraw.Draw(image), size // 5, size - 1 - size // 5
        if style == "bricks" and letter == "#":
            for course in range(4):
                top = course * size // 4
                pen.line([0, top, size, top], (190, 180, 170))
                for x in (course % 2 * size // 4, size // 2 + course % 2 * size // 4):
                    pen.line([x, top, x, top + size // 4], (190, 180, 170))
        if style != "flat" and letter in "SG":
            (pen.ellipse if letter == "S" else pen.rectangle)([near, near, far, far], colour)
        drawn[letter] = np.asarray(image)
    return drawn


def altered(floor, how):
    """A floor with something on it that no legend has."""
    image, size = Image.fromarray(floor), len(floor)
    pen, thick = ImageDraw.Draw(image), max(size // 10, 2)
    if how == "frame":
        pen.rectangle([0, 0, size - 1, size - 1], outline=(220, 0, 0), width=thick)
    elif how == "spikes":
        for x in range(0, size, size // 4):
            pen.polygon([x, size - 1, x + size // 8, 0.7 * size, x + size // 4, size - 1], (40, 40, 150))
    elif how == "coin":
        pen.ellipse([0.35 * size, 0.35 * size, 0.65 * size, 0.65 * size], (40, 60, 200))
    else:
        image = Image.blend(image, Image.new("RGB", image.size, (255, 0, 120)), 0.2)
    return np.asarray(image)


def legend_of(drawn, examples=True):
    return Legend(tuple(Label(NAMES[c], (drawn[c],) if examples else (), NAMES[c]) for c in NAMES))


def random_map(shape, seed, walls=0.28, ring=False):
    rng = np.random.default_rng(seed)
    cells = np.where(rng.random(np.subtract(shape, 2 * ring)) < walls, "#", ".")
    cells.flat[rng.choice(cells.size, 2, replace=False)] = ["S", "G"]
    return ["".join(row) for row in np.pad(cells, int(ring), constant_values="#")]


def draw(rows, drawn, line=0, between=True, colour=(90, 90, 90)):
    """The map, with grid lines between the sprites or over them."""
    gap = line * between
    height, width = np.add(next(iter(drawn.values())).shape[:2], gap)
    pixels = np.full((len(rows) * height + gap, len(rows[0]) * width + gap, 3), colour, np.uint8)
    for r, row in enumerate(rows):
        for c, letter in enumerate(row):
            pixels[r * height + gap : (r + 1) * height, c * width + gap : (c + 1) * width] = drawn[letter]
    for offset in range(line):
        pixels[offset::height] = pixels[:, offset::width] = colour
    return Image.fromarray(pixels)


def scaled(image, factor, resample=Image.BICUBIC):
    return image.resize((round(image.width * factor), round(image.height * factor)), resample)


def jpeg(image, quality=70):
    file = io.BytesIO()
    image.convert("RGB").save(file, "JPEG", quality=quality)
    return Image.open(file)


def framed(image, margins=(23, 41, 37, 11), colour=(240, 240, 240), title=False):
    """The image within margins (left, top, right, bottom), perhaps under a window's title bar."""
    left, top, right, bottom = margins
    bar = 26 * title
    canvas = Image.new("RGB", (image.width + left + right, image.height + top + bottom + bar), colour)
    canvas.paste(image, (left, top + bar))
    if title:
        pen = ImageDraw.Draw(canvas)
        pen.rectangle([0, 0, canvas.width, bar - 1], (50, 60, 110))
        pen.text((8, 7), "Level 12 - moves: 0", (255, 255, 255))
    return canvas


def fewest_steps(rows, walls="#H"):
    """The length of a shortest plan, or `None`."""
    frontier, seen, steps = {_find(rows, "S")}, set(), 0
    while frontier and _find(rows, "G") not in frontier:
        seen |= frontier
        around = {(r + dr, c + dc) for r, c in frontier for dr, dc in MOVES.values()} - seen
        frontier = {(r, c) for r, c in around if _open(rows, r, c, walls)}
        steps += 1
    return steps if frontier else None


def is_best(rows, plan, walls="#H"):
    """Whether a plan is safe and shortest, or is rightly `None`."""
    if plan is None:
        return fewest_steps(rows, walls) is None
    r, c = _find(rows, "S")
    for step in plan:
        r, c = r + MOVES[step][0], c + MOVES[step][1]
        if not _open(rows, r, c, walls):
            return False
    return rows[r][c] == "G" and len(plan) == fewest_steps(rows, walls)


MOVES = {"left": (0, -1), "down": (1, 0), "right": (0, 1), "up": (-1, 0)}


def _find(rows, letter):
    return divmod("".join(rows).index(letter), len(rows[0]))


def _open(rows, r, c, walls):
    return 0 <= r < len(rows) and 0 <= c < len(rows[0]) and rows[r][c] not in walls


DOMAIN_FILE = """\
labels:
  floor:  {examples: [floor.png], passable: true}
  wall:   {examples: [wall.png], passable: false}
  player: {examples: [player.png], role: start}
  exit:   {examples: [exit.png], role: goal}
"""


def write_domain(folder, drawn, text=DOMAIN_FILE):
    for letter, name in NAMES.items():
        Image.fromarray(drawn[letter]).save(folder / f"{name}.png")
    (folder / "world.yaml").write_text(text, encoding="utf-8")
    return folder / "world.yaml"


SHAPES = ((3, 3), (4, 5), (6, 6), (8, 12), (16, 16), (21, 15), (30, 40))
MARGINS = ((255, 255, 255), (0, 0, 0), (128, 128, 128), (30, 30, 60))


class Screenshot(NamedTuple):
    rows: list[str]
    """The map. A `?` is a sprite that the legend lacks."""
    sprites: dict[str, np.ndarray]
    image: Image.Image
    recipe: str


def screenshot(seed):
    """A random map in a random style, with a random share of what happens to screenshots."""
    rng, chosen = np.random.default_rng(seed), []

    def any_of(*options):
        chosen.append(options[rng.integers(len(options))])
        return chosen[-1]

    drawn, shape = sprites(any_of(*STYLES), any_of(16, 24, 32, 40)), any_of(*SHAPES)
    rows = random_map(shape, seed, any_of(0.1, 0.28), ring=min(shape) > 4 and rng.random() < 0.3)
    odd = {}
    if rng.random() < 0.15:
        cells = np.array(list(map(list, rows)))
        cells.flat[rng.choice(np.flatnonzero(cells == "."))] = "?"
        rows, odd = list(map("".join, cells)), {"?": altered(drawn["."], any_of(*ALTERATIONS))}
    image = draw(rows, drawn | odd, any_of(0, 0, 1, 2), any_of(True, False))
    image = scaled(image, any_of(1, round(rng.uniform(0.6, 2), 3)), any_of(0, 1, 2, 3))
    if rng.random() < 0.6:
        image = framed(image, rng.integers(0, 120, 4).tolist(), any_of(*MARGINS), title=rng.random() < 0.2)
    if quality := any_of(None, None, None, 70, 85):
        image = jpeg(image, quality)
    return Screenshot(rows, drawn, image, " ".join(map(str, chosen)))
