"""How an episode reads its frames: each new sprite is revealed once, and remembered for all later episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import blake2b
from typing import Any

import numpy as np

from pitwi.arrays import UNKNOWN, Floats, Ints, Pixels
from pitwi.beliefs import Beliefs, NeedLooks, Unreadable
from pitwi.looking import Looking
from pitwi.loop import TRIES
from pitwi.perception.evidence import Evidence
from pitwi.perception.reveal import RevealOperator
from pitwi.protocols import Claim, Library, Predictor, Strategy
from pitwi.task import Legend, Scene, Task
from pitwi.verifier import Proposal
from pitwi.world import WorldModel

MAX_SPRITES = 4096  # remembered for one legend. The oldest make room, so memory stays flat.
LASTING_RISK = 1e-4  # A remembered misread would spoil every later episode, so it must be this unlikely.
ROUND, MAX_UNREADABLE = 16, 8  # New sprites are read so many at a time, and with more unreadable the frame is refused.
MISFIT = -30.0  # the log-likelihood of a label whose examples are not the nearest

Sprites = dict[bytes, int]
"""What each sprite was read as, by a key that is made from its pixels."""


@dataclass
class Senses:
    """The parts of the agent that one episode reads and learns with.

    Attributes:
        legend: the domain's.
        memory: the agent's sprites, for each set of labels.
    """

    legend: Legend
    operator: RevealOperator
    evidence: Evidence
    library: Library
    strategy: Strategy
    learns: bool
    memory: dict[str, Sprites]
    _unreadable: Sprites = field(default_factory=dict)  # These get another chance in the next episode.

    def sprites(self, legend: Legend) -> Sprites:
        """The sprites that have been read with these labels."""
        return self.memory.setdefault(", ".join(legend.names), {})

    def name(self, legend: Legend, crops: Sequence[Pixels], keys: Sequence[bytes] = ()) -> Ints:
        """(crops,): each one's label, or `UNKNOWN` if none fits. Only sprites that were never seen are revealed."""
        known, keys = self.sprites(legend), keys or [fingerprint(crop) for crop in crops]
        pairs = zip(keys, crops, strict=True)
        new = list({key: crop for key, crop in pairs if key not in known and key not in self._unreadable}.items())
        for first in range(0, len(new), ROUND):
            batch = dict(new[first : first + ROUND])
            labels = self._reveal(legend, list(batch.values()))
            for key, label in zip(batch, labels.tolist(), strict=True):
                (self._unreadable if label == UNKNOWN else known)[key] = label
            if (labels == UNKNOWN).sum() > MAX_UNREADABLE:
                raise Unreadable("no label fits most of its cells")
        labels = np.array([known.get(key, UNKNOWN) for key in keys], int)
        for sprites in (known, self._unreadable):
            while len(sprites) > MAX_SPRITES:
                del sprites[next(iter(sprites))]
        return labels

    def looking(self, scene: Scene, world: WorldModel, predictor: Predictor) -> Looking:
        """The loop on one picture, with every look going through the reveal operator."""
        reveal = partial(self.operator.reveal, scene, world, rng=self.strategy.rng)
        return Looking(world, reveal, self.strategy, predictor)

    def teach(self, world: WorldModel, predictor: Predictor, success: bool) -> None:
        """Give the library the episode's one lesson."""
        self.library.observe(world, predictor)
        if self.learns:
            self.library.learn(world, predictor, self.strategy.rng, success)

    def _reveal(self, legend: Legend, crops: Sequence[Pixels]) -> Ints:
        height, width = np.max([crop.shape[:2] for crop in crops], axis=0).tolist()
        strip = np.zeros((len(crops) * height, width, 3), np.uint8)
        boxes = np.array([(0, at * height, crop.shape[1], at * height + len(crop)) for at, crop in enumerate(crops)])
        for (_, top, right, bottom), crop in zip(boxes.tolist(), crops, strict=True):
            strip[top:bottom, :right] = crop
        scene, reliability = Scene(strip, Task(legend, boxes, (len(crops), 1))), self.evidence.reliability
        on_record = legend.names == self.legend.names  # The reader's record is kept by label.
        world = WorldModel(scene.task, reliability if on_record else None)
        strategy = replace(self.strategy, tolerance=min(self.strategy.tolerance, LASTING_RISK))
        replace(self.looking(scene, world, Predictor()), strategy=strategy).verify(_Confirming())
        if on_record:
            reliability.note_episode(world, Predictor().expectations(world))
        return world.revealed


class _Confirming:
    """Has every crop read at least twice, and passes over those that no label fits."""

    optimal = False

    def propose(self, beliefs: Beliefs, state: Any = None) -> Proposal:
        world = beliefs.world
        if len(unread := np.flatnonzero((world.revealed == UNKNOWN) & (world.looks < TRIES))):
            raise NeedLooks(unread)
        beliefs.confirm(named := np.flatnonzero(world.revealed != UNKNOWN))
        return Proposal([], Claim.exactly(named, world.revealed[named], beliefs.task))


def fingerprint(crop: Pixels) -> bytes:
    """A short key that only exact copies share."""
    return blake2b(crop.tobytes(), digest_size=12, salt=len(crop).to_bytes(4)).digest()


def with_pixel_match(legend: Legend, tolerance: float) -> Legend:
    """The legend for crops of its examples' very size, which the offline reader then compares pixel by pixel.

    Of labels that are drawn alike at this size, it names the first.

    Args:
        tolerance: the largest difference from an example, as a root mean square in grey levels.
    """
    owners = np.array([index for index, label in enumerate(legend.labels) for _ in label.examples])
    examples = np.array([example for label in legend.labels for example in label.examples], np.float32)

    def match(pixels: Pixels) -> Floats | None:
        errors = np.square(examples - pixels).mean((1, 2, 3))
        if errors.min() > tolerance**2:
            return None
        return np.where(np.arange(len(legend)) == owners[errors.argmin()], 0.0, MISFIT)

    return replace(legend, match=match)
