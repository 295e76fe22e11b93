import json

import numpy as np
import pytest
from crafter_maps import parse, scene

from pitwi import Agent, PitwiError
from pitwi.arrays import UNKNOWN
from pitwi.envs.crafter.benchmark import CrafterBenchmark
from pitwi.patterns.context.features import KERNELS, replayed
from pitwi.patterns.context.library import ContextLibrary, ContextSettings
from pitwi.patterns.context.network import Network, fit_hosts
from pitwi.planners.crafting.rules import COAL, GRASS, SAND, WATER
from pitwi.world import Reading, WorldModel

TASK = scene(*parse(" ".join(["@" + "." * 29] + ["." * 30] * 19)), given=False).task


def teach(library, episodes, seed=0):
    """Worlds that are nothing like Crafter's: a lake beside a desert, with a little coal in the lake."""
    rng = np.random.default_rng(seed)
    for _ in range(episodes):
        labels = np.where(np.arange(600) % 30 < rng.integers(8, 22), WATER, SAND)
        labels[(labels == WATER) & (rng.random(600) < 0.015)] = COAL
        world = WorldModel(TASK)
        world.add_readings(Reading(v, int(labels[v])) for v in rng.permutation(600)[:300].tolist())
        library.learn(world, library.predictor(TASK), rng, True)
    return library


@pytest.fixture(scope="module")
def library():
    return teach(ContextLibrary(TASK.legend, ContextSettings(iterations=25)), 6)


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    network = Network(*(rng.normal(0, 0.3, weights.shape) for weights in Network.untrained(3, 4)))
    features, labels = rng.random((40, 3 * len(KERNELS))), rng.integers(3, size=40)
    loss, gradient = network.loss(features, labels)
    for weights, slope in zip(network, gradient, strict=True):
        step = rng.normal(0, 1e-7, weights.shape)
        weights += step
        assert network.loss(features, labels)[0] - loss == pytest.approx((slope * step).sum(), rel=1e-3)
        weights -= step


def test_updates_equal_a_fresh_computation_even_when_a_label_changes(library):
    world, predictor = WorldModel(TASK), library.predictor(TASK)
    for variable, label in [(0, WATER), (45, SAND), (599, GRASS), (45, WATER), (45, WATER), (77, COAL)]:
        world.add_readings([Reading(variable, label)])
        chances = predictor.probabilities(world, np.arange(600))
    assert chances.sum(1) == pytest.approx(1, abs=1e-5)
    for cell in (1, 46, 300, 598):
        variables = np.array([0, 45, 599, 77, cell])
        features, _ = replayed(TASK.shape, 13, variables, np.array([WATER, WATER, GRASS, COAL, 0]))
        assert chances[cell] == pytest.approx(library.probabilities(features[-1:])[0], abs=1e-5)


def test_many_changes_at_once_give_what_they_give_one_by_one(library):
    rng, cells = np.random.default_rng(0), np.arange(600)
    world, stepwise = WorldModel(TASK), library.predictor(TASK)
    for variable in rng.permutation(600)[:60].tolist():
        world.add_readings([Reading(variable, int(rng.choice([WATER, SAND])))])
        chances = stepwise.probabilities(world, cells)
    assert library.predictor(TASK).probabilities(world, cells) == pytest.approx(chances, abs=1e-5)


def test_it_learns_its_world_and_shows_what_it_learned(library):
    shown = library.dump()
    assert 0.03 > shown["hosts"]["coal"]["water"] > 10 * shown["hosts"]["coal"]["sand"]
    first = shown["patterns"][0]
    assert first["cells"][1] in (["water"] * 3, ["sand"] * 3) and first["weight"] > 0.9


def test_nothing_has_a_host_before_anything_is_common():
    assert fit_hosts(np.full((3, 5), 1 / 3), np.array([0, 1, 1, 2, 0])) == {}


def test_the_buffer_is_bounded():
    library = teach(ContextLibrary(TASK.legend, ContextSettings(buffer=2000, iterations=1, units=0)), 12)
    assert sum(len(lesson["labels"]) for lesson in library.dump(memory=True)["memory"]) == 1800


def test_a_library_loaded_without_its_buffer_is_not_spoilt_by_one_episode(library):
    loaded = ContextLibrary(TASK.legend, ContextSettings())
    loaded.load(library.dump())
    assert teach(loaded, 1, seed=1).dump()["network"] == library.dump()["network"]


def test_a_resumed_agent_carries_on_exactly():
    scenes = [CrafterBenchmark(size=24).instance(100, episode).scene for episode in range(4)]
    whole, resumed = Agent("crafter"), Agent("crafter")
    for picture in scenes[:2]:
        whole.solve(picture)
    resumed.load(json.loads(json.dumps(whole.dump())))
    for picture in scenes[2:]:
        assert resumed.solve(picture).world.readings == whole.solve(picture).world.readings
    assert resumed.dump() == whole.dump()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda state: state.pop("network"), "network"),
        (lambda state: state["network"]["direct"].pop(), "network.direct"),
        (lambda state: state["network"]["hidden"][3].pop(), "network.hidden"),
        (lambda state: state["network"].update(bias=[float("nan")] * 13), "network.bias"),
        (lambda state: state["hosts"].update(gold={}), "gold"),
        (lambda state: state["hosts"].update(coal={"water": -1}), "hosts.coal"),
        (lambda state: state["kernels"].reverse(), "kernels"),
        (lambda state: state["memory"][0]["variables"].append(1), "memory.0"),
        (lambda state: state["memory"][1].update(shape=[2, 2]), "memory.1"),
    ],
)
def test_a_damaged_library_is_refused_by_key(library, spoil, message):
    state = library.dump(memory=True)
    spoil(state)
    with pytest.raises(PitwiError, match=message):
        ContextLibrary(TASK.legend, ContextSettings()).load(state)


def test_a_reading_that_is_withdrawn_from_a_look_alike_counts_for_nothing(library):
    lookalikes, deviation = np.maximum(np.arange(600) - 2, 0), np.zeros(600)
    deviation[1:3] = 1
    world = WorldModel(TASK, lookalikes=lookalikes, deviation=deviation)
    predictor = library.predictor(TASK)
    world.add_readings([Reading(0, WATER), Reading(300, SAND)])
    predictor.probabilities(world, np.arange(600))
    world.add_readings([Reading(1, UNKNOWN)])  # Cells 1 and 2 leave the group, and lose its label.
    assert world.revealed[:3].tolist() == [WATER, UNKNOWN, UNKNOWN]

    plain = WorldModel(TASK)
    plain.add_readings([Reading(0, WATER), Reading(300, SAND)])
    expected = library.predictor(TASK).probabilities(plain, np.arange(600))
    assert predictor.probabilities(world, np.arange(600)) == pytest.approx(expected, abs=1e-5)
    learner = ContextLibrary(TASK.legend, ContextSettings(iterations=1))
    learner.learn(world, learner.predictor(TASK), np.random.default_rng(0), True)
    assert learner.dump(memory=True)["memory"][0]["labels"] == [WATER, SAND]
