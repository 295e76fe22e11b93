import numpy as np
import pytest
from worlds import lake_scene

from pitwi.arrays import UNKNOWN
from pitwi.perception.reliability import Reliability
from pitwi.world import Reading, WorldModel

ICE, HOLE = 0, 1


@pytest.fixture
def task():
    return lake_scene(["SFF", "FHG"]).task


def test_revealed_facts_override_imputed_ones_and_imputations_fall(task):
    world = WorldModel(task)
    world.set_imputed(np.array([-1, HOLE, ICE, -1, -1, -1]))
    world.add_readings([Reading(1, ICE)])
    assert world.rows() == [["start", "ice", "ice"], [None, None, "goal"]]
    world.set_imputed(np.full(6, UNKNOWN))
    assert world.rows()[0] == ["start", "ice", None]
    assert [step.readings for step in world.imputations] == [0, 1]


def test_an_unreadable_look_counts_but_is_no_fact(task):
    world = WorldModel(task)
    world.add_readings([Reading(1, UNKNOWN)])
    assert (world.looks[1], world.revealed[1], world.doubt(np.array([1]))[0]) == (1, UNKNOWN, 1)


def test_a_disagreement_casts_doubt_on_all_readings_and_the_majority_wins(task):
    world = WorldModel(task)
    world.add_readings([Reading(2, ICE), Reading(1, HOLE)])
    assert world.doubt(np.array([2]))[0] < 1e-6
    world.add_readings([Reading(1, ICE)])
    assert world.doubt(np.array([1, 2])) == pytest.approx([0.5, 0.02], abs=0.01)
    world.add_readings([Reading(1, ICE)])
    assert world.revealed[1] == ICE


def test_the_error_rate_and_the_usual_confusion_are_learned():
    rng, reliability = np.random.default_rng(0), Reliability(4)
    assert reliability.rate == 0
    for read in np.where(rng.random(3000) < 0.05, HOLE, ICE):
        reliability.note(ICE, read)
    assert reliability.rate == pytest.approx(0.05, abs=0.012)
    slips = reliability.error_model(photos=False).slips[0]
    assert slips[ICE, HOLE] > 20 * slips[ICE, 2]


def test_a_reading_holds_for_all_lookalikes_but_not_for_given_facts(task):
    world = WorldModel(task, lookalikes=np.array([0, 0, 0, 0, 1, 2]))
    world.add_readings([Reading(1, ICE)])
    assert world.rows() == [["start", "ice", "ice"], ["ice", None, "goal"]]
    assert world.looks.tolist() == [0, 1, 0, 0, 0, 0]
    assert {1, 2, 3} <= set(world.changes)
    assert world.informative(np.array([0, 4])).tolist() == [False, True]
