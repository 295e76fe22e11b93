import json

import numpy as np
import pytest
from pddl_worlds import draw_level

from pitwi import Agent, Label, Legend, Outcome, PitwiError, Rules
from pitwi.envs.arenas.benchmark import Arena
from pitwi.envs.crafter.env import CrafterEnv
from pitwi.envs.cube.env import ACTIONS as TURNS
from pitwi.envs.cube.env import CubeEnv
from pitwi.envs.frozenlake.drawing import gymnasium_lake
from pitwi.envs.gridworld import GridWorld
from pitwi.experiments.run.playing import play_episode
from pitwi.loop import TRIES
from pitwi.play.chances import StepLimit

STEPS = ("left", "down", "right", "up")
SLIPPERY = {"name": "frozenlake", "slippery": True}
ROWS = ["SFFF", "FHFH", "FFFH", "HFFG"]


def walk(play, lake, frame=lambda picture: picture, taken=lambda step, action: action):
    """Play a lake until the agent stops. Returns the letter that it stands on."""
    while action := play.act(frame(lake.render())):
        lake.step(STEPS.index(taken(play.steps, action)))
        assert play.steps < 100
    return lake.desc.flat[lake.s]


def optimum(lake, steps):
    values = np.zeros(len(lake.P))
    for _ in range(steps):
        values = [
            max(sum(p * (r + values[n] * (not d)) for p, n, r, d in o) for o in s.values()) for s in lake.P.values()
        ]
    return values[int(lake.initial_state_distrib.argmax())]


def test_a_walk_reads_each_sprite_once_and_the_next_episode_only_what_fitted_no_label():
    agent = Agent("frozenlake")
    first = agent.begin()
    assert walk(first, gymnasium_lake(ROWS)) == b"G"
    assert (first.steps, first.status, first.act(None)) == (6, "solved", None) and 0 < first.reveals <= 20
    resumed = Agent("frozenlake")
    resumed.load(json.loads(json.dumps(agent.dump())))
    again = resumed.begin()
    assert walk(again, gymnasium_lake(ROWS)) == b"G" and again.reveals <= TRIES and resumed.episodes == 2


def test_it_plans_again_only_when_the_plan_breaks(monkeypatch):
    agent, plans = Agent("frozenlake"), []
    planner = agent.domain.planner
    monkeypatch.setattr(agent.domain, "planner", lambda *given: plans.append(1) or planner(*given))
    walk(agent.begin(), gymnasium_lake(ROWS))
    assert len(plans) == 1
    assert walk(agent.begin(), gymnasium_lake(ROWS), taken=lambda step, action: "up" if step == 1 else action) == b"G"
    assert len(plans) == 3


def test_a_hole_that_opens_on_the_way_is_avoided():
    lake, play = gymnasium_lake(["SFFFG", "FFFFF"]), Agent("frozenlake").begin()
    lake.step(STEPS.index(play.act(lake.render())))
    changed = gymnasium_lake(["SFFHG", "FFFFF"])
    changed.s = lake.s
    assert walk(play, changed) == b"G" and play.steps == 6


def test_misreads_and_noise_do_not_last():
    rng = np.random.default_rng(0)

    def noisy(picture):
        return (picture + rng.normal(0, 2, picture.shape)).clip(0, 255).astype(np.uint8)

    for seed in range(4):
        assert walk(Agent("frozenlake", reader={"misread": 0.1}, seed=seed).begin(), gymnasium_lake(ROWS)) == b"G"
    play = Agent("frozenlake").begin()
    assert walk(play, gymnasium_lake(["SFFFFHFF", *["FFFFFFFF"] * 6, "FFHFFFFG"]), noisy) == b"G" and play.reveals < 200


@pytest.mark.parametrize(("name", "told", "steps"), [("8x8-v1", None, 200), ("-v1", None, 100), ("-v1", 20, 20)])
def test_the_reported_chance_is_the_optimum_within_the_step_limit(name, told, steps):
    game, play = Arena(env=f"FrozenLake{name}").game(100, 0), Agent(SLIPPERY).begin(steps=told)
    play.act(game.frame())
    assert play.chance == pytest.approx(optimum(game.env.unwrapped, steps), abs=0.002)


def test_slips_are_followed_to_the_goal_or_into_a_hole():
    agent, endings = Agent(SLIPPERY), set()
    for episode in range(8):
        game = Arena(env="FrozenLake-v1", steps=1000).game(100, episode)
        play, row, _ = play_episode(agent, game, None)
        assert play.act(game.frame()) is None and play.status == ("solved" if row["success"] else "lost")
        endings.add(play.status)
    assert endings == {"solved", "lost"}


def test_a_step_limit_is_learned_from_two_cuts_and_given_up_when_it_is_passed():
    def likeliest():
        weights = limit.weights(200, 3000, 0)
        return max(weights, key=weights.get)

    limit = StepLimit()
    for steps, cut_off, expected in [(70, True, 200), (30, False, 200), (70, True, 70), (90, False, 200)]:
        limit.note(steps, cut_off)
        assert likeliest() == expected


def test_an_episode_without_a_limit_goes_on(monkeypatch):
    monkeypatch.setattr("pitwi.play.chances.USUAL_LIMITS", {})
    monkeypatch.setattr("pitwi.play.chances.DecisionProcess.horizon", 20)
    picture, play = gymnasium_lake(["SFF", "FFF", "FFG"]).render(), Agent(SLIPPERY).begin()
    assert all(play.act(picture) for _ in range(50))


def test_a_slippery_lake_has_no_fixed_plan():
    with pytest.raises(PitwiError, match="begin"):
        Agent(SLIPPERY).solve(gymnasium_lake(ROWS).render())


def test_a_frame_that_fits_nothing_is_refused_and_the_episode_goes_on():
    lake, play = gymnasium_lake(ROWS), Agent("frozenlake").begin()
    picture = lake.render()
    lake.step(STEPS.index(play.act(picture)))
    junk = np.random.default_rng(0).integers(256, size=picture.shape, dtype=np.uint8)
    for frame, message in [(0 * picture, "fits nothing"), (junk, "fits nothing"), (picture[:9], "pixels")]:
        with pytest.raises(PitwiError, match=message):
            play.act(frame)
    assert walk(play, lake) == b"G" and play.steps == 6


def test_one_episode_is_one_lesson(monkeypatch):
    agent, lessons = Agent("frozenlake"), []
    monkeypatch.setattr(agent.library, "learn", lambda *given: lessons.append(given))
    walk(agent.begin(), gymnasium_lake(ROWS))
    agent.begin().act(gymnasium_lake(ROWS).render())
    assert len(lessons) == 1
    agent.begin()
    assert len(lessons) == 2


def test_own_rules_with_chances_take_the_safer_way():
    class Ledge(Rules):
        action_names = ("walk", "leap")

        def start(self):
            return self.cells.find("walker")[1]

        def step(self, state, action):
            return state + (1 if action == "walk" else 2), ""

        def outcomes(self, state, action):
            sure = 0.9 if action == "walk" else 0.7
            return [Outcome(sure, *self.step(state, action)), Outcome(1 - sure, state, "it fell")]

        def reached(self, state):
            return state >= 4

        def position(self, state):
            return 0, state

    def draw(walker):
        return np.hstack([sprites[column == walker] for column in range(6)])

    sprites = np.random.default_rng(0).integers(256, size=(2, 4, 4, 3), dtype=np.uint8).repeat(6, 1).repeat(6, 2)
    sprites = list(sprites)
    agent = Agent(GridWorld("ledge", Legend((Label("ledge", (sprites[0],)), Label("walker", (sprites[1],)))), Ledge))
    play = agent.begin(grid=(1, 6))
    assert play.act(draw(0)) == "walk" and play.chance == pytest.approx(0.9**4, abs=1e-3)
    assert [play.act(draw(column)) for column in range(1, 5)] == ["walk", "walk", "walk", None]
    assert agent.begin(steps=2, grid=(1, 6)).act(draw(0)) == "leap"


def test_a_cube_is_played_to_its_end():
    env, play = CubeEnv(scramble=8), Agent("cube").begin()
    env.reset(seed=100)
    while action := play.act(env.render()):
        solved = env.step(TURNS.index(action))[2]
        assert play.steps < 30
    assert solved and play.reveals <= 24


def test_rules_in_pddl_are_played():
    play = Agent("sokoban").begin()
    frames = [draw_level("######", row, "#    #", "######") for row in ("#@ $.#", "#@ $.#", "# @$.#", "#  @*#")]
    assert [action and action.split()[0] for action in map(play.act, frames)] == ["(move", "(move", "(push", None]


def test_a_whole_crafter_map_keeps_its_inventory():
    env, play = CrafterEnv(size=32), Agent("crafter").begin()
    picture, _ = env.reset(seed=100)
    while action := play.act(picture):
        picture, _, _, _, info = env.step(env.action_names.index(action))
        assert play.steps < 250
    assert len(info["achievements"]) == 14 and play.reveals < 100
