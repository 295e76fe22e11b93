"""The ground facts of one problem, as the constraints see them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pitwi.arrays import Bools

Fact = tuple[str, ...]
"""A predicate and its objects. In a constraint these are variables, such as `?x`."""


@dataclass(frozen=True, eq=False)
class FactSpace:
    """A problem's facts that are asked or can change. Everywhere else a fact is its index here."""

    facts: Sequence[Fact]
    """A task's variables come first."""
    given: Mapping[int, bool]
    """The facts that the problem states. In an example, that is all of them."""
    changing: frozenset[str]
    """The predicates that some action changes. Only they have constraints: one state says too little of the others."""
    addable: Bools
    """(facts,): whether an action can make each true."""
    relevant: Bools
    """(facts,): whether an action or the goal can read each."""
    explore: Callable[[Bools, int], Bools]
    """From a state and a limit to (states, facts): states that the actions reach. Fewer than the limit are all."""

    @property
    def shape(self) -> Hashable:
        """All but the objects' names."""
        numbers: dict[str, int] = {}
        facts = tuple((fact[0], *(numbers.setdefault(name, len(numbers)) for name in fact[1:])) for fact in self.facts)
        return facts, tuple(self.given.items()), self.addable.tobytes(), self.relevant.tobytes()

    @cached_property
    def by_predicate(self) -> dict[str, list[int]]:
        """The facts of each predicate that can change."""
        found = defaultdict(list)
        for at, fact in enumerate(self.facts):
            if fact[0] in self.changing:
                found[fact[0]].append(at)
        return dict(found)


class FactIndex:
    """Finds the instances of lifted facts among some of a space's facts."""

    def __init__(self, space: FactSpace, among: Bools) -> None:
        self.space, self.among = space, among
        self._matching: dict[tuple[str, int, str], list[int]] = defaultdict(list)
        for at in np.flatnonzero(among).tolist():
            fact = space.facts[at]
            for place, term in enumerate(fact):
                self._matching[fact[0], place, term].append(at)

    def of(self, predicate: str, place: int = 0, name: str | None = None) -> list[int]:
        """A predicate's facts: all of them, or those with an object at a place, counted from 1."""
        return self._matching.get((predicate, place, name or predicate), [])

    def instances(self, pattern: Sequence[Fact], binding: Mapping[str, str] | None = None) -> Iterator[tuple[int, ...]]:
        """The facts for each way to put different objects in place of the pattern's different variables."""
        if not pattern:
            yield ()
            return
        binding, (predicate, *variables) = binding or {}, pattern[0]
        anchor = next(((place, binding[v]) for place, v in enumerate(variables, 1) if v in binding), (0, None))
        for at in self.of(predicate, *anchor):
            inner, names = dict(binding), self.space.facts[at][1:]
            fits = all(inner.setdefault(v, name) == name for v, name in zip(variables, names, strict=True))
            if fits and len(set(inner.values())) == len(inner):
                yield from ((at, *rest) for rest in self.instances(pattern[1:], inner))
