import numpy as np
import pytest
from worlds import lake_scene

from pitwi.perception.reliability import Reliability
from pitwi.readings import Reading
from pitwi.world import Appearance, WorldModel

ICE, HOLE = 0, 1
CELL = np.array([1])


@pytest.fixture(scope="module")
def task():
    return lake_scene(["S" + "F" * 19] + ["F" * 20] * 18 + ["F" * 19 + "G"]).task


def flawless_on_the_legend():
    reliability = Reliability(4)
    for label in range(4):
        reliability.note_example(label, [Reading(0, label)] * 40)
    return reliability


def doubt(task, reliability, readings, **picture):
    world = WorldModel(task, reliability, **picture)
    world.add_readings(readings)
    return world.doubt(CELL, np.array([1, 1, 0, 0]))[0], world.informative(CELL)[0]


def checked_on_ice(task, readings):
    reliability = flawless_on_the_legend()
    world = WorldModel(task, reliability, photos=True)
    world.add_readings(readings)
    reliability.note_episode(world, np.tile([0.9997, 1e-4, 1e-4, 1e-4], (len(task), 1)))
    return reliability


def test_the_legend_test_vouches_for_sprites_but_not_for_photographs(task):
    reliability = flawless_on_the_legend()
    assert doubt(task, reliability, [Reading(1, ICE)])[0] < 1e-8
    once, worth_another = doubt(task, reliability, [Reading(1, ICE)], photos=True)
    assert 0.005 < once < 0.05
    assert not worth_another
    assert doubt(task, reliability, [Reading(1, ICE)] * 5, photos=True)[0] > once / 2


def test_an_example_that_is_misread_in_every_view_is_a_mistake_that_looks_cannot_mend(task):
    reliability = flawless_on_the_legend()
    reliability.note_example(HOLE, [Reading(0, ICE)] * 12)
    assert reliability.caught
    assert doubt(task, reliability, [Reading(1, ICE)] * 6)[0] > 0.05


def test_patterns_measure_the_reader_at_each_level_of_confidence(task):
    sure = [Reading(cell, ICE, confidence=0.9999) for cell in range(1, 300)]
    hesitant = [Reading(cell, HOLE if cell % 3 == 0 else ICE, confidence=0.97) for cell in range(300, 390)]
    reliability = checked_on_ice(task, sure + hesitant)
    assert doubt(task, reliability, [Reading(1, HOLE, confidence=0.9999)], photos=True)[0] < 0.01
    assert doubt(task, reliability, [Reading(1, HOLE, confidence=0.97)], photos=True)[0] > 0.15
    assert not reliability.caught


def test_a_reading_and_looks_that_agree_count_less_than_their_product(task):
    looks = Appearance(np.tile([0, -3.0, -3, -3], (len(task), 1)), np.full(4, 0.25))
    alone, _ = doubt(task, Reliability(4), [Reading(1, ICE)], photos=True)
    both, _ = doubt(task, Reliability(4), [Reading(1, ICE)], photos=True, appearance=looks)
    assert 3 * alone * np.exp(-3) < both < np.exp(-3)


def test_the_record_survives_a_dump_and_a_released_checkpoint_loads(task):
    reliability, copy = (
        checked_on_ice(task, [Reading(cell, int(cell % 9 == 0)) for cell in range(1, 99)]),
        Reliability(4),
    )
    copy.load(reliability.dump())
    assert (copy.error_model(True).mistakes == reliability.error_model(True).mistakes).all()
    confused = np.diag([8.0, 0, 0], 1).tolist()
    copy.load({"confused": confused, "checked": 160, "wrong": 8, "first_looks": 0, "first_wrong": 0})
    assert copy.rate == pytest.approx(0.05, abs=0.005)
