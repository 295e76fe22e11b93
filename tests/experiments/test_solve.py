import json
import re

import numpy as np
import pytest
from fakes import FakeServer, Looker
from PIL import Image
from screenshots import draw, framed, is_best, jpeg, legend_of, random_map, scaled, sprites, write_domain

from pitwi import load_picture
from pitwi.envs.frozenlake.benchmark import LakeBenchmark
from pitwi.experiments.cli import main

DRAWN = sprites("speckled")
ROWS = ["S..#..", ".#..#.", "..#...", "#...#G", "..#..."]


@pytest.fixture
def pitwi(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_domain(tmp_path, DRAWN)
    draw(ROWS, DRAWN).save("map.png")

    def run(*arguments):
        status = main(list(arguments))
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()] if "--json" in arguments else out, err

    return run


def test_the_plan_and_its_cost_are_printed(pitwi):
    status, out, err = pitwi("solve", "map.png", "--domain", "world.yaml")
    assert (status, err) == (0, "")
    assert re.fullmatch(r"solved in 8 steps: [a-z ]+\ncost: \d+ reveals of 5x6 cells in \d+ calls, .* tokens\n", out)


def test_odd_names_rotation_and_alpha(pitwi):
    image, exif = draw(ROWS, DRAWN), Image.Exif()
    exif[0x0112] = 8
    image.rotate(-90, expand=True).save("my map [1] a=b é.jpg", exif=exif)
    clear = Image.new("RGBA", (200, 190), (214, 200, 160, 0))
    clear.paste(image, (24, 24))
    clear.save("{x},$y.png")
    status, answers, _ = pitwi("solve", "my map [1] a=b é.jpg", "--domain", "world.yaml", "{x},$y.png", "--json")
    assert status == 0
    assert [is_best(ROWS, answer["plan"]) for answer in answers] == [True, True]


def test_no_plan_is_an_answer_and_an_unknown_cell_is_named(pitwi):
    draw(["S#.", "##.", "..G"], DRAWN).save("shut.png")
    draw(["S.#.", "#?#.", "...G"], DRAWN | {"?": np.full((24, 24, 3), (255, 0, 255), np.uint8)}).save("odd.png")
    status, (answer,), _ = pitwi("solve", "shut.png", "--domain", "world.yaml", "--json")
    assert (status, answer["status"], answer["plan"]) == (0, "no_plan", None)
    status, (answer,), err = pitwi("solve", "odd.png", "--domain", "world.yaml", "--json")
    assert (status, answer["status"], answer["plan"]) == (1, "unreadable", None)
    assert "odd.png: cannot read the cell at row 1, column 1" in err


def test_given_ends(pitwi):
    _, (answer,), _ = pitwi(
        "solve", "map.png", "--domain=world.yaml", "--start=2,0", "--goal=0,1", "--grid=5x6", "--json"
    )
    assert (answer["plan"], answer["start"], answer["goal"]) == (["up", "up", "right"], [2, 0], [0, 1])


def test_an_uncertain_plan_is_shown_with_its_doubts(pitwi, tmp_path):
    flags = ("map.png", "--domain=world.yaml", "--set=reader.misread=0.1", "--set=tolerance=1e-300")
    status, (answer,), _ = pitwi("solve", *flags, "--json")
    assert (status, answer["status"], answer["start"], answer["goal"]) == (1, "uncertain", [0, 0], [3, 5])
    assert is_best(ROWS, answer["plan"]) and answer["risk"] > 0
    status, out, _ = pitwi("solve", *flags)
    assert status == 1 and re.match(
        rf"uncertain \(risk .+\), likeliest plan in 8 steps: {' '.join(answer['plan'])}\n", out
    )
    assert f"\nin doubt: {answer['doubtful'][0]}" in out
    (tmp_path / "plan.txt").write_text(" ".join(answer["plan"]))
    status, out, _ = pitwi("check", *flags, "--plan=plan.txt")
    assert status == 1 and re.match(r"uncertain \(risk .+\), most likely: the plan is legal.*\nin doubt: the cell", out)


def test_a_library_is_shared_kept_and_outlives_a_bad_picture(pitwi, tmp_path):
    names = [f"{episode}.png" for episode in range(14)]
    for episode, name in enumerate(names):
        Image.fromarray(LakeBenchmark().instance(100, episode).scene.image).save(name)
    flags = ("--domain", "frozenlake", "--method", "frugal", "--set", "appearance=false", "--json")
    status, answers, err = pitwi("solve", *names[:-1], "gone.png", *flags, "--library", "new/lakes.json")
    assert (status, [answer["status"] for answer in answers]) == (1, ["solved"] * 13 + ["unreadable"])
    assert "gone.png" in err
    assert len(json.loads((tmp_path / "new/lakes.json").read_text())["patterns"]) >= 5
    task = LakeBenchmark().instance(100, 13).scene.task
    last = (
        names[-1],
        *flags,
        *(f"--{end}={getattr(task, end) // 16},{getattr(task, end) % 16}" for end in ("start", "goal")),
    )
    (cold,), (warm,) = (pitwi("solve", *last, *more)[1] for more in ((), ("--library", "new/lakes.json")))
    assert warm["reveals"] < cold["reveals"]


@pytest.mark.parametrize(
    "flags",
    [
        ("--library", "map.png"),
        ("--library", "world.yaml"),
        ("--library", "kept.json", "--method", "no_inference"),
        ("--library", "kept.json", "--method", "paper"),
        ("--draw", "./map.png"),
        ("--draw", "link.png"),
        ("--draw", "wall.png"),
        ("--draw", "world.yaml"),
    ],
)
def test_no_input_is_overwritten(pitwi, tmp_path, flags):
    pitwi("solve", "map.png", "--domain", "world.yaml", "--library", "kept.json")
    (tmp_path / "link.png").symlink_to("map.png")
    before = {path: path.read_bytes() for path in tmp_path.glob("[!.]*")}
    status, _, err = pitwi("solve", "map.png", "--domain", "world.yaml", *flags)
    assert (status, err.count("\n")) == (1, 1)
    assert {path: path.read_bytes() for path in before} == before


def test_the_drawing_shows_the_plan_and_shades_what_was_not_revealed(pitwi):
    rows = ["S.G", "...", "...", "..."]
    draw(rows, DRAWN).save("short.png")
    pitwi(
        "solve", "short.png", "map.png", "--domain", "world.yaml", "--draw", "out/plan.png", "--set", "appearance=false"
    )
    before, after = load_picture("short.png").astype(int), load_picture("out/plan-1.png")
    assert after[12, 36].tolist() == [224, 38, 28]
    assert (after[3:6, 27:30] == before[3:6, 27:30]).all()
    assert (after[75:93, 27:45] < 0.6 * before[75:93, 27:45]).all()
    assert load_picture("out/plan-2.png").shape == (120, 144, 3)


def test_a_model_reads_the_cells(pitwi, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    with FakeServer(Looker(legend_of(DRAWN))) as server:
        flags = ("--model", "fake", "--base-url", server.settings()["base_url"])
        _, (answer,), _ = pitwi("solve", "map.png", "--domain", "world.yaml", "--json", *flags)
    assert is_best(ROWS, answer["plan"])
    assert answer["paid_calls"] == len(server.requests) > answer["legend_test"]["paid_calls"] > 0


@pytest.mark.parametrize("command", [("solve",), ("check", "--plan=plan.txt")])
def test_what_was_paid_is_said_when_a_cap_ends_the_command(pitwi, tmp_path, command):
    (tmp_path / "plan.txt").write_text("right right")
    with FakeServer(Looker(legend_of(DRAWN))) as server:
        sets = [
            f"--set={word}" for word in (*server.overrides(), "reader=vlm", "model.cache=false", "model.max_calls=6")
        ]
        status, _, err = pitwi(*command, "map.png", "--domain=world.yaml", *sets, "--set=legend_test.readings=4")
    assert status == 1 and "cost: 6 paid calls" in err and "the legend test took 4" in err


@pytest.mark.parametrize("edit", [lambda image: image, lambda image: jpeg(framed(scaled(image, 1.3)))])
def test_a_legend_filled_in_solves_other_maps(pitwi, tmp_path, edit):
    rows = random_map((9, 12), 5)
    edit(draw(rows, DRAWN)).save("level.png")
    assert pitwi("legend", "level.png", "--out", "new")[:2] == (0, f"4 sprites in a grid of 9x12. {FILL_IN}\n")
    assert (
        "labels.sprite_1.passable: expected true or false" in pitwi("solve", "map.png", "--domain=new/domain.yaml")[2]
    )

    def fill(found):
        letter = rows[int(found[2])][int(found[3])]
        return found[1] + {".": "passable: true", "#": "passable: false", "S": "role: start", "G": "role: goal"}[letter]

    file = tmp_path / "new/domain.yaml"
    file.write_text(re.sub(r"(row (\d+), column (\d+)\n.*\n +)passable:\n +role:", fill, file.read_text()))
    assert is_best(ROWS, pitwi("solve", "map.png", "--domain", "new/domain.yaml", "--json")[1][0]["plan"])
    filled = file.read_text()
    assert pitwi("legend", "level.png", "--out", "new")[0] == 1
    assert file.read_text() == filled


FILL_IN = (
    "Fill in new/domain.yaml, then give it as --domain.\n"
    "Check the grid on new/sheet.png. If it is wrong, start again with --grid."
)
