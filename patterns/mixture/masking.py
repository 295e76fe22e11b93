"""Training examples from the replay buffer, by hiding facts (section 3.3)."""

from typing import Literal, NamedTuple

import numpy as np

from pitwi.arrays import UNKNOWN, Ints
from pitwi.patterns.shapes import Sites

MaskOrder = Literal["random", "connected"]


class Examples(NamedTuple):
    """Hidden facts, each with what was left visible around it."""

    roles: Ints
    contexts: Ints
    """(examples, context): labels, with `UNKNOWN` where hidden or never revealed."""
    labels: Ints


def mask(labels: Ints, sites: Sites, masks: int, order: MaskOrder, rng: np.random.Generator) -> Examples:
    """Examples from `masks` masks over one world's revealed labels, of shape (variables,).

    A `random` mask hides each fact at a rate that is itself drawn from U(0, 1). A `connected` one replays the
    reveals in a random connected order, and hides from each fact the ones after it.
    """
    known = np.flatnonzero((labels != UNKNOWN) & (sites.roles != UNKNOWN))
    around = sites.contexts[known]
    context = np.append(labels, UNKNOWN).astype(np.int16)[around]
    parts = []
    for _ in range(masks):
        if order == "random":
            hidden = rng.random(len(labels) + 1) < rng.random()
            targets, unseen = hidden[known], hidden[around]
        else:
            times = _connected_times(known, around, len(labels), rng)
            targets, unseen = np.ones(len(known), bool), times[around] > times[known, None]
        chosen = known[targets]
        parts.append(Examples(sites.roles[chosen], np.where(unseen, UNKNOWN, context)[targets], labels[chosen]))
    return join(parts)


def join(parts: list[Examples]) -> Examples:
    return Examples(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _connected_times(known: Ints, around: Ints, variables: int, rng: np.random.Generator) -> Ints:
    """(variables + 1,): when each known variable is reached by random growth."""
    waiting = dict(zip(known.tolist(), around.tolist(), strict=True))
    times = np.zeros(variables + 1, int)
    draws = enumerate(rng.random(len(known)).tolist())
    for root in rng.permutation(known).tolist():
        frontier = [(root, waiting.pop(root))] if root in waiting else []
        while frontier:
            time, draw = next(draws)
            variable, neighbours = frontier.pop(int(draw * len(frontier)))
            times[variable] = time
            frontier += [(other, waiting.pop(other)) for other in neighbours if other in waiting]
    return times
