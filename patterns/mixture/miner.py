"""The offline proposer: it finds macro patterns in the replay buffer by counting."""

from collections import Counter

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN, Bools, Ints
from pitwi.patterns.shapes import Brief, Corner, Macro, Tile, slot_labels
from pitwi.settings import Settings


class Miner(Settings):
    """Proposes the commonest whole corners and crosses, and tiles pieced together from partly read slots."""

    overlap: int = Field(3, ge=1)
    """Cells that two partly read slots must share before they count as the same tile."""
    support: int = Field(3, ge=1)
    """Well-read slots that must fit a tile before it is proposed."""
    balanced: bool = True
    """Whether crosses are shared out among their centre labels. If not, the commonest are proposed, which are of plain
    ground."""

    def propose(self, brief: Brief) -> list[Macro]:
        if isinstance(brief.shape, Tile):
            return self._tiles(brief, brief.shape)
        return _corners(brief, brief.shape) if isinstance(brief.shape, Corner) else _crosses(brief, self.balanced)

    def _tiles(self, brief: Brief, shape: Tile) -> list[Macro]:
        parts = np.vstack([slot_labels(memory.labels, shape.period) for memory in brief.buffer])
        parts = parts[(parts != UNKNOWN).sum(1) > self.overlap]
        sizes = (parts != UNKNOWN).sum(1)
        unexplained = np.ones(len(parts), bool)
        for macro in brief.known:
            unexplained &= ~_fits(parts, np.array(macro))
        found: list[Macro] = []
        for seed in np.argsort(-sizes, kind="stable"):
            if not unexplained[seed]:
                continue
            unexplained[seed] = False
            tile = self._merge(parts[seed], parts)
            if tile is not None and (fits := _fits(parts, tile)).sum() >= self.support:
                unexplained &= ~fits
                found.append(tuple(tile.tolist()))
                if len(found) == brief.count:
                    break
        return found

    def _merge(self, seed: Ints, parts: Ints) -> Ints | None:
        """Grow a partial tile by the slots that agree with it best. Gaps are never guessed."""
        tile = seed.copy()
        rarity = -np.log(np.bincount(parts[parts != UNKNOWN]) / (parts != UNKNOWN).sum() + 1e-9)
        while (gaps := tile == UNKNOWN).any():
            parts = parts[_fits(parts, tile) & (parts[:, gaps] != UNKNOWN).any(1)]
            shared = (parts == tile) & ~gaps
            agreement = np.where(shared.sum(1) >= self.overlap, shared @ rarity[tile], 0)
            if not agreement.any():
                return None
            tile[gaps] = parts[agreement.argmax(), gaps]
        return tile


def _fits(parts: Ints, tile: Ints) -> Bools:
    return ((parts == tile) | (parts == UNKNOWN) | (tile == UNKNOWN)).all(1)


def _new_by_count(rows: Ints, brief: Brief) -> list[Macro]:
    """The wholly revealed rows that the library lacks, commonest first."""
    rows = np.ascontiguousarray(rows[(rows != UNKNOWN).all(1)])
    _, first, counts = np.unique(rows.view(f"V{rows.itemsize * rows.shape[1]}"), return_index=True, return_counts=True)
    totals: Counter[Macro] = Counter()
    for row, count in zip(rows[first].tolist(), counts.tolist(), strict=True):
        totals[brief.shape.canonical(tuple(row))] += count
    known = {brief.shape.canonical(macro) for macro in brief.known}
    return [macro for macro, _ in totals.most_common() if macro not in known]


def _corners(brief: Brief, shape: Corner) -> list[Macro]:
    return _new_by_count(np.vstack([m.labels.ravel()[shape.corners] for m in brief.buffer]), brief)[: brief.count]


def _crosses(brief: Brief, balanced: bool) -> list[Macro]:
    """The commonest crosses, if `balanced` shared out among the centre labels: rare ones are those worth predicting."""
    rows = []
    for memory in brief.buffer:
        grid = memory.labels
        arms = grid[:-2, 1:-1], grid[1:-1, :-2], grid[1:-1, 1:-1], grid[1:-1, 2:], grid[2:, 1:-1]
        whole = np.logical_and.reduce([arm != UNKNOWN for arm in arms])
        rows.append(np.stack([arm[whole] for arm in arms], 1))
    turns = Counter(macro[2] for macro in brief.known if balanced)
    ranked: list[tuple[int, int, Macro]] = []
    for macro in _new_by_count(np.vstack(rows), brief):
        turns[macro[2]] += balanced
        ranked.append((turns[macro[2]], len(ranked), macro))
    return [macro for *_, macro in sorted(ranked)[: brief.count]]
