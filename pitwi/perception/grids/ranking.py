"""Quick scores from a few dozen cells, which pick the lattices that are worth rebuilding the picture on."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from pitwi.arrays import Floats, Pixels
from pitwi.perception.grids.lattice import Lattice, contrast, distances, sprite_glimpses
from pitwi.perception.grids.rulers import Axis
from pitwi.perception.grids.search import Families, Search, is_new, ranked

NOISE = 4.0  # grey levels between two glimpses of one sprite
UNLIKE = 36.0  # Glimpses this far apart have nothing in common, and more distance says no more.
FLOOR = 0.05  # keeps the logarithm finite where nothing fits
STRONG = 0.4  # A pitch must repeat at least this well beside the best.
OBLONG = 0.7  # what is added to the score of cells that are not square
MAX_KINDS = 0.66  # sprites for each cell, above which cells cannot be said to recur
DETAIL = 30.0  # A sprite with this contrast costs as much again as a flat one.


def by_examples(search: Search, examples: Sequence[Pixels]) -> Iterator[dict[Lattice, float]]:
    """Lattices with their scores, from the one whose cells are most like the examples: first a few, and then all."""
    score = cache(partial(_misfit, search, sprite_glimpses(examples)))
    return (ranked(search.families, score, quick) for quick in (True, False))


def by_repeats(search: Search) -> dict[Lattice, float]:
    """Lattices with their scores, from the one whose cells are repeats of the fewest and simplest sprites."""
    strong = partial(_strong, [step for axis in search.axes for step in axis.common_step()])
    return ranked(list(map(strong, search.axes, search.families)), cache(partial(_kinds, search)))


def _misfit(search: Search, sprites: Floats, lattice: Lattice) -> float:
    """Minus the logarithm of how much better than nothing the cells fit, so that among poor fits a lead counts."""
    cells, limits = lattice.cells(search.anchors), search.limits(lattice)
    if np.ptp(limits, axis=1).prod() < 2:
        return np.inf
    inside = ((limits[:, :1] <= cells) & (cells < limits[:, 1:])).all(0)
    misfits = np.where(inside, distances(search.canvas.glimpses(lattice, cells), sprites).min(1), UNLIKE)
    return float(-2 * np.log(FLOOR + closeness(misfits).mean()))


def closeness(misfits: Floats) -> Floats:
    """How much better than nothing each cell fits, in nats. A poor fit counts for a little, and a wrong one for 0."""
    return np.log((NOISE + UNLIKE) / (NOISE + np.minimum(misfits, UNLIKE)))


def novelty(glimpses: Floats) -> Floats:
    """(cells,): 1 for a glimpse like none before it, 0 for a repeat, and in between for a near likeness."""
    earlier = np.where(np.tri(len(glimpses), k=-1, dtype=bool), distances(glimpses, glimpses), np.inf).min(1)
    noise = NOISE + 0.3 * np.sqrt(glimpses[..., :3].var(1).sum(-1))
    return (earlier / noise - 1).clip(0, 1)


def _strong(steps: list[float], axis: Axis, families: Families) -> Families:
    """The rulers between two long edges whose pitch repeats well, or divides the distances between all edges."""
    spanning = [kept for rulers in families if (kept := [ruler for ruler in rulers if ruler.cells_laid > 1])]
    strengths = [max(axis.strength(ruler.pitch) for ruler in rulers) for rulers in spanning]
    return [
        rulers
        for rulers, own in zip(spanning, strengths, strict=True)
        if own >= STRONG * max(strengths) or not is_new(rulers[0].pitch, steps)
    ]


def _kinds(search: Search, lattice: Lattice) -> float:
    """The logarithm of the cost of the sprites at the anchors, with penalties. It is infinite if too few recur."""
    counts, cells = np.array([[ruler.cells_laid] for ruler in lattice]), lattice.cells(search.anchors)
    inside = ((cells >= 0) & (cells < counts)).all(0)
    cells = np.array(np.divmod(np.unique(cells[0, inside] * counts[1] + cells[1, inside]), counts[1]))
    if cells.shape[1] < 5 or counts.min() < (2 if lattice.square else 4) or inside.mean() < 0.5:
        return np.inf
    glimpses = search.canvas.glimpses(lattice, cells)
    new, detail = novelty(glimpses), contrast(glimpses)
    astray = 2 * (1 - inside.mean()) + sum(map(Axis.overhang, search.axes, lattice)) + OBLONG * (not lattice.square)
    astray += 3 * max(new.mean() - 0.2, 0)  # Blocks of several sprites also recur, but less often.
    cost = (new * (1 + np.minimum(detail / DETAIL, 1))).sum()
    return float(np.log(cost) + astray) if 1.9 < new.sum() < MAX_KINDS * len(glimpses) else np.inf
