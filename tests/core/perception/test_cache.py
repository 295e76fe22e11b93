"""The cache of readings, and what is kept of the legend test."""

import pickle
import shutil
import sqlite3
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pytest
from fakes import FakeServer, Looker, colour_legend, make_reveal_operator, read_colours, read_crops, reply, script

from pitwi import Agent, Hints, load_picture
from pitwi.agent import plugins
from pitwi.envs.frozenlake.drawing import gymnasium_lake
from pitwi.errors import CapReached, PitwiError
from pitwi.perception.readers.vlm import VlmReader
from pitwi.perception.store import Store
from pitwi.protocols import Crop

LEGEND = colour_legend()
RED, GREEN, BLUE = (label.examples[0] for label in LEGEND.labels[:3])
RNG = np.random.default_rng(0)
DOMAIN = plugins.build("domain", "frozenlake")
LAKE = DOMAIN.legend
PICTURE = DOMAIN.frame([gymnasium_lake(["SFF", "HHF", "GFF"]).render()], Hints(grid=(3, 3)))
WAY = ["right", "right", "down", "down", "left", "left"]


def read(operator, *pixels, view=0, legend=LEGEND):
    return read_crops(operator, [Crop(crop, view) for crop in pixels], legend, RNG)


def agent(server, cache, model=(), **settings):
    return Agent(DOMAIN, reader="vlm", model=server.settings(cache=cache, **dict(model)), **settings)


def command(server, cache, **settings):
    return agent(server, cache, **settings).solve(PICTURE)


def blind_to_holes(request):
    return Looker(LAKE)(request).replace("hole", "ice")


@pytest.mark.parametrize("bad", [reply(""), reply("red", finish="length"), reply(None, refusal="no"), "red or blue"])
def test_a_bad_reply_is_neither_a_fact_nor_a_cache_entry(bad, tmp_path):
    with FakeServer(script(bad, bad, bad, "blue")) as server:
        operator = make_reveal_operator(server.settings(cache=tmp_path))
        assert [read(operator, BLUE) for _ in range(4)] == [[None], [None], [None], [2]]
    assert operator.model.meter.total.bad_replies == 3


@pytest.mark.parametrize("batch", [1, 16])
def test_identical_crops_are_paid_once_confirmed_once_and_rechecked_once(batch, tmp_path):
    with FakeServer(Looker(LEGEND)) as server:
        operator = make_reveal_operator(server.settings(cache=tmp_path), batch)
        assert read(operator, *[RED, GREEN] * 40) == [0, 1] * 40
        assert read(make_reveal_operator(server.settings(cache=tmp_path), batch), GREEN, RED) == [1, 0]
    assert len(server.requests) == (6 if batch == 1 else 3)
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
            """Whether it took more than a recheck."""
            operator = make_reveal_operator(server.settings(cache=tmp_path, **model), batch, reader)
            read(operator, crop, crop, legend=legend)
            return operator.model.meter.total.paid_calls > 1

        assert paid() and not paid() and not paid(timeout=5, max_calls=1)
        assert paid(pixel) and paid(RED.reshape(4, -1, 3)) and paid(batch=4)
        assert paid(name="other") and paid(base_url=other.url) and paid(temperature=1) and paid(reasoning_effort="low")
        assert paid(reader=VlmReader(prompt="Name it")) and paid(reader=VlmReader(size=64))
        assert paid(legend=replace(LEGEND, subject="a tile")) and paid(legend=replace(LEGEND, question="Colour?"))


class _Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize(
    "damage", ["pickle", '{"by_view": {"0": 99, "1": 99}}', '{"calls": [[[999], [0]]]}', '{"a"', "7"]
)
def test_a_damaged_entry_is_a_miss_and_is_never_unpickled(damage, tmp_path):
    with FakeServer(Looker(LAKE)) as server:
        command(server, tmp_path, legend_test={"readings": 6})
        for entry in tmp_path.rglob("*.json"):
            entry.write_bytes(pickle.dumps(_Touches(tmp_path / "ran")) if damage == "pickle" else damage.encode())
        assert command(server, tmp_path, legend_test={"readings": 6}).plan == WAY
    assert not (tmp_path / "ran").exists()


def test_a_pickle_in_a_cache_of_format_1_is_a_miss(tmp_path):
    (tmp_path / "readings-v1").mkdir()
    with sqlite3.connect(tmp_path / "readings-v1/cache.db") as database:
        database.execute("CREATE TABLE Cache (key, mode, value)")
        rows = [("a", 1, "[2, -1, 2]"), ("b", 4, pickle.dumps(_Touches(tmp_path / "ran"))), ("c", 1, "{")]
        database.executemany("INSERT INTO Cache VALUES (?, ?, ?)", rows)
    assert [Store(tmp_path).get_v1(key) for key in "abc"] == [[2, -1, 2], [], []]
    assert not (tmp_path / "ran").exists()


def test_the_default_folder_follows_the_environment_and_a_bad_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PITWI_CACHE_DIR", str(tmp_path / "kept"))
    (tmp_path / "file").touch()
    with FakeServer(Looker(LEGEND)) as server:
        read(make_reveal_operator(server.settings(cache=True)), RED)
        with pytest.raises(PitwiError, match="cannot use the cache"):
            read(make_reveal_operator(server.settings(cache=tmp_path / "file")), RED)
    assert {file.suffix for file in (tmp_path / "kept").rglob("*") if file.is_file()} == {".json"}


def test_processes_share_a_cache(tmp_path):
    with FakeServer(Looker(LEGEND)) as server, ProcessPoolExecutor(2, get_context("spawn")) as pool:
        settings = server.settings(cache=tmp_path)
        assert list(pool.map(read_colours, [settings] * 2)) == [[0, 1, 2, 3] * 5] * 2
        before = len(server.requests)
        assert read_colours(settings) == [0, 1, 2, 3] * 5
    assert len(server.requests) == before + 4 <= 20


def test_a_later_look_is_served_only_by_as_many_calls(tmp_path):
    with FakeServer(Looker(LEGEND)) as server:
        operator = make_reveal_operator(server.settings(cache=tmp_path))
        for view in range(6):
            assert read(operator, RED, RED, view=view) == [0, 0]
            assert len(server.requests) == max(view + 1, 2)


@pytest.mark.parametrize("bad_commands", [1, 3])
def test_readings_of_a_bad_spell_do_not_outlast_it(bad_commands, tmp_path):
    untested = {"legend_test": {"readings": 0}}
    with FakeServer(blind_to_holes) as server:
        for _ in range(bad_commands):
            assert command(server, tmp_path, **untested).plan != WAY
        server.behaviour = Looker(LAKE)
        results = [command(server, tmp_path, **untested) for _ in range(2)]
    assert all(result.plan == WAY and result.costs.total.paid_calls <= 12 for result in results)


def test_an_agent_that_lives_on_rechecks_ever_more_rarely(tmp_path):
    with FakeServer(blind_to_holes) as server:
        living = agent(server, tmp_path, legend_test={"readings": 0}, method="no_inference")
        assert living.solve(PICTURE).plan != WAY
        server.behaviour = Looker(LAKE)
        results = [living.solve(PICTURE) for _ in range(14)]
    assert all(result.plan == WAY for result in results)
    assert sum(result.costs.total.paid_calls for result in results[-5:]) == 0


def test_a_reading_that_has_held_goes_unchecked_until_the_model_contradicts_itself(tmp_path, monkeypatch):
    with FakeServer(Looker(LEGEND)) as server:

        def paid(hour, crop, label):
            monkeypatch.setattr(time, "time", lambda: 1e9 + 3600 * hour)
            operator = make_reveal_operator(server.settings(cache=tmp_path))
            assert read(operator, crop, crop) == [label] * 2
            return operator.model.meter.total.paid_calls

        assert [paid(hour, RED, 0) for hour in (0, 2, 3, 5, 6)] == [2, 1, 0, 1, 0]
        server.behaviour = script("blue")
        paid(6.1, GREEN, 2)
        server.behaviour = Looker(LEGEND)
        assert (paid(6.2, GREEN, 1), paid(6.3, RED, 0)) == (2, 1)


@pytest.mark.parametrize("batch", [1, 16])
def test_a_model_that_has_got_worse_is_stopped_and_spoils_nothing(batch, tmp_path):
    with FakeServer(Looker(LAKE)) as server:
        first = command(server, tmp_path, batch=batch, legend_test={"readings": 48})
        server.behaviour = blind_to_holes
        with pytest.raises(PitwiError, match="now misreads hole") as caught:
            command(server, tmp_path, batch=batch, legend_test={"readings": 48})
        server.behaviour = Looker(LAKE)
        last = command(server, tmp_path, batch=batch, legend_test={"readings": 48})
    assert "paid calls" in caught.value.__notes__[0]
    assert first.plan == last.plan == WAY and last.costs.total.paid_calls <= 10
    assert first.costs.legend_test.paid_calls == first.costs.legend_test.calls


@pytest.mark.parametrize("cached", [True, False])
def test_a_failed_test_is_paid_for_once_and_is_not_held_against_a_model_that_recovers(cached, tmp_path):
    with FakeServer(blind_to_holes) as server:
        settings, bills = {"legend_test": {"readings": 48}}, []
        living = agent(server, cached and tmp_path, **settings)
        for _ in range(2):
            living = agent(server, tmp_path, **settings) if cached else living
            with pytest.raises(PitwiError, match="hole as ice"):
                living.solve(PICTURE)
            bills.append(living.model.meter.take().legend_test.paid_calls)
        server.behaviour = Looker(LAKE)
        result = living.solve(PICTURE)
    assert bills == [48, 1]
    assert result.plan == WAY and living.legend_test.errors == 0 and result.costs.legend_test.paid_calls <= 20


def test_one_stray_error_in_the_test_is_not_kept_for_ever(tmp_path):
    with FakeServer(script("hole", Looker(LAKE))) as server:
        tests = [agent(server, tmp_path, {"concurrency": 1}, legend_test={"readings": 24}) for _ in range(20)]
        errors = (each.test_reader().errors for each in tests)
        assert next(errors) == 1 and 0 in errors


@pytest.mark.parametrize("cached", [True, False])
def test_an_interrupted_test_carries_on(cached, tmp_path):
    def attempt(**caps):
        started = agent(server, cached and tmp_path, caps, legend_test={"readings": 48})
        started.operator.trial_folder = tmp_path / "run"
        return started.test_reader()

    with FakeServer(Looker(LAKE)) as server:
        with pytest.raises(CapReached) as caught:
            attempt(max_calls=31)
        assert attempt().readings == 48
    assert len(server.requests) == 48
    assert caught.value.__notes__ == ["the legend test took 31 paid calls, billed tokens 3,317"]


def test_the_released_cache_serves(outside_data, tmp_path, monkeypatch):
    shutil.copytree(outside_data.parent / "released/e561ebc/cache", tmp_path, dirs_exist_ok=True)
    before = (tmp_path / "readings-v1/cache.db").read_bytes()
    with FakeServer(Looker(LAKE)) as server:
        upgraded = agent(server, tmp_path, legend_test={"readings": 48})
        identity = upgraded.model.identity() | {"url": "http://127.0.0.1:40441/v1"}  # where its fake listened
        monkeypatch.setattr(upgraded.model, "identity", lambda: identity)
        assert upgraded.test_reader().errors == 0
        assert len(server.requests) == 48 - 36
        ice = DOMAIN.frame([load_picture(outside_data.parent / "faults/lake.png")], Hints()).crop(1)
        assert read(upgraded.operator, ice, ice, legend=LAKE) == [0, 0]
    assert len(server.requests) == 48 - 36 + 1
    assert (tmp_path / "readings-v1/cache.db").read_bytes() == before
