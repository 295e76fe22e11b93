import crafter
import numpy as np
import pytest

from pitwi import Agent, PitwiError
from pitwi.arrays import UNKNOWN
from pitwi.envs.crafter.camera import CrafterCamera
from pitwi.planners.crafting.life import ALL_ACHIEVEMENTS, ITEMS, SIGHTS


@pytest.fixture(autouse=True)
def repeatable(monkeypatch):
    """Crafter picks the creature to remove from a set, whose order differs from run to run."""

    def chunks(world):
        return {key: sorted(things, key=lambda thing: tuple(thing.pos)) for key, things in world._chunks.items()}

    monkeypatch.setattr(crafter.engine.World, "chunks", property(chunks))


def true_view(env):
    names = np.full((7, 9), "edge", object)
    for row, column in np.ndindex(names.shape):
        material, thing = env._world[env._player.pos + np.array([column - 4, row - 3])]
        texture = thing.texture.replace("plant-ripe", "ripe plant").replace("-", " ") if thing else material
        names[row, column] = texture or "edge"
    return names


def test_our_names_are_the_game_s():
    assert sorted(ALL_ACHIEVEMENTS) == crafter.constants.achievements and list(ITEMS) == list(crafter.constants.items)


@pytest.mark.parametrize(
    ("size", "first_step", "steps"), [(64, 0, 160), (64, 195, 20), (256, 185, 30), ((100, 77), 100, 20)]
)
def test_frames_are_read_right_in_any_light(size, first_step, steps, monkeypatch):
    env, read = crafter.Env(size=size, seed=100), CrafterCamera.read

    def checked(camera, pixels, senses):
        labels, player = read(camera, pixels, senses), env._player
        seen = labels != UNKNOWN
        assert np.array(SIGHTS)[np.where(labels < UNKNOWN, -1, labels)][seen].tolist() == true_view(env)[seen].tolist()
        assert (camera.body.inventory, camera.body.asleep) == (player.inventory, player.sleeping)
        assert player.sleeping or seen[[2, 3, 3, 4], [4, 3, 5, 4]].all()  # Noise never drowns the next cells.
        return labels

    monkeypatch.setattr(CrafterCamera, "read", checked)
    agent, frame = Agent("crafter", learn=False), env.reset()
    agent.begin().act(frame)  # A day's sprites are known before night falls.
    env._step, play, over = first_step, agent.begin(), False
    frame = env.step(0)[0]
    while play.steps < steps and not over:
        frame, _, over, info = env.step(env.action_names.index(play.act(frame)))
    if not first_step:
        achieved = {name for name, count in info["achievements"].items() if count}
        assert {"collect_wood", "place_table", "make_wood_pickaxe"} <= achieved


def test_a_frame_that_fits_nothing_is_refused():
    frame, play = crafter.Env(seed=100, area=(24, 24)).reset(), Agent("crafter").begin()
    play.act(frame)
    blank = frame.copy()
    blank[:49] = 200
    for junk in (0 * frame, blank, frame[::-1]):
        with pytest.raises(PitwiError, match="fits nothing"):
            play.act(junk)
    assert play.act(frame)
