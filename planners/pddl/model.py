"""PDDL domains and problems, the truth of their formulas, and their text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

Fact = tuple[str, ...]
"""A predicate and its objects. In a formula these may be variables, which begin with `?`."""
Parameters = tuple[tuple[str, str], ...]
"""Variables with their types."""
Binding = Mapping[str, str]
Lookup = Callable[[Fact], bool | None]
"""Whether a fact holds, or `None` to leave it open."""


class Literal(NamedTuple):
    fact: Fact
    positive: bool


class Junction(NamedTuple):
    conjunctive: bool
    parts: tuple[Formula, ...]


class Quantified(NamedTuple):
    universal: bool
    parameters: Parameters
    body: Formula


Formula = bool | Literal | Junction | Quantified
"""A condition in negation normal form."""


class Effect(NamedTuple):
    """For each binding of the parameters under which the condition holds, the literal becomes true."""

    parameters: Parameters
    condition: Formula
    literal: Literal


class Action(NamedTuple):
    name: str
    parameters: Parameters
    precondition: Formula
    effects: tuple[Effect, ...]


@dataclass(frozen=True, eq=False)
class PddlDomain:
    name: str
    source: str
    """The file's text."""
    types: Mapping[str, frozenset[str]]
    """Each type with itself and all its supertypes."""
    constants: Mapping[str, str]
    predicates: Mapping[str, tuple[frozenset[str], ...]]
    """The types that each argument may have."""
    actions: Mapping[str, Action]
    has_costs: bool

    @cached_property
    def changing(self) -> frozenset[str]:
        """The predicates that some action adds or deletes."""
        return frozenset(effect.literal.fact[0] for action in self.actions.values() for effect in action.effects)


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    domain: PddlDomain
    objects: Mapping[str, str]
    """The type of each object, the domain's constants included."""
    facts: frozenset[Fact]
    goal: Formula
    numbers: Sequence[str] = ()
    """The values of the functions that actions take their costs from, as PDDL."""
    minimises_cost: bool = False

    @cached_property
    def members(self) -> dict[str, list[str]]:
        """The objects of each type."""
        types = self.domain.types
        return {kind: [name for name, own in self.objects.items() if kind in types[own]] for kind in types}

    def ground_facts(self, predicate: str) -> Iterator[Fact]:
        """Every fact of a predicate that the objects' types allow."""
        return product([predicate], *self.arguments(predicate))

    def arguments(self, predicate: str) -> list[list[str]]:
        """The objects that may stand at each place of a predicate."""
        types, places = self.domain.types, self.domain.predicates[predicate]
        return [[name for name, own in self.objects.items() if allowed & types[own]] for allowed in places]

    def bindings(self, parameters: Parameters, outer: Binding) -> Iterator[Binding]:
        """Every way to extend a binding to these parameters."""
        for objects in product(*(self.members[kind] for _, kind in parameters)):
            yield {**outer, **{variable: name for (variable, _), name in zip(parameters, objects, strict=True)}}

    def evaluate(self, formula: Formula, binding: Binding, holds: Lookup) -> Formula:
        """A formula's truth or, where `holds` leaves facts open, the ground formula that remains.

        Facts are looked up from left to right, and only until the answer is clear.
        """
        if isinstance(formula, Literal):
            fact = bound(formula.fact, binding)
            truth = fact[1] == fact[2] if fact[0] == "=" else holds(fact)
            return Literal(fact, formula.positive) if truth is None else truth == formula.positive
        if isinstance(formula, bool):
            return formula
        conjunctive = formula[0]
        remaining: list[Formula] = []
        for part, inner in self.parts(formula, binding):
            value = self.evaluate(part, inner, holds)
            if value is (not conjunctive):
                return value
            if isinstance(value, Junction) and value.conjunctive == conjunctive:
                remaining += value.parts
            elif value is not conjunctive:
                remaining.append(value)
        return Junction(conjunctive, tuple(remaining)) if len(remaining) > 1 else (*remaining, conjunctive)[0]

    def parts(self, formula: Junction | Quantified, binding: Binding) -> Iterator[tuple[Formula, Binding]]:
        """The parts of a junction, or the instances of a quantified formula."""
        if isinstance(formula, Junction):
            return ((part, binding) for part in formula.parts)
        return ((formula.body, inner) for inner in self.bindings(formula.parameters, binding))

    def changes(self, effects: Iterable[Effect], binding: Binding, holds: Lookup) -> dict[Fact, bool]:
        """What effects make true or false. A fact that is both added and deleted becomes true."""
        changed: dict[Fact, bool] = {}
        for parameters, condition, (fact, positive) in effects:
            for inner in self.bindings(parameters, binding) if parameters else (binding,):
                if self.evaluate(condition, inner, holds):
                    ground = bound(fact, inner)
                    changed[ground] = positive or changed.get(ground, False)
        return changed

    def bind(self, step: str) -> tuple[Action, Binding]:
        """The action of a step such as `(stack red blue)`, and its parameters' objects."""
        name, *arguments = step[1:-1].split()
        action = self.domain.actions[name]
        return action, dict(zip(dict(action.parameters), arguments, strict=True))

    def as_pddl(self) -> str:
        """The text of a problem file."""
        own = [(name, kind) for name, kind in self.objects.items() if name not in self.domain.constants]
        sections = {
            "objects": _typed_list(own),
            "init": [*map(fact_text, sorted(self.facts)), *self.numbers],
            "goal": [formula_text(self.goal, {})],
        }
        lines = [f"(define (problem {self.name})", f"  (:domain {self.domain.name})"]
        lines += ["\n    ".join([f"  (:{name}", *entries]) + ")" for name, entries in sections.items()]
        return "\n".join(lines + ["  (:metric minimize (total-cost))"] * self.minimises_cost) + ")\n"


def bound(fact: Fact, binding: Binding) -> Fact:
    """The fact with objects in place of its variables."""
    return tuple([binding.get(term, term) for term in fact]) if binding else fact


def updated(facts: frozenset[Fact], changes: Mapping[Fact, bool]) -> frozenset[Fact]:
    return facts.difference(changes).union(fact for fact, holds in changes.items() if holds)


def facts_in(formula: Formula) -> Iterator[Fact]:
    if isinstance(formula, Literal):
        yield formula.fact
    elif not isinstance(formula, bool):
        for part in formula.parts if isinstance(formula, Junction) else (formula.body,):
            yield from facts_in(part)


def fact_text(fact: Sequence[str]) -> str:
    return f"({' '.join(fact)})"


def formula_text(formula: Formula, binding: Binding) -> str:
    if isinstance(formula, bool):
        return "(and)" if formula else "(or)"
    if isinstance(formula, Literal):
        text = fact_text(bound(formula.fact, binding))
        return text if formula.positive else f"(not {text})"
    if isinstance(formula, Junction):
        return fact_text(["and" if formula.conjunctive else "or", *(formula_text(p, binding) for p in formula.parts)])
    quantifier = "forall" if formula.universal else "exists"
    return fact_text([quantifier, fact_text(_typed_list(formula.parameters)), formula_text(formula.body, binding)])


def _typed_list(names: Iterable[tuple[str, str]]) -> list[str]:
    """Names with their types. Those without one come last, since they would take that of the next name."""
    ordered = sorted(names, key=lambda pair: pair[1] == "object")
    return [name if kind == "object" else f"{name} - {kind}" for name, kind in ordered]
