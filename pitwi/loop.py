"""The one loop. Every method that reveals is a set of arguments to it."""

from collections.abc import Callable

import numpy as np

from pitwi.arrays import UNKNOWN
from pitwi.domain import Parts
from pitwi.protocols import Finding, Predictor, Variables, Verdict
from pitwi.world import Reading, WorldModel

TRIES = 3  # unreadable looks at a variable before giving up
MAX_LOOKS = 24  # looks at one variable, which bounds every episode


def ground(
    world: WorldModel, parts: Parts, predictor: Predictor, reveal: Callable[[Variables], list[Reading]]
) -> Finding:
    """Reveal and impute until the world model is sufficient for a plan, or shows that there is none."""
    while True:
        world.set_imputed(predictor.impute(world))
        finding = parts.checker.check(world, predictor)
        if finding.verdict is Verdict.LOOK_MORE:
            variables = parts.controller.choose(world, predictor)
            if not len(variables):
                return Finding(Verdict.NO_PLAN, "the checker needs more, but the controller chose nothing")
        elif not len(variables := predictor.questions(world, finding)):
            return finding
        if stuck := _stuck(world, variables):
            return stuck if finding.verdict is Verdict.LOOK_MORE else finding
        world.add_readings(reveal(variables))


def _stuck(world: WorldModel, variables: Variables) -> Finding | None:
    """Why looking at these variables again would not help, if it would not."""
    for variable in np.asarray(variables).tolist():
        looks = world.looks[variable]
        if looks >= TRIES and world.revealed[variable] == UNKNOWN:
            return Finding(Verdict.UNREADABLE, f"cannot read {world.task.name(variable)}: no label fits it")
        if looks >= MAX_LOOKS:
            return Finding(Verdict.UNREADABLE, f"{looks} looks did not settle {world.task.name(variable)}")
    return None
