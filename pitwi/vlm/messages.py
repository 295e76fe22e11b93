"""What is sent to a model and what comes back, in the form of the chat API."""

import base64
import io
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pitwi.arrays import Pixels
from pitwi.errors import BadReply
from pitwi.vlm.costs import Cost
from pitwi.vlm.failures import Transient

Content = Sequence[str | Pixels]
"""The texts and pictures of one message, in order."""

PATCH, PATCH_TOKENS = 32, 1.2  # GPT-5.4's price for a picture
LETTERS_A_TOKEN = 4
CUT_OFF = "the reply was cut off; raise model.max_completion_tokens"
_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")  # reasons to finish that are the server's own


def picture_tokens(height: int, width: int) -> int:
    """The nominal price of a picture."""
    return math.ceil(PATCH_TOKENS * math.ceil(height / PATCH) * math.ceil(width / PATCH))


def estimate_tokens(content: Content) -> int:
    """The nominal price of a message. It needs no server, and no server need agree with it."""
    return sum(
        math.ceil(len(part) / LETTERS_A_TOKEN) if isinstance(part, str) else picture_tokens(*part.shape[:2])
        for part in content
    )


def data_url(pixels: Pixels) -> str:
    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG", compress_level=3)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def user_message(content: Content) -> dict[str, Any]:
    parts = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": data_url(part)}}
        for part in content
    ]
    return {"role": "user", "content": parts}


class Wire(BaseModel):
    """Part of a server's answer. Unknown fields are kept, since some servers want them back in the next turn."""

    model_config = ConfigDict(extra="allow", defer_build=True)


class TextPart(Wire):
    type: str = "text"
    text: str = ""


class Function(Wire):
    name: str
    arguments: str = ""


class ToolCall(Wire):
    id: str
    function: Function


class Token(Wire):
    token: str
    logprob: float = Field(allow_inf_nan=False)
    top_logprobs: list["Token"] | None = None


class Message(Wire):
    content: str | list[TextPart] | None = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None
    output: list[dict[str, Any]] | None = None
    """The items that it was made from, if it came through the Responses API."""
    tokens: list[Token] = Field(default_factory=list, exclude=True)
    """Its tokens with their log-probabilities, if the server gave them."""

    @property
    def text(self) -> str:
        """What the model said, without the reasoning that some servers leave in."""
        said = self.content or ""
        text = said if isinstance(said, str) else "".join(part.text for part in said if part.type == "text")
        return text.rpartition("</think>")[2].partition("<think>")[0].strip()


class _Choice(Wire):
    message: Message | None = None
    finish_reason: str | None = None
    logprobs: Any = None


class _Logprobs(Wire):
    content: list[Token]


class _Completion(Wire):
    choices: list[_Choice] = Field(min_length=1)


def read_message(reply: dict[str, Any]) -> Message:
    """The message of a chat completion. Raises `Transient` if the server failed, and `BadReply` if the model did."""
    try:
        choice = _Completion.model_validate(reply).choices[0]
    except ValidationError:
        raise Transient("the reply held no message") from None
    message, finish = choice.message or Message(), choice.finish_reason or ""
    empty = not message.text and not message.tool_calls
    if message.refusal or finish.startswith("content_filter"):
        raise BadReply("the model refused")
    if finish == "length":
        raise BadReply(CUT_OFF)
    if finish in _BROKEN_OFF or (empty and not finish):
        raise Transient("the server failed in the middle of the reply")
    if empty:
        raise BadReply("the reply was empty")
    if choice.logprobs:
        with suppress(ValidationError):  # The answer stands without them.
            message.tokens = _Logprobs.model_validate(choice.logprobs).content
    return message


def error_within(reply: dict[str, Any]) -> Any:
    """The error that a gateway or the Responses API has put inside a 200, if any."""
    match reply:
        case {"error": error} if error:
            return error
        case {"choices": [{"error": error}, *_]}:
            return error
    return None


def read_usage(reply: dict[str, Any]) -> Cost | None:
    """The cost of a call to either API, or `None`. No request is free, so 0 input tokens is no report."""
    usage: Any = reply.get("usage")
    match usage:
        case {"prompt_tokens": int(sent), "completion_tokens": int(made)} if sent > 0 and made >= 0:
            total, details = usage.get("total_tokens"), usage.get("prompt_tokens_details")
            made = max(made, total - sent) if isinstance(total, int) else made  # Some count reasoning only there.
        case {"input_tokens": int(sent), "output_tokens": int(made)} if sent > 0 and made >= 0:
            details = usage.get("input_tokens_details")
        case _:
            return None
    cached = details.get("cached_tokens") if isinstance(details, dict) else 0
    cached = min(max(cached, 0), sent) if isinstance(cached, int) else 0
    return Cost(paid_calls=1, reported_input=sent, reported_output=made, cached_input=cached)
