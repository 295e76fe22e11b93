"""A domain, which the agent gets, and a benchmark, which it never does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from pydantic import PositiveInt

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.errors import PitwiError
from pitwi.protocols import Checker, Controller, Library, Planner
from pitwi.settings import Settings
from pitwi.task import Legend, Scene, Task
from pitwi.world import WorldModel

if TYPE_CHECKING:
    from pitwi.referee import Referee
    from pitwi.vlm.client import ModelClient


@dataclass(frozen=True)
class Strategy:
    """How one episode is to be played."""

    rng: np.random.Generator
    informed: bool = False
    """Our controller and checker, which weigh readings as evidence. Otherwise the paper's, which trust them."""
    risk: float = 0.0
    """The accepted chance of a wrong plan. At 0, every fact that the plan rests on must be revealed."""
    tolerance: float = 0.0
    """The accepted chance of a wrong plan through misreads, where `risk` is 0."""
    batch: int = 1
    """Reveals a call."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The user's `controller.*` keys, for the domain to validate."""

    @property
    def budget(self) -> float:
        """The chance of a wrong plan at which looking may stop."""
        return self.risk or self.tolerance

    def tie_breaks(self, count: int) -> Floats:
        """(count,): random factors just under 1, so that trials differ where scores are all but equal."""
        return 1 - 1e-3 * self.rng.random(count)


@dataclass(frozen=True)
class LibrarySpec:
    """What a library is built from."""

    kind: str
    """`mixture` (the paper's) or `calibrated` (ours)."""
    settings: Mapping[str, Any]
    """The user's `predictor.*` keys, for the library to validate."""
    risk: float
    learn: bool
    """If false the library is frozen, so looks to learn from would be wasted."""
    proposer: Any
    model: ModelClient


class Parts(NamedTuple):
    """The parts for one episode. One object may play several."""

    checker: Checker
    controller: Controller
    planner: Planner


class Hints(Settings):
    """What a user may say about a picture. Cells are (row, column), from 0."""

    grid: tuple[PositiveInt, PositiveInt] | None = None
    start: tuple[int, int] | None = None
    goal: tuple[int, int] | None = None


class Domain(ABC):
    """One kind of world: its labels, its geometry and its rules of play."""

    name: str
    legend: Legend

    @abstractmethod
    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        """Find the variables in a user's picture. Several pictures are several sides of one world."""

    @abstractmethod
    def parts(self, task: Task, strategy: Strategy) -> Parts:
        """A new checker, controller and planner for one episode."""

    def library(self, learning: LibrarySpec) -> Library:
        """An empty pattern library. By default nothing is learned."""
        return Library()

    def trace(self, world: WorldModel, plan: Sequence[str]) -> list[int]:
        """The variables that a plan walks through, start first, for drawing it. By default there are none."""
        return []

    def referee(self, task: Task) -> Referee:
        """The rules by which `Agent.check` judges a plan."""
        raise PitwiError(f"the domain {self.name} has no referee, so its plans cannot be checked")


class Judge(Protocol):
    def __call__(self, plan: Sequence[str], labels: Ints) -> str | None:
        """Replay a plan in the true world. Returns why it fails, or `None`. `labels` is what the agent believed."""


@dataclass(frozen=True, eq=False)
class Instance:
    """One generated problem. The agent gets `scene` and nothing else."""

    scene: Scene
    labels: Ints
    """(variables,): the true labels."""
    record: Mapping[str, Any]
    """The true state for `episodes.jsonl`, under `truth` and any further keys."""
    judge: Judge


class Benchmark(Protocol):
    """The generator and the scorer of a domain. The keys `domain.*` of `pitwi run` are its settings."""

    def domain(self) -> Domain: ...

    def instance(self, seed: int, episode: int) -> Instance:
        """The same problem for the same arguments, whatever was asked for before."""


def instance_seed(seed: int, episode: int) -> int:
    """One seed for an environment's `reset`, from a run's seed and the episode's number."""
    return int(np.random.SeedSequence([seed, episode]).generate_state(1, np.uint64)[0])
