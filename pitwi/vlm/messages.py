"""What is sent to a model and what comes back, in the form of the chat API."""

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pitwi.arrays import Pixels
from pitwi.errors import BadReply

Content = Sequence[str | Pixels]
"""The texts and pictures of one message, in order."""

PATCH, PATCH_TOKENS = 32, 1.2  # GPT-5.4's price for a picture
LETTERS_A_TOKEN = 4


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


class Message(Wire):
    content: str | list[TextPart] | None = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None

    @property
    def text(self) -> str:
        """What the model said, without the reasoning that some servers leave in."""
        said = self.content or ""
        text = said if isinstance(said, str) else "".join(part.text for part in said if part.type == "text")
        return text.rpartition("</think>")[2].partition("<think>")[0].strip()


class _Choice(Wire):
    message: Message
    finish_reason: str | None = None


class _Completion(Wire):
    choices: list[_Choice] = Field(min_length=1)


def read_message(reply: dict[str, Any]) -> Message:
    """The message of a chat completion, if it is whole and says something."""
    try:
        choice = _Completion.model_validate(reply).choices[0]
    except ValidationError:
        raise BadReply("the reply held no message") from None
    if choice.message.refusal or choice.finish_reason == "content_filter":
        raise BadReply("the model refused")
    if choice.finish_reason == "length":
        raise BadReply("the reply was cut off; raise model.max_completion_tokens")
    if choice.finish_reason == "error":
        raise BadReply("the server failed in the middle of the reply")
    if not choice.message.text and not choice.message.tool_calls:
        raise BadReply("the reply was empty")
    return choice.message


def read_usage(reply: dict[str, Any]) -> tuple[int, int] | None:
    """Input and output tokens from either API, or `None`. No request is free, so 0 input tokens is no report."""
    match reply.get("usage"):
        case {"prompt_tokens": int(sent), "completion_tokens": int(made)} if sent > 0 and made >= 0:
            total = reply["usage"].get("total_tokens")  # Some count hidden reasoning in the total alone.
            return sent, max(made, total - sent) if isinstance(total, int) else made
        case {"input_tokens": int(sent), "output_tokens": int(made)} if sent > 0 and made >= 0:
            return sent, made
    return None
