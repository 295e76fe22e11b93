"""A learned set of tuples: the tiles that fill a map's slots, or the pieces that fill a cube's positions."""

import numpy as np

from pitwi.arrays import Bools, Floats, Ints
from pitwi.geometry import Family
from pitwi.patterns.calibrated.permutations import PermutationConstraints

MIN_SLIP = 1e-6  # No place of a tuple is surer than this, so that readings can always overrule it.
CERTAIN = 40.0  # nats: the largest lead of a tuple's label over another
MIN_WEIGHT = 0.01  # No tuple fades further than this, so that a sighting can bring it back.

NOVELTY = np.array([0, 0.01, 0.04, 0.1, 0.2, 0.35, 0.55, 0.8, 1])
"""Shares of groups that may hold a tuple never seen."""
NOVELTY_PRIOR = np.array([0.35, 0.002, 0.015, 0.08, 0.1, 0.1, 0.1, 0.1, 0.153])
"""The prior over those shares."""

EXCEPTIONS = np.array([0, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064])
"""Shares of variables that may depart from their tuple."""
EXCEPTIONS_PRIOR = np.array([0.8, 0.005, 0.04, 0.08, 0.04, 0.025, 0.01])
"""The prior over those shares. Plans rest on imputations only after about 400 predicted readings without an
exception, which costs the standard lake's first hundred episodes about half a reveal each."""


class TupleSet:
    """The tuples seen so far, with how common and how well known each is.

    Attributes:
        scores: (tuples, places, labels) the log-probability of each label, less that of the likeliest.
        weights: (tuples,) recent sightings.
        sightings: (tuples,) all sightings.
        confirmed: (tuples, places) bits of evidence against a twin that differs there. A reading that agrees, when
            the rest already named the tuple, gives one bit.
        label_counts: (labels,) readings of each label, from which a tuple never seen is drawn.
        audited: groups that were identified beyond doubt.
        members: (tuples,) the tuples that `constraints` speak of.
        exceptions: the belief over `EXCEPTIONS`. It follows the world even when the library is frozen.
        learned_exceptions: the same when the library last learned, which is what its file holds.
        record: (groups, places, labels) the likelihoods of the last groups of photographs, to find tiles in.
        novelty: the belief over `NOVELTY`. It is about the current world, so a library file does not hold it.
        recent: (groups, places, labels) the likelihoods of the last groups read; likewise not in a library file.
    """

    def __init__(self, family: Family, labels: int) -> None:
        self.family = family
        self.scores: Floats = np.zeros((0, family.places, labels))
        self.weights: Floats = np.zeros(0)
        self.sightings: Floats = np.zeros(0)
        self.confirmed: Floats = np.zeros((0, family.places))
        self.label_counts: Floats = np.zeros(labels)
        self.members: Bools = np.zeros(0, bool)
        self.constraints = PermutationConstraints()
        self.audited = 0
        self.exceptions: Floats = EXCEPTIONS_PRIOR
        self.learned_exceptions: Floats = EXCEPTIONS_PRIOR
        self.record: Floats = np.zeros((0, family.places, labels))
        self.recent: Floats = np.zeros((0, family.places, labels))
        self.novelty: Floats = (NOVELTY == 1).astype(float)

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def tuples(self) -> Ints:
        """(tuples, places): the likeliest labels."""
        return self.scores.argmax(-1)

    def find(self, labels: Ints) -> tuple[int, int] | None:
        """The tuple and the rotation that show these labels."""
        matches = np.argwhere((self.tuples[:, self.family.rotations] == labels).all(-1))
        return (int(matches[0, 0]), int(matches[0, 1])) if len(matches) else None

    def add(self, scores: Floats) -> None:
        """Add a tuple from the log-probabilities (places, labels) of its labels."""
        self.scores = np.concatenate([self.scores, bounded(scores)[None]])
        self.weights = np.append(self.weights, 1.0)
        self.sightings = np.append(self.sightings, 1.0)
        self.confirmed = np.vstack([self.confirmed, np.zeros(len(scores))])
        self.members = np.append(self.members, False)

    def reconsider(self, share: float) -> None:
        """Move a share of the beliefs about novelty and exceptions back to their priors."""
        if len(self):
            self.novelty = (1 - share) * self.novelty + share * NOVELTY_PRIOR
            self.exceptions = (1 - share) * self.exceptions + share * EXCEPTIONS_PRIOR

    def keep(self, kept: Ints) -> None:
        self.scores, self.confirmed = self.scores[kept], self.confirmed[kept]
        self.weights, self.sightings, self.members = self.weights[kept], self.sightings[kept], self.members[kept]

    def twin_chances(self, twins: float) -> Floats:
        """(tuples, places): the chance of an unnoticed twin that differs there, from a prior of `twins`."""
        odds = twins * 0.5 ** np.maximum(self.confirmed, -100)
        return odds / (1 + odds)

    @property
    def unconfirmed(self) -> Bools:
        """(tuples, places): where little is known beyond the one group that the tuple was copied from."""
        return np.abs(self.confirmed) < 0.5

    def label_chances(self, base: Floats, exceptions: float) -> Floats:
        """(tuples, places, labels): what each tuple's labels are. An unconfirmed one may be a copied exception."""
        own = np.exp(self.scores)
        own /= own.sum(-1, keepdims=True)
        return own + exceptions * self.unconfirmed[..., None] * (own @ substitutes(base) - own)

    def emissions(self, base: Floats, twins: float, exceptions: float) -> Floats:
        """(tuples * rotations, places, labels): the label probabilities of each tuple in each rotation.

        A place shows another label than the tuple's as an exception, or half the time if it has a twin.
        """
        own = self.label_chances(base, exceptions)
        slips = np.maximum(self.twin_chances(twins) / 2 + exceptions, MIN_SLIP)[..., None]
        rows = (1 - slips) * own + slips * (own @ substitutes(base))
        return rows[:, self.family.rotations].reshape(-1, self.family.places, len(base))


def substitutes(base: Floats) -> Floats:
    """(labels, labels): the chance of each label (column) to stand in for another (row), by its base rate."""
    others = base * (1 - np.eye(len(base))) + 1e-300
    return others / others.sum(-1, keepdims=True)


def bounded(scores: Floats) -> Floats:
    """Log-probabilities less their largest along the last axis, and no lower than `-CERTAIN`."""
    return np.maximum(scores - scores.max(-1, keepdims=True), -CERTAIN)
