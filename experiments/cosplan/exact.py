"""Our method: read the start and the goal by reveals, and let the rules do the rest."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from pitwi.agent.assembly import make_reveal_operator
from pitwi.agent.settings import AgentSettings
from pitwi.arrays import UNKNOWN
from pitwi.domain import Strategy
from pitwi.envs.cosplan.items import GOAL_UNMET, NO_ERROR, Problem, Steps
from pitwi.looking import Looking, Unreadable
from pitwi.perception.legend_test import LegendTest, run_legend_test
from pitwi.perception.reliability import Reliability
from pitwi.planners.rules.repair import SearchProblem, State, completions
from pitwi.protocols import Finding, Variables, Verdict
from pitwi.ruling import Validation, judge
from pitwi.task import Legend
from pitwi.vlm.client import ModelClient
from pitwi.world import WorldModel

MAX_PASSES = 6  # looks at every variable, while the labels contradict each other


class Sight:
    """A reader, with what its test on each kind of legend has shown."""

    def __init__(self, settings: AgentSettings, model: ModelClient) -> None:
        self._settings = settings
        self.operator = make_reveal_operator(settings, model)
        self._tests: dict[str, tuple[LegendTest, Reliability]] = {}

    def states(self, problem: Problem, rng: np.random.Generator) -> tuple[State, State]:
        """The start and the goal that the picture shows. Raises `Unreadable`."""
        puzzle = problem.puzzle
        assert puzzle is not None and problem.picture is not None
        scene = puzzle.frame(problem.picture)
        world = WorldModel(scene.task, self._tested(scene.task.legend, rng))
        states = None

        def needs() -> Variables | Finding:
            nonlocal states
            labels = world.revealed.reshape(scene.task.shape)
            needed = puzzle.needs(labels)
            if UNKNOWN in world.revealed[needed] or (states := puzzle.states(labels, problem.numbers)):
                return needed
            if (looks := world.looks[needed]).min() >= MAX_PASSES:
                raise Unreadable("what the picture shows is no possible start and goal")
            return Finding(Verdict.LOOK_MORE, rests_on=needed[looks == looks.min()])

        strategy = Strategy(rng, informed=True, tolerance=self._settings.tolerance, batch=self.operator.batch)
        Looking(world, partial(self.operator.reveal, scene, world, rng=rng), strategy).settle(needs, lazily=False)
        assert states is not None
        return states

    def _tested(self, legend: Legend, rng: np.random.Generator) -> Reliability:
        """Each photo has a legend of its own. The first stands for all."""
        if (kind := " ".join(legend.names)) not in self._tests:
            given, reliability = self._settings, Reliability(len(legend))
            with self.operator.model.meter.purpose("legend_test"):
                test = run_legend_test(
                    self.operator, legend, given.legend_test, reliability, rng, batch=given.batch, binding=True
                )
            self._tests[kind] = test, reliability
        test, reliability = self._tests[kind]
        self.operator.batch, self.operator.views = test.batch, test.views
        return reliability

    def dump(self) -> dict[str, Any]:
        return {kind: [test.model_dump(), known.dump()] for kind, (test, known) in self._tests.items()}

    def load(self, state: Mapping[str, Any]) -> None:
        for kind, (test, known) in state.items():
            self._tests[kind] = LegendTest.parse(test), Reliability(len(known["confused"]))
            self._tests[kind][1].load(known)


class Exact:
    def __init__(self, problem: Problem, sight: Sight, rng: np.random.Generator) -> None:
        self._problem, self._sight, self._rng = problem, sight, rng

    def complete(self, options: Sequence[Steps]) -> int:
        ranked = completions(*self._world(), self._problem.done, self._ruling, options, self._problem.cut)
        if not ranked:
            raise Unreadable("no option completes the plan")
        return ranked[0]

    def detect(self) -> int:
        unmet = self._problem.form == "verify" and not self._ruling.reaches_goal
        return self._ruling.wrong or (GOAL_UNMET if unmet else NO_ERROR)

    def write(self) -> Steps:
        quest, start = self._world()
        return tuple(quest.plan(start) or ())

    @cached_property
    def _ruling(self) -> Validation[State]:
        return judge(*self._world(), self._problem.done, waste=self._problem.form == "correct")

    def _world(self) -> tuple[SearchProblem, State]:
        if isinstance(self._seen, Unreadable):
            raise self._seen
        return self._seen

    @cached_property
    def _seen(self) -> tuple[SearchProblem, State] | Unreadable:
        problem = self._problem
        try:
            mechanics, start, goal = problem.stated or (problem.puzzle, *self._sight.states(problem, self._rng))
        except Unreadable as error:
            return error
        assert mechanics is not None
        return SearchProblem(mechanics, goal), start
