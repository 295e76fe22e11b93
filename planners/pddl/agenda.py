"""A goal agenda (Koehler and Hoffmann, 2000): ever larger parts of a goal, for problems too hard for one search."""

from dataclasses import replace
from operator import eq

from pitwi.planners.pddl.downward import Outcome, PlannerSettings, find_plan
from pitwi.planners.pddl.grounding import Grounding
from pitwi.planners.pddl.model import Fact, Formula, Junction, Literal, Problem, updated

PATIENCE = 0.5  # seconds of CPU for a search of the whole goal. Most that end at all take a fraction of it.
STAGE = 4  # goal facts that a stage adds. Starting the planner costs more than such a search; from 7 on, some are slow.


def find_plan_in_stages(problem: Problem, settings: PlannerSettings) -> Outcome:
    """Search for the whole goal briefly, then stage by stage and, if a stage fails, for the whole goal at length."""
    source, whole = problem.domain.source, problem.as_pddl()
    if not (outcome := find_plan(source, whole, settings, PATIENCE)).impatient:
        return outcome
    facts = problem.facts
    plan: list[str] = []
    for goal in (*goal_agenda(problem)[STAGE - 1 :: STAGE], problem.goal):
        if problem.evaluate(goal, {}, facts.__contains__):
            continue
        stage = find_plan(source, replace(problem, facts=facts, goal=goal).as_pddl(), settings)
        if stage.plan is None:
            return find_plan(source, whole, settings)
        plan += stage.plan
        for action, binding in map(problem.bind, stage.plan):
            facts = updated(facts, problem.changes(action.effects, binding, facts.__contains__))
    return Outcome(tuple(plan))


def goal_agenda(problem: Problem) -> list[Formula]:
    """Goals that lead up to the problem's own, each with one fact more. It takes a goal that gives a whole state.

    A new fact's rivals, which differ from it in some objects but not all, must be false unless they came before it.
    That tells a relaxed heuristic to make room, which it cannot see in a conditional effect.
    """
    order = _hardest_to_undo_first(problem)
    agenda: list[Formula] = []
    for done, fact in enumerate(order, 1):
        rivals = (other for other in problem.ground_facts(fact[0]) if any(map(eq, fact[1:], other[1:])))
        literals = dict.fromkeys(rivals, False) | dict.fromkeys(order[:done], True)
        agenda.append(Junction(True, tuple(map(Literal._make, literals.items()))))
    return agenda


def _hardest_to_undo_first(problem: Problem) -> list[Fact]:
    """The goal's facts that can be undone, by their layer in the relaxed planning graph from the goal state."""
    parts = problem.goal.parts if isinstance(problem.goal, Junction) and problem.goal.conjunctive else ()
    state = {part.fact for part in parts if isinstance(part, Literal) and part.positive}
    actions = Grounding(problem).actions
    changed: dict[Fact, None] = {}

    def may_hold(condition: Formula) -> bool:
        return problem.evaluate(condition, {}, lambda fact: None if fact in changed else fact in state) is not False

    while layer := {
        fact
        for action in actions
        if may_hold(action.precondition)
        for _, condition, (fact, positive) in action.effects
        if fact not in changed and positive != (fact in state) and may_hold(condition)
    }:
        changed |= dict.fromkeys(sorted(layer))
    return [fact for fact in reversed(changed) if fact in state]
