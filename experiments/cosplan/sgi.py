"""The paper's method `sgi`: the model updates a scene graph step by step (algorithms 1 and 2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from pitwi.envs.cosplan.items import GOAL_UNMET, NO_ERROR, Steps
from pitwi.envs.cosplan.planbench import read_actions
from pitwi.experiments.cosplan.prompting import PROMPTS, SceneGraphs, parse_graph, parse_score
from pitwi.experiments.cosplan.scene_graph import SCHEMA, SceneGraph, likeness
from pitwi.planners.repair import Step


@dataclass(frozen=True)
class IncrementalUpdates:
    """Two of these may share an `asker`, and then judge the very same graphs."""

    asker: SceneGraphs
    threshold: float
    computed: bool
    """Replace the model's similarity score by `likeness`."""

    def complete(self, options: Sequence[Steps]) -> int:
        """Algorithm 1. Of equal scores the first wins, as with any arg max."""
        if self.asker.problem.form == "answer":
            options = [(PROMPTS["suppose"].format(option=" ".join(option)),) for option in options]
        return self._best(self._graphs(self.asker.graphs()[0], self.asker.problem.done)[-1], options)

    def detect(self) -> int:
        """Algorithm 2: the step after which the scene is least like the goal, unless that is like enough."""
        problem = self.asker.problem
        graphs = self._graphs(self.asker.graphs()[0], problem.done)[1:]
        scores = [self._similarity(graph) for graph in graphs]
        if min(scores) <= self.threshold:
            return scores.index(min(scores)) + 1
        return GOAL_UNMET if problem.form == "verify" and scores[-1] < 1 else NO_ERROR

    def write(self) -> Steps:
        """Algorithm 1 needs options. Here they are the plans that the model writes with and without the graphs."""
        asker, request = self.asker, f"{PROMPTS['reason']}\n\n{PROMPTS['write']}"
        start, goal = asker.graphs()
        aids = ("", PROMPTS["graphs"].format(start=start, goal=goal) + "\n\n")
        plans = [asker.once([asker.problem.text, aid + request], read_actions) for aid in aids]
        return plans[self._best(start, plans)]

    def _best(self, now: SceneGraph, options: Sequence[Steps]) -> int:
        scores = [self._similarity(self._graphs(now, option)[-1]) for option in options]
        return scores.index(max(scores))

    def _graphs(self, graph: SceneGraph, steps: Steps) -> list[SceneGraph]:
        return list(accumulate(steps, self._simulate, initial=graph))

    def _simulate(self, graph: SceneGraph, step: Step) -> SceneGraph:
        request = PROMPTS["simulate"].format(graph=graph, step=step, schema=SCHEMA)
        return self.asker.once([self.asker.problem.text, request], parse_graph)

    def _similarity(self, graph: SceneGraph) -> float:
        goal = self.asker.graphs()[1]
        if self.computed:
            return likeness(graph, goal)
        return self.asker.once([PROMPTS["similarity"].format(graph=graph, goal=goal)], parse_score)
