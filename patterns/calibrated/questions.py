"""Looks that only serve learning: lessons find new tuples, and audits and confirmations those that hide."""

import numpy as np

from pitwi.arrays import Bools, Ints
from pitwi.patterns.calibrated.learning import NAMED, Coverage, unaudited
from pitwi.patterns.calibrated.posterior import TuplePosterior

FITTING = 0.1  # A group is strange if the known tuples that fit it are together less likely than this.
CONFIRMED = 1.5  # bits that each place of a tile gets before it is left to spot checks: two readings
NOVEL = 0.05  # A group that a known tuple fits worse than chance is strange only if it is this likely to be new.


def next_lesson(beliefs: TuplePosterior, coverage: Coverage, eager: bool) -> int | None:
    """The group to read whole next, of those that fit neither a known tuple nor a group just read.

    A group cannot be read whole if it is partly off the map, or covered where that hides a label.

    Args:
        eager: whether one reading against a tuple is enough, though it may be a misread or an exception.
    """
    place_fits = beliefs.place_fits[:, : beliefs.never_seen + 1]
    fits, chances = place_fits.prod(-1), beliefs.tuple_chances().reshape(len(place_fits), -1)
    strange = (chances * (fits[:, :-1] >= fits[:, -1:])).sum(1) < FITTING
    strange &= beliefs.rows[:, beliefs.never_seen] > NOVEL
    if eager:
        strange |= (chances * ((place_fits[:, :-1] > 0.5) | ~coverage.read[:, None]).all(-1)).sum(1) < FITTING
    whole = coverage.settled.all(1)
    readable = (beliefs.groups >= 0) & (coverage.settled | ~coverage.covered)
    groups = np.flatnonzero(strange & coverage.read.any(1) & ~whole & readable.all(1))
    for labels in np.unique(beliefs.likelihoods[whole].argmax(-1), axis=0) if len(groups) else []:
        agrees = beliefs.likelihoods[groups[:, None], np.arange(len(labels)), labels] > 0.5
        groups = groups[~agrees.all(1)]
    merit = beliefs.rows[groups, beliefs.never_seen] + coverage.read[groups].mean(1) / 4
    return int(groups[merit.argmax()]) if len(groups) else None


def next_audits(beliefs: TuplePosterior, coverage: Coverage, unseen: Bools, audits: float) -> Ints:
    """One telling variable of each group that is still to be identified beyond doubt.

    A missing tuple can pass for known ones under the few looks that plans need, time after time.

    Args:
        unseen: (groups, places) where no look has been taken.
        audits: how many groups are to be identified for each known tuple, over all episodes.
    """
    owed = int(audits * (len(beliefs.known) + 1)) - beliefs.known.audited
    if owed <= 0:
        return np.zeros(0, int)
    seem_known, unread = unaudited(beliefs, coverage)
    unread &= unseen & ~coverage.covered & (np.cumsum(seem_known) <= owed)[:, None]
    return beliefs.groups[unread & (np.cumsum(unread, axis=1) == 1)]


def next_confirmations(beliefs: TuplePosterior, coverage: Coverage, unseen: Bools) -> Ints:
    """For each tuple, its poorly confirmed places in the group that holds it most surely.

    Plans keep to the same few places of a tile, and a twin with more blocks passes every audit.
    """
    known = beliefs.known
    tuples = np.flatnonzero(known.confirmed.min(1) < CONFIRMED)
    chances = beliefs.tuple_chances().sum(-1)[:, tuples] * coverage.read.any(1, keepdims=True)
    groups = chances.argmax(0)
    wanted = (known.confirmed[tuples] < CONFIRMED) & (chances.max(0) > NAMED)[:, None]
    return beliefs.groups[groups][wanted & (unseen & ~coverage.covered & (beliefs.groups >= 0))[groups]]
