import json
import shutil

import pytest
from commands import pitwi
from pddl_worlds import EXAMPLES, draw_level
from PIL import Image

from pitwi import Agent, PitwiError
from pitwi.envs.file import load_domain
from pitwi.envs.sokoban.benchmark import FILES, SokobanBenchmark
from pitwi.planners.pddl.parsing import read_domain, read_problem

LEVEL = draw_level("######", "#@ $.#", "#    #", "######")
PLAN = ["(move cell_1_1 cell_1_2 right)", "(push cell_1_2 cell_1_3 cell_1_4 right)"]
OPTIMAL = {"engine": "optimal"}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FILES, tmp_path / "sokoban")


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def test_the_command_solves_a_level_and_writes_its_problem(tmp_path, capsys):
    Image.fromarray(LEVEL).save(picture := tmp_path / "level.png")
    command = ["solve", picture, "--domain", EXAMPLES / "sokoban" / "sokoban.yaml", "--json", "--problem-out"]
    out = tmp_path / "seen.pddl"
    assert pitwi(*command, out) == 0
    assert json.loads(capsys.readouterr().out)["plan"] == PLAN
    problem = read_problem(out, read_domain(FILES / "sokoban.pddl"))
    assert {("box", "cell_1_3"), ("at", "cell_1_1"), ("adjacent", "cell_1_1", "cell_2_1", "down")} <= problem.facts
    (theirs := tmp_path / "theirs.pddl").write_text("(define)")
    assert pitwi(*command, theirs) != 0
    assert theirs.read_text() == "(define)"


def test_a_stuck_box_is_no_plan_and_a_lack_of_time_is_not():
    assert Agent("sokoban").solve(draw_level("######", "#$ @.#", "#    #", "######")).status == "no_plan"
    result = Agent("sokoban", controller={"time_limit": 0.001}).solve(LEVEL)
    assert (result.status, result.plan) == ("timeout", None)
    assert "ran out of time" in result.reason


def test_the_benchmark_accepts_only_plans_that_play_out():
    instance = SokobanBenchmark().instance(0, 0)
    plan = Agent("sokoban", method="frugal", appearance=False).solve(instance.scene).plan
    assert instance.judge(plan, None) is None
    assert instance.judge(plan[:-1], None) and instance.judge(plan[1:], None)


@pytest.mark.parametrize(
    "text",
    [
        "(move cell_1_1 cell_1_2 right)\n(push cell_1_2 cell_1_3 cell_1_4 right)\n; cost = 2 (unit cost)\n",
        "; Plan:\n0.000: (MOVE CELL_1_1 CELL_1_2 RIGHT) [1.000]\r\n1.000: (push cell_1_2 cell_1_3 cell_1_4 right) [1]",
        "step    0: MOVE CELL_1_1 CELL_1_2 RIGHT\n        1: PUSH CELL_1_2 CELL_1_3 CELL_1_4 RIGHT",
        "SequentialPlan:\n    move(cell_1_1, cell_1_2, right)\n    push(cell_1_2, cell_1_3, cell_1_4, right)",
        "move cell_1_1 cell_1_2 right (1)\npush cell_1_2 cell_1_3 cell_1_4 right (1)",
        "Plan: (move cell_1_1 cell_1_2 right) (push cell_1_2 cell_1_3 cell_1_4 right) ; done",
        json.dumps({"plan": PLAN}),
        PLAN,
    ],
)
def test_plans_are_read_as_planners_write_them(text):
    report = Agent("sokoban").check(LEVEL, text, grid=(4, 6))
    assert (report.status, report.plan, report.reaches_goal) == ("checked", PLAN, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(mvoe cell_1_1 cell_1_2 right)", "did you mean move"),
        ("(move cell_1_1 cell_1_2)", r"expected \(move \?from \?to \?direction\)"),
        ("(move cell_1_1 cell_1_2 right) twice", "other words"),
    ],
)
def test_an_unclear_plan_is_refused(text, message):
    with pytest.raises(PitwiError, match=message):
        Agent("sokoban").check(LEVEL, text, grid=(4, 6))


def test_check_names_the_precondition_that_fails_and_repairs():
    report = Agent("sokoban").check(LEVEL, [PLAN[0], "(move cell_1_2 cell_1_3 right)"])
    assert (report.first_illegal_step, report.repaired_plan) == (2, PLAN)
    assert "the precondition (free cell_1_3) does not hold" in report.reason
    assert "no object cell_9_9" in Agent("sokoban").check(LEVEL, ["(move cell_1_1 cell_9_9 up)"]).reason


def test_the_optimal_engine_finds_a_wasteful_step_unless_it_runs_out_of_time():
    detour = ["(move cell_1_1 cell_2_1 down)", "(move cell_2_1 cell_1_1 up)", *PLAN]
    assert Agent("sokoban", controller=OPTIMAL).check(LEVEL, detour).first_wasteful_step == 1
    report = Agent("sokoban", controller=OPTIMAL | {"time_limit": 0.001}).check(LEVEL, detour[:2])
    assert (report.status, report.legal, report.first_wasteful_step, report.repair) == ("timeout", True, None, None)


def test_costs_conditional_effects_and_quantifiers(folder):
    (folder / "sokoban.pddl").write_text("""
    (define (domain mud) (:requirements :adl :numeric-fluents) (:types cell direction)
      (:constants left right up down - direction)
      (:predicates (adjacent ?a ?b - cell ?d - direction) (free ?c - cell) (box ?c - cell) (target ?c - cell)
                   (at ?c - cell) (awake) (home))
      (:functions (total-cost) - number)
      (:action walk :parameters (?a ?b - cell)
        :precondition (and (awake) (at ?a) (free ?b) (exists (?d - direction) (adjacent ?a ?b ?d)))
        :effect (and (not (at ?a)) (at ?b) (when (target ?b) (home)) (increase (total-cost) 1)))
      (:action climb :parameters (?a ?b - cell)
        :precondition (and (at ?a) (not (free ?b)) (box ?b) (adjacent ?a ?b right))
        :effect (and (not (at ?a)) (at ?b) (increase (total-cost) 9))))""")
    edit(folder / "sokoban.yaml", "(forall (?c - cell) (imply (target ?c) (box ?c)))", "(home)\ninit: (awake)")
    plan = Agent(folder / "sokoban.yaml", controller=OPTIMAL).solve(LEVEL).plan
    assert len(plan) == 5 and all(step.startswith("(walk") for step in plan)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("sokoban.pddl", "(free ?to))", "(fre ?to))", r"sokoban.pddl, line 14: .*fre"),
        ("sokoban.pddl", "(free ?to))", "(free ?too))", r"line 14: undefined variable: \?too"),
        ("sokoban.pddl", "(free ?to))", "(free ?to ?from))", "line 14: .*arity 1"),
        ("sokoban.pddl", "(free ?to))", "(free ?direction))", "line 14: .*takes cell"),
        ("sokoban.pddl", "(free ?to))", "(imply (free ?to)))", "line 14: .*two arguments"),
        ("sokoban.pddl", "(at ?to)))", "(at ?to))", "line 12: a bracket"),
        ("sokoban.pddl", "(box ?c - cell)", "(box ?c - cel)", "line 8: unknown type cel"),
        ("sokoban.pddl", "(box ?c - cell)", "(b\u00f6x ?c - cell)", "line 8: "),
        ("sokoban.yaml", "(target ?c)", "(taget ?c)", "goal: .*taget"),
        ("sokoban.yaml", "[free, at]", "[free, att]", "labels.player.facts: att .*did you mean at"),
        ("sokoban.yaml", "sokoban.pddl", "missing.pddl", "cannot read .*missing.pddl"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(folder, name, old, new, message):
    edit(folder / name, old, new)
    with pytest.raises(PitwiError, match=message):
        load_domain(folder / "sokoban.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_rules_load_as_editors_save_them(folder, encoding):
    text = "; caf\u00e9\n" + (folder / "sokoban.pddl").read_text().upper()
    (folder / "sokoban.pddl").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert list(read_domain(folder / "sokoban.pddl").actions) == ["move", "push"]
