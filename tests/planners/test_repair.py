from itertools import permutations
from random import Random

import networkx as nx
import pytest

from pitwi.envs.cosplan import blocks, maze, planbench, shuffle, tabletop
from pitwi.planners.rules.repair import SearchProblem, completions
from pitwi.ruling import judge

TOWER = {("on", "a", "b"), ("ontable", "b"), ("ontable", "c"), ("ontable", "d"), ("handempty",)}
WORLDS = {
    "maze": (maze.Maze(), maze.Board(4, frozenset({(1, 0), (1, 1), (1, 2), (3, 2)}), (0, 0))),
    "blocks": (blocks.Blocks(), ((0, 1, 2), (3,), (4,))),
    "shuffle": (shuffle.Shuffle(), next(permutations(range(4)))),
    "tabletop": (tabletop.Tabletop(), (0, 0, 0, 0, 1)),
    "planbench": (planbench.Blocksworld(), frozenset(TOWER | {("clear", block) for block in "acd"})),
}


@pytest.mark.parametrize("name", WORLDS)
def test_plans_are_as_short_as_breadth_first_search_finds(name):
    mechanics, origin = WORLDS[name]
    graph, fringe = nx.Graph(), [origin]
    for state in fringe:
        for move in mechanics.actions(state):
            after, fault = mechanics.step(state, move)
            assert not fault and mechanics.step(after, move.reverse()) == (state, "")
            fringe += [after] * (after not in graph)
            graph.add_edge(state, after)
    rng = Random(100)
    for goal in rng.sample(fringe, 3):
        far, search = nx.shortest_path_length(graph, goal), SearchProblem(mechanics.between(origin, goal))
        assert all(search.rules.heuristic(state) <= far[state] for state in fringe)
        for start in rng.sample(fringe, 4):
            ruling = judge(search, start, plan := search.plan(start))
            assert (len(plan), ruling.wrong, ruling.reaches_goal) == (far[start], None, True)


def test_an_illegal_step_must_be_reversed_first():
    move, start = blocks.Move, ((0,), (1,), ())
    search, done = SearchProblem(blocks.Blocks(start, ((), (1,), (0,)))), [move(0, 0, 5)]
    options = [[move(0, 0, 2)], [move(0, 5, 2)], [move(0, 5, 0), move(0, 0, 1)], [move(0, 5, 0), move(0, 0, 2)]]
    assert completions(search, start, done, judge(search, start, done), options, cut=False) == [3]
