"""The parts of the loop, and what they say to each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints, Pixels, binary_entropy
from pitwi.task import Legend, Scene, Task
from pitwi.world import WorldModel

if TYPE_CHECKING:
    from pitwi.vlm.client import ModelClient
    from pitwi.vlm.costs import Cost

Variables = Sequence[int] | Ints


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


class Verdict(Enum):
    LOOK_MORE = "look_more"
    SUFFICIENT = "solved"
    NO_PLAN = "no_plan"
    UNCERTAIN = "uncertain"
    """The likeliest answer is riskier than was accepted, and no further look would help."""
    UNREADABLE = "unreadable"
    TIMEOUT = "timeout"
    """The planner ran out of time or memory, so it is open whether there is a plan."""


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
    candidates: Variables = ()
    """With `LOOK_MORE`: the variables worth a look, for a plugged-in controller to choose from."""
    doubtful: Variables = ()
    """With `UNCERTAIN`: the variables that most of the risk comes from, the worst first."""
    ends: tuple[int | None, int | None] = (None, None)
    """The variables of the start and the goal, where the checker has found them."""
    notes: tuple[str, ...] = ()
    """What the user should know of the answer, such as a reading that the rules have mended."""
    problem: str = ""
    """In a PDDL domain, the problem that the picture was taken to show."""


LOOK_MORE = Finding(Verdict.LOOK_MORE)


class Claim(NamedTuple):
    """That each of some variables has one of its allowed labels: what a plan needs to be true."""

    variables: Ints
    allowed: Bools
    """(variables, labels)"""

    @classmethod
    def exactly(cls, variables: Variables, labels: Sequence[int] | Ints, task: Task) -> Claim:
        """That each variable has this very label."""
        return cls(np.asarray(variables, int), np.asarray(labels, int)[:, None] == np.arange(len(task.legend)))

    def __and__(self, other: Claim) -> Claim:
        """That both claims hold."""
        variables, places = np.unique(np.concatenate([self.variables, other.variables]), return_inverse=True)
        allowed = np.ones((len(variables), self.allowed.shape[1]), bool)
        allowed[places[: len(self.variables)]] = self.allowed
        allowed[places[len(self.variables) :]] &= other.allowed
        return Claim(variables, allowed)

    def denies(self, labels: Ints) -> Bools:
        """(claimed variables,): where these labels of all variables break the claim. `UNKNOWN` breaks nothing."""
        own = labels[self.variables]
        return (own != UNKNOWN) & ~self.allowed[np.arange(len(own)), own]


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
        return np.tile(world.base_rates, (len(variables), 1))

    def beliefs(self, world: WorldModel, variables: Ints) -> Floats:
        """(variables, labels): label probabilities that also weigh each variable's own readings."""
        return world.posterior(variables, self.probabilities(world, variables))

    def expectations(self, world: WorldModel) -> Floats:
        """(variables, labels): what the patterns make of every variable without its own readings and appearance.

        The reader and the classifier of appearance are measured against these.
        """
        variables = np.arange(len(world.task))
        weights = self.beliefs(world, variables) / np.maximum(world.likelihood(variables), 1e-300)
        return weights / weights.sum(1, keepdims=True)

    def examine(self, world: WorldModel, claim: Claim) -> ClaimRisk:
        """Judge a claim. Here variables count as independent; a predictor that knows better overrides this."""
        holds = (self.beliefs(world, claim.variables) * claim.allowed).sum(1)
        return ClaimRisk(1 - float(holds.prod()), claim.variables, binary_entropy(holds))

    def likeliest(self, world: WorldModel) -> Ints:
        """(variables,): the labels of the likeliest world. Here variables count as independent."""
        return self.beliefs(world, np.arange(len(world.task))).argmax(1)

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

        A plugged-in controller may take a third argument, `candidates`: the variables that the checker would look at.
        """


class Planner(Protocol):
    def plan(self, world: WorldModel) -> list[str] | None:
        """The actions, once the world model is sufficient. If it is uncertain, the likeliest ones or `None`."""


class Parts(NamedTuple):
    """The parts for one episode. One object may play several."""

    checker: Checker
    controller: Controller
    planner: Planner


class Crop(NamedTuple):
    """The pixels of one variable. A reader should show each `view` differently: another scale or margin."""

    pixels: Pixels
    view: int = 0
    unexplained: bool = False
    """Whether its variable is among `Task.unexplained`, which only the whole picture can show."""
    question: str = ""
    """In a scene without a grid, what is asked about the picture, which `pixels` then shows whole."""
    fact: str = ""
    """The ground fact that the question stands for, such as `(on red blue)`."""
    others: tuple[Pixels, ...] = ()
    """Further pictures of that scene."""


class Guess(NamedTuple):
    """A label with the reader's own probability for it. That is not calibrated, so it is no likelihood."""

    label: int
    confidence: float


Answer = int | Guess | Floats | None
"""A label, a `Guess`, a calibrated log-likelihood for each label, or `None` if the reader cannot tell."""


class Reader(Protocol):
    def read(self, crops: Sequence[Crop], legend: Legend, model: ModelClient) -> Sequence[Answer]:
        """Name the crops of one call. A reader with an attribute `uses_model = True` is called from threads."""


class Transcriber(Protocol):
    def transcribe(self, scene: Scene, model: ModelClient) -> Ints:
        """(variables,): every label from the whole picture. Raises `BadReply` if the model gave none."""

    def estimate(self, scene: Scene) -> Cost:
        """The calls and nominal tokens that one picture is expected to take."""
