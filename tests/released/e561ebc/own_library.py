"""A domain with the library, the controller and the second looks that docs/domains.md describes."""

import numpy as np
from pitwi_seats import FREE, SPRITES, TAKEN, Seats

import pitwi
from pitwi.arrays import UNKNOWN
from pitwi.patterns.period import PeriodLibrary


class Counter:
    """Counts the free seats, and looks again while a misread is too likely."""

    def __init__(self, task, strategy):
        self.seats, self.budget = np.arange(len(task)), strategy.budget

    def check(self, world, predictor):
        return pitwi.Finding(pitwi.Verdict.LOOK_MORE if self.choose(world, predictor) else pitwi.Verdict.SUFFICIENT)

    def choose(self, world, predictor):
        unknown = self.seats[world.labels == UNKNOWN]
        if len(unknown):
            predictor.probabilities(world, unknown)
            return [unknown[0]]
        doubt = world.doubt(self.seats[world.revealed != UNKNOWN])
        return [self.seats[world.revealed != UNKNOWN][doubt.argmax()]] if doubt.sum() > self.budget else []

    def plan(self, world):
        return [f"sell {(world.labels == FREE).sum()}"]


class Counts(Seats):
    def parts(self, task, strategy):
        counter = Counter(task, strategy)
        return pitwi.Parts(counter, counter, counter)

    def library(self, learning):
        return PeriodLibrary(self.legend, {}, learning)


hall = np.tile([[FREE, TAKEN], [TAKEN, TAKEN]], (4, 4))
picture = np.vstack([np.hstack(SPRITES[row]) for row in hall])

for method in ("verified", "frugal", "paper"):
    agent = pitwi.Agent(Counts(), method=method)
    results = [agent.solve(picture, grid=(8, 8)) for _ in range(2)]
    assert [result.plan for result in results] == [["sell 16"]] * 2, method
    agent.save(f"{method}.json")
    assert pitwi.Agent(Counts(), method=method, library=f"{method}.json").solve(picture).plan == ["sell 16"]
