"""The one boundary to a model: any OpenAI-compatible endpoint."""

import base64
import io
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from PIL import Image
from pydantic import Field

from pitwi.arrays import Pixels
from pitwi.costs import Cost, Meter
from pitwi.errors import BadReply, PitwiError
from pitwi.settings import Settings

T = TypeVar("T")


class ModelSettings(Settings):
    name: str | None = None
    base_url: str | None = None
    key_variable: str = "OPENAI_API_KEY"
    max_completion_tokens: int = Field(4096, ge=1)
    concurrency: int = Field(4, ge=1)
    cache: bool | str = True


class ModelClient:
    """Asks the model, and books paid calls and billed tokens. Callers book `calls` and nominal tokens."""

    def __init__(self, settings: ModelSettings, meter: Meter | None = None) -> None:
        self.settings = settings
        self.meter = meter or Meter()

    @cached_property
    def _sdk(self) -> Any:
        from openai import OpenAI

        return OpenAI(api_key=os.environ[self.settings.key_variable], base_url=self.settings.base_url)

    def require(self) -> None:
        """Fail now, and clearly, if no call could be made."""
        if not self.settings.name:
            raise PitwiError("this needs a model: set model.name")
        if not os.environ.get(self.settings.key_variable):
            raise PitwiError(f"no API key: set the environment variable {self.settings.key_variable}")

    def ask(self, content: Sequence[str | Pixels], parse: Callable[[str], T]) -> T:
        """Send text and pictures as one message. `parse` makes the answer from the reply, or raises `BadReply`."""
        self.require()
        reply = self._sdk.chat.completions.create(
            model=self.settings.name,
            messages=[{"role": "user", "content": [_part(part) for part in content]}],
            max_completion_tokens=self.settings.max_completion_tokens,
        )
        self.meter.add(Cost(paid_calls=1, unreported_calls=1))
        if not reply.choices or not reply.choices[0].message.content:
            raise BadReply("the reply was empty")
        return parse(reply.choices[0].message.content)


def _part(part: str | Pixels) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    png = io.BytesIO()
    Image.fromarray(part).save(png, "PNG")
    return {
        "type": "image_url",
        "image_url": {"url": "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()},
    }
