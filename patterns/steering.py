"""The base of predictors that say where to look, and never spare a look that a plan rests on."""

import numpy as np

from pitwi.arrays import UNKNOWN, Ints, binary_entropy, without_repeats
from pitwi.protocols import Claim, ClaimRisk, Predictor
from pitwi.world import WorldModel

ROUTINE = 0.2  # The weight of a look that the plan needs though its outcome seems sure, so that it joins a batch.


class SteeringPredictor(Predictor):
    """Its probabilities can raise the risk of a claim but never lower it, so overconfidence costs only looks."""

    def examine(self, world: WorldModel, claim: Claim) -> ClaimRisk:
        expected = (self.beliefs(world, claim.variables) * claim.allowed).sum(1)
        holds = np.minimum(expected, (Predictor().beliefs(world, claim.variables) * claim.allowed).sum(1))
        gain = (1 - ROUTINE) * binary_entropy(expected) + ROUTINE * binary_entropy(holds)
        return ClaimRisk(1 - float(holds.prod()), claim.variables, gain)


def reveal_order(world: WorldModel) -> Ints:
    """The revealed variables, in the order of their first evidence. One whose label was withdrawn is left out."""
    variables = without_repeats(np.array(world.changes, int))
    return variables[world.revealed[variables] != UNKNOWN]
