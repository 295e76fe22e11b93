"""One picture as far as it has been read, for code that says what it needs to know."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pitwi.beliefs import Beliefs, Unreadable
from pitwi.loop import ground
from pitwi.protocols import Claim, Finding, Parts, Predictor, Strategy, Variables, Verdict
from pitwi.verifier import ClaimPlanner, Proposal, Verifier
from pitwi.world import Reading, WorldModel


@dataclass(frozen=True)
class Looking:
    """Runs the loop on request. It imputes nothing, and takes no looks to learn from.

    Attributes:
        findings: the outcome of each request so far.
    """

    world: WorldModel
    reveal: Callable[[Variables], list[Reading]]
    strategy: Strategy
    predictor: Predictor = field(default_factory=Predictor)
    findings: list[Finding] = field(default_factory=list)

    def run(self, parts: Parts) -> Finding:
        """Look until these parts are content. Raises `Unreadable`."""
        finding = ground(self.world, parts, self.predictor, self.reveal, steer_only=True)
        if finding.verdict is Verdict.UNREADABLE:
            raise Unreadable(finding.reason)
        self.findings.append(finding)
        return finding

    def verify(self, planner: ClaimPlanner) -> Finding:
        """Look until what the planner proposes is within the accepted risk, or no look would help."""
        return self.run(Verifier(planner, self.strategy).parts)

    def settle(self, needs: Callable[[], Variables]) -> None:
        """Look until all that `needs` names is revealed, and a misread among it is within the accepted chance.

        `needs` gives each variable once, the most urgent first. It is asked again after every call.
        """
        self.verify(_Needs(needs))


@dataclass
class _Needs:
    needs: Callable[[], Variables]
    optimal = False

    def propose(self, beliefs: Beliefs, state: Any = None) -> Proposal:
        variables = self.needs()
        return Proposal([], Claim.exactly(variables, beliefs.read(variables, lazily=True), beliefs.task))
