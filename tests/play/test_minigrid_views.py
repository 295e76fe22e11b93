import gymnasium
import numpy as np
import pytest
from minigrid.wrappers import RGBImgPartialObsWrapper

from pitwi import Agent, PitwiError
from pitwi.arrays import UNKNOWN
from pitwi.envs.arenas.benchmark import Arena
from pitwi.envs.minigrid.sprites import minigrid_legend
from pitwi.experiments.run.playing import play_episode
from pitwi.play.atlas import Atlas, Pose
from pitwi.protocols import Library


@pytest.mark.parametrize("env", ["DoorKey-16x16", "MultiRoom-N6", "LavaCrossingS11N5"])
def test_the_goal_is_found_through_the_view(env):
    agent, arena = Agent("minigrid"), Arena(env=f"MiniGrid-{env}-v0")
    rows = [play_episode(agent, arena.game(100, episode), None).row for episode in range(2)]
    assert all(row["success"] and row["reveals"] <= 40 for row in rows)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("pixels", [5, 8, 13, 32, 48])
def test_the_kind_of_frame_and_the_tile_size_are_told_from_the_picture(pixels, whole):
    arena = Arena(
        env="MiniGrid-LavaGapS7-v0" if pixels == 13 else "MiniGrid-DoorKey-6x6-v0", pixels=pixels, whole=whole
    )
    row = play_episode(Agent("minigrid"), arena.game(100, pixels), None).row
    assert row["success"] and (row["risk"] is not None or not whole)


def test_a_smaller_view_and_actions_that_are_overruled():
    env = RGBImgPartialObsWrapper(gymnasium.make("MiniGrid-DoorKey-8x8-v0", agent_view_size=5))
    observation, play, reward = env.reset(seed=100)[0], Agent("minigrid").begin(), 0
    while not reward:
        action = play.act(observation["image"])
        action = "left" if play.steps == 3 else action
        observation, reward, *_ = env.step(env.unwrapped.actions[action])
        assert play.steps < 100


def test_a_view_without_the_highlight():
    env, play = Arena(env="MiniGrid-MultiRoom-N2-S4-v0").game(100, 0).env, Agent("minigrid").begin()
    while not (reward := env.step(env.actions[play.act(env.get_pov_render(8, highlight=False))])[1]):
        assert play.steps < 100
    assert reward > 0


def test_a_world_without_a_goal_is_explored_and_given_up():
    game = Arena(env="MiniGrid-DoorKey-6x6-v0").game(100, 0)
    game.env.grid.set(4, 4, None)
    play, row, _ = play_episode(Agent("minigrid"), game, None)
    assert play.status == "no_plan" and "has been seen" in row["reason"]


def test_a_frame_that_fits_nothing_is_refused():
    game, play = Arena(env="MiniGrid-DoorKey-6x6-v0").game(100, 0), Agent("minigrid").begin()
    junk = np.random.default_rng(0).integers(256, size=(56, 56, 3), dtype=np.uint8)
    for frame in (junk, 0 * junk, junk, 0 * junk):
        with pytest.raises(PitwiError):
            play.act(frame)
        game.step(play.act(game.frame()))


def test_the_map_turns_views_grows_and_forgets_what_moves():
    atlas, thing = Atlas(minigrid_legend(), Library(), 2, {40: 1}), 40
    atlas.add(np.array([[1], [thing], [0]]), (2, 0), Pose((2, 2), turns=1))
    assert atlas.ground[2].tolist() == [UNKNOWN, UNKNOWN, 0, UNKNOWN, 1] and atlas.things[2, 3] == thing
    atlas.make_room(3)
    row, column = atlas.pose.cell
    assert atlas.ground[row, column + 2] == atlas.world.revealed[row * len(atlas.ground) + column + 2] == 1
    for remembered in (thing, UNKNOWN):
        atlas.add(np.array([[0]]), (0, 0), atlas.pose)
        assert atlas.things[row, column + 1] == remembered
