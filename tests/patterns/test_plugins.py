import numpy as np
import pytest

from pitwi import Agent, PitwiError, WorldModel
from pitwi.agent import plugins
from pitwi.patterns.steering import SteeringPredictor
from pitwi.protocols import Library

LAKES = plugins.build("benchmark", {"name": "frozenlake", "size": 8})


class MostlyIce(SteeringPredictor):
    asked = 0

    def __init__(self, ice=0.97):
        self.row = np.array([ice, *[(1 - ice) / 3] * 3])

    def probabilities(self, world, variables):
        MostlyIce.asked += 1
        return np.tile(self.row, (len(variables), 1))


class Counting(Library):
    episodes = 0

    def learn(self, world, predictor, rng, success):
        self.episodes += 1


class ByGeometry:
    def library(self, legend, geometry, learning):
        self.period = geometry.period
        return Counting()


def solves(predictor):
    agent, instance = (
        Agent("frozenlake", method="frugal", predictor=predictor, appearance=False),
        LAKES.instance(100, 0),
    )
    result = agent.solve(instance.scene)
    assert instance.judge(result.plan, result.world.labels) is None
    return agent


def test_an_overconfident_predictor_that_only_steers_is_used_and_loses_no_plan():
    MostlyIce.asked = 0
    solves(MostlyIce(ice=1 - 1e-6))
    assert MostlyIce.asked


def test_a_library_or_a_factory_plugs_in():
    factory = ByGeometry()
    assert solves(Counting()).library.episodes == solves(factory).library.episodes == 1
    assert factory.period == (4, 4)


@pytest.mark.parametrize(
    "predictor", ["position", "context", "tuples", {"_target_": "pitwi.patterns.plugins.Context", "units": 0}]
)
def test_a_predictor_is_found_by_name_or_target_and_its_library_reopens(predictor, tmp_path):
    learned = solves(predictor)
    learned.save(tmp_path / "library.json")
    reopened = Agent("frozenlake", predictor=predictor, library=tmp_path / "library.json")
    assert reopened.library.dump() == learned.library.dump()


@pytest.mark.parametrize(
    ("domain", "predictor", "said"),
    [
        ("frozenlake", "positon", "did you mean position"),
        ("frozenlake", object(), "expected an instance"),
        ("frozenlake", ByGeometry, "expected an instance"),
        ("frozenlake", {"name": "position", "twins": 1}, "unknown key 'twins'"),
        ("cube", "position", "grid"),
    ],
)
def test_a_predictor_that_cannot_work_is_refused(domain, predictor, said):
    with pytest.raises(PitwiError, match=said):
        Agent(domain, predictor=predictor)


def test_matched_gates_need_the_whole_context():
    tile = {"patterns": [{"cells": [["hole"] * 4] * 4, "weight": 1e6}]}
    world = WorldModel(LAKES.instance(100, 0).scene.task)
    imputed = {}
    for gates in (None, "matched"):
        library = Agent("frozenlake", method="paper", predictor={"gates": gates}).library
        library.load(tile)
        imputed[gates] = (library.predictor(world.task).impute(world) >= 0).sum()
    assert imputed == {None: 34, "matched": 0}  # The given start and goal close the gates of the rest of their slots.
