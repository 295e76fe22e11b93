"""Regularities across the groups of a family, believed only as far as past episodes bear them out."""

from dataclasses import dataclass

import numpy as np

from pitwi.arrays import Floats
from pitwi.support.compiled import hot

MAX_GROUPS = 14  # The exact posterior takes 2 ** groups steps.
MIN_DOUBT = 1e-4  # No constraint is surer than this, so that readings can always overrule it.
LUCK = 0.1  # The doubt that every tuple occurs once shrinks by this factor with each episode in which they did.


@dataclass
class PermutationConstraints:
    """The record of two regularities: each tuple occurs once, and the rotations have a fixed sum.

    Attributes:
        once: episodes in a row in which every tuple occurred exactly once.
        turn_sum: the sum of the rotations, modulo their number, when it was last seen.
        same_sum: episodes in a row in which the sum was seen to be that.
    """

    once: int = 0
    turn_sum: int = 0
    same_sum: int = 0

    @property
    def chance_of_once(self) -> float:
        """A run of episodes is very unlikely by luck, so one is enough to believe it more than not."""
        return 1 - max(LUCK**self.once, MIN_DOUBT)

    def sum_prior(self, rotations: int) -> Floats:
        """(rotations,): the chance of each sum. A fixed sum and a free one start out equally likely."""
        luck = float(rotations) ** -min(self.same_sum - 1, 100)
        free = max(luck / (1 + luck), MIN_DOUBT) if self.same_sum else 1.0
        return free / rotations + (1 - free) * (np.arange(rotations) == self.turn_sum)

    def note_once(self, held: bool) -> None:
        self.once = self.once + 1 if held else 0
        self.same_sum *= held

    def note_sum(self, turn_sum: int) -> None:
        self.same_sum = self.same_sum + 1 if turn_sum == self.turn_sum else 1
        self.turn_sum = turn_sum


def each_once(fits: Floats, sum_prior: Floats) -> tuple[Floats, Floats]:
    """The exact posterior when every tuple occurs once.

    Args:
        fits: (groups, tuples, rotations) the likelihood of each group's readings.
        sum_prior: (rotations,) the prior of the rotations' sum.

    Returns:
        The posterior, shaped like `fits`, and (rotations,) the likelihood of all readings under each sum.
    """
    groups, _, rotations = fits.shape
    joint, by_sum = _assignments(np.ascontiguousarray(fits), sum_prior)
    ways = np.prod(np.arange(1.0, groups + 1)) * float(rotations) ** (groups - 1)
    return joint / (joint.sum((1, 2), keepdims=True) + 1e-300), by_sum / ways


@hot(eager=True)
def _assignments(fits: Floats, sum_prior: Floats) -> tuple[Floats, Floats]:
    """Forward and backward sums over the sets of tuples used by the first groups, and their rotations' sum."""
    groups, _, rotations = fits.shape
    states = 1 << groups
    used, lowest = np.zeros(states, np.int64), np.zeros(states, np.int64)
    for state in range(1, states):
        used[state], lowest[state] = used[state >> 1] + (state & 1), 0 if state & 1 else lowest[state >> 1] + 1
    forward, backward = np.zeros((rotations, states)), np.zeros((rotations, states))
    forward[0, 0], backward[:, states - 1] = 1.0, sum_prior
    joint = np.zeros(fits.shape)
    for visit in range(2 * states):  # up through the sets, and then down again
        rising = visit < states
        state = visit if rising else 2 * states - 1 - visit
        group = used[state]
        for total in range(rotations):
            before, rest = forward[total, state], 0.0
            for turn in range(rotations):
                after, free = total + turn - (rotations if total + turn >= rotations else 0), states - 1 - state
                while free:  # Testing each bit in turn would cost more in mispredicted branches than all the sums.
                    piece = lowest[free]
                    free &= free - 1
                    if rising:
                        forward[after, state | 1 << piece] += before * fits[group, piece, turn]
                    else:
                        onward = fits[group, piece, turn] * backward[after, state | 1 << piece]
                        joint[group, piece, turn] += before * onward
                        rest += onward
            backward[total, state] += rest
    return joint, forward[:, states - 1].copy()
