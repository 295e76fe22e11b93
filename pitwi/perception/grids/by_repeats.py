"""Without examples, choose the lattice whose cells are repeats of the fewest sprites."""

from functools import cache, partial

import numpy as np

from pitwi.arrays import Floats
from pitwi.errors import PitwiError
from pitwi.perception.grids.extent import Extent, Survey
from pitwi.perception.grids.lattice import Lattice, contrast, distances
from pitwi.perception.grids.rulers import Axis
from pitwi.perception.grids.search import ANCHORS, ASK, Families, Search, best

STRONG = 0.5  # A pitch must repeat at least this well beside the best.
PLAIN = 0.3  # the most sprites for each cell of a grid that is beyond doubt
OBLONG = 0.7  # what is added to the score of cells that are not square


def by_repeats(search: Search) -> Extent | None:
    """`None` if no lattice has cells that recur. Raises `PitwiError` if two unrelated ones do equally well."""
    tied = best(list(map(_strong, search.axes, search.families)), cache(partial(_kinds, search)))
    if not tied:
        return None
    lattice = tied[0]
    for other in tied[1:]:
        ratios = np.array([one.pitch / two.pitch for one, two in zip(lattice, other, strict=True)])
        if np.abs(ratios / ratios.round().clip(1) - 1).max() > 0.08:
            sizes = " or ".join(f"{each.rows.cells_laid}x{each.columns.cells_laid}" for each in (lattice, other))
            raise PitwiError(f"the grid in this picture is ambiguous, perhaps {sizes}: {ASK}")
    span = search.in_window(lattice).round().astype(int).clip(0, [[ruler.cells_laid] for ruler in lattice])
    low, high = span[:, :1], np.maximum(span[:, 1:], span[:, :1] + 1)
    cells = lattice.cells(search.anchors).clip(low, high - 1)
    sample = np.concatenate([cells, np.random.default_rng(0).integers(low, high, (2, 2 * ANCHORS))], axis=1)
    sprites = search.canvas.glimpses(lattice, sample)
    return Survey(search.canvas, lattice, sprites, search.limits(lattice), span, strangers=True).extent(cells)


def is_plain(search: Search, extent: Extent) -> bool:
    """Whether the cells are square and repeat so much that a plan may rest on the grid, with nothing else to go by."""
    (top, bottom), (left, right) = extent.likely.tolist()
    cells = np.mgrid[top:bottom, left:right].reshape(2, -1)
    glimpses = search.canvas.glimpses(extent.lattice, np.random.default_rng(0).permutation(cells, axis=1)[:, :400])
    return extent.lattice.square and len(glimpses) >= 16 and _count_sprites(glimpses) <= PLAIN * len(glimpses)


def _count_sprites(glimpses: Floats) -> float:
    """How many glimpses are like none before them. A near likeness counts in part."""
    earlier = np.where(np.tri(len(glimpses), k=-1, dtype=bool), distances(glimpses, glimpses), np.inf).min(1)
    noise = 4 + 0.3 * np.sqrt(glimpses[..., :3].var(1).sum(-1))
    return float((earlier / noise - 1).clip(0, 1).sum())


def _strong(axis: Axis, families: Families) -> Families:
    """The rulers between two long edges whose pitch repeats well."""
    spanning = [kept for rulers in families if (kept := [ruler for ruler in rulers if ruler.cells_laid > 1])]
    strengths = [max(axis.strength(ruler.pitch) for ruler in rulers) for rulers in spanning]
    return [rulers for rulers, own in zip(spanning, strengths, strict=True) if own >= STRONG * max(strengths)]


def _kinds(search: Search, lattice: Lattice) -> float:
    """The logarithm of the number of sprites at the anchors, with penalties. It is infinite if too few recur."""
    counts, cells = np.array([[ruler.cells_laid] for ruler in lattice]), lattice.cells(search.anchors)
    inside = ((cells >= 0) & (cells < counts)).all(0)
    cells = np.unique(cells[:, inside], axis=1)
    if cells.shape[1] < 5 or counts.min() < (2 if lattice.square else 4) or inside.mean() < 0.5:
        return np.inf
    glimpses = search.canvas.glimpses(lattice, cells)
    kinds = _count_sprites(glimpses)
    astray = 2 * (1 - inside.mean()) + sum(map(Axis.overhang, search.axes, lattice)) + OBLONG * (not lattice.square)
    if np.median(contrast(glimpses)) > 6:  # Blocks of several sprites also recur, but less often.
        astray += 3 * max(kinds / len(glimpses) - 0.2, 0)
    return float(np.log(kinds) + astray) if 1.9 < kinds < 0.66 * len(glimpses) else np.inf
