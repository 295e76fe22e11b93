"""The client against loopback imitations of what each provider sends and refuses."""

import json
import math
import pickle
import time
from email.utils import formatdate

import pytest
from fakes import FakeServer, Response, colour_legend, failure, make_reveal_operator, read_crops, reply, script
from omegaconf import OmegaConf

from pitwi.errors import CapReached, ModelError
from pitwi.perception.answers import Guess
from pitwi.protocols import Crop
from pitwi.vlm.messages import user_message

LEGEND = colour_legend()


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in ("API_KEY", "BASE_URL", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
        monkeypatch.delenv(f"OPENAI_{name}", raising=False)
    monkeypatch.delenv("PITWI_API_KEY", raising=False)


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(time, "sleep", lambda seconds: waited.append(seconds) if seconds else None)
    return waited


def ask(client):
    return client.ask(["what is it?"], str)


def read(server, count=1, **model):
    operator = make_reveal_operator(server.settings(**model), count)
    return operator, lambda: read_crops(operator, [Crop(LEGEND.labels[0].examples[0])] * count, LEGEND, None)


def gemini(status, *details):
    return Response([{"error": {"code": status, "message": "see the details", "details": list(details)}}], status)


def quota(period):
    return {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]}


def openrouter(status, headers=(), **metadata):
    error = {"code": status, "message": "Provider returned error", "metadata": metadata}
    return Response({"error": error}, status, dict(headers))


def broken_off(code):
    response = reply("ho", finish="error")
    response.body["choices"][0]["error"] = {"code": code, "message": "the provider went away"}
    return response


def failed_response(code):
    usage = {"input_tokens": 9, "output_tokens": 0}
    return Response({"status": "failed", "error": {"code": code, "message": code}, "output": [], "usage": usage})


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        (gemini(429, quota("Minute"), {"retryDelay": "41.5s"}), 41.5),
        (openrouter(402, {"Retry-After": "120"}, reason="in_flight_budget_exhausted"), 120),
        (openrouter(429, raw=json.dumps(gemini(429, {"retryDelay": "9s"}).body)), 9),
        (failure(429, retry_after_ms="1500", retry_after="2"), 1.5),
        (Response({"type": "error", "error": {"type": "overloaded_error"}}, 529, {"retry-after": "3"}), 3),
    ],
)
def test_the_wait_that_a_provider_asks_for_is_kept(fault, seconds, waits):
    with FakeServer(script(fault, "ice")) as server:
        assert ask(client := server.client()) == "ice"
    assert waits == [seconds] and client.meter.total.paid_calls == 1


def test_a_wait_may_be_a_date_and_a_bare_rate_limit_is_given_a_minute(waits):
    with FakeServer(script(failure(503, retry_after=formatdate(time.time() + 100, usegmt=True)), "ice")) as server:
        ask(server.client())
    assert 70 < waits.pop() <= 100
    with FakeServer(script(failure(429))) as server, pytest.raises(ModelError, match="rate limit"):
        ask(server.client(backoff=0.5))
    assert 60 < sum(waits) < 120


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (gemini(429, quota("Day"), {"retryDelay": "41s"}), "quota"),
        (gemini(400, {"reason": "API_KEY_INVALID"}), "API key"),
        (openrouter(402, reason="weight_exceeds_budget"), "quota"),
        (openrouter(400, raw=json.dumps({"error": {"message": "the picture is too small"}})), "is too small"),
        (openrouter(400, raw="no vision here"), "no vision here"),
        (broken_off(400), "went away"),
        (Response({"object": "error", "message": "At most 1 image(s)", "code": 400}, 400), "At most 1 image"),
        (Response({"error": "Unexpected endpoint or method. (POST /chat/completions)"}), "ends in /v1"),
        (Response("404 page not found", 404), "ends in /v1"),
    ],
)
def test_a_lasting_fault_is_named_at_once(fault, cause):
    with FakeServer(script(fault)) as server, pytest.raises(ModelError, match=cause) as caught:
        ask(server.client(base_url=server.url.removesuffix("/v1")))
    assert len(server.requests) == 1 and "HTTP 500" not in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("fault", [broken_off(502), reply("ho", finish="error")])
def test_a_reply_that_the_server_broke_off_is_paid_for_and_retried_but_is_never_an_answer(fault):
    with FakeServer(script(fault, "ice")) as server:
        assert ask(client := server.client()) == "ice"
    assert (client.meter.total.paid_calls, client.meter.total.bad_replies) == (2, 0)
    with FakeServer(script(fault)) as server, pytest.raises(ModelError, match="gave up"):
        ask(server.client())


@pytest.mark.parametrize(
    ("code", "error", "requests"), [("invalid_prompt", ModelError, 1), ("server_error", CapReached, 2)]
)
def test_a_failed_response_is_counted(code, error, requests):
    with FakeServer(script(failed_response(code))) as server, pytest.raises(error):
        (client := server.client(max_calls=2)).respond([user_message(["hello"])], 1)
    assert len(server.requests) == client.meter.total.paid_calls == requests


def test_a_reply_that_trickles_ends_at_the_timeout():
    with FakeServer(script(Response(reply("ice").body, trickle=30))) as server:
        with pytest.raises(ModelError, match=r"no answer within 0\.3 s"):
            ask(client := server.client(timeout=0.3, retries=0))
        assert client.meter.total.unreported_calls == 1


@pytest.mark.parametrize(
    ("refused", "words"),
    [
        (None, ""),
        ("max_tokens", "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported."),
        ("max_completion_tokens", "Extra inputs are not permitted: max_completion_tokens"),
    ],
)
def test_the_limit_on_tokens_goes_under_each_name_that_the_server_takes(refused, words):
    with FakeServer(lambda request: failure(400, words) if refused in request.body else "red") as server:
        _, look = read(server, max_completion_tokens=77)
        assert look() == look() == [0]
    body = server.requests[-1].body
    assert {field: body[field] for field in body if field.startswith("max_")} == {
        field: 77 for field in ("max_tokens", "max_completion_tokens") if field != refused
    }
    assert len(server.requests) == 2 + bool(refused) and body["logprobs"]


@pytest.mark.parametrize("paired", [False, True])
def test_openais_headers_go_only_to_the_address_that_they_are_set_for(paired, monkeypatch):
    custom = "Authorization: Bearer gateway-secret\nX-Gateway: other-secret"
    for name, value in {"ORG_ID": "org-1", "PROJECT_ID": "proj-1", "CUSTOM_HEADERS": custom}.items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    monkeypatch.setenv("PITWI_API_KEY", "own-key")
    with FakeServer(lambda request: request.headers.get("x-gateway", "nothing")) as server:
        if paired:
            monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/")
        assert ask(server.client()) == ("[key]" if paired else "nothing")
    headers = server.requests[0].headers
    assert headers["authorization"] == "Bearer own-key"
    assert [name in headers for name in ("openai-organization", "openai-project", "x-gateway")] == [paired] * 3


def test_azures_versioned_address_works_and_its_key_follows_no_redirect(monkeypatch):
    monkeypatch.setenv("PITWI_API_KEY", "azure-key")
    with FakeServer(script("ice")) as other:
        moved = Response({}, 307, {"location": f"{other.url}/chat/completions"})
        with FakeServer(script("ice", Response({"output": []}), moved)) as server:
            path = "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
            client = server.client(base_url=server.url.removesuffix("/v1") + path)
            ask(client)
            client.respond([user_message(["hello"])], 1)
            assert ask(client) == "ice"
    assert [request.path for request in server.requests[:2]] == [path, "/openai/responses?api-version=2024-10-21"]
    assert server.requests[0].headers["api-key"] == "azure-key" and "azure-key" not in str(other.requests[0].headers)


def test_extra_fields_are_sent_and_null_takes_one_away():
    extra = {"service_tier": "flex", "provider": {"order": ["a", "b"]}}
    with FakeServer(script("red")) as server:
        operator, look = read(server, extra_body=OmegaConf.create({**extra, "logprobs": None}))
        look()
        assert operator.model.identity() != server.client().identity()
    body = server.requests[0].body
    assert body.items() >= extra.items() and not {"logprobs", "top_logprobs"} & set(body)


def test_cached_tokens_are_recorded_from_either_api():
    chat = reply("ice")
    chat.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 64}
    usage = {"input_tokens": 50, "output_tokens": 1, "input_tokens_details": {"cached_tokens": 32}}
    with FakeServer(script(chat, Response({"output": [], "usage": usage}))) as server:
        ask(client := server.client())
        client.respond([user_message(["hello"])], 1)
    assert client.meter.total.bill() == "2 paid calls, billed tokens 158 (96 cached)"


def scored(*tokens):
    """A reply from pairs of a token and its probability, with any alternatives after them."""
    response = reply("".join(text for text, *_ in tokens))
    entry = lambda text, chance: {"token": text, "logprob": math.log(chance)}  # noqa: E731
    content = [
        entry(text, chance) | {"top_logprobs": [entry(*pair) for pair in ((text, chance), *others)]}
        for text, chance, *others in tokens
    ]
    response.body["choices"][0]["logprobs"] = {"content": content}
    return response


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (scored(("Red", 0.5, (" red", 0.25), ("blue", 0.25)), (".", 0.1)), [(0, 0.75)]),
        (scored(("<think>blue or red", 0.01), ("</think>\n", 1), ("pale", 0.5), (" bl", 0.8), ("ue", 1)), [(2, 0.4)]),
        (scored(("1", 0.3), (":", 0.5), (" red", 0.9), ("\n2:", 0.2), (" red", 0.6)), [(0, 0.9), (0, 0.6)]),
    ],
)
def test_log_probabilities_become_the_readers_own_confidence(response, expected, tmp_path):
    with FakeServer(script(response)) as server:
        answers = read(server, len(expected), cache=tmp_path if len(expected) == 1 else False)[1]()
    assert answers == [Guess(label, pytest.approx(chance)) for label, chance in expected]


@pytest.mark.parametrize(
    "refusal",
    [
        failure(403, "You are not allowed to request logprobs from this model"),
        gemini(400),
        failure(500, "logprobs is not supported for models created with logits_all=False"),
    ],
)
def test_the_reader_carries_on_without_log_probabilities(refusal):
    damaged = reply("red")
    damaged.body["choices"][0]["logprobs"] = {"content": [{"token": "red", "logprob": None}]}
    with FakeServer(lambda request: refusal if "logprobs" in request.body else damaged) as server:
        operator, look = read(server)
        assert look() == look() == [0]
    assert (len(server.requests), operator.model.meter.total.paid_calls) == (3, 2)
