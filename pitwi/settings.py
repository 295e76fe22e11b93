"""The base of all settings, and pydantic's errors as one line."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from pitwi.errors import PitwiError


def suggest(word: str, known: list[str]) -> str:
    """The end of a message about a word that is not among the known ones."""
    close = get_close_matches(word, known, n=1)
    return f"did you mean {close[0]}?" if close else f"expected one of: {', '.join(sorted(known)) or '(none)'}"


class Settings(BaseModel):
    """Frozen, validated values that refuse unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in values:
                if key not in known:
                    raise ValueError(f"unknown key {key!r}; {suggest(str(key), known)}")
        return values

    @classmethod
    def parse(cls, values: Any, where: str = "") -> Self:
        """Validate `values`. A mistake is a `PitwiError` that names its key under `where`."""
        with explained(where):
            return cls.model_validate(values)


@contextmanager
def explained(where: str = "") -> Iterator[None]:
    """Turn a pydantic error into a one-line `PitwiError`."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part) for part in (where, *first["loc"]) if part != "")
        message = first["msg"].removeprefix("Value error, ")
        if first["type"] not in ("value_error", "missing"):
            message += f", got {first['input']!r:.80}"
        raise PitwiError(f"{key}: {message}" if key else message) from None
