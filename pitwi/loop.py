"""The one loop. Every method that reveals is a set of arguments to it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pitwi.arrays import UNKNOWN
from pitwi.protocols import LOOK_MORE, Checker, Finding, Parts, Predictor, Variables, Verdict
from pitwi.world import Reading, WorldModel

TRIES = 3  # unreadable looks at a variable before giving up
MAX_LOOKS = 24  # looks at one variable, which bounds every episode


def ground(
    world: WorldModel,
    parts: Parts,
    predictor: Predictor,
    reveal: Callable[[Variables], list[Reading]],
    steer_only: bool = False,
) -> Finding:
    """Reveal and impute until the world model is sufficient for a plan, or shows that there is none.

    With `steer_only`, the predictor only guides the looks: it imputes nothing and asks for none of its own.
    """
    while True:
        world.set_imputed(None if steer_only else predictor.impute(world))
        finding = parts.checker.check(world, predictor)
        if finding.verdict is Verdict.LOOK_MORE:
            variables = parts.controller.choose(world, predictor)
            if not len(variables):
                return Finding(Verdict.NO_PLAN, "the checker needs more, but the controller chose nothing")
        elif steer_only or not len(variables := predictor.questions(world, finding)):
            return finding
        if stuck := _stuck(world, variables):
            return stuck if finding.verdict is Verdict.LOOK_MORE else finding
        world.add_readings(reveal(variables))


def with_controller(parts: Parts, controller: Any) -> Parts:
    """The same parts with a plugged-in controller. If its `choose` takes `candidates`, it gets the checker's."""
    if "candidates" not in inspect.signature(controller.choose).parameters:
        return parts._replace(controller=controller)
    reranking = _Reranking(parts.checker, controller)
    return Parts(reranking, reranking, parts.planner)


@dataclass
class _Reranking:
    checker: Checker
    controller: Any
    finding: Finding = LOOK_MORE

    def check(self, world: WorldModel, predictor: Predictor) -> Finding:
        self.finding = self.checker.check(world, predictor)
        return self.finding

    def choose(self, world: WorldModel, predictor: Predictor) -> Variables:
        candidates = np.asarray(self.finding.candidates, int)
        if not len(candidates):  # A user's checker may name none.
            candidates = np.flatnonzero(world.labels == UNKNOWN)
        return self.controller.choose(world, predictor, candidates=candidates)


def _stuck(world: WorldModel, variables: Variables) -> Finding | None:
    """Why looking at these variables again would not help, if it would not."""
    for variable in np.asarray(variables).tolist():
        looks = world.looks[variable]
        if looks >= TRIES and world.revealed[variable] == UNKNOWN:
            return Finding(Verdict.UNREADABLE, f"cannot read {world.task.name(variable)}: no label fits it")
        if looks >= MAX_LOOKS:
            return Finding(Verdict.UNREADABLE, f"{looks} looks did not settle {world.task.name(variable)}")
    return None
