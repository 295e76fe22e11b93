"""The Responses API, to and from the messages of the chat API."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from pitwi.errors import BadReply
from pitwi.vlm.failures import Transient
from pitwi.vlm.messages import CUT_OFF, Function, Message, TextPart, ToolCall, Wire


class Item(Wire):
    """One piece of a response's output: reasoning, a message, or a call of a tool."""

    type: str
    content: list[TextPart] | None = None
    call_id: str = ""
    name: str = ""
    arguments: str = ""
    code: str | None = None
    outputs: list[TextPart] | None = None


class _Incomplete(Wire):
    reason: str | None = None


class Response(Wire):
    status: str = "completed"
    incomplete_details: _Incomplete | None = None
    output: list[Item]

    def message(self) -> Message:
        """The last words and the calls of functions. Raises `BadReply` unless the response is whole."""
        said = next((item.content or [] for item in reversed(self.output) if item.type == "message"), [])
        filtered = self.incomplete_details and self.incomplete_details.reason == "content_filter"
        if filtered or any(part.type == "refusal" for part in said):
            raise BadReply("the model refused")
        if self.status != "completed":
            raise BadReply(CUT_OFF)
        return Message(
            content="".join(part.text for part in said if part.type == "output_text"),
            tool_calls=[
                ToolCall(id=item.call_id, function=Function(name=item.name, arguments=item.arguments))
                for item in self.output
                if item.type == "function_call"
            ],
            output=[item.model_dump(exclude_unset=True) for item in self.output],  # The next turn needs its reasoning.
        )


def read_response(reply: dict[str, Any]) -> Response:
    """Raises `Transient` if the server did not finish its work."""
    try:
        response = Response.model_validate(reply)
    except ValidationError:
        raise Transient("the reply held no output") from None
    if response.status not in ("completed", "incomplete"):
        raise Transient("the server failed in the middle of the reply")
    return response


def as_input(messages: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A conversation whose assistant's turns came from `Response.message`, as input items."""
    return [item for message in messages for item in _items(message)]


def as_tool(tool: dict[str, Any]) -> dict[str, Any]:
    """A function of the chat API, where it is not strict unless it says so."""
    return {"type": "function", "strict": False, **tool["function"]}


def _items(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if message["role"] == "assistant":
        yield from message["output"]
    elif message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
    else:
        parts = [
            {"type": "input_text", "text": part["text"]}
            if part["type"] == "text"
            else {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "high"}
            for part in message["content"]
        ]
        yield {"role": message["role"], "content": parts}
