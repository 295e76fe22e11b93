"""What a server's error means: try again, change the request, count a bad reply, or stop."""

import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, Self

from pitwi.errors import BadReply, ModelError

_NO_CREDIT = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}
_BAD_KEY = {"invalid_api_key", "API_KEY_INVALID"}
_FILTERED = {"content_filter", "content_policy_violation", "image_content_policy_violation"}
_BUSY = {"rate_limit_exceeded", "in_flight_budget_exhausted"}
_INVALID = re.compile(r"invalid_\w+|\w*image\w*|\w+_policy\w*|context_length_exceeded|data_residency_mismatch")
_SECONDS = re.compile(r"(\d+(?:\.\d+)?)s?")


class Transient(Exception):
    """A failure that another try may get past.

    Attributes:
        wait: the seconds that the server asked for, or 0.
        billed: whether the server may have done the work all the same.
        rate_limit: whether the cause is a limit on requests, which usually lasts a minute.
    """

    def __init__(self, cause: str, *, wait: float = 0.0, billed: bool = False, rate_limit: bool = False) -> None:
        super().__init__(cause)
        self.wait, self.billed, self.rate_limit = wait, billed, rate_limit


class Refused(ModelError):
    """The server will not take the request as it stands, but may take another."""

    def __init__(self, message: str, param: str = "") -> None:
        super().__init__(message)
        self._about = f"{param} {message}".lower()

    def names(self, field: str) -> bool:
        """Whether the server blames this field of the request. Most say so in their message alone."""
        return field in self._about


class ErrorReport(NamedTuple):
    """An error in any of the providers' forms."""

    status: int | None
    """The HTTP status, or for an error inside a 200 the one that it states."""
    message: str
    codes: frozenset[str] = frozenset()
    """Its code, type and reasons."""
    param: str = ""
    wait: float = 0.0
    daily: bool = False
    """A quota for the day is used up."""

    @classmethod
    def read(cls, body: Any, status: int | None = None, headers: Mapping[str, str] | None = None) -> Self:
        error = _unwrapped(body)
        metadata = _fields(error.get("metadata"))
        upstream = _unwrapped(metadata.get("raw") or {})  # OpenRouter passes on its provider's own error.
        details = [item for part in (error, upstream) for item in _items(part.get("details"))]
        said = [part.get("message") or part.get("detail") for part in (error, upstream)]
        codes = [part.get(key) for part in (error, upstream, metadata, *details) for key in ("code", "type", "reason")]
        quotas = [str(quota.get("quotaId")) for item in details for quota in _items(item.get("violations"))]
        waits = [_seconds(item.get("retryDelay")) for item in details]
        if status is None and re.fullmatch(r"[45]\d\d", str(error.get("code"))):
            status = int(error["code"])
        return cls(
            status,
            ": ".join(str(words) for words in said if words) or str(body or ""),
            frozenset(code for code in codes if isinstance(code, str)),
            str(error.get("param") or upstream.get("param") or ""),
            max([_retry_after(headers or {}), *waits]),
            any("PerDay" in quota for quota in quotas),
        )

    def failure(self, url: str, key_variable: str, has_key: bool, line: Callable[[object], str]) -> Exception:
        """The exception to raise. `line` makes the server's words safe to show."""
        status, codes = self.status, self.codes
        said = f"HTTP {status}: {line(self.message)}" if status else line(self.message)
        busy = bool(codes & _BUSY) or status == 429 or (status == 402 and self.wait > 0)
        if codes & _NO_CREDIT or self.daily or (status == 402 and not busy):
            return ModelError(f"the quota at {url} is exhausted ({said})")
        if status == 401 or codes & _BAD_KEY:
            wanted = "rejected the API key in" if has_key else "wants an API key: set the environment variable"
            return ModelError(f"{url} {wanted} {key_variable} ({said})")
        if codes & _FILTERED:
            return BadReply(f"the request was refused ({said})")
        if busy:
            return Transient(f"rate limit, {said}", wait=self.wait, rate_limit=True)
        if status in (404, 405) or (status is None and "/chat/completions" in self.message):  # as from LM Studio
            return Refused(f"{url} refused the request ({said}); check model.name and {address_hint(url)}", self.param)
        passing = status in (408, 409) or (status >= 500 if status else not any(map(_INVALID.fullmatch, codes)))
        if passing and "logprobs" not in self.message:  # Some local servers answer that field with a 500.
            return Transient(said, wait=self.wait)
        return Refused(f"{url} refused the request ({said})", self.param)


def address_hint(url: str) -> str:
    return "model.base_url" if url.endswith("/v1") else "model.base_url, which for most servers ends in /v1"


def _unwrapped(body: Any) -> dict[str, Any]:
    """The error's own fields, whether it comes as JSON text, in a list (Gemini), under `error`, or as bare words."""
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    body = body[0] if isinstance(body, list) and body else body
    body = _fields(body).get("error") or body
    return body if isinstance(body, dict) else {"message": body}


def _fields(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: Any) -> list[dict[str, Any]]:
    return list(map(_fields, value)) if isinstance(value, list) else []


def _seconds(value: Any) -> float:
    found = _SECONDS.fullmatch(str(value))
    return float(found[1]) if found else 0.0


def _retry_after(headers: Mapping[str, str]) -> float:
    value = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0.0)
    return _seconds(headers.get("retry-after-ms")) / 1000 or _seconds(value)
