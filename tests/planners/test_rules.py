"""What follows from a user's rules alone, against a plain search of the true map."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pitwi
from pitwi import Agent, Label, Legend, Scene, Task, grid_boxes
from pitwi.envs.gridworld import GridWorld
from pitwi.planners.paths.grid import STEPS
from pitwi.planners.rules import search

NAMES = dict(zip(".#SGkD", ("floor", "wall", "hero", "exit", "key", "door"), strict=True))
COLOURS = np.array(
    [(230, 230, 230), (20, 20, 20), (220, 30, 30), (30, 200, 30), (240, 220, 0), (40, 60, 220)], np.uint8
)
SPRITES = np.tile(COLOURS[:, None, None], (1, 8, 8, 1))
LEGEND = Legend(tuple(Label(name, (sprite,)) for name, sprite in zip(NAMES.values(), SPRITES, strict=True)))


class Dungeon(pitwi.Rules):
    """Each door uses up a key. There is no heuristic and no hint, and the state holds the cells that were emptied."""

    action_names = tuple(STEPS)
    unique = ("hero", "exit")

    def start(self):
        return self.cells.find("hero"), 0, frozenset()

    def step(self, state, action):
        (row, column), keys, emptied = state
        ahead = row + STEPS[action][0], column + STEPS[action][1]
        thing = "floor" if ahead in emptied else self.cells[ahead]
        if thing in ("wall", None) or (thing == "door" and not keys):
            return state, "the way is barred"
        if thing in ("key", "door"):
            return (ahead, keys + (1 if thing == "key" else -1), emptied | {ahead}), ""
        return (ahead, keys, emptied), ""

    def reached(self, state):
        return self.cells[state[0]] == "exit"

    def position(self, state):
        return state[0]


DOMAIN = GridWorld("dungeon", LEGEND, Dungeon)


class TrueCells(dict):
    __getitem__ = dict.get

    def find(self, name):
        return next(cell for cell, label in self.items() if label == name)


def scene(rows):
    labels = np.array([[list(NAMES).index(letter) for letter in row] for row in rows])
    image = np.vstack([np.hstack(SPRITES[row]) for row in labels])
    return Scene(image, Task(LEGEND, grid_boxes(labels.shape, (0, 0, *image.shape[1::-1])), labels.shape))


def truth(rows):
    """The true rules, and the distance to the exit from each state that has a way there."""
    rules = Dungeon(TrueCells({(r, c): NAMES[x] for r, row in enumerate(rows) for c, x in enumerate(row)}))
    graph, states = nx.DiGraph(), [rules.start()]
    graph.add_nodes_from([*states, "end"])
    for state in states:
        for after in (rules.step(state, action)[0] for action in STEPS):
            states += [after] * (after not in graph)
            graph.add_edge(state, after)
        graph.add_edges_from([(state, "end")] * rules.reached(state))
    return rules, {state: steps - 1 for state, steps in nx.shortest_path_length(graph, target="end").items()}


def verdict(rows, plan):
    """The first illegal and wasteful steps, and whether the plan ends at the exit."""
    rules, far = truth(rows)
    state, wasteful = rules.start(), None
    shortest = far.get(state)
    for number, action in enumerate(plan, 1):
        state, fault = rules.step(state, action)
        if fault:
            return number, wasteful, False
        if shortest is not None and number + far.get(state, np.inf) > shortest:
            wasteful = wasteful or number
    return None, wasteful, rules.reached(state)


def assert_right(rows, result):
    rules, far = truth(rows)
    assert result.status == ("solved" if rules.start() in far else "no_plan")
    assert result.plan is None or verdict(rows, result.plan) == (None, None, True)


def dungeon(seed):
    rng = np.random.default_rng(seed)
    letters = rng.choice(list(".#kD"), (rng.integers(2, 5), rng.integers(3, 6)), p=[0.5, 0.25, 0.1, 0.15])
    letters.flat[rng.choice(letters.size, 2, replace=False)] = ["S", "G"]
    return ["".join(row) for row in letters]


dungeons = st.integers(0, 10**6).map(dungeon)


@given(dungeons, st.sampled_from(["no_inference", "verified", "frugal"]), st.sampled_from([1, 4]))
def test_plans_are_shortest_or_there_is_none(rows, method, batch):
    more = {} if method == "no_inference" else {"batch": batch, "appearance": batch > 1}
    assert_right(rows, Agent(DOMAIN, method=method, **more).solve(scene(rows)))


@settings(max_examples=25)
@given(dungeons, st.lists(st.sampled_from(list(STEPS)), max_size=5))
def test_check_names_the_first_wrong_step_and_repairs(rows, plan):
    report = Agent(DOMAIN, appearance=False).check(scene(rows), plan)
    assert (report.first_illegal_step, report.first_wasteful_step, report.reaches_goal) == verdict(rows, plan)
    rules, far = truth(rows)
    assert (report.repair is not None) == (rules.start() in far)
    assert report.repair is None or verdict(rows, report.repaired_plan) == (None, None, True)


def test_misreads_are_caught_while_the_library_learns():
    agent = Agent(DOMAIN, reader={"misread": 0.05}, appearance=False, tolerance=0.001)
    for seed in range(25):
        assert_right(dungeon(seed), agent.solve(scene(dungeon(seed))))


def test_a_search_that_guesses_too_much_has_its_cells_read(monkeypatch):
    monkeypatch.setattr(search, "MAX_GUESSED_STATES", 20)
    rows = ["S.k#...", ".#.D.#.", "...#.#G"]
    assert_right(rows, Agent(DOMAIN, appearance=False).solve(scene(rows)))


def test_only_what_the_plan_needs_is_read_and_the_plan_is_traced():
    rows = ["S...G", *["....."] * 4]
    result = Agent(DOMAIN, appearance=False, learn=False).solve(scene(rows))
    assert (result.plan, result.start, result.goal) == (["right"] * 4, (0, 0), (0, 4))
    assert result.reveals < 10
    assert DOMAIN.trace(result.world, result.plan) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(("rows", "message"), [(["..", ".G"], "no cell shows the hero"), (["SS", "SS"], "both show")])
def test_a_missing_or_doubled_object_is_named(rows, message):
    result = Agent(DOMAIN).solve(scene(rows))
    assert result.status == "unreadable" and message in result.reason


def test_a_misspelt_label_is_named():
    class Misspelt(Dungeon):
        unique = ("her",)

    with pytest.raises(pitwi.PitwiError, match="did you mean hero"):
        Agent(GridWorld("dungeon", LEGEND, Misspelt)).solve(scene(["SG"]))


def test_check_domain_takes_it():
    pitwi.check_domain(DOMAIN, [scene(["S.k#", ".#.D", "...G"]).image], grid=(3, 4))


@pytest.mark.parametrize("method", ["no_inference", "verified"])
def test_a_reranker_is_handed_the_candidates(method):
    offered = []

    class Last:
        def choose(self, world, predictor, candidates):
            offered.append(len(candidates))
            return candidates[-1:]

    rows = ["S.k#", ".#.D", "..#G"]
    assert_right(rows, Agent(DOMAIN, method=method, controller=Last(), appearance=False).solve(scene(rows)))
    assert max(offered) > 1
