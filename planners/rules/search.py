"""Shortest plans for any `Rules`: A* over optimistic guesses for the cells that are not yet read."""

from collections.abc import Hashable
from functools import cache
from heapq import heappop, heappush
from itertools import count
from math import inf, log
from typing import Any, NamedTuple

import numpy as np

from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.beliefs import Beliefs, NeedLooks
from pitwi.errors import PitwiError
from pitwi.planners.rules.transitions import GOAL, Conditions, TooManyGuesses, Transition, Transitions
from pitwi.protocols import Claim, ClaimRisk
from pitwi.rules import Rules
from pitwi.verifier import Proposal

MAX_STATES = 300_000  # about 10 s and 500 MB
MAX_GUESSED_STATES = 10_000  # Guesses multiply states. A search that grows past this has its cells read instead.
UNLIKELY = 0.02  # A label with less than this share of the likeliest one's chance is no longer hoped for.
UNREAD_COST = 0.1  # nats: of equally short and likely plans, this favours the one with least left to read
EARLY_BONUS = 0.02  # Of equally doubtful cells, the plan's first is read first, since a block there changes most.


class _Search(NamedTuple):
    path: list[Transition] | None
    """The last transition leads to `GOAL`."""
    proof: Claim


class LazySearch:
    """Proposes the likeliest of the shortest plans that the readings so far leave possible.

    Its claim is what the rules read along the plan. Its proof is what they read on the way to every shorter one.
    A plan is kept until a reading breaks it.
    """

    optimal = True

    def __init__(self, rules: Rules[Any]) -> None:
        self._rules = rules
        self._transitions = Transitions(rules, self._options)
        self._known: Ints = np.full(len(rules.cells.task), UNKNOWN)
        self._hoped: list[int] = []
        self._placed: Ints = np.zeros(0, int)  # where the unique labels that were hoped for have been seen
        self._located: list[int] = []
        self._expected: dict[int, list[int]] = {}  # the options of unread cells on which the predictor has been heeded
        self._start_afresh()

    def propose(self, beliefs: Beliefs, state: Hashable | None = None) -> Proposal:
        rules, cells, task = self._rules, self._rules.cells, beliefs.task
        cells.bind(beliefs, self._transitions.lookup)
        chances = beliefs.probabilities(np.arange(len(task))) if beliefs.strategy.informed else None
        self._update(beliefs, chances)
        start = rules.start()
        beliefs.read([variable for variable in cells.reads if self._known[variable] == UNKNOWN])
        begun = Claim.exactly(list(cells.reads), list(cells.reads.values()), task)
        state = start if state is None else state
        try:
            while True:
                path, proof = self._search(state, chances)
                claim = self._claim(path or [])
                if chances is None or not self._heed(claim, chances):
                    break
        except TooManyGuesses as error:
            variables = np.array(error.variables, int)
            raise NeedLooks(beliefs.distinct(variables[self._known[variables] == UNKNOWN])) from None
        beliefs.read(claim.variables[~claim.allowed.any(1)])  # The plan takes these cells for two things at once.
        guessed = claim.allowed[(self._known[claim.variables] == UNKNOWN) & (claim.allowed.sum(1) == 1)].any(0)
        for label in cells.indices(rules.unique):
            if guessed[label]:  # The plan needs this object somewhere, so it is sought where it is likeliest.
                beliefs.locate([label])

        def rank(examined: ClaimRisk, gain: Floats) -> Floats:
            assert chances is not None
            fails = (chances[claim.variables] * ~claim.allowed).sum(1)
            gain[claim.variables] += fails * (1 + EARLY_BONUS * np.linspace(1, 0, len(fails)))
            return gain

        last = path[-2].state if path and len(path) > 1 else state
        first, end = (place and place[0] * task.shape[1] + place[1] for place in map(rules.position, (start, last)))
        return Proposal(
            None if path is None else [str(transition.action) for transition in path[:-1]],
            claim,
            "no actions lead from the start to the goal",
            lambda: proof & begun,
            rank,
            ends=(first, end if path else None),
        )

    def _start_afresh(self) -> None:
        """Forget what searches have shown. It holds only while each cell's options narrow."""
        self._searches: dict[Hashable, _Search] = {}
        self._bounds: dict[Hashable, float] = {GOAL: 0}  # the heuristic, as raised by earlier searches (Adaptive A*)
        self._consulted: set[int] = set()  # the variables that those bounds rest on

    def _options(self, variable: int) -> list[int]:
        label = self._known.item(variable)
        return self._expected.get(variable, self._hoped) if label == UNKNOWN else [label]

    def _update(self, beliefs: Beliefs, chances: Floats | None) -> None:
        """Take in what has been learned since the last round. Whatever widens the options voids the searches."""
        cells, world = self._rules.cells, beliefs.world
        known = world.revealed.copy() if beliefs.strategy.informed else world.labels
        placed = [label for label in cells.indices(self._rules.unique) if label in known]
        optimistic = cells.indices(self._rules.optimistic_labels())
        hoped = [label for label in optimistic if label not in placed] or optimistic
        changed = np.flatnonzero(known != self._known)
        if hoped != self._hoped or list(beliefs.risks) != self._located or (self._known[changed] != UNKNOWN).any():
            self._hoped, self._located, self._expected = hoped, list(beliefs.risks), {}
            self._start_afresh()
            self._transitions.clear()
        self._known, self._placed = known, np.flatnonzero(np.isin(known, list(set(placed) & set(optimistic))))
        for variable in changed.tolist():
            self._transitions.forget(variable)
        for variable, labels in list(self._expected.items()):
            assert chances is not None
            likely = _likely(chances[variable]) if known[variable] == UNKNOWN else [known[variable]]
            if not set(likely) <= set(labels):
                del self._expected[variable]
                self._transitions.forget(variable)
                self._start_afresh()

    def _heed(self, claim: Claim, chances: Floats) -> bool:
        """Stop hoping where the predictor all but rules a plan out. Returns whether there is such a cell."""
        unread = claim.variables[own := self._known[claim.variables] == UNKNOWN]
        best = np.where(claim.allowed[own], chances[unread], 0).max(1, initial=0)
        doomed = unread[(best < UNLIKELY * chances[unread].max(1, initial=0)) & claim.allowed[own].any(1)]
        for variable in doomed.tolist():
            self._expected[variable] = _likely(chances[variable])
            self._transitions.forget(variable)
        return bool(len(doomed))

    def _claim(self, path: list[Transition]) -> Claim:
        """The conditions of a path, in its order."""
        allowed: dict[int, set[int]] = {}
        for transition in path:
            for variable, labels in transition.conditions:
                allowed[variable] = allowed.get(variable, set(labels)).intersection(labels)
        return self._as_claim(allowed)

    def _as_claim(self, allowed: dict[int, Any]) -> Claim:
        table = np.zeros((len(allowed), len(self._rules.cells.task.legend)), bool)
        for row, labels in zip(table, allowed.values(), strict=True):
            row[list(labels)] = True
        return Claim(np.array(list(allowed), int), table)

    def _search(self, start: Hashable, chances: Floats | None) -> _Search:
        kept = self._searches.get(start)
        conditions = (condition for transition in (kept and kept.path) or () for condition in transition.conditions)
        if not kept or any(set(labels).isdisjoint(self._options(variable)) for variable, labels in conditions):
            path = self._astar(start, chances)
            options = {variable: self._options(variable) for variable in (*self._consulted, *self._placed.tolist())}
            proof = {variable: labels for variable, labels in options.items() if labels != self._hoped}
            self._searches[start] = _Search(path, self._as_claim(proof))
        return self._searches[start]

    def _astar(self, start: Hashable, chances: Floats | None) -> list[Transition] | None:
        """A shortest path, and of those the least surprising."""
        bounds, leaving, ticket = self._bounds, self._transitions.leaving, count()
        unread = (self._known == UNKNOWN).tolist()

        @cache
        def surprise_of(conditions: Conditions) -> float:
            if chances is None:
                return 0.0
            guesses = (chances[variable, list(labels)].sum() for variable, labels in conditions if unread[variable])
            return sum(UNREAD_COST - log(max(chance, 1e-12)) for chance in guesses)

        best: dict[Hashable, tuple[int, float]] = {start: (0, 0.0)}
        came: dict[Hashable, tuple[Hashable, Transition]] = {}
        queue = [(0.0, 0.0, 0, next(ticket), start)]
        expanded: list[tuple[Hashable, set[int]]] = []
        while queue and (state := queue[0][-1]) is not GOAL:
            _, surprise, behind, _, _ = heappop(queue)
            if best[state] != (-behind, surprise):
                continue
            transitions, read = leaving(state)
            expanded.append((state, read))
            if len(expanded) % MAX_GUESSED_STATES == 0:
                if guessed := {variable for _, read in expanded for variable in read if unread[variable]}:
                    raise TooManyGuesses(sorted(guessed))
                if len(expanded) >= MAX_STATES:
                    raise PitwiError(f"no plan was found among {MAX_STATES:,} states: give the rules a heuristic")
            for transition in transitions:
                _, after, conditions = transition
                cost = (after is not GOAL) - behind, surprise + surprise_of(conditions) if conditions else surprise
                if cost < best.get(after, (inf, inf)):
                    if (bound := bounds.get(after)) is None:
                        bound = bounds[after] = self._rules.heuristic(after)
                    if bound < inf:
                        best[after], came[after] = cost, (state, transition)
                        heappush(queue, (cost[0] + bound, cost[1], -cost[0], next(ticket), after))
        length = best[GOAL][0] if queue else inf
        for state, read in expanded:
            if length - best[state][0] > bounds.get(state, 0):
                bounds[state] = length - best[state][0]
                self._consulted |= read
        path, state = [], GOAL
        while state in came:
            state, transition = came[state]
            path.append(transition)
        return path[::-1] or None


def _likely(chances: Floats) -> list[int]:
    return np.flatnonzero(chances >= UNLIKELY * chances.max()).tolist()
