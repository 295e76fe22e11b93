"""What the tables and `load_episodes` make of stored runs."""

import csv
import json
import shutil

import pytest
from commands import load, pitwi, rows

from pitwi import load_episodes
from pitwi.experiments.episodes import find_runs
from pitwi.experiments.report.gather import methods_of, read_episodes
from pitwi.experiments.run.comparison import comparison

PAPER = "method-paper_seed-0"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    words = "-m method=no_inference,paper seed=0,1 episodes=4 domain.size=8 reader.misread=0.03"
    assert pitwi("run", *words.split(), f"out={folder}") == 0
    return folder


@pytest.fixture
def sweep(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "sweep")


def table(folder):
    return comparison(find_runs(folder))[0]


def kill(run, episodes):
    (run / "summary.json").unlink()
    (run / "episodes.jsonl").write_text("".join((run / "episodes.jsonl").read_text().splitlines(True)[:episodes]))


def test_every_form_states_shared_settings_episodes_reader_and_appearance(sweep):
    for shown in (table(sweep), table(sweep / PAPER)):
        for form in (shown.markdown(), shown.csv(), shown.latex()):
            assert "domain.size=8 reader.misread=0.03" in form and "live" in form and "simulated misreads" in form
        assert (shown.rows[0]["Episodes"], shown.rows[0]["Appearance"]) == (4, "off")


def test_totals_with_the_legend_test_stand_beside_those_without(sweep):
    row, test = next(csv.DictReader(table(sweep).csv().splitlines())), load(sweep / PAPER)["legend_test"]
    extra = float(row["Tokens with legend test"]) - float(row["Total tokens"])
    assert extra == pytest.approx((test["nominal_input"] + test["nominal_output"]) / 4) and extra > 0
    assert float(row["Reveals with legend test"]) - float(row["Reveals"]) == pytest.approx(test["reveals"] / 4)


def test_an_unfinished_run_skews_nothing(sweep):
    kill(sweep / "method-paper_seed-1", 1)
    row = table(sweep).rows[1]
    assert (row["Runs"], row["Unfinished runs"], row["Episodes"]) == (1, 1, 4)
    assert row["Reveals"].value == load(sweep / PAPER)["reveals_per_episode"]
    curve = methods_of([read_episodes(run) for run in find_runs(sweep)])[1].series().curve()
    assert curve.tolist() == [episode["reveals"] for episode in rows(sweep / PAPER)]
    kill(sweep / PAPER, 3)
    row = table(sweep).rows[1]
    assert (row["Runs"], row["Episodes"], row["Reveals saved"]) == (1, "3 of 4", None)


def test_a_copy_counts_once_even_if_unfinished_or_from_an_older_release(sweep):
    before = table(sweep).csv()
    kill(shutil.copytree(sweep / PAPER, sweep / "a"), 2)
    record = load(shutil.copytree(sweep / PAPER, sweep / "b"), "run.json")
    del record["settings"]["appearance"], record["settings"]["domain"]["examples"]
    (sweep / "b/run.json").write_text(json.dumps(record))
    assert table(sweep).csv() == before and len(load_episodes(sweep)) == 16


def test_episodes_load_flat_with_their_settings(sweep):
    kill(sweep / "method-paper_seed-1", 1)
    episodes = load_episodes(str(sweep))
    assert len(episodes) == 13 and len({tuple(episode.items()) for episode in episodes}) == 13  # all hashable
    own = [episode for episode in episodes if episode["run"] == PAPER]
    wanted = {"domain": "frozenlake", "domain.size": 8, "method": "paper", "seed": 0, "reader.misread": 0.03}
    assert own[0].items() >= (wanted | {"risk": None, "estimated_risk": None, "complete": True}).items()
    assert [episode["reveals"] for episode in own] == [row["reveals"] for row in rows(sweep / PAPER)]
    assert sum(e["nominal_tokens"] for e in own) / 4 == load(sweep / PAPER)["nominal_tokens_per_episode"]["total"]
    assert not episodes[-1]["complete"]
