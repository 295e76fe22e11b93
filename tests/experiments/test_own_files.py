"""No command deletes or overwrites a file that it did not write, and none loses what was paid for."""

import errno
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from commands import TOY, load, pitwi, snapshot
from fakes import FakeServer, Looker, failure
from screenshots import draw, sprites, write_domain

from pitwi import Agent, PitwiError
from pitwi.envs.frozenlake.domain import FrozenLake
from pitwi.envs.sokoban.benchmark import FILES as SOKOBAN
from pitwi.experiments.harness import job

ROWS = ["S..#..", ".#..#.", "..#...", "#...#G", "..#..."]
PAYING = (
    "run",
    "reader=vlm",
    "episodes=1",
    "legend_test.readings=4",
    "domain.size=8",
    "model.concurrency=1",
    "out=here",
)
SOLVE = ("solve", "map.png", "--domain", "world.yaml")


@pytest.fixture(autouse=True)
def game(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_domain(tmp_path, sprites("speckled"))
    draw(ROWS, sprites("speckled")).save("map.png")


def test_a_report_goes_beside_a_users_files_and_replaces_its_own(capsys):
    pitwi("run", TOY, "episodes=1", "out=here")
    mine = [Path("here", name) for name in ("report.html", "result.csv", "result.tex", "learning.pdf")]
    for path in mine:
        path.write_text("mine")
    assert pitwi("report", "here") == 0
    assert "report-2.html" in capsys.readouterr().out
    mine.append(Path("here/result.md"))
    mine[-1].write_text("mine")  # an edit of what pitwi wrote
    assert pitwi("report", "here") == 0
    assert {path.read_text() for path in mine} == {"mine"}
    linked = ("result-2.csv", "result-2.md", "result-2.tex", "learning-2.pdf")
    assert {path.name for path in Path("here").glob("*-?.*")} == {"report-2.html", *linked}
    assert all(f'href="{name}"' in Path("here/report-2.html").read_text() for name in linked)


@pytest.mark.parametrize(
    ("name", "words", "status"),
    [
        ("replays/0.json", "", 1),
        ("legend_test/notes", "", 1),
        ("run.json", "", 1),
        (".lock", "", 0),
        (".notes.json.1.tmp", "", 0),
        ("sweep.json", "-m seed=0,1", 1),
        ("seed-0.error.txt", "-m seed=0,1", 0),
        ("seed-0.error.txt", "-m seed=0,1 domain.fault=bug", 1),
    ],
)
def test_a_run_leaves_what_was_in_its_folder(name, words, status):
    (path := Path("here", name)).parent.mkdir(parents=True)
    path.write_text("{}")
    assert pitwi("run", TOY, "episodes=2", "out=here", *words.split()) == status
    assert path.read_text() == "{}"


@pytest.mark.parametrize("name", ["plan.png", "plan.jpg", "plan.webp", "plan.tif"])
def test_a_drawing_replaces_only_a_drawing(name, capsys):
    assert pitwi(*SOLVE, "--draw", name) == pitwi(*SOLVE, "--draw", name) == 0
    draw(ROWS, sprites("speckled")).save(name)
    before = snapshot(".")
    assert pitwi(*SOLVE, "--draw", name) == 1
    assert "would overwrite" in capsys.readouterr().err and snapshot(".") == before


def test_a_drawing_outlives_a_full_disk(monkeypatch, capsys):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    pitwi(*SOLVE, "--draw", "plan.png")
    before = snapshot(".")
    monkeypatch.setattr(os, "fsync", full)
    assert pitwi(*SOLVE, "--goal=0,2", "--draw", "plan.png") == 1
    assert "plan.png: No space left" in capsys.readouterr().err and snapshot(".") == before


def test_a_library_serves_only_its_own_domain_file(capsys):
    assert pitwi(*SOLVE, "--library", "kept.json") == 0
    Path("other").mkdir()
    write_domain(Path("other"), {mark: 255 - sprite for mark, sprite in sprites("speckled").items()})
    Path("twin.yaml").write_text(Path("world.yaml").read_text())
    before = snapshot(".")
    for domain, said in (("other/world.yaml", "other sprites"), ("twin.yaml", "domain world, not of twin")):
        assert pitwi("solve", "map.png", "--domain", domain, "--library", "kept.json") == 1
        assert said in capsys.readouterr().err
    assert pitwi(*SOLVE, "--library", "kept.json", "--set", "learn=false") == 0
    assert snapshot(".") == before
    Path("wall.png").write_bytes(Path("other/wall.png").read_bytes())
    Agent("world.yaml", library="kept.json").save("kept.json")
    with pytest.raises(PitwiError, match="is not a library"):
        Agent("world.yaml").save("map.png")


@pytest.mark.parametrize("calls", [2, 9])  # within the legend test, and within the first episode
def test_a_run_that_has_paid_keeps_its_folder_and_its_bill(calls, capsys):
    looker, limit = Looker(FrozenLake().legend), calls
    with FakeServer(lambda request: failure(401) if len(server.requests) > limit else looker(request)) as server:
        assert pitwi(*PAYING, *server.overrides()) == 1
        assert (load("here")["paid_calls"], load("here")["complete"]) == (calls, False)
        assert f"here keeps the bill ({calls} paid calls" in capsys.readouterr().err
        refused, limit = len(server.requests) - calls, 1000
        assert pitwi(*PAYING, *server.overrides()) == 0
    assert load("here")["paid_calls"] + load("here")["interrupted"]["paid_calls"] == len(server.requests) - refused


def test_the_bill_is_on_disk_while_an_episode_is_under_way(monkeypatch):
    def answer(request):
        deadline = time.monotonic() + 30
        while len(server.requests) == 8 and load("here", "checkpoint.json")["state"]["spent"]["paid_calls"] < 7:
            if time.monotonic() > deadline:
                return failure(401)
            time.sleep(0.01)
        return looker(request)

    looker = Looker(FrozenLake().legend)
    monkeypatch.setattr(job, "BILL_INTERVAL", 0.01)
    with FakeServer(answer) as server:
        assert pitwi(*PAYING, *server.overrides()) == 0
    assert load("here")["paid_calls"] == len(server.requests) > 8 and "interrupted" not in load("here")


def test_a_checkpoint_that_cannot_be_taken_up_stays_as_it_is(capsys):
    words = ["run", TOY, "episodes=2", "domain.fault=bug", "out=here"]
    with pytest.raises(ZeroDivisionError):
        pitwi(*words)
    saved = load("here", "checkpoint.json")
    saved["state"]["experiment"] = {}
    Path("here/checkpoint.json").write_text(json.dumps(saved))
    before = snapshot("here")
    assert pitwi(*words) == 1
    assert "cannot resume" in capsys.readouterr().err and snapshot("here") == before


def test_a_name_that_the_terminal_cannot_show_is_printed():
    Path("地图.png").write_bytes(Path("map.png").read_bytes())
    command = [sys.executable, "-m", "pitwi.experiments.cli", *SOLVE, "地图.png"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert rb"\u5730\u56fe.png: solved" in done.stdout


def test_a_problem_does_not_replace_the_library_that_the_command_is_about_to_write(capsys):
    command = ("solve", SOKOBAN / "level.png", "--domain", "sokoban", "--library", "new", "--problem-out", "new")
    assert pitwi(*command) == 1
    assert "which is an input" in capsys.readouterr().err and not Path("new").exists()
