"""A tile world from a domain file: labels by example pictures, or by descriptions for a model."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from pitwi.envs.domain_file import MAX_LABELS, GridFile, Pictured, example_paths, load_labels, read_yaml
from pitwi.envs.tilemap.domain import TileWorld
from pitwi.errors import PitwiError
from pitwi.task import Legend


class LabelEntry(Pictured):
    """One label of a domain file."""

    passable: bool | None = None
    """Whether it can be walked on. Needed unless it has a role."""
    role: Literal["start", "goal"] | None = None
    """Whether it marks the start or the goal."""

    @field_validator("role", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value


class DomainFile(GridFile):
    """The keys of a domain file."""

    labels: dict[str, LabelEntry] = Field(min_length=2, max_length=MAX_LABELS)
    """Each kind of cell, by name."""


def load_domain(path: str | os.PathLike[str]) -> TileWorld:
    """The tile world that a domain file describes. A mistake is a `PitwiError` that names its key."""
    path = Path(path)
    try:
        return _tile_world(path, _parse(read_yaml(path)))
    except PitwiError as error:
        raise PitwiError(f"{path}: {error}") from None


def _tile_world(path: Path, file: DomainFile) -> TileWorld:
    start, goal = _with_role(file, "start"), _with_role(file, "goal")
    floors = [name for name, entry in file.labels.items() if entry.passable and not entry.role]
    labels = load_labels(file.labels, path.parent, dict.fromkeys(file.labels, floors))
    passable = {label for label, entry in enumerate(file.labels.values()) if entry.passable}
    world = TileWorld(path.stem, Legend(labels, file.subject), passable, start, goal, file.period)
    world.files = [path, *example_paths(file.labels, path.parent)]
    return world


def _parse(values: Any) -> DomainFile:
    file = DomainFile.parse(values)
    for name, entry in file.labels.items():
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
