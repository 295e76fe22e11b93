"""Optimal plans for small puzzles, and the choice of the completion that repairs a plan."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, Protocol

from pitwi.errors import PitwiError
from pitwi.ruling import Validation, judge

State = Any
"""Hashable, and never changed in place."""
Step = Any
"""Its `str` is what a model reads, and `reverse()` gives the step that takes it back."""
MAX_STATES = 100_000


class Mechanics(Protocol):
    heuristic_is_exact: bool

    def step(self, state: State, step: Step) -> tuple[State, str]:
        """The next state, and why the step is illegal, or "". An illegal step takes effect all the same."""

    def moves(self, state: State) -> Iterable[Step]:
        """The legal steps."""

    def estimate(self, state: State, goal: State) -> float:
        """A lower bound on the steps to the goal, which is 0 only there."""


@dataclass(frozen=True)
class SearchProblem:
    """Mechanics with a goal: the `Rules` that `judge` takes, and their optimal planner (IDA*)."""

    mechanics: Mechanics
    goal: State
    _beyond: dict[State, float] = field(default_factory=dict)
    """Lower bounds that failed searches have proved."""

    def step(self, state: State, step: Step) -> tuple[State, str]:
        return self.mechanics.step(state, step)

    def reached(self, state: State) -> bool:
        return self.mechanics.estimate(state, self.goal) == 0

    def distance(self, state: State, most: float) -> float:
        if self.mechanics.heuristic_is_exact:
            return self.mechanics.estimate(state, self.goal)
        plan = self.plan(state, most)
        return inf if plan is None else len(plan)

    def plan(self, state: State, most: float = inf) -> list[Step] | None:
        """A shortest plan, if there is one of at most `most` steps."""
        length = self.mechanics.estimate(state, self.goal)
        while length <= most and length < inf:
            if (plan := self._within(state, length)) is not None:
                return plan
            length += 1
        return None

    def _within(self, state: State, steps: float) -> list[Step] | None:
        if self._beyond.get(state, 0) > steps or (least := self.mechanics.estimate(state, self.goal)) > steps:
            return None
        if not least:
            return []
        for move in self.mechanics.moves(state):
            if (rest := self._within(self.step(state, move)[0], steps - 1)) is not None:
                return [move, *rest]
        self._beyond[state] = steps + 1
        if len(self._beyond) > MAX_STATES:
            raise PitwiError(f"no shortest plan was found among {MAX_STATES:,} states")
        return None


def completions(
    quest: SearchProblem,
    start: State,
    done: Sequence[Step],
    ruling: Validation[State],
    options: Sequence[Sequence[Step]],
    cut: bool,
) -> list[int]:
    """The options that finish the plan `done`, whose verdict is `ruling`. The best comes first.

    An illegal step must be reversed at once, and the two then cancel. Reversing a wasteful step is preferred.
    Options that are `cut` short cannot reach the goal: they must reverse any wrong step, and waste nothing.
    """
    ranked = []
    wrong = ruling.illegal or ruling.wasteful
    cancelled = (ruling.illegal, len(done) + 1) if ruling.illegal else ()
    for index, option in enumerate(options):
        reverses = bool(wrong and option) and option[0] == done[(wrong or 1) - 1].reverse()
        if wrong and not reverses and (ruling.illegal or cut):
            continue
        standing = [step for number, step in enumerate([*done, *option[:reverses]], 1) if number not in cancelled]
        corrected = judge(quest, start, standing, waste=False)
        if not corrected.illegal:
            rest = judge(quest, corrected.sound, option[reverses:], waste=cut)
            if not rest.wrong and (cut or rest.reaches_goal):
                ranked.append((not reverses, len(option), index))
    return [index for *_, index in sorted(ranked)]
