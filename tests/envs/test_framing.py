import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from screenshots import STYLES, draw, framed, is_best, jpeg, legend_of, random_map, scaled, sprites, write_domain

from pitwi import Agent, PitwiError, load_picture
from pitwi.envs.crafter.benchmark import CrafterBenchmark
from pitwi.envs.frozenlake.drawing import gymnasium_lake
from pitwi.envs.tilemap.framing import frame_grid

EDITS = {
    "as drawn": lambda image: image,
    "smaller": lambda image: scaled(image, 0.6),
    "larger": lambda image: scaled(image, 1.7),
    "jpeg": jpeg,
    "margin": lambda image: framed(image, colour=(255, 255, 255)),
}


def frame(image, legend, grid=None, walls=()):
    return frame_grid(load_picture(image), legend, grid, walls).task


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("examples", "told"), [(True, False), (True, True), (False, False), (False, True)])
def test_the_grid_is_found_in_a_scaled_jpeg_of_a_window(style, examples, told):
    drawn = sprites(style)
    for seed, (line, factor) in enumerate([(0, 1.37), (2, 0.8)]):
        inner = scaled(draw(random_map((9, 13), seed), drawn, line), factor)
        image = jpeg(framed(inner, (50, 17, 9, 71), (30, 30, 60), title=True))
        task = frame(image, legend_of(drawn, examples), (9, 13) if told else None)
        assert task.shape == (9, 13)
        corners = [*task.boxes[0, :2], *task.boxes[-1, 2:]]
        assert np.abs(corners - np.array([50, 43, 50 + inner.width, 43 + inner.height])).max() <= 3


@pytest.mark.parametrize(
    "rows", [["SG"], ["S#", "#G"], ["....", ".S#.", ".#G.", "...."], random_map((7, 9), 1, ring=True)]
)
@pytest.mark.parametrize("style", ["flat", "marks"])
def test_outer_rows_of_one_colour_are_kept(rows, style):
    drawn = sprites(style)
    assert frame(draw(rows, drawn), legend_of(drawn)).shape == (len(rows), len(rows[0]))


def test_a_margin_like_the_floor_is_ambiguous_unless_lines_or_walls_bound_the_map():
    drawn, rows = sprites("flat"), ["......", ".S#...", "..#.#.", "..#G..", "..#..."]
    legend, white = legend_of(drawn), {"margins": (35,) * 4, "colour": (255, 255, 255)}
    with pytest.raises(PitwiError, match=r"ambiguous.*--grid"):
        frame(framed(draw(rows, drawn), **white), legend)
    assert frame(framed(draw(rows, drawn), **white), legend, (5, 6)).boxes[0].tolist() == [35, 35, 59, 59]
    assert frame(framed(draw(rows, drawn, line=1), **white), legend).shape == (5, 6)
    assert frame(framed(draw(random_map((8, 8), 0, ring=True), drawn), **white), legend).shape == (8, 8)


def test_a_caption_on_a_margin_like_the_floor_is_no_row():
    drawn = sprites("flat")
    image = framed(draw(random_map((8, 8), 0), drawn, line=1), (60,) * 4, (255, 255, 255))
    ImageDraw.Draw(image).text((70, 40), "Level 1: reach the red square", "black")
    assert frame(image, legend_of(drawn)).shape == (8, 8)


def test_a_band_of_unknown_sprites_does_not_end_the_map():
    drawn = sprites("speckled")
    rows = random_map((10, 8), 0)
    rows[7] = "~" * 8
    assert frame(draw(rows, drawn | {"~": np.full((24, 24, 3), (0, 0, 255), np.uint8)}), legend_of(drawn)).shape == (
        10,
        8,
    )


@pytest.mark.parametrize("examples", [True, False])
def test_a_picture_without_a_grid_asks_for_one(examples):
    rng = np.random.default_rng(0)
    clouds = Image.fromarray(rng.integers(0, 256, (5, 7, 3), np.uint8)).resize((300, 200), Image.BICUBIC)
    for image in (Image.new("RGB", (128, 128), "white"), Image.new("RGB", (1, 1)), rng.random((90, 90, 3)), clouds):
        with pytest.raises(PitwiError, match="--grid"):
            frame(image, legend_of(sprites("marks"), examples))


def test_a_wrong_grid_is_refused():
    drawn = sprites("speckled")
    image = draw(random_map((8, 12), 0), drawn)
    for grid in ((12, 8), (4, 6), (8, 11), (16, 24)):
        with pytest.raises(PitwiError, match="looks like 8x12"):
            frame(image, legend_of(drawn), grid)
    with pytest.raises(PitwiError, match="does not fit"):
        frame(image, legend_of(drawn), (500, 500))


def gymnasium_picture(rows, player=None):
    """The lake at the size that Gymnasium gives it."""
    height, width = (min(64 * count, 512) for count in (len(rows), len(rows[0])))
    lake = gymnasium_lake(
        [row.translate(str.maketrans(".#", "FH")) for row in rows], (width // len(rows[0]), height // len(rows))
    )
    lake.s = lake.s if player is None else player
    picture = Image.new("RGB", (width, height))
    picture.paste(Image.fromarray(lake.render()))
    return picture


@pytest.mark.parametrize("shape", [(1, 2), (2, 2), (3, 20), (23, 11), (16, 16), (70, 70), (130, 4)])
def test_gymnasiums_lakes_of_any_shape(shape):
    rows, agent = random_map(shape, 100, walls=0.15), Agent("frozenlake", learn=False)
    image = gymnasium_picture(rows)
    for picture in [image, *[jpeg(framed(scaled(image, 1.7)))] * (max(shape) < 30)]:
        for grid in (None, shape):
            result = agent.solve(picture, grid=grid)
            assert result.status != "unreadable"
            assert is_best(rows, result.plan)


@pytest.mark.parametrize("side", [4, 8, 12])
def test_a_lake_of_small_cells_is_not_taken_for_one_of_half_its_size(side):
    rows = [row.translate(str.maketrans(".#", "FH")) for row in random_map((side, side), 100)]
    assert Agent("frozenlake").solve(gymnasium_lake(rows).render()).scene.task.shape == (side, side)


def test_a_lake_is_solved_from_where_the_player_stands():
    result = Agent("frozenlake").solve(gymnasium_picture(["S...", ".#.#", "...G"], player=2))
    assert result.plan == ["down", "down", "right"]


def test_a_lake_too_large_for_gymnasium_to_draw_is_refused():
    with pytest.raises(PitwiError, match="only grid lines"):
        Agent("frozenlake").solve(gymnasium_picture(random_map((180, 180), 0)))


def test_a_screenshot_of_a_crafter_map():
    benchmark = CrafterBenchmark(size=24)
    instance, agent = benchmark.instance(100, 0), Agent("crafter", learn=False)
    image = Image.fromarray(instance.scene.image)
    for picture in (image, jpeg(framed(scaled(image, 1.3)), 80)):
        result = agent.solve(picture)
        assert instance.judge(result.plan, result.world.labels) is None


@pytest.fixture(scope="module")
def vsp(outside_data):
    folder = outside_data / "vsp_frozenlake"
    return [
        (load_picture(folder / lake["image"]), lake["map"]) for lake in json.loads((folder / "maps.json").read_text())
    ]


@pytest.mark.parametrize("edit", EDITS)
def test_all_vsp_lakes_from_four_example_sprites(vsp, edit, tmp_path):
    cells = {
        letter: pixels[64 * r : 64 * r + 64, 64 * c : 64 * c + 64]
        for pixels, rows in vsp[:2]
        for r, row in enumerate(rows)
        for c, letter in enumerate(row.translate(str.maketrans("FH", ".#")))
    }
    agent = Agent(write_domain(tmp_path, cells), learn=False)
    results = [(agent.solve(EDITS[edit](Image.fromarray(pixels))), rows) for pixels, rows in vsp]
    assert sum(result.status == "solved" and is_best(rows, result.plan) for result, rows in results) == 42


def test_the_older_sprites_are_not_guessed_at(vsp):
    agent = Agent("frozenlake", learn=False)
    assert {agent.solve(pixels).status for pixels, _ in vsp[::6]} == {"unreadable"}


@pytest.mark.parametrize("shape", [(16, 8), (18, 4), (12, 12)])
@pytest.mark.parametrize("seed", range(3))
def test_blocks_of_letters_are_not_taken_for_cells(shape, seed):
    letters = {}
    for key, letter in zip(".#SG", "0189", strict=True):
        pen = ImageDraw.Draw(sprite := Image.new("RGB", (24, 24), "#002b36"))
        pen.text((12, 12), letter, "red" if key == "G" else "#93a1a1", ImageFont.load_default(19), "mm")
        pen.line([0, 23, 23, 23, 23, 0], "grey")
        letters[key] = np.asarray(sprite)
    image = jpeg(draw(random_map(shape, seed, walls=0.1), letters))
    assert frame_grid(np.asarray(image), legend_of(letters, examples=False), None).task.shape == shape
