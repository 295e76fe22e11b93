"""What the rules allow from each state, for every label that the cells they read may still have."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from pitwi.rules import Rules

MAX_BRANCHES = 512  # guesses at the cells that one step reads. Beyond this, reading them is cheaper.
GOAL = object()
"""The state after the last: a transition leads there from each state that is a goal."""

Conditions = tuple[tuple[int, tuple[int, ...]], ...]
"""Variables, each with the labels that it must be one of."""


class Transition(NamedTuple):
    action: Any
    state: Hashable
    conditions: Conditions


class TooManyGuesses(Exception):
    """A search would be quicker after these variables were read."""

    def __init__(self, variables: Sequence[int]) -> None:
        self.variables = variables


class Transitions:
    """Runs the rules on each guess for the cells that they read, and remembers the outcomes.

    Args:
        options: the labels that a variable may have.
    """

    def __init__(self, rules: Rules[Any], options: Callable[[int], Sequence[int]]) -> None:
        self._rules, self._options = rules, options
        self._guesses: dict[int, int] = {}
        self._known: dict[Hashable, tuple[list[Transition], set[int]]] = {}
        self._readers: dict[int, list[Hashable]] = defaultdict(list)

    def lookup(self, variable: int) -> int:
        """The label that the rules are shown."""
        return self._guesses[variable] if variable in self._guesses else self._options(variable)[0]

    def forget(self, variable: int) -> None:
        """Drop what depended on a variable whose options have changed."""
        for state in self._readers.pop(variable, ()):
            self._known.pop(state, None)

    def clear(self) -> None:
        self._known.clear()
        self._readers.clear()

    def leaving(self, state: Hashable) -> tuple[list[Transition], set[int]]:
        """The legal transitions from a state, and the variables that were read to find them."""
        if state not in self._known:
            rules, read = self._rules, set[int]()
            found = [
                Transition(None, GOAL, conditions)
                for reached, conditions in self._outcomes(partial(rules.reached, state), read)
                if reached
            ]
            for actions, offered in self._outcomes(lambda: tuple(rules.actions(state)), read):
                for action in actions:
                    step = partial(rules.step, state, action)
                    for (after, fault), conditions in self._outcomes(step, read):
                        if not fault and after != state:
                            found.append(Transition(action, after, offered + conditions))
            self._known[state] = found, read
            for variable in read:
                self._readers[variable].append(state)
        return self._known[state]

    def _outcomes(self, rule: Callable[[], Any], read: set[int]) -> Iterator[tuple[Any, Conditions]]:
        """Each result of a rule with its conditions. Guesses that differ only in the last cell and agree are merged."""
        cells, waiting, tried = self._rules.cells, [dict[int, int]()], 0
        merged: dict[tuple[Any, ...], list[int]] = {}
        while waiting:
            self._guesses, cells.reads = waiting.pop(), {}
            result = rule()
            guesses, self._guesses, reads = self._guesses, {}, list(cells.reads.items())
            if not reads:
                yield result, ()
                return
            read.update(cells.reads)
            for place, (variable, label) in enumerate(reads):
                if variable not in guesses:
                    others = (other for other in self._options(variable) if other != label)
                    waiting += [dict([*reads[:place], (variable, other)]) for other in others]
            if (tried := tried + 1) + len(waiting) > MAX_BRANCHES:
                raise TooManyGuesses(list(cells.reads))
            merged.setdefault((result, reads[-1][0], *reads[:-1]), []).append(reads[-1][1])
        for (result, last, *before), labels in merged.items():
            yield result, (*((variable, (label,)) for variable, label in before), (last, tuple(labels)))
