import csv
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import TOY, load, pitwi, rows
from fakes import FakeServer, Looker
from toy_benchmark import FLOOR, LEGEND, REASON

from pitwi.envs.frozenlake.domain import FrozenLake
from pitwi.experiments.report import assets
from pitwi.experiments.run import replays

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
def worlds(tmp_path_factory):
    """A billed run, look-alike readings, uncertain episodes on photographs, and a played episode."""
    folder = tmp_path_factory.mktemp("worlds")
    with FakeServer(Looker(FrozenLake().legend)) as server:
        model = server.overrides()
        small = ("domain.size=8", "episodes=2", "legend_test.readings=4")
        assert pitwi("run", "method=lookalike", "reader=vlm", *model, *small, f"out={folder}/billed") == 0
    stubborn = ("reader=oracle", "reader.misread=0.2", "reader.repeat=true", "method=verified")
    assert pitwi("run", "domain.photos=textures", "domain.size=8", "episodes=2", *stubborn, f"out={folder}/photos") == 0
    pitwi("run", TOY, "episodes=1", f"out={folder}/played")
    recording = replays.Recording()
    for step in range(1000):  # The map grows to the left, one cell in a hundred steps.
        labels, frame = np.ones((1, 1 + step // 100), int), np.full((8, 8, 3), step // 4, np.uint8)
        recording.add(replays.Moment(frame, labels, "left", ["left"] * 3, 7, (0, 0), [(0, 0)], (0, -(step // 100))))
    recording.write(folder / "played", 0, LEGEND)
    assert pitwi("report", folder) == 0
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def tab(browser):
    tab, trouble = browser.new_page(offline=True, has_touch=True), []
    tab.on("pageerror", lambda error: trouble.append(error))
    tab.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
    yield tab
    assert not trouble


def visit(tab, folder, replay="", width=1280):
    tab.set_viewport_size({"width": width, "height": 720})
    tab.emulate_media(media="screen")
    tab.goto("about:blank")
    tab.goto((folder / "report.html").as_uri() + (replay and f"#replay/{replay}"))
    return tab


@pytest.fixture
def page(tab, sweep):
    return visit(tab, sweep)


def expect(page, selector, words):
    page.locator(selector, has_text=words).wait_for()


def test_the_page_shows_table_charts_and_patterns(page, sweep):
    assert page.locator("#tables tbody tr").count() == 3
    assert f"{load(sweep / 'lakes/method-paper')['reveals_per_episode']:.1f}" in page.inner_text("#tables")
    assert page.eval_on_selector_all(".chart", "charts => charts.map(chart => chart.naturalWidth > 0)") == [True] * 4
    assert "data:image" in page.locator(".cells i[title=hole]").first.evaluate(
        "i => getComputedStyle(i).backgroundImage"
    )


def test_a_failure_leads_to_its_replay_which_agrees_with_the_score(page, sweep):
    failed = next(row for row in rows(sweep / "lakes/method-paper") if not row["success"])
    page.fill("#filter", f"paper {failed['reason']}")
    page.locator("#failures tr:visible a").first.click()
    expect(page, "#outcome", failed["reason"])
    counts = [int(page.inner_text(f"#{kind}")) for kind in ("revealed", "imputed", "wrong")]
    assert counts == [failed["reveals"], failed["imputed"], failed["wrong"]]
    assert failed["plan"][0] in page.inner_text("#plan")
    final = page.locator("#picture").screenshot()
    page.fill("#step", "3")
    assert (page.inner_text("#revealed"), page.inner_text("#plan")) == ("3", "")
    assert page.locator("#picture").screenshot() != final
    page.click("#play")
    page.wait_for_function("document.getElementById('step').value > 4")


def test_tables_and_charts_are_linked_as_files(page, sweep):
    links = page.eval_on_selector_all(".downloads a", "links => links.map(link => link.getAttribute('href'))")
    tables = [f"{name}.{form}" for name in ("comparison", "failures") for form in ("csv", "md", "tex")]
    assert set(links) == {*tables, "learning.svg", "learning.pdf", "accuracy.svg", "accuracy.pdf"}
    assert all((sweep / name).stat().st_size for name in links)
    assert (pdf := (sweep / "learning.pdf").read_bytes()).startswith(b"%PDF") and b"/Type3" not in pdf


def test_the_caption_follows_the_step_and_the_episode(tab, sweep):
    page = visit(tab, sweep, "toy/0")
    page.locator("#picture").press("ArrowRight")
    page.locator("#picture").press("ArrowRight")
    assert "row 0, column 1, revealed" in page.inner_text("#pointed")
    page.fill("#step", "0")
    assert "row 0, column 1, unknown" in page.inner_text("#pointed")
    page.select_option("#episode", "replay/lakes/method-paper/0")
    assert "row" not in page.inner_text("#pointed")


def test_the_keyboard_reaches_the_blame_and_a_reload_keeps_the_episode(page, sweep):
    failed = next(row for row in rows(sweep / "lakes/method-paper") if not row["success"])
    page.locator(f"a[href='#replay/lakes/method-paper/{failed['episode']}']").first.press("Enter")
    expect(page, "#blame", failed["blame"]["words"])
    assert page.inner_text("#plan mark") == failed["plan"][failed["blame"]["step"] - 1]
    page.keyboard.press("ArrowLeft")
    moment = page.inner_text("#moment")
    assert moment.startswith(f"Reading {failed['reveals']} of")
    for link in ("#link", "nav a:last-child"):
        page.click(link)
        page.reload()
        assert page.inner_text("#moment") == moment and failed["reason"] in page.inner_text("#outcome")


def test_a_phone_has_single_steps_names_beside_figures_and_whole_charts(tab, sweep):
    page = visit(tab, sweep, "lakes/method-paper/0?step=3", width=360)
    page.tap("#forward")
    page.tap("#picture")
    assert page.inner_text("#revealed") == "4" and "row" in page.inner_text("#pointed")
    page.locator("#tables .scroll").evaluate("table => table.scrollLeft = 1e4")
    assert 0 < page.locator("#tables tbody th").first.bounding_box()["x"] < 40
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".chart").first.evaluate("chart => chart.width / chart.naturalWidth") > 0.8


def test_print_has_whole_tables(tab, worlds):
    page = visit(tab, worlds, width=960)  # a sheet of Letter paper, sideways
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 960
    assert set(page.eval_on_selector_all(".scroll", "all => all.map(e => getComputedStyle(e).overflow)")) == {"visible"}


def test_a_billed_run_shows_its_bill_and_its_look_alikes(tab, worlds):
    page, summary, row = visit(tab, worlds, "billed/0"), load(worlds / "billed"), rows(worlds / "billed")[0]
    cells = page.locator("#tables tr", has_text="lookalike").locator("td").all_inner_texts()
    shown = dict(zip(page.locator("#tables thead th").all_inner_texts()[1:], cells, strict=True))
    assert shown["Billed tokens"] == f"{summary['billed_tokens_per_episode']['total']:,.0f}"
    assert shown["Billed with legend test"] == f"{summary['billed_tokens'] / 2:,.0f}" != shown["Billed tokens"]
    assert shown["Appearance"] == "on" and shown["Reader"].endswith("live")
    revealed, alike = (int(page.inner_text(f"#{kind}")) for kind in ("revealed", "alike"))
    assert revealed <= row["reveals"] < alike and revealed + alike == row["grounded"]


def test_an_uncertain_episode_says_so(tab, worlds):
    row = next(row for row in rows(worlds / "photos") if row["status"] == "uncertain")
    page = visit(tab, worlds, f"photos/{row['episode']}")
    assert "uncertain" in page.inner_text("#outcome") and int(page.inner_text("#doubtful")) > 0
    assert "Uncertain" in page.inner_text("#tables") and "oracle, simulated" in page.inner_text("#tables")


def test_a_played_episode_shows_the_frame_beside_the_map(tab, worlds):
    page = visit(tab, worlds, "played/0?step=99")
    frame, own = (page.locator(name).bounding_box() for name in ("#frame", "#picture"))
    assert frame["x"] + frame["width"] <= own["x"] and int(page.get_attribute("#step", "max")) < 100
    page.wait_for_function("byId('frame').getContext('2d').getImageData(9, 9, 1, 1).data[0] === 249")
    page.click("#back")
    assert page.inner_text("#moment") == "After 998 of 999 steps: left" and "left" in page.inner_text("#plan")
    page.locator("#picture").press("ArrowRight")
    assert page.inner_text("#pointed").startswith("wall at row 0, column 0")
    page.fill("#step", "0")
    assert page.inner_text("#pointed").startswith("unknown at row 0, column 0")


def test_minigrid_planned_and_played_and_a_scene_of_facts(tab, tmp_path):
    for extra in ("minigrid", "up_fast_downward", "unified_planning"):
        pytest.importorskip(extra)
    blocks = Path(__file__).parents[2] / "examples/blocks"
    (problems := tmp_path / "problems").mkdir()
    shutil.copy(blocks / "example.pddl", problems)
    scene = ("domain=scenes", f"domain.file={blocks}/blocks.yaml", f"domain.problems={problems}", "reader=oracle")
    play = ("domain=play", "domain.env=MiniGrid-DoorKey-5x5-v0")
    for name, words in (("scene", (*scene, "reader.misread=0.3")), ("grid", ("domain=minigrid",)), ("play", play)):
        assert pitwi("run", *words, "method=no_inference", "episodes=1", f"out={tmp_path}/{name}") == 0
    assert pitwi("report", tmp_path) == 0
    page, (row,) = visit(tab, tmp_path, "scene/0"), rows(tmp_path / "scene")
    assert page.locator("#facts .mistaken").count() == row["wrong"] > 0
    assert "was misread" in page.inner_text("#blame")
    page.select_option("#episode", "replay/grid/0")
    assert "forward" in page.inner_text("#plan") and not page.locator("#facts").is_visible()
    page.select_option("#episode", "replay/play/0")
    assert page.locator("#frame").is_visible() and page.inner_text("#plan") and "Steps" in page.inner_text("#tables")


def test_markup_stays_text(page, sweep):
    page.fill("#filter", "toy")
    assert REASON in page.inner_text("#failures")
    page.locator("#failures tr:visible a").click()
    expect(page, "#outcome", REASON)
    page.fill("#step", "1")
    assert FLOOR in page.inner_text("#moment")
    assert FLOOR in page.eval_on_selector_all(".cells i", "cells => cells.map(cell => cell.title)")
    assert page.evaluate("window.hacked") is None
    assert ["toy", "2", f"'{REASON}"] in [row[:3] for row in csv.reader((sweep / "failures.csv").open())]


def test_a_report_imports_nothing_that_a_run_names(sweep, tmp_path, monkeypatch):
    shutil.copytree(sweep / "toy", tmp_path / "toy")
    monkeypatch.delitem(sys.modules, "toy_benchmark")
    assert pitwi("report", tmp_path / "toy") == 0
    assert "toy_benchmark" not in sys.modules


def test_replays_keep_to_their_budget_and_every_method_gets_one_first(sweep, tmp_path, monkeypatch):
    def embedded(folder):
        return json.loads((folder / "report.html").read_text().split('application/json">')[1].split("</script>")[0])

    shutil.copytree(sweep, tmp_path, dirs_exist_ok=True)
    budget = len(json.dumps(embedded(sweep), separators=(",", ":"))) * 2 // 3
    monkeypatch.setattr(assets, "REPLAY_BYTES", budget)
    pitwi("report", tmp_path)
    assert len(json.dumps(embedded(tmp_path), separators=(",", ":"))) <= budget + 100
    assert len({episode["method"] for episode in embedded(tmp_path)["episodes"]}) == 3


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
