import json

import numpy as np
import pytest
from screenshots import draw, is_best, legend_of, sprites

from pitwi import Agent, Label, Legend, PitwiError, Scene, Task, WorldModel, grid_boxes
from pitwi.envs.tilemap.domain import TileWorld
from pitwi.patterns.ensemble import EnsembleLibrary
from pitwi.patterns.position.library import PositionLibrary
from pitwi.protocols import Library, Predictor

FLOOR, WALL, RED_KEY, BLUE_KEY = range(4)
SIDE = 10
CELLS = np.arange(SIDE * SIDE)
TASK = Task(Legend(tuple(map(Label, "fwrb"))), np.zeros((SIDE * SIDE, 4), int), (SIDE, SIDE))
DRAWN = sprites("marks", 8)
LEGEND = legend_of(DRAWN)


def seen(facts):
    world = WorldModel(TASK)
    world.settle({int(variable): int(label) for variable, label in facts})
    return world


def teach(library, worlds):
    for world in worlds:
        predictor = library.predictor(TASK)
        library.observe(world, predictor)
        library.learn(world, predictor, np.random.default_rng(0), True)
    return library


def blank(library):
    return library.predictor(TASK).probabilities(seen([]), CELLS).reshape(SIDE, SIDE, -1)


def followed_walls(count):
    """One column is wall. The agent crosses the map in one row, and follows the wall once it meets it."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        row, wall = rng.integers(SIDE, size=2)
        order = [*(row * SIDE + np.arange(SIDE)), *(rng.permutation(SIDE) * SIDE + wall)]
        yield seen((cell, cell % SIDE == wall) for cell in order)


def test_a_wall_that_is_followed_is_not_taken_for_common_and_predicts_its_column():
    library = teach(PositionLibrary(TASK.legend), followed_walls(30))
    assert blank(library)[..., WALL].mean() < 0.2  # It is 10% of the map, and 53% of the reveals.
    chances = library.predictor(TASK).probabilities(seen([(3, WALL), (13, WALL)]), np.array([73, 76]))[:, WALL]
    assert chances[0] > 0.8 and chances[1] < 0.2


def test_a_search_that_stops_at_its_find_does_not_favour_the_cells_that_come_last():
    rng = np.random.default_rng(0)
    finds = zip(rng.integers(2, SIDE * SIDE, size=60), rng.choice([RED_KEY, BLUE_KEY], 60), strict=True)
    worlds = (seen([*((cell, FLOOR) for cell in range(at)), (at, key)]) for at, key in finds)
    keys = blank(teach(PositionLibrary(TASK.legend), worlds))[..., RED_KEY:].sum(-1)
    assert keys.sum() == pytest.approx(1, abs=0.2)
    assert keys[-2:].sum() < 2 * keys[:2].sum()


def test_variants_of_an_object_share_their_places():
    finds = [*((row * SIDE + 7, RED_KEY) for row in range(8)), (97, BLUE_KEY)]
    library = teach(PositionLibrary(TASK.legend), (seen([(0, FLOOR), (1, FLOOR), find]) for find in finds))
    blue = blank(library)[..., BLUE_KEY]
    assert blue[:, 7].sum() > 0.7 * blue.sum()


class Says(Library, Predictor):
    def __init__(self, wall):
        self.row = np.array([1 - wall, wall, 0, 0])

    def predictor(self, task):
        return self

    def probabilities(self, world, variables):
        return np.tile(self.row, (len(variables), 1))


def test_the_weight_moves_to_the_member_that_predicts_better_and_back():
    members = {"walls": Says(0.9), "floors": Says(0.1), "silent": Library()}
    ensemble = EnsembleLibrary(members)
    floors, walls = (seen((cell, label) for cell in range(20)) for label in (FLOOR, WALL))
    assert teach(ensemble, [floors] * 5).predictor(TASK) is members["walls"]
    assert blank(teach(ensemble, [floors] * 5))[0, 0, WALL] == pytest.approx(0.5)
    assert teach(ensemble, [floors] * 20).predictor(TASK) is members["floors"]
    assert teach(ensemble, [walls] * 12).predictor(TASK) is members["walls"]


def rooms(seed, wall=5):
    """Endless maps of four rooms, with a gap somewhere in each wall."""
    rng = np.random.default_rng(seed)
    while True:
        cells = np.full((11, 11), ".")
        cells[wall], cells[:, wall] = "#", "#"
        for low, high in ((0, wall), (wall + 1, 11)):
            cells[wall, rng.integers(low, high)] = cells[rng.integers(low, high), wall] = "."
        cells.flat[rng.choice(np.flatnonzero(cells == "."), 2, replace=False)] = ["S", "G"]
        text, rows = "".join(cells.flat), ["".join(row) for row in cells]
        task = Task(LEGEND, grid_boxes((11, 11), (0, 0, 88, 88)), (11, 11), text.index("S"), text.index("G"))
        yield Scene(np.asarray(draw(rows, DRAWN)), task), rows


def play(agent, maps, count):
    results = [(agent.solve(scene), rows) for _, (scene, rows) in zip(range(count), maps, strict=False)]
    assert all(result.status == "solved" and is_best(rows, result.plan) for result, rows in results)
    return [result.reveals for result, _ in results]


def agent(method="frugal", **settings):
    return Agent(TileWorld("rooms", LEGEND, {0}, 2, 3), method=method, appearance=False, **settings)


def test_fixed_walls_are_learned_by_position_and_cost_no_lessons():
    learner = agent()
    assert sum(play(learner, rooms(100), 20)) < sum(play(agent("no_inference"), rooms(100), 20))
    assert learner.library.dump()["period"] is None


@pytest.mark.parametrize("misread", [0, 0.03])
def test_no_plan_is_lost_when_walls_that_never_moved_do(misread):
    learner, level = agent(predictor="position", reader={"misread": misread}), next(rooms(100))
    play(learner, [level] * 15, 15)
    play(learner, rooms(101, wall=3), 5)


def test_a_saved_ensemble_carries_on_exactly_and_a_damaged_one_is_refused(tmp_path):
    first, path = agent(), tmp_path / "library.json"
    play(first, rooms(100), 4)
    second = agent()
    second.load(json.loads(json.dumps(first.dump())))
    assert play(first, rooms(101), 3) == play(second, rooms(101), 3)
    first.save(path)
    assert agent(library=path).library.dump() == first.library.dump()
    stored = json.loads(path.read_text())
    stored["members"]["position"]["weights"].pop()
    path.write_text(json.dumps(stored))
    with pytest.raises(PitwiError, match="weights: expected"):
        agent(library=path)
