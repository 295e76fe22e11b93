import json

import networkx as nx
import numpy as np
import pytest
from PIL import Image

from pitwi import Agent
from pitwi.envs.crafter.benchmark import CrafterBenchmark
from pitwi.envs.cube.benchmark import CubeBenchmark
from pitwi.envs.frozenlake.benchmark import LakeBenchmark
from pitwi.envs.frozenlake.drawing import sprites
from pitwi.planners.paths.grid import STEPS


def lake(*rows):
    drawn = sprites()
    return np.vstack([np.hstack([drawn[letter][0] for letter in row]) for row in rows])


def check(rows, plan, **settings):
    return Agent("frozenlake", **settings).check(lake(*rows), plan, grid=(len(rows), len(rows[0])))


SMALL = ("SFFF", "FHFH", "FFFH", "HFFG")


@pytest.mark.parametrize(
    ("plan", "legal", "reaches", "illegal", "wasteful", "repair_length"),
    [
        ("DDRRDR", True, True, None, None, 0),
        ("DD", True, False, None, None, 4),
        ("DRRDDR", False, False, 2, None, 5),
        ("DUDDRRDR", True, True, None, 2, 5),
        ("UDDRRDR", True, True, None, 1, 6),  # The edge of a lake stops the walker.
        ("DDRRDRL", True, False, None, 7, 0),
        ("DDRRDRU", False, False, 7, None, 0),  # Steps after the goal are still taken.
        ("RRRD", False, False, 4, 3, 4),
        ("", True, False, None, None, 6),
    ],
)
def test_verdicts_on_a_small_lake(plan, legal, reaches, illegal, wasteful, repair_length):
    report = check(SMALL, plan)
    assert (report.legal, report.reaches_goal) == (legal, reaches)
    assert (report.first_illegal_step, report.first_wasteful_step) == (illegal, wasteful)
    assert len(report.repair) == repair_length
    assert not check(SMALL, report.repaired_plan).reason


def test_a_lake_without_a_way_has_no_repair():
    report = check(("SH", "HG"), "R")
    assert (report.first_illegal_step, report.repair) == (1, None)
    assert "row 0, column 1 is impassable (hole)" in report.reason and "no path" in report.reason


def test_a_right_plan_costs_only_its_own_cells():
    rows = ["S" + "F" * 7, *["F" * 8] * 6, "F" * 7 + "G"]
    assert check(rows, "D7 R7", appearance=False).reveals == 15


def test_an_unreadable_cell_is_named_only_if_it_matters():
    picture = lake(*SMALL)
    side = len(picture) // 4
    picture[side : 2 * side, :side] = (255, 0, 255)
    report = Agent("frozenlake").check(picture, "DDRRDR", grid=(4, 4))
    assert (report.status, report.legal, report.repair) == ("unreadable", None, None)
    assert "row 1, column 0" in report.reason
    assert Agent("frozenlake").check(picture, "RRDDDR", grid=(4, 4)).reaches_goal


def reference(rows, plan):
    """The first illegal and wasteful steps, and the shortest length, by networkx on the true map."""
    graph = nx.grid_2d_graph(len(rows), len(rows[0]))
    cells = list(graph)
    at, goal = (next(cell for cell in cells if rows[cell[0]][cell[1]] == letter) for letter in "SG")
    graph.remove_nodes_from(cell for cell in cells if rows[cell[0]][cell[1]] == "H")
    far = nx.shortest_path_length(graph, goal)
    shortest, wasteful = far[at], None
    for number, step in enumerate(plan, 1):
        ahead = tuple(np.add(at, STEPS[step]).tolist())
        at = ahead if ahead in cells else at
        if at not in graph:
            return number, wasteful, shortest
        wasteful = wasteful or (number if number + far[at] > shortest else None)
    return None, wasteful, shortest


@pytest.mark.parametrize("misread", [0, 0.03])
def test_verdicts_agree_with_networkx(misread):
    benchmark, rng = LakeBenchmark(), np.random.default_rng(100)
    solver, agent = Agent("frozenlake", method="no_inference"), Agent("frozenlake", reader={"misread": misread})
    for episode in range(25):
        instance = benchmark.instance(100, episode)
        plan = solver.solve(instance.scene).plan
        for place in rng.integers(len(plan), size=episode % 3):
            plan.insert(place, str(rng.choice(list(STEPS))))
        report = agent.check(instance.scene, plan)
        illegal, wasteful, shortest = reference(instance.record["truth"], plan)
        assert (report.first_illegal_step, report.first_wasteful_step) == (illegal, wasteful)
        assert reference(instance.record["truth"], report.repaired_plan) == (None, None, shortest)
        assert len(report.repaired_plan) == shortest


def test_legal_agrees_with_vsp(outside_data, tmp_path):
    folder = outside_data / "vsp_frozenlake"
    cases = json.loads((folder / "plans.json").read_text())
    labels = {"F": {"passable": True}, "H": {"passable": False}, "S": {"role": "start"}, "G": {"role": "goal"}}
    for letter, label in labels.items():
        top, left = (64 * at for at in divmod("".join(cases[0]["map"]).index(letter), 5))
        Image.open(folder / cases[0]["image"]).crop((left, top, left + 64, top + 64)).save(tmp_path / f"{letter}.png")
        label["examples"] = [f"{letter}.png"]
    (tmp_path / "vsp.yaml").write_text(json.dumps({"labels": labels}))
    agent = Agent(tmp_path / "vsp.yaml")
    reports = [agent.check(folder / case["image"], case["plan"]) for case in cases]
    assert len(cases) == 20
    assert [report.legal for report in reports] == [case["safe"] == "Y" for case in cases]
    assert [report.first_illegal_step for report in reports] == [case["derived_first_hole_step"] for case in cases]


def test_a_cube_plan_is_finished_from_where_it_ends():
    instance, agent = CubeBenchmark().instance(100, 0), Agent("cube")
    plan = agent.solve(instance.scene).plan
    right, short = agent.check(instance.scene, " ".join(plan)), agent.check(instance.scene, plan[:-2])
    assert (right.legal, right.reaches_goal, right.first_wasteful_step, right.repair) == (True, True, None, [])
    assert (short.legal, short.reaches_goal) == (True, False)
    assert instance.judge(short.repaired_plan, instance.labels) is None


@pytest.mark.parametrize("misread", [0, 0.03])
def test_a_crafter_repair_succeeds_in_the_real_game(misread):
    instance = CrafterBenchmark(size=24).instance(100, 0)
    plan = Agent("crafter").solve(instance.scene).plan
    agent = Agent("crafter", reader={"misread": misread})
    right = agent.check(instance.scene, "\n".join(plan))
    assert (right.legal, right.reaches_goal, right.repair) == (True, True, [])
    table = plan.index("place_table")
    report = agent.check(instance.scene, plan[:table] + plan[table + 1 :])
    assert report.first_illegal_step > table and report.first_wasteful_step is None
    assert instance.judge(report.repaired_plan, instance.labels) is None


def test_crafter_says_what_is_lacking():
    scene = CrafterBenchmark(size=24).instance(100, 0).scene
    report = Agent("crafter").check(scene, "noop, place table")
    assert report.reason == "step 2 (place_table) is illegal: it takes 2 wood, and the player has 0"
