import logging
import time
import traceback

import numpy as np
import pytest
from fakes import INPUT_TOKENS, OUTPUT_TOKENS, FakeServer, Response, failure, reply, script

from pitwi.errors import BadReply, CapReached, ModelError, PitwiError
from pitwi.vlm.client import ModelClient, ModelSettings
from pitwi.vlm.costs import Cost
from pitwi.vlm.endpoint import Endpoint

KEY = "secret/0123456789abcdef"


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENROUTER_API_KEY", "PITWI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


def ask(client):
    return client.ask(["what is it?"], str)


def test_a_request_carries_the_pixels_and_only_the_options_that_were_set():
    pixels = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    with FakeServer(script("ice")) as server:
        client = server.client()
        assert client.ask([pixels, "what is it?"], str.upper) == "ICE"
        ask(server.client(temperature=0, reasoning_effort="low"))
    plain, tuned = server.requests
    assert np.array_equal(plain.images[0], pixels)
    assert set(plain.body) == {"model", "messages", "max_completion_tokens", "max_tokens"}
    assert (tuned.body["temperature"], tuned.body["reasoning_effort"]) == (0, "low")
    assert client.meter.total == Cost(paid_calls=1, reported_input=INPUT_TOKENS, reported_output=OUTPUT_TOKENS)


@pytest.mark.parametrize(
    ("fault", "may_be_billed"),
    [
        (failure(429), False),
        (failure(503), False),
        (Response({"error": {"code": 502, "message": "upstream"}, "choices": None}), False),
        (Response("<html>Sign in</html>", headers={"content-type": "text/html"}), False),
        (Response('{"choices": [{"mess'), True),
        (Response(None), True),
        (Response({"choices": None}), True),
        (Response({"choices": []}), True),
        (reply("", finish=None, usage=False), True),
        (reply("hole", finish="abort", usage=False), True),
    ],
)
def test_passing_faults_get_bounded_retries(fault, may_be_billed):
    with FakeServer(script(fault, fault, "ice")) as server:
        client = server.client()
        assert ask(client) == "ice"
    assert client.meter.total.paid_calls == 1 + 2 * may_be_billed
    assert (client.meter.total.billed_tokens is None) == may_be_billed
    with FakeServer(script(fault)) as server, pytest.raises(ModelError, match="after 3 tries"):
        ask(server.client(retries=2))
    assert len(server.requests) == 3


def test_a_timeout_is_retried_and_may_have_been_billed():
    with FakeServer(script(reply("late", delay=3), "ice")) as server:
        client = server.client(timeout=1)
        assert ask(client) == "ice"
    assert client.meter.total.unreported_calls == 1


def test_a_server_sets_the_wait_within_a_bound(monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    faults = [failure(429, retry_after=seconds) for seconds in ("7", "120", "9999")]
    with FakeServer(script(*faults)) as server, pytest.raises(ModelError, match="pause of 9,999 s"):
        ask(server.client())
    assert [wait for wait in waits if wait] == [7, 120]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (failure(429, code="insufficient_quota"), "quota"),
        (failure(402), "quota"),
        (Response({"error": {"code": 402, "message": "no credits"}}), "quota"),
        (failure(401), "API key"),
        (failure(404, "no such model"), "no such model.*model.name"),
        (failure(400, "images are not supported"), "images are not supported"),
    ],
)
def test_lasting_faults_stop_at_once_with_the_cause(fault, cause):
    with FakeServer(script(fault)) as server, pytest.raises(ModelError, match=cause):
        ask(server.client())
    assert len(server.requests) == 1


def test_a_lasting_fault_stops_the_calls_that_wait():
    with FakeServer(script(failure(401))) as server, pytest.raises(ModelError, match="API key"):
        client = server.client(concurrency=3)
        client.map(lambda _: ask(client), range(50))
    assert len(server.requests) <= 3


def test_a_lasting_fault_ends_the_retries_of_other_calls():
    faults = script(failure(429, retry_after="60"), failure(429, code="insufficient_quota"))
    with FakeServer(faults) as server, pytest.raises(ModelError, match="quota"):
        client = server.client()
        client.map(lambda _: ask(client), range(2))
    assert len(server.requests) == 2


def test_a_server_that_is_not_running_is_named_at_once():
    with FakeServer(script("ice")) as server:
        client = server.client(backoff=60)
    with pytest.raises(ModelError, match=f"cannot reach {server.url}"):
        ask(client)


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (reply(""), "empty"),
        (reply(None), "empty"),
        (reply("<think>it may be ice"), "empty"),
        (reply("", finish="length"), "cut off"),
        (reply("ice", finish="length"), "cut off"),
        (reply(None, refusal="I cannot help"), "refused"),
        (reply("ice", finish="content_filter"), "refused"),
    ],
)
def test_a_bad_reply_is_paid_for_and_counted_but_is_no_answer(response, cause):
    with FakeServer(script(response)) as server, pytest.raises(BadReply, match=cause):
        ask(client := server.client())
    assert (client.meter.total.paid_calls, client.meter.total.bad_replies) == (1, 1)


def test_reasoning_and_content_parts_are_taken_apart():
    with FakeServer(script("<think>a hole?</think> ice", reply([{"type": "text", "text": "ice"}]))) as server:
        assert [ask(server.client()) for _ in range(2)] == ["ice", "ice"]


def test_missing_usage_is_unknown_and_still_meets_the_cap():
    with FakeServer(script(reply("ice", usage=False))) as server, pytest.raises(CapReached, match="max_tokens"):
        client = server.client(max_tokens=20)
        for _ in range(20):
            ask(client)
    assert client.meter.total.paid_calls and client.meter.total.billed_tokens is None


def test_caps_hold_under_concurrency_and_count_what_a_resumed_run_spent():
    with FakeServer(script(reply("ice", delay=0.02))) as server, pytest.raises(CapReached, match="max_calls"):
        client = server.client(max_calls=15, concurrency=4)
        client.meter.total = Cost(paid_calls=5)
        client.map(lambda _: ask(client), range(40))
    assert len(server.requests) == 10
    with FakeServer(script("ice")) as server, pytest.raises(CapReached):
        client = server.client(max_tokens=3 * (INPUT_TOKENS + OUTPUT_TOKENS))
        for _ in range(9):
            ask(client)
    assert len(server.requests) == 3


def test_calls_run_concurrently_up_to_the_limit_and_keep_their_order():
    with FakeServer(lambda request: reply(request.text, delay=0.2)) as server:
        client = server.client(concurrency=3)
        ask(client)
        assert client.map(lambda text: client.ask([text], str), "abcdef") == list("abcdef")
    assert server.most_at_once == 3


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_an_echoed_key_reaches_no_message_or_log(status, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    caplog.set_level(logging.DEBUG)

    def echo(request):
        return failure(status, f"{'.' * 200} bad {request.headers['authorization']}, or sk-abcd****wxyz\x1b[2J\nbye")

    with FakeServer(echo) as server, pytest.raises(ModelError) as caught:
        ask(server.client(retries=1))
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    shown = "".join(traceback.format_exception(caught.value)) + caplog.text
    assert KEY[:10] not in shown and "wxyz" not in shown
    assert str(caught.value).isprintable()


def test_a_key_within_a_reply_is_hidden(monkeypatch):
    monkeypatch.setenv("PITWI_API_KEY", KEY)
    with FakeServer(lambda request: request.headers["authorization"]) as server:
        assert ask(server.client()) == "Bearer [key]"


@pytest.mark.parametrize(
    ("host", "variable"),
    [
        ("api.openai.com", "OPENAI_API_KEY"),
        ("openrouter.ai", "OPENROUTER_API_KEY"),
        ("api.anthropic.com", "ANTHROPIC_API_KEY"),
        ("mine.openai.azure.com", "AZURE_OPENAI_API_KEY"),
        ("notopenai.com", "PITWI_API_KEY"),
        ("api.openai.com.example", "PITWI_API_KEY"),
    ],
)
def test_a_key_belongs_to_its_provider(host, variable, monkeypatch):
    """Only the choice of variable is tested, on an endpoint whose address stays on this machine."""
    endpoint = Endpoint("http://127.0.0.1:1/v1", None)
    endpoint.host = host
    chosen = endpoint._key_variables()
    assert chosen[0] == variable and set(chosen) == {variable, "PITWI_API_KEY"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": None}, "set model.name"),
        ({"key_variable": "PITWI_TEST_UNSET"}, "no API key.*PITWI_TEST_UNSET"),
        ({"key_variable": "sk-hunter2"}, "never the key"),
        ({"base_url": "127.0.0.1:8000"}, "expected an address"),
        ({"base_url": "http://me:hunter2@127.0.0.1/v1"}, "no password"),
        ({"base_url": "http://127.0.0.1/v1?api-version=1&key=hunter2"}, "no query"),
        ({"extra_body": {"stream": True}}, "stream is for pitwi"),
        ({"extra_body": {"api_key": "hunter2"}}, "no key"),
    ],
)
def test_mistakes_in_the_settings_are_named(settings, message):
    with pytest.raises(PitwiError, match=message) as caught:
        ModelClient(ModelSettings.parse({"name": "m", "base_url": "http://127.0.0.1:1/v1", **settings})).require()
    assert "hunter2" not in str(caught.value)
