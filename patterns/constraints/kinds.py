"""The kinds of constraint. None names an object, so each carries over to problems of any size."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from pitwi.arrays import Bools
from pitwi.patterns.constraints.space import Fact, FactIndex, FactSpace

EACH, ANY = "?x", "*"
Kind = Literal["only_if_added", "exactly_one", "no_cycle", "never"]


class Constraint(NamedTuple):
    """What holds in every legal state.

    - `only_if_added`: facts of the predicate hold only where some action could make them true.
    - `exactly_one`: for each object in place of `?x`, exactly one of the facts holds, with any objects for `*`.
    - `no_cycle`: facts of the binary predicate form no cycle.
    - `never`: the facts never hold together, where different variables are different objects.
    """

    kind: Kind
    facts: tuple[Fact, ...]

    @property
    def texts(self) -> list[str]:
        return [f"({' '.join(fact)})" for fact in self.facts]

    def in_words(self) -> str:
        facts = ", ".join(self.texts)
        if self.kind == "exactly_one":
            return f"for each {EACH}, " * (EACH in facts) + f"exactly one of these holds: {facts}"
        if self.kind == "never":
            return f"these never hold together: {facts}" if len(self.facts) > 1 else f"{facts} never holds"
        return f"{facts} " + ("forms no cycle" if self.kind == "no_cycle" else "holds only where an action can add it")


class Ground(NamedTuple):
    """Constraints on the facts of one problem."""

    groups: Sequence[Sequence[int]] = ()
    """Of each, exactly one fact holds."""
    nogoods: Sequence[Sequence[int]] = ()
    """Of each, not all facts hold."""
    edges: Sequence[tuple[int, int, int]] = ()
    """Facts, each with the nodes that it leads from and to. Those that hold form no cycle."""

    @classmethod
    def join(cls, parts: Iterable["Ground"]) -> "Ground":
        parts = list(parts)
        return cls(*([entry for part in parts for entry in part[field]] for field in range(3)))  # type: ignore[arg-type]

    def holds(self, states: Bools) -> bool:
        """Whether all of these (states, facts) are legal."""
        if not all((states[:, group].sum(1) == 1).all() for group in self.groups):
            return False
        if self.nogoods and np.bitwise_and.reduce(np.packbits(states.T, axis=1)[self.nogoods], axis=1).any():
            return False
        if not self.edges:
            return True
        facts, tails, heads = np.array(self.edges).T
        chained = states[:, facts]
        while chained.any():  # An edge that no other leads to is on no cycle.
            entered = np.zeros((len(states), max(tails.max(), heads.max()) + 1), bool)
            rows, edges = np.nonzero(chained)
            entered[rows, heads[edges]] = True
            chained, before = chained & entered[:, tails], chained
            if (chained == before).all():
                return False
        return True


def possible_facts(space: FactSpace, constraints: Iterable[Constraint]) -> FactIndex:
    """The facts that can change, less those that `only_if_added` rules out."""
    bounded = {constraint.facts[0][0] for constraint in constraints if constraint.kind == "only_if_added"}
    among = np.zeros(len(space.facts), bool)
    for predicate, facts in space.by_predicate.items():
        among[facts] = space.addable[facts] if predicate in bounded else True
    return FactIndex(space, among)


def ground(constraint: Constraint, index: FactIndex) -> Ground:
    """A constraint's instances among the possible facts."""
    space, predicate = index.space, constraint.facts[0][0]
    if constraint.kind == "only_if_added":
        return Ground(nogoods=[[at] for at in space.by_predicate.get(predicate, ()) if not space.addable[at]])
    if constraint.kind == "exactly_one":
        return Ground(groups=list(groups(constraint.facts, index).values()))
    if constraint.kind == "no_cycle":
        ends = {at: space.facts[at][1:] for at in index.of(predicate)}
        names = sorted({name for pair in ends.values() for name in pair})
        first = 2 * space.by_predicate[predicate][0] if ends else 0  # so that no two predicates share a node
        nodes = {name: first + number for number, name in enumerate(names)}
        return Ground(edges=[(at, nodes[tail], nodes[head]) for at, (tail, head) in ends.items()])
    return Ground(nogoods=sorted(map(list, {tuple(sorted(facts)) for facts in index.instances(constraint.facts)})))


def groups(parts: Iterable[Fact], index: FactIndex) -> dict[str, list[int]]:
    """The facts that `exactly_one` counts, for each object in place of `?x`."""
    found: dict[str, dict[int, None]] = defaultdict(dict)
    for name, at in (member for part in parts for member in _members(part, index)):
        found[name][at] = None
    return {name: list(facts) for name, facts in found.items()}


def _members(part: Fact, index: FactIndex) -> Iterator[tuple[str, int]]:
    for at in index.of(part[0]):
        yield index.space.facts[at][part.index(EACH)] if EACH in part else "", at
