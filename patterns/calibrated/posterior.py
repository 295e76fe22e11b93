"""The posterior over one family's tuples during an episode."""

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints, entropy
from pitwi.patterns.calibrated.permutations import each_once
from pitwi.patterns.calibrated.tuples import EXCEPTIONS, NOVELTY, TupleSet

IDENTITY = 0.05  # The weight of what a look tells about the tuple, beside what it tells about the claim.
SURPRISE = 0.05  # Evidence less likely than this has the rate of exceptions estimated again at once.
RULED_OUT = 0.01  # Below this chance that there are no exceptions, they are taken for a fact.


class TuplePosterior:
    """Which tuple each group holds, given the readings.

    A *row* is one hypothesis about a group: a known tuple in one rotation (perhaps with an unnoticed twin), then
    "never seen", and then, where the permutation constraints may hold, each member of the set exactly.

    Args:
        base: (labels,) the label probabilities of a tuple never seen.
        free: (groups, places, labels) the likelihoods that cost no reading, from appearance.
        likelihoods: the same with the readings so far.
        constrained: whether the set's permutation constraints are heeded.
        max_exceptions: the highest rate of exceptions that is believed.

    Attributes:
        groups: (groups, places) variables.
        likelihoods: (groups, places, labels) of all evidence.
        rows: (groups, rows) the posterior.
        novelty: the posterior over `NOVELTY`, the share of groups that hold a tuple never seen.
        exception_rate: the share of places that are taken to depart from their tuple.
        marginals: (groups, places, labels).
        sums: (rotations,) the likelihood of each sum of rotations, where the constraints may hold.
    """

    def __init__(
        self,
        known: TupleSet,
        groups: Ints,
        base: Floats,
        twins: float,
        free: Floats | None = None,
        likelihoods: Floats | None = None,
        constrained: bool = True,
        max_exceptions: float = 1.0,
    ) -> None:
        self.known, self.groups, self.base, self.twins = known, groups, base, twins
        self.max_exceptions = max_exceptions
        self._turns = len(known.family.rotations)
        self.never_seen = len(known) * self._turns
        self._members = np.flatnonzero(known.members)
        self._constrained = constrained and known.constraints.once > 0 and len(self._members) == len(groups)
        self._shares = np.repeat(known.weights / (known.weights.sum() * self._turns), self._turns)
        self.free = np.ones((*groups.shape, len(base))) if free is None else free.copy()
        self.likelihoods = (self.free if likelihoods is None else likelihoods).copy()
        self._surprising = np.zeros(len(groups), bool)
        self.sums: Floats | None = None
        self._examined: tuple[tuple[bytes, bytes], tuple[Floats, Floats]] | None = None
        self.assume(known.exceptions)

    @property
    def tiled(self) -> bool:
        """Whether the groups are slots of tiles. Pieces that turn have no exceptions, and vouch for each other."""
        return len(self.groups) > 1 and not self.known.family.turns

    def update(self, groups: Ints, places: Ints, likelihoods: Floats, free: Bools) -> None:
        """Take in the likelihoods (readings, labels) of some places. Those that are `free` test no tuple."""
        self._surprising[groups[(self.marginals[groups, places] * likelihoods).sum(1) < SURPRISE]] = True
        self.likelihoods[groups, places] = likelihoods
        self.free[groups[free], places[free]] = likelihoods[free]
        self.place_fits[groups, :, places] = np.einsum("rvl,vl->vr", self.emissions[:, places], likelihoods)
        self._fits[groups] = self.place_fits[groups].prod(-1)
        self._infer()
        if self.tiled and self.known.exceptions[0] > RULED_OUT and self._surprising[groups].any():
            self.assume(self.exceptions())

    def afresh(self, base: Floats, testing: Bools) -> "TuplePosterior":
        """The same evidence under the set as it is now, without constraints. Only `testing` groups test it."""
        free = np.where(testing[:, None, None], self.free, self.likelihoods)
        return TuplePosterior(
            self.known, self.groups, base, self.twins, free, self.likelihoods, False, self.max_exceptions
        )

    def exceptions(self) -> Floats:
        """The belief over `EXCEPTIONS` after this episode's readings.

        It is conditioned on appearance, which is calibrated on labels that the tuples gave, and so cannot test them.
        """
        read = np.flatnonzero((self.likelihoods != self.free).any((1, 2)))
        if not (self.tiled and self.never_seen and len(read)):
            return self.known.exceptions
        emissions = np.stack([self.known.emissions(self.base, self.twins, rate) for rate in EXCEPTIONS])
        novel, scores = self.novelty @ NOVELTY, np.zeros(len(EXCEPTIONS))
        for sign, likelihoods in ((1, self.likelihoods[read]), (-1, self.free[read])):
            fits = (likelihoods.transpose(1, 0, 2) @ emissions.transpose(0, 2, 3, 1)).prod(1) @ self._shares
            scores += sign * np.log((1 - novel) * fits + novel * (likelihoods @ self.base).prod(1) + 1e-300).sum(1)
        belief = self.known.exceptions * np.exp(scores - scores.max())
        return belief / belief.sum()

    def cavities(self) -> Floats:
        """(groups, places, labels): the probabilities of each place's label in its tuple, from the other places."""
        emissions = self.emissions.copy()
        emissions[: self.never_seen] = self.known.emissions(self.base, self.twins, 0)
        by_place = (self.rows[..., None] / self.place_fits).transpose(2, 0, 1) @ emissions.transpose(1, 0, 2)
        by_place *= self.base > 0
        return (by_place / by_place.sum(-1, keepdims=True)).transpose(1, 0, 2)

    def tuple_chances(self) -> Floats:
        """(groups, tuples, rotations): the posterior, with the exact rows folded into the others."""
        chances = (
            self.rows[:, : self.never_seen]
            .reshape(len(self.groups), self.never_seen // self._turns, self._turns)
            .copy()
        )
        if self._constrained:
            chances[:, self._members] += self.rows[:, self.never_seen + 1 :].reshape(len(self.groups), -1, self._turns)
        return chances

    def examine(self, groups: Ints, allowed: Bools) -> tuple[Floats, Floats]:
        """For each of some groups, the chance that its places have allowed labels (groups, places, labels).

        Returns that chance (groups,), and what a look at each place would tell about it (groups, places).
        """
        key = groups.tobytes(), allowed.tobytes()
        if not self._examined or self._examined[0] != key:  # A look changes only one of a world's families.
            self._examined = key, self._examine(groups, allowed)
        return self._examined[1]

    def _examine(self, groups: Ints, allowed: Bools) -> tuple[Floats, Floats]:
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

    def assume(self, exceptions: Floats) -> None:
        """Infer everything afresh, with the mean of a belief over `EXCEPTIONS`."""
        known, shape = self.known, self.likelihoods.shape[1:]
        self.exception_rate = min(float(exceptions @ EXCEPTIONS), self.max_exceptions) if self.tiled else 0.0
        rows = [known.emissions(self.base, self.twins, self.exception_rate), np.broadcast_to(self.base, (1, *shape))]
        if self._constrained:
            rows += list(known.emissions(self.base, 0, 0).reshape(len(known), self._turns, *shape)[self._members])
        self.emissions = np.concatenate(rows)
        by_place = self.likelihoods.transpose(1, 0, 2) @ self.emissions.transpose(1, 2, 0)
        self.place_fits = np.ascontiguousarray(by_place.transpose(1, 2, 0))
        self._fits = self.place_fits.prod(-1)
        self._infer()

    def _infer(self) -> None:
        self._examined = None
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
        if self._constrained:
            once, sum_prior = self.known.constraints.chance_of_once, self.known.constraints.sum_prior(self._turns)
            exact, self.sums = each_once(fits[:, self.never_seen + 1 :].reshape(len(fits), -1, self._turns), sum_prior)
            odds = np.log(once / (1 - once) * (self.sums @ sum_prior) + 1e-300)
            free = 1 / (1 + np.exp(min(odds - independent, 700)))
            self.rows = np.hstack([free * self.rows, (1 - free) * exact.reshape(len(fits), -1)])
        by_place = (self.rows[..., None] / self.place_fits).transpose(2, 0, 1) @ self.emissions.transpose(1, 0, 2)
        self.marginals = by_place.transpose(1, 0, 2) * self.likelihoods


def locate(groups: Ints, variables: int) -> Ints:
    """(variables,): each variable's index in the flattened groups, or `UNKNOWN`."""
    places = np.full(variables + 1, UNKNOWN)
    places[groups.ravel()] = np.arange(groups.size)
    return places[:-1]
