import io
import json

import numpy as np
import pytest
from fakes import FakeServer, Looker
from PIL import Image

from pitwi import Agent
from pitwi.experiments.cli import main

COLOURS = {"floor": (200, 200, 200), "wall": (40, 40, 40), "player": (0, 160, 0), "exit": (0, 0, 220)}
DOMAIN = """labels:
  floor: {examples: [floor.png], passable: true}
  wall: {examples: [wall.png], passable: false}
  player: {examples: [player.png], role: start}
  exit: {examples: [exit.png], role: goal}
"""


@pytest.fixture
def check(tmp_path, capsys):
    sprites = {}
    for mark, (name, colour) in zip(".#SG", COLOURS.items(), strict=True):
        sprites[mark] = np.pad(np.full((14, 14, 3), colour, np.uint8), ((1, 1), (1, 1), (0, 0)), constant_values=120)
        Image.fromarray(sprites[mark]).save(tmp_path / f"{name}.png")
    rows = ("S.#.", ".#..", "...G")
    Image.fromarray(np.vstack([np.hstack([sprites[mark] for mark in row]) for row in rows])).save(tmp_path / "map.png")
    (tmp_path / "domain.yaml").write_text(DOMAIN)

    def run(plan, *flags, encoding="utf-8"):
        (tmp_path / "plan.txt").write_text(plan, encoding)
        files = [str(tmp_path / name) for name in ("map.png", "domain.yaml", "plan.txt")]
        status = main(["check", files[0], "--domain", files[1], "--plan", files[2], "--grid", "3x4", *flags])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json(check, encoding):
    status, text = check("1. down\r\n2. right\r\n", "--json", encoding=encoding)
    expected = {"legal": False, "reaches_goal": False, "first_illegal_step": 2, "first_wasteful_step": None}
    assert status == 0 and json.loads(text).items() >= expected.items()
    assert json.loads(text)["repair"] == ["down", "right", "right", "right"]


def test_in_words(check):
    assert check("DDRRR") == (0, "the plan is legal and reaches the goal in 5 steps\n")
    assert check("U")[1].splitlines() == [
        "step 1 (up) is wasteful: it changes nothing; the plan does not end at the goal",
        "repair from step 1: down down right right right",
    ]
    assert check("DR")[1].startswith("step 2 (right) is illegal: the cell at row 1, column 1 is impassable (wall)\n")
    assert check("DDRRRL")[1].endswith("repair from step 6: (stop)\n")


def test_start_and_goal_flags_and_standard_input(check, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"up")))
    assert "reaches the goal in 1 step" in check("", "--plan", "-", "--start", "1,3", "--goal", "0,3")[1]


def test_a_model_reads_the_cells(check, tmp_path):
    with FakeServer(Looker(Agent(tmp_path / "domain.yaml").domain.legend)) as server:
        status, text = check("DDRRR", "--json", "--model", "fake", "--base-url", server.url)
    assert status == 0 and json.loads(text)["reaches_goal"] and server.requests


def test_mistakes_get_one_line(check):
    assert check("down\nsideways")[1].startswith("pitwi: line 2 of the plan: 'sideways' is not a step")
    assert check("d\xe9j\xe0", encoding="latin-1")[1].endswith("save it as UTF-8\n")
    status, text = check("", "--plan", "absent.txt")
    assert status == 1 and text.startswith("pitwi: there is no file 'absent.txt'")
