import json

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from screenshots import draw, fewest_steps, is_best, legend_of, sprites

from pitwi import Agent, PitwiError, Scene, Task, grid_boxes
from pitwi.envs.tilemap.domain import TileWorld
from pitwi.patterns.period import find_period

DRAWN = sprites("marks", 8)
LEGEND = legend_of(DRAWN)


def walls(kind, seed, side=18):
    """Endless maps: of five tiles of a period, of independent cells, or of clumps."""
    rng = np.random.default_rng(seed)
    tiles = rng.random((5, *kind)) < 0.25 if isinstance(kind, tuple) else None
    while True:
        if tiles is None:
            yield gaussian_filter(rng.normal(size=(side, side)), 1.2 * (kind == "clumps")) > 0.3 - 0.2 * (
                kind == "clumps"
            )
        else:
            yield np.block([list(row) for row in tiles[rng.integers(5, size=(side, side))]])[:side, :side]


def scenes(kind, seed):
    for each in walls(kind, seed):
        cells = np.where(each, "#", ".")
        cells[0, 0], cells[-1, -1] = "S", "G"
        if fewest_steps(rows := ["".join(row) for row in cells]):
            task = Task(LEGEND, grid_boxes(cells.shape, (0, 0, 144, 144)), cells.shape)
            yield Scene(np.asarray(draw(rows, DRAWN)), task), rows


def play(agent, maps, count):
    results = [(agent.solve(scene), rows) for (scene, rows), _ in zip(maps, range(count), strict=False)]
    assert sum(is_best(rows, result.plan) for result, rows in results) >= count - 1
    return [result.reveals for result, _ in results]


def agent(**settings):
    return Agent(TileWorld("tiles", LEGEND, {0}, 2, 3), appearance=False, **settings)


@pytest.mark.parametrize("kind", [(3, 3), (4, 4), (3, 5), (6, 6), "independent", "clumps"])
def test_the_period_is_found_in_half_hidden_maps_and_only_where_there_is_one(kind):
    rng, maps = np.random.default_rng(0), walls(kind, 100)
    seen = [np.where(rng.random((18, 18)) < 0.5, next(maps), -1) for _ in range(8)]
    assert find_period(seen, 4) == (kind if isinstance(kind, tuple) else None)


def test_the_agents_own_reveals_show_the_period_and_then_fall():
    learner = agent(method="frugal")
    reveals = play(learner, scenes((6, 6), 100), 36)
    assert learner.library.dump()["period"] == [6, 6]
    assert np.mean(reveals[-8:]) < 0.7 * np.mean(reveals[:5])


def test_the_papers_library_learns_tiles_of_the_period_found():
    learner = agent(method="paper")
    for (scene, _), _ in zip(scenes((4, 4), 102), range(20), strict=False):
        learner.solve(scene)
    assert {np.shape(pattern["cells"]) for pattern in learner.library.dump()["patterns"]} == {(4, 4)}


def test_without_a_period_the_search_for_one_costs_no_reveal():
    learner, frozen = (agent(predictor="tuples", learn=learn) for learn in (True, False))
    assert play(learner, scenes("independent", 100), 10) == play(frozen, scenes("independent", 100), 10)


def test_the_search_goes_on_from_a_saved_library(tmp_path):
    path = tmp_path / "library.json"
    agent().save(path)
    for (scene, _), _ in zip(scenes((4, 4), 102), range(12), strict=False):
        fresh = agent(library=path)
        fresh.solve(scene)
        fresh.save(path)
    stored = json.loads(path.read_text())
    assert stored["period"] == [4, 4]
    assert stored["patterns"]
    path.write_text(json.dumps(stored | {"seen": [[["lava"]]]}))
    with pytest.raises(PitwiError, match="seen"):
        agent(library=path)
