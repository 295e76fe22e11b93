"""An ensemble of libraries, weighed by how well each has predicted readings before they were made."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.errors import PitwiError
from pitwi.patterns.steering import SteeringPredictor, reveal_order
from pitwi.protocols import Library, Predictor
from pitwi.settings import Settings
from pitwi.task import Task
from pitwi.world import WorldModel

MAX_DEFICIT = 40.0  # nats that a member can lag the best, so that it catches up soon when the world changes
MAX_LOSS = 4.0  # nats that a member can lose in one episode, so that a trial lasts ten
MIN_WEIGHT = 0.01  # A lighter member is not consulted, and its looks to learn from are not taken.
MIN_CHANCE = 0.01  # A reading that is less expected counts as this, since it may be a misread.
MAX_STEPS = 48  # in which an episode is replayed for scoring, which bounds the time


class _Stored(Settings, extra="allow"):
    deficits: dict[str, Annotated[float, Field(ge=0, le=2 * MAX_DEFICIT)]] = Field(default_factory=dict)
    members: dict[str, dict[str, Any]] = Field(default_factory=dict)


class EnsembleLibrary(Library):
    """Bayesian model averaging: a member's weight is exp(-deficit), the nats by which its predictions lag the best.

    A member that has all the weight plays the episode alone, so it may impute and ask for looks. Members that share
    the weight only steer. One that has nothing to say yet gives the plain `Predictor`, and keeps its standing.

    Args:
        members: the first starts ahead, since it needs a trial with its own lessons before it can predict.
        ignored: labels that are not scored, since they only cover what the patterns are about.
    """

    def __init__(self, members: Mapping[str, Library], ignored: Collection[int] = ()) -> None:
        self.members, self._ignored = dict(members), list(ignored)
        self.deficits = {name: MAX_DEFICIT if index else 0.0 for index, name in enumerate(members)}

    def prepare(self, rng: np.random.Generator) -> None:
        for member in self.members.values():
            member.prepare(rng)

    def predictor(self, task: Task) -> Predictor:
        active = self._active(task)
        if not active:
            return Predictor()
        weights = np.exp([-self.deficits[name] for name in active])
        pool = [(w, each) for w, each in zip(weights / weights.sum(), active.values(), strict=True) if w >= MIN_WEIGHT]
        return pool[0][1] if len(pool) == 1 else _Pool(pool)

    def observe(self, world: WorldModel, predictor: Predictor) -> None:
        if len(active := self._active(world.task)) > 1:
            losses = _log_losses(world, list(active.values()), self._ignored)
            before = np.array([self.deficits[name] for name in active])
            after = before + np.minimum(losses - losses.min(), MAX_LOSS)
            # The best of them stands where the best stood, so a silent member keeps its lead.
            after = before.min() + np.minimum(after - after.min(), MAX_DEFICIT)
            self.deficits |= zip(active, after.tolist(), strict=True)
        for member in self.members.values():
            member.observe(world, member.predictor(world.task))

    def learn(self, world: WorldModel, predictor: Predictor, rng: np.random.Generator, success: bool) -> None:
        for member in self.members.values():
            member.learn(world, member.predictor(world.task), rng, success)

    def dump(self, memory: bool = False) -> dict[str, Any]:
        """The first member's keys stand at the top, so that a library of that member alone can be loaded."""
        (_, first), *others = ((name, member.dump(memory)) for name, member in self.members.items())
        return {**first, "deficits": dict(self.deficits), "members": dict(others)}

    def load(self, state: dict[str, Any]) -> None:
        stored, (first, *others) = _Stored.parse(state), self.members
        if unknown := (stored.members.keys() - others) | (stored.deficits.keys() - self.members):
            raise PitwiError(f"{min(unknown)!r} is not a member of this ensemble")
        self.deficits |= stored.deficits
        for name, own in {first: stored.model_extra or {}, **stored.members}.items():
            self.members[name].load(own)

    def _active(self, task: Task) -> dict[str, Predictor]:
        predictors = {name: member.predictor(task) for name, member in self.members.items()}
        return {name: predictor for name, predictor in predictors.items() if type(predictor) is not Predictor}


class _Pool(SteeringPredictor):
    """The weighted mean of some predictors."""

    def __init__(self, members: Sequence[tuple[float, Predictor]]) -> None:
        self._members = members

    def probabilities(self, world: WorldModel, variables: Ints) -> Floats:
        pooled = np.sum([weight * member.probabilities(world, variables) for weight, member in self._members], axis=0)
        return pooled / pooled.sum(1, keepdims=True)


def _log_losses(world: WorldModel, predictors: Sequence[Predictor], ignored: list[int]) -> Floats:
    """(predictors,): the nats that each loses on an episode's labels, each predicted from those revealed before.

    Imputed labels count last. A predictor that imputes is read only where it is unsure, so the readings alone would
    hide all that it knows. Spot checks keep its imputations true.
    """
    past, losses, labels = WorldModel(world.task), np.zeros(len(predictors)), world.labels
    order = reveal_order(world)
    order = order[past.revealed[order] == UNKNOWN]
    for variables in filter(len, [*np.array_split(order, MAX_STEPS), np.flatnonzero(labels != world.revealed)]):
        scored = variables[~np.isin(labels[variables], ignored)]
        tables = np.array([each.probabilities(past, scored) for each in predictors])
        chances = tables[:, np.arange(len(scored)), labels[scored]] / np.delete(tables, ignored, 2).sum(2)
        losses -= np.log(np.maximum(chances, MIN_CHANCE)).sum(1)
        past.settle(dict(zip(variables.tolist(), labels[variables].tolist(), strict=True)))
    return losses
