"""Plans by Fast Downward for the likeliest world, with the claims that they rest on."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.beliefs import Beliefs, NeedLooks
from pitwi.errors import PitwiError
from pitwi.planners.pddl.agenda import find_plan_in_stages
from pitwi.planners.pddl.downward import Outcome, PlannerSettings, find_any_plan, find_plan
from pitwi.planners.pddl.model import Fact, Problem, facts_in, updated
from pitwi.planners.pddl.rules import Changes, PddlRules, PddlTask
from pitwi.protocols import Claim, ClaimRisk
from pitwi.rules import Cells
from pitwi.verifier import MIN_GAIN_SHARE, Proposal

# A search costs as much as a hundred rounds of the loop, so it waits until the world is unlikely to change.
SURE_CELL = 0.99  # the chance from which a cell's predicted label is planned with
SETTLED_RISK = 0.02  # the chance of a wrong fact in the focus, below which a scene is planned for


class PddlPlanner:
    """Reads every cell that the predictor is unsure of, and then plans. A plan is kept until a look breaks it.

    A plan's claim is what its replay reads. "No plan" and "no shorter plan" rest on all `relevant` facts.
    """

    def __init__(self, task: PddlTask, settings: PlannerSettings, relevant: Collection[Fact]) -> None:
        self._task, self._settings, self._relevant = task, settings, relevant
        self._rules = PddlRules(Cells(task))
        self._plans: dict[Changes, tuple[str, ...]] = {}
        self._replayed: tuple[tuple[str, ...], Changes, dict[int, int]] | None = None
        self._cheapest = settings.engine == "optimal"
        self.optimal = self._cheapest and not task.problem.minimises_cost

    def propose(self, beliefs: Beliefs, state: Changes | None = None) -> Proposal:
        labels, state = self._likeliest(beliefs), state or frozenset()
        self._rules.cells.bind(beliefs, labels.item)
        kept = None if self._cheapest else self._plans.get(state)
        if kept is not None and self._works(kept, state):
            outcome = Outcome(kept)
        elif (outcome := self._search(labels, state)).plan is not None:
            self._plans[state] = outcome.plan
            if not self._works(outcome.plan, state):
                raise PitwiError("Fast Downward's plan breaks the rules: are all facts of the right types?")
        return Proposal(
            None if outcome.plan is None else list(outcome.plan),
            self._claim(self._relevant if outcome.plan is None else self._rules.consulted, labels),
            outcome.gave_up or "no actions lead from the start to the goal",
            (lambda: self._claim(self._relevant, labels)) if self._cheapest else None,
            timed_out=bool(outcome.gave_up),
            problem=replace(self._task.problem, facts=self._facts(labels)).as_pddl(),
        )

    def _likeliest(self, beliefs: Beliefs) -> Ints:
        """(variables,): the labels to plan with."""
        world, strategy = beliefs.world, beliefs.strategy
        labels = world.revealed.copy() if strategy.informed else world.labels
        unread = np.flatnonzero(labels == UNKNOWN)
        if strategy.informed and strategy.risk and len(unread):
            chances = beliefs.probabilities(unread)
            labels[unread] = chances.argmax(1)
            unread = unread[chances.max(1) < SURE_CELL]
        beliefs.read(unread, lazily=bool(strategy.risk) or not strategy.informed)
        return labels

    def _facts(self, labels: Ints) -> frozenset[Fact]:
        """The initial state."""
        sources = self._task.sources
        seen = (fact for fact in self._relevant if labels.item(sources[fact].variable) in sources[fact].labels)
        return self._task.problem.facts.union(seen)

    def _search(self, labels: Ints, state: Changes) -> Outcome:
        problem, facts = self._task.problem, updated(self._facts(labels), dict(state))
        # With its fixed facts filled in, a quantified goal needs no axioms, which the best heuristics refuse.
        goal = problem.evaluate(problem.goal, {}, lambda f: None if f[0] in problem.domain.changing else f in facts)
        if goal is False or problem.evaluate(goal, {}, facts.__contains__):
            return Outcome(None if goal is False else ())
        return self._solve(replace(problem, name="seen", facts=facts, goal=goal))

    def _solve(self, problem: Problem) -> Outcome:
        search = find_plan if self._cheapest else find_any_plan
        return search(problem.domain.source, problem.as_pddl(), self._settings)

    def _works(self, plan: tuple[str, ...], state: Changes) -> bool:
        """Replay a plan, which leaves what it read in `consulted`."""
        rules, cells = self._rules, self._rules.cells
        last = self._replayed
        if last and last[:2] == (plan, state) and all(cells.label(at) == label for at, label in last[2].items()):
            return True  # Most looks change nothing that the plan reads.
        rules.consulted.clear()
        self._replayed, cells.reads, now = None, {}, state
        for step in plan:
            now, fault = rules.step(now, step)
            if fault:
                return False
        if rules.reached(now):
            self._replayed = plan, state, dict(cells.reads)
        return self._replayed is not None

    def _claim(self, facts: Iterable[Fact], labels: Ints) -> Claim:
        """That these facts are as the labels have them."""
        allowed = np.ones((len(labels), len(self._task.legend)), bool)
        for variable, true_with in set(map(self._task.sources.__getitem__, facts)):
            holds = np.array([label in true_with for label in range(allowed.shape[1])])
            allowed[variable] &= holds == holds[labels[variable]]
        variables = np.flatnonzero(~allowed.all(1))
        return Claim(variables, allowed[variables])


class ScenePlanner(PddlPlanner):
    """For facts that are questions. It has the most telling ones asked until its focus is settled, and then plans.

    The focus is the facts about the objects that the goal and the plans so far name. Without an informed strategy
    every fact is asked and trusted, as ViPlan does.
    """

    def __init__(self, task: PddlTask, settings: PlannerSettings, relevant: Collection[Fact]) -> None:
        super().__init__(task, settings, relevant)
        self._askable = np.array([fact in relevant for fact in task.sources])
        self._focus = np.zeros(len(task), bool)
        goal = task.problem.evaluate(task.problem.goal, {}, lambda fact: None)
        self._widen(task.problem.objects if self._cheapest else {name for fact in facts_in(goal) for name in fact[1:]})

    def propose(self, beliefs: Beliefs, state: Changes | None = None) -> Proposal:
        proposal = super().propose(beliefs, state)
        if not beliefs.strategy.informed:
            return proposal
        steps = proposal.steps()
        named = self._task.problem.objects if steps is None else {o for step in steps for o in step[1:-1].split()[1:]}
        if self._widen(named):
            return self.propose(beliefs, state)

        def rank(examined: ClaimRisk, gain: Floats) -> Floats:
            return gain * self._askable

        def failure_bound(wrong: Floats) -> float:
            """Constraints tie the facts together, so one wrong state must not count once for each of its facts."""
            if (worst := wrong.max(initial=0)) == 1:
                return 1.0
            world, asked = beliefs.world, np.flatnonzero(beliefs.world.looks)
            all_right = Claim.exactly(asked, beliefs.predictor.likeliest(world)[asked], world.task)
            return float(max(worst, min(wrong.sum(), beliefs.predictor.examine(world, all_right).risk)))

        return replace(proposal, rank=rank, failure_bound=failure_bound)

    def _solve(self, problem: Problem) -> Outcome:
        return super()._solve(problem) if self._cheapest else find_plan_in_stages(problem, self._settings)

    def _widen(self, objects: Collection[str]) -> bool:
        """Take the facts about these objects into the focus. Returns whether any is new."""
        about = np.array([len(fact) == 1 or any(name in objects for name in fact[1:]) for fact in self._task.sources])
        new = about & self._askable & ~self._focus
        self._focus |= new
        return bool(new.any())

    def _likeliest(self, beliefs: Beliefs) -> Ints:
        world, predictor = beliefs.world, beliefs.predictor
        if not beliefs.strategy.informed:
            return beliefs.read(np.arange(len(world.task)))
        labels, focus = predictor.likeliest(world), np.flatnonzero(self._focus)
        risk, variables, gain = predictor.examine(world, Claim.exactly(focus, labels[focus], world.task))
        gain = gain * (self._askable[variables] & beliefs.informative(variables))
        if risk > SETTLED_RISK and gain.any():
            telling = variables[np.argsort(-gain, kind="stable")[: (gain >= MIN_GAIN_SHARE * gain.max()).sum()]]
            raise NeedLooks(telling[: beliefs.room], telling)
        return labels
