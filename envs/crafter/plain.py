"""The paper's method on Crafter in its plainest form: the reference for the fast one, in tests and benchmarks."""

from collections import deque
from time import process_time
from typing import Any, NamedTuple

import numpy as np

from pitwi.agent.agent import Agent
from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.envs.crafter.benchmark import CrafterBenchmark
from pitwi.envs.crafter.domain import Crafter
from pitwi.learning import LibrarySpec
from pitwi.patterns.mixture.library import MixtureLibrary
from pitwi.planners.crafting.frontier import FrontierSearch
from pitwi.planners.crafting.rules import PLAYER
from pitwi.protocols import Library, Predictor
from pitwi.task import Task
from pitwi.world import WorldModel


class PlainFrontier(FrontierSearch):
    """Finds the frontier afresh at each step, by a breadth-first search from the player."""

    def _update(self, world: WorldModel) -> None:
        self._known = world.labels
        self._known[self.start] = PLAYER
        self._survey()

    def _survey(self) -> None:
        assert self.start is not None
        self._have, self._frontier = np.zeros(len(self.task.legend), int), np.zeros(len(self.task), bool)
        known, seen, waiting = self._known.tolist(), {self.start}, deque([self.start])
        while waiting:
            cell = waiting.popleft()
            if known[cell] == UNKNOWN:
                self._frontier[cell] = True
            elif self._through[known[cell]]:
                self._have[known[cell]] += 1
                waiting += [other for other in self._around(cell) if other not in seen]
                seen.update(self._around(cell))


class PlainPredictor(Predictor):
    """Equations 8 to 10 as a loop over patterns."""

    def __init__(self, library: MixtureLibrary, task: Task) -> None:
        self._library, self._contexts = library, library.shape.sites(task.shape).contexts
        always = [((), label) for label in library.placeholders]
        gated = [(p.context, p.prediction) for macro in library.macros for p in library.shape.patterns(macro)]
        self._experts = list(zip(always + gated, library.weights.tolist(), strict=True))

    def probabilities(self, world: WorldModel, variables: Ints) -> Floats:
        labels, smoothing = len(world.task.legend), self._library.settings.smoothing
        known = self._library.alias[np.append(world.revealed, UNKNOWN)]
        rows = []
        for around in known[self._contexts[variables]].tolist():
            votes = [0.0] * labels
            for (context, prediction), weight in self._experts:
                if all(
                    seen == wanted or (seen == UNKNOWN and not self._library.strict)
                    for seen, wanted in zip(around, context, strict=False)
                ):
                    votes[prediction] += weight
            shares = np.array(votes) / sum(votes) if sum(votes) else np.full(labels, 1 / labels)
            rows.append(shares * (1 - smoothing) + (1 - shares) * smoothing / (labels - 1))
        return np.array(rows)


class PlainLibrary(MixtureLibrary):
    def predictor(self, task: Task) -> Predictor:
        return PlainPredictor(self, task)


class PlainCrafter(Crafter):
    frontier = PlainFrontier

    def library(self, learning: LibrarySpec) -> Library:
        fast = super().library(learning)
        assert isinstance(fast, MixtureLibrary)
        return PlainLibrary(fast.shape, fast.legend, fast.settings, learning)


class Timed(NamedTuple):
    reveals: list[list[int]]
    """The variables revealed in each episode, in order."""
    seconds: float
    """CPU time, learning included."""


def side_by_side(episodes: int, size: int = 64, seed: int = 0, **settings: Any) -> tuple[Timed, Timed]:
    """Run `paper` on the same maps in its fast form and in its plain form. `settings` go to both agents."""
    scenes = [CrafterBenchmark(size=size).instance(seed, episode).scene for episode in range(episodes)]

    def run(domain: Crafter) -> Timed:
        agent = Agent(domain, method="paper", seed=seed, **settings)
        agent.test_reader()
        began = process_time()
        reveals = [[reading.variable for reading in agent.solve(scene).world.readings] for scene in scenes]
        return Timed(reveals, process_time() - began)

    return run(Crafter()), run(PlainCrafter())
