"""A tile world from a domain file: labels by example pictures, or by descriptions for a model."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import yaml
from PIL import Image
from pydantic import Field, field_validator, model_validator

from pitwi.arrays import Pixels
from pitwi.envs.tilemap.domain import TileWorld
from pitwi.errors import PitwiError
from pitwi.perception.pictures import WHITE, load_sprite, over
from pitwi.settings import Settings
from pitwi.task import Label, Legend

VERSION = 1
MAX_BYTES = 1_000_000
MAX_LABELS = 256
MAX_GROUNDS = 8  # sprites that each transparent example is drawn over
MAX_SPRITE = 256  # pixels a side: a larger example is reduced
_BLANK = ("", "~", "null")


class _Entry(Settings):
    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            raise ValueError(f"expected keys such as {' and '.join(list(cls.model_fields)[:2])}, got {values!r:.60}")
        return {key: value for key, value in values.items() if value not in _BLANK}


class LabelEntry(_Entry):
    """One label of a domain file."""

    examples: list[str] = Field(default_factory=list, max_length=256)
    """Pictures of one cell each, relative to the file."""
    passable: bool | None = None
    """Whether it can be walked on. Needed unless it has a role."""
    role: Literal["start", "goal"] | None = None
    """Whether it marks the start or the goal."""
    description: str = ""
    """What it looks like, for a model."""

    @field_validator("examples", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("role", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value


class DomainFile(_Entry):
    """The keys of a domain file."""

    labels: dict[str, LabelEntry] = Field(min_length=2, max_length=MAX_LABELS)
    """Each kind of cell, by name."""
    version: int = Field(VERSION, ge=1)
    """The version of this format."""
    subject: str = Legend.subject
    """What one cell shows, for a model's prompts."""
    period: tuple[Annotated[int, Field(ge=1, le=16)], Annotated[int, Field(ge=1, le=16)]] | None = None
    """The rows and columns of a tile that recurs. By default it is found from the data."""


class _Loader(yaml.BaseLoader):
    """Leaves every scalar as text, so that a label may be called `no` or `1`, and refuses a repeated key."""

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


def load_domain(path: str | os.PathLike[str]) -> TileWorld:
    """The tile world that a domain file describes. A mistake is a `PitwiError` that names its key."""
    path = Path(path)
    try:
        file = _parse(path)
        ends = {role: _with_role(file, role) for role in ("start", "goal")}
        examples = _examples(file, path.parent)
    except PitwiError as error:
        raise PitwiError(f"{path}: {error}") from None
    labels = tuple(Label(name, examples[name], entry.description) for name, entry in file.labels.items())
    passable = {label for label, entry in enumerate(file.labels.values()) if entry.passable}
    world = TileWorld(path.stem, Legend(labels, file.subject), passable, ends["start"], ends["goal"], file.period)
    world.files = [path, *(_located(path.parent, given) for entry in file.labels.values() for given in entry.examples)]
    return world


def _parse(path: Path) -> DomainFile:
    try:
        with path.open("rb") as opened:
            text = opened.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise PitwiError(f"a domain file is limited to {MAX_BYTES:,} bytes")
        values = yaml.load(text, _Loader)
    except OSError as error:
        raise PitwiError(f"cannot read it: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = " (indent with spaces, not tabs)" if "'\\t'" in str(error.problem) else ""
        raise PitwiError(f"line {line} is not valid YAML: {error.problem}{hint}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise PitwiError(f"expected YAML in UTF-8: {' '.join(str(error).split()):.120}") from None
    if isinstance(values, dict) and str(values.get("version")).isdecimal() and int(values["version"][:9]) > VERSION:
        raise PitwiError(f"version: this pitwi reads version {VERSION}, got {values['version']}: upgrade pitwi")
    file = DomainFile.parse(values)
    for name, entry in file.labels.items():
        if not entry.examples and not entry.description:
            raise PitwiError(f"labels.{name}: expected examples (a list of pictures), a description, or both")
        if entry.passable is None and not entry.role:
            raise PitwiError(f"labels.{name}.passable: expected true or false, or else a role of start or goal")
        if entry.passable is False and entry.role:
            raise PitwiError(f"labels.{name}.passable: expected true or nothing, since the {entry.role} is walked on")
    return file


def _with_role(file: DomainFile, role: str) -> int | None:
    names = [name for name, entry in file.labels.items() if entry.role == role]
    if len(names) > 1:
        raise PitwiError(
            f"labels.{names[1]}.role: expected one label with the role {role}, and {names[0]} has it too; "
            "list all its pictures under one label"
        )
    return list(file.labels).index(names[0]) if names else None


def _examples(file: DomainFile, folder: Path) -> dict[str, tuple[Pixels, ...]]:
    """Each label's sprites. One with transparency is drawn over each kind of ground, as a game would draw it."""
    sprites = {
        name: [_sprite(folder, given, f"labels.{name}.examples") for given in entry.examples]
        for name, entry in file.labels.items()
    }
    floors = [
        sprite for name, entry in file.labels.items() if entry.passable and not entry.role for sprite in sprites[name]
    ]
    grounds = [over(sprite, WHITE) for sprite in floors if _cover(sprite) > 0.9][:MAX_GROUNDS]
    examples: dict[str, tuple[Pixels, ...]] = {}
    owners: dict[bytes, str] = {}
    for name, own in sprites.items():
        for sprite in own:
            if (other := owners.setdefault(sprite.tobytes(), name)) != name:
                raise PitwiError(f"labels.{name}.examples: expected pictures of its own, but one is also {other}'s")
        placed = [over(sprite, ground) for sprite in own if _cover(sprite) < 0.98 for ground in grounds]
        examples[name] = (*placed, *(over(sprite, WHITE) for sprite in own))
    return examples


def _located(folder: Path, given: str) -> Path:
    return folder / given.replace("\\", "/")


def _sprite(folder: Path, given: str, key: str) -> Image.Image:
    try:
        sprite = load_sprite(_located(folder, given))
    except PitwiError as error:
        raise PitwiError(f"{key}: {error}") from None
    sprite.thumbnail((MAX_SPRITE, MAX_SPRITE))
    return sprite


def _cover(sprite: Image.Image) -> float:
    """The mean opacity, from 0 to 1."""
    return float(np.asarray(sprite)[..., 3].mean()) / 255
