import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from worlds import instance

from pitwi import Agent, PitwiError
from pitwi.agent import plugins
from pitwi.envs.cube.env import CubeEnv
from pitwi.envs.frozenlake.env import LakeEnv
from pitwi.envs.frozenlake.tiles import STANDARD, random_tiles


@pytest.mark.filterwarnings("ignore:.*Not able to test alternative render modes")
@pytest.mark.parametrize("make", [LakeEnv, CubeEnv])
def test_environments_pass_gymnasiums_checker_and_are_fixed_by_their_seed(make):
    check_env(make())
    pictures = []
    for seed in (1, 1, 2):
        (env := make()).reset(seed=seed)
        pictures.append(env.render())
    assert np.array_equal(pictures[0], pictures[1])
    assert not np.array_equal(pictures[0], pictures[2])


@pytest.mark.parametrize(
    ("settings", "least"),
    [({}, 25), ({"generator": "all_pairs"}, 25), ({"size": 32}, 50), ({"size": 32, "generator": "rejection"}, 50)],
)
def test_lakes_are_made_of_the_tiles_and_have_long_shortest_paths(settings, least):
    problem = instance("frozenlake", 100, 0, **settings)
    rows, side = problem.record["truth"], settings.get("size", 16)
    for top, left in np.ndindex(side // 4, side // 4):
        tile = "".join(row[4 * left : 4 * left + 4] for row in rows[4 * top : 4 * top + 4])
        assert tile.replace("S", "F").replace("G", "F") in STANDARD
    plan = Agent("frozenlake", method="no_inference").solve(problem.scene).plan
    assert len(plan) >= least
    assert problem.judge(plan, problem.labels) is None


def test_the_lake_scorer_wants_a_safe_and_shortest_path():
    problem = instance("frozenlake", 100, 0)
    plan = Agent("frozenlake").solve(problem.scene).plan
    back = {"left": "right", "right": "left", "up": "down", "down": "up"}[plan[0]]
    assert "would do" in problem.judge([plan[0], back, *plan], problem.labels)
    assert "does not reach" in problem.judge(plan[:-1], problem.labels)
    wander = np.random.default_rng(0).choice(["left", "down", "right", "up"], 300).tolist()
    assert "hole" in problem.judge(wander, problem.labels)


def test_the_cube_scorer_wants_right_stickers_and_a_solution():
    problem = instance("cube", 100, 0)
    plan = Agent("cube").solve(problem.scene).plan
    assert problem.judge(plan, problem.labels) is None
    assert "do not solve" in problem.judge(plan[1:], problem.labels)
    assert "wrong" in problem.judge(plan, problem.labels[::-1])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 4, "min_path": 25}, "no path of 25 steps"),
        ({"tiles": ["FH"]}, "tiles"),
        ({"tiles": ["H" * 16]}, "none of"),
    ],
)
def test_impossible_lakes_are_refused(settings, message):
    with pytest.raises(PitwiError, match=message):
        plugins.build("benchmark", {"name": "frozenlake", **settings}).instance(0, 0)


def test_twins_differ_in_one_cell():
    tiles = random_tiles(5, seed=3, twins=True)
    assert len(set(tiles)) == 5
    assert sum(a != b for a, b in zip(tiles[0], tiles[-1], strict=True)) == 1
