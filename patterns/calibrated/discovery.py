"""Find tiles in noisy evidence: by expectation maximisation, and only while each pays for its own description."""

import numpy as np

from pitwi.arrays import Floats
from pitwi.patterns.calibrated.tuples import MIN_WEIGHT, TupleSet

SEEDS = 24  # The groups that the known tiles explain worst, from each of which a candidate starts.
ROUNDS = 6  # of expectation maximisation
NOISE = 0.004  # No single cell counts as surer than this.
ESTABLISHED = 5  # sightings, after which a tile stays though recent groups do not show it
MAX_NEW = 6  # tiles that one episode adds


def discover(known: TupleSet, base: Floats) -> None:
    """Add the tiles that the set's record of groups calls for.

    One group with a few odd cells may be misread, but several that are odd alike are a tile. If there are new tiles,
    all are weighed afresh, so that one which was a blend of others fades.
    """
    record = known.record.astype(float) + NOISE
    logs, novel = np.log(record).reshape(len(record), -1), (record @ base).prod(1)
    log_base, before = np.log(base + 1e-300), len(known)
    while True:
        fits = _fits(known, base)
        shares = _shares(fits)
        if len(known) == before + MAX_NEW:
            break
        current = fits @ shares
        seeds = np.argsort(current / record.max(-1).prod(1) / np.sqrt(novel), kind="stable")[:SEEDS]
        members = np.eye(len(record))[seeds]  # (candidates, groups)
        for _ in range(ROUNDS):
            scores = log_base + (members @ logs).reshape(len(seeds), *record.shape[1:])
            labels = np.eye(len(base))[scores.argmax(-1)]
            share = np.clip(members.mean(1, keepdims=True), 2 / (len(record) + 4), 0.9)
            own = share * np.exp(labels.reshape(len(seeds), -1) @ logs.T)
            mixed = own + (1 - share) * current
            members = own / mixed
        savings = np.log(mixed / current).sum(1) + (labels * log_base).sum((1, 2))
        best = savings.argmax()
        if savings[best] < 0 or known.find(scores[best].argmax(-1)):
            break
        known.add(scores[best])
        known.sightings[-1] = members[best].sum()
    if len(known) > before:
        known.weights = np.maximum(shares[:-1] * max(known.weights.sum(), len(record)), MIN_WEIGHT)


def drop_unsupported(known: TupleSet, base: Floats) -> None:
    """Drop the tiles that a few misread groups gave, once the record shows no trace of them."""
    if len(known.record):
        members = _shares(_fits(known, base))[:-1] * len(known.record)
        known.keep(np.flatnonzero((members > 0.5) | (known.sightings >= ESTABLISHED)))


def _fits(known: TupleSet, base: Floats) -> Floats:
    """(groups, tiles + 1): the likelihood of each recorded group under each tile, and under independent cells."""
    record, tiles = known.record.astype(float) + NOISE, known.label_chances(base, 0)
    return np.column_stack([(record.transpose(1, 0, 2) @ tiles.transpose(1, 2, 0)).prod(0), (record @ base).prod(1)])


def _shares(fits: Floats) -> Floats:
    """(components,): the mixture weights that best explain the likelihoods `fits` (groups, components)."""
    shares = np.full(fits.shape[1], 1 / fits.shape[1])
    for _ in range(2 * ROUNDS):
        shares = shares * (fits / (fits @ shares)[:, None]).mean(0) + 1e-4
    return shares / shares.sum()
