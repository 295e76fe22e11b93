"""Reveals on behalf of code that says which variables it needs, through the one loop."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pitwi.arrays import UNKNOWN
from pitwi.domain import Parts, Strategy
from pitwi.loop import ground
from pitwi.protocols import LOOK_MORE, Finding, Predictor, Variables, Verdict
from pitwi.world import Reading, WorldModel

Needs = Callable[[], Variables | Finding]
"""The variables that a conclusion rests on, each once and the most urgent first.

Or else a finding: `UNREADABLE`, or `LOOK_MORE` with the variables to look at under `rests_on`.
"""


class Unreadable(Exception):
    """The picture does not show what a conclusion needs. The message names the variable."""


@dataclass(frozen=True)
class Looking:
    """One picture, as far as it has been read."""

    world: WorldModel
    reveal: Callable[[Variables], list[Reading]]
    strategy: Strategy

    def run(self, parts: Parts, predictor: Predictor | None = None) -> Finding:
        """Look until these parts are content. Raises `Unreadable`."""
        finding = ground(self.world, parts, predictor or Predictor(), self.reveal)
        if finding.verdict is Verdict.UNREADABLE:
            raise Unreadable(finding.reason)
        return finding

    def settle(self, needs: Needs, lazily: bool = True) -> None:
        """Look until all that `needs` names is revealed, and a misread among it is within the accepted chance.

        `needs` is asked again after every call, or unless `lazily`, after all that it named was read.
        """
        part = _Settle(needs, self.strategy.budget, self.strategy.batch if lazily else None)
        self.run(Parts(part, part, part))


class _Settle:
    def __init__(self, needs: Needs, budget: float, batch: int | None) -> None:
        self._needs, self._budget, self._batch = needs, budget, batch
        self._next: Variables = ()

    def check(self, world: WorldModel, predictor: Predictor) -> Finding:
        needed = self._needs()
        if isinstance(needed, Finding):
            self._next = needed.rests_on
            return needed
        variables = np.asarray(needed, int)
        self._next = variables[world.revealed[variables] == UNKNOWN][: self._batch]
        if len(self._next):
            return LOOK_MORE
        doubt = world.doubt(variables)
        if doubt.sum() <= self._budget:
            return Finding(Verdict.SUFFICIENT)
        self._next = variables[doubt * len(doubt) > self._budget]
        return LOOK_MORE

    def choose(self, world: WorldModel, predictor: Predictor) -> Variables:
        return self._next

    def plan(self, world: WorldModel) -> list[str]:
        return []
