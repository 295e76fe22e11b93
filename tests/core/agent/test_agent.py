import json
import subprocess
import sys

import numpy as np
import pytest
from worlds import failures, instance, lake_scene, mean_reveals, play

import pitwi
from pitwi import Agent, PitwiError, Scene


@pytest.mark.parametrize("domain", ["frozenlake", "cube"])
@pytest.mark.parametrize("method", ["paper", "frugal", "verified"])
def test_an_agent_carries_on_exactly_from_its_dump(domain, method):
    settings = {"method": method, "reader": {"misread": 0.02}}
    first, second = Agent(domain, **settings), Agent(domain, **settings)
    play(first, 7)
    second.load(json.loads(json.dumps(first.dump())))
    ours, theirs = play(first, range(7, 12)), play(second, range(7, 12))
    assert [(r.plan, r.world.readings) for r, _ in ours] == [(r.plan, r.world.readings) for r, _ in theirs]
    assert first.dump() == second.dump()


def test_a_loaded_agent_does_not_repeat_the_binding_legend_test():
    first, second = (Agent("frozenlake", method="paper") for _ in range(2))
    first.test_reader(binding=True)
    second.load(json.loads(json.dumps(first.dump())))
    second.test_reader(binding=True)
    assert first.dump() == second.dump()


@pytest.mark.parametrize("given", [{"steps": 0}, {"strat": (0, 0)}, {"problem": "problem.pddl"}])
def test_an_episode_with_a_mistaken_argument_is_refused_before_any_call(given):
    agent = Agent("frozenlake")
    with pytest.raises(PitwiError, match=next(iter(given))):
        agent.begin(**given)
    assert agent.model.meter.total.calls == agent.episodes == 0


@pytest.mark.parametrize("method", ["paper", "frugal"])
def test_a_saved_library_spares_reveals_and_stays_as_it_is_when_frozen(tmp_path, method):
    teacher = Agent("frozenlake", method=method, appearance=False)
    play(teacher, 21)
    teacher.save(tmp_path / "before.json")
    frozen = Agent("frozenlake", method=method, library=tmp_path / "before.json", learn=False, appearance=False)
    fresh = Agent("frozenlake", method=method, learn=False, appearance=False)
    assert mean_reveals(play(frozen, 6, seed=101)) < 0.7 * mean_reveals(play(fresh, 6, seed=101))
    frozen.save(tmp_path / "after.json")
    assert (tmp_path / "after.json").read_text() == (tmp_path / "before.json").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "upgrade pitwi"),
        ({"format": "other"}, "not a pitwi-library"),
        ({"predictor": "mixture"}, "learned by the predictor mixture"),
        ({"labels": ["red"], "domain": "cube"}, "domain cube"),
        ({"patterns": [{"family": "tile", "cells": [["ice"]]}]}, "4 rows of 4"),
        ({"patterns": [{"family": "tile", "cells": [["lava"] * 4] * 4}]}, "'lava'"),
        ({"patterns": [{"family": "tile", "cells": [["ice"] * 4] * 4, "weight": -1}]}, "patterns.0.weight"),
        ({"memory": {"episodes": "x"}}, "memory"),
    ],
)
def test_a_bad_library_is_refused_with_its_cause(tmp_path, change, message):
    path = tmp_path / "library.json"
    Agent("frozenlake").save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(PitwiError, match=message):
        Agent("frozenlake", library=path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methd": "paper"}, "did you mean method"),
        ({"method": "frugl"}, "did you mean frugal"),
        ({"risk": 2}, "risk"),
        ({"method": "paper", "predictor": {"treshold": 1}}, "predictor: unknown key 'treshold'"),
        ({"controller": "informd"}, "did you mean informed"),
        ({"reader": {"misread": 3}}, "reader.misread"),
        ({"reader": {"_target_": "no.such.Reader"}}, "cannot load"),
    ],
)
def test_a_mistaken_setting_is_named_in_one_line(settings, message):
    with pytest.raises(PitwiError, match=message) as caught:
        Agent("frozenlake", **settings)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("hints", [{"strat": (0, 0)}, {"start": "0,0"}, {"grid": (0, 4)}, {"goal": (1, 2, 3)}])
def test_a_mistaken_hint_is_named(hints):
    with pytest.raises(PitwiError, match=next(iter(hints))):
        Agent("frozenlake").solve(lake_scene(["SF", "FG"]).image, **hints)


@pytest.mark.parametrize("method", ["paper", "verified"])
def test_an_unreadable_cell_is_named_and_never_guessed(method):
    scene = lake_scene(["SFG", "HHH"])
    picture = scene.image.copy()
    picture[:32, 32:64] = (255, 0, 255)
    result = Agent("frozenlake", method=method).solve(Scene(picture, scene.task))
    assert (result.status, result.plan) == ("unreadable", None)
    assert "row 0, column 1" in result.reason


def test_a_controller_that_gets_nowhere_ends_the_episode():
    class Stubborn:
        def choose(self, world, predictor):
            return [1]

    result = Agent("frozenlake", controller=Stubborn(), appearance=False).solve(lake_scene(["SFFFG"]))
    assert result.plan is None
    assert "did not settle" in result.reason


@pytest.mark.parametrize("domain", ["frozenlake", "cube"])
@pytest.mark.parametrize("predictor", ["none", "mixture", "calibrated"])
@pytest.mark.parametrize("controller", ["plain", "informed"])
def test_predictor_and_controller_swap_separately(domain, predictor, controller):
    played = play(Agent(domain, method="frugal", predictor=predictor, controller=controller), 7)
    assert all(result.status == "solved" for result, _ in played)
    assert not failures(played[:5] if predictor == "mixture" else played)  # Its first patterns may well be wrong.
    assert all(result.reveals == len(result.world.readings) == result.calls for result, _ in played)


def test_the_trial_varies_the_agent_alone():
    scene = instance("cube", 100, 0).scene
    orders = [Agent("cube", method="no_inference", trial=trial).solve(scene).world for trial in (0, 0, 1)]
    assert orders[0].readings == orders[1].readings != orders[2].readings
    assert np.array_equal(orders[0].labels, orders[2].labels)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, pitwi; print(*{'numpy', 'pydantic', 'hydra'} & set(sys.modules))"
    assert not subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip()
    assert all(getattr(pitwi, name) for name in pitwi.__all__)


def test_hints_are_not_silently_dropped_for_a_scene():
    with pytest.raises(PitwiError, match="already has its task"):
        Agent("frozenlake").solve(lake_scene(["SF", "FG"]), goal=(0, 1))
