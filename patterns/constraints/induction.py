"""Induce constraints from example states and the states that the actions reach from them."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations, permutations, product
from math import prod
from operator import and_

import numpy as np

from pitwi.arrays import Bools
from pitwi.patterns.constraints.kinds import ANY, EACH, Constraint, ground, groups, possible_facts
from pitwi.patterns.constraints.space import Fact, FactIndex, FactSpace

STATES, MIN_STATES = 1200, 50  # states explored in all, and from each example: a few tenths of a second
MAX_PARTS = 4  # lifted facts that one `exactly_one` counts
VARIABLES = {1: 4, 2: 4, 3: 4, 4: 3}  # The most variables of a `never` of so many facts. More would take seconds.
MAX_CANDIDATES = 4000  # of one size; a domain with more gets no constraints of that size or beyond
MIN_EXPECTED = 20  # Facts never seen together count only if chance would have joined them so often in the sample.
_NAMES = ("?a", "?b", "?c", "?d")

Pattern = tuple[Fact, ...]


class _Sample:
    """The states reached from one example."""

    index: FactIndex

    def __init__(self, space: FactSpace, most: int) -> None:
        self.space = space
        self.states: Bools = space.explore(np.array([space.given[at] for at in range(len(space.facts))]), most)
        self.complete = len(self.states) < most
        self.shares: list[float] = self.states.mean(0).tolist()
        self.bits = [int.from_bytes(row.tobytes()) for row in np.packbits(self.states.T, axis=1)]


def induce(examples: Sequence[FactSpace]) -> list[Constraint]:
    """The constraints that every reached state obeys, and that could have been seen to fail. The surest come first."""
    samples = [_Sample(space, max(STATES // len(examples), MIN_STATES)) for space in examples]
    arities = {fact[0]: len(fact) - 1 for space in examples for fact in space.facts if fact[0] in space.changing}
    found = list(_only_if_added(samples, arities))
    for sample in samples:
        sample.index = possible_facts(sample.space, found)
    found += [*_exactly_one(samples, arities, per_object=True), *_no_cycle(samples, arities)]
    found += _exactly_one(samples, arities, per_object=False)
    return found + [each for each in _never(samples, arities) if not _follows(each, found, samples)]


def _only_if_added(samples: Sequence[_Sample], arities: dict[str, int]) -> Iterator[Constraint]:
    for predicate, arity in arities.items():
        facts = [(sample, at) for sample in samples for at in sample.space.by_predicate.get(predicate, ())]
        barren = [sample.bits[at] for sample, at in facts if not sample.space.addable[at]]
        if 0 < len(barren) < len(facts) and not any(barren):
            yield Constraint("only_if_added", ((predicate, *[ANY] * arity),))


def _exactly_one(samples: Sequence[_Sample], arities: dict[str, int], per_object: bool) -> Iterator[Constraint]:
    """Add parts for as long as at most one of their facts holds, until exactly one does."""
    parts = [
        (predicate, *(EACH if at == place else ANY for at in range(arity)))
        for predicate, arity in arities.items()
        for place in (range(arity) if per_object else [None])
    ]
    owners = {part: {(s, name) for s in samples for name in groups([part], s.index)} for part in parts}

    def grow(family: Pattern, first: int) -> Iterator[Constraint]:
        for at, part in enumerate(parts[first:], first):
            if family and not any(owners[part] & owners[other] for other in family):
                continue
            counted = [s.states[:, group] for s in samples for group in groups((*family, part), s.index).values()]
            counts = np.concatenate([states.sum(1) for states in counted] or [[2]])
            if counts.max() > 1 or not any(s.bits[fact] for s in samples for fact in s.index.of(part[0])):
                continue
            if counts.min() == 1:
                if any((states != states[0]).any() for states in counted):  # What never moves may be an accident.
                    yield Constraint("exactly_one", (*family, part))
            elif len(family) + 1 < MAX_PARTS:
                yield from grow((*family, part), at + 1)

    return grow((), 0)


def _no_cycle(samples: Sequence[_Sample], arities: dict[str, int]) -> Iterator[Constraint]:
    for predicate in (name for name, arity in arities.items() if arity == 2):
        constraint = Constraint("no_cycle", ((predicate, ANY, ANY),))
        both_ways = [(predicate, "?a", "?b"), (predicate, "?b", "?a")]
        tested = any(s.bits[there] and s.bits[back] for s in samples for there, back in s.index.instances(both_ways))
        if tested and all(ground(constraint, sample.index).holds(sample.states) for sample in samples):
            yield constraint


def _never(samples: Sequence[_Sample], arities: dict[str, int]) -> Iterator[Constraint]:
    """The smallest sets of facts that never hold together. Each is one fact more than a set that was seen."""
    added = {s.space.facts[at][0] for s in samples for at in np.flatnonzero(s.space.addable).tolist()}
    occurring = {s.space.facts[at][0] for s in samples for at, bits in enumerate(s.bits) if bits}
    lifted = [(p, *terms) for p in arities if p in added & occurring for terms in product(_NAMES, repeat=arities[p])]
    seen: list[Pattern] = [()]
    unseen: set[Pattern] = set()
    for size, most in VARIABLES.items():
        grown = (
            (*pattern, fact)
            for pattern in seen
            for fact in lifted
            if fact not in pattern and _is_wanted(pattern, fact, most)
        )
        candidates: set[Pattern] = set()
        for pattern in grown:
            candidates.add(_canonical(pattern))
            if len(candidates) > MAX_CANDIDATES:
                return
        seen = []
        for pattern in sorted(candidates):
            if any(_canonical(fewer) in unseen for n in range(1, size) for fewer in combinations(pattern, n)):
                continue
            if (evidence := _evidence(_joined(pattern), samples)) is None:
                seen.append(pattern)
                continue
            unseen.add(pattern)
            if evidence >= MIN_EXPECTED:
                yield Constraint("never", pattern)


def _is_wanted(pattern: Pattern, fact: Fact, most: int) -> bool:
    """Whether a fact may extend a pattern: with the next free variables, and beyond a pair only if all are linked."""
    before = {term for each in pattern for term in each[1:]}
    after = before.union(fact[1:])
    if len(after) > most or after != set(_NAMES[: len(after)]):
        return False
    return len(pattern) < 2 or len(_joined((*pattern, fact), linked_only=True)) > len(pattern)


def _joined(pattern: Pattern, linked_only: bool = False) -> list[Fact]:
    """The facts in an order in which each shares a variable with an earlier one, and then any others."""
    order = list(pattern[:1])
    for fact in order:
        order += [other for other in pattern if other not in order and set(fact[1:]) & set(other[1:])]
    return order if linked_only else order + [fact for fact in pattern if fact not in order]


def _canonical(pattern: Pattern) -> Pattern:
    """The same for all patterns that differ only in their order and the names of their variables."""
    variables = sorted({term for fact in pattern for term in fact[1:]})
    renamings = (dict(zip(order, _NAMES, strict=False)) for order in permutations(variables))
    return min(tuple(sorted((fact[0], *map(names.__getitem__, fact[1:])) for fact in pattern)) for names in renamings)


def _evidence(pattern: Sequence[Fact], samples: Sequence[_Sample]) -> float | None:
    """How often the facts would have held together by chance, or `None` if they ever did."""
    expected = 0.0
    for sample in samples:
        for facts in sample.index.instances(pattern):
            if reduce(and_, (sample.bits[at] for at in facts)):
                return None
            chance = (
                prod(sample.shares[at] for at in facts) if len(facts) > 1 else 1 / len(sample.index.of(pattern[0][0]))
            )
            expected += MIN_EXPECTED if sample.complete and chance else chance * len(sample.states)
    return expected


def _follows(never: Constraint, others: Sequence[Constraint], samples: Sequence[_Sample]) -> bool:
    """Whether one of the other constraints already rules these facts out."""
    index, facts = next((s.index, facts) for s in samples for facts in s.index.instances(_joined(never.facts)))
    state = np.zeros((1, len(index.among)), bool)
    state[0, list(facts)] = True
    grounds = [ground(other, index) for other in others]
    twice = any(state[0, group].sum() > 1 for each in grounds for group in each.groups)
    return twice or not all(each.holds(state) for each in grounds if each.edges)
