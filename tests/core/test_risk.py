"""The stated risk on photographs and on lakes with exceptions, from the picture to the result."""

import json
from dataclasses import replace
from functools import cache

import pytest
from worlds import failures, instance, mean_reveals, play

from pitwi import Agent, Scene
from pitwi.envs.frozenlake.benchmark import LakeBenchmark
from pitwi.envs.frozenlake.tiles import STANDARD
from pitwi.envs.oracle import OracleReader

STUBBORN = {"misread": 0.05, "repeat": "always", "among": ["ice", "hole"]}


@cache
def lakes(**settings):
    return LakeBenchmark(photos="textures", **settings)


def photo_agent(method, misreads=None, **settings):
    return Agent(lakes().domain(), method=method, reader={"name": "oracle", **(misreads or {})}, **settings)


def shown(agent, episode, **settings):
    problem = lakes(**settings).instance(100, episode)
    assert isinstance(agent.operator.reader, OracleReader)
    agent.operator.reader.show(problem)
    return problem


def run(agent, episodes, **settings):
    played = []
    for episode in episodes:
        problem = shown(agent, episode, **settings)
        result = agent.solve(problem.scene)
        played.append((result, "no plan" if result.plan is None else problem.judge(result.plan, result.world.labels)))
    return played


def tiles(agent):
    return {"".join("FH"[c == "hole"] for row in p["cells"] for c in row) for p in agent.library.dump()["patterns"]}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """An agent that has learned from a reader that repeats its mistakes, its results, and its library."""
    agent, path = photo_agent("frugal", STUBBORN), tmp_path_factory.mktemp("photos") / "library.json"
    played = run(agent, range(16))
    agent.save(path)
    return agent, played, path


def test_repeated_mistakes_found_no_tile_and_soon_cost_neither_plans_nor_reveals(trained):
    agent, played, _ = trained
    assert tiles(agent) == set(STANDARD)
    assert not failures(played[-6:])
    assert mean_reveals(played[-6:]) < 15
    assert not [why for result, why in played if why and result.status == "solved"]


def test_the_first_photograph_is_uncertain_and_names_the_cells_in_doubt(trained):
    first = trained[1][0][0]
    assert first.status == "uncertain"
    assert first.plan and first.risk > 0.1
    assert first.doubtful and (first.world.looks[first.doubtful] > 0).all()


def test_appearance_is_saved_with_the_library_and_kept_by_an_agent_without_it(trained, tmp_path):
    played = run(photo_agent("frugal", library=trained[2], learn=False), range(20, 24))
    assert not failures(played)
    assert mean_reveals(played) < 12
    photo_agent("frugal", library=trained[2], appearance=False).save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == trained[2].read_text()


def test_a_dump_carries_on_exactly(trained):
    twins = [photo_agent("frugal", STUBBORN) for _ in range(2)]
    run(twins[0], range(2))
    twins[1].load(json.loads(json.dumps(twins[0].dump())))
    one, other = ([(r.plan, r.reveals, r.risk) for r, _ in run(agent, range(2, 4))] for agent in twins)
    assert one == other


def test_verified_never_settles_on_a_plan_that_overrules_a_correct_reader(trained):
    agent = photo_agent("verified", library=trained[2], learn=False)
    played = run(agent, range(6), flipped=0.05)
    assert {result.status for result, why in played if why} == {"uncertain"}
    assert all(result.risk > agent.settings.tolerance for result, _ in played if result.status == "uncertain")


def test_without_tiles_repeated_mistakes_leave_plans_uncertain_and_lessons_stop():
    played = run(photo_agent("frugal", STUBBORN), range(6), tiles=None)
    assert {result.status for result, _ in played} == {"uncertain"}
    assert 0 < len(failures(played)) <= 2 * sum(result.risk for result, _ in played)
    assert mean_reveals(played[-2:]) < 70


def test_a_check_uses_all_evidence_and_a_first_one_is_uncertain(trained):
    agent = photo_agent("verified", STUBBORN, library=trained[2])
    for episode in range(12, 16):
        report = agent.check(shown(agent, episode).scene, trained[1][episode][0].plan)
        assert report.first_wrong_step is None
    fresh = photo_agent("verified")
    report = fresh.check(shown(fresh, 15).scene, trained[1][15][0].plan)
    assert (report.status, report.first_wrong_step) == ("uncertain", None)


def test_appearance_finds_ends_that_the_task_does_not_give(trained):
    agent = photo_agent("frugal", library=trained[2], learn=False)
    problem = shown(agent, 30)
    task = problem.scene.task
    result = agent.solve(Scene(problem.scene.image, replace(task, start=None, goal=None, given={})))
    assert (result.start, result.goal) == (task.place(task.start), task.place(task.goal))
    assert result.reveals < 30


@pytest.mark.parametrize("appearance", [True, False])
def test_a_flawless_reader_is_trusted_on_drawn_lakes(appearance):
    problem = instance("frozenlake", 100, 0)
    results = []
    for reader in ("oracle", "legend"):
        agent = Agent("frozenlake", reader=reader, appearance=appearance)
        if reader == "oracle":
            agent.operator.reader.show(problem)
        results.append(agent.solve(problem.scene))
    assert [(result.status, result.reveals) for result in results] == [("solved", results[1].reveals)] * 2


def test_exceptions_are_learned_before_they_cost_a_plan():
    agent = Agent("frozenlake", method="frugal", appearance=False)
    played = play(agent, 16, flipped=0.02)
    assert not failures(played)
    assert agent.library.sets[0].exceptions[0] < 1e-3
    assert mean_reveals(played[-4:]) > 30  # It now reads what its plans rest on.
