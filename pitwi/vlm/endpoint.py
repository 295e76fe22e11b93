"""Where a model is served, which key goes there, and what its failures mean."""

import ipaddress
import json
import os
import re
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from pitwi.errors import BadReply, ModelError, PitwiError

OPENAI_URL = "https://api.openai.com/v1"
OWN_KEY, OPENAI_KEY = "PITWI_API_KEY", "OPENAI_API_KEY"
PROVIDER_KEYS = {
    "openai.com": OPENAI_KEY,
    "openrouter.ai": "OPENROUTER_API_KEY",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
}
SHORTEST_SECRET = 6  # A shorter key is a placeholder, such as `x`, and hiding it would garble the text.
_KEY_LIKE = re.compile(r"\bsk-[\w*.-]{6,}")  # Servers also echo keys half masked.
_NO_CREDIT = ("insufficient_quota", "billing_hard_limit_reached", "billing_not_active")
_FILTERED = ("content_filter", "content_policy_violation")


class Transient(Exception):
    """A failure that another try may get past."""

    def __init__(self, cause: str, *, wait: float = 0.0, billed: bool = False) -> None:
        super().__init__(cause)
        self.wait, self.billed = wait, billed


def check_url(url: str) -> str:
    """The address without a closing slash or `/chat/completions`. The error never repeats it: it may hold a key."""
    url = url.strip().rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("expected an address such as http://127.0.0.1:8000/v1")
    if "@" in parts.netloc or parts.query:
        raise ValueError("an address is recorded with each run, so it may hold no password or query")
    return url


class Endpoint:
    """One OpenAI-compatible server. Nothing that leaves this class holds the key."""

    def __init__(self, url: str | None, key_variable: str | None) -> None:
        paired = os.environ.get("OPENAI_BASE_URL", "")
        try:
            self.url = url or check_url(paired or OPENAI_URL)
        except ValueError as error:
            raise PitwiError(f"OPENAI_BASE_URL: {error}") from None
        self.host = urlsplit(self.url).hostname or ""
        self._answered = False
        variables = [key_variable] if key_variable else self._key_variables(paired)
        self._variable = next((name for name in variables if os.environ.get(name, "").strip()), variables[0])
        self._key = os.environ.get(self._variable, "").strip()
        if not self._key and (key_variable or not self._loopback):
            raise PitwiError(f"no API key for {self.host}: set the environment variable {self._variable}")
        if not re.fullmatch(r"[!-~]*", self._key):
            raise PitwiError(f"{self._variable} holds a space or a character that no API key has")

    @property
    def _loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def _key_variables(self, paired: str) -> list[str]:
        """OpenAI's key goes to OpenAI, to this machine, and to the address that the user paired it with."""
        own = [name for domain, name in PROVIDER_KEYS.items() if f".{self.host}".endswith(f".{domain}")]
        trusted = self._loopback or self.url == paired.strip().rstrip("/")
        return [*own, OWN_KEY, *([OPENAI_KEY] if trusted else [])]

    @cached_property
    def _sdk(self) -> Any:
        import openai

        return openai.OpenAI(
            api_key=self._key or "none",
            base_url=self.url,
            max_retries=0,  # The SDK would also retry an exhausted quota.
            http_client=openai.DefaultHttpxClient(trust_env=not self._loopback),  # No proxy for this machine.
        )

    def post(self, path: str, body: dict[str, Any], timeout: float) -> dict[str, Any]:
        """One try. Raises `Transient`, `BadReply`, or `ModelError` if no further try could help."""
        import httpx2
        import openai

        try:
            text = self._sdk.post(path, cast_to=str, body=body, options={"timeout": timeout})
        except openai.APIStatusError as error:
            wait = error.response.headers.get("retry-after", "")
            seconds = float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else 0.0
            raise self._failure(error.status_code, error.body, seconds) from None
        except openai.APITimeoutError:
            raise Transient(f"no answer within {timeout:g} s", billed=True) from None
        except openai.APIConnectionError as error:
            cause = self._line(error.__cause__ or error)
            unreached = isinstance(error.__cause__, httpx2.ConnectError)
            if unreached and not self._answered:
                raise ModelError(f"cannot reach {self.url}: {cause}") from None
            raise Transient(f"the connection failed: {cause}", billed=not unreached) from None
        self._answered = True
        return self._decode(text)

    def _decode(self, text: str) -> dict[str, Any]:
        if len(self._key) >= SHORTEST_SECRET:
            escaped = json.dumps(self._key)[1:-1]
            text = text.replace(escaped, "[key]").replace(escaped.replace("/", r"\/"), "[key]")
        if not text.lstrip().startswith("{"):
            raise Transient(f"the answer is no API's, so check model.base_url: {self._line(text)!r}")
        try:
            reply: dict[str, Any] = json.loads(text)
        except (ValueError, RecursionError):
            raise Transient("the answer's JSON was cut off", billed=True) from None
        if error := reply.get("error"):  # Gateways put their errors inside a 200.
            code = str(error.get("code")) if isinstance(error, dict) else ""
            status = 401 if code == "invalid_api_key" else int(code) if re.fullmatch(r"[45]\d\d", code) else 500
            raise self._failure(status, error)
        return reply

    def _failure(self, status: int, error: Any, wait: float = 0.0) -> Exception:
        details = error if isinstance(error, dict) else {}
        kinds = (details.get("code"), details.get("type"))
        said = f"HTTP {status}: {self._line(details.get('message') or details.get('detail') or error or '')}"
        if status == 402 or any(kind in _NO_CREDIT for kind in kinds):
            return ModelError(f"the quota at {self.host} is exhausted ({said})")
        if status == 401 and not self._key:
            return ModelError(f"{self.host} wants an API key: set the environment variable {self._variable} ({said})")
        if status == 401:
            return ModelError(f"{self.host} rejected the API key in {self._variable} ({said})")
        if any(kind in _FILTERED for kind in kinds):
            return BadReply(f"the request was refused ({said})")
        if status in (408, 409, 429) or status >= 500:
            return Transient(f"rate limit, {said}" if status == 429 else said, wait=wait)
        advice = "; check model.name and model.base_url" if status == 404 else ""
        return ModelError(f"{self.url} refused the request ({said}){advice}")

    def _line(self, said: object) -> str:
        """A server's words as one short, printable line with no key in it."""
        text = str(said).replace(self._key, "[key]") if len(self._key) >= SHORTEST_SECRET else str(said)
        text = _KEY_LIKE.sub("[key]", text)[:240]
        return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
