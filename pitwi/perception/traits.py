"""The optional attributes of a reader. Only `read` is required."""

from collections.abc import Callable, Sequence, Sized
from typing import NamedTuple, Self

from pitwi.arrays import Pixels
from pitwi.perception.readers.sheets import VIEWS
from pitwi.protocols import Reader
from pitwi.task import Legend


class ReaderTraits(NamedTuple):
    """Each field is an attribute that a reader may have, with the value for a reader that lacks it."""

    uses_model: bool = False
    """It asks the model client, so its calls run concurrently, in threads."""
    views: Sized = VIEWS
    """The ways in which it can show a crop. `Crop.view` is an index into them."""
    identity: Callable[[Legend], Sequence[str | Pixels]] | None = None
    """Gives all but the crop and the model that can change an answer. A reader that has it is cached."""
    deterministic: bool = False
    """An answer depends on the crop and its view alone. One `read` then gets all the crops of a reveal,
    and nothing is asked twice."""
    exact: bool = False
    """It names only what it cannot mistake, such as copies of the legend's examples. Its readings of photographs are
    then trusted like those of sprites."""
    strict: bool = True
    """Its word settles no cell that differs from the picture as the legend's examples rebuild it."""

    @classmethod
    def of(cls, reader: Reader) -> Self:
        return cls._make(getattr(reader, name, default) for name, default in cls._field_defaults.items())
