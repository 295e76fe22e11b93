"""The ground actions of a problem: what they can read and add, and the states that they reach."""

import random
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from pitwi.errors import PitwiError
from pitwi.planners.pddl.model import (
    Action,
    Binding,
    Effect,
    Fact,
    Formula,
    Junction,
    Literal,
    Problem,
    bound,
    facts_in,
    updated,
)

MAX_BINDINGS = 300_000  # partial ones included: a few seconds


class GroundAction(NamedTuple):
    precondition: Formula
    effects: list[Effect]


class Grounding:
    """All that the problem's fixed facts do not rule out.

    Args:
        unknown: the predicates whose facts the problem does not give.
    """

    def __init__(self, problem: Problem, unknown: Collection[str] = ()) -> None:
        self.problem, self._open = problem, problem.domain.changing | set(unknown)
        self._tried = 0
        self.actions = [ground for action in problem.domain.actions.values() for ground in self._ground(action)]

    @cached_property
    def readable(self) -> set[Fact]:
        """The facts that an action's conditions can read."""
        conditions = [action.precondition for action in self.actions]
        conditions += [effect.condition for action in self.actions for effect in action.effects]
        return {fact for condition in conditions for fact in facts_in(condition)}

    @cached_property
    def addable(self) -> set[Fact]:
        """The facts that an action can make true."""
        return {effect.literal.fact for action in self.actions for effect in action.effects if effect.literal.positive}

    def fixed(self, fact: Fact) -> bool | None:
        """The truth of a fact that is given and never changes, and `None` for any other."""
        return None if fact[0] in self._open else fact in self.problem.facts

    def explore(self, start: frozenset[Fact], most: int) -> list[frozenset[Fact]]:
        """States that the actions reach, by a random depth-first walk. If there are fewer than `most`, it finds all."""
        rng, problem = random.Random(0), self.problem

        def successors(state: frozenset[Fact]) -> Iterator[frozenset[Fact]]:
            untried = self.actions.copy()
            while untried:
                at = rng.randrange(len(untried))
                untried[at], untried[-1] = untried[-1], untried[at]
                precondition, effects = untried.pop()
                if problem.evaluate(precondition, {}, state.__contains__):
                    yield updated(state, problem.changes(effects, {}, state.__contains__))

        seen, path = {start: None}, [successors(start)]
        while path and len(seen) < most:
            if (state := next((state for state in path[-1] if state not in seen), None)) is None:
                path.pop()
            else:
                seen[state] = None
                path.append(successors(state))
        return list(seen)

    def _ground(self, action: Action) -> Iterator[GroundAction]:
        problem = self.problem
        for binding in self._bindings(action, {}):
            if (precondition := problem.evaluate(action.precondition, binding, self.fixed)) is not False:
                effects = [
                    Effect((), condition, Literal(bound(effect.literal.fact, inner), effect.literal.positive))
                    for effect in action.effects
                    for inner in problem.bindings(effect.parameters, binding)
                    if (condition := problem.evaluate(effect.condition, inner, self.fixed)) is not False
                ]
                yield GroundAction(precondition, effects)

    def _bindings(self, action: Action, binding: Binding) -> Iterator[Binding]:
        """Bind one parameter after another, and stop wherever a fixed fact already breaks the precondition."""
        if len(binding) == len(action.parameters):
            yield binding
            return
        variable, kind = action.parameters[len(binding)]
        unbound = dict(action.parameters[len(binding) + 1 :])
        whole = action.precondition
        tests = [
            part
            for part in (whole.parts if isinstance(whole, Junction) and whole.conjunctive else (whole,))
            if isinstance(part, Literal) and part.fact[0] not in self._open and unbound.keys().isdisjoint(part.fact)
        ]
        for name in self.problem.members[kind]:
            self._tried += 1
            if self._tried > MAX_BINDINGS:
                raise PitwiError(f"the problem {self.problem.name} has over {MAX_BINDINGS:,} ground actions to try")
            inner = {**binding, variable: name}
            if all(self.problem.evaluate(test, inner, self.fixed) for test in tests):
                yield from self._bindings(action, inner)
