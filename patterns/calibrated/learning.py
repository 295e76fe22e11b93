"""What a set of tuples learns from a finished episode."""

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats
from pitwi.patterns.calibrated.permutations import MAX_GROUPS
from pitwi.patterns.calibrated.posterior import TuplePosterior

SURE = 0.995  # A place is settled when its readings alone make one label this likely.
RECENT = 32  # Groups whose readings are kept, to judge new tuples by.
REPLAY_DOUBT = 0.02
NAMED = 0.9  # A group counts as a sighting of a tuple that is this likely.


def novel_group(beliefs: TuplePosterior, covered: Bools) -> int | None:
    """The group that is quickest to read whole, of those that fit neither a known tuple nor a group just read.

    A group cannot be read whole if it is partly off the map, or `covered` (groups, places) where that hides a label.
    """
    possible = beliefs.likelihoods > 0.5
    touched, settled = _touched(beliefs), _settled(beliefs)
    fits = beliefs.place_fits[:, : beliefs.never_seen].min(-1) > 0.5
    strange = (beliefs.tuple_chances().reshape(fits.shape) * fits).sum(1) < 0.1
    strange &= touched.any(1) & ~settled.all(1) & ((beliefs.groups != UNKNOWN) & (settled | ~covered)).all(1)
    groups = np.flatnonzero(strange)
    for whole in np.unique(beliefs.likelihoods[settled.all(1)].argmax(-1), axis=0):
        groups = groups[~possible[groups[:, None], np.arange(len(whole)), whole].all(1)]
    return int(groups[touched[groups].sum(1).argmax()]) if len(groups) else None


def unaudited(beliefs: TuplePosterior) -> tuple[Bools, Bools]:
    """The groups that were looked at and seem known (groups,), and their unread telling places (groups, places).

    A place is telling if the likeliest tuple has any but the commonest label there: a tuple never seen would
    most likely differ.
    """
    touched, chances = _touched(beliefs), beliefs.tuple_chances().sum(-1)
    if not len(beliefs.known):
        return np.zeros(len(touched), bool), np.zeros_like(touched)
    expected = beliefs.known.tuples[chances.argmax(1)]
    agrees = np.take_along_axis(beliefs.likelihoods, expected[..., None], -1).min((1, 2)) > 0.5
    seem_known = (touched.sum(1) > 0) & agrees & (chances.sum(1) > 0.5) & (beliefs.groups != UNKNOWN).all(1)
    return seem_known, (expected != beliefs.base.argmax()) & ~touched & seem_known[:, None]


def _touched(beliefs: TuplePosterior) -> Bools:
    """(groups, places): where anything was read. Labels that only cover a place do not count."""
    return beliefs.likelihoods[..., beliefs.base > 0].min(-1) < 0.5


def _settled(beliefs: TuplePosterior) -> Bools:
    return beliefs.likelihoods.sum(-1) < 1 / SURE


def learn_from(beliefs: TuplePosterior, covered: Bools, fading: float, most: int) -> None:
    """Count sightings and confirmations, add the tuples that were read whole, and keep the laws' record.

    A `covered` place (groups, places), such as the start's, confirms nothing: it could not have been a block.
    """
    known, rotations = beliefs.known, beliefs.known.family.rotations
    labels = beliefs.likelihoods.argmax(-1)
    touched, settled = _touched(beliefs), _settled(beliefs)
    evidence = touched.sum(1) > 0
    known.label_counts = fading * known.label_counts + np.bincount(labels[touched], minlength=len(known.label_counts))
    known.weights = np.maximum(known.weights * fading, 0.01)
    seem_known, unread = unaudited(beliefs)
    known.audited += int((seem_known & ~unread.any(1) | settled.all(1)).sum())
    chances, before = beliefs.tuple_chances(), len(known)

    found: list[tuple[int, int]] = []
    for group in np.flatnonzero(touched.any(1) | (len(rotations) > 1)):
        match = None
        if settled[group].all():
            match = known.find(labels[group])
            if match is None:
                known.add(labels[group])
                evidence[group] = False  # A group says nothing for the tuple that was copied from it.
                found.append((len(known) - 1, 0))
                continue
        elif before and chances[group].max() > NAMED:
            match = divmod(int(chances[group].argmax()), len(rotations))
        if match is not None:
            found.append(match)
            known.weights[match[0]] += 1
            known.sightings[match[0]] += 1
            if match[0] < before:
                _confirm(beliefs, int(group), match, touched[group] & ~covered[group])

    if len(rotations) > 1 and len(found) == len(beliefs.groups) <= MAX_GROUPS:
        _keep_record(beliefs, found, settled)
    known.recent = np.concatenate([known.recent, beliefs.likelihoods[evidence]])[-RECENT:]
    if len(known) > before:
        known.audited = min(known.audited, 3 * len(known))  # After one surprise, more are likely.
        known.novelty = _novelty_afresh(beliefs)
    if len(known) > most:
        known.keep(np.sort(np.argsort(-known.weights, kind="stable")[:most]))


def _novelty_afresh(beliefs: TuplePosterior) -> Floats:
    """With new tuples the old belief about novelty is void, so the recent readings are weighed again."""
    known = beliefs.known
    known.reconsider(1.0)
    replay = TuplePosterior(known, np.zeros(known.recent.shape[:2], int), beliefs.base, twins=0, laws=False)
    groups, places = np.indices(known.recent.shape[:2]).reshape(2, -1)
    replay.update(groups, places, known.recent[groups, places])
    return (1 - REPLAY_DOUBT) * replay.novelty + REPLAY_DOUBT * known.novelty


def _confirm(beliefs: TuplePosterior, group: int, match: tuple[int, int], touched: Bools) -> None:
    """A reading confirms a place only as far as the other readings name the tuple without it."""
    rotations = beliefs.known.family.rotations
    row = match[0] * len(rotations) + match[1]
    fits = beliefs.place_fits[group]
    without = beliefs.rows[group, :, None] / fits
    share = beliefs.tuple_chances()[group][match] / fits[row] / without.sum(0)
    beliefs.known.confirmed[match[0], rotations[match[1]]] += np.minimum(share, 1) * (touched & (fits[row] > 0.5))


def _keep_record(beliefs: TuplePosterior, found: list[tuple[int, int]], settled: Bools) -> None:
    known = beliefs.known
    present = np.isin(np.arange(len(known)), [index for index, _ in found])
    distinct = bool(present.sum() == len(found))
    if (present != known.members).any():
        known.laws.note_once(False)
        known.members = present
    known.laws.note_once(distinct)
    # A sum that was itself imputed is no evidence for the law.
    seen = settled.all() or (beliefs.sums is not None and beliefs.sums.max() > 0.95 * beliefs.sums.sum())
    if distinct and seen:
        known.laws.note_sum(sum(turn for _, turn in found) % len(known.family.rotations))
