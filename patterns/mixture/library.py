"""The paper's pattern library: a gated mixture of experts, proposed and reweighted online (sections 3.2, 3.3)."""

from collections import deque
from collections.abc import Iterable
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, PositiveFloat

from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.errors import PitwiError
from pitwi.learning import LibrarySpec
from pitwi.patterns.mixture.experts import Experts
from pitwi.patterns.mixture.masking import Examples, MaskOrder, join, mask
from pitwi.patterns.mixture.reweighting import reweight
from pitwi.patterns.shapes import Brief, Macro, Memory, Proposer, Shape, Sites
from pitwi.patterns.stored import Cells, from_cells, to_cells
from pitwi.protocols import Library, Predictor
from pitwi.settings import Settings
from pitwi.task import Legend, Task
from pitwi.world import WorldModel


class MixtureSettings(Settings):
    """The constants of appendix B. These are FrozenLake's; the other domains override some."""

    threshold: float = Field(0.99, gt=0, le=1)
    """Tau: the confidence at which a label is imputed. At 1 the patterns only rerank."""
    smoothing: float = Field(0.001, gt=0, lt=0.5)
    """Epsilon of equation 8."""
    every: int = Field(5, ge=1)
    """Episodes between two rounds of proposing and reweighting."""
    proposals: int = Field(10, ge=0, le=1000)
    """K: the most macro patterns proposed in a round."""
    reweight: bool = True
    """Whether weights are fitted. If not, all stay 1."""
    iterations: int = Field(50, ge=1)
    """The most L-BFGS iterations in a round."""
    gates: Literal["open", "matched"] | None = None
    """What an unknown variable does to a gate. `open` leaves it open, and `matched` demands that the whole context be
    present and matched, as section 3.2 words it. By default gates are `open` on grids and `matched` on the cube."""
    placeholders: bool = True
    """Whether each label has an expert that is always active."""
    masks: int = Field(16, ge=1, le=1000)
    """Masks for each world in the replay buffer."""
    mask_order: MaskOrder = "random"
    """`random` hides facts independently; `connected` replays them in a random connected order."""
    buffer: int = Field(100, ge=1)
    """Worlds kept in the replay buffer."""
    most_patterns: int = Field(200, ge=1, le=100_000)
    """Macro patterns kept. Beyond this the lightest go, so that time and memory stay flat."""


class _StoredPattern(Settings):
    cells: Cells
    weight: float = 1.0
    weights: list[PositiveFloat] | None = None


class _StoredLibrary(Settings):
    patterns: list[_StoredPattern] = Field(max_length=100_000)
    placeholders: dict[str, PositiveFloat] = Field(default_factory=dict)
    memory: Any = None


class _Replay(NamedTuple):
    memory: Memory
    seed: int
    examples: Examples


class MixtureLibrary(Library):
    """Macro patterns with a weight for each of their patterns, and the replay buffer that they come from."""

    def __init__(self, shape: Shape, legend: Legend, settings: MixtureSettings, learning: LibrarySpec) -> None:
        self.shape, self.legend, self.settings, self._learning = shape, legend, settings, learning
        self.strict = settings.gates == "matched" if settings.gates else shape.strict
        self.sites = cache(shape.sites)
        self.alias: Ints = np.array([*(shape.aliases.get(label, label) for label in range(len(legend))), UNKNOWN])
        self.placeholders: list[int] = sorted(set(self.alias[:-1].tolist())) if settings.placeholders else []
        self.macros: list[Macro] = []
        self.weights: Floats = np.ones(len(self.placeholders))
        self._per_macro = len(shape.patterns((0,) * shape.size))
        self._buffer: deque[_Replay] = deque(maxlen=settings.buffer)
        self._fresh = 0
        self._compile()

    def predictor(self, task: Task) -> Predictor:
        return MixturePredictor(self, self.sites(task.shape))

    def learn(self, world: WorldModel, predictor: Predictor, rng: np.random.Generator, success: bool) -> None:
        labels = self.alias[world.revealed].astype(np.int16).reshape(world.task.shape)
        self._remember(Memory(labels, success), int(rng.integers(2**62)))
        self._fresh += 1

    def prepare(self, rng: np.random.Generator) -> None:
        if self._fresh < self.settings.every:
            return
        if self.settings.proposals:
            memories = [replay.memory for replay in self._buffer]
            fresh, count = min(self._fresh, len(memories)), self.settings.proposals
            brief = Brief(self.shape, self.legend, memories, fresh, self.macros, count, rng, self._learning.model)
            proposer: Proposer = self._learning.proposer
            self.add(list(proposer.propose(brief))[:count])
        if self.settings.reweight:
            examples = join([replay.examples for replay in self._buffer])
            self.weights = reweight(self.experts, examples, self.weights, self.settings.iterations)
        self._drop_lightest()
        self._fresh = 0

    def add(self, macros: Iterable[Macro]) -> None:
        """Add the macros that are new, with weights of 1."""
        known = {self.shape.canonical(macro) for macro in self.macros}
        for proposed in macros:
            if len(proposed) != self.shape.size or not all(0 <= label < len(self.legend) for label in proposed):
                raise PitwiError(f"a {self.shape.kind} pattern must be {self.shape.size} labels, got {proposed!r:.80}")
            macro = tuple(self.alias[list(proposed)].tolist())
            if (key := self.shape.canonical(macro)) not in known:
                known.add(key)
                self.macros.append(macro)
        size = len(self.placeholders) + len(self.macros) * self._per_macro
        self.weights = np.append(self.weights, np.ones(size - len(self.weights)))
        self._compile()

    def dump(self, memory: bool = False) -> dict[str, Any]:
        names = [self.legend.names[label] for label in self.placeholders]
        state: dict[str, Any] = {
            "patterns": [
                {"cells": to_cells(macro, self.shape.layout, self.legend), "weight": float(np.median(w)), "weights": w}
                for macro, w in zip(self.macros, self._macro_weights().tolist(), strict=True)
            ],
            "placeholders": dict(zip(names, self.weights[: len(names)].tolist(), strict=True)),
        }
        if memory:
            state["memory"] = {"fresh": self._fresh, "buffer": [_pack(replay) for replay in self._buffer]}
        return state

    def load(self, state: dict[str, Any]) -> None:
        stored = _StoredLibrary.parse(state)
        self.macros = [from_cells(pattern.cells, self.shape.layout, self.legend) for pattern in stored.patterns]
        weights = [stored.placeholders.get(self.legend.names[label], 1.0) for label in self.placeholders]
        for number, pattern in enumerate(stored.patterns):
            own = pattern.weights or [pattern.weight] * self._per_macro
            if len(own) != self._per_macro or min(own) <= 0:
                raise PitwiError(f"patterns.{number}.weights: expected {self._per_macro} positive numbers")
            weights += own
        self.weights = np.array(weights)
        self._compile()
        if stored.memory:
            self._fresh = stored.memory["fresh"]
            self._buffer.clear()
            for packed in stored.memory["buffer"]:
                self._remember(*_unpack(packed))

    def _remember(self, memory: Memory, seed: int) -> None:
        sites, settings = self.sites(memory.labels.shape), self.settings
        examples = mask(memory.labels.ravel(), sites, settings.masks, settings.mask_order, np.random.default_rng(seed))
        self._buffer.append(_Replay(memory, seed, examples))

    def _macro_weights(self) -> Floats:
        return self.weights[len(self.placeholders) :].reshape(-1, self._per_macro)

    def _drop_lightest(self) -> None:
        if len(self.macros) > self.settings.most_patterns:
            weights = self._macro_weights()
            kept = np.sort(np.argsort(-np.median(weights, axis=1), kind="stable")[: self.settings.most_patterns])
            self.macros = [self.macros[index] for index in kept]
            self.weights = np.append(self.weights[: len(self.placeholders)], weights[kept])
            self._compile()

    def _compile(self) -> None:
        labels, smoothing = len(self.legend), self.settings.smoothing
        self.experts = Experts(self.shape, self.macros, self.placeholders, labels, smoothing, self.strict)


class MixturePredictor(Predictor):
    """Equations 10 and 11. A reveal updates only the variables whose gates test it, and gates see only reveals."""

    def __init__(self, library: MixtureLibrary, sites: Sites) -> None:
        self._experts, self._alias, self._sites = library.experts, library.alias, sites
        self._votes = library.experts.votes(library.weights)
        self._threshold = library.settings.threshold
        self._known = np.full(len(sites.roles) + 1, UNKNOWN)  # The extra place stands for variables off the map.
        self._seen = 0
        roles, width = len(self._votes), sites.contexts.shape[1]
        blank = self._experts.mix(self._votes, np.arange(roles), np.full((roles, width), UNKNOWN))
        self._probabilities = np.vstack([blank, np.full(blank.shape[1], 1 / blank.shape[1])])[sites.roles]
        self._imputed = self._sure(self._probabilities)

    def probabilities(self, world: WorldModel, variables: Ints) -> Floats:
        self._update(world)
        return self._probabilities[variables]

    def impute(self, world: WorldModel) -> Ints | None:
        if self._threshold == 1:
            return None
        self._update(world)
        return self._imputed

    def _update(self, world: WorldModel) -> None:
        if self._seen == len(world.changes):
            return
        changed, self._seen = world.changes[self._seen :], len(world.changes)
        self._known[changed] = self._alias[world.revealed[changed]]
        # In every shape, a variable is in the context of just those in its own.
        touched = self._sites.contexts[changed].ravel()
        touched = touched[touched != UNKNOWN]
        contexts = self._known[self._sites.contexts[touched]]
        self._probabilities[touched] = mixed = self._experts.mix(self._votes, self._sites.roles[touched], contexts)
        if self._threshold < 1:
            self._imputed[touched] = self._sure(mixed)

    def _sure(self, probabilities: Floats) -> Ints:
        return np.where(probabilities.max(1) >= self._threshold, probabilities.argmax(1), UNKNOWN)


def _pack(replay: _Replay) -> dict[str, Any]:
    """A memory as JSON, with a character for each label, since it is written after every episode."""
    labels = replay.memory.labels
    text = (labels + ord("0")).astype("<u2").tobytes().decode("utf-16-le")
    return {"rows": len(labels), "labels": text, "success": replay.memory.success, "seed": replay.seed}


def _unpack(packed: dict[str, Any]) -> tuple[Memory, int]:
    labels = np.frombuffer(packed["labels"].encode("utf-16-le"), "<i2") - ord("0")
    return Memory(labels.reshape(packed["rows"], -1), packed["success"]), packed["seed"]
