"""Find parts by name. Ours and a third party's come through the same entry points."""

import inspect
from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any

from pitwi.errors import PitwiError
from pitwi.settings import explained, suggest

Spec = Any
"""A part: its name, a mapping of `name` or `_target_` and its settings, or the object itself."""


_entry_points = cache(entry_points)  # Each call would read every installed package's metadata again.


@cache
def installed(kind: str) -> dict[str, EntryPoint]:
    """The entry points of the group `pitwi.<kind>s`, by name."""
    return {point.name: point for point in _entry_points().select(group=f"pitwi.{kind}s")}


def find(kind: str, name: str, key: str | None = None) -> Any:
    """What the entry point `name` refers to. `key` is the setting to blame if there is none."""
    points = installed(kind)
    if name not in points and kind == "benchmark" and name in installed("domain"):
        raise PitwiError(f"the domain {name} has no benchmark to generate worlds: give its pictures to `pitwi solve`")
    if name not in points:
        raise PitwiError(f"unknown {key or kind} {name!r}; {suggest(str(name), list(points))}")
    return points[name].load()


def as_mapping(spec: str | Mapping[str, Any] | None) -> dict[str, Any]:
    """A name or a mapping as a new dictionary."""
    return {"name": spec} if isinstance(spec, str) else dict(spec or {})


def build(kind: str, spec: Spec, key: str | None = None) -> Any:
    """Make the part that `spec` describes, by calling its factory with its settings as keywords."""
    if not isinstance(spec, str | Mapping):
        return spec
    key = key or kind
    values = as_mapping(spec)
    name, target = values.pop("name", ""), values.pop("_target_", None)
    try:
        factory = resolve_name(target) if target else find(kind, name, key)
    except (ImportError, AttributeError, ValueError) as error:
        raise PitwiError(f"{key}: cannot load {target or name!r}: {error}") from error
    if not hasattr(factory, "model_fields"):  # Settings classes explain their own mistakes.
        try:
            inspect.signature(factory).bind(**values)
        except TypeError as error:
            raise PitwiError(f"{key}: {error}") from None
    with explained(key):
        return factory(**values)
