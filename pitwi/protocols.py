"""The parts of the loop, and what they say to each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from pitwi.arrays import Bools, Floats, Ints, Pixels, entropy
from pitwi.task import Legend, Scene, Task
from pitwi.world import WorldModel

if TYPE_CHECKING:
    from pitwi.vlm.client import ModelClient

Variables = Sequence[int] | Ints


class Verdict(Enum):
    LOOK_MORE = "look_more"
    SUFFICIENT = "solved"
    NO_PLAN = "no_plan"
    UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Finding:
    """A checker's verdict on a world model."""

    verdict: Verdict
    reason: str = ""
    """Why there is no plan."""
    risk: float | None = None
    """The estimated chance that the plan is wrong, from a checker that estimates it."""
    rests_on: Variables = ()
    """The variables that the plan depends on, which is where spot checks go."""


LOOK_MORE = Finding(Verdict.LOOK_MORE)


class Claim(NamedTuple):
    """That each of some variables has one of its allowed labels: what a plan needs to be true."""

    variables: Ints
    allowed: Bools
    """(variables, labels)"""


class ClaimRisk(NamedTuple):
    """How far a claim can be trusted, and which looks would tell."""

    risk: float
    """The chance that the claim is false."""
    variables: Ints
    information_gain: Floats
    """(variables,): what a look at each would tell about the claim, in nats."""


class Predictor:
    """What a library expects of one episode. This base class expects nothing."""

    def probabilities(self, world: WorldModel, variables: Ints) -> Floats:
        """(variables, labels): label probabilities. They are meaningful for unrevealed variables."""
        labels = len(world.task.legend)
        return np.full((len(variables), labels), 1 / labels)

    def beliefs(self, world: WorldModel, variables: Ints) -> Floats:
        """(variables, labels): label probabilities that also weigh each variable's own readings."""
        return world.posterior(variables, self.probabilities(world, variables))

    def examine(self, world: WorldModel, claim: Claim) -> ClaimRisk:
        """Judge a claim. Here variables count as independent; a predictor that knows better overrides this."""
        holds = (self.beliefs(world, claim.variables) * claim.allowed).sum(1)
        return ClaimRisk(1 - float(holds.prod()), claim.variables, entropy(holds) + entropy(1 - holds))

    def propagate_relevance(self, world: WorldModel, stakes: Floats) -> Floats:
        """(variables,): the sum of the `stakes` (variables,) on all that a look at each variable bears on."""
        return stakes

    def impute(self, world: WorldModel) -> Ints | None:
        """(variables,): every label that is sure enough, `UNKNOWN` elsewhere; `None` if it never imputes."""
        return None

    def questions(self, world: WorldModel, finding: Finding) -> Variables:
        """Spot checks and looks to learn from. Asked whenever the checker needs no more, until there are none."""
        return ()


class Library:
    """What is learned from episode to episode. This base class learns nothing."""

    def prepare(self, rng: np.random.Generator) -> None:
        """Learning that may cost calls. It comes before an episode, so that none is paid for after the last."""

    def predictor(self, task: Task) -> Predictor:
        """A predictor for one episode. It must not change the library."""
        return Predictor()

    def observe(self, world: WorldModel, predictor: Predictor) -> None:
        """Note how well the library fitted a finished episode. Unlike `learn`, this goes on when it is frozen."""

    def learn(self, world: WorldModel, predictor: Predictor, rng: np.random.Generator, success: bool) -> None:
        """Learn from a finished episode. `success` is the agent's own verdict, never the scorer's."""

    def dump(self, memory: bool = False) -> dict[str, Any]:
        """JSON for people to read. Under `patterns` it lists `{cells: rows of label names or null, weight, ...}`.

        With `memory`, it adds all else (such as a replay buffer) that `load` needs to carry on exactly.
        """
        return {"patterns": []}

    def load(self, state: dict[str, Any]) -> None:
        """Take over what `dump` gave, with or without memory. Raises `PitwiError` if it is not valid."""


class Checker(Protocol):
    def check(self, world: WorldModel, predictor: Predictor) -> Finding:
        """Say whether the world model is sufficient for a plan (equation 6)."""


class Controller(Protocol):
    def choose(self, world: WorldModel, predictor: Predictor) -> Variables:
        """The variables to reveal next (equation 7), called after the checker asked for more.

        A variable may come again, for a second look. More than a batch may come if all are needed whatever
        the others show: their calls then run concurrently.
        """


class Planner(Protocol):
    def plan(self, world: WorldModel) -> list[str]:
        """The actions, called after the checker found the world model sufficient."""


class Crop(NamedTuple):
    """The pixels of one variable. A reader should show each `view` differently: another scale or margin."""

    pixels: Pixels
    view: int = 0


Answer = int | Floats | None
"""A reader's word on a crop: a label, a log-likelihood for each label, or `None` if it cannot tell."""


class Reader(Protocol):
    def read(self, crops: Sequence[Crop], legend: Legend, model: ModelClient) -> Sequence[Answer]:
        """Name the crops of one call. A reader with an attribute `uses_model = True` is called from threads."""


class Transcriber(Protocol):
    def transcribe(self, scene: Scene, model: ModelClient) -> Ints:
        """(variables,): every label from the whole picture. Raises `BadReply` if the model gave none."""
