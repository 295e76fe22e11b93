import csv
import json
import shutil
import sys

import pytest
from commands import TOY, load, pitwi, rows
from toy_benchmark import FLOOR, REASON

from pitwi.experiments.report import assets

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    pitwi("run", TOY, "episodes=4", f"out={folder}/toy")
    pitwi("run", "-m", "method=no_inference,paper", "episodes=12", "seed=100", f"out={folder}/lakes")
    assert pitwi("report", folder) == 0
    return folder


@pytest.fixture(scope="module")
def page(sweep):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page, trouble, address = browser.new_page(offline=True), [], (sweep / "report.html").as_uri()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith((address, "data:")) or trouble.append(request.url))
        page.goto(address)
        yield page
        browser.close()
    assert not trouble


def test_the_page_shows_table_charts_and_patterns(page, sweep):
    assert page.locator("#tables tbody tr").count() == 3
    assert f"{load(sweep / 'lakes/method-paper')['reveals_per_episode']:.1f}" in page.inner_text("#tables")
    assert page.eval_on_selector_all(".chart", "charts => charts.map(chart => chart.naturalWidth > 0)") == [True, True]
    assert "data:image" in page.locator(".cells i[title=hole]").first.evaluate(
        "i => getComputedStyle(i).backgroundImage"
    )


def test_a_failure_leads_to_its_replay_which_agrees_with_the_score(page, sweep):
    failed = next(row for row in rows(sweep / "lakes/method-paper") if not row["success"])
    page.fill("#filter", f"paper {failed['reason']}")
    page.locator("#failures tr:visible button").first.click()
    assert failed["reason"] in page.inner_text("#outcome")
    counts = [int(page.inner_text(f"#{kind}")) for kind in ("revealed", "imputed", "wrong")]
    assert counts == [failed["reveals"], failed["imputed"], failed["wrong"]]
    assert failed["plan"][0] in page.inner_text("#plan")
    final = page.locator("#picture").screenshot()
    page.fill("#step", "3")
    assert (page.inner_text("#revealed"), page.inner_text("#plan")) == ("3", "")
    assert page.locator("#picture").screenshot() != final
    page.click("#play")
    page.wait_for_function("document.getElementById('step').value > 4")


def test_markup_stays_text(page, sweep):
    page.fill("#filter", "toy")
    assert REASON in page.inner_text("#failures")
    page.locator("#failures tr:visible button").click()
    page.fill("#step", "1")
    assert FLOOR in page.inner_text("#moment")
    assert FLOOR in page.eval_on_selector_all(".cells i", "cells => cells.map(cell => cell.title)")
    assert page.evaluate("window.hacked") is None
    assert ["toy", "2", f"'{REASON}"] in csv.reader((sweep / "failures.csv").read_text().splitlines())


def test_a_report_imports_nothing_that_a_run_names(sweep, tmp_path, monkeypatch):
    shutil.copytree(sweep / "toy", tmp_path / "toy")
    monkeypatch.delitem(sys.modules, "toy_benchmark")
    assert pitwi("report", tmp_path / "toy") == 0
    assert "toy_benchmark" not in sys.modules


def test_replays_keep_to_their_budget_and_every_method_gets_one_first(sweep, tmp_path, monkeypatch):
    def replays(folder):
        return json.loads((folder / "report.html").read_text().split('application/json">')[1].split("</script>")[0])

    shutil.copytree(sweep, tmp_path, dirs_exist_ok=True)
    budget = len(json.dumps(replays(sweep), separators=(",", ":"))) * 2 // 3
    monkeypatch.setattr(assets, "REPLAY_BYTES", budget)
    pitwi("report", tmp_path)
    assert len(json.dumps(replays(tmp_path), separators=(",", ":"))) <= budget + 100
    assert len({episode["method"] for episode in replays(tmp_path)["episodes"]}) == 3


def test_a_killed_run_is_reported_as_far_as_it_got(sweep, tmp_path):
    shutil.copytree(sweep / "toy", tmp_path, dirs_exist_ok=True)
    (tmp_path / "summary.json").unlink()
    (tmp_path / "episodes.jsonl").write_bytes((tmp_path / "episodes.jsonl").read_bytes()[:-9])
    assert pitwi("report", tmp_path) == 0
    assert "3 of 4" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", ["run.json", "summary.json", "episodes.jsonl", "replays/0.json"])
def test_a_damaged_file_is_one_line(sweep, tmp_path, capsys, name):
    shutil.copytree(sweep / "toy", tmp_path, dirs_exist_ok=True)
    head = {} if name.endswith("l") else {key: load(tmp_path, name)[key] for key in ("format", "version")}
    (tmp_path / name).write_text(json.dumps(head or []) + "\n")
    assert pitwi("report", tmp_path) == 1
    error = capsys.readouterr().err
    assert str(tmp_path) in error and error.count("\n") == 1
