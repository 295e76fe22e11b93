"""What all forms of domain file share: safe YAML, and labels by example pictures or descriptions."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import yaml
from PIL import Image
from pydantic import BeforeValidator, Field, model_validator

from pitwi.errors import PitwiError
from pitwi.perception.pictures import WHITE, load_sprite, over
from pitwi.settings import Settings
from pitwi.task import Label, Legend

VERSION = 1
MAX_BYTES = 1_000_000
MAX_LABELS = 256
MAX_EXAMPLES = 256  # of one label
MAX_GROUNDS = 8  # sprites that each transparent example is drawn over
MAX_SPRITE = 256  # pixels a side: a larger example is reduced
OPAQUE = 0.98  # mean opacity from which too little shows through a sprite to draw it over others
MIN_GROUND_COVER = 0.9  # mean opacity of a sprite that others are drawn over; a floor may have rounded corners
_BLANK = ("", "~", "null")

OneOrMany = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


def _joined(value: Any) -> Any:
    return "; ".join(value) if isinstance(value, list) and all(isinstance(each, str) for each in value) else value


class Entry(Settings):
    """A mapping in a domain file. A key that is left blank counts as left out."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            keys = sorted(cls.model_fields, key=lambda key: not cls.model_fields[key].is_required())
            raise ValueError(f"expected keys such as {' and '.join(keys[:2])}, got {values!r:.60}")
        return {key: value for key, value in values.items() if value not in _BLANK}


class Pictured(Entry):
    """What a label looks like."""

    examples: OneOrMany = Field(default_factory=list, max_length=MAX_EXAMPLES)
    """Pictures of one cell each, relative to the file."""
    description: Annotated[str, BeforeValidator(_joined)] = ""
    """What it looks like, for a model. A list gives several descriptions."""


class Versioned(Entry):
    version: int = Field(VERSION, ge=1)
    """The version of this format."""


class GridFile(Versioned):
    """The keys of any domain file for a grid, beside its labels."""

    subject: str = Legend.subject
    """What one cell shows, for a model's prompts."""
    period: tuple[Annotated[int, Field(ge=1, le=16)], Annotated[int, Field(ge=1, le=16)]] | None = None
    """The rows and columns of a tile that recurs. By default it is found from the data."""


class _Loader(yaml.BaseLoader):
    """Leaves every scalar as text, so that a label may be called `no` or `1`, and refuses a repeated key."""

    def __init__(self, text: bytes) -> None:
        super().__init__(text)
        self.buffer = self.buffer.replace("\N{NO-BREAK SPACE}", " ")  # as in text that is copied from a web page

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value} is repeated", problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # Nested aliases can stand for gigabytes.
            raise yaml.MarkedYAMLError(problem="aliases are not supported", problem_mark=self.get_mark())
        return super().compose_node(parent, index)


def read_yaml(path: Path) -> Any:
    """The contents of a domain file of a version that can be read."""
    try:
        with path.open("rb") as opened:
            text = opened.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise PitwiError(f"a domain file is limited to {MAX_BYTES:,} bytes")
        values = yaml.load(text, _Loader)
    except OSError as error:
        raise PitwiError(f"cannot read it: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = mark.line + 1 if (mark := error.problem_mark) else 1
        at_tab = mark and mark.buffer and mark.buffer.startswith("\t", mark.pointer)
        hint = " (indent with spaces, not tabs)" if at_tab else ""
        raise PitwiError(f"line {line} is not valid YAML: {error.problem}{hint}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise PitwiError(f"expected YAML in UTF-8: {' '.join(str(error).split()):.120}") from None
    if values is None:
        raise PitwiError("it is empty")
    if isinstance(values, dict) and str(values.get("version")).isdecimal() and int(values["version"][:9]) > VERSION:
        raise PitwiError(f"version: this pitwi reads version {VERSION}, got {values['version']}: upgrade pitwi")
    return values


def load_labels(
    entries: Mapping[str, Pictured], folder: Path, grounds: Mapping[str, Collection[str]]
) -> tuple[Label, ...]:
    """The labels with their sprites.

    Args:
        grounds: for each label, those that its transparent sprites are drawn over, as a game would draw them.
    """
    sprites = {
        name: [_sprite(folder, given, f"labels.{name}.examples") for given in entry.examples]
        for name, entry in entries.items()
    }
    opaque = {
        name: [over(each, WHITE) for each in own if _cover(each) > MIN_GROUND_COVER] for name, own in sprites.items()
    }
    labels = []
    owners: dict[bytes, str] = {}
    for name, own in sprites.items():
        if not own and not entries[name].description:
            raise PitwiError(f"labels.{name}: expected examples (a list of pictures), a description, or both")
        for sprite in own:
            if (other := owners.setdefault(sprite.tobytes(), name)) != name:
                raise PitwiError(f"labels.{name}.examples: expected pictures of its own, but one is also {other}'s")
        beneath = [sprite for ground in grounds[name] for sprite in opaque[ground]][:MAX_GROUNDS]
        placed = [over(sprite, ground) for sprite in own if _cover(sprite) < OPAQUE for ground in beneath]
        labels.append(Label(name, (*placed, *(over(sprite, WHITE) for sprite in own)), entries[name].description))
    return tuple(labels)


def example_paths(entries: Mapping[str, Pictured], folder: Path) -> list[Path]:
    return [located(folder, given) for entry in entries.values() for given in entry.examples]


def located(folder: Path, given: str) -> Path:
    """The file that a domain file in this folder names, with either kind of slash."""
    return folder / given.replace("\\", "/")


def _sprite(folder: Path, given: str, key: str) -> Image.Image:
    try:
        sprite = load_sprite(located(folder, given))
    except PitwiError as error:
        raise PitwiError(f"{key}: {error}") from None
    sprite.thumbnail((MAX_SPRITE, MAX_SPRITE))
    return sprite


def _cover(sprite: Image.Image) -> float:
    """The mean opacity, from 0 to 1."""
    return float(np.asarray(sprite)[..., 3].mean()) / 255
