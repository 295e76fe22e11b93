from functools import partial
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from worlds import failures, instance, lake_domain, lake_scene, mean_reveals, play

import pitwi
from pitwi import Scene
from pitwi.envs.cube.drawing import PALETTE, draw_net
from pitwi.envs.frozenlake.tiles import STANDARD, random_tiles
from pitwi.envs.tilemap.domain import TileWorld
from pitwi.patterns.calibrated.permutations import each_once
from pitwi.protocols import Claim
from pitwi.world import Reading, WorldModel

Agent = partial(pitwi.Agent, appearance=False)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Library files that `frugal` has learned, by domain."""
    files = {}
    for domain in ("frozenlake", "cube"):
        agent = Agent(domain, method="frugal")
        assert not failures(play(agent, 20))
        agent.save(files.setdefault(domain, tmp_path_factory.mktemp(domain) / "library.json"))
    return files


@settings(max_examples=10)
@given(st.integers(2, 4), st.integers(2, 3), st.integers(0, 10**6))
def test_the_posterior_under_the_constraints_equals_enumeration(groups, turns, seed):
    rng = np.random.default_rng(seed)
    fits, sum_prior = rng.random((groups, groups, turns)), rng.dirichlet(np.ones(turns))
    expected, places = np.zeros_like(fits), np.arange(groups)
    for pieces, rotations in product(permutations(places), product(range(turns), repeat=groups)):
        expected[places, pieces, rotations] += (
            fits[places, pieces, rotations].prod() * sum_prior[sum(rotations) % turns]
        )
    assert each_once(fits, sum_prior)[0] == pytest.approx(expected / expected[0].sum())


@given(st.integers(0, 10**6))
def test_beliefs_are_distributions_that_agree_with_readings_and_with_claims(trained, seed):
    rng, problem = np.random.default_rng(seed), instance("frozenlake", 101, 0)
    task = problem.scene.task
    predictor = Agent("frozenlake", method="frugal", library=trained["frozenlake"]).library.predictor(task)
    world, cells = WorldModel(task), rng.permutation(np.flatnonzero(problem.labels < 2))
    read, cell = cells[: rng.integers(60)], cells[-1:]
    world.add_readings(Reading(int(at), int(rng.integers(2))) for at in read)
    beliefs = predictor.beliefs(world, np.arange(len(task)))
    assert beliefs.sum(1) == pytest.approx(1)
    assert (beliefs[read].argmax(1) == world.revealed[read]).all()
    risk = predictor.examine(world, Claim(cell, np.array([[True, False, False, False]]))).risk
    assert risk == pytest.approx(1 - beliefs[cell[0], 0], abs=1e-9)


def test_the_tiles_are_learned_exactly_and_spare_most_reveals(trained):
    agent = Agent("frozenlake", method="frugal", library=trained["frozenlake"])
    tiles = {
        "".join("H" if c == "hole" else "F" for r in p["cells"] for c in r) for p in agent.library.dump()["patterns"]
    }
    assert tiles == set(STANDARD)
    played = play(agent, 20, seed=101)
    assert mean_reveals(played) < 20
    assert all(0 <= result.risk <= 0.005 for result, _ in played)


@pytest.mark.parametrize("learn", [True, False])
@pytest.mark.parametrize("tiles", [tuple(random_tiles(5, seed=1)), None])
def test_a_library_from_another_world_is_noticed(trained, tiles, learn):
    agent = Agent("frozenlake", method="frugal", library=trained["frozenlake"], learn=learn)
    assert len(failures(play(agent, 12, tiles=tiles))) <= 1


def test_lakes_without_a_pattern_cost_no_more_than_lazysp():
    ours, plain = (play(Agent("frozenlake", method=method), 25, tiles=None) for method in ("frugal", "no_inference"))
    assert not failures(ours)
    assert mean_reveals(ours) <= 1.1 * mean_reveals(plain)


def test_the_cube_is_learned_from_reveals_alone(trained):
    assert Agent("cube", method="frugal").solve(instance("cube", 101, 0).scene).reveals == 54
    played = play(Agent("cube", method="frugal", library=trained["cube"]), 10, seed=101)
    assert not failures(played)
    assert mean_reveals(played) < 35


@pytest.mark.parametrize("colours", [[0, 4, 2, 1, 3, 5], [1, 0, 2, 3, 4, 5], [1, 0, 3, 2, 4, 5], [2, 3, 4, 5, 0, 1]])
def test_a_cube_in_other_colours_or_held_otherwise_is_noticed(trained, colours):
    for episode in range(6):
        problem, agent = instance("cube", 101, episode), Agent("cube", method="frugal", library=trained["cube"])
        truth = np.array(colours)[problem.labels]
        assert (agent.solve(Scene(draw_net(PALETTE[truth]), problem.scene.task)).world.labels == truth).all()


@pytest.mark.parametrize("domain", ["frozenlake", "cube"])
@pytest.mark.parametrize("method", ["frugal", "verified"])
def test_misreads_cost_reveals_and_not_plans(domain, method):
    agent = Agent(domain, method=method, reader={"misread": 0.03})
    assert not failures(play(agent, 15))
    assert 0.01 < agent.reliability.rate < 0.08


def test_a_start_that_was_put_over_a_block_teaches_no_false_tile():
    lake = lake_domain()
    agent = Agent(TileWorld("own", lake.legend, lake.passable, lake.start, lake.goal, (4, 4)), method="frugal")
    tile = ["HFFF", "FFHF", "FFFF", "FHFH"]
    rows = [row * 3 for row in tile] * 3
    rows[0], rows[-1] = "S" + rows[0][1:], rows[-1][:-1] + "G"
    assert all(len(agent.solve(lake_scene(rows)).plan) == 22 for _ in range(4))
    assert ["".join("FH"[label] for label in learned) for learned in agent.library.sets[0].tuples] == ["".join(tile)]
