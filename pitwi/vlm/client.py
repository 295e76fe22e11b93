"""The one boundary to a model: any OpenAI-compatible endpoint."""

import logging
import random
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from pydantic import Field, JsonValue, field_validator

from pitwi.errors import BadReply, CapReached, ModelError, PitwiError
from pitwi.settings import Settings
from pitwi.vlm import logprobs
from pitwi.vlm.costs import Cost, Meter
from pitwi.vlm.endpoint import Endpoint, check_url
from pitwi.vlm.failures import ErrorReport, Refused, Transient
from pitwi.vlm.messages import Content, Message, error_within, estimate_tokens, read_message, read_usage, user_message
from pitwi.vlm.responses import Response, as_input, as_tool, read_response

T = TypeVar("T")
Item = TypeVar("Item")

MAX_WAIT = 300.0  # seconds between two tries. OpenRouter asks for 120; a longer pause is better spent stopped.
MAX_BACKOFF = 60.0  # seconds of waiting that no server asked for
RATE_LIMIT_BACKOFF = 6  # times the usual wait, so that the default retries outlast a limit on each minute
NOTED_WAIT = 10.0  # seconds from which the user is told why nothing happens
SLOWEST_RATE = 20  # tokens a second, by which the timeout grows for a long answer
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")  # Ollama reads only the first, and OpenAI only the second.
_OWN_FIELDS = ("model", "messages", "input", "tools", "stream")
_JITTER = random.Random()  # A stream of its own, so that a retry disturbs nobody's seeded one.


class ModelSettings(Settings):
    OPERATIONAL: ClassVar[frozenset[str]] = frozenset(
        {"key_variable", "timeout", "retries", "backoff", "concurrency", "max_calls", "max_tokens"}
    )  # These cannot change an answer, so a run may resume with others.

    name: str | None = None
    """The model, as its server calls it."""
    base_url: str | None = None
    """Any OpenAI-compatible endpoint. By default the variable `OPENAI_BASE_URL`, or else OpenAI's own."""
    key_variable: str | None = None
    """The environment variable that holds the key. By default it follows from the host."""
    max_completion_tokens: int = Field(4096, ge=1)
    """Room for hidden reasoning and a short answer. A whole transcription gets its own length on top."""
    temperature: float | None = Field(None, ge=0, le=2)
    """Sent only if set."""
    reasoning_effort: str | None = None
    """Sent only if set."""
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)
    """Further fields of each request, such as `service_tier: flex`. A field set to null is not sent."""
    timeout: float = Field(120.0, gt=0, le=86_400)
    """Seconds to wait for the whole of a short answer."""
    retries: int = Field(5, ge=0, le=20)
    """Further tries after a rate limit, a server error or a timeout."""
    backoff: float = Field(0.5, ge=0)
    """Seconds before the first retry. The wait doubles each time, and is longer if the server asks."""
    concurrency: int = Field(4, ge=1, le=256)
    """The most calls under way at once."""
    max_calls: int | None = Field(None, ge=0)
    """A cap on the paid calls of a run, or of an agent's life."""
    max_tokens: int | None = Field(None, ge=0)
    """A cap on billed tokens, likewise. Our estimate stands in where a server reports none."""
    cache: bool | str = True
    """Whether to keep confirmed readings of crops on disk, or the folder for them. `pitwi run` turns it off."""

    @field_validator("base_url")
    @classmethod
    def _valid_url(cls, url: str | None) -> str | None:
        return check_url(url) if url else None

    @field_validator("key_variable")
    @classmethod
    def _not_the_key(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("expected the name of an environment variable, in capitals, and never the key itself")
        return name

    @field_validator("extra_body", mode="before")
    @classmethod
    def _plain_fields(cls, fields: Any) -> Any:
        for name in fields if isinstance(fields, Mapping) else ():
            if name in _OWN_FIELDS:
                raise ValueError(f"{name} is for pitwi to set")
            if name == "api_key":
                raise ValueError("these fields are recorded with each run, so they may hold no key")
        return {} if fields is None else _plain(fields)

    @field_validator("cache", mode="before")
    @classmethod
    def _folder_as_text(cls, cache: Any) -> Any:
        return str(cache) if hasattr(cache, "__fspath__") else cache


def _plain(value: Any) -> Any:
    """Any mappings and sequences, such as Hydra's, as dictionaries and lists."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, Sequence) and not isinstance(value, str) else value


class ModelClient:
    """Asks the model, and books paid calls, billed tokens and bad replies. Callers book `calls` and nominal tokens.

    Every request may raise `ModelError` or `CapReached`, which end the run, or `BadReply`, which spoils one answer.
    """

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.meter = Meter()
        self.prompts: dict[str, str] = {}
        """The wording of each kind of request so far, which the parts that ask put here for a run's record."""
        self.last_bad_reply = ""
        """What was wrong with it, for messages."""
        self._slots = threading.Semaphore(settings.concurrency)
        self._lock = threading.Lock()
        self._under_way: list[int] = []  # the estimated tokens of each
        self._dropped: set[str] = set()  # optional fields that the server has refused
        self._tools_need_responses = False
        self._worker = threading.local()  # In a thread of `map`, its `stop` ends the waiting between tries.

    @cached_property
    def _endpoint(self) -> Endpoint:
        if not self.settings.name:
            raise PitwiError("this needs a model: set model.name (--model for `pitwi solve`)")
        return Endpoint(self.settings.base_url, self.settings.key_variable)

    def require(self) -> None:
        """Fail now, and clearly, if no call could be made."""
        _ = self._endpoint

    def identity(self) -> dict[str, Any]:
        """All about the model that can change an answer."""
        return {"url": self._endpoint.url, **self._chat_options(0), **self.settings.extra_body}

    def ask(self, content: Content, parse: Callable[[str], T], *, room: int = 0) -> T:
        """Send text and pictures as one message. `parse` makes the answer from the reply, or raises `BadReply`.

        Args:
            room: the tokens of a long answer, beyond `max_completion_tokens`.
        """
        message = self.chat([user_message(content)], estimate_tokens(content), room=room)
        with self.judging():
            return parse(message.text)

    def chat(self, messages: list[dict[str, Any]], estimate: int, *, room: int = 0, **options: Any) -> Message:
        """One turn of a conversation of about `estimate` tokens. `options` go into the request.

        Log-probabilities are left out once the server has refused them. Tools go through the Responses API
        if the model takes them only there.
        """
        if "tools" in options and self._tools_need_responses:
            options["tools"] = list(map(as_tool, options["tools"]))
            response = self.respond(messages, estimate, room=room, **options)
            with self.judging():
                return response.message()
        body = {**self._chat_options(room), "messages": messages, **options}
        if not self._endpoint.provider:
            body["max_tokens"] = body["max_completion_tokens"]
        body = {field: value for field, value in body.items() if field not in self._dropped}
        try:
            return self._post("/chat/completions", body, read_message, estimate, room)
        except Refused as refusal:
            if not self._adapt(body, refusal):
                raise
        return self.chat(messages, estimate, room=room, **options)

    def respond(self, messages: list[dict[str, Any]], estimate: int, *, room: int = 0, **options: Any) -> Response:
        """`chat` through the Responses API, which alone offers a code interpreter."""
        body = self._chat_options(room)
        body["max_output_tokens"] = body.pop("max_completion_tokens")
        if effort := body.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort}
        return self._post("/responses", {**body, "input": as_input(messages), **options}, read_response, estimate, room)

    def map(self, work: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
        """Do independent pieces of work concurrently. After a failure no further one starts."""
        if len(items) < 2 or self.settings.concurrency == 1:
            return [work(item) for item in items]
        stop = threading.Event()
        failures: list[BaseException] = []

        def guarded(item: Item) -> T:
            if stop.is_set():
                raise CancelledError
            self._worker.stop = stop
            try:
                return work(item)
            except BaseException as error:
                failures.append(error)
                stop.set()
                raise

        with ThreadPoolExecutor(self.settings.concurrency) as pool:
            try:
                return list(pool.map(guarded, items))
            except CancelledError:
                raise failures[0] from None
            finally:
                stop.set()

    @contextmanager
    def judging(self) -> Iterator[None]:
        """Count a `BadReply` that is raised within."""
        try:
            yield
        except BadReply as error:
            self.last_bad_reply = str(error)
            self.meter.add(Cost(bad_replies=1))
            raise

    def _chat_options(self, room: int) -> dict[str, Any]:
        optional = self.settings.model_dump(include={"temperature", "reasoning_effort"}, exclude_none=True)
        most = self.settings.max_completion_tokens + room
        return {"model": self.settings.name, "max_completion_tokens": most, **optional}

    def _adapt(self, body: dict[str, Any], refusal: Refused) -> bool:
        """Change later requests so that the server may take them. False if nothing is left to change."""
        blamed = [field for field in TOKEN_LIMITS if refusal.names(field)]
        if blamed and body.keys() >= set(TOKEN_LIMITS):
            self._dropped.add(blamed[0])
        elif "tools" in body and refusal.names("reasoning_effort") and len(body["messages"]) == 1:
            self._tools_need_responses = True
        elif "logprobs" in body:  # Servers refuse these in too many words to tell.
            self._dropped.update(logprobs.REQUEST)
        else:
            return False
        return True

    def _post(
        self, path: str, body: dict[str, Any], read: Callable[[dict[str, Any]], T], estimate: int, room: int
    ) -> T:
        """What `read` makes of the reply, after as many tries as the settings allow."""
        body = {field: value for field, value in (body | self.settings.extra_body).items() if value is not None}
        if "logprobs" not in body:
            body.pop("top_logprobs", None)
        tries = 0
        while True:
            tries += 1
            try:
                with self._slots, self.judging():
                    return read(self._try(path, body, estimate, self.settings.timeout + room / SLOWEST_RATE))
            except Transient as failure:
                self._wait(failure, tries)

    def _wait(self, failure: Transient, tries: int) -> None:
        url = self._endpoint.url
        if tries > self.settings.retries:
            raise ModelError(f"gave up on {url} after {tries} tries: {failure}") from None
        if failure.wait > MAX_WAIT:
            raise ModelError(f"{url} asks for a pause of {failure.wait:,.0f} s: {failure}") from None
        backoff = self.settings.backoff * 2 ** (tries - 1) * _JITTER.uniform(0.75, 1)
        backoff *= RATE_LIMIT_BACKOFF if failure.rate_limit and not failure.wait else 1
        seconds = max(failure.wait, min(backoff, MAX_BACKOFF))
        if seconds >= NOTED_WAIT:
            logging.getLogger(__name__).warning("waiting %.0f s for %s: %s", seconds, url, failure)
        sleep = self._worker.stop.wait if hasattr(self._worker, "stop") else time.sleep
        if sleep(seconds):
            raise CancelledError from None

    def _try(self, path: str, body: dict[str, Any], estimate: int, timeout: float) -> dict[str, Any]:
        """One request. It is booked as paid unless the server turned it away, so also if it is interrupted."""
        endpoint, cost = self._endpoint, Cost(paid_calls=1, unreported_calls=1, unreported_estimate=estimate)
        self._reserve(estimate)
        try:
            reply = endpoint.post(path, body, timeout)
            began = reply.get("choices") or "status" in reply or not error_within(reply)
            cost = read_usage(reply) or (cost if began else Cost())
        except (Transient, PitwiError) as failure:
            cost = cost if isinstance(failure, Transient) and failure.billed else Cost()
            raise
        finally:
            with self._lock:
                self.meter.add(cost)
                self._under_way.remove(estimate)
        if error := error_within(reply):
            raise endpoint.failure(ErrorReport.read(error))
        return reply

    def _reserve(self, estimate: int) -> None:
        """Hold a call's place under the caps, so that concurrent calls cannot pass them together."""
        most_calls, most_tokens = self.settings.max_calls, self.settings.max_tokens
        with self._lock:
            spent = self.meter.total
            tokens = spent.reported_input + spent.reported_output + spent.unreported_estimate
            if most_calls is not None and spent.paid_calls + len(self._under_way) >= most_calls:
                raise CapReached(f"reached the cap of {most_calls:,} paid calls (model.max_calls)")
            if most_tokens is not None and tokens + sum(self._under_way) + estimate > most_tokens:
                raise CapReached(f"reached the cap of {most_tokens:,} tokens (model.max_tokens)")
            self._under_way.append(estimate)
