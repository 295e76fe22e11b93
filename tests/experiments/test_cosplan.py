import json
import re
import shutil

import pytest
from fakes import FakeServer, Looker, failure, script
from PIL import Image

from pitwi.envs.cosplan.generator import Generator, GeneratorSettings
from pitwi.envs.cosplan.published import load_items
from pitwi.errors import BadReply, ModelError, PitwiError
from pitwi.experiments.cli import main
from pitwi.experiments.cosplan.experiment import CosplanExperiment
from pitwi.experiments.cosplan.prompting import parse_graph, parse_score
from pitwi.experiments.cosplan.summary import wilson
from pitwi.experiments.harness.job import carry_out

TASKS = ("maze", "blocks", "shuffle", "tabletop")


def run(**values):
    experiment = CosplanExperiment({"seed": 100, "pictures": 0} | values)
    rows = [experiment.play(episode, None) for episode in range(experiment.episodes)]
    return experiment.summarise(rows), rows


def asked(behaviour, **values):
    with FakeServer(behaviour) as server:
        return *run(model=server.settings(), **values), server.requests


def graph(places):
    return json.dumps({"nodes": [{"id": k, "attributes": {"on": v}} for k, v in places.items()], "edges": []})


def tabletop_model(request):
    """A model that keeps scene graphs of text-only tabletop items without fault."""
    graphs = [
        {n["id"]: n["attributes"]["on"] for n in json.loads(g)["nodes"]}
        for g in re.findall(r"graph: (.*)", request.text)
    ]
    if "Score:" in request.text:
        return f"They differ in places.\nScore: {100 * len(graphs[0].items() & graphs[1].items()) // len(graphs[0])}"
    if step := re.search(r"wrong: move the (\w+) from the \w+ to the (\w+)", request.text):
        return graph(graphs[0] | {step[1]: step[2]})
    scene = re.search("Goal: .*" if "of the goal state" in request.text else "Start: .*", request.text)[0]
    held = re.findall(r"the (\w+): ([^.]*)", scene)
    return f"```json\n{graph({t: place for place, things in held for t in things.split(', ') if t != 'nothing'})}\n```"


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("more", [{}, {"text_only": True}, {"cut": 2, "remaining": 4}, {"reader": {"misread": 0.03}}])
def test_exact_answers_everything(task, more):
    summary, _ = run(task=task, episodes=8, **more)
    assert summary["step_completion"] == summary["step_completion_reordered"] == 1
    assert summary["error_detection"] == (None if task == "shuffle" else 1)
    assert (summary["reveals_per_episode"] > 0) != ("text_only" in more)


def test_exact_has_only_the_picture():
    problem = Generator(GeneratorSettings(task="maze")).item(100, 0).problem
    assert problem.stated is None and not any(vars(problem.puzzle).values())
    experiment = CosplanExperiment({"task": "maze", "pictures": 0})
    item = experiment._item(0)
    item.problem.picture[:] = 255
    experiment._item = lambda episode: item
    row = experiment.play(0, None)
    assert row["answer"] is None and row["marks"]["unanswered"] and "no possible start" in row["reason"]


def test_exact_reads_through_a_model():
    problem = Generator(GeneratorSettings(task="maze")).item(100, 0).problem
    looker = Looker(problem.puzzle.frame(problem.picture).task.legend)
    summary, _, requests = asked(looker, task="maze", episodes=2, reader="vlm", batch=8, legend_test={"readings": 8})
    assert summary["step_completion"] == summary["error_detection"] == 1
    assert summary["paid_calls"] + summary["legend_test"]["paid_calls"] == len(requests)


def test_the_command_its_sweep_and_its_report(tmp_path, capsys):
    assert main(["cosplan", "task=blocks", "method=exact", "episodes=3", f"out={tmp_path / 'one'}"]) == 0
    summary = json.loads((tmp_path / "one" / "summary.json").read_text())
    assert (summary["episodes"], summary["step_completion"], summary["error_detection"]) == (3, 1, 1)
    assert len(list((tmp_path / "one/pictures").glob("*.png"))) == 3
    assert main(["cosplan", "-m", "obstacles=1,4", "episodes=2", f"out={tmp_path / 'sweep'}"]) == 0
    assert "obstacles=4" in capsys.readouterr().out
    assert main(["report", str(tmp_path / "sweep")]) == 0
    assert "Corrective planning" in next((tmp_path / "sweep").glob("*.html")).read_text()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"method": "cot"}, "model.name"),
        ({"threshold": 0.5}, "threshold would do nothing"),
        ({"method": "cot", "batch": 4}, "batch would do nothing"),
        ({"model": {"name": "x", "base_url": "http://127.0.0.1:1/v1"}}, "model would do nothing"),
        ({"modle": "x"}, "did you mean model"),
        ({"task": "blocks", "obstacles": 2}, "no such setting"),
        ({"task": "shuffle", "errors": "out_of_context"}, "no errors out of context"),
        ({"items": "nowhere"}, "does not exist"),
        ({"items": ".", "options": 3}, "cannot go with items"),
    ],
)
def test_mistaken_settings(values, message):
    with pytest.raises(PitwiError, match=message):
        CosplanExperiment(values)


@pytest.mark.parametrize(("method", "calls"), [("vanilla", 3), ("cot", 3), ("sg", 5)])
def test_a_model_that_always_says_a(method, calls):
    def behaviour(request):
        return graph({"walker": "start"}) if "Make a scene graph" in request.text else "B is tempting. Answer: A"

    summary, rows, requests = asked(behaviour, method=method, episodes=10)
    assert summary["options_chosen"] == {"A": 10} and summary["same_after_reordering"] == 0
    assert summary["step_completion"] == sum(row["key"] == "A" for row in rows) / 10
    assert summary["error_detection"] == sum(row["error"] == 1 for row in rows) / 10
    assert summary["counts"]["skipped_correction"] == (
        sum(r["skip"] == "A" for r in rows),
        sum(bool(r["error"]) for r in rows),
    )
    assert summary["calls_per_episode"] == calls == len(requests) / 10
    assert all(len(request.images) == 1 for request in requests)
    assert ("step by step" in requests[-1].text) == (method != "vanilla")
    assert ('"walker"' in requests[-1].text) == (method == "sg")


@pytest.mark.parametrize("method", ["vanilla", "cot", "sg", "sgi"])
def test_an_unparseable_answer_is_counted_and_never_guessed(method):
    summary, rows, requests = asked(script("Either A or B."), method=method, episodes=2)
    assert (summary["step_completion"], summary["error_detection"], summary["unanswered"]) == (0, 0, 1)
    assert summary["bad_replies"] == len(requests) and rows[0]["answer"] is None


def test_sgi_follows_algorithm_1():
    summary, rows, requests = asked(
        tabletop_model, method="sgi", task="tabletop", text_only=True, episodes=3, errors="none"
    )
    assert summary["step_completion"] == summary["step_completion_computed"] == summary["same_after_reordering"] == 1
    assert len({request.text for request in requests}) == len(requests)
    simulated = "\n".join(request.text for request in requests if "Simulate" in request.text)
    assert all(step in simulated for row in rows for steps in (row["done"], *row["options"]) for step in steps)


def test_sgi_with_a_computed_difference_asks_for_no_score():
    summary, _, requests = asked(
        tabletop_model, method="sgi", task="tabletop", text_only=True, episodes=1, similarity="computed"
    )
    assert not summary["unanswered"] and not any("Score" in request.text for request in requests)


@pytest.mark.parametrize(
    ("scores", "threshold", "error"),
    [((90, 40), 0.75, 2), ((75, 90), 0.75, 1), ((90, 80), 0.75, 0), ((90, 80), 0.85, 2)],
)
def test_sgi_follows_algorithm_2(scores, threshold, error):
    def behaviour(request):
        if "Score:" in request.text:
            steps = int(re.search(r'"on":"(\d+)"', request.text)[1])
            return str(scores[steps - 1] if steps <= 2 else 0)
        before = re.search(r'Current scene graph: .*"on":"(\d+)"', request.text)
        return graph({"clock": str(int(before[1]) + 1 if before else 0)})

    assert asked(behaviour, method="sgi", episodes=1, threshold=threshold)[1][0]["detected"] == error


@pytest.mark.parametrize("values", [{"method": "sg"}, {"reader": "vlm"}])
def test_calls_are_estimated_without_asking(values):
    with FakeServer(script("A")) as server:
        calls = CosplanExperiment({"episodes": 2, "size": 5, "model": server.settings()} | values).estimate().calls
    assert (calls, server.requests) == (10 if "method" in values else 50, [])


def test_a_run_that_was_cut_off_resumes_to_the_same_rows(tmp_path):
    with FakeServer(script(*["A"] * 4, failure(401), "A")) as server:
        values = {"method": "vanilla", "episodes": 3, "model": server.settings()}
        with pytest.raises(ModelError):
            carry_out(CosplanExperiment(values), tmp_path / "broken")
        for name in ("broken", "whole"):
            carry_out(CosplanExperiment(values), tmp_path / name)
    assert (tmp_path / "broken/episodes.jsonl").read_text() == (tmp_path / "whole/episodes.jsonl").read_text()


@pytest.mark.parametrize(
    ("text", "score"), [("85", 0.85), ("2 differ. **Score:** 40/100", 0.4), ('{"score": 0}', 0), ("Score: 100.", 1)]
)
def test_scores(text, score):
    assert parse_score(text) == score


@pytest.mark.parametrize(
    "text", ["Score: 0.8", "Score: 8/10", "Score: 70-80", "Score: 250", "Score: 1000", "Score: 80.5/90", "3 differ"]
)
def test_unclear_scores(text):
    with pytest.raises(BadReply):
        parse_score(text)


@pytest.mark.parametrize(
    "text",
    [
        '{"nodes": [], "edges": []}',
        '{"nodes": [{"id": "a"}], "edges": [{"source": "a", "relation": "on", "target": "b"}]}',
    ],
)
def test_graphs_that_break_the_schema(text):
    with pytest.raises(BadReply):
        parse_graph(text)


def test_wilson_interval():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def write_set(folder, **changes):
    Image.new("RGB", (40, 30)).save(folder / "robot.png")
    prompt = "A robot opened the door. Choose the correct answer:\nA. Close the door\n"
    prompt += "B. Pick up the cup\nPut it down\n\nCorrect Answer: B"
    record = {"file_name": "robot.png", "prompt": prompt, "correct_option": "B"} | changes
    (folder / "set.json").write_text(json.dumps({"7": record}), "utf-8-sig")
    return folder


def test_the_authors_json_format(tmp_path):
    summary, rows, requests = asked(script("B"), method="vanilla", items=write_set(tmp_path), reorder=False)
    assert summary["step_completion"] == 1 and rows[0]["options"][1] == ["Pick up the cup", "Put it down"]
    assert "opened the door" in requests[0].text and "Correct Answer" not in requests[0].text
    with pytest.raises(PitwiError, match="exact has no rules for the item 7"):
        run(items=tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"file_name": "../robot.png"}, "outside its folder"),
        ({"file_name": "other.png"}, "other.png does not exist"),
        ({"correct_option": "E"}, "none of its 2 options"),
        ({"prompt": "What now?"}, "found no options"),
        ({"prompt": None}, "7.prompt"),
    ],
)
def test_faulty_items(tmp_path, changes, message):
    with pytest.raises(PitwiError, match=message):
        load_items(write_set(tmp_path, **changes))


@pytest.mark.parametrize(("task", "count"), [("blocks", 36), ("shuffle", 24)])
def test_exact_on_the_authors_items(outside_data, task, count):
    _, rows = run(items=outside_data / "cosplan" / task)
    records = json.loads((outside_data / "cosplan" / f"{task}.json").read_text())
    assert len(rows) == count
    for row, record in zip(rows, records, strict=True):
        assert row["key"] == record["answer"] and row["reveals"]
        assert row["answer"] == row["key"] or len(record["derived_options_reaching_goal"]) > 1


def test_exact_takes_the_authors_blocks_from_the_picture(outside_data, tmp_path):
    shutil.copy(outside_data / "cosplan/blocks/text_q1.txt", tmp_path)
    shutil.copy(outside_data / "cosplan/blocks/q2.png", tmp_path / "q1.png")
    assert run(items=tmp_path)[0]["unanswered"] == 1


def test_no_leak_of_the_authors_reaches_a_model(outside_data):
    *_, requests = asked(script("A"), method="vanilla", items=outside_data / "cosplan", reorder=False)
    assert len(requests) == 60
    assert not any(re.search(r"Correct Answer|patch_index|original_|\[\d, \d\]", request.text) for request in requests)


@pytest.mark.parametrize(
    ("name", "question", "count"),
    [("3_plan_verification", "error_detection", 50), ("5_plan_generalization", "step_completion", 10)],
)
def test_exact_on_planbench(outside_data, name, question, count):
    summary, _ = run(items=outside_data / "planbench" / f"task_{name}.json")
    assert summary["counts"][question] == (count, count)


@pytest.mark.parametrize("method", ["cot", "sgi"])
def test_gpt4s_plans_get_planbenchs_verdicts(outside_data, method):
    path = outside_data / "planbench/task_5_plan_generalization.json"
    instances = json.loads(path.read_text())["instances"]

    def behaviour(request):
        if "Write a plan" not in request.text:
            return "Score: 50" if "Score:" in request.text else graph({"block": "table"})
        return next(
            i["llm_raw_response"] for i in instances if i["query"].rpartition("My plan")[0].rstrip() in request.text
        )

    _, rows, _ = asked(behaviour, method=method, items=path)
    assert [row["success"] for row in rows] == [instance["llm_correct"] for instance in instances]


@pytest.mark.parametrize(("name", "count", "images"), [("vqa", 9, 1), ("tqa", 12, 0)])
def test_spatialeval(outside_data, name, count, images):
    path = outside_data / "spatialeval" / f"{name}.jsonl"
    records = [json.loads(line) for line in path.read_text().splitlines()]
    summary, rows, requests = asked(
        script(*(r["oracle_option"] for r in records)), method="vanilla", items=path, reorder=False
    )
    assert summary["counts"]["step_completion"] == (count, count) and len(requests[0].images) == images
    assert [row["options"]["ABCD".index(row["key"])] for row in rows] == [[r["oracle_answer"]] for r in records]
