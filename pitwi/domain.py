"""A domain, which the agent gets, and a benchmark, which it never does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from pydantic import PositiveInt

from pitwi.arrays import Ints, Pixels
from pitwi.beliefs import Beliefs
from pitwi.errors import PitwiError
from pitwi.geometry import Geometry
from pitwi.learning import LibrarySpec
from pitwi.protocols import Library, Parts, Predictor, Strategy
from pitwi.referee import Referee
from pitwi.rules import Cells, Rules, bind_revealed
from pitwi.settings import Settings
from pitwi.task import Legend, Scene, Task
from pitwi.verifier import ClaimPlanner, Verifier
from pitwi.world import WorldModel

if TYPE_CHECKING:
    from pitwi.play.following import Following


class Hints(Settings):
    """What a user may say about a picture. Cells are (row, column), from 0."""

    grid: tuple[PositiveInt, PositiveInt] | None = None
    start: tuple[int, int] | None = None
    goal: tuple[int, int] | None = None
    problem: Path | None = None
    """A PDDL problem, which gives the objects and the goal of a scene without a grid."""


class NoRules(PitwiError):
    """A domain has parts of its own for planning, and no rules."""


class Domain(ABC):
    """One kind of world: its labels, its geometry and its rules of play."""

    name: str
    legend: Legend
    files: Sequence[Path] = ()
    """The files that it was made from, which commands must not overwrite."""
    uses_pddl = False
    """Whether its results carry a PDDL problem."""
    geometry = Geometry(grid=False)
    """How the variables are arranged. With no grid and no families, our predictors learn nothing."""

    @abstractmethod
    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        """Find the variables in a user's picture. Several pictures are several sides of one world."""

    def watch(self, pixels: Pixels, hints: Hints) -> Scene | Following:
        """What an episode's first frame shows: the whole world, as by default, or a view that follows the agent."""
        return self.frame([pixels], hints)

    def rules(self, cells: Cells) -> Rules[Any]:
        """What the actions do, on these cells."""
        raise NoRules(f"the domain {self.name} has no rules and no referee, so its plans cannot be checked")

    def planner(self, task: Task, strategy: Strategy) -> ClaimPlanner:
        """A new planner for one episode, whose proposals the verifier weighs."""
        raise PitwiError(f"the domain {self.name} must define `planner` or `parts`")

    def parts(self, task: Task, strategy: Strategy) -> Parts:
        """A new checker, controller and planner for one episode. By default the verifier plays all three."""
        return Verifier(self.planner(task, strategy), strategy).parts

    def library(self, learning: LibrarySpec) -> Library:
        """An empty pattern library. By default it is the predictor's own for this geometry."""
        return learning.build(self.legend, self.geometry)

    def trace(self, world: WorldModel, plan: Sequence[str]) -> list[int]:
        """The variables that a plan walks through, start first, for drawing it. By default the rules tell."""
        try:
            rules = self.rules(Cells(world.task))
        except NoRules:
            return []
        strategy = Strategy(np.random.default_rng(0), informed=True)
        bind_revealed(rules, Beliefs(world, Predictor(), strategy, may_look=False))
        states = accumulate(plan, lambda state, action: rules.step(state, action)[0], initial=rules.start())
        places = (place for place, _ in groupby(map(rules.position, states)) if place)
        return [row * world.task.shape[1] + column for row, column in places]

    def referee(self, task: Task) -> Referee | None:
        """A judge of plans for `Agent.check`, in place of the one that follows from the rules."""
        return None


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
    pictured: bool = True
    """If false, the scene's picture is only a stand-in, which no real reader can read."""


class Benchmark(Protocol):
    """The generator and the scorer of a domain. The keys `domain.*` of `pitwi run` are its settings."""

    def domain(self) -> Domain: ...

    def instance(self, seed: int, episode: int) -> Instance:
        """The same problem for the same arguments, whatever was asked for before."""


def instance_seed(seed: int, episode: int) -> int:
    """One seed for an environment's `reset`, from a run's seed and the episode's number."""
    return int(np.random.SeedSequence([seed, episode]).generate_state(1, np.uint64)[0])
