"""The baseline of appendix D.2: the model inspects the picture with tools, as it sees fit, and then transcribes it."""

from typing import Any, Literal, NamedTuple

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, ValidationError

from pitwi.agent.baselines.crop_rule import broken_rule, count_crops
from pitwi.agent.baselines.direct import Direct
from pitwi.agent.baselines.transcript import Transcript
from pitwi.arrays import Ints, Pixels
from pitwi.errors import BadReply
from pitwi.perception.readers.sheets import MIN_SIDE
from pitwi.task import Scene
from pitwi.vlm.client import ModelClient
from pitwi.vlm.costs import Cost
from pitwi.vlm.failures import Refused
from pitwi.vlm.messages import Content, Message, ToolCall, estimate_tokens, user_message

TOOL_WORDING = {
    "crop": "Before you answer, use the crop tool as often as it helps, up to {most} crops in {rounds} turns.",
    "code_interpreter": (
        "Before you answer, use the python tool as often as it helps, but only to crop, enlarge and display parts of "
        "the first picture. Crop with PIL's Image.crop. Code that makes an array or reads pixel values fails the task."
    ),
}
LAST_TURN = "There are no more crops. Give your transcription now."
TOOL_CALL_TOKENS = 25  # nominal, for the four numbers of one crop
CODE_TOKENS = 1000  # room for the reasoning and the code of one turn with the interpreter


class Box(BaseModel):
    """Show an enlarged part of the first picture. Its edges are in pixels from the top left."""

    left: float = Field(allow_inf_nan=False)
    top: float = Field(allow_inf_nan=False)
    right: float = Field(allow_inf_nan=False)
    bottom: float = Field(allow_inf_nan=False)


class _Turn(NamedTuple):
    """A turn in which the model called the tool."""

    message: Message
    results: list[Pixels | str]
    """For each call, the crop or what to say instead."""
    first: int
    """The number of its first crop."""

    def answer(self, most: int) -> tuple[list[dict[str, Any]], list[str | Pixels]]:
        """The messages that carry the conversation on with at most this many crops, and what they show."""
        messages = [{**self.message.model_dump(exclude_none=True), "role": "assistant"}]
        shown: list[str | Pixels] = []
        numbers = iter(range(self.first, self.first + most))
        for call, result in zip(self.message.tool_calls or (), self.results, strict=True):
            words = result if isinstance(result, str) else LAST_TURN
            if not isinstance(result, str) and (number := next(numbers, None)):
                shown += [f"Crop {number}:", result]
                words = f"See crop {number} in the next message."  # A tool's own message cannot hold a picture.
            messages.append({"role": "tool", "tool_call_id": call.id, "content": words})
        return messages + ([user_message(shown)] if shown else []), shown


class NativeTwi(Direct):
    tool: Literal["crop", "code_interpreter"] = "crop"
    """`crop` is ours, for any chat endpoint with tools. `code_interpreter` is the provider's, by the Responses API."""
    rounds: int = Field(24, ge=1)
    """The most turns in which the model may use the tool."""
    crops: int = Field(128, ge=1)
    """The most crops of one picture by our tool. Every later turn sends them again, and a server may allow fewer."""
    size: int = Field(384, ge=MIN_SIDE, le=2048)
    """The longer side in pixels to which our tool enlarges a crop."""

    def transcribe(self, scene: Scene, model: ModelClient) -> Ints:
        transcript = Transcript(scene)
        rule = TOOL_WORDING[self.tool].format(most=self.crops, rounds=self.rounds)
        model.prompts["native_twi"] = wording = f"{transcript.wording(self.prompt)}\n{rule}"
        content = transcript.content(wording, examples=self.examples)
        inspect = self._with_crop_tool if self.tool == "crop" else self._with_code
        text = inspect(scene, content, model, transcript.room)
        model.meter.add(Cost(nominal_output=len(scene.task)))
        with model.judging():
            return transcript.parse(text)

    def _with_crop_tool(self, scene: Scene, content: Content, model: ModelClient, room: int) -> str:
        function = {"name": "crop", "description": Box.__doc__, "parameters": Box.model_json_schema()}
        tools = [{"type": "function", "function": function}]
        messages, tokens, crops = [user_message(content)], estimate_tokens(content), 0
        model.meter.add(Cost(calls=1, nominal_input=tokens))
        message, last = model.chat(messages, tokens, room=room, tools=tools), False
        for number in range(1, self.rounds + 1):
            if last or not message.tool_calls:
                break
            asked = TOOL_CALL_TOKENS * len(message.tool_calls)
            model.meter.add(Cost(nominal_output=asked))
            turn = _Turn(message, [self._crop(scene.image, call) for call in message.tool_calls], crops + 1)
            count = min(sum(not isinstance(result, str) for result in turn.results), self.crops - crops)
            last = number == self.rounds or crops + count == self.crops
            while True:
                added, shown = turn.answer(count)
                size = tokens + asked + estimate_tokens(shown)
                closing, choice = ([user_message([LAST_TURN])], {"tool_choice": "none"}) if last else ([], {})
                booked = Cost(reveals=count, calls=1, nominal_input=size)
                try:
                    message = model.chat(messages + added + closing, size, room=room, tools=tools, **choice)
                    break
                except Refused:  # The server took this conversation until now, so it has grown past a limit.
                    booked = Cost()
                    if not count:
                        raise
                    count, last = count // 2, True
                finally:
                    model.meter.add(booked)
            messages, tokens, crops = messages + added, size, crops + count
        return message.text

    def _crop(self, image: Pixels, call: ToolCall) -> Pixels | str:
        """The enlarged crop, or what to tell the model instead."""
        height, width = image.shape[:2]
        advice = f"Error: the only tool is crop, with 0 <= left < right <= {width} and 0 <= top < bottom <= {height}."
        try:
            box = Box.model_validate_json(call.function.arguments)
        except ValidationError:
            return advice
        left, right = (round(min(max(edge, 0), width)) for edge in (box.left, box.right))
        top, bottom = (round(min(max(edge, 0), height)) for edge in (box.top, box.bottom))
        if call.function.name != "crop" or left >= right or top >= bottom:
            return advice
        scale = max(self.size / max(right - left, bottom - top), 1)
        sides = max(round((right - left) * scale), MIN_SIDE), max(round((bottom - top) * scale), MIN_SIDE)
        return np.asarray(Image.fromarray(image[top:bottom, left:right]).resize(sides, Image.Resampling.NEAREST))

    def _with_code(self, scene: Scene, content: Content, model: ModelClient, room: int) -> str:
        tokens = estimate_tokens(content)
        model.meter.add(Cost(calls=1, nominal_input=tokens))
        response = model.respond(
            [user_message(content)],
            tokens,
            room=room + self.rounds * CODE_TOKENS,
            tools=[{"type": "code_interpreter", "container": {"type": "auto"}}],
            include=["code_interpreter_call.outputs"],
            max_tool_calls=self.rounds,
        )
        with model.judging():
            runs = [item for item in response.output if item.type == "code_interpreter_call"]
            displayed = sum(output.type == "image" for run in runs for output in run.outputs or ())
            cells = [run.code or "" for run in runs]
            crops = max(displayed, sum(map(count_crops, cells)))
            model.meter.add(Cost(reveals=crops, nominal_output=estimate_tokens(cells)))
            if broken := broken_rule(cells):
                raise BadReply(f"the model broke the crop-only rule: its code {broken}")
            return response.message().text
