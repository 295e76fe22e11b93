"""Check a plan by a domain's rules: name its first wrong step, and repair it."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from math import inf
from typing import Any

from pitwi.arrays import UNKNOWN
from pitwi.beliefs import Beliefs, Unreadable
from pitwi.domain import Domain
from pitwi.errors import PitwiError
from pitwi.looking import Looking
from pitwi.plan_words import Notation
from pitwi.protocols import Claim, Verdict
from pitwi.referee import PlanReport, Referee, Review
from pitwi.rules import Cells, Rules, bind_revealed
from pitwi.ruling import Validation, why_wasteful
from pitwi.task import Task
from pitwi.validation.plan_cells import Plan
from pitwi.verifier import ClaimPlanner, Proposal


def referee_for(domain: Domain, task: Task) -> Referee:
    """The domain's own referee, or else the one that follows from its rules."""
    return domain.referee(task) or _RulesReferee(domain, domain.rules(Cells(task)))


def check_plan(steps: Plan, referee: Referee, looking: Looking) -> PlanReport:
    """Judge a plan, and put the verdict into words."""
    try:
        validation, repair, hopeless = referee.review(steps, looking)
    except Unreadable as error:
        return PlanReport("unreadable", list(steps), str(error))
    findings, task = looking.findings, looking.world.task
    start, goal = next((finding.ends for finding in findings if finding.ends[0] is not None), (task.start, task.goal))
    if start is not None:
        steps.check_start(task.place(start), None if goal is None else task.place(goal))
    elif steps.is_path:
        raise PitwiError("this domain does not say where its walker starts, so give the steps and not their cells")
    found = ((validation.wasteful, "wasteful", validation.waste), (validation.illegal, "illegal", validation.fault))
    reasons = [f"step {at} {_bracketed(steps[at - 1])} is {kind}: {why}" for at, kind, why in found if at]
    if not validation.illegal and not validation.reaches_goal:
        reasons.append("the plan does not end at the goal" if steps else "the plan has no steps")
    verdicts = {finding.verdict for finding in findings}
    if repair is None:
        reasons.append(f"{'no repair was found' if Verdict.TIMEOUT in verdicts else 'there is no repair'}: {hopeless}")
    return PlanReport(
        next((unsure.value for unsure in (Verdict.UNCERTAIN, Verdict.TIMEOUT) if unsure in verdicts), "checked"),
        list(steps),
        "; ".join(reasons),
        legal=validation.illegal is None,
        reaches_goal=validation.reaches_goal,
        first_illegal_step=validation.illegal,
        first_wasteful_step=validation.wasteful,
        first_wrong_step=validation.wrong,
        repair=repair,
        risk=min(sum(finding.risk or 0.0 for finding in findings), 1.0),
        doubtful=[looking.world.task.name(variable) for finding in findings for variable in finding.doubtful],
        notes=[*task.notes, *(note for finding in findings for note in finding.notes)],
        problem=findings[-1].problem if findings else "",
    )


def _bracketed(step: str) -> str:
    return step if step.startswith("(") else f"({step})"


@dataclass(frozen=True)
class _RulesReferee:
    domain: Domain
    rules: Rules[Any]

    @property
    def notation(self) -> Notation:
        return self.rules.notation()

    def review(self, steps: Sequence[str], looking: Looking) -> Review:
        checker = _Checker(_Replay(self.rules, steps), self.domain.planner(looking.world.task, looking.strategy))
        finding = looking.verify(checker)
        return Review(checker.validation, checker.repair.steps(), finding.reason)


class _Replay:
    """A plan replayed on revealed cells, as far as it is legal. It goes on from where it last had to wait for looks.

    Attributes:
        states: the start, and the state after each legal step.
        reads: the label of each variable that the rules read.
    """

    def __init__(self, rules: Rules[Any], steps: Sequence[str]) -> None:
        self._rules, self._steps = rules, steps
        self.states: list[Any] = []
        self.reads: dict[int, int] = {}
        self.fault, self.reached = "", False
        self._origin: object = None

    def is_stale(self, beliefs: Beliefs) -> bool:
        return beliefs.world.revealed[list(self.reads)].tolist() != list(self.reads.values())

    def advance(self, beliefs: Beliefs) -> None:
        """Replay to the end. Raises `NeedLooks` for the next cells that the plan would touch."""
        rules, cells, revealed = self._rules, self._rules.cells, beliefs.world.revealed
        bind_revealed(rules, beliefs)
        start = rules.start()
        beliefs.read(list(cells.reads))
        if self._origin != list(beliefs.risks) or self.is_stale(beliefs):
            self._origin, self.states, self.reads, self.fault = list(beliefs.risks), [start], dict(cells.reads), ""
        state, room = self.states[-1], beliefs.room
        unread: dict[int, None] = {}
        for number in range(len(self.states) - 1, 0 if self.fault else len(self._steps)):
            cells.reads = {}
            state, fault = rules.step(state, self._steps[number])
            unread |= {variable: None for variable in cells.reads if revealed.item(variable) == UNKNOWN}
            if not unread:
                self.reads |= cells.reads
                self.fault = fault
                self.states += [] if fault else [state]
            if fault or len(unread) >= room:
                break
        beliefs.read(list(unread))
        cells.reads = {}
        self.reached = not self.fault and rules.reached(self.states[-1])
        beliefs.read(list(cells.reads))
        self.reads |= cells.reads


class _Checker:
    """Proposes the repair, with the claim that the whole verdict rests on."""

    optimal = False
    validation: Validation[Any]
    repair: Proposal

    def __init__(self, replay: _Replay, planner: ClaimPlanner) -> None:
        self._replay, self._planner = replay, planner
        self._sound: int | None = None

    def propose(self, beliefs: Beliefs, state: Any = None) -> Proposal:
        replay = self._replay
        replay.advance(beliefs)
        states, legal = replay.states, len(replay.states) - 1
        onward = cache(lambda done: self._planner.propose(beliefs, states[done]))

        @cache
        def distance(done: int) -> float:
            return inf if (steps := onward(done).steps()) is None else len(steps)

        judges_waste = self._planner.optimal and distance(0) < inf
        sound = self._sound = self._sound_steps(distance, legal) if judges_waste else legal
        self.repair = onward(sound)
        if judges_waste and sound < legal and onward(sound + 1).timed_out:  # That step may be sound after all.
            sound, self.repair = legal, onward(sound + 1)
        if replay.is_stale(beliefs):  # The planner has mended a reading.
            return self.propose(beliefs)
        waste = why_wasteful(int(distance(sound)), states[sound + 1] != states[sound]) if sound < legal else ""
        illegal, wasteful = legal + 1 if replay.fault else None, sound + 1 if waste else None
        self.validation = Validation(illegal, wasteful, replay.reached, replay.fault, waste, states[sound])
        # No way from the start is shorter, and none from the wasteful step is as short.
        bounds = [onward(done) for done in ({0, sound + 1} if waste else {0} if judges_waste else {sound})]
        read = Claim.exactly(list(replay.reads), list(replay.reads.values()), beliefs.task)
        return replace(
            self.repair,
            claim=self.repair.claim & read,
            proof=lambda: reduce(Claim.__and__, (bound.proof() for bound in bounds if bound.proof), read),
        )

    def _sound_steps(self, distance: Callable[[int], float], legal: int) -> int:
        """How many steps lie on a shortest way. They are a prefix, so it takes a bisection, or the last answer."""

        def wasted(done: int) -> bool:
            return done > legal or done + distance(done) != distance(0)

        for guess in (min(self._sound or 0, legal), legal):
            if not wasted(guess) and wasted(guess + 1):
                return guess
        return bisect_left(range(legal + 1), True, key=wasted) - 1
