"""Trace a failed episode to the step that broke and the wrong label behind it, by the domain's rules and the truth.

The plan is replayed twice: on what the agent believed, and on the true labels. It broke at the first step whose
outcomes differ. The wrong labels that the rules read on the way are then put right one after another, and the one
that makes the break appear is blamed. If the plan holds but is too long, or there is none, the same is done with the
best plan of the true world, to find the label that ruled it out.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pitwi.agent.agent import Result
from pitwi.arrays import UNKNOWN, Ints
from pitwi.beliefs import Beliefs, Unreadable
from pitwi.domain import Domain
from pitwi.errors import PitwiError
from pitwi.looking import Looking
from pitwi.protocols import Predictor, Strategy, Verdict
from pitwi.rules import Cell, Cells, bind_revealed
from pitwi.validation.check import referee_for
from pitwi.world import WorldModel


class _Outcome(NamedTuple):
    """What can be seen of one step. The last outcome of a replay is that of reaching the goal."""

    fault: str
    position: Cell | None = None

    def agrees(self, other: "_Outcome") -> bool:
        return bool(self.fault) == bool(other.fault) and self.position == other.position


class _Replay(NamedTuple):
    outcomes: list[_Outcome]
    reads: list[list[int]]
    """The variables that the rules read for each outcome."""
    objects: list[int]
    """The variables where objects were found, such as the walker and the goal."""


class _Break(NamedTuple):
    at: int
    """The index of the outcome."""
    real: _Outcome
    expected: _Outcome
    cause: int | None


def blame(domain: Domain, truth: Ints, result: Result) -> dict[str, Any] | None:
    """Explain a failure, or give `None` where the rules cannot.

    Returns:
        `words`, and whichever are known of `step` (from 1), `variable`, and its `believed` and `true` labels.
    """
    if type(domain).rules is Domain.rules or result.status == Verdict.TIMEOUT.value:
        return None
    try:
        return _Diagnosis(domain, np.asarray(truth), result.world).blame(result)
    except (Unreadable, PitwiError):  # The rules refuse a world that is half believed and half true.
        return None


class _Diagnosis:
    def __init__(self, domain: Domain, truth: Ints, believed: WorldModel) -> None:
        self._domain, self._truth, self._believed, self._task = domain, truth, believed, believed.task
        self._wrong = believed.labels != truth
        self._strategy = Strategy(np.random.default_rng(0), informed=True, tolerance=0.01)
        self._overruled: dict[int, int] = {}
        self._true = WorldModel(self._task)
        self._true.settle(dict(enumerate(truth.tolist())))

    def blame(self, result: Result) -> dict[str, Any] | None:
        plan, step, words, variable = result.plan, None, [], None
        if plan is None and result.status == Verdict.UNREADABLE.value:
            variable = self._lost_object()
        elif plan is not None and (broken := self._own_break(plan)):
            at, real, expected, variable = broken
            if at < len(plan):
                step = at + 1
                words = [f"{_step(plan, step)} broke: {real.fault or self._strayed(real, expected)}."]
                if variable is None and expected.fault:
                    words.append("No misread is behind it: the agent overruled its own labels.")
        elif self._wrong.any():
            step, better = self._better_plan(plan)
            if better and (broken := self._break(better, self._replay(better, self._true))):
                variable = broken.cause
            words = [f"{_step(plan, step)} leaves every shortest way."] if plan and step else []
        found: dict[str, Any] = {"step": step} if step else {}
        if variable is not None:
            names, label = self._task.legend.names, self._believed.labels[variable]
            believed, true = None if label == UNKNOWN else names[label], names[self._truth[variable]]
            found |= {"variable": variable, "believed": believed, "true": true}
            words.append(f"The cause: {self._task.name(variable)} {self._mistake(variable, believed)}, but is {true}.")
        return {"words": " ".join(words), **found} if found else None

    def _lost_object(self) -> int | None:
        """A misread that hid an object such as the goal, or that showed a second one."""
        objects, labels = self._replay([], self._true).objects, self._believed.labels
        suspects = [*objects, *np.flatnonzero(np.isin(labels, self._truth[objects])).tolist()]
        return next((variable for variable in suspects if self._wrong[variable] and labels[variable] != UNKNOWN), None)

    def _own_break(self, plan: Sequence[str]) -> _Break | None:
        """Where the agent's own plan broke.

        An agent may overrule a reading, and plan a step that its readings forbid. If it was right, that is no break.
        """
        real = self._replay(plan, self._true)
        while True:
            expected = self._replay(plan, self._mended({}))
            at = len(expected.outcomes) - 1
            if not expected.outcomes[at].fault or _first_difference(expected, real) not in (None, at):
                return self._break(plan, real)
            if real.outcomes[at].fault:
                cause = next((v for v in reversed(real.reads[at]) if self._wrong[v]), None)
                return _Break(at, real.outcomes[at], expected.outcomes[at], cause)
            doubted = [v for v in expected.reads[at] if self._wrong[v] and v not in self._overruled]
            if not doubted:
                return self._break(plan, real)
            self._overruled |= {variable: int(self._truth[variable]) for variable in doubted}

    def _break(self, plan: Sequence[str], real: _Replay) -> _Break | None:
        """Find the first outcome of the true replay that is not as believed, and its cause."""
        expected = self._replay(plan, self._mended({}))
        if (at := _first_difference(expected, real)) is None:
            return None
        read = dict.fromkeys(variable for reads in real.reads[: at + 1] for variable in reads)
        # Objects move together, since a world with two starts or with none has no replay.
        objects = [variable for variable in dict.fromkeys(expected.objects + real.objects) if self._wrong[variable]]
        suspects = [objects] * bool(objects) + [[v] for v in read if self._wrong[v] and v not in objects]

        def breaks(last: int) -> bool:
            mended = {variable: int(self._truth[variable]) for group in suspects[: last + 1] for variable in group}
            first = _first_difference(expected, self._replay(plan, self._mended(mended)))
            return first is not None and first <= at

        cause = suspects[bisect_left(range(len(suspects) - 1), True, key=breaks)][0] if suspects else None
        return _Break(at, real.outcomes[at], expected.outcomes[at], cause)

    def _better_plan(self, plan: Sequence[str] | None) -> tuple[int | None, list[str] | None]:
        """The plan's first wasteful step in the true world, and a plan that mends it or takes the place of none."""
        if plan is not None and not self._domain.planner(self._task, self._strategy).optimal:
            return None, None
        looking = Looking(self._true, lambda variables: [], self._strategy)
        validation, repair, _ = referee_for(self._domain, self._task).review(plan or [], looking)
        if repair is None or (plan is not None and not validation.wasteful):
            return None, None
        return validation.wasteful, [*(plan or [])[: (validation.wasteful or 1) - 1], *repair]

    def _replay(self, plan: Sequence[str], world: WorldModel) -> _Replay:
        """Replay as far as the first illegal step."""
        rules = self._domain.rules(cells := Cells(self._task))
        bind_revealed(rules, beliefs := Beliefs(world, Predictor(), self._strategy, may_look=False))
        state = rules.start()
        replay = _Replay([], [], list(beliefs.risks))
        for action in plan:
            state, fault = rules.step(state, action)
            replay.outcomes.append(_Outcome(fault, rules.position(state)))
            replay.reads.append(list(cells.reads))
            if fault:
                return replay
            cells.reads = {}
        replay.outcomes.append(_Outcome("" if rules.reached(state) else "the goal is not reached"))
        replay.reads.append(list(cells.reads))
        return replay

    def _mended(self, labels: Mapping[int, int]) -> WorldModel:
        """The agent's world model with these labels put right, and those that it rightly overruled."""
        world, believed = WorldModel(self._task), self._believed
        world.revealed[:], world.imputed[:], world.evidence[:] = believed.revealed, believed.imputed, believed.evidence
        world.settle({**self._overruled, **labels})
        return world

    def _strayed(self, real: _Outcome, expected: _Outcome) -> str:
        if real.position is None or expected.position is None:
            return "it did not do what the agent expected"
        here, there = (self._task.name(r * self._task.shape[1] + c) for r, c in (real.position, expected.position))
        return f"it ends on {here}, and not on {there}"

    def _mistake(self, variable: int, believed: str | None) -> str:
        if believed is None:
            return "was never read"
        if self._believed.revealed[variable] == UNKNOWN:
            return f"was imputed as {believed}"
        return f"was {'misread' if self._believed.looks[variable] else 'taken from a look-alike'} as {believed}"


def _step(plan: Sequence[str], number: int) -> str:
    return f"Step {number} ({plan[number - 1].strip('()')})"


def _first_difference(one: _Replay, other: _Replay) -> int | None:
    pairs = enumerate(zip(one.outcomes, other.outcomes, strict=False))
    return next((at for at, (ours, theirs) in pairs if not ours.agrees(theirs)), None)
