"""The one boundary to a model: any OpenAI-compatible endpoint."""

import random
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from pydantic import Field, field_validator

from pitwi.errors import BadReply, CapReached, ModelError, PitwiError
from pitwi.settings import Settings
from pitwi.vlm.costs import Cost, Meter
from pitwi.vlm.endpoint import Endpoint, Transient, check_url
from pitwi.vlm.messages import Content, Message, estimate_tokens, read_message, read_usage, user_message

T = TypeVar("T")
Item = TypeVar("Item")

LONGEST_WAIT = 60.0  # seconds between two tries, whatever a server asks for
SLOWEST_RATE = 20  # tokens a second, by which the timeout grows for a long answer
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
    timeout: float = Field(120.0, gt=0)
    """Seconds to wait for a short answer."""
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

    @field_validator("cache", mode="before")
    @classmethod
    def _folder_as_text(cls, cache: Any) -> Any:
        return str(cache) if hasattr(cache, "__fspath__") else cache


class ModelClient:
    """Asks the model, and books paid calls, billed tokens and bad replies. Callers book `calls` and nominal tokens.

    Every request may raise `ModelError` or `CapReached`, which end the run, or `BadReply`, which spoils one answer.
    """

    def __init__(self, settings: ModelSettings, meter: Meter | None = None) -> None:
        self.settings = settings
        self.meter = meter or Meter()
        self.prompts: dict[str, str] = {}
        """The wording of each kind of request so far, which the parts that ask put here for a run's record."""
        self.last_bad_reply = ""
        """What was wrong with it, for messages."""
        self._slots = threading.Semaphore(settings.concurrency)
        self._lock = threading.Lock()
        self._under_way: list[int] = []  # the estimated tokens of each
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
        return {"url": self._endpoint.url, **self._chat_options(0)}

    def ask(self, content: Content, parse: Callable[[str], T], *, room: int = 0) -> T:
        """Send text and pictures as one message. `parse` makes the answer from the reply, or raises `BadReply`.

        Args:
            room: the tokens of a long answer, beyond `max_completion_tokens`.
        """
        message = self.chat([user_message(content)], estimate_tokens(content), room=room)
        with self.judging():
            return parse(message.text)

    def chat(self, messages: list[dict[str, Any]], estimate: int, *, room: int = 0, **options: Any) -> Message:
        """One turn of a conversation of about `estimate` tokens. `options` go into the request."""
        body = {**self._chat_options(room), "messages": messages, **options}
        with self.judging():
            return read_message(self._post("/chat/completions", body, estimate, room))

    def respond(self, estimate: int, *, room: int = 0, **options: Any) -> dict[str, Any]:
        """One request to the Responses API, which alone offers a code interpreter."""
        body = self._chat_options(room)
        body["max_output_tokens"] = body.pop("max_completion_tokens")
        if effort := body.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort}
        with self.judging():
            return self._post("/responses", body | options, estimate, room)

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

    def _post(self, path: str, body: dict[str, Any], estimate: int, room: int) -> dict[str, Any]:
        tries = 0
        while True:
            tries += 1
            try:
                with self._slots:
                    return self._try(path, body, estimate, self.settings.timeout + room / SLOWEST_RATE)
            except Transient as failure:
                if tries > self.settings.retries:
                    raise ModelError(f"gave up on {self._endpoint.url} after {tries} tries: {failure}") from None
                backoff = self.settings.backoff * 2 ** (tries - 1) * _JITTER.uniform(0.75, 1)
                wait = self._worker.stop.wait if hasattr(self._worker, "stop") else time.sleep
                if wait(min(max(failure.wait, backoff), LONGEST_WAIT)):
                    raise CancelledError from None

    def _try(self, path: str, body: dict[str, Any], estimate: int, timeout: float) -> dict[str, Any]:
        endpoint, cost = self._endpoint, Cost()
        unreported = Cost(paid_calls=1, unreported_calls=1, unreported_estimate=estimate)
        self._reserve(estimate)
        try:
            reply = endpoint.post(path, body, timeout)
            usage = read_usage(reply)
            cost = Cost(paid_calls=1, reported_input=usage[0], reported_output=usage[1]) if usage else unreported
            return reply
        except Transient as failure:
            cost = unreported if failure.billed else cost
            raise
        finally:
            with self._lock:
                self.meter.add(cost)
                self._under_way.remove(estimate)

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
