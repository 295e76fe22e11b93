"""Looks that only serve learning: lessons find new tuples, and audits and confirmations those that hide."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints
from pitwi.patterns.calibrated.learning import NAMED, Coverage, unaudited
from pitwi.patterns.calibrated.posterior import RULED_OUT, TuplePosterior
from pitwi.patterns.calibrated.tuples import NOVELTY
from pitwi.world import WorldModel

SURE = 0.995  # A place is settled when its own evidence makes one label this likely.
UNPROVEN = 16  # With this many tuples that never came again, lessons become rare.
MOSTLY_NOVEL = 0.65  # On photographs they do so when this share of groups fits no tuple.
SURVEY = 16  # slots of the first photograph that are read whole
FITTING = 0.1  # A group is strange if the known tuples that fit it are together less likely than this.
CONFIRMED = 1.5  # bits that each place of a tile gets before it is left to spot checks: two readings
NOVEL = 0.05  # A group that a known tuple fits worse than chance is strange only if it is this likely to be new.


@dataclass(frozen=True)
class Questions:
    """The rounds of looks for one family. Each is to be read, and `beliefs` updated, before the next is asked for."""

    beliefs: TuplePosterior
    world: WorldModel
    coverage: Callable[[], Coverage]

    def audits(self, audits: float) -> Iterator[Ints]:
        """Identify groups beyond doubt, `audits` for each tile over all episodes, and confirm each place of a tile."""
        beliefs = self.beliefs
        while beliefs.tiled and not self._unproven():
            coverage, unseen = self.coverage(), self._unseen(beliefs.groups)
            looks = _next_audits(beliefs, coverage, unseen, audits)
            if not len(looks) and self.world.appearance is None:  # Appearance confirms every place for nothing.
                looks = _next_confirmations(beliefs, coverage, unseen)
            if not len(looks):
                return
            yield looks

    def lessons(self, count: int, audits: float, retry: bool, prior: Floats) -> Iterator[Ints]:
        """Read up to `count` strange groups whole. Where tuples seem not to recur it is one, and only on a `retry`."""
        beliefs, known, world = self.beliefs, self.beliefs.known, self.world
        if count and world.photos and beliefs.tiled and not len(known) and not len(known.record):
            # On a first photograph, misreads would hide which slots are alike.
            cells = beliefs.groups[(beliefs.groups != UNKNOWN).all(1)][:SURVEY].ravel()
            if len(cells := cells[self._unseen(cells)]):
                yield cells
        # Where misreads or exceptions keep contradicting the tuples, lessons soon stop finding new ones.
        noisy = world.photos or known.exceptions[0] < RULED_OUT
        eager = not noisy or known.audited < (audits + 1) * (len(known) + 1)
        for _ in range(min(count, retry) if self._unproven() else count):
            if (group := _next_lesson(beliefs, self.coverage(), eager)) is None:
                return
            # What is learned outlasts the episode, so a lesson is read until a misread is unlikely, if looks help.
            lesson = beliefs.groups[group]
            while len(unsure := lesson[(world.doubt(lesson, prior) > 1 - SURE) & world.informative(lesson)]):
                yield unsure

    def _unseen(self, variables: Ints) -> Bools:
        return (self.world.looks[variables] == 0) & (self.world.revealed[variables] == UNKNOWN)

    def _unproven(self) -> bool:
        """Whether this world seems to have no such patterns: many tuples never came again, or few groups hold any."""
        if len(self.beliefs.known.record) > SURVEY:  # On photographs a single group founds no tuple.
            return bool(self.beliefs.novelty @ NOVELTY > MOSTLY_NOVEL)
        return (self.beliefs.known.sightings < 2).sum() >= UNPROVEN


def _next_lesson(beliefs: TuplePosterior, coverage: Coverage, eager: bool) -> int | None:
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
    readable = (beliefs.groups != UNKNOWN) & (coverage.settled | ~coverage.covered)
    groups = np.flatnonzero(strange & coverage.read.any(1) & ~whole & readable.all(1))
    for labels in np.unique(beliefs.likelihoods[whole].argmax(-1), axis=0) if len(groups) else []:
        agrees = beliefs.likelihoods[groups[:, None], np.arange(len(labels)), labels] > 0.5
        groups = groups[~agrees.all(1)]
    merit = beliefs.rows[groups, beliefs.never_seen] + coverage.read[groups].mean(1) / 4
    return int(groups[merit.argmax()]) if len(groups) else None


def _next_audits(beliefs: TuplePosterior, coverage: Coverage, unseen: Bools, audits: float) -> Ints:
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


def _next_confirmations(beliefs: TuplePosterior, coverage: Coverage, unseen: Bools) -> Ints:
    """For each tuple, its poorly confirmed places in the group that holds it most surely.

    Plans keep to the same few places of a tile, and a twin with more blocks passes every audit.
    """
    known = beliefs.known
    tuples = np.flatnonzero(known.confirmed.min(1) < CONFIRMED)
    chances = beliefs.tuple_chances().sum(-1)[:, tuples] * coverage.read.any(1, keepdims=True)
    groups = chances.argmax(0)
    wanted = (known.confirmed[tuples] < CONFIRMED) & (chances.max(0) > NAMED)[:, None]
    return beliefs.groups[groups][wanted & (unseen & ~coverage.covered & (beliefs.groups != UNKNOWN))[groups]]
