import numpy as np
import pytest
from crafter import constants
from crafter_maps import MEADOW, parse, scatter

from pitwi.arrays import UNKNOWN
from pitwi.envs.crafter.game import RealGame, replay
from pitwi.planners.crafting import rules
from pitwi.planners.crafting.planner import finish, opening
from pitwi.planners.crafting.rules import ACHIEVEMENTS, ACTIONS, LABELS, MOVES, Game
from pitwi.planners.crafting.terrain import LEAN_ORDER, limit, stages


def test_the_declared_rules_are_crafters():
    assert list(LABELS[:-1]) == constants.materials
    assert [action for action in constants.actions if action not in ("noop", "sleep")] == list(ACTIONS)
    assert sorted(LEAN_ORDER) == sorted(ACHIEVEMENTS) and set(ACHIEVEMENTS) < set(constants.achievements)
    for action, recipe in rules.RECIPES.items():
        verb, thing = action.split("_", 1)
        real = getattr(constants, verb)[thing]
        assert recipe.uses == real["uses"]
        assert {LABELS[label] for label in recipe.needs} - {"player"} == set(real.get("where") or real["nearby"])


def test_the_rules_need_8_7_2_2_1():
    needs = stages(Game(*parse(MEADOW)), ACHIEVEMENTS)[-1].needs
    assert [needs[LABELS.index(name)] for name in ("tree", "stone", "coal", "iron", "diamond")] == [8, 7, 2, 2, 1]


@pytest.mark.parametrize("seed", range(25))
def test_the_simulator_follows_the_real_game(seed):
    grid, start = scatter(seed, 7, 8)
    if seed % 2:
        grid[grid == rules.LAVA] = rules.TREE
    ours, real = Game(grid.copy(), start), RealGame(grid, start)
    for action in np.random.default_rng(seed).choice([*ACTIONS, *MOVES, *["do"] * 6], 700).tolist():
        before = ours.copy()
        failure = ours.step(action)
        real.step(action)
        assert (ours.position, ours.facing, ours.dead) == (real.position, real.facing, real.dead)
        assert ours.achieved == real.achieved and (ours.grid == real.grid).all()
        assert all(real.inventory[item] == count for item, count in ours.inventory.items())
        if ours.dead:
            assert "lava" in failure
            break
        same = (before.position, before.facing, +before.inventory) == (ours.position, ours.facing, +ours.inventory)
        assert not failure or (same and (before.grid == ours.grid).all())


def test_plans_on_hostile_maps_replay_for_any_facing_and_few_are_missed():
    planned = possible = 0
    for seed in range(120):
        grid, start = scatter(seed)
        possible += not limit(Game(grid, start)).lack
        if play := finish(opening(grid, start)):
            planned += 1
            assert replay(grid, start, play.actions) is None
            assert play.actions[0] in MOVES
    assert planned >= 0.95 * possible > 50


def test_a_plan_rests_only_on_the_cells_it_names():
    grid, start = parse(MEADOW)
    play = finish(opening(grid, start))
    hostile = np.full_like(grid, rules.LAVA)
    for cell in {start, *play.touched}:
        hostile[cell] = grid[cell]
    assert replay(hostile, start, play.actions) is None
    grid[grid == rules.DIAMOND] = UNKNOWN
    assert finish(opening(grid, start)) is None


@pytest.mark.parametrize(
    "text",
    [
        "TTTTTTTT.~~~~~ ....@....~~d~~ #######ccii~~~",  # The diamond is on an island.
        "TTTTTTTT.!!!!! ....@....!!d!! #######ccii!!!",
        "T@TTTTTTT..... .........##### ccii#d########",  # Nothing can be made in the top row.
        "!!!!!!!!!!!!!!!!!!!!!!!!! !..!!!!!!!!!!!!!!!!!!!!!! !.@TTTTTTTT######cciid!!!",  # A corridor; six stones.
        "T!!!!!!!! T@T#TTTTT ....##### ....cciid",  # Most trees are behind stone.
    ],
)
def test_awkward_maps_are_finished(text):
    grid, start = parse(text)
    assert replay(grid, start, finish(opening(grid, start)).actions) is None


def test_a_game_is_finished_from_any_point_of_a_plan():
    grid, start = parse(MEADOW)
    actions = finish(opening(grid, start)).actions
    game = Game(grid.copy(), start)
    for done, action in enumerate(actions, 1):
        game.step(action)
        assert replay(grid, start, actions[:done] + finish(game).actions) is None


def test_a_table_that_is_of_no_use_is_replaced():
    grid, start = parse("T@TTTTTTTTTT !!!!!!TTT... !!d#######.. !!!!!!ccii..")
    game = Game(grid.copy(), start)
    begun = ["move_right", "do", "move_left", "do", "place_table"]
    for action in begun:
        game.step(action)
    assert "place_table" in game.achieved
    assert replay(grid, start, begun + finish(game).actions) is None
