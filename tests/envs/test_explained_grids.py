from contextlib import suppress

import numpy as np
import pytest
import yaml
from fakes import FakeServer
from PIL import Image, ImageDraw
from screenshots import (
    ALTERATIONS,
    altered,
    draw,
    framed,
    is_best,
    jpeg,
    legend_of,
    random_map,
    scaled,
    screenshot,
    sprites,
    write_domain,
)

from pitwi import Agent, Label, Legend, PitwiError, load_picture
from pitwi.envs.tilemap.framing import frame_grid
from pitwi.experiments.legend import main as legend_command

CORRIDOR = ["#######", "#S.?.G#", "#.###.#", "#.....#", "#######"]
EDITS = {"exact": lambda image: image, "rough": lambda image: jpeg(framed(scaled(image, 1.3)), 80)}


def frame(image, legend, grid=None):
    return frame_grid(load_picture(image), legend, grid).task


def corridor(how, line=0):
    drawn = sprites("marks", 32)
    return drawn, draw(CORRIDOR, drawn | {"?": altered(drawn["."], how)}, line)


@pytest.mark.parametrize("how", ALTERATIONS)
@pytest.mark.parametrize(("edit", "line"), [("exact", 0), ("rough", 1)])
def test_what_the_legend_lacks_is_named_and_not_walked_over(how, edit, line, tmp_path):
    drawn, image = corridor(how, line)
    result = Agent(write_domain(tmp_path, drawn)).solve(EDITS[edit](image))
    assert result.scene.task.unexplained == {10}
    assert (result.status, "row 1, column 3" in result.reason) == ("unreadable", True)


@pytest.mark.parametrize("method", ["verified", "frugal"])
def test_a_models_word_for_what_the_legend_lacks_settles_no_plan(method, tmp_path):
    drawn, image = corridor("spikes")
    colours = np.array([sprite[16, 16] for sprite in drawn.values()], int)

    def nearest(request):
        crop = request.images[-1]
        middle = crop[crop.shape[0] // 2, crop.shape[1] // 2]
        return ["floor", "wall", "player", "exit"][np.abs(colours - middle).sum(1).argmin()]

    with FakeServer(nearest) as server:
        settings = {"method": method, "model": server.settings()}
        result = Agent(path := write_domain(tmp_path, drawn), reader="vlm", **settings).solve(image)
        report = Agent(path, reader="vlm", **settings).check(image, "right 4 times")
        trusting = Agent(path, reader={"name": "vlm", "strict": False}, **settings).solve(image)
    assert (result.status, result.doubtful, trusting.status) == ("uncertain", [10], "solved")
    assert "row 1, column 3 is unlike the examples" in result.notes[0]
    assert (report.status, report.doubtful) == ("uncertain", ["the cell at row 1, column 3"])


@pytest.mark.parametrize(
    "seed", [30303, 30329, 30433, 30705, 30989, 31233, 31529, 31757, 31887, 32216, 33372, 101333, 101491]
)
@pytest.mark.parametrize("examples", [True, False])
def test_parts_of_cells_do_not_pass_for_cells(seed, examples):
    shot = screenshot(seed)
    try:
        found = frame(shot.image, legend_of(shot.sprites, examples)).shape
    except PitwiError as error:
        found = "--grid" in str(error) and "asked"
    assert found in ("asked", (len(shot.rows), len(shot.rows[0])))


def test_a_margin_like_the_walls_is_noted_unless_the_user_counts_cells(tmp_path):
    drawn, rows = sprites("flat"), random_map((8, 8), 0, ring=True)
    agent, image = Agent(write_domain(tmp_path, drawn)), framed(draw(rows, drawn), (35,) * 4, (0, 0, 0))
    result = agent.solve(image)
    assert is_best(rows, result.plan)
    assert "outer rows of walls beyond the 6x6 cells" in result.notes[0]
    assert not agent.solve(image, grid=(8, 8)).notes
    with pytest.raises(PitwiError, match="--grid"):
        agent.solve(image, goal=(2, 2))


def test_one_wall_on_a_cells_edge_is_unexplained():
    drawn = sprites("marks", 32)
    image = draw(["S....", ".....", "..#..", "....G"], drawn)
    ImageDraw.Draw(image).line([64, 32, 64, 63], "black")
    assert frame(image, legend_of(drawn)).unexplained == {7}


@pytest.mark.parametrize("examples", [True, False])
def test_a_maze_with_thin_walls_is_no_tile_map(examples):
    drawn, rng = sprites("marks", 32), np.random.default_rng(0)
    image = draw(["S.....", *["......"] * 4, ".....G"], drawn, 1, False, (190, 190, 190))
    for row, column, down in np.argwhere(rng.random((6, 6, 2)) < 0.4).tolist():
        x, y = 32 * column, 32 * row
        ImageDraw.Draw(image).line([x, y, x + 32 * (1 - down), y + 32 * down], "black", 3)
    with pytest.raises(PitwiError, match="--domain maze"):
        frame(image, legend_of(drawn, examples), (6, 6))


def test_shelves_of_flat_colour_do_not_pass_for_cells():
    drawn, cells = sprites("flat", 6), np.full((30, 52), ".")
    for row, column in np.ndindex(6, 3):
        cells[3 + 4 * row : 5 + 4 * row, 9 + 12 * column : 19 + 12 * column] = "#"
    cells[[0, -1]] = cells[:, [0, -1]] = "#"
    legend, image = Legend(legend_of(drawn).labels[:2]), draw(cells.tolist(), drawn)
    assert frame(image, legend).shape == (30, 52)
    for factor in (1, 1.5, 2):
        assert frame(scaled(image, factor, Image.NEAREST), legend, (30, 52)).shape == (30, 52)
    for factor in (4 / 3, 2):  # The border could be a frame round larger cells, and blocks could be cells.
        with suppress(PitwiError):
            assert frame(scaled(image, factor, Image.NEAREST), legend).shape == (30, 52)


def test_sprites_ruled_on_two_sides_are_framed_to_the_pixel():
    drawn = {letter: sprite.copy() for letter, sprite in sprites("flat", 8).items()}
    for sprite in drawn.values():
        sprite[0] = sprite[:, 0] = 128
    image = draw(random_map((65, 65), 0), drawn)
    for legend, grid in ((legend_of(drawn), None), (legend_of(drawn), (65, 65)), (Legend(()), None)):
        assert frame(image, legend, grid).boxes[[0, -1]].tolist() == [[0, 0, 8, 8], [512, 512, 520, 520]]


def test_a_border_of_one_cell_is_kept_or_asked_about():
    drawn = sprites("speckled") | {"~": np.full((24, 24, 3), 90, np.uint8)}
    image = draw(["~~~~~~", "~S.#.~", "~....~", "~#..G~", "~~~~~~"], drawn)
    with pytest.raises(PitwiError, match="at its edge"):
        frame(image, legend_of(drawn))
    assert frame(image, legend_of(drawn), (5, 6)).shape == (5, 6)
    assert frame(image, Legend((*legend_of(drawn).labels, Label("border", (drawn["~"],))))).shape == (5, 6)


@pytest.mark.parametrize("style", ["flat", "marks", "speckled"])
def test_descriptions_alone_refuse_a_transposed_grid(style):
    drawn = sprites(style)
    image, legend = draw(random_map((5, 7), 1), drawn), legend_of(drawn, examples=False)
    assert frame(image, legend, (5, 7)).shape == (5, 7)
    with pytest.raises(PitwiError, match="looks like 5x7"):
        frame(image, legend, (7, 5))


def test_a_label_without_examples_needs_a_model(tmp_path):
    drawn, image = corridor("shade")
    path = write_domain(tmp_path, drawn)
    path.write_text(path.read_text() + "  trap: {description: [a pink floor, a trap], passable: false}\n")
    agent = Agent(path)
    assert agent.domain.legend.labels[-1].description == "a pink floor; a trap"
    with pytest.raises(PitwiError, match=r"trap has no example.*--model"):
        agent.solve(image)


def test_cells_that_all_differ_are_found_by_their_seams():
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, (30, 4, 4, 3), np.uint8)
    photos = {k: np.asarray(Image.fromarray(each).resize((32, 32), Image.BICUBIC)) for k, each in enumerate(noise)}
    image = framed(draw(np.arange(30).reshape(5, 6).tolist(), photos))
    assert frame(image, legend_of(sprites("marks"), examples=False)).shape == (5, 6)


def test_a_tilted_board_is_straightened(tmp_path):
    drawn, rows = sprites("marks", 40), random_map((7, 9), 2)
    table = (40, 50, 60)
    photo = framed(draw(rows, drawn, 2), (80,) * 4, table).rotate(9, Image.BICUBIC, fillcolor=table)
    result = Agent(write_domain(tmp_path, drawn)).solve(jpeg(photo, 85))
    assert (result.scene.task.shape, result.scene.photo is not None) == ((7, 9), True)
    assert result.status != "unreadable"
    assert is_best(rows, result.plan)


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("how", ["frame", "shade"])
def test_legend_keeps_an_odd_cell_apart_and_reads_its_own_picture(how, edit, tmp_path):
    EDITS[edit](corridor(how)[1]).save(picture := tmp_path / "map.png")
    legend_command([str(picture), "--out", str(tmp_path / "out")])
    assert load_picture(tmp_path / "out" / "sheet.png").size
    path = tmp_path / "out" / "domain.yaml"
    labels = yaml.safe_load(text := path.read_text())["labels"]
    for name, label in labels.items():
        words = text.split(f"{name}:")[1].split("\n")[0].replace(",", "").split()
        letter = CORRIDOR[int(words[-3])][int(words[-1])]
        label |= {"role": {"S": "start", "G": "goal"}.get(letter), "passable": letter not in "#?"}
    path.write_text(yaml.safe_dump({"labels": labels}))
    assert is_best(CORRIDOR, Agent(path).solve(picture).plan, "#?")


def test_legend_writes_nothing_beside_a_file_that_it_would_replace(tmp_path):
    corridor("coin")[1].save(picture := tmp_path / "sheet.png")
    before = picture.read_bytes()
    with pytest.raises(PitwiError, match="exists already"):
        legend_command([str(picture), "--out", str(tmp_path)])
    assert (list(tmp_path.iterdir()), picture.read_bytes()) == ([picture], before)
