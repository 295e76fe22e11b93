"""A study is a table. Each row is an arm: settings of `pitwi run`, repeated over seeds and trials."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pitwi.experiments.harness.folder import Run
from pitwi.experiments.harness.tables import Cell


@dataclass(frozen=True, eq=False)
class Arm:
    domain: str
    method: str
    keys: Mapping[str, Any] = field(default_factory=dict)
    """Further keys of `pitwi run`."""
    labels: Mapping[str, Cell] = field(default_factory=dict)
    """The cells that tell this row from the others of its domain and method."""
    worlds: Callable[[int, int], Mapping[str, Any]] = lambda seed, episodes: {}
    """The keys `domain.*` of a run."""
    library: "Arm | Callable[[Path], None] | None" = None
    """The arm whose run of the same seed and trial gives the first library, or a function that writes one."""
    most_runs: int | None = None
    """Fewer runs than the protocol has, for an arm that is costly. Every seed comes before a second trial."""
    sets: int | None = None
    """In place of the protocol's runs, this many seeds with one trial each."""
    most_episodes: int | None = None
    length: int = 1
    """How many times the protocol's episodes a run has."""
    photos: bool = False
    """Its lakes are drawn from the protocol's `photos` and, unless `keys` say otherwise, read by its `photo_reader`."""


@dataclass(frozen=True)
class Outcome:
    """The finished runs of an arm, and those of the other methods under the same conditions."""

    arm: Arm
    runs: Sequence[Run]
    beside: Mapping[str, Sequence[Run]]


Columns = Callable[[Outcome], dict[str, Cell]]


@dataclass(frozen=True)
class Study:
    title: str
    arms: Sequence[Arm]
    columns: Sequence[Columns]
    note: str = ""
    published: Callable[[str, str], list[dict[str, Cell]]] = lambda domain, method: []
    """The paper's rows for a domain and a method."""
    in_paper: bool = False
    """The paper's studies use a model if one is given. Ours are always offline."""
    needs_model: bool = False
    picture: Callable[[Mapping[Arm, Sequence[Run]], Sequence[str]], dict[str, bytes]] | None = None
    """Draws the study in each of the given formats."""
