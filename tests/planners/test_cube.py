import json

import kociemba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from worlds import instance

from pitwi import Agent, Scene
from pitwi.envs.cube.drawing import COLOURS, LETTERS, PALETTE, draw_net
from pitwi.planners.cube.geometry import CORNERS, EDGES, MOVES, is_solved, turn
from pitwi.planners.cube.legality import cheapest_pieces, fault
from pitwi.planners.cube.solver import facelets, solve

SOLVED, NAMES = np.arange(54) // 9, list(COLOURS)
scrambles = st.lists(st.sampled_from(list(MOVES)), max_size=25)


def swapped(labels, one, other):
    labels = labels.copy()
    labels[np.append(one, other)] = labels[np.append(other, one)]
    return labels


def test_turns_follow_cubebench(outside_data):
    for pair in json.loads((outside_data / "cubebench/pairs.json").read_text()):
        labels = turn(SOLVED, pair["scramble"].split())
        assert ("".join(LETTERS[label] for label in labels), facelets(labels)) == (pair["state"], pair["kociemba"])


@settings(max_examples=15)
@given(scrambles, st.permutations(range(6)))
def test_a_scrambled_cube_in_any_colours_is_legal_and_is_solved(moves, colours):
    labels = np.array(colours)[turn(SOLVED, moves)]
    assert fault(labels, NAMES) is None
    assert is_solved(turn(labels, solve(labels)))


@given(scrambles, st.integers(0, 10**6))
def test_legality_agrees_with_kociemba_on_reassembled_cubes(moves, seed):
    rng, labels = np.random.default_rng(seed), turn(SOLVED, moves)
    for cubies in (CORNERS, EDGES):
        labels[cubies] = labels[cubies[rng.permutation(len(cubies))]]
        labels[cubies[0]] = np.roll(labels[cubies[0]], rng.integers(3) // 2)
    assert (cheapest_pieces(1 - np.eye(6)[labels]) == labels).all()
    if fault(labels, NAMES):
        with pytest.raises(ValueError, match="invalid"):
            kociemba.solve(facelets(labels))
    else:
        assert is_solved(turn(labels, solve(labels)))


def test_a_solved_cube_needs_no_turns():
    assert solve(SOLVED) == []


@pytest.mark.parametrize("method", ["no_inference", "verified", "frugal"])
@pytest.mark.parametrize(
    ("one", "other", "message"),
    [
        (EDGES[0, 0], EDGES[0, 1], "one edge is flipped"),
        (CORNERS[0, 0], CORNERS[0, 1], "no piece of this cube"),
        (EDGES[0], EDGES[1], "two pieces are swapped"),
    ],
)
def test_an_illegal_cube_fails_with_its_fault(method, one, other, message):
    problem = instance("cube", 100, 0)
    picture = draw_net(PALETTE[swapped(problem.labels, one, other)])
    result = Agent("cube", method=method).solve(Scene(picture, problem.scene.task))
    assert result.status == "no_plan"
    assert message in result.reason
