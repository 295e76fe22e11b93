"""A learned set of tuples: the tiles that fill a map's slots, or the pieces that fill a cube's positions."""

import numpy as np

from pitwi.arrays import Bools, Floats, Ints
from pitwi.geometry import Family
from pitwi.patterns.calibrated.permutations import PermutationConstraints

MIN_SLIP = 1e-6

NOVELTY = np.array([0, 0.01, 0.04, 0.1, 0.2, 0.35, 0.55, 0.8, 1])
"""Shares of groups that may hold a tuple never seen."""
NOVELTY_PRIOR = np.array([0.35, 0.002, 0.015, 0.08, 0.1, 0.1, 0.1, 0.1, 0.153])
"""The prior over those shares."""


class TupleSet:
    """The tuples seen so far, with how common and how well confirmed each is.

    Attributes:
        tuples: (tuples, places) labels.
        weights: (tuples,) recent sightings.
        sightings: (tuples,) all sightings.
        confirmed: (tuples, places) how often a place was read, and agreed, when the rest already named the tuple.
        label_counts: (labels,) readings of each label, from which a tuple never seen is drawn.
        audited: groups that were identified beyond doubt.
        members: (tuples,) the tuples that the laws speak of.
        novelty: the belief over `NOVELTY`. It is about the current world, so a library file does not hold it.
        recent: (groups, places, labels) the likelihoods of the last groups read; likewise not in a library file.
    """

    def __init__(self, family: Family, labels: int) -> None:
        self.family = family
        self.tuples: Ints = np.zeros((0, family.places), int)
        self.weights: Floats = np.zeros(0)
        self.sightings: Floats = np.zeros(0)
        self.confirmed: Floats = np.zeros((0, family.places))
        self.label_counts: Floats = np.zeros(labels)
        self.members: Bools = np.zeros(0, bool)
        self.laws = PermutationConstraints()
        self.audited = 0
        self.recent: Floats = np.zeros((0, family.places, labels))
        self.novelty: Floats = (NOVELTY == 1).astype(float)

    def __len__(self) -> int:
        return len(self.tuples)

    def find(self, labels: Ints) -> tuple[int, int] | None:
        """The tuple and the rotation that show these labels."""
        matches = np.argwhere((self.tuples[:, self.family.rotations] == labels).all(-1))
        return (int(matches[0, 0]), int(matches[0, 1])) if len(matches) else None

    def add(self, labels: Ints) -> None:
        self.tuples = np.vstack([self.tuples, labels])
        self.weights = np.append(self.weights, 1.0)
        self.sightings = np.append(self.sightings, 1.0)
        self.confirmed = np.vstack([self.confirmed, np.zeros(len(labels))])
        self.members = np.append(self.members, False)

    def reconsider(self, share: float) -> None:
        """Move a share of the belief about novelty back to the prior."""
        if len(self):
            self.novelty = (1 - share) * self.novelty + share * NOVELTY_PRIOR

    def keep(self, kept: Ints) -> None:
        self.tuples, self.confirmed = self.tuples[kept], self.confirmed[kept]
        self.weights, self.sightings, self.members = self.weights[kept], self.sightings[kept], self.members[kept]

    def emissions(self, base: Floats, twins: float) -> Floats:
        """(tuples * rotations + 1, places, labels): each row's label probabilities. The last row is "never seen".

        A tuple may have a twin that differs in one place and has not been noticed, with prior `twins` for each
        place. The twin would show half the time, so each confirmation of a place halves that doubt.
        """
        slips = np.maximum(twins * 0.5 ** (self.confirmed + 1), MIN_SLIP)[..., None]
        own = np.eye(len(base))[self.tuples]
        others = base * (1 - own) + 1e-300
        rows = own * (1 - slips) + slips * others / others.sum(-1, keepdims=True)
        turned = rows[:, self.family.rotations].reshape(-1, self.family.places, len(base))
        return np.concatenate([turned, np.broadcast_to(base, (1, *turned.shape[1:]))])
