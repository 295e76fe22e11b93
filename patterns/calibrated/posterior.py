"""The posterior over one family's tuples during an episode."""

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints, entropy
from pitwi.patterns.calibrated.permutations import each_once
from pitwi.patterns.calibrated.tuples import NOVELTY, TupleSet

IDENTITY = 0.05  # The weight of what a look tells about the tuple, beside what it tells about the claim.


class TuplePosterior:
    """Which tuple each group holds, given the readings.

    A *row* is one hypothesis about a group: a known tuple in one rotation (perhaps with an unnoticed twin), then
    "never seen", and then, where the laws may hold, each member of the set exactly.

    Attributes:
        groups: (groups, places) variables.
        rows: (groups, rows) the posterior.
        novelty: the posterior over `NOVELTY`, the share of groups that hold a tuple never seen.
        marginals: (groups, places, labels).
        sums: (rotations,) the likelihood of each sum of rotations, where the laws may hold.
    """

    def __init__(self, known: TupleSet, groups: Ints, base: Floats, twins: float, laws: bool = True) -> None:
        self.known, self.groups, self.base = known, groups, base
        self._turns = len(known.family.rotations)
        self.never_seen = len(known) * self._turns
        self.emissions = known.emissions(base, twins)
        self._members = np.flatnonzero(known.members)
        self._lawful = laws and known.laws.once > 0 and len(self._members) == len(groups)
        if self._lawful:
            exact = known.emissions(base, 0)[:-1].reshape(len(known), self._turns, *self.emissions.shape[1:])
            self.emissions = np.concatenate([self.emissions, *exact[self._members]])
        self._shares = np.repeat(known.weights / (known.weights.sum() * self._turns), self._turns)
        self.likelihoods = np.ones((*groups.shape, len(base)))
        self.place_fits = np.ones((len(groups), len(self.emissions), groups.shape[1]))
        self._fits = np.ones(self.place_fits.shape[:2])
        self.sums: Floats | None = None
        self._infer()

    def update(self, groups: Ints, places: Ints, likelihoods: Floats) -> None:
        """Take in the likelihoods (readings, labels) of some places."""
        self.likelihoods[groups, places] = likelihoods
        self.place_fits[groups, :, places] = np.einsum("rvl,vl->vr", self.emissions[:, places], likelihoods)
        self._fits[groups] = self.place_fits[groups].prod(-1)
        self._infer()

    def tuple_chances(self) -> Floats:
        """(groups, tuples, rotations): the posterior, with the exact rows folded into the others."""
        chances = (
            self.rows[:, : self.never_seen]
            .reshape(len(self.groups), self.never_seen // self._turns, self._turns)
            .copy()
        )
        if self._lawful:
            chances[:, self._members] += self.rows[:, self.never_seen + 1 :].reshape(len(self.groups), -1, self._turns)
        return chances

    def examine(self, groups: Ints, allowed: Bools) -> tuple[Floats, Floats]:
        """For each of some groups, the chance that its places have allowed labels (groups, places, labels).

        Returns that chance (groups,), and what a look at each place would tell about it (groups, places).
        """
        rows = self.rows[groups]
        labels = self.emissions * self.likelihoods[groups, None] / self.place_fits[groups, ..., None]
        fine = labels * allowed[:, None]
        place_holds = fine.sum(-1) + 1e-300
        holds = rows * place_holds.prod(-1)
        chance = holds.sum(1)
        outcome = self.marginals[groups]
        with_claim = np.einsum("grp,grpl->gpl", holds[..., None] / place_holds, fine)
        without = np.maximum(outcome - with_claim, 0)
        before = entropy(chance) + entropy(np.maximum(1 - chance, 0))
        spread = entropy(outcome).sum(-1)
        about_claim = before[:, None] + spread - (entropy(with_claim) + entropy(without)).sum(-1)
        # Where no row lets the claim hold, only learning which row it is can move the planner on.
        return chance, np.maximum(about_claim, 0) + IDENTITY * (1 - chance[:, None]) * spread

    def _infer(self) -> None:
        fits, novel = self._fits, self._fits[:, self.never_seen]
        familiar = fits[:, : self.never_seen] * self._shares
        known = familiar.sum(1)
        by_novelty = np.outer(1 - NOVELTY, known) + np.outer(NOVELTY, novel) + 1e-300
        scores = np.log(self.known.novelty + 1e-300) + np.log(by_novelty).sum(1)
        self.novelty = np.exp(scores - scores.max())
        independent = scores.max() + np.log(self.novelty.sum())
        self.novelty /= self.novelty.sum()
        share = self.novelty[:, None] / by_novelty
        self.rows = np.column_stack([familiar * ((1 - NOVELTY) @ share)[:, None], novel * (NOVELTY @ share)])
        if self._lawful:
            laws = self.known.laws
            sum_prior = laws.sum_prior(self._turns)
            exact, self.sums = each_once(fits[:, self.never_seen + 1 :].reshape(len(fits), -1, self._turns), sum_prior)
            odds = np.log(laws.chance_of_once / (1 - laws.chance_of_once) * (self.sums @ sum_prior) + 1e-300)
            free = 1 / (1 + np.exp(min(odds - independent, 700)))
            self.rows = np.hstack([free * self.rows, (1 - free) * exact.reshape(len(fits), -1)])
        by_place = (self.rows[..., None] / self.place_fits).transpose(2, 0, 1) @ self.emissions.transpose(1, 0, 2)
        self.marginals = by_place.transpose(1, 0, 2) * self.likelihoods


def locate(groups: Ints, variables: int) -> Ints:
    """(variables,): each variable's index in the flattened groups, or `UNKNOWN`."""
    places = np.full(variables + 1, UNKNOWN)
    places[groups.ravel()] = np.arange(groups.size)
    return places[:-1]
