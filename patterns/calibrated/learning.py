"""What a set of tuples learns from a finished episode."""

from typing import NamedTuple

import numpy as np

from pitwi.arrays import Bools, Floats, Ints
from pitwi.patterns.calibrated.discovery import discover, drop_unsupported
from pitwi.patterns.calibrated.permutations import MAX_GROUPS
from pitwi.patterns.calibrated.posterior import TuplePosterior
from pitwi.patterns.calibrated.tuples import (
    CERTAIN,
    EXCEPTIONS,
    EXCEPTIONS_PRIOR,
    MIN_SLIP,
    MIN_WEIGHT,
    NOVELTY,
    NOVELTY_PRIOR,
    TupleSet,
    bounded,
    substitutes,
)

RECENT = 32  # Groups whose readings are kept, to judge new tuples by.
RECORD = 96  # Groups of photographs whose evidence is kept, to find tiles in: six lakes' worth.
REPLAY_DOUBT = 0.02  # What is left of the prior over novelty after those groups were weighed again.
KEPT = 0.1  # What is left of a belief in exceptions once a new tuple may explain them.
NAMED = 0.9  # A group counts as holding a tuple that is this likely.
SUM_SEEN = 0.95  # The rotations' sum counts as seen if it has this share of the readings' likelihood.
AUDITS_KEPT = 3  # audits for each tuple that still count after a new one, since one surprise makes more likely
NEW_ODDS = (0.02, 1.0)  # The bounds on the prior odds that a group which was read whole holds a new tuple.
MAX_TEACHERS = 512  # groups of one picture that refine the known tuples, which bounds the memory on large maps
NEAR = 1 / 8  # A tuple that differs from another in no more than this share of its places,
FAINT = 0.04  # and has no more than this share of that one's weight, came from misreads or exceptions.


class Coverage(NamedTuple):
    """How far each place (groups, places) of a family has been read."""

    read: Bools
    """A reading tells of the tuple's label."""
    settled: Bools
    """It is read, and further looks are not needed or would not help."""
    covered: Bools
    """A label such as the start's lies over the tuple's own. It confirms nothing: it could not have been a block."""


def unaudited(beliefs: TuplePosterior, coverage: Coverage) -> tuple[Bools, Bools]:
    """The groups that were looked at and seem known (groups,), and their unread telling places (groups, places).

    A place is telling if the likeliest tuple has any but the commonest label there: a tuple never seen would
    most likely differ.
    """
    read, chances = coverage.read, beliefs.tuple_chances().sum(-1)
    if not len(beliefs.known):
        return np.zeros(len(read), bool), np.zeros_like(read)
    expected = beliefs.known.tuples[chances.argmax(1)]
    agrees = np.take_along_axis(beliefs.likelihoods, expected[..., None], -1)[..., 0] > 0.5
    seem_known = read.any(1) & (agrees | ~read).all(1) & (chances.sum(1) > 0.5) & (beliefs.groups >= 0).all(1)
    return seem_known, (expected != beliefs.base.argmax()) & ~read & seem_known[:, None]


def learn_from(beliefs: TuplePosterior, coverage: Coverage, fading: float, max_tuples: int, photos: bool) -> None:
    """Add new tuples, refine the known ones from all evidence, and note exceptions and constraints."""
    known, whole = beliefs.known, coverage.settled.all(1)
    counts = np.bincount(beliefs.likelihoods.argmax(-1)[coverage.read], minlength=len(known.label_counts))
    known.label_counts = fading * known.label_counts + counts
    known.weights = np.maximum(known.weights * fading, MIN_WEIGHT)
    seem_known, unread = unaudited(beliefs, coverage)
    known.audited += int((seem_known & ~unread.any(1) | whole).sum())
    base = (known.label_counts + 1) * (beliefs.base > 0)
    base /= base.sum()

    teachers = np.where(coverage.covered, 0, np.ptp(beliefs.likelihoods[..., base > 0], axis=-1)).sum(1) > 0
    founders: list[int] = []
    before = len(known)
    if not (photos and beliefs.tiled):
        founders = _found_tuples(beliefs, np.flatnonzero(whole), base, max_tuples)
    elif teachers.any():
        telling = np.flatnonzero(teachers)[np.argsort(coverage.read[teachers].sum(1), kind="stable")]
        known.record = np.concatenate([known.record, beliefs.likelihoods[telling]], dtype=np.float32)[-RECORD:]
        discover(known, base)
    teachers[founders] = False  # A group says nothing for the tuple that was copied from it.
    known.recent = np.concatenate([known.recent, beliefs.likelihoods[teachers & coverage.read.any(1)]])[-RECENT:]
    if len(known) > before:
        _reconsider(known, base)
    if not len(known):
        return

    # Discovered tiles were fitted to these very groups, which can therefore neither test nor teach them.
    discovered = known.scores[before + len(founders) :]
    if beliefs.tiled or founders:
        beliefs = beliefs.afresh(base, teachers)
        known.exceptions = known.exceptions if len(discovered) else beliefs.exceptions()
        beliefs.assume(known.exceptions)
    _count_sightings(beliefs, coverage.settled, teachers)
    _refine(beliefs, np.flatnonzero(teachers)[:MAX_TEACHERS], coverage.covered)
    known.scores[before + len(founders) :] = discovered
    _split_twins(known, base, beliefs.twins)
    _prune(known, max_tuples)
    drop_unsupported(known, base)
    known.learned_exceptions = known.exceptions


def _count_sightings(beliefs: TuplePosterior, settled: Bools, teachers: Bools) -> None:
    known, chances = beliefs.known, beliefs.tuple_chances()
    if not beliefs.tiled:  # So few places say little against "never seen", but a whole match is a sighting.
        for group in np.flatnonzero(settled.all(1)):
            if match := known.find(beliefs.likelihoods[group].argmax(-1)):
                chances[group] = 0
                chances[group][match] = 1
    sighted = chances[teachers].sum((0, 2))
    known.weights, known.sightings = known.weights + sighted, known.sightings + sighted
    if known.family.turns and len(chances) <= MAX_GROUPS and (chances.max((1, 2)) > NAMED).all():
        _note_constraints(beliefs, [divmod(int(each.argmax()), each.shape[1]) for each in chances], settled)


def _found_tuples(beliefs: TuplePosterior, whole: Ints, base: Floats, max_tuples: int) -> list[int]:
    """Add a tuple for each of these groups that misreads and exceptions would explain less well. Returns those."""
    known, novel = beliefs.known, float(beliefs.novelty @ NOVELTY)
    odds = np.clip(novel / (1 - novel + 1e-9), *NEW_ODDS)
    rate = min(beliefs.exception_rate, known.exceptions @ EXCEPTIONS)  # These very groups may have raised it.
    founders: list[int] = []
    while len(whole) and len(founders) < max_tuples:
        likelihoods = beliefs.likelihoods[whole]
        fits = (likelihoods.transpose(1, 0, 2) @ known.emissions(base, beliefs.twins, rate).transpose(1, 2, 0)).prod(0)
        explained = fits.sum(1) / max(len(known), 1) > odds * (likelihoods @ base).prod(1)
        if not len(whole := whole[~explained]):
            break
        group, whole = int(whole[0]), whole[1:]
        scores = np.log(base * beliefs.likelihoods[group] + 1e-300)
        # A tile that differs from a known one in a single place must come again, as a twin, to be believed.
        apart = (known.tuples[:, known.family.rotations] != scores.argmax(-1)).sum(-1)
        if (apart > (beliefs.tiled and NEAR * known.family.places >= 1)).all():
            known.add(scores)
            founders.append(group)
    return founders


def _reconsider(known: TupleSet, base: Floats) -> None:
    """With new tuples, what was believed of the others is in doubt, and the recent readings are weighed again."""
    known.audited = min(known.audited, AUDITS_KEPT * len(known))
    known.confirmed = np.maximum(known.confirmed, 0)  # What looked like twins may have been the new tuples.
    _reconsider_exceptions(known)
    known.novelty = NOVELTY_PRIOR
    replay = TuplePosterior(known, np.zeros(known.recent.shape[:2], int), base, 0, known.recent, constrained=False)
    known.novelty = (1 - REPLAY_DOUBT) * replay.novelty + REPLAY_DOUBT * NOVELTY_PRIOR


def _refine(beliefs: TuplePosterior, groups: Ints, covered: Bools) -> None:
    """Update each tuple's labels and its doubt about twins, by assumed density filtering.

    A place of a group counts for a tuple as far as the group's other places name that tuple.
    """
    known, rotations = beliefs.known, beliefs.known.family.rotations
    chances = beliefs.tuple_chances()[groups]
    likelihoods = np.where(covered[groups, :, None], 1.0, beliefs.likelihoods[groups])
    rate = max(beliefs.exception_rate, MIN_SLIP)
    likelihoods += rate * (likelihoods @ substitutes(beliefs.base).T - likelihoods)
    fits = beliefs.place_fits[groups, : beliefs.never_seen].reshape(*chances.shape, known.family.places)
    # (groups, tuples, places, labels): each group's likelihood if that tuple had that label there
    messages = np.maximum(1 - chances.sum(-1), 1e-12)[..., None, None]
    for turn, places in enumerate(np.argsort(rotations)):
        weights = chances[:, :, turn, None] / fits[:, :, turn, places]
        messages = messages + weights[..., None] * likelihoods[:, None, places]
    before = known.tuples[..., None]
    own = np.take_along_axis(messages, before[None], -1)[..., 0]
    other = (messages * substitutes(beliefs.base)[before[..., 0]]).sum(-1)
    copied = np.log(known.label_chances(beliefs.base, beliefs.exception_rate))
    known.confirmed = known.confirmed - np.log2((1 + other / own) / 2).sum(0)
    known.scores = bounded(np.where(known.unconfirmed[..., None], known.scores, copied) + np.log(messages).sum(0))
    # Where another label has taken the lead, the twin is now measured against that one.
    known.confirmed -= np.take_along_axis(known.scores, before, -1)[..., 0] / np.log(2)


def _split_twins(known: TupleSet, base: Floats, twins: float) -> None:
    """Add the twin that is likeliest, if it is more likely than not."""
    chances = known.twin_chances(twins)
    if chances.max() <= 0.5:
        return
    index, place = np.unravel_index(chances.argmax(), chances.shape)
    own, twin = known.tuples[index, place], known.scores[index].copy()
    other = (twin[place] + np.log(substitutes(base)[own])).argmax()
    known.scores[index, place], twin[place] = (-CERTAIN * (np.arange(len(base)) != label) for label in (own, other))
    known.confirmed[index, place] = 0
    known.add(twin)
    known.confirmed[-1] = known.confirmed[index]
    known.weights[index] = known.weights[-1] = known.weights[index] / 2
    _reconsider_exceptions(known)


def _reconsider_exceptions(known: TupleSet) -> None:
    """A tuple that has only now been found may have passed for exceptions to the others."""
    if known.exceptions[0] < EXCEPTIONS_PRIOR[0]:
        known.exceptions = KEPT * known.exceptions + (1 - KEPT) * EXCEPTIONS_PRIOR


def _prune(known: TupleSet, max_tuples: int) -> None:
    """Drop copies, faint near copies, and the lightest tuples beyond `max_tuples`."""
    order, tuples = np.argsort(-known.weights, kind="stable"), known.tuples
    apart = (tuples[order, None] != tuples[order]).mean(-1)
    faint = known.weights[order, None] < FAINT * known.weights[order]
    dropped = np.tril((apart == 0) | (apart <= NEAR) & faint, -1).any(1)
    known.keep(np.sort(order[~dropped][:max_tuples]))


def _note_constraints(beliefs: TuplePosterior, found: list[tuple[int, int]], settled: Bools) -> None:
    """Note which permutation constraints held, given the tuple and the rotation `found` in each group."""
    known = beliefs.known
    present = np.isin(np.arange(len(known)), [index for index, _ in found])
    distinct = bool(present.sum() == len(found))
    if (present != known.members).any():
        known.constraints.note_once(False)
        known.members = present
    known.constraints.note_once(distinct)
    # A sum that was itself imputed is no evidence for its constraint.
    seen = settled.all() or (beliefs.sums is not None and beliefs.sums.max() > SUM_SEEN * beliefs.sums.sum())
    if distinct and seen:
        known.constraints.note_sum(sum(turn for _, turn in found) % len(known.family.rotations))
