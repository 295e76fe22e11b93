"""The paper's method `sgi`: the model updates a scene graph step by step (algorithms 1 and 2)."""

from collections.abc import Sequence
from dataclasses import dataclass

from pitwi.envs.cosplan.items import GOAL_UNMET, NO_ERROR, Steps
from pitwi.experiments.cosplan.prompting import PROMPTS, SceneGraphs, parse_actions, parse_graph, parse_score
from pitwi.experiments.cosplan.scene_graph import SCHEMA, SceneGraph, likeness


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
        return self._best(self._history()[-1], options)

    def detect(self) -> int:
        """Algorithm 2: the step after which the scene is least like the goal, unless that is like enough."""
        scores = self._similarities(self._history()[1:])
        if min(scores) <= self.threshold:
            return scores.index(min(scores)) + 1
        return GOAL_UNMET if self.asker.problem.form == "verify" and scores[-1] < 1 else NO_ERROR

    def write(self) -> Steps:
        """Algorithm 1 needs options. Here they are the plans that the model writes with and without the graphs."""
        asker, request = self.asker, f"{PROMPTS['reason']}\n\n{PROMPTS['write']}"
        start, goal = asker.graphs()
        aids = ("", PROMPTS["graphs"].format(start=start, goal=goal) + "\n\n")
        plans = asker.each([aid + request for aid in aids], parse_actions)
        return plans[self._best(start, plans)]

    def _best(self, now: SceneGraph, options: Sequence[Steps]) -> int:
        scores = self._similarities([trail[-1] for trail in self._simulate(now, options)])
        return scores.index(max(scores))

    def _history(self) -> list[SceneGraph]:
        return self._simulate(self.asker.graphs()[0], [self.asker.problem.done])[0]

    def _simulate(self, start: SceneGraph, plans: Sequence[Steps]) -> list[list[SceneGraph]]:
        """For each plan, the graph at its start and after each step. The plans advance side by side."""
        trails = [[start] for _ in plans]
        for depth in range(max(map(len, plans))):
            going = [(trail, plan[depth]) for trail, plan in zip(trails, plans, strict=True) if depth < len(plan)]
            requests = [PROMPTS["simulate"].format(graph=trail[-1], step=step, schema=SCHEMA) for trail, step in going]
            for (trail, _), graph in zip(going, self.asker.each(requests, parse_graph), strict=True):
                trail.append(graph)
        return trails

    def _similarities(self, graphs: Sequence[SceneGraph]) -> list[float]:
        goal = self.asker.graphs()[1]
        if self.computed:
            return [likeness(graph, goal) for graph in graphs]
        return self.asker.each([PROMPTS["similarity"].format(graph=graph, goal=goal) for graph in graphs], parse_score)
