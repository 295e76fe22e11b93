"""Optimal plans for small puzzles, and the choice of the completion that repairs a plan."""

from collections.abc import Sequence
from math import inf
from typing import Any, Self

from pitwi.errors import PitwiError
from pitwi.rules import Rules
from pitwi.ruling import Validation, judge

State = Any
"""Hashable, and never changed in place."""
Step = Any
"""Its `str` is what a model reads, and `reverse()` gives the step that takes it back."""
MAX_STATES = 100_000  # that failed searches remember. A puzzle that needs more is too large for IDA*.


class GoalRules(Rules[State]):
    """Rules over states that hold the whole world, so that they read no cell.

    An illegal step takes effect all the same, and `heuristic` is 0 only at the goal.
    """

    heuristic_is_exact = False

    def __init__(self, origin: State = None, goal: State = None) -> None:
        self.origin, self.goal = origin, goal

    def between(self, origin: State, goal: State) -> Self:
        """The same rules for one problem."""
        return type(self)(origin, goal)

    def start(self) -> State:
        return self.origin

    def reached(self, state: State) -> bool:
        return self.heuristic(state) == 0


class SearchProblem:
    """The optimal planner (IDA*) of such rules, which gives `judge` its distances."""

    def __init__(self, rules: GoalRules) -> None:
        self.rules, self.step, self.reached = rules, rules.step, rules.reached
        self._beyond: dict[State, float] = {}  # lower bounds that failed searches have proved

    def distance(self, state: State, most: float) -> float:
        if self.rules.heuristic_is_exact:
            return self.rules.heuristic(state)
        plan = self.plan(state, most)
        return inf if plan is None else len(plan)

    def plan(self, state: State, most: float = inf) -> list[Step] | None:
        """A shortest plan, if there is one of at most `most` steps."""
        length = self.rules.heuristic(state)
        while length <= most and length < inf:
            if (plan := self._within(state, length)) is not None:
                return plan
            length += 1
        return None

    def _within(self, state: State, steps: float) -> list[Step] | None:
        if self._beyond.get(state, 0) > steps or (least := self.rules.heuristic(state)) > steps:
            return None
        if not least:
            return []
        for move in self.rules.actions(state):
            if (rest := self._within(self.step(state, move)[0], steps - 1)) is not None:
                return [move, *rest]
        self._beyond[state] = steps + 1
        if len(self._beyond) > MAX_STATES:
            raise PitwiError(f"no shortest plan was found among {MAX_STATES:,} states")
        return None


def completions(
    search: SearchProblem,
    start: State,
    done: Sequence[Step],
    validation: Validation[State],
    options: Sequence[Sequence[Step]],
    cut: bool,
) -> list[int]:
    """The options that finish the plan `done`, whose verdict is `validation`. The best comes first.

    An illegal step must be reversed at once, and the two then cancel. Reversing a wasteful step is preferred.
    Options that are `cut` short cannot reach the goal: they must reverse any wrong step, and waste nothing.
    """
    ranked = []
    wrong = validation.illegal or validation.wasteful
    cancelled = (validation.illegal, len(done) + 1) if validation.illegal else ()
    for index, option in enumerate(options):
        reverses = bool(wrong and option) and option[0] == done[(wrong or 1) - 1].reverse()
        if wrong and not reverses and (validation.illegal or cut):
            continue
        standing = [step for number, step in enumerate([*done, *option[:reverses]], 1) if number not in cancelled]
        corrected = judge(search, start, standing, waste=False)
        if not corrected.illegal:
            rest = judge(search, corrected.sound, option[reverses:], waste=cut)
            if not rest.wrong and (cut or rest.reaches_goal):
                ranked.append((not reverses, len(option), index))
    return [index for *_, index in sorted(ranked)]
