import subprocess
import sys

import pytest

from pitwi import Agent, PitwiError
from pitwi.envs import ENVIRONMENTS
from pitwi.envs.minigrid.benchmark import MiniGridBenchmark


@pytest.mark.parametrize("env", ["DoorKey-6x6", "LavaCrossingS9N2", "MultiRoom-N2-S4"])
@pytest.mark.parametrize("method", ["no_inference", "frugal"])
def test_plans_are_shortest_in_the_real_environment(env, method):
    agent = Agent("minigrid", method=method, appearance=env.startswith("Multi") and method == "frugal")
    for episode in range(2):
        instance = MiniGridBenchmark(env=env).instance(100, episode)
        result = agent.solve(instance.scene)
        assert instance.judge(result.plan, result.world.labels) is None


@pytest.mark.parametrize("tile_size", [8, 13, 32, 48])
def test_a_render_is_solved_at_any_tile_size(tile_size):
    instance = MiniGridBenchmark(env="MiniGrid-DoorKey-8x8-v0", tile_size=tile_size).instance(100, tile_size)
    result = Agent("minigrid").solve(instance.scene.image)
    assert result.scene.task.shape == (8, 8)
    assert instance.judge(result.plan, result.world.labels) is None


def test_the_scorer_and_the_checker_agree():
    instance, agent = MiniGridBenchmark(env="DoorKey-6x6").instance(100, 0), Agent("minigrid")
    plan = agent.solve(instance.scene).plan
    keyless = [step for step in plan if step != "pickup"]
    report = agent.check(instance.scene, keyless)
    assert not report.reaches_goal and "does not reach" in instance.judge(keyless, instance.labels)
    assert report.first_wrong_step == plan.index("pickup") + 1
    assert instance.judge(report.repaired_plan, instance.labels) is None
    assert "would do" in instance.judge(["done", *plan], instance.labels)


@pytest.mark.parametrize(("env", "message"), [("Nowhere", "Nowhere"), ("KeyCorridorS3R1", "ball has no rules")])
def test_other_environments_are_refused(env, message):
    with pytest.raises(PitwiError, match=message):
        MiniGridBenchmark(env=env).instance(100, 0)


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_our_environments_have_gymnasium_ids(name):
    code = f"import gymnasium; gymnasium.make('pitwi.envs:{name}')"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
