"""The judge of plans in a world that is fully known."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Generic, Protocol, TypeVar

State = TypeVar("State")
Step = TypeVar("Step")
Step_contra = TypeVar("Step_contra", contravariant=True)


class Replayable(Protocol[State, Step_contra]):
    """What `judge` needs of `pitwi.Rules`, and the distance to the goal."""

    def step(self, state: State, step: Step_contra) -> tuple[State, str]:
        """The next state, and why the step is illegal, or "". The state given must not change."""

    def reached(self, state: State) -> bool: ...

    def distance(self, state: State, most: float) -> float | None:
        """The fewest steps to the goal, or `None` without an optimal planner. Beyond `most`, `inf` will do."""


@dataclass(frozen=True)
class Validation(Generic[State]):
    """The verdict on a plan. Steps are numbered from 1, and none after an illegal one is judged."""

    illegal: int | None
    wasteful: int | None
    """The first legal step that lies on no shortest way to the goal."""
    reaches_goal: bool
    """Every step is legal, and the last one leaves the world at its goal."""
    fault: str
    """Why the step `illegal` is illegal."""
    waste: str
    sound: State
    """The state before the first wrong step, or else at the plan's end: where a repair starts."""

    @property
    def wrong(self) -> int | None:
        return self.wasteful or self.illegal


def judge(rules: Replayable[State, Step], state: State, steps: Iterable[Step], waste: bool = True) -> Validation[State]:
    """Replay a plan. Without `waste`, only its legality and its end are judged."""
    left = rules.distance(state, inf) if waste else None
    wasteful, why, sound = None, "", state
    for number, step in enumerate(steps, 1):
        after, fault = rules.step(state, step)
        if fault:
            return Validation(number, wasteful, False, fault, why, sound)
        if not wasteful and left is not None and left < inf:
            if left and rules.distance(after, left - 1) == left - 1:
                left -= 1
            else:
                wasteful, why = number, why_wasteful(int(left), moved=after != state)
        state = after
        if not wasteful:
            sound = state
    return Validation(None, wasteful, rules.reached(state), "", why, sound)


def why_wasteful(left: int, moved: bool) -> str:
    """Words for a step that came no nearer, from `left` steps before the goal."""
    if not left:
        return "the goal is already reached"
    if not moved:
        return "it changes nothing"
    return f"the goal is {left} step{'s' * (left > 1)} away before it, and no nearer after it"
