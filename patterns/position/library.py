"""Label rates by position, corrected by what the episode has revealed in a cell's row, column and neighbours."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN, Floats, Ints, softmax
from pitwi.errors import PitwiError
from pitwi.patterns.position.lines import KERNELS, Lines, fit
from pitwi.patterns.steering import SteeringPredictor, reveal_order
from pitwi.patterns.stored import Count, Weight
from pitwi.protocols import Library, Predictor
from pitwi.settings import Settings
from pitwi.task import Legend, Task
from pitwi.world import WorldModel

MAX_SIDE = 64  # In a larger map too few reveals fall on each cell, so only rows, columns and neighbours count.
MAX_SHAPES = 8  # sizes of map whose counts are kept
MAX_SAMPLES = 1000  # reveals of one episode that the weights are fitted to, which bounds the time
FADING = 0.99  # What is left of a sighting after one more episode, so that a world may change.
FIT_FADING = 0.9  # The weights and hosts build on rates that are themselves still moving, so old fits count less.
TERRAIN = 1.5  # A label with more sightings than this in the episodes that show it is terrain. Others are objects.
VARIANTS = 0.25  # Objects that meet in less than this share of the rarer one's episodes are variants of one.
STRAY = 0.02  # An object's rate away from its host, as a share of that on it.
TRACE = 1e-5  # No label is impossible, so a reading can always overrule the predictor.
DECIMALS = 5  # What is learned is rounded, so that a library file is short and still exact.

Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]


class _StoredMap(Settings):
    shape: tuple[Side, Side]
    episodes: Count
    counts: list[Count]
    exposure: list[Count]


class _Stored(Settings):
    patterns: Any = None
    sightings: list[Count]
    meetings: list[Count]
    hosts: list[Weight]
    weights: list[Weight]
    precision: list[Count]
    maps: list[_StoredMap] = Field(max_length=MAX_SHAPES)


class _Learned(NamedTuple):
    sightings: Floats
    """(labels,): the cells that showed each label."""
    meetings: Floats
    """(labels, labels): the episodes that showed both."""
    hosts: Floats
    """(labels, labels): the log-likelihood that an object (row) stands in for a terrain (column)."""
    weights: Floats
    """(features, labels)"""
    precision: Floats


class _Map(NamedTuple):
    """What maps of one shape have shown."""

    episodes: float
    counts: Floats
    """(cells, labels): sightings."""
    exposure: Floats
    """(cells, labels): looks, each weighed by how much likelier its row, column and neighbours had made the label."""


class _Prior(NamedTuple):
    """What is expected of a map before any look."""

    terrain: Ints
    """The labels that are terrain."""
    rates: Floats
    """(cells, terrain), and `offsets` are their logarithms."""
    offsets: Floats
    weights: Floats
    """(features, terrain)"""
    objects: Floats
    """(cells, labels): the rates of objects, and 0 for terrain."""
    hosts: Floats
    """(terrain, labels): the factor on an object's rate where the cell would have each terrain."""


class PositionLibrary(Library):
    """Counts of labels for each cell. Terrain is corrected by a regression, and an object follows its host terrain.

    The agent chooses its own looks, and no part is misled by that. A search ends when it finds its object, so an
    object's rate is by episode and not by look. A wall that is followed cell by cell was expected each time, so it
    adds as much exposure as sightings. The regression is fitted to the features as they were before each reveal.
    """

    def __init__(self, legend: Legend) -> None:
        labels = len(legend)
        square, weights = (labels, labels), (KERNELS * labels, labels)
        self._learned = _Learned(*(np.zeros(shape) for shape in ((labels,), square, square, weights, weights)))
        self._maps: dict[tuple[int, int], _Map] = {}
        self._prior: dict[tuple[int, int], _Prior] = {}  # of the last shape, until more is learned

    def predictor(self, task: Task) -> Predictor:
        if not len(self._terrain()):
            return Predictor()
        if task.shape not in self._prior:
            self._prior = {task.shape: self._expect(task.shape)}
        return PositionPredictor(self._prior[task.shape], task.shape)

    def learn(self, world: WorldModel, predictor: Predictor, rng: np.random.Generator, success: bool) -> None:
        variables = reveal_order(world)
        labels, shape, learned = world.revealed[variables], world.task.shape, self._learned
        exposure = np.zeros(world.evidence.shape)
        exposure[variables] = 1
        if isinstance(predictor, PositionPredictor):
            prior = predictor.prior
            if len(samples := variables[np.isin(labels, prior.terrain)][:MAX_SAMPLES]):
                exposure[np.ix_(samples, prior.terrain)] = self._fit(prior, shape, samples, world.revealed[samples])
            self._fit_hosts(predictor, world)
        found = np.bincount(labels, minlength=len(learned.sightings))
        learned.sightings[:] = FADING * learned.sightings + found
        learned.meetings[:] = FADING * learned.meetings + np.outer(found > 0, found > 0)
        self._learned, self._prior = _Learned(*(np.round(array, DECIMALS) for array in learned)), {}
        if max(shape) <= MAX_SIDE:
            old, counts = self._maps.pop(shape, _Map(0, 0 * exposure, 0 * exposure)), np.zeros_like(exposure)
            counts[variables, labels] = 1
            tables = np.round([FADING * old.counts + counts, FADING * old.exposure + exposure], DECIMALS)
            self._maps[shape] = _Map(FADING * old.episodes + 1, *tables)
            self._maps = dict(list(self._maps.items())[-MAX_SHAPES:])

    def dump(self, memory: bool = False) -> dict[str, Any]:
        maps = [{"shape": list(shape), **_lists(each._asdict())} for shape, each in self._maps.items()]
        return {"patterns": [], **_lists(self._learned._asdict()), "maps": maps}

    def load(self, state: dict[str, Any]) -> None:
        stored, labels = _Stored.parse(state), len(self._learned.sightings)
        arrays = (_shaped(dict(stored), key, like.shape) for key, like in self._learned._asdict().items())
        self._learned, self._prior, self._maps = _Learned(*arrays), {}, {}
        for each in stored.maps:
            tables = (_shaped(dict(each), key, (each.shape[0] * each.shape[1], labels)) for key in _Map._fields[1:])
            self._maps[each.shape] = _Map(each.episodes, *tables)

    def _terrain(self) -> Ints:
        return np.flatnonzero(self._learned.sightings > TERRAIN * self._learned.meetings.diagonal())

    def _block(self, terrain: Ints) -> tuple[Ints, ...]:
        """The index of the weights that concern only terrain."""
        features = len(self._learned.sightings) * np.arange(KERNELS)[:, None] + terrain
        return np.ix_(features.ravel(), terrain)

    def _expect(self, shape: tuple[int, int]) -> _Prior:
        from pitwi.patterns.position.rates import cell_rates

        learned, terrain, cells = self._learned, self._terrain(), shape[0] * shape[1]
        shown, is_object = learned.meetings.diagonal(), ~np.isin(np.arange(len(learned.sightings)), terrain)
        base = np.where(
            is_object, (shown + 0.1) / (shown.max() + 1) / cells, learned.sightings / learned.sightings.sum()
        )
        # An object's variants, such as a key's colours, are seldom in one map. They pool their few sightings.
        pool = np.outer(is_object, is_object) & (learned.meetings <= VARIANTS * np.minimum.outer(shown, shown))
        pool |= np.eye(len(pool), dtype=bool)
        rates = np.broadcast_to(base, (cells, len(base)))
        if shape in self._maps:
            episodes, counts, exposure = self._maps[shape]
            exposure = np.where(is_object, episodes, exposure)
            rates = cell_rates(counts @ pool, exposure, base @ pool, terrain, shape) * base / (base @ pool)
        ground = softmax(np.log(rates[:, terrain] + TRACE))
        shares = ground.mean(0)
        hosts = (STRAY + softmax(pool @ learned.hosts[:, terrain])) / (STRAY + shares)
        hosts /= hosts @ shares[:, None]
        return _Prior(
            terrain, ground, np.log(ground), learned.weights[self._block(terrain)], rates * is_object, hosts.T
        )

    def _fit(self, prior: _Prior, shape: tuple[int, int], variables: Ints, labels: Ints) -> Floats:
        """Fit the weights to reveals of terrain, in their order. Returns the exposure (variables, terrain) of each."""
        lines, rows = Lines(shape, prior.terrain, prior.rates), []
        for variable, label in zip(variables[:, None], labels[:, None], strict=True):
            rows.append(lines.features(variable))
            lines.add(variable, label)
        features, offsets, truth = np.concatenate(rows), prior.offsets[variables], labels[:, None] == prior.terrain
        learned, block = self._learned, self._block(prior.terrain)
        weights, added = fit(prior.weights, learned.precision[block], features, offsets, truth.astype(float))
        learned.weights[block], learned.precision[block] = weights, FIT_FADING * learned.precision[block] + added
        return softmax(offsets + features @ prior.weights) / prior.rates[variables]

    def _fit_hosts(self, predictor: "PositionPredictor", world: WorldModel) -> None:
        """Credit each terrain as far as it was, in hindsight, to be expected where an object was found."""
        terrain = predictor.prior.terrain
        expected = STRAY + predictor.terrain(world, np.arange(len(world.task)))
        for variable in np.flatnonzero(~np.isin(world.revealed, [UNKNOWN, *terrain]))[:MAX_SAMPLES]:
            evidence = self._learned.hosts[world.revealed[variable]]
            evidence[terrain] = FIT_FADING * evidence[terrain] + np.log(expected[variable] / expected.mean(0))


class PositionPredictor(SteeringPredictor):
    """Terrain is `softmax(offsets + features @ weights)`. Each object takes its rate out of its host's share."""

    def __init__(self, prior: _Prior, shape: tuple[int, int]) -> None:
        self.prior, self._lines, self._changes = prior, Lines(shape, prior.terrain, prior.rates), 0

    def terrain(self, world: WorldModel, variables: Ints) -> Floats:
        """(variables, terrain): the probabilities in a map without objects."""
        if self._changes < len(world.changes):
            changed, self._changes = np.unique(world.changes[self._changes :]), len(world.changes)
            self._lines.add(changed, world.revealed[changed])
        return softmax(self.prior.offsets[variables] + self._lines.features(variables) @ self.prior.weights)

    def probabilities(self, world: WorldModel, variables: Ints) -> Floats:
        terrain = self.terrain(world, variables)
        chances = self.prior.objects[variables] * (terrain @ self.prior.hosts)
        chances[:, self.prior.terrain] = terrain * np.maximum(1 - chances.sum(1, keepdims=True), STRAY)
        chances += TRACE
        return chances / chances.sum(1, keepdims=True)


def _lists(arrays: dict[str, Any]) -> dict[str, Any]:
    return {key: array.ravel().tolist() if np.ndim(array) else array for key, array in arrays.items()}


def _shaped(stored: dict[str, Any], key: str, shape: tuple[int, ...]) -> Floats:
    if len(stored[key]) != np.prod(shape):
        raise PitwiError(f"{key}: expected {np.prod(shape)} numbers")
    return np.reshape(stored[key], shape)
