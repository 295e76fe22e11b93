"""A scene without a grid. Each ground fact of some predicates is a yes-or-no question about the whole picture."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path

import numpy as np

from pitwi.arrays import Bools, Pixels
from pitwi.domain import Domain, Hints
from pitwi.envs.domain_file import located
from pitwi.envs.pddl.keys import SceneFile
from pitwi.errors import PitwiError
from pitwi.learning import LibrarySpec
from pitwi.patterns.constraints.library import ConstraintLibrary, ConstraintSettings, Examples
from pitwi.patterns.constraints.space import FactSpace
from pitwi.perception.readers.prompting import fill
from pitwi.planners.pddl.downward import PlannerSettings
from pitwi.planners.pddl.grounding import Grounding
from pitwi.planners.pddl.model import Problem, fact_text, facts_in
from pitwi.planners.pddl.parsing import read_domain, read_problem
from pitwi.planners.pddl.planner import ScenePlanner
from pitwi.planners.pddl.rules import PddlRules, PddlTask, Source
from pitwi.protocols import Library, Strategy
from pitwi.rules import Cells
from pitwi.settings import suggest
from pitwi.task import Label, Legend, Scene, Task
from pitwi.world import WorldModel

MAX_FACTS = 5000  # that are asked or can change; 60 blocks have about 3,800
MAX_VIEWS = 16
QUESTION_TOKENS = 450  # nominal: a picture of 640x480 pixels and one question
YES = frozenset({1})


@dataclass(frozen=True, eq=False, kw_only=True)
class SceneTask(PddlTask):
    space: FactSpace


class SceneWorld(Domain):
    """The world of a domain file with `rules` and `questions`."""

    uses_pddl = True
    legend = Legend((Label("no"), Label("yes")), "a scene", nominal_tokens=QUESTION_TOKENS, asks=True)

    def __init__(self, path: Path, file: SceneFile) -> None:
        self.name = path.stem
        self.files = [path, *(located(path.parent, name) for name in (file.rules, *file.examples))]
        self.pddl = read_domain(self.files[1])
        self._examples = [read_problem(example, self.pddl) for example in self.files[2:]]
        self._questions = {predicate.lower(): question for predicate, question in file.questions.items()}
        self._names = {name.lower(): words for name, words in file.names.items()}
        for predicate, question in self._questions.items():
            self._check_question(predicate, question)

    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        if hints.grid or hints.start or hints.goal:
            raise PitwiError(f"{self.name} is a scene without a grid, so it takes no grid, start or goal")
        if not hints.problem:
            raise PitwiError(f"{self.name} needs --problem: a PDDL problem with the scene's objects and goal")
        if not 0 < len(pictures) <= MAX_VIEWS:
            raise PitwiError(f"a scene takes 1 to {MAX_VIEWS} pictures, got {len(pictures)}")
        return self.pose(pictures, read_problem(hints.problem, self.pddl))

    def pose(self, pictures: Sequence[Pixels], problem: Problem) -> Scene:
        """The questions of a problem. Whatever its `:init` says of the predicates that are asked is dropped."""
        problem = replace(problem, facts=frozenset(fact for fact in problem.facts if fact[0] not in self._questions))
        space = _space(problem, list(self._questions))
        facts = space.facts[: len(space.facts) - len(space.given)]
        if not facts:
            raise PitwiError(f"the problem {problem.name} has no objects that the questions could be about")
        questions = (
            fill(self._questions[predicate], {str(at): self._names.get(name, name) for at, name in enumerate(names)})
            for predicate, *names in facts
        )
        task = SceneTask(
            self.legend,
            np.tile([0, 0, pictures[0].shape[1], pictures[0].shape[0]], (len(facts), 1)),
            (1, len(facts)),
            names=tuple(map(fact_text, facts)),
            questions=tuple(questions),
            notes=self._omissions(problem),
            problem=problem,
            sources={fact: Source(variable, YES) for variable, fact in enumerate(facts)},
            space=space,
        )
        return Scene(pictures[0], task, others=tuple(pictures[1:]))

    def rules(self, cells: Cells) -> PddlRules:
        return PddlRules(cells)

    def planner(self, task: Task, strategy: Strategy) -> ScenePlanner:
        assert isinstance(task, SceneTask)
        relevant = {fact for fact, source in task.sources.items() if task.space.relevant[source.variable]}
        return ScenePlanner(task, PlannerSettings.parse(strategy.settings, "controller"), relevant)

    def library(self, learning: LibrarySpec) -> Library:
        if learning.kind != "calibrated":
            return super().library(learning)
        texts = [self.pddl.source, *(example.as_pddl() for example in self._examples)]
        examples = Examples(
            hashlib.sha256("".join(texts).encode()).hexdigest()[:16],
            {name: len(places) for name, places in self.pddl.predicates.items()},
            lambda: [_space(example, []) for example in self._examples],
        )
        settings = ConstraintSettings.parse(learning.settings, "predictor")
        return ConstraintLibrary(examples, _space_of, settings, imputes=bool(learning.risk))

    def trace(self, world: WorldModel, plan: Sequence[str]) -> list[int]:
        return []

    def _omissions(self, problem: Problem) -> tuple[str, ...]:
        """A note for each predicate that the examples have, and that neither a question nor the problem decides."""
        usual = {fact[0] for example in self._examples for fact in example.facts}
        missing = usual.difference(self._questions, (fact[0] for fact in problem.facts))
        return tuple(f"{name} has no question and no fact in :init, so it is false for all" for name in sorted(missing))

    def _check_question(self, predicate: str, question: str) -> None:
        if predicate not in self.pddl.predicates:
            known = list(self.pddl.predicates)
            raise PitwiError(f"questions.{predicate}: the rules have no such predicate; {suggest(predicate, known)}")
        places = [f"{{{at}}}" for at in range(len(self.pddl.predicates[predicate]))]
        if strange := set(re.findall(r"\{[^{}]*\}", question)).difference(places):
            raise PitwiError(f"questions.{predicate}: expected {', '.join(places) or 'no objects'}, got {min(strange)}")
        if not question.strip():
            raise PitwiError(f"questions.{predicate}: expected a question")


def _space_of(task: Task) -> FactSpace:
    assert isinstance(task, SceneTask)
    return task.space


def _space(problem: Problem, asked: Sequence[str]) -> FactSpace:
    """The facts of the predicates that are asked, and then those of the others that can change."""
    changing = problem.domain.changing
    predicates = [*asked, *sorted(changing.difference(asked))]
    if (count := sum(prod(map(len, problem.arguments(predicate))) for predicate in predicates)) > MAX_FACTS:
        raise PitwiError(f"the problem {problem.name} has {count:,} ground facts, and the limit is {MAX_FACTS:,}")
    facts = [fact for predicate in predicates for fact in problem.ground_facts(predicate)]
    grounding, places = Grounding(problem, asked), {fact: at for at, fact in enumerate(facts)}
    readable = grounding.readable.union(facts_in(problem.evaluate(problem.goal, {}, grounding.fixed)))

    def explore(start: Bools, most: int) -> Bools:
        reached = grounding.explore(frozenset(facts[at] for at in np.flatnonzero(start)), most)
        states = np.zeros((len(reached), len(facts)), bool)
        for row, state in zip(states, reached, strict=True):
            row[[places[fact] for fact in state if fact in places]] = True
        return states

    given = {at: fact in problem.facts for fact, at in places.items() if fact[0] not in asked}
    addable, relevant = (np.array([fact in some for fact in facts], bool) for some in (grounding.addable, readable))
    return FactSpace(facts, given, changing, addable, relevant, explore)
