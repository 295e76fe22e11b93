import csv
from statistics import fmean

import pytest
from commands import load, pitwi, snapshot
from fakes import FakeServer, Looker

from pitwi.envs.cube.domain import Cube
from pitwi.experiments.reproduce.protocol import Plan, Protocol
from pitwi.experiments.reproduce.studies import STUDIES
from pitwi.experiments.run.experiment import RunExperiment

TINY = ["reproduce", "quick=true", "workers=1", "episodes=2"]


def table(folder, name):
    return list(csv.DictReader((folder / f"{name}.csv").read_text().splitlines()))


def test_the_protocol_is_the_papers_and_every_arm_is_valid(tmp_path):
    protocol = Protocol.parse({})
    plan = Plan(protocol, tmp_path)
    folders = {name: [plan.add(arm, False) for arm in STUDIES[name].arms] for name in protocol.chosen()}
    assert "table1" not in folders and [len(runs) for runs in folders["table2"]] == [9] * 15
    assert all(len({runs[0] for runs in arms}) == len(arms) for arms in folders.values())
    jobs = plan.first | plan.later
    assert {jobs[path].values["episodes"] for runs in folders["table2"] for path in runs} == {100}
    assert all(RunExperiment.describe(jobs[runs[0]].values) for arms in folders.values() for runs in arms)


def test_table_2_stands_beside_the_published_one_and_resumes(tmp_path, capsys):
    words = [*TINY, "seeds=[100,101]", "domain=frozenlake", f"out={tmp_path}"]
    assert pitwi(*words, "study=[table2,figure2]") == 0
    ours, theirs = (row for row in table(tmp_path, "table2") if row["Method"] == "paper")
    reveals = [load(path)["reveals_per_episode"] for path in tmp_path.glob("table2/frozenlake_paper_*")]
    assert (ours["Source"], ours["Runs"], float(ours["Reveals"])) == ("measured", "2", fmean(reveals))
    assert (theirs["Source"], theirs["Planning accuracy"]) == ("published (GPT-5.4)", "0.9078")
    assert "legend (offline)" in (tmp_path / "table2.md").read_text()
    assert (tmp_path / "figure2.png").exists() and (tmp_path / "table2/report.html").exists()

    before = snapshot(tmp_path / "table2")
    assert pitwi(*words, "study=recovery") == 0
    assert len(table(tmp_path, "recovery")) == 4 and snapshot(tmp_path / "table2") == before
    assert pitwi(*words, "episodes=3") == 1
    assert "episodes is 2 there and 3 here" in capsys.readouterr().err


def test_given_true_corners_the_cube_costs_the_papers_minimum(tmp_path):
    assert pitwi(*TINY, "seeds=100", "study=cube_ablation", f"out={tmp_path}") == 0
    reveals = {row["Patterns"]: float(row["Reveals"]) for row in table(tmp_path, "cube_ablation")}
    assert (reveals["none"], reveals["true"]) == (54, 46)


def test_table_1_is_read_by_the_model(tmp_path):
    looker = Looker(Cube().legend)
    with FakeServer(looker) as server:
        words = [*TINY, "episodes=1", "seeds=100", "study=table1", "domain=cube", *server.overrides()]
        assert pitwi(*words, f"out={tmp_path}") == 0
    measured = {row["Method"]: row for row in table(tmp_path, "table1") if row["Source"] == "measured"}
    assert [row["Planning accuracy"] for row in measured.values()] == ["0.0", "0.0", "1.0"]
    [settings] = [load(path, "run.json")["settings"] for path in tmp_path.glob("table2/cube_paper_*")]
    assert (settings["reader"]["name"], settings["proposer"]["name"], settings["model"]["cache"]) == (
        "vlm",
        "vlm",
        False,
    )


@pytest.mark.parametrize(
    ("word", "said"), [("study=tabel2", "table2"), ("study=table1", "model.name"), ("quik=1", "quick")]
)
def test_a_mistake_writes_nothing(tmp_path, capsys, word, said):
    assert pitwi("reproduce", word, f"out={tmp_path}") == 1
    assert said in capsys.readouterr().err and not list(tmp_path.iterdir())
