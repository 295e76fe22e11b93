import numpy as np
import pytest
from crafter_maps import MEADOW, parse, scatter, scene

from pitwi import Agent, PitwiError
from pitwi.arrays import UNKNOWN
from pitwi.envs.crafter.benchmark import CrafterBenchmark
from pitwi.envs.crafter.game import replay
from pitwi.envs.crafter.plain import side_by_side
from pitwi.patterns.context.network import Network
from pitwi.planners.crafting.planner import finish, opening
from pitwi.planners.crafting.rules import DIAMOND, GRASS, LAVA, PLAYER, STONE

SMALL = CrafterBenchmark(size=24)
BOTH = pytest.mark.parametrize("method", ["no_inference", "verified"])


def play(agent, episodes, benchmark=SMALL):
    """Each episode's result, and why its plan failed."""
    for episode in range(episodes):
        instance = benchmark.instance(100, episode % 8)
        result = agent.solve(instance.scene)
        yield result, instance.judge(result.plan, result.world.labels) if result.plan else result.reason


@pytest.mark.parametrize("controller", ["plain", "informed"])
@pytest.mark.parametrize("predictor", ["none", "mixture", "calibrated"])
def test_every_pairing_plans_right(predictor, controller):
    assert not any(why for _, why in play(Agent("crafter", predictor=predictor, controller=controller), 6))


def test_the_fast_form_reveals_what_the_plain_form_does():
    fast, plain = side_by_side(3, size=20, seed=100, predictor={"every": 1})
    assert fast.reveals == plain.reveals
    unranked = Agent("crafter", method="no_inference", seed=100)
    *_, (last, _) = play(unranked, 3, CrafterBenchmark(size=20))
    assert fast.reveals[-1] != [reading.variable for reading in last.world.readings]


def test_the_papers_controller_looks_once_and_only_next_to_known_cells():
    ((result, _),) = play(Agent("crafter", method="paper", batch=8), 1)
    known = {result.scene.task.start}
    for variable, *_ in result.world.readings:
        assert variable not in known and known & {variable - 1, variable + 1, variable - 24, variable + 24}
        known.add(variable)
    assert result.calls == result.reveals


def test_the_papers_controller_takes_imputed_facts_and_survives_wrong_ones():
    results = list(play(Agent("crafter", method="paper", predictor={"threshold": 0.7, "every": 1}), 5))
    assert any((result.world.labels != result.world.revealed).any() for result, _ in results)
    assert all(result.plan or result.reason for result, _ in results)


@BOTH
def test_a_plan_is_found_where_the_whole_map_gives_one(method):
    agent = Agent("crafter", method=method, learn=False)
    for seed in range(25):
        grid, start = scatter(seed)
        result = agent.solve(scene(grid, start, given=seed % 2))
        if result.plan:
            assert replay(grid, start, result.plan) is None
        else:
            assert result.status == "no_plan" and result.reason and finish(opening(grid, start)) is None


@pytest.mark.parametrize("seed", range(6))
def test_verified_reveals_all_that_its_plan_rests_on_under_any_library(seed):
    agent, rng = Agent("crafter", learn=False), np.random.default_rng(seed)
    wild = Network(*(rng.normal(0, 3.0**seed / 10, weights.shape) for weights in agent.library.network))
    network = {key: weights.tolist() for key, weights in wild._asdict().items()}
    agent.library.load(agent.library.dump() | {"network": network, "hosts": {"diamond": {"water": seed % 2}}})
    ((result, why),) = play(agent, 1)
    assert why is None and result.risk < 1e-6
    for filler in (LAVA, STONE, GRASS):
        grid = np.where(result.world.revealed == UNKNOWN, filler, result.world.revealed)
        assert replay(np.where(grid == PLAYER, GRASS, grid).reshape(24, 24), (12, 12), result.plan) is None


@pytest.mark.parametrize("repeat", [False, True])
def test_misreads_are_caught(repeat):
    agent = Agent("crafter", reader={"misread": 0.05, "repeat": repeat}, tolerance=0.001, seed=100)
    for result, why in play(agent, 6):
        assert why is None and 0 < result.risk <= 0.001


def test_a_misread_only_diamond_is_found_on_a_later_pass():
    grid, start = parse(MEADOW)
    agent = Agent("crafter", reader={"misread": 0.2}, tolerance=1e-4, learn=False)
    assert all(agent.solve(scene(grid, start, given=False)).plan for _ in range(25))


def test_the_papers_controller_fails_with_a_reason_under_misreads():
    reasons = [why for _, why in play(Agent("crafter", method="paper", reader={"misread": 0.2}), 6)]
    assert all(isinstance(why, str) and why for why in reasons)


def test_batches_cut_the_calls():
    for result, why in play(Agent("crafter", batch=16, appearance=False), 4):
        assert why is None and result.calls < result.reveals / 6


@BOTH
@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (MEADOW.replace("d", "#"), "1 diamond, and 0"),
        (MEADOW.replace("ii", "i#"), "2 iron, and 1"),
        ("~~~TTTTTTTT ~@~#######d ~~~ccii....", "1 tree, and 0"),
    ],
)
def test_a_map_that_cannot_be_finished_has_no_plan(method, text, reason):
    result = Agent("crafter", method=method).solve(scene(*parse(text)))
    assert (result.status, result.plan) == ("no_plan", None) and reason in result.reason


@BOTH
def test_a_picture_without_a_player_says_so(method):
    empty = scene(*parse("@.. ..."), given=False)
    empty.image[:16, :16] = empty.image[:16, 16:32]
    assert "no cell shows the player" in Agent("crafter", method=method).solve(empty).reason


@BOTH
def test_an_unreadable_cell_that_matters_is_named(method):
    blotted = scene(*parse(MEADOW))
    blotted.image[5 * 16 :, 11 * 16 : 12 * 16] = (255, 0, 255)
    result = Agent("crafter", method=method).solve(blotted)
    assert result.status == "unreadable" and "row 5, column 11" in result.reason


def test_an_unreadable_cell_is_avoided_and_many_are_refused():
    grid, start = parse(MEADOW)
    blotted = scene(grid, start)
    blotted.image[3 * 16 : 4 * 16, 7 * 16 : 8 * 16] = (255, 0, 255)
    grid[3, 7] = LAVA
    assert replay(grid, start, Agent("crafter").solve(blotted).plan) is None
    blotted.image[:] = (255, 0, 255)
    result = Agent("crafter").solve(blotted)
    assert result.status == "unreadable" and result.reveals < 60


def test_the_window_grows_to_a_far_diamond():
    grid, start = parse(MEADOW.replace("d", "#"))
    grid = np.pad(grid, ((0, 0), (0, 90)), constant_values=GRASS)
    grid[2, -1] = DIAMOND
    assert replay(grid, start, Agent("crafter").solve(scene(grid, start)).plan) is None


@BOTH
def test_a_misspelt_controller_key_is_refused(method):
    with pytest.raises(PitwiError, match="curiosty"):
        Agent("crafter", method=method, controller={"curiosty": 1}).solve(scene(*parse(MEADOW)))
