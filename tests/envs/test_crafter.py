import copy
import json

import crafter
import numpy as np
import pytest
from crafter_maps import MEADOW, parse
from gymnasium.utils.env_checker import check_env
from PIL import Image

from pitwi import Agent, PitwiError
from pitwi.domain import instance_seed
from pitwi.envs.crafter import maps
from pitwi.envs.crafter.benchmark import CrafterBenchmark
from pitwi.envs.crafter.env import CrafterEnv
from pitwi.envs.crafter.game import generate, replay
from pitwi.envs.crafter.sprites import render
from pitwi.planners.crafting.planner import finish
from pitwi.planners.crafting.rules import ACHIEVEMENTS, ACTIONS, LABELS, MOVES, Game

SMALL = CrafterBenchmark(size=24)


def test_the_environment_passes_check_env_and_leaves_crafter_as_it_was():
    before = copy.deepcopy(crafter.constants.collect)
    check_env(CrafterEnv("rgb_array", size=24), skip_render_check=True)
    assert crafter.constants.collect == before and before["grass"]["probability"] == 0.1


def test_the_environment_shows_the_benchmarks_map_and_rewards_each_achievement():
    env = CrafterEnv("rgb_array", size=24)
    picture, _ = env.reset(seed=instance_seed(100, 0))
    assert (picture == SMALL.instance(100, 0).scene.image).all() and (env.render() == picture).all()
    steps = [env.step(ACTIONS.index(action)) for action in finish(Game(env.game.grid, env.game.position)).actions]
    assert sum(step[1] for step in steps) == 14
    assert [step[2] for step in steps] == [False] * (len(steps) - 1) + [True]


def test_maps_and_pictures_are_crafters_own_and_not_transposed():
    env = crafter.Env(area=(24, 24), seed=5)
    env.reset()
    grid = generate(24, hash((5, 1)) % (2**31 - 1))
    assert [[LABELS[label] for label in row] for row in grid] == [
        [env._world[x, y][0] for x in range(24)] for y in range(24)
    ]
    tree = render(*parse("@T"))[:, 16:]
    assert (tree == env._textures.get("tree", (16, 16))[..., :3].swapaxes(0, 1)).all()


@pytest.mark.parametrize("method", ["paper", "frugal"])
def test_a_recorded_episode_replays_in_the_unchanged_package(method):
    instance = SMALL.instance(100, 1)
    record = json.loads(json.dumps(instance.record))
    world = crafter.engine.World((24, 24), crafter.constants.materials, (12, 12))
    for y, row in enumerate(record["truth"]):
        for x, material in enumerate(row):
            world[x, y] = material
    player = crafter.objects.Player(world, record["start"][::-1])
    world.add(player)
    for player.action in Agent("crafter", method=method).solve(instance.scene).plan:
        player.inventory.update(food=9, drink=9, energy=9)
        player.update()
    assert {name for name, count in player.achievements.items() if count} == set(ACHIEVEMENTS)


def test_maps_hold_the_papers_resources():
    for episode in range(4):
        counts = np.bincount(maps.shared_map(24, 100, episode).ravel(), minlength=len(LABELS))
        assert all(counts[material] >= least for material, least in maps.RESOURCES.items())


def test_the_judge_says_why_a_plan_fails():
    grid, start = parse("@!")
    assert replay(grid, start, ["move_right"]) == "step 1 walks into lava"
    assert "'noop', is not an action" in replay(grid, start, ["noop"])
    grid, start = parse(MEADOW)
    assert "misses 1 of 14 achievements, first collect_diamond" in replay(
        grid, start, finish(Game(grid, start)).actions[:-1]
    )


def test_a_map_is_generated_once_and_a_bad_cache_costs_only_time(tmp_path, monkeypatch):
    monkeypatch.setenv("PITWI_CACHE_DIR", str(tmp_path))
    grid = maps.shared_map(24, 100, 0)
    with monkeypatch.context() as patch:
        patch.setattr(maps, "generate", None)
        assert (maps.shared_map(24, 100, 0) == grid).all()
    (path,) = tmp_path.glob("*/*.json")
    good = path.read_text()
    middle = len(good) * 3 // 4
    flipped = good[:middle] + ("A" if good[middle] != "A" else "B") + good[middle + 1 :]
    for bad in ("", good[:middle], flipped, "[]", good.replace("cells", "other"), good.replace(": 1,", ": 2,")):
        path.write_text(bad)
        assert (maps.shared_map(24, 100, 0) == grid).all()
        assert path.read_text() == good
    monkeypatch.setenv("PITWI_CACHE_DIR", str(path))  # No folder can be made under a file.
    assert (maps.shared_map(24, 100, 0) == grid).all()


@pytest.mark.parametrize("size", [4, 1000])
def test_sizes_have_limits(size):
    with pytest.raises(PitwiError, match="size"):
        CrafterBenchmark.parse({"size": size})


@pytest.mark.parametrize(("facing", "side"), list(zip(MOVES.values(), [16, 9, 24, 13], strict=True)))
def test_a_users_picture_is_solved_at_any_scale_and_facing(facing, side):
    grid, start = maps.shared_map(24, 100, 0)[:, :23], (12, 12)
    picture = Image.fromarray(render(grid, start, facing)).resize((23 * side, 24 * side), Image.Resampling.BILINEAR)
    result = Agent("crafter").solve(picture)
    assert replay(grid, start, result.plan) is None
    assert result.start == start
    walked = Agent("crafter").domain.trace(result.world, result.plan)
    assert walked[0] == 12 * 23 + 12 and set(np.abs(np.diff(walked))) <= {1, 23}


def test_hints_are_used_and_checked():
    grid, start = parse(MEADOW)
    picture, agent = render(grid, start), Agent("crafter")
    result = agent.solve(picture, grid=grid.shape, start=start)
    assert replay(grid, start, result.plan) is None and not result.world.looks.reshape(grid.shape)[start]
    with pytest.raises(PitwiError, match="start"):
        agent.solve(picture, grid=grid.shape, start=(6, 0))
    with pytest.raises(PitwiError, match="no goal"):
        agent.solve(picture, goal=(0, 0))
    with pytest.raises(PitwiError, match="one picture"):
        agent.solve([picture, picture])
