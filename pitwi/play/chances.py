"""The policy with the best chance of success, for rules whose actions have several outcomes."""

from collections.abc import Hashable, Iterator, Mapping
from math import isqrt
from typing import Any

import numpy as np

from pitwi.arrays import Floats
from pitwi.errors import PitwiError
from pitwi.rules import Rules

MAX_STATES = 40_000  # Gymnasium's largest lake has 28,900.
MAX_ENTRIES = 4_000_000  # of the table of states by time. Beyond this, neighbouring times share a row.
HORIZON, STEPS_A_SIDE = 3000, 60  # "No limit" is the larger of so many steps, and so many for each cell of a side.
USUAL_LIMITS = {100: 0.1, 200: 0.2, 500: 0.2, 1000: 0.25}  # The rest of the weight is on there being none.
DOUBT = 0.01  # the weight of all other limits beside one that is expected, so that no state is ever given up
IMPATIENCE = 1e-9  # lost for each step, so that of two equally sure ways the quicker is taken
WON, LOST = 0, 1  # the two states that end an episode


class DecisionProcess:
    """Every state that can be reached from one, with the outcomes of its actions."""

    def __init__(self, rules: Rules[Any], start: Hashable) -> None:
        self.numbers: dict[Hashable, int] = {start: 2}
        self.actions: list[list[Any]] = [[], []]
        self.edges: list[tuple[int, int, int, float]] = []  # an action's place, its state, the next state, the chance
        waiting = [start]
        for number, state in enumerate(waiting, 2):
            self.actions.append(list(rules.actions(state)))
            for place, action in enumerate(self.actions[-1]):
                outcomes = rules.outcomes(state, action)
                if abs(sum(outcome.chance for outcome in outcomes) - 1) > 1e-6:
                    raise PitwiError(f"the rules' outcomes of {action} have chances that do not add up to 1")
                for chance, after, fault in outcomes:
                    if not fault and after not in self.numbers and not rules.reached(after):
                        self.numbers[after] = len(self.numbers) + 2
                        waiting.append(after)
                    self.edges.append((place, number, LOST if fault else self.numbers.get(after, WON), chance))
            if len(waiting) > MAX_STATES:
                raise PitwiError(f"rules with chances may have {MAX_STATES:,} states at most, and these have more")

    @property
    def horizon(self) -> int:
        """The steps that stand for no limit at all."""
        return max(HORIZON, STEPS_A_SIDE * isqrt(len(self.numbers)))


class Policy:
    """Finite-horizon value iteration. A win at some step is worth the chance that the episode lasts that long.

    Args:
        limits: each number of steps that may be left, with its weight.
    """

    def __init__(self, process: DecisionProcess, limits: Mapping[int, float]) -> None:
        from scipy.sparse import csr_array

        self.process, self.steps = process, max(limits)
        states, width = len(process.actions), max(1, *map(len, process.actions))
        places, sources, targets, chances = np.array(process.edges).reshape(-1, 4).T
        rows = (places * states + sources).astype(int)
        moves = csr_array((chances, (rows, targets.astype(int))), shape=(width * states, states))
        worth: Floats = np.cumsum(np.bincount(list(limits), list(limits.values()))[::-1])[::-1] / sum(limits.values())
        self._stride = -(-self.steps * states // MAX_ENTRIES)
        self._best = np.zeros((-(-self.steps // self._stride), states), np.min_scalar_type(width))
        self._values = np.zeros(self._best.shape, np.float32)
        values = np.zeros(states)
        for step in reversed(range(self.steps)):
            values[WON] = worth[step + 1] * (1 - IMPATIENCE * step)
            options = (moves @ values).reshape(width, states)
            values = options.max(0)
            if step % self._stride == 0:
                row = step // self._stride
                self._best[row], self._values[row] = options.argmax(0), values / worth[step + 1]

    def action(self, state: Hashable, step: int) -> Any:
        number = self.process.numbers[state]
        return self.process.actions[number][self._best[step // self._stride, number]]

    def chance(self, state: Hashable, step: int) -> float:
        """The chance of success from here, given that the episode has lasted until now."""
        return min(self._values.item(step // self._stride, self.process.numbers[state]), 1.0)

    def luckiest(self, rules: Rules[Any], state: Hashable, step: int) -> Iterator[tuple[Any, Hashable]]:
        """The actions and states if each outcome is the best one that leads somewhere new."""
        seen = {state}

        def value(after: Hashable) -> float:
            return self.chance(after, step) if after in self.process.numbers else 2.0

        while state in self.process.numbers:
            action = self.action(state, step)
            onward = [after for _, after, fault in rules.outcomes(state, action) if not fault and after not in seen]
            if not onward:
                return
            seen.add(state := max(onward, key=value))
            yield action, state


class StepLimit:
    """What is known of the number of steps after which episodes on maps of one size are cut off. No frame shows it."""

    def __init__(self, longest: int = 0, cuts: int = 0) -> None:
        self.longest, self.cuts = longest, cuts

    def note(self, steps: int, cut_off: bool) -> None:
        """Count an episode. It was `cut_off` if it ended where its last action could neither win nor lose."""
        if steps > self.longest:
            self.longest, self.cuts = steps, 0
        self.cuts += cut_off and steps == self.longest

    def weights(self, usual: int | None, horizon: int, done: int) -> dict[int, float]:
        """The weight of each number of steps that may be left after `done`. Two cuts at one length set the limit."""
        expected = self.longest if self.cuts > 1 else usual
        weights = {limit: weight for limit, weight in USUAL_LIMITS.items() if limit >= self.longest}
        weights[done + horizon] = 1 - sum(USUAL_LIMITS.values())
        if expected and expected + 1 >= self.longest:  # The frame after the last step may have been answered too.
            weights[expected] = sum(weights.values()) / DOUBT
        return {limit - done: weight for limit, weight in weights.items() if limit > done}
