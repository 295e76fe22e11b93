import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from worlds import failures, lake_domain, lake_scene, play

from pitwi import Agent
from pitwi.planners.paths.grid import STEPS, search, traffic

METHODS = ["no_inference", "verified", "frugal"]


@st.composite
def lakes(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    letters = np.where(rng.random((rng.integers(1, 10), rng.integers(2, 10))) < rng.uniform(0, 0.45), "H", "F")
    letters.flat[rng.choice(letters.size, 2, replace=False)] = ["S", "G"]
    return ["".join(row) for row in letters]


def shortest(rows, blocked=lambda letter, place: letter == "H"):
    places = {letter: (r, c) for r, row in enumerate(rows) for c, letter in enumerate(row)}
    graph = nx.grid_2d_graph(len(rows), len(rows[0]))
    graph.remove_nodes_from([place for place in list(graph) if blocked(rows[place[0]][place[1]], place)])
    return nx.single_source_shortest_path_length(graph, places["S"]).get(places["G"])


def assert_right(rows, result):
    if (length := shortest(rows)) is None:
        assert (result.status, result.plan) == ("no_plan", None)
        return
    place = divmod("".join(rows).index("S"), len(rows[0]))
    for step in result.plan:
        place = place[0] + STEPS[step][0], place[1] + STEPS[step][1]
        assert min(place) >= 0
        assert rows[place[0]][place[1]] != "H"
    assert (rows[place[0]][place[1]], len(result.plan)) == ("G", length)


@given(lakes(), st.sampled_from(METHODS), st.booleans(), st.sampled_from([1, 5]))
def test_plans_are_safe_and_shortest(rows, method, ends_given, batch):
    assert_right(rows, Agent(lake_domain(), method=method, batch=batch).solve(lake_scene(rows, ends_given)))


@given(lakes(), st.integers(0, 10**6), st.sampled_from([1, 16]))
def test_verified_is_right_under_any_library_because_it_reveals_all_that_matters(rows, seed, batch):
    rng, agent = np.random.default_rng(seed), Agent(lake_domain(), method="verified", batch=batch)
    patterns = [
        {
            "family": "tile",
            "cells": np.where(rng.random((4, 4)) < rng.random(), "hole", "ice").tolist(),
            "weight": 10 ** rng.uniform(-3, 6),
            "confirmed": [1000] * 16,
        }
        for _ in range(rng.integers(1, 8))
    ]
    agent.library.load({"patterns": patterns})
    agent.library.sets[0].novelty = np.eye(9)[0]  # as sure as can be that nothing else exists
    result = agent.solve(lake_scene(rows))
    assert_right(rows, result)
    seen = result.world.rows()
    assert not result.world.imputations
    assert shortest(rows, lambda _, place: seen[place[0]][place[1]] == "hole") == shortest(rows)
    assert shortest(rows, lambda _, place: seen[place[0]][place[1]] in ("hole", None)) == shortest(rows)


def test_traffic_is_the_share_of_shortest_paths():
    weights = np.ones(9)
    cells, shares = traffic(weights, 3, search(weights, 3, 0, 8), 0, 8)
    assert cells.tolist() == list(range(9))
    assert shares * 6 == pytest.approx([6, 3, 1, 3, 4, 3, 1, 3, 6])


@pytest.mark.parametrize("method", [*METHODS, "paper"])
def test_a_walled_in_start_has_no_plan(method):
    assert Agent(lake_domain(), method=method).solve(lake_scene(["SH", "HG"])).status == "no_plan"


@pytest.mark.parametrize(("rows", "message"), [(["FF", "FG"], "no cell shows the start"), (["SF", "FS"], "both show")])
def test_a_missing_or_doubled_end_is_named(rows, message):
    result = Agent(lake_domain()).solve(lake_scene(rows, given=False))
    assert result.status == "unreadable"
    assert message in result.reason


def test_a_goal_that_the_user_puts_in_a_hole_has_no_plan():
    result = Agent(lake_domain()).solve(lake_scene(["SFF", "FHG"]).image, grid=(2, 3), goal=(1, 1))
    assert result.status == "no_plan"
    assert "impassable" in result.reason


def test_the_ends_are_found_despite_misreads():
    rows = ["FFFFFF", "FHSHFF", "FHFHHF", "FFFFGF", "FFFFFF"]
    agent = Agent(lake_domain(), reader={"misread": 0.05}, learn=False)
    for _ in range(20):
        assert_right(rows, agent.solve(lake_scene(rows, given=False)))


def test_batches_need_few_calls():
    played = play(Agent(lake_domain(), method="verified", batch=16), 20)
    assert not failures(played)
    assert np.mean([result.calls for result, _ in played]) <= 5
