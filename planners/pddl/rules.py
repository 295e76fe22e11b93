"""The rules of a PDDL problem whose initial state is partly in a picture."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pitwi.plan_words import Notation
from pitwi.planners.pddl.model import (
    Action,
    Binding,
    Fact,
    Formula,
    Junction,
    Lookup,
    Problem,
    Quantified,
    fact_text,
    formula_text,
)
from pitwi.rules import Cells, Rules
from pitwi.settings import suggest
from pitwi.task import Task

Changes = frozenset[tuple[Fact, bool]]
"""A state: the facts that actions have set. All others are as they were at the start."""

_NAME = r"[^\s(),;\[\]]++"
_STEP = re.compile(rf"\(\s*+({_NAME}[^()]*+)\)|({_NAME})\(([^()]*+)\)")  # (move a b), or move(a, b)
_STAMP = re.compile(r"^\d++(?:\.\d++)?\s*+:|\[[^\]]*+\]\s*+$|\s\(\d++\)$")  # a time, a duration or a cost
_BETWEEN = re.compile(r"[\s,.\[\]\"']|->|\b(?:then|and)\b")


class Source(NamedTuple):
    """Where the picture shows a fact."""

    variable: int
    labels: frozenset[int]
    """The labels with which it holds."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PddlTask(Task):
    problem: Problem
    """All but the facts in `sources`."""
    sources: Mapping[Fact, Source]
    """The facts that the picture decides."""


class PddlRules(Rules[Changes]):
    """Steps are ground actions, such as `(stack red blue)`.

    Attributes:
        consulted: the picture's facts that were looked up since this was last cleared.
    """

    def __init__(self, cells: Cells) -> None:
        super().__init__(cells)
        assert isinstance(cells.task, PddlTask)
        self._problem, self._sources = cells.task.problem, cells.task.sources
        self.consulted: set[Fact] = set()

    def start(self) -> Changes:
        return frozenset()

    def step(self, state: Changes, action: str) -> tuple[Changes, str]:
        problem = self._problem
        schema, binding = problem.bind(action)
        for argument, (_, kind) in zip(binding.values(), schema.parameters, strict=True):
            if argument not in problem.objects:
                return state, f"there is no object {argument}"
            if kind not in problem.domain.types[problem.objects[argument]]:
                return state, f"{argument} is of type {problem.objects[argument]}, not {kind}"
        holds = partial(self._holds, changed := dict(state))
        if not problem.evaluate(schema.precondition, binding, holds):
            return state, f"the precondition {self._culprit(schema.precondition, binding, holds)} does not hold"
        return frozenset((changed | problem.changes(schema.effects, binding, holds)).items()), ""

    def reached(self, state: Changes) -> bool:
        return bool(self._problem.evaluate(self._problem.goal, {}, partial(self._holds, dict(state))))

    def notation(self) -> Notation:
        actions = self._problem.domain.actions
        hint = f"steps are {', '.join(map(_usage, actions.values()))}"
        return Notation(hint=hint, read_line=partial(_read_line, actions), comment=";")

    def _holds(self, changed: Mapping[Fact, bool], fact: Fact) -> bool:
        if fact in changed:
            return changed[fact]
        if (source := self._sources.get(fact)) is None:
            return fact in self._problem.facts
        self.consulted.add(fact)
        return self.cells.label(source.variable) in source.labels

    def _culprit(self, formula: Formula, binding: Binding, holds: Lookup) -> str:
        """The smallest part of a false formula that is enough to make it false."""
        if isinstance(formula, Junction | Quantified) and formula[0]:
            parts = self._problem.parts(formula, binding)
            return self._culprit(*next(part for part in parts if not self._problem.evaluate(*part, holds)), holds)
        return formula_text(formula, binding)


def _read_line(actions: Mapping[str, Action], line: str) -> list[str]:
    """The steps of a line as planners write it: in brackets, as calls or as bare words, with times and costs."""
    text = _STAMP.sub("", line.lower()).strip()
    steps = [(found[1] or f"{found[2]} {found[3]}").replace(",", " ").split() for found in _STEP.finditer(text)]
    if not steps or _BETWEEN.sub("", _STEP.sub("", text)):
        words = text.replace(",", " ").rstrip(".").split()
        if not steps and words and words[0] in actions:
            steps = [words]
        elif any(name in actions for name, *_ in steps):
            label = text.partition(":")[0]
            if label == text or "(" in label:
                raise ValueError("there are other words beside its steps")
            return _read_line(actions, text[len(label) + 1 :])
        else:
            return []
    for name, *arguments in steps:
        if name not in actions:
            raise ValueError(f"{name!r:.40} is not an action; {suggest(name, list(actions))}")
        if len(arguments) != len(actions[name].parameters):
            raise ValueError(f"expected {_usage(actions[name])}, got {fact_text([name, *arguments]):.80}")
    return list(map(fact_text, steps))


def _usage(action: Action) -> str:
    return fact_text([action.name, *dict(action.parameters)])
