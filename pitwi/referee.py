"""The verdict on a plan, and the protocol of a domain's own referee."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from pitwi.looking import Looking
from pitwi.plan_words import Notation
from pitwi.ruling import Validation
from pitwi.vlm.costs import Costed, Costs


class Review(NamedTuple):
    validation: Validation[Any]
    repair: list[str] | None
    """The steps from `validation.sound` to the goal, if there are any."""
    hopeless: str = ""
    """Why there is no repair."""


class Referee(Protocol):
    """The low-level way to have plans checked, for a domain without `Rules`."""

    @property
    def notation(self) -> Notation:
        """How steps are typed."""

    def review(self, steps: Sequence[str], looking: Looking) -> Review:
        """Reveal what the verdict and the repair rest on, and rule by `pitwi.validation.judge`."""


@dataclass(frozen=True)
class PlanReport(Costed):
    """The verdict on a plan. Steps are numbered from 1. Of an unreadable picture, nothing is claimed."""

    status: str
    """`checked`, `uncertain`, `unreadable`, or `timeout` if the planner ran out of time for the repair."""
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
    risk: float | None = None
    """The estimated chance that a misread makes the verdict or the repair wrong."""
    doubtful: list[str] = field(default_factory=list)
    """If `uncertain`, the cells that most of that risk comes from."""
    notes: list[str] = field(default_factory=list)
    """What else the user should know, such as a reading that the rules have mended."""
    problem: str = field(default="", repr=False)
    """In a PDDL domain, the problem that the picture was taken to show."""
    costs: Costs = field(default_factory=Costs, repr=False)

    @property
    def repaired_plan(self) -> list[str] | None:
        """The sound steps and the repair: a whole plan."""
        kept = self.plan[: self.first_wrong_step - 1] if self.first_wrong_step else self.plan
        return None if self.repair is None else kept + self.repair

    def as_json(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name not in ("costs", "problem")}
        return values | {"repaired_plan": self.repaired_plan, "reveals": self.reveals, "calls": self.calls}
