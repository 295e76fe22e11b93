import json
import re
import shutil

import pytest
from commands import load, pitwi
from fakes import FakeServer
from pddl_worlds import BLOCKS, PHOTO, Witness, stack_facts, write_problem
from PIL import Image

from pitwi import Agent, PitwiError
from pitwi.planners.pddl.agenda import goal_agenda
from pitwi.planners.pddl.parsing import read_domain, read_problem

TRUTH = stack_facts("ab", "cde")
GOAL = "(and (on a b) (on b c) (on c d) (on d e))"


@pytest.fixture
def problem(tmp_path):
    """Its `:init` is false, which must not matter."""
    return write_problem(tmp_path, "a b c d e - block", GOAL, " ".join(stack_facts(*"abcde")))


def works(plan, problem, facts=TRUTH):
    task = read_problem(problem, read_domain(BLOCKS.with_suffix(".pddl")))
    state = {tuple(fact[1:-1].split()) for fact in facts}
    for action, binding in map(task.bind, plan):
        assert task.evaluate(action.precondition, binding, state.__contains__)
        for fact, holds in task.changes(action.effects, binding, state.__contains__).items():
            (state.add if holds else state.discard)(fact)
    return task.evaluate(task.goal, {}, state.__contains__)


@pytest.mark.parametrize("method", ["verified", "frugal"])
def test_a_scene_is_solved_without_asking_everything_or_anything_twice(problem, method):
    result = Agent(BLOCKS, reader=(reader := Witness(TRUTH)), method=method).solve(PHOTO, problem=problem)
    assert result.status == "solved" and works(result.plan, problem)
    assert len(set(reader.asked)) == len(reader.asked) == result.reveals < 35


def test_constraints_mend_a_wrong_answer_that_the_baseline_trusts(problem):
    wrong = ["(on b a)"]
    assert Agent(BLOCKS, reader=Witness(TRUTH, wrong), method="no_inference").solve(PHOTO, problem=problem).plan is None
    for method in ("frugal", "verified"):
        result = Agent(BLOCKS, reader=(reader := Witness(TRUTH, wrong)), method=method).solve(PHOTO, problem=problem)
        assert works(result.plan, problem) and len(set(reader.asked)) == len(reader.asked)
    assert result.status == "uncertain" and "(on b a)" in map(result.scene.task.name, result.doubtful)


def test_a_reader_that_says_yes_to_everything_is_never_believed(problem):
    class Agreeable:
        def read(self, crops, legend, model):
            return [1] * len(crops)

    agent = Agent(BLOCKS, reader=Agreeable(), method="frugal")
    assert {agent.solve(PHOTO, problem=problem).status for _ in range(3)} == {"uncertain"}
    assert agent.library.rates.means(["on"])[0, 0] > 0.4


def test_verified_calls_no_wrong_plan_solved_where_the_constraints_are_wrong(tmp_path):
    problem = write_problem(tmp_path, "a b - block", "(on a b)")
    illegal = stack_facts("a", "b") - {"(clear b)"}  # as if something unnamed lay on b
    result = Agent(BLOCKS, reader=Witness(illegal)).solve(PHOTO, problem=problem)
    assert result.status in ("uncertain", "no_plan")


def test_other_facts_come_from_the_problem_and_unread_ones_are_never_asked(tmp_path):
    folder = shutil.copytree(BLOCKS.parent, tmp_path / "blocks")
    rules = folder / "blocks.pddl"
    rules.write_text(rules.read_text().replace("(handempty))\n", "(handempty) (shiny ?b - block))\n", 1))
    (file := folder / "blocks.yaml").write_text(
        "rules: blocks.pddl\nexamples: [example.pddl]\nquestions:\n"
        "  on: Is {0} on {1}?\n  Clear: Is {0} clear?\n  shiny: Is {0} shiny?\n"
    )
    problem = write_problem(tmp_path, "a b c d e - block", GOAL, "(handempty) (ontable a) (ontable c)")
    result = Agent(file, reader=(reader := Witness(TRUTH))).solve(PHOTO, problem=problem)
    assert works(result.plan, problem)
    assert {fact.split()[0] for fact in reader.asked} == {"(on", "(clear"}


def test_without_examples_the_plan_follows_the_answers_and_is_uncertain(tmp_path):
    folder = shutil.copytree(BLOCKS.parent, tmp_path / "blocks")
    (file := folder / "blocks.yaml").write_text(BLOCKS.read_text().replace("examples: [example.pddl]", ""))
    problem, truth = write_problem(tmp_path, " ".join("abcdefghij") + " - block", GOAL), TRUTH | stack_facts("fghij")
    result = Agent(file, reader=Witness(truth), batch=16).solve(PHOTO, problem=problem)
    assert result.status == "uncertain" and works(result.plan, problem, truth)


def test_check_asks_for_the_facts_of_a_plan(problem):
    report = Agent(BLOCKS, reader=Witness(TRUTH)).check(PHOTO, "(unstack b a)\n(stack b c)", problem=problem)
    assert (report.status, report.first_illegal_step) == ("checked", 2)
    assert "(clear c)" in report.reason and works(report.repaired_plan, problem)


@pytest.mark.parametrize("batch", [1, 8])
def test_a_model_is_shown_every_view_with_one_question_or_many(tmp_path, problem, capsys, batch):
    def answer(request):
        assert len(request.images) == 2
        said = []
        for question in re.findall(r"(?:Is|Does) the .*\?", request.text):
            predicate = next(p for word, p in WORDS.items() if word in question)
            fact = " ".join([predicate, *re.findall(r"the (\w) block", question)])
            said.append("Yes." if f"({fact})" in TRUTH else "No, it is not.")
        return said[0] if len(said) == 1 else "\n".join(f"{at}: {word}" for at, word in enumerate(said, 1))

    WORDS = {"on top": "on", "table": "ontable", "topmost": "clear", "holding": "holding", "empty": "handempty"}
    views = [tmp_path / "front.png", tmp_path / "side.png"]
    for view in views:
        Image.fromarray(PHOTO + batch).save(view)
    with FakeServer(answer) as server:
        model = ["--model", "fake", "--base-url", server.settings()["base_url"], "--batch", batch]
        library = ["--library", tmp_path / "library.json"]
        assert pitwi("solve", *views, "--domain", BLOCKS, "--problem", problem, "--json", *model, *library) == 0
    result = json.loads(capsys.readouterr().out)
    assert works(result["plan"], problem)
    assert result["calls"] == result["paid_calls"] <= result["reveals"] / (1 if batch == 1 else 3)
    stored = load(tmp_path, "library.json")
    assert "(on * *) forms no cycle" in [pattern["meaning"] for pattern in stored["patterns"]]
    again = Agent(BLOCKS, reader=Witness(TRUTH), library=tmp_path / "library.json")
    assert again.library.dump() == {key: stored[key] for key in ("induced_from", "patterns", "errors")}


def test_what_a_scene_needs_is_named(tmp_path, problem):
    with pytest.raises(PitwiError, match="needs --model"):
        Agent(BLOCKS)
    with pytest.raises(PitwiError, match="needs --problem"):
        Agent(BLOCKS, reader=Witness(TRUTH)).solve(PHOTO)
    with pytest.raises(PitwiError, match="takes no problem"):
        Agent("sokoban").solve(PHOTO, problem=problem)
    with pytest.raises(PitwiError, match=r"problem.pddl, line 4: undefined object: z"):
        Agent(BLOCKS, reader=Witness(TRUTH)).solve(PHOTO, problem=write_problem(tmp_path, "a - block", "(clear z)"))


def test_the_agenda_builds_a_tower_from_its_foot(tmp_path):
    path = write_problem(tmp_path, "a b c - block", f"(and {' '.join(stack_facts('cab'))})")
    agenda = goal_agenda(read_problem(path, read_domain(BLOCKS.with_suffix(".pddl"))))
    first = [[literal.fact for literal in goal.parts if literal.positive] for goal in agenda[:2]]
    assert first[0] == [("ontable", "c")] and set(first[1]) == {("ontable", "c"), ("on", "a", "c")}


def test_recorded_answers_are_replayed_and_scored(tmp_path):
    (problems := tmp_path / "problems").mkdir()
    write_problem(problems, "a b - block", "(on a b)", " ".join(truth := stack_facts("ab")))
    facts = ["handempty", *(f"{p} {x}" for p in ("clear", "ontable", "holding") for x in "ab")]
    facts += [f"on {x},{y}" for x in "ab" for y in "ab"]
    said = {fact: "yes" if f"({fact.replace(',', ' ')})" in truth else "no" for fact in facts}
    (answers := tmp_path / "answers.json").write_text(json.dumps({"problem": said}))
    scenes = ["domain=scenes", f"domain.file={BLOCKS}", f"domain.problems={problems}", "episodes=2"]
    assert pitwi("run", *scenes, "reader=recorded", f"reader.answers={answers}", f"out={tmp_path / 'run'}") == 0
    assert load(tmp_path / "run")["planning_accuracy"] == 1


def test_no_model_is_paid_to_look_at_a_problem_without_pictures(tmp_path, capsys):
    (problems := tmp_path / "problems").mkdir()
    write_problem(problems, "a b - block", "(on a b)", " ".join(stack_facts("ab")))
    scenes = ["domain=scenes", f"domain.file={BLOCKS}", f"domain.problems={problems}", f"out={tmp_path / 'run'}"]
    with FakeServer(lambda request: "yes") as server:
        assert pitwi("run", *scenes, "reader=vlm", *server.overrides()) == 1
    assert ("has no picture" in capsys.readouterr().err, server.requests) == (True, [])


def test_a_forgotten_question_is_noted_and_no_break_spaces_are_spaces(tmp_path):
    for file in BLOCKS.parent.iterdir():
        lines = [line for line in file.read_text().splitlines() if "handempty:" not in line]
        (tmp_path / file.name).write_text("\n".join(lines).replace(" ", "\N{NO-BREAK SPACE}"), encoding="utf-8")
    agent = Agent(tmp_path / BLOCKS.name, reader=Witness(stack_facts("ab")))
    result = agent.solve(PHOTO, problem=write_problem(tmp_path, "a b - block", "(on a b)"))
    assert result.notes == ("handempty has no question and no fact in :init, so it is false for all",)
