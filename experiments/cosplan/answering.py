"""What every method provides."""

from collections.abc import Sequence
from typing import Protocol

from pitwi.envs.cosplan.items import Steps


class Solver(Protocol):
    """One method at work on one problem. Where it has no answer it raises `BadReply` or `Unreadable`."""

    def complete(self, options: Sequence[Steps]) -> int:
        """The index of the right option."""

    def detect(self) -> int:
        """The number of the first wrong step, `NO_ERROR`, or of a whole plan also `GOAL_UNMET`."""

    def write(self) -> Steps:
        """A plan from the start to the goal."""
