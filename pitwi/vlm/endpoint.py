"""Where a model is served, which secrets go there, and one HTTP request to it."""

from __future__ import annotations

import ipaddress
import json
import os
import re
import threading
import time
import weakref
from collections.abc import Mapping
from concurrent.futures import Future
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pitwi.errors import ModelError, PitwiError
from pitwi.vlm.failures import ErrorReport, Transient, address_hint

if TYPE_CHECKING:
    import httpx2

OPENAI_URL = "https://api.openai.com/v1"
OWN_KEY, OPENAI_KEY = "PITWI_API_KEY", "OPENAI_API_KEY"
PROVIDER_KEYS = {
    "openai.com": OPENAI_KEY,
    "openrouter.ai": "OPENROUTER_API_KEY",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
    "anthropic.com": "ANTHROPIC_API_KEY",
    "openai.azure.com": "AZURE_OPENAI_API_KEY",
}
OPENAI_HEADERS = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
MIN_SECRET = 6  # A shorter key is a placeholder, such as `x`, and hiding it would garble the text.
MIN_HEADER_SECRET = 12  # Likewise for a custom header, whose value may be a plain word.
CONNECT_TIMEOUT = 15.0  # seconds, after which a host is taken to be out of reach
MAX_REPLY_BYTES = 64 << 20  # far above a long answer with log-probabilities or a code interpreter's pictures
_KEY_LIKE = re.compile(r"\bsk-[\w*.-]{6,}")  # Servers also echo keys half masked.


def check_url(url: str) -> str:
    """The address without a closing slash or `/chat/completions`. The error never repeats it: it may hold a key."""
    base, _, query = url.strip().partition("?")
    base = base.rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(base)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and base.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("expected an address such as http://127.0.0.1:8000/v1")
    if "@" in parts.netloc or not re.fullmatch(r"(api-version=[\w.-]+)?", query, re.ASCII):
        raise ValueError(
            "an address is recorded with each run, so it may hold no password, and no query but api-version"
        )
    return f"{base}?{query}" if query else base


class Endpoint:
    """One OpenAI-compatible server. Nothing that leaves this class holds a secret.

    Attributes:
        provider: the entry of `PROVIDER_KEYS` that the host belongs to, if any.
    """

    def __init__(self, url: str | None, key_variable: str | None) -> None:
        try:
            default = check_url(os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)
        except ValueError as error:
            if not url:
                raise PitwiError(f"OPENAI_BASE_URL: {error}") from None
            default = ""
        self.url = url or default
        self._base, _, self._query = self.url.partition("?")
        self.host = urlsplit(self.url).hostname or ""
        self._is_default = self.url == default  # The variables of OpenAI's SDK are meant for this address.
        self._answered = False
        variables = [key_variable] if key_variable else self._key_variables()
        self._variable = next((name for name in variables if os.environ.get(name, "").strip()), variables[0])
        self._key = os.environ.get(self._variable, "").strip()
        if not self._key and (key_variable or not self._loopback):
            raise PitwiError(f"no API key for {self.host}: set the environment variable {self._variable}")
        if not re.fullmatch(r"[!-~]*", self._key):
            raise PitwiError(f"{self._variable} holds a space or a character that no API key has")
        custom = _custom_headers() if self._is_default else {}
        self._headers = custom | self._own_headers()
        values = [value.rpartition(" ")[2] for value in custom.values()]
        self._secrets = [value for value in values if len(value) >= MIN_HEADER_SECRET]
        self._secrets += [self._key] if len(self._key) >= MIN_SECRET else []

    @property
    def provider(self) -> str | None:
        return next((domain for domain in PROVIDER_KEYS if f".{self.host}".endswith(f".{domain}")), None)

    @property
    def _loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def post(self, path: str, body: dict[str, Any], timeout: float) -> dict[str, Any]:
        """One try, which gives the JSON of a 200. Raises `Transient`, or what `failure` makes of another status."""
        import httpx2

        try:
            status, headers, text = self._exchange(path, body, timeout)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            if not self._answered:
                raise ModelError(f"cannot reach {self.url}: {self._line(error)}") from None
            raise Transient(f"the connection failed: {self._line(error)}") from None
        except (TimeoutError, httpx2.TimeoutException):
            raise Transient(f"no answer within {timeout:g} s", billed=True) from None
        except httpx2.HTTPError as error:
            raise Transient(f"the connection failed: {self._line(error)}", billed=True) from None
        self._answered = True
        if status >= 300:
            raise self.failure(ErrorReport.read(text, status, headers))
        if not text.lstrip().startswith(("{", "[")):
            raise Transient(f"the answer is no API's, so check {address_hint(self._base)}: {self._line(text)!r}")
        try:
            reply = json.loads(text)
        except (ValueError, RecursionError):
            raise Transient("the answer's JSON was cut off", billed=True) from None
        if isinstance(reply, list):
            raise self.failure(ErrorReport.read(reply))
        return reply

    def failure(self, report: ErrorReport) -> Exception:
        """What to raise for an error of this server."""
        return report.failure(self._base, self._variable, bool(self._key), self._line)

    def _key_variables(self) -> list[str]:
        """OpenAI's key goes to OpenAI, to this machine, and to the address that the user paired it with."""
        own = [PROVIDER_KEYS[self.provider]] if self.provider else []
        return [*own, OWN_KEY, *([OPENAI_KEY] if self._loopback or self._is_default else [])]

    def _own_headers(self) -> dict[str, str]:
        headers = {"authorization": f"Bearer {self._key}"} if self._key else {}
        if self._key and self._query:  # Azure's versioned API has a header of its own.
            headers["api-key"] = self._key
        if self._is_default or self.provider == "openai.com":
            headers |= {name: _header(variable) for name, variable in OPENAI_HEADERS.items() if _header(variable)}
        return headers

    @cached_property
    def _http(self) -> httpx2.Client:
        import httpx2

        home, names = httpx2.URL(self._base), list(self._headers)

        def keep_secrets_home(request: httpx2.Request) -> None:
            if (request.url.host, request.url.port) != (home.host, home.port):  # after a redirect
                for name in names:
                    request.headers.pop(name, None)

        client = httpx2.Client(
            headers={"user-agent": "pitwi", **self._headers},
            follow_redirects=True,
            event_hooks={"request": [keep_secrets_home]},
            limits=httpx2.Limits(max_connections=None),  # `model.concurrency` is the limit.
            trust_env=not self._loopback,  # No proxy for this machine.
        )
        weakref.finalize(self, client.close)
        return client

    def _exchange(self, path: str, body: dict[str, Any], timeout: float) -> tuple[int, Mapping[str, str], str]:
        """The status, headers and text. httpx times each read alone, so a thread holds the whole to `timeout`."""
        base = self._base
        if self._query and path == "/responses":  # Azure serves it beside its deployments.
            base = base.partition("/deployments/")[0]
        url, http = f"{base}{path}?{self._query}".rstrip("?"), self._http
        limits = (CONNECT_TIMEOUT, timeout, timeout, timeout)  # to connect, read, write and get a connection
        deadline = time.monotonic() + timeout
        outcome: Future[tuple[int, Mapping[str, str], str]] = Future()

        def send() -> None:
            try:
                with http.stream("POST", url, json=body, timeout=limits) as response:
                    data = bytearray()
                    for chunk in response.iter_bytes():
                        data += chunk
                        if time.monotonic() > deadline:
                            raise TimeoutError
                        if len(data) > MAX_REPLY_BYTES:
                            raise Transient(f"the answer is over {MAX_REPLY_BYTES >> 20} MB long", billed=True)
                outcome.set_result((response.status_code, response.headers, self._hide(data.decode(errors="replace"))))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=send, daemon=True).start()
        return outcome.result(timeout)

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            escaped = json.dumps(secret)[1:-1]
            for form in (secret, escaped, escaped.replace("/", r"\/")):
                text = text.replace(form, "[key]")
        return text

    def _line(self, said: object) -> str:
        """A server's words as one short, printable line with no key in it."""
        text = _KEY_LIKE.sub("[key]", self._hide(str(said)))[:320]
        return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def _header(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[ -~]*", value):
        raise PitwiError(f"{variable} holds a character that no HTTP header may have")
    return value


def _custom_headers() -> dict[str, str]:
    lines = [line.strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    found = [re.fullmatch(r"([\w-]+) *: *([ -~]*)", line, re.ASCII) for line in lines if line]
    if None in found:
        raise PitwiError("OPENAI_CUSTOM_HEADERS: expected `Name: value` on each line")
    return {header[1].lower(): header[2] for header in found if header}
