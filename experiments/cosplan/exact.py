"""Our method: read the start and the goal by reveals, and let the rules do the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pitwi.agent.agent import Agent
from pitwi.agent.settings import AgentSettings
from pitwi.arrays import Pixels
from pitwi.beliefs import Beliefs, Unreadable
from pitwi.domain import Domain, Hints
from pitwi.envs.cosplan.items import GOAL_UNMET, NO_ERROR, Problem, Steps
from pitwi.envs.cosplan.puzzle import Numbers, Puzzle
from pitwi.planners.rules.repair import GoalRules, SearchProblem, State, completions
from pitwi.protocols import Claim
from pitwi.ruling import Validation, judge
from pitwi.task import Legend, Scene
from pitwi.verifier import Proposal
from pitwi.vlm.client import ModelClient

MAX_PASSES = 6  # looks at every variable, while the labels contradict each other


@dataclass
class _PuzzleDomain(Domain):
    puzzle: Puzzle
    legend: Legend
    name: str = "cosplan"

    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        return self.puzzle.frame(pictures[0])


@dataclass
class _StateReader:
    """Proposes the start and the goal that the labels spell out, as the puzzle's `rules`."""

    puzzle: Puzzle
    numbers: Numbers
    rules: GoalRules | None = None
    optimal = False

    def propose(self, beliefs: Beliefs, state: Any = None) -> Proposal:
        labels = beliefs.world.revealed.reshape(beliefs.task.shape)
        needed = self.puzzle.needs(labels)
        read = beliefs.read(needed)
        if not (states := self.puzzle.states(labels, self.numbers)):
            beliefs.confirm(needed, min(int(beliefs.world.looks[needed].min()) + 1, MAX_PASSES))
            raise Unreadable("what the picture shows is no possible start and goal")
        self.rules = self.puzzle.between(*states)
        return Proposal([], Claim.exactly(needed, read, beliefs.task))


class Agents:
    """An agent for each kind of legend, with one model. Each photo has its own legend; the first stands for all."""

    def __init__(self, settings: AgentSettings, model: ModelClient) -> None:
        self._settings = {key: getattr(settings, key) for key in settings.model_fields_set} | {"model": model}
        self._model = model
        self._agents: dict[str, Agent] = {}
        self._stored: dict[str, Any] = {}

    def read(self, problem: Problem, episode: int) -> GoalRules:
        """The puzzle's rules between the start and the goal that the picture shows. Raises `Unreadable`."""
        assert problem.puzzle is not None and problem.picture is not None
        scene = problem.puzzle.frame(problem.picture)
        if (kind := " ".join(scene.task.legend.names)) not in self._agents:
            domain = _PuzzleDomain(problem.puzzle, scene.task.legend)
            self._agents[kind] = Agent(domain, predictor="none", appearance=False, **self._settings)
            if kind in self._stored:
                self._agents[kind].load(self._stored[kind] | {"spent": self._model.meter.total._asdict()})
        reader, agent = _StateReader(problem.puzzle, problem.numbers), self._agents[kind]
        agent.episodes = episode
        with agent.look(scene) as looking:
            looking.verify(reader)
        assert reader.rules is not None
        return reader.rules

    def dump(self) -> dict[str, Any]:
        states = self._stored | {kind: agent.dump() for kind, agent in self._agents.items()}
        return {kind: [state["legend_test"], state["reliability"]] for kind, state in states.items()}

    def load(self, state: Mapping[str, Any]) -> None:
        for kind, (test, reliability) in state.items():
            self._stored[kind] = {"episodes": 0, "legend_test": test, "reliability": reliability, "library": {}}


class Exact:
    def __init__(self, problem: Problem, agents: Agents, episode: int) -> None:
        self._problem, self._agents, self._episode = problem, agents, episode

    def complete(self, options: Sequence[Steps]) -> int:
        ranked = completions(*self._world(), self._problem.done, self._validation, options, self._problem.cut)
        if not ranked:
            raise Unreadable("no option completes the plan")
        return ranked[0]

    def detect(self) -> int:
        unmet = self._problem.form == "verify" and not self._validation.reaches_goal
        return self._validation.wrong or (GOAL_UNMET if unmet else NO_ERROR)

    def write(self) -> Steps:
        search, start = self._world()
        return tuple(search.plan(start) or ())

    @cached_property
    def _validation(self) -> Validation[State]:
        return judge(*self._world(), self._problem.done, waste=self._problem.form == "correct")

    def _world(self) -> tuple[SearchProblem, State]:
        if isinstance(self._seen, Unreadable):
            raise self._seen
        return self._seen

    @cached_property
    def _seen(self) -> tuple[SearchProblem, State] | Unreadable:
        problem = self._problem
        try:
            rules = problem.stated or self._agents.read(problem, self._episode)
        except Unreadable as error:
            return error
        return SearchProblem(rules), rules.start()
