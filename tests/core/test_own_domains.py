"""`check_domain`, the example package, plugins, and the API inside other programs."""

import asyncio
import json
import os
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from screenshots import draw, is_best, sprites, write_domain

import pitwi
from pitwi.agent import plugins
from pitwi.conformance import DomainError
from pitwi.envs.crafter.benchmark import CrafterBenchmark
from pitwi.experiments.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples" / "seats"
SEATS = runpy.run_path(str(EXAMPLE / "pitwi_seats.py"))
Halls, Seats, Usher = SEATS["Halls"], SEATS["Seats"], SEATS["Usher"]
ROWS = ["S..#", ".#..", "..#G"]

PLUGINS = """
from pitwi.arrays import UNKNOWN
from pitwi.perception.readers.legend import LegendReader

USED = set()

class Reader:
    def read(self, crops, legend, model):
        USED.add("reader")
        return LegendReader().read(crops, legend, model)

class Proposer:
    def propose(self, brief):
        USED.add("proposer")
        return [(0,) * brief.shape.size]

class Controller:
    def __init__(self, name_used="controller"):
        self.name_used = name_used

    def choose(self, world, predictor):
        USED.add(self.name_used)
        return [int((world.labels == UNKNOWN).argmax())]
"""

HYDRA_PROGRAM = """
import hydra, pitwi

@hydra.main(version_base=None, config_path=".", config_name="mine")
def main(config):
    built = hydra.utils.instantiate(config.agent)
    passed = pitwi.Agent(config.domain, **config.settings)
    print(*(len(agent.solve(config.image, grid=config.grid).plan) for agent in (built, passed)))

main()
"""
HYDRA_CONFIG = """
image: map.png
grid: [3, 4]
domain: {_target_: pitwi.envs.tilemap.file.load_domain, path: world.yaml}
settings: {method: frugal, reader: {name: legend, tolerance: 20}, model: {max_calls: 0}}
agent: {_target_: pitwi.Agent, domain: "${domain}", method: paper, predictor: {threshold: 0.9}}
"""


@pytest.fixture
def world(tmp_path):
    draw(ROWS, sprites("marks")).save(tmp_path / "map.png")
    return write_domain(tmp_path, sprites("marks"))


@pytest.mark.parametrize("domain", ["frozenlake", "cube", CrafterBenchmark(size=24), Halls()])
def test_our_domains_pass(domain):
    assert pitwi.check_domain(domain, episodes=1) is None


def test_a_domain_file_is_checked_on_its_pictures(world):
    pitwi.check_domain(world, [world.with_name("map.png")])
    with pytest.raises(DomainError, match="no cell shows the start"):
        pitwi.check_domain(world, [draw([row.replace("S", ".") for row in ROWS], sprites("marks"))])


def test_a_domain_that_cannot_be_solved_offline_passes_without_episodes():
    described = Seats()
    described.legend = replace(Seats.legend, labels=(*Seats.legend.labels, pitwi.Label("coat", description="a coat")))
    for domain in (described, EXAMPLE.parent / "blocks" / "blocks.yaml", {"name": "frozenlake", "slippery": True}):
        assert pitwi.check_domain(domain, episodes=1) is None


def test_a_domain_file_is_not_taken_for_the_benchmark_of_its_name(world):
    assert pitwi.check_domain(world.rename(world.with_name("scenes.yaml"))) is None


def transposed(self, seed, episode, instance=Halls.instance):
    made = instance(self, seed, episode)
    return replace(made, labels=made.labels.reshape(12, 12).T.ravel())


@pytest.mark.parametrize(
    ("owner", "name", "broken", "words"),
    [
        (Seats, "legend", pitwi.Legend((pitwi.Label("a"), pitwi.Label("b"))), "neither examples nor"),
        (Seats, "legend", pitwi.Legend(tuple(pitwi.Label(n, (np.ones((4, 4, 3)),)) for n in "ab")), "uint8"),
        (Seats, "frame", lambda *_: None, "frame must give a pitwi.Scene"),
        (Seats, "parts", lambda *_: (1, 2, 3), r"pitwi\.Parts"),
        (Usher, "check", lambda *_: True, r"pitwi\.Finding"),
        (Usher, "check", lambda *_: pitwi.Finding(pitwi.Verdict.SUFFICIENT), "stop too early"),
        (Usher, "choose", lambda *_: [(0, 1)], "flat list"),
        (Usher, "choose", lambda *_: [], "NO_PLAN"),
        (Usher, "choose", lambda *_: [0], "already settled"),
        (Usher, "plan", lambda *_: [1], "list of strings"),
        (Halls, "instance", transposed, "row by row"),
    ],
)
def test_a_fault_is_named(monkeypatch, owner, name, broken, words):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(DomainError, match=words):
        pitwi.check_domain(Halls())


@pytest.fixture
def their_plugins(tmp_path, monkeypatch):
    """A distribution on the path, as pip leaves it."""
    (tmp_path / "their_parts.py").write_text(PLUGINS)
    (info := tmp_path / "their_parts-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: their-parts\nVersion: 1\n")
    points = (
        f"[pitwi.{kind}s]\ntheirs = their_parts:{kind.title()}\n" for kind in ("reader", "proposer", "controller")
    )
    (info / "entry_points.txt").write_text("".join(points))
    monkeypatch.syspath_prepend(tmp_path)
    plugins._entry_points.cache_clear()
    plugins.installed.cache_clear()
    yield
    plugins._entry_points.cache_clear()
    plugins.installed.cache_clear()
    sys.modules.pop("their_parts", None)


@pytest.mark.parametrize("by", ["{kind}=theirs", "{kind}._target_=their_parts.{Kind}"])
def test_readers_proposers_and_controllers_plug_in(their_plugins, tmp_path, by):
    kinds = {"reader", "proposer", "controller"}
    keys = [by.format(kind=kind, Kind=kind.title()) for kind in kinds]
    assert main(["run", "domain=frozenlake", "method=paper", "episodes=7", f"out={tmp_path / 'run'}", *keys]) == 0
    assert kinds == sys.modules["their_parts"].USED


def test_a_domain_plugs_in_by_target(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    assert (
        main(["run", "domain._target_=pitwi_seats.Halls", "domain.party=3", "episodes=5", f"out={tmp_path}/run"]) == 0
    )
    assert json.loads((tmp_path / "run/summary.json").read_text())["planning_accuracy"] == 1
    agent = pitwi.Agent({"_target_": "pitwi_seats.Seats", "party": 2})
    assert len(agent.solve(Halls().instance(0, 0).scene.image).plan) == 2


def test_inside_a_users_hydra_program(world):
    (world.parent / "mine.py").write_text(HYDRA_PROGRAM)
    (world.parent / "mine.yaml").write_text(HYDRA_CONFIG)
    done = subprocess.run([sys.executable, "mine.py"], cwd=world.parent, capture_output=True, text=True)
    assert done.stdout.split() == ["5", "5"], done.stderr


def test_inside_a_running_event_loop_as_in_a_notebook(world):
    from fakes import FakeServer, Looker

    async def cell():
        domain = pitwi.Agent(world).domain
        with FakeServer(Looker(domain.legend)) as server:
            result = pitwi.Agent(domain, reader="vlm", model=server.settings()).solve(world.with_name("map.png"))
        return result, pitwi.draw_result(result, domain)

    result, drawing = asyncio.run(cell())
    assert is_best(ROWS, result.plan)
    assert drawing._repr_png_().startswith(b"\x89PNG")


@pytest.mark.install
def test_the_example_as_an_installed_package(tmp_path):
    source = shutil.copytree(EXAMPLE, tmp_path / "source")
    install = ["-m", "pip", "install", "--quiet", "--no-deps", "--target", str(tmp_path / "site"), str(source)]
    script = "import pitwi, pitwi_seats as s; pitwi.check_domain('seats')\n"
    script += "assert len(pitwi.Agent('seats').solve(s.Halls().instance(0, 0).scene.image).plan) == 4"
    run = ["-m", "pitwi.experiments.cli", "run", "domain=seats", "domain.size=10", "episodes=8", "out=run"]
    for arguments in (install, ["-c", script], run):
        subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=os.environ | {"PYTHONPATH": "site"}, check=True)
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert summary["planning_accuracy"] == 1
    assert summary["reveals_per_episode"] < 50


def test_the_rink_example_plans_right_from_its_rules():
    rinks = runpy.run_path(str(EXAMPLE.parent / "rink" / "pitwi_rink.py"))["Rinks"](size=6)
    pitwi.check_domain(rinks, episodes=3)
    instance = rinks.instance(100, 0)
    report = pitwi.Agent(rinks.domain()).check(instance.scene, "left")
    assert (report.first_illegal_step, instance.judge(report.repair, instance.labels)) == (1, None)
