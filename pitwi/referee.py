"""Check a plan against a picture: name its first wrong step, and repair it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from pitwi.domain import Domain, Strategy
from pitwi.looking import Looking, Unreadable
from pitwi.plan_words import Notation
from pitwi.protocols import Variables
from pitwi.ruling import Validation
from pitwi.validation.plan_text import read_plan
from pitwi.vlm.costs import Costed, Costs
from pitwi.world import Reading, WorldModel


class Review(NamedTuple):
    ruling: Validation[Any]
    repair: list[str] | None
    """The steps from `ruling.sound` to the goal, if there are any."""
    hopeless: str = ""
    """Why there is no repair."""


class Referee(Protocol):
    """A domain's rules for one task."""

    @property
    def notation(self) -> Notation:
        """How steps are typed."""

    def review(self, steps: Sequence[str], looking: Looking) -> Review:
        """Reveal what the verdict and the repair rest on, and rule by `pitwi.ruling.judge`."""


@dataclass(frozen=True)
class PlanReport(Costed):
    """The verdict on a plan. Steps are numbered from 1. Of an unreadable picture, nothing is claimed."""

    status: str
    """`checked` or `unreadable`."""
    plan: list[str]
    """The steps as they were understood."""
    reason: str
    """What is wrong, in one line. It is empty if nothing is."""
    legal: bool | None = None
    reaches_goal: bool | None = None
    """The plan is legal and ends at the goal."""
    first_illegal_step: int | None = None
    first_wasteful_step: int | None = None
    """The first legal step that is on no shortest way to the goal. Always `None` without an optimal planner."""
    first_wrong_step: int | None = None
    """The earlier of the two."""
    repair: list[str] | None = None
    """What replaces the plan from `first_wrong_step` on or, if no step is wrong, what remains to be done."""
    costs: Costs = field(default_factory=Costs, repr=False)

    @property
    def repaired_plan(self) -> list[str] | None:
        """The sound steps and the repair: a whole plan."""
        kept = self.plan[: self.first_wrong_step - 1] if self.first_wrong_step else self.plan
        return None if self.repair is None else kept + self.repair

    def as_json(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name != "costs"}
        return values | {"repaired_plan": self.repaired_plan, "reveals": self.reveals, "calls": self.calls}


def check_plan(
    plan: str | Sequence[str],
    domain: Domain,
    world: WorldModel,
    reveal: Callable[[Variables], list[Reading]],
    strategy: Strategy,
) -> PlanReport:
    """Judge a plan, given as typed text or as a list of steps."""
    referee = domain.referee(world.task)
    steps = read_plan(plan, referee.notation)
    try:
        ruling, repair, hopeless = referee.review(steps, Looking(world, reveal, strategy))
    except Unreadable as error:
        return PlanReport("unreadable", steps, str(error))
    found = ((ruling.wasteful, "wasteful", ruling.waste), (ruling.illegal, "illegal", ruling.fault))
    reasons = [f"step {number} ({steps[number - 1]}) is {kind}: {why}" for number, kind, why in found if number]
    if not ruling.illegal and not ruling.reaches_goal:
        reasons.append("the plan does not end at the goal" if steps else "the plan has no steps")
    if repair is None:
        reasons.append(f"there is no repair: {hopeless}")
    return PlanReport(
        "checked",
        steps,
        "; ".join(reasons),
        legal=ruling.illegal is None,
        reaches_goal=ruling.reaches_goal,
        first_illegal_step=ruling.illegal,
        first_wasteful_step=ruling.wasteful,
        first_wrong_step=ruling.wrong,
        repair=repair,
    )
