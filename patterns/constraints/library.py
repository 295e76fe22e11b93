"""The pattern library of a scene without a grid: induced constraints, and the reader's error rates."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from pitwi.errors import PitwiError
from pitwi.patterns.constraints.error_rates import ErrorRates
from pitwi.patterns.constraints.induction import induce
from pitwi.patterns.constraints.kinds import Constraint, Ground, Kind, ground, possible_facts
from pitwi.patterns.constraints.posterior import StatePosterior
from pitwi.patterns.constraints.sampler import Sampler
from pitwi.patterns.constraints.space import FactSpace
from pitwi.protocols import Library, Predictor
from pitwi.settings import Settings
from pitwi.task import Task
from pitwi.world import WorldModel

KEPT_SHAPES = 8  # Problems that differ only in their objects' names share their legal states.
TRIAL_STATES = 120  # states of a new problem on which the constraints are tried


class ConstraintSettings(Settings):
    """The keys `predictor.*` of a domain file with `questions`."""

    error_rate: float = Field(0.05, ge=1e-6, lt=0.5)
    """The share of wrong answers that is expected of a reader until it has a record."""


class Examples(NamedTuple):
    """What a domain gives to induce constraints from."""

    digest: str
    """Of the rules and the examples. Constraints that were induced from others are not taken over."""
    arities: Mapping[str, int]
    spaces: Callable[[], Sequence[FactSpace]]


class _Pattern(Settings):
    kind: Kind
    facts: list[Annotated[str, Field(pattern=r"^\(\s*[^()\s][^()]*\)$")]] = Field(min_length=1, max_length=8)
    meaning: str = ""


class _Counts(Settings):
    wrong: NonNegativeFloat
    answers: NonNegativeFloat

    @model_validator(mode="after")
    def _at_most_all(self) -> Self:
        if self.wrong > self.answers:
            raise ValueError("expected no more wrong answers than answers")
        return self


class _Record(Settings):
    if_false: _Counts
    if_true: _Counts


class _Stored(Settings):
    induced_from: str = ""
    patterns: list[_Pattern] = Field(max_length=1000)
    errors: dict[str, _Record] = Field(default_factory=dict)


class ConstraintLibrary(Library):
    """Constraints are induced once, from the examples. The error rates follow every episode.

    Args:
        space_of: the facts of a task.
        imputes: whether facts that were not asked may count as known.
    """

    def __init__(
        self, examples: Examples, space_of: Callable[[Task], FactSpace], settings: ConstraintSettings, imputes: bool
    ) -> None:
        self._examples, self._space_of, self._imputes = examples, space_of, imputes
        self._constraints: list[Constraint] | None = None
        self._samplers: dict[Hashable, Sampler] = {}
        self.rates = ErrorRates(settings.error_rate)

    @property
    def constraints(self) -> list[Constraint]:
        if self._constraints is None:
            self._constraints = induce(self._examples.spaces())
        return self._constraints

    def predictor(self, task: Task) -> Predictor:
        space = self._space_of(task)
        sampler = self._samplers.pop(shape := space.shape, None) or carry_over(self.constraints, space)
        self._samplers = dict([*self._samplers.items(), (shape, sampler)][-KEPT_SHAPES:])
        return StatePosterior(space, len(task), sampler, self.rates, self._imputes)

    def observe(self, world: WorldModel, predictor: Predictor) -> None:
        assert isinstance(predictor, StatePosterior)
        self.rates.add(predictor.predicates, predictor.error_counts(world))

    def dump(self, memory: bool = False) -> dict[str, Any]:
        def record(counts: list[list[float]]) -> dict[str, Any]:
            rows = (dict(zip(_Counts.model_fields, row, strict=True)) for row in counts)
            return dict(zip(_Record.model_fields, rows, strict=True))

        return {
            "induced_from": self._examples.digest,
            "patterns": [{"meaning": c.in_words(), "kind": c.kind, "facts": c.texts} for c in self.constraints],
            "errors": {name: record((c if memory else c.round(3)).tolist()) for name, c in self.rates.counts.items()},
        }

    def load(self, state: dict[str, Any]) -> None:
        stored = _Stored.parse(state)
        if stored.induced_from == self._examples.digest:
            self._constraints = [self._constraint(number, pattern) for number, pattern in enumerate(stored.patterns)]
        self._samplers = {}
        self.rates.counts = {
            name: np.array([[counts.wrong, counts.answers] for counts in (record.if_false, record.if_true)])
            for name, record in stored.errors.items()
        }

    def _constraint(self, number: int, pattern: _Pattern) -> Constraint:
        facts = tuple(tuple(text[1:-1].lower().split()) for text in pattern.facts)
        for text, (predicate, *terms) in zip(pattern.facts, facts, strict=True):
            if self._examples.arities.get(predicate) != len(terms) or (pattern.kind == "no_cycle" and len(terms) != 2):
                raise PitwiError(f"patterns.{number}: {text} does not fit the predicates of the rules")
        return Constraint(pattern.kind, facts)


def carry_over(constraints: Sequence[Constraint], space: FactSpace) -> Sampler:
    """The legal states of a new problem.

    What held in a small example may not hold here. So a constraint is dropped if it leaves no state that agrees with
    the problem's own facts, or if the actions break it on a walk from a legal state.
    """

    def sampler(kept: Sequence[Ground]) -> Sampler:
        whole = Ground.join(kept)
        tied = {fact for facts in (*whole.groups, *whole.nogoods) for fact in facts}
        idle = {fact: False for fact in np.flatnonzero(~space.relevant).tolist() if fact not in tied}
        return Sampler(len(space.facts), whole, idle | dict(space.given))

    index = possible_facts(space, constraints)
    kept = grounds = [ground(constraint, index) for constraint in constraints]
    if not len((legal := sampler(kept)).prior.states):
        kept = []
        for each in grounds:
            kept += [each] if len(sampler([*kept, each]).prior.states) else []
        legal = sampler(kept)
    states = legal.prior.states
    reached = space.explore(states[len(states) // 2], TRIAL_STATES) if kept else states
    sound = [each for each in kept if each.holds(reached)]
    return legal if len(sound) == len(kept) else sampler(sound)
