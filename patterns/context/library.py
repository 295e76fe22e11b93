"""Our library for maps without tiles: label probabilities from a cell's wider context, learned online."""

from collections import deque
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeInt

from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.errors import PitwiError
from pitwi.patterns.context.features import KERNELS, RADIUS, Surroundings, replayed
from pitwi.patterns.context.network import Network, fit_hosts
from pitwi.patterns.steering import SteeringPredictor, reveal_order
from pitwi.patterns.stored import Share, Weight
from pitwi.protocols import Finding, Library, Predictor, Variables
from pitwi.settings import Settings
from pitwi.task import Legend, Task
from pitwi.world import WorldModel

MAX_LESSON = 2000  # reveals kept of one episode, so that a long one does not crowd out the rest
TRACE = 1e-9  # No label is impossible.
EAGER = 10  # episodes after each of which the network is fitted
MAX_OVERLAP = 4  # times that changes may cover the map, as a reading of many look-alikes does, before all is recomputed
MIN_SHOWN = 0.002  # A label that is less likely than this makes no pattern for people to read.


class ContextSettings(Settings):
    """The predictor `context`, which `calibrated` is on Crafter."""

    units: int = Field(16, ge=0, le=256)
    """Hidden units. With none the predictor is log-linear."""
    decay: float = Field(3.0, gt=0)
    """The precision of the prior on the weights."""
    iterations: int = Field(80, ge=1)
    """The most L-BFGS iterations in a round."""
    every: int = Field(5, ge=1)
    """Episodes between two rounds of fitting, after the first ten."""
    lessons: int = Field(6, ge=0)
    """Episodes, from the first, in which the cells around a label seen only once are read, to learn its host."""
    buffer: int = Field(20_000, ge=MAX_LESSON, le=1_000_000)
    """Reveals kept in the replay buffer."""


class _StoredNetwork(Settings):
    bias: list[Weight]
    direct: list[list[Weight]]
    threshold: list[Weight] = Field(max_length=256)
    hidden: list[list[Weight]]
    output: list[list[Weight]]


class _StoredLesson(Settings):
    shape: tuple[Annotated[int, Field(ge=1, le=4096)], Annotated[int, Field(ge=1, le=4096)]]
    variables: list[NonNegativeInt]
    labels: list[NonNegativeInt]


class _StoredLibrary(Settings):
    patterns: Any = None
    episodes: int = Field(ge=0)
    reveals: int = Field(ge=0)
    kernels: list[str]
    hosts: dict[str, dict[str, Share]]
    network: _StoredNetwork
    memory: list[_StoredLesson] = Field(default_factory=list)


class _Lesson(NamedTuple):
    """One episode's reveals in order."""

    shape: tuple[int, int]
    variables: Ints
    labels: Ints
    features: Floats
    """As they were when each cell was chosen, which is how the predictor will meet them."""
    hindsight: Floats
    """As they were in the end, which shows best what a rare label lies in."""


class ContextLibrary(Library):
    """A network over kernel-weighted label counts. It starts as "like attracts like" and knows nothing else."""

    def __init__(self, legend: Legend, settings: ContextSettings, learning: bool = False) -> None:
        """`learning` allows looks that are taken only to learn."""
        self.legend, self.settings, self.learning = legend, settings, learning
        self.episodes = self.reveals = 0
        """`reveals` is how many the weights were fitted to."""
        self._buffer: deque[_Lesson] = deque()
        self._adopt(Network.untrained(len(legend), settings.units), {})

    def predictor(self, task: Task) -> Predictor:
        return ContextPredictor(self, task)

    def probabilities(self, features: Floats) -> Floats:
        """(cells, labels), for (cells, features)."""
        chances = self._hosting @ self._single.forward(features)[0] + TRACE
        return (chances / chances.sum(0)).T

    def learn(self, world: WorldModel, predictor: Predictor, rng: np.random.Generator, success: bool) -> None:
        variables = reveal_order(world)[:MAX_LESSON]
        if len(variables) < 2:
            return
        self._remember(world.task.shape, variables, world.revealed[variables])
        self.episodes += 1
        held = sum(len(lesson.labels) for lesson in self._buffer)
        # A library that was loaded without its buffer keeps its weights until there is enough to improve on them.
        if (self.episodes <= EAGER or self.episodes % self.settings.every == 0) and 2 * held >= self.reveals:
            # The first fact of an episode is given or looked for in a known place, so it is no sample of the map.
            features = np.concatenate([lesson.features[1:] for lesson in self._buffer])
            labels = np.concatenate([lesson.labels[1:] for lesson in self._buffer])
            network = self.network.fit(features, labels, self.settings.decay, self.settings.iterations)
            hindsight = np.concatenate([lesson.hindsight[1:] for lesson in self._buffer])
            self._adopt(network, fit_hosts(network.single().forward(hindsight)[0], labels))
            self.reveals = min(held, self.settings.buffer)

    def dump(self, memory: bool = False) -> dict[str, Any]:
        names = self.legend.names
        state: dict[str, Any] = {
            "patterns": self._patterns(),
            "episodes": self.episodes,
            "reveals": self.reveals,
            "hosts": {
                names[label]: {names[host]: share for host, share in enumerate(shares.tolist()) if share}
                for label, shares in self.hosts.items()
            },
            "kernels": list(KERNELS),
            "network": {key: weights.tolist() for key, weights in self.network._asdict().items()},
        }
        if memory:
            state["memory"] = [
                {"shape": list(shape), "variables": variables.tolist(), "labels": labels.tolist()}
                for shape, variables, labels, *_ in self._buffer
            ]
        return state

    def load(self, state: dict[str, Any]) -> None:
        stored, names = _StoredLibrary.parse(state), self.legend.names
        if stored.kernels != list(KERNELS):
            raise PitwiError(f"kernels: expected {', '.join(KERNELS)}")
        parts = []
        for key, like in Network.untrained(len(names), len(stored.network.threshold))._asdict().items():
            rows = getattr(stored.network, key)
            if len(rows) != len(like) or (like.ndim == 2 and any(len(row) != like.shape[1] for row in rows)):
                raise PitwiError(f"network.{key}: expected {' by '.join(map(str, like.shape))} numbers")
            parts.append(np.array(rows, float).reshape(like.shape))
        for guest, shares in stored.hosts.items():
            if unknown := {guest, *shares} - set(names):
                raise PitwiError(f"hosts.{guest}: {min(unknown)!r} is not a label of this domain")
        for number, lesson in enumerate(stored.memory):
            shape, variables, labels = lesson.shape, lesson.variables, lesson.labels
            fits = max(variables, default=0) < shape[0] * shape[1] and max(labels, default=0) < len(names)
            if len(variables) != len(labels) or not fits:
                raise PitwiError(f"memory.{number}: expected a label of this domain for each variable of the map")
        hosts = {names.index(g): np.array([of.get(name, 0.0) for name in names]) for g, of in stored.hosts.items()}
        self._adopt(Network(*parts), hosts)
        self.episodes, self.reveals = stored.episodes, stored.reveals
        self._buffer.clear()
        for lesson in stored.memory:
            self._remember(lesson.shape, np.array(lesson.variables, int), np.array(lesson.labels, int))

    def _remember(self, shape: tuple[int, int], variables: Ints, labels: Ints) -> None:
        self._buffer.append(_Lesson(shape, variables, labels, *replayed(shape, len(self.legend), variables, labels)))
        while sum(len(lesson.labels) for lesson in self._buffer) > self.settings.buffer and len(self._buffer) > 1:
            self._buffer.popleft()

    def _adopt(self, network: Network, hosts: dict[int, Floats]) -> None:
        self.network, self.hosts, self._single = network, hosts, network.single()
        self._hosting = np.eye(len(self.legend), dtype=np.float32)  # [the label predicted, the network's label]
        for label, shares in hosts.items():
            self._hosting[label] = shares

    def _patterns(self) -> list[dict[str, Any]]:
        """For people: what the library expects of a cell between four of one label, where that raises its chance."""
        if not self.reveals:
            return []
        names, side = self.legend.names, 2 * RADIUS + 1
        centre, features = side * side // 2, []
        for label in range(len(names)):
            cross = np.array([centre - side, centre - 1, centre + 1, centre + side, centre])
            features.append(replayed((side, side), len(names), cross, np.full(len(cross), label))[0][-1])
        *given, blank = self.probabilities(np.array([*features, 0 * features[0]])).tolist()
        found = [
            {"cells": [[None, arm, None], [arm, name, arm], [None, arm, None]], "weight": round(chance, 4)}
            for label, (arm, chances) in enumerate(zip(names, given, strict=True))
            for name, chance, usual in zip(names, chances, blank, strict=True)
            if label not in self.hosts and chance > max(usual, MIN_SHOWN)
        ]
        return sorted(found, key=lambda pattern: -pattern["weight"])


class ContextPredictor(SteeringPredictor):
    """A reveal updates the probabilities of the cells within its kernels' radius. It never imputes."""

    def __init__(self, library: ContextLibrary, task: Task) -> None:
        self._library, labels = library, len(task.legend)
        self._surroundings = Surroundings(task.shape, labels)
        blank = library.probabilities(self._surroundings.features((0, 0))[None])
        self._table = np.tile(blank, (*task.shape, 1))
        self._counted = np.full(len(task), UNKNOWN)
        self._changes = 0
        self._asked = False

    def probabilities(self, world: WorldModel, variables: Ints) -> Floats:
        parts = []
        for variable in world.changes[self._changes :]:
            before, now = int(self._counted[variable]), int(world.revealed[variable])
            if before != now:
                for label, sign in ((before, -1), (now, 1)):
                    if label != UNKNOWN:
                        part = self._surroundings.add(variable, label, sign)
                parts.append(part)
                self._counted[variable] = now
        self._changes = len(world.changes)
        if len(parts) * (2 * RADIUS + 1) ** 2 > MAX_OVERLAP * len(self._counted):
            parts = [np.s_[row : row + 1, :] for row in range(len(self._table))]
        for part in parts:
            features = self._surroundings.features(part)
            chances = self._library.probabilities(features.reshape(-1, features.shape[-1]))
            self._table[part] = chances.reshape(*features.shape[:2], -1)
        return self._table.reshape(-1, self._table.shape[-1]).take(variables, axis=0)

    def questions(self, world: WorldModel, finding: Finding) -> Variables:
        """A wrong guess at a rare label's host costs whole episodes, so its first sightings are looked around."""
        library = self._library
        if not library.learning or library.episodes >= library.settings.lessons or self._asked:
            return ()
        from scipy import ndimage

        self._asked = True
        seen = np.bincount(world.revealed + 1)[world.revealed + 1]
        lone = (seen == 1) & np.isin(np.arange(len(seen)), finding.rests_on) & (world.looks > 0)
        around = ndimage.binary_dilation(lone.reshape(world.task.shape), np.ones((3, 3), bool)).ravel()
        return np.flatnonzero(around & (world.revealed == UNKNOWN) & (world.looks == 0))
