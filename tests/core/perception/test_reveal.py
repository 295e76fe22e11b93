"""The reveal operator with the vlm reader: views, sheets, prices and the cache."""

import pickle
import sqlite3
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pytest
from fakes import FakeServer, Looker, colour_legend, make_reveal_operator, read_colours, reply, script

from pitwi import Agent
from pitwi.agent import plugins
from pitwi.errors import PitwiError
from pitwi.perception.readers.vlm import VlmReader
from pitwi.perception.reveal import price
from pitwi.protocols import Crop

LEGEND = colour_legend()
RED, GREEN, BLUE = (label.examples[0] for label in LEGEND.labels[:3])
RNG = np.random.default_rng(0)


def read(operator, *pixels, view=0, legend=LEGEND):
    return operator.read([Crop(crop, view) for crop in pixels], legend, RNG)


@pytest.mark.parametrize("batch", [1, 5, 16, 64])
def test_crops_and_sheets_are_read_from_their_pixels_in_every_view(batch):
    truth = RNG.integers(0, len(LEGEND), 70 if batch > 1 else 12).tolist()
    crops = [Crop(LEGEND.labels[label].examples[0], at % 6) for at, label in enumerate(truth)]
    with FakeServer(Looker(LEGEND)) as server:
        operator = make_reveal_operator(server.settings(), batch)
        assert operator.read(crops, LEGEND, RNG) == truth
    spent = operator.model.meter.total
    assert (spent.reveals, spent.calls, spent.paid_calls) == (len(truth), -(-len(truth) // batch), len(server.requests))


@pytest.mark.parametrize("count", [1, 2])
def test_every_view_is_another_picture(count):
    reader = VlmReader()
    shown = {reader.content([Crop(RED, view)] * count, LEGEND)[0].tobytes() for view in range(len(reader.views))}
    assert len(shown) == len(reader.views)
    with pytest.raises(PitwiError, match="margin of its own"):
        VlmReader.parse({"views": [[1, 0], [2, 0]]})


def test_prompts_sizes_and_examples_can_be_set():
    picture, question = VlmReader(prompt="Pick {names} as {json}", size=512).content([Crop(RED)], LEGEND)
    assert picture.shape == (512, 512, 3) and question == "Pick red, green, blue, white as {json}"
    assert "- red: a red square" in VlmReader().content([Crop(RED)], LEGEND)[-1]
    wordless = replace(LEGEND, labels=tuple(replace(label, description="") for label in LEGEND.labels))
    assert "2 is green" in VlmReader().content([Crop(RED)], wordless)[0]
    assert len(VlmReader(examples=False).content([Crop(RED)], wordless)) == 2


def test_one_crop_costs_what_the_paper_paid_and_a_sheet_adds_its_patches():
    assert (price(1, 98).nominal_input, price(1, 98).nominal_output) == (98, 5)
    height, width, _ = VlmReader().content([Crop(RED)] * 16, LEGEND)[0].shape
    assert price(16, 98).nominal_input == 98 + 30 + np.ceil(1.2 * (height // 32) * (width // 32))
    assert price(16, 98).nominal_output == 80


@pytest.mark.parametrize("bad", [reply(""), reply("red", finish="length"), reply(None, refusal="no"), "red or blue"])
def test_a_bad_reply_is_neither_a_fact_nor_a_cache_entry(bad, tmp_path):
    with FakeServer(script(bad, bad, bad, "blue")) as server:
        operator = make_reveal_operator(server.settings(cache=tmp_path))
        assert [read(operator, BLUE) for _ in range(4)] == [[None], [None], [None], [2]]
    assert operator.model.meter.total.bad_replies == 3


@pytest.mark.parametrize("batch", [1, 16])
def test_identical_crops_are_paid_once_and_confirmed_once(batch, tmp_path):
    with FakeServer(Looker(LEGEND)) as server:
        operator = make_reveal_operator(server.settings(cache=tmp_path), batch)
        assert read(operator, *[RED, GREEN] * 40) == [0, 1] * 40
        assert read(make_reveal_operator(server.settings(cache=tmp_path), batch), GREEN, RED) == [1, 0]
    assert len(server.requests) == (4 if batch == 1 else 2)
    assert (operator.model.meter.total.reveals, operator.model.meter.total.calls) == (80, 80 // batch)


def test_one_misread_does_not_spoil_later_readings(tmp_path):
    with FakeServer(script("blue", Looker(LEGEND))) as server:
        operator = make_reveal_operator(server.settings(cache=tmp_path))
        assert [read(operator, RED)[0] for _ in range(5)] == [2, 0, 0, 0, 0]
    assert len({request.images[0].tobytes() for request in server.requests}) == len(server.requests) == 4


def test_a_crop_on_which_views_disagree_is_never_reused(tmp_path):
    with FakeServer(script(*["red", "blue"] * 10)) as server:
        operator = make_reveal_operator(server.settings(cache=tmp_path))
        read(operator, RED, RED)
        before = len(server.requests)
        read(operator, RED, RED, RED)
    assert len(server.requests) == before + 3


def test_a_second_look_is_not_the_first_from_the_cache(tmp_path):
    with FakeServer(script("blue", "red")) as server:
        operator = make_reveal_operator(server.settings(cache=tmp_path))
        assert read(operator, RED) + read(operator, RED, view=1) == [2, 0]


def test_whatever_can_change_an_answer_misses_the_cache(tmp_path):
    pixel = RED.copy()
    pixel[0, 0, 2] += 1
    with FakeServer(Looker(LEGEND)) as server, FakeServer(Looker(LEGEND)) as other:

        def paid(crop=RED, batch=1, reader=None, legend=LEGEND, **model):
            operator = make_reveal_operator(server.settings(cache=tmp_path, **model), batch, reader)
            read(operator, crop, crop, legend=legend)
            return operator.model.meter.total.paid_calls

        assert paid() and not paid() and not paid(timeout=5, max_calls=0)
        assert paid(pixel) and paid(RED.reshape(4, -1, 3)) and paid(batch=4)
        assert paid(name="other") and paid(base_url=other.url) and paid(temperature=1) and paid(reasoning_effort="low")
        assert paid(reader=VlmReader(prompt="Name it")) and paid(reader=VlmReader(size=64))
        assert paid(legend=replace(LEGEND, subject="a tile")) and paid(legend=replace(LEGEND, question="Colour?"))


class _Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("damage", ["pickle", "[99, 99]", '{"a"', "7"])
def test_a_damaged_entry_is_a_miss_and_is_never_unpickled(damage, tmp_path):
    with FakeServer(Looker(LEGEND)) as server:
        read(make_reveal_operator(server.settings(cache=tmp_path)), RED, RED)
        with sqlite3.connect(next(tmp_path.glob("*/cache.db"))) as database:
            row = (4, pickle.dumps(_Touches(tmp_path / "ran"))) if damage == "pickle" else (1, damage)
            database.execute("UPDATE Cache SET mode = ?, value = ?", row)
        assert read(make_reveal_operator(server.settings(cache=tmp_path)), RED) == [0]
    assert len(server.requests) == 3 and not (tmp_path / "ran").exists()


def test_the_default_folder_follows_the_environment_and_a_bad_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PITWI_CACHE_DIR", str(tmp_path / "kept"))
    (tmp_path / "file").touch()
    with FakeServer(Looker(LEGEND)) as server:
        read(make_reveal_operator(server.settings(cache=True)), RED)
        with pytest.raises(PitwiError, match="cannot use the cache"):
            read(make_reveal_operator(server.settings(cache=tmp_path / "file")), RED)
    assert (tmp_path / "kept/readings-v1/cache.db").exists()


def test_processes_share_a_cache(tmp_path):
    with FakeServer(Looker(LEGEND)) as server, ProcessPoolExecutor(2, get_context("spawn")) as pool:
        settings = server.settings(cache=tmp_path)
        assert list(pool.map(read_colours, [settings] * 2)) == [[0, 1, 2, 3] * 5] * 2
        before = len(server.requests)
        assert read_colours(settings) == [0, 1, 2, 3] * 5
    assert len(server.requests) == before <= 16


@pytest.mark.parametrize(
    ("domain", "method", "batch"),
    [("frozenlake", "paper", 1), ("cube", "frugal", 16), ({"name": "crafter", "size": 24}, "verified", 16)],
)
def test_a_perfect_model_reveals_as_the_offline_reader_does_with_or_without_the_cache(domain, method, batch, tmp_path):
    benchmark = plugins.build("benchmark", domain)
    instances = [benchmark.instance(100, episode) for episode in range(2)]

    def play(**settings):
        agent = Agent(benchmark.domain(), method=method, batch=batch, **settings)
        results = [agent.solve(instance.scene) for instance in instances]
        assert all(i.judge(r.plan, r.world.labels) is None for i, r in zip(instances, results, strict=True))
        return [(r.plan, r.costs.perception[:2], r.costs.legend_test[:2]) for r in results], agent.model.meter.total

    with FakeServer(Looker(benchmark.domain().legend)) as server:
        offline, _ = play()
        uncached, full = play(reader="vlm", model=server.settings())
        cached, less = play(reader="vlm", model=server.settings(cache=tmp_path))
    assert offline == uncached == cached
    assert less.paid_calls < full.paid_calls == full.calls
