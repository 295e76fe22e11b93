"""Weighted samples of the legal states, by a stochastic beam search with unit propagation.

The search decides one group of facts after another. Where there are more partial states than the beam holds, it keeps
the heavy ones and resamples the rest without bias (Fearnhead and Clifford, 2003). So it lists a small space exactly,
and in a large one it finds the likely states without listing the others.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pitwi.arrays import Bools, Floats, Ints
from pitwi.patterns.constraints.kinds import Ground
from pitwi.support.compiled import hot

OPEN = -1
SCALINGS, TINY = 40, 1e-6  # Sinkhorn's steps, and the least odds that it works with
MIN_WIDTH = 250  # states that give each fact's chance to within a few percent


class Particles(NamedTuple):
    states: Bools
    """(particles, facts). There are none if no legal state was found."""
    weights: Floats
    """(particles,): how many legal states each stands for, up to a common factor."""
    complete: bool
    """Every legal state is among them."""


class Sampler:
    """The legal states of one problem.

    Args:
        fixed: facts that are known.

    Attributes:
        free: (facts,) whether no constraint bears on each.
    """

    def __init__(self, facts: int, ground: Ground, fixed: Mapping[int, bool]) -> None:
        self._groups = [np.array(group) for group in ground.groups]
        known = [*fixed.items(), *((nogood[0], False) for nogood in ground.nogoods if len(nogood) == 1)]
        self._fixed = np.array(known, np.int64).reshape(-1, 2)
        decided = {fact for group in ground.groups for fact in group} | {fact for fact, _ in known}
        self._singles = np.array([fact for fact in range(facts) if fact not in decided], np.int64)
        tied = decided.union(*ground.nogoods, (fact for fact, _, _ in ground.edges))
        self.free = np.array([fact not in tied for fact in range(facts)])
        self._ends = np.full((facts, 2), -1, np.int64)
        leaving: list[list[int]] = [[] for _ in range(2 * facts)]
        for fact, tail, head in ground.edges:
            self._ends[fact] = tail, head
            leaving[tail].append(fact)
        tables = ground.groups, _inverse(ground.groups, facts), ground.nogoods, _inverse(ground.nogoods, facts), leaving
        self._overlap = max(map(len, tables[1]), default=0) + 0.5  # damps the steps that groups take together
        self._tables = [array for table in tables for array in _ragged(table)]

    @cached_property
    def prior(self) -> Particles:
        """A sample before any reading."""
        return self.sample(np.ones((len(self._ends), 2)), MIN_WIDTH, np.random.default_rng(0))

    def sample(self, guide: Floats, width: int, rng: np.random.Generator) -> Particles:
        """At most `width` different states, which the search seeks where the `guide` is high.

        Args:
            guide: (facts, 2) about how likely the readings are if each fact is false and if it is true, at most 1.
        """
        odds = guide[:, 1] / guide[:, 0]
        # Clear choices come first, so that the beam is not spent on guesses that later evidence would refute.
        groups = sorted(self._groups, key=lambda group: odds[group].sum() / odds[group].max())
        singles = self._singles[np.argsort(guide[self._singles].min(1), kind="stable")]
        choices = [*(2 * group + 1 for group in groups), *(2 * singles[:, None] + np.arange(2))]
        if width <= MIN_WIDTH:
            guide = np.stack([guide[:, 0], guide[:, 1] * self._lookahead(odds)], axis=1)
        affirmed = [group[guide[group, 0] < 1] for group in self._groups]
        uniforms = rng.random(len(choices))
        arrays = *_ragged(choices), *_ragged(affirmed), *self._tables
        rows, weights, complete = _beam(self._fixed, self._ends, guide, width, uniforms, *arrays)
        states = rows == 1
        logs = np.log(weights) - states @ np.log(guide[:, 1] / guide[:, 0])
        return Particles(states, np.exp(logs - logs.max(initial=-np.inf)), complete)

    def _lookahead(self, odds: Floats) -> Floats:
        """(facts,): about how many ways to go on each fact leaves, by Sinkhorn's scaling of the groups.

        A fact that settles two groups leaves fewer than one that settles only one. Every whole state gets the same
        product, so this changes no weight. It keeps a narrow beam from being taken over by a few states.
        """
        members, starts = self._tables[:2]
        odds, scales, sizes = np.minimum(odds, 1), np.zeros(len(odds)), np.diff(starts)
        odds[self._fixed[self._fixed[:, 1] == 0, 0]] = TINY
        for _ in range(SCALINGS if len(members) else 0):
            sums = np.add.reduceat((odds * np.exp(scales))[members], starts[:-1])
            scales -= np.bincount(members, np.repeat(np.log(sums), sizes), len(odds)) / self._overlap
        return np.exp(scales.clip(np.log(TINY), -np.log(TINY)))


def _inverse(sets: Sequence[Sequence[int]], facts: int) -> list[list[int]]:
    """For each fact, the sets that hold it."""
    holders: list[list[int]] = [[] for _ in range(facts)]
    for number, members in enumerate(sets):
        for fact in members:
            holders[fact].append(number)
    return holders


def _ragged(rows: Sequence[Sequence[int] | Ints]) -> tuple[Ints, Ints]:
    """All entries in one array, and where each row starts."""
    entries = np.array([entry for row in rows for entry in row], np.int64)
    return entries, np.cumsum([0, *map(len, rows)], dtype=np.int64)


@hot(eager=True)
def _beam(
    fixed: Ints,
    ends: Ints,
    guide: Floats,
    width: int,
    uniforms: Floats,
    choices: Ints,
    choices_at: Ints,
    affirmed: Ints,
    affirmed_at: Ints,
    groups: Ints,
    groups_at: Ints,
    in_groups: Ints,
    in_groups_at: Ints,
    nogoods: Ints,
    nogoods_at: Ints,
    in_nogoods: Ints,
    in_nogoods_at: Ints,
    leaving: Ints,
    leaving_at: Ints,
) -> tuple[Ints, Floats, bool]:
    """Returns the states, their weights under the guide, and whether none was dropped. A choice is 2 * fact + truth."""
    facts = len(guide)
    trail, nodes, visited = np.empty(facts, np.int64), np.empty(2 * facts, np.int64), np.zeros(2 * facts, np.bool_)

    def assign(row: Ints, first: int, truth: int) -> float:
        """Set a fact and all that follows. Returns their weight, or 0 if they conflict."""
        if row[first] != OPEN:
            return 1.0 if row[first] == truth else 0.0
        row[first], trail[0] = truth, first
        weight, done, length = 1.0, 0, 1
        while done < length and weight > 0:
            fact = trail[done]
            done += 1
            weight *= guide[fact, row[fact]]
            for at in range(in_groups_at[fact], in_groups_at[fact + 1]):
                left, last = 0, 0
                for place in range(groups_at[in_groups[at]], groups_at[in_groups[at] + 1]):
                    other = groups[place]
                    if row[other] == 0 or other == fact:
                        continue
                    if row[fact] == 0:
                        left, last = left + 1, other
                        if left > 1:
                            break
                    elif row[other] == 1:
                        weight = 0.0
                    else:
                        row[other], trail[length] = 0, other
                        length += 1
                if row[fact] == 0 and left == 0:
                    weight = 0.0
                elif left == 1 and row[last] == OPEN:
                    row[last], trail[length] = 1, last
                    length += 1
            if row[fact] == 0:
                continue
            for at in range(in_nogoods_at[fact], in_nogoods_at[fact + 1]):
                left, last = 0, 0
                for place in range(nogoods_at[in_nogoods[at]], nogoods_at[in_nogoods[at] + 1]):
                    if row[nogoods[place]] == 0:
                        left = 2
                        break
                    if row[nogoods[place]] == OPEN:
                        left, last = left + 1, nogoods[place]
                if left == 0:
                    weight = 0.0
                elif left == 1:
                    row[last], trail[length] = 0, last
                    length += 1
            if ends[fact, 0] >= 0:  # Is there a way from the edge's head back to its tail?
                nodes[0], visited[ends[fact, 1]] = ends[fact, 1], True
                expanded, reached = 0, 1
                while expanded < reached:
                    for at in range(leaving_at[nodes[expanded]], leaving_at[nodes[expanded] + 1]):
                        if row[leaving[at]] == 1 and not visited[ends[leaving[at], 1]]:
                            nodes[reached] = ends[leaving[at], 1]
                            visited[nodes[reached]] = True
                            reached += 1
                    expanded += 1
                if visited[ends[fact, 0]]:
                    weight = 0.0
                for at in range(reached):
                    visited[nodes[at]] = False
        return weight

    rows, weights, complete = np.full((1, facts), OPEN, np.int8), np.ones(1), True
    for entry in range(len(fixed)):
        if assign(rows[0], fixed[entry, 0], fixed[entry, 1]) == 0:
            return rows[:0], weights[:0], True
    for level in range(len(uniforms)):
        options, spin = choices_at[level + 1] - choices_at[level], int(uniforms[level] * 2**30)
        room = len(rows) * options
        parents, taken, heft = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
        children, total = 0, 0.0
        for parent in range(len(rows)):
            # Each parent's options are rotated at random. Systematic resampling could else draw the same one of each.
            spin = (spin * 48271 + 1) % (2**31 - 1)
            for turn in range(options):
                option = choices_at[level] + (turn + (spin >> 8)) % options
                chosen, value = choices[option] // 2, choices[option] % 2
                if rows[parent, chosen] == 1 - value:
                    continue
                promise = weights[parent]  # Propagation is dear, so it is left until a child has been drawn.
                if rows[parent, chosen] == OPEN:
                    promise *= guide[chosen, value]
                    for group in range(in_groups_at[chosen], in_groups_at[chosen + 1]):
                        for rival in range(affirmed_at[in_groups[group]], affirmed_at[in_groups[group] + 1]):
                            if affirmed[rival] != chosen and rows[parent, affirmed[rival]] == OPEN:
                                promise *= guide[affirmed[rival], 0]
                parents[children], taken[children], heft[children] = parent, choices[option], promise
                total += promise
                children += 1
        least = 0.0  # Lighter children are resampled, and those that are drawn get this weight.
        if children > width:
            complete, least, kept = False, total / width, 0
            while True:
                heavy, light = 0, 0.0
                for child in range(children):
                    if heft[child] >= least:
                        heavy += 1
                    else:
                        light += heft[child]
                if heavy <= kept or heavy >= width:
                    break
                least, kept = light / (width - heavy), heavy
        before, earlier, size, due = rows, weights, 0, uniforms[level] * least
        rows, weights = np.empty((min(children, width), facts), np.int8), np.empty(min(children, width))
        for child in range(children):
            if heft[child] < least:
                due -= heft[child]
                if due >= 0:
                    continue
                due += least
            if size < len(rows):
                row, origin = rows[size], before[parents[child]]
                for column in range(facts):
                    row[column] = origin[column]
                factor = assign(row, taken[child] // 2, taken[child] % 2)
                weights[size] = earlier[parents[child]] * factor * max(least / heft[child], 1.0) / total
                size += weights[size] > 0
        rows, weights = rows[:size], weights[:size]
    return rows, weights, complete
