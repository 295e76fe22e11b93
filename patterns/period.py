"""The library of a tile map whose period is unknown: it finds the period, then learns tiles of that size."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.errors import PitwiError
from pitwi.learning import LibrarySpec
from pitwi.patterns.shapes import slot_labels
from pitwi.patterns.tiles import tile_library
from pitwi.protocols import Library, Predictor
from pitwi.settings import Settings
from pitwi.support.compiled import hot
from pitwi.task import Legend, Task
from pitwi.world import Reading, WorldModel

Period = tuple[int, int]

PERIODS = [*product(range(2, 9), range(2, 9)), *((side, side) for side in range(9, 13))]
MAX_MAPS, MAX_SIDE = 40, 48  # how many maps are remembered, and how much of each
MAX_CELLS = 1600  # revealed cells that a period is judged on, which bounds the time
MAX_TILES = 48  # that a period may explain the maps by: as many as a library keeps by default
LEAD, EVIDENCE = 1.15, 12.0  # the factor, and the nats on top, by which a period must beat its rivals
UNSEEN_LABEL = 0.15  # the weight of a label that a tile has not shown, beside one sighting of another
UNSEEN_TILE = 2.0  # the weight of a new tile, beside one sighting of a known one


class _Stored(Settings, extra="allow"):
    period: tuple[Annotated[int, Field(ge=1, le=16)], Annotated[int, Field(ge=1, le=16)]] | None = None
    seen: list[list[list[str | None]]] = Field(default_factory=list, max_length=MAX_MAPS)
    maps: int = Field(0, ge=0)


class PeriodLibrary(Library):
    """Remembers what was revealed until that shows a period. Until then it predicts nothing and asks for no looks."""

    def __init__(self, legend: Legend, covers: Mapping[int, Collection[int]], learning: LibrarySpec) -> None:
        self._legend, self._covers, self._learning = legend, covers, learning
        tile_library(legend, PERIODS[0], covers, learning)  # Wrong settings are refused now, not once it is needed.
        self.period: Period | None = None
        self._tiles = Library()
        self._seen: list[Ints] = []
        self._maps = 0

    def prepare(self, rng: np.random.Generator) -> None:
        self._tiles.prepare(rng)

    def predictor(self, task: Task) -> Predictor:
        return self._tiles.predictor(task)

    def observe(self, world: WorldModel, predictor: Predictor) -> None:
        self._tiles.observe(world, predictor)

    def learn(self, world: WorldModel, predictor: Predictor, rng: np.random.Generator, success: bool) -> None:
        if self.period:
            self._tiles.learn(world, predictor, rng, success)
            return
        labels = np.where(np.isin(world.revealed, list(self._covers)), UNKNOWN, world.revealed)
        self._seen = [*self._seen, labels.reshape(world.task.shape)[:MAX_SIDE, :MAX_SIDE]][-MAX_MAPS:]
        self._maps += 1
        stride = min(1 << max(self._maps.bit_length() - 3, 0), MAX_MAPS)  # ever rarer, where there is no period
        if self._maps % stride == 0 and (period := find_period(self._seen, len(self._legend))):
            self._adopt(period)
            for labels in self._seen:
                self._replay(labels, rng)
            self._seen = []

    def dump(self, memory: bool = False) -> dict[str, Any]:
        if self.period:
            return {"period": list(self.period), **self._tiles.dump(memory)}
        names = np.array([*self._legend.names, None], object)
        return {"period": None, "patterns": [], "maps": self._maps, "seen": [names[m].tolist() for m in self._seen]}

    def load(self, state: dict[str, Any]) -> None:
        stored = _Stored.parse(state)
        self.period, self._tiles, self._maps = None, Library(), stored.maps
        self._seen = [self._labels(rows) for rows in stored.seen]
        if period := stored.period or _size_of_first(state.get("patterns")):
            self._adopt(period)
            self._tiles.load(stored.model_extra or {})

    def _adopt(self, period: Period) -> None:
        self.period, self._tiles = period, tile_library(self._legend, period, self._covers, self._learning)

    def _replay(self, labels: Ints, rng: np.random.Generator) -> None:
        """Teach the tile library a remembered map."""
        world = WorldModel(Task(self._legend, np.zeros((labels.size, 4), int), (len(labels), labels.shape[1])))
        world.add_readings(Reading(*fact) for fact in enumerate(labels.ravel().tolist()) if fact[1] != UNKNOWN)
        predictor = self._tiles.predictor(world.task)
        self._tiles.observe(world, predictor)
        self._tiles.learn(world, predictor, rng, True)

    def _labels(self, rows: list[list[str | None]]) -> Ints:
        index = {None: UNKNOWN} | {name: label for label, name in enumerate(self._legend.names)}
        if (
            len({len(row) for row in rows}) != 1
            or not rows[0]
            or any(name not in index for row in rows for name in row)
        ):
            raise PitwiError(f"seen: expected rows of one length, of null or {', '.join(self._legend.names)}")
        return np.array([[index[name] for name in row] for row in rows])


def find_period(maps: Sequence[Ints], labels: int) -> Period | None:
    """The size of the tiles that fill these partly revealed maps from their top left corners, if it is clear.

    A period is scored by how much better the maps are predicted as a few recurring tiles than as independent cells.
    It must clearly beat all other sizes but its multiples, since mere clumps are predicted by tiles of any size, and it
    must not do much better when laid half a tile off, since the tiles would then begin elsewhere. It must also beat a
    single tile of its size: walls that stand in fixed places are learned by position, without paying for lessons.
    """
    counts = np.bincount(np.concatenate([each[each != UNKNOWN] for each in maps]), minlength=labels)
    base = (counts + 0.5) / (counts + 0.5).sum()
    gains = {period: _gain(maps, period, base) for period in PERIODS}
    best = max(gains, key=gains.__getitem__)
    rival = max(other for period, other in gains.items() if period[0] % best[0] or period[1] % best[1])
    if gains[best] < max(LEAD * max(rival, 0), _gain(maps, best, base, tiles=1)) + EVIDENCE:
        return None
    shifted = _gain([each[best[0] // 2 :, best[1] // 2 :] for each in maps], best, base)
    return best if LEAD * gains[best] + EVIDENCE > shifted else None


def _gain(maps: Sequence[Ints], period: Period, base: Floats, tiles: int = MAX_TILES) -> float:
    """The nats saved over the base rates by taking the fullest slots, newest first, for at most so many tiles."""
    blocks = [slot_labels(each, period) for each in maps if each.size]
    rows = np.concatenate([np.zeros((0, period[0] * period[1]), int), *blocks[::-1]])
    known = (rows != UNKNOWN).sum(1)
    known = known[known.cumsum() <= MAX_CELLS]
    return _cluster(rows[np.argsort(-known, kind="stable")[: np.count_nonzero(known)]], base, tiles)


@hot
def _cluster(rows: Ints, base: Floats, most: int) -> float:
    """Give each row to a tile seen before or to a new one. Returns the log-likelihood ratio of its predictions."""
    counts = np.zeros((rows.shape[1], len(base), most + 1))
    ratios = np.ones_like(counts)  # each tile's chance of a label over the base rate; the last tile is a new one
    weights = np.zeros(most + 1)
    weights[most] = UNSEEN_TILE
    gain, tiles = 0.0, 0
    for row in rows:
        fits, places = weights / weights.sum(), np.flatnonzero(row != UNKNOWN)
        for place in places:
            fits *= ratios[place, row[place]]
        gain += np.log(fits.sum())
        tile = int(fits.argmax())
        if tile == most and tiles < most:
            tile, tiles = tiles, tiles + 1
        if tile < most or most == 1:
            tile = min(tile, most - 1)
            weights[tile] += 1
            for place in places:
                counts[place, row[place], tile] += 1
                own = counts[place, :, tile]
                ratios[place, :, tile] = (own / base + UNSEEN_LABEL) / (own.sum() + UNSEEN_LABEL)
    return float(gain)


def _size_of_first(patterns: Any) -> Period | None:
    """The period of a library that was learned with the period given."""
    try:
        return len(patterns[0]["cells"]), len(patterns[0]["cells"][0])
    except (TypeError, LookupError):
        return None
