"""What a set of tuples learns from a finished episode."""

from collections.abc import Collection, Mapping

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Ints
from pitwi.patterns.beliefs import Beliefs
from pitwi.patterns.laws import MOST_GROUPS
from pitwi.world import WorldModel

SURE = 0.995  # A place is settled when its readings alone make one label this likely.
NAMED = 0.9  # A group counts as a sighting of a tuple that is this likely.


def strangers(beliefs: Beliefs, world: WorldModel, ground: Mapping[int, Collection[int]]) -> Ints:
    """The groups that fit no known tuple and could be read whole, the quickest to finish first."""
    read = world.revealed[beliefs.groups]
    hidden = np.isin(read, [label for label, beneath in ground.items() if len(beneath) > 1])
    whole = ((beliefs.groups != UNKNOWN) & ~hidden).all(1)
    fits = beliefs.place_fits[:, : beliefs.never_seen].min(-1) > 0.5
    explained = (beliefs.tuple_chances().reshape(fits.shape) * fits).sum(1)
    groups = np.flatnonzero(whole & (explained < 0.1) & (read != UNKNOWN).any(1))
    return groups[np.argsort((read[groups] == UNKNOWN).sum(1), kind="stable")]


def learn_from(beliefs: Beliefs, fading: float, most: int) -> None:
    """Count sightings and confirmations, add the tuples that were read whole, and keep the laws' record."""
    known, rotations = beliefs.known, beliefs.known.family.rotations
    labels = beliefs.likelihoods.argmax(-1)
    settled = beliefs.likelihoods.sum(-1) < 1 / SURE
    touched = beliefs.likelihoods.min(-1) < 0.5
    known.label_counts = fading * known.label_counts + np.bincount(labels[touched], minlength=len(known.label_counts))
    known.weights = np.maximum(known.weights * fading, 0.01)
    chances, before = beliefs.tuple_chances(), len(known)

    found: list[tuple[int, int]] = []
    for group in np.flatnonzero(touched.any(1) | (len(rotations) > 1)):
        match = None
        if settled[group].all():
            match = known.find(labels[group])
            if match is None:
                known.add(labels[group])
                found.append((len(known) - 1, 0))
                continue
        elif before and chances[group].max() > NAMED:
            match = divmod(int(chances[group].argmax()), len(rotations))
        if match is not None:
            found.append(match)
            known.weights[match[0]] += 1
            known.sightings[match[0]] += 1
            if match[0] < before:
                _confirm(beliefs, int(group), match, touched[group])

    if len(rotations) > 1 and len(found) == len(beliefs.groups) <= MOST_GROUPS:
        _keep_record(beliefs, found, settled)
    if len(known) > before:
        known.reconsider(1.0 if not before else 0.5)
    if len(known) > most:
        known.keep(np.sort(np.argsort(-known.weights, kind="stable")[:most]))


def _confirm(beliefs: Beliefs, group: int, match: tuple[int, int], touched: Bools) -> None:
    """A reading confirms a place only as far as the other readings name the tuple without it."""
    rotations = beliefs.known.family.rotations
    row = match[0] * len(rotations) + match[1]
    fits = beliefs.place_fits[group]
    without = beliefs.rows[group, :, None] / fits
    share = beliefs.tuple_chances()[group][match] / fits[row] / without.sum(0)
    beliefs.known.confirmed[match[0], rotations[match[1]]] += np.minimum(share, 1) * (touched & (fits[row] > 0.5))


def _keep_record(beliefs: Beliefs, found: list[tuple[int, int]], settled: Bools) -> None:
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
