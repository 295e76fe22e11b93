"""What an agent has learned about its reader and about appearance, and how that sets up each picture's world model."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints
from pitwi.errors import PitwiError
from pitwi.perception.appearance.classifier import AppearanceClassifier
from pitwi.perception.appearance.features import FeatureKind, scene_features
from pitwi.perception.appearance.lookalikes import Lookalikes, find_lookalikes
from pitwi.perception.readers.legend import LegendReader, shared_matcher
from pitwi.perception.reliability import PHOTO_PRIOR, Reliability
from pitwi.perception.traits import ReaderTraits
from pitwi.protocols import Predictor
from pitwi.readings import ErrorModel
from pitwi.task import Legend, Scene
from pitwi.world import WorldModel

SPRITES_A_LABEL = 4  # A drawn picture has no more kinds of cell than this for each label,
CELLS_A_SPRITE = 32  # and one more for so many cells, which allows for scaling and compression.
MAX_DISTINCT = 0.75  # Nor are its kinds more than this share of its cells, unless it is tiny.
SAMPLED, UNMATCHED = 24, 2  # Or else, of so many of its cells, all but these fit the legend's examples.
MAX_ODD = 0.2  # With a larger share of cells unexplained, the examples only illustrate the labels for a model.
SETTLED = 0.05  # An unread cell teaches appearance once patterns leave no more than this share of its prior doubt.
EXPLAINED = 0.4  # Patterns label cells and check the reader only where they settle this share of a picture.
MAX_SAMPLES = 1024  # cells of one picture that appearance learns from


class Evidence:
    """The reader's record and the classifiers of appearance.

    Args:
        features: what appearance uses, or `None` if it is off.
    """

    def __init__(self, legend: Legend, features: FeatureKind | None, reader: ReaderTraits) -> None:
        self.reliability = Reliability(len(legend))
        self._legend, self._kind, self._reader = legend, features, reader
        self._classifiers: dict[str, AppearanceClassifier] = {}  # by kind of features
        self._features: Floats | None = None  # of the current picture

    def begin(self, scene: Scene, informed: bool = True) -> WorldModel:
        """The world model of a new picture. Unless `informed`, it trusts readings and only shares them."""
        if self._legend.asks:
            return WorldModel(scene.task, _Repeating() if informed else None)
        task = scene.task
        if not self._reader.strict or (not self._reader.exact and len(task.unexplained) > MAX_ODD * len(task)):
            task = replace(task, unexplained=frozenset())
        groups, deviation = _lookalikes(scene) if self._kind else (None, None)
        if groups is not None and task.unexplained:  # They must not borrow a known cell's label.
            groups = groups.copy()
            groups[list(task.unexplained)] += len(groups)
            groups = np.unique(groups, return_inverse=True)[1]
        self._features = None
        world = partial(WorldModel, task, lookalikes=groups, deviation=deviation)
        if not informed:
            return world()
        if self._reader.exact or is_drawn(scene, groups):
            return world(self.reliability)
        appearance = None
        if self._kind:
            self._features = scene_features(scene, self._kind)
            classifier = self._classifiers.get(self._kind)
            if classifier is None or classifier.means.shape[1] != self._features.shape[1]:
                classifier = AppearanceClassifier(len(self._legend), self._features.shape[1])
            self._classifiers[self._kind] = classifier
            appearance, self.reliability.disagreement = classifier.predict(self._features), classifier.disagreement
        return world(self.reliability, photos=True, appearance=appearance)

    def finish(self, world: WorldModel, predictor: Predictor, rng: np.random.Generator, learn: bool) -> None:
        """Update the reader's record from the current picture and, with `learn`, the classifier."""
        if self._legend.asks or not (world.photos or any(len(named) > 1 for named in world.named.values())):
            return
        flat = np.broadcast_to(world.base_rates, world.evidence.shape)  # enough where no reading is in doubt
        expected = predictor.expectations(world) if world.error_rate else flat
        if world.photos:
            expected = _vetted(world, expected)
        self.reliability.note_episode(world, expected)
        if learn and self._kind and self._features is not None:
            cells, labels = _settled_cells(world, expected)
            chosen = rng.permutation(len(cells))[:MAX_SAMPLES]
            self._classifiers[self._kind].learn(self._features[cells[chosen]], labels[chosen])

    def dump_appearance(self) -> dict[str, Any]:
        return {kind: classifier.dump(self._legend) for kind, classifier in self._classifiers.items()}

    def load_appearance(self, state: Any) -> None:
        if not isinstance(state, dict):
            raise PitwiError("appearance: expected a classifier for each kind of features")
        self._classifiers = {
            kind: AppearanceClassifier.load(stored, self._legend, f"appearance.{kind}")
            for kind, stored in state.items()
        }


class _Repeating:
    """A reader of yes-or-no questions. It repeats itself, so each is asked once. The predictor learns its rates."""

    def error_model(self, photos: bool) -> ErrorModel:
        flawless = ErrorModel.flawless(2)
        mistakes = np.broadcast_to(np.where(np.eye(2), 1 - PHOTO_PRIOR, PHOTO_PRIOR), flawless.slips.shape)
        return ErrorModel(flawless.slips, mistakes, PHOTO_PRIOR, trusts_fits=False, varies=False)


def _lookalikes(scene: Scene) -> Lookalikes:
    if scene.lookalikes is None:
        return find_lookalikes(scene.image, scene.task.boxes)
    return Lookalikes(scene.lookalikes, np.zeros(len(scene.task)))


def is_drawn(scene: Scene, groups: Ints | None = None) -> bool:
    """Whether a picture is made of a few recurring sprites, or of sprites like the legend's examples.

    Args:
        groups: its look-alikes, if they have been found already.
    """
    task, legend = scene.task, scene.task.legend
    kinds = 1 + (_lookalikes(scene).groups if groups is None else groups).max()
    if kinds <= min(
        SPRITES_A_LABEL * len(legend) + len(task) / CELLS_A_SPRITE, max(MAX_DISTINCT * len(task), SPRITES_A_LABEL)
    ):
        return True
    if not any(label.examples for label in legend.labels):
        return False
    matcher, unmatched = shared_matcher(legend, LegendReader()), 0
    for variable in np.unique(np.linspace(0, len(task) - 1, SAMPLED).astype(int)).tolist():
        unmatched += matcher.name(scene.crop(variable)) is None
        if unmatched > UNMATCHED:
            return False
    return True


def _named(expected: Floats) -> Bools:
    """(variables,): where patterns remove nearly all the doubt that the commonness of a label leaves."""
    return 1 - expected.max(1) < SETTLED * (1 - expected.mean(0)[expected.argmax(1)])


def _vetted(world: WorldModel, expected: Floats) -> Floats:
    """What patterns expect if they explain much of the picture, and otherwise the base rates.

    A tile that fits a few slots by chance would label their odd cells wrongly. The classifier would learn to overlook
    such cells, more slots would seem to fit, and in the end the reader would be blamed for every hole.
    """
    return expected if _named(expected).mean() >= EXPLAINED else np.broadcast_to(world.base_rates, expected.shape)


def _settled_cells(world: WorldModel, expected: Floats) -> tuple[Ints, Ints]:
    """The cells that readings or patterns have settled, one of each group, and their labels.

    A cell's own appearance has no say in its label, or the classifier would learn to agree with itself. Nor have the
    base rates, which come from the classifier too.
    """
    read = world.read != UNKNOWN
    # Tiles have no opinion on a label that only covers a cell, such as the start's.
    named = _named(expected) & (~read | (expected[np.arange(len(expected)), world.read] > 0))
    labels = np.where(named, (np.log(expected + 1e-300) + world.evidence).argmax(1), world.read)
    cells = np.flatnonzero(read | named)
    cells = cells[np.unique(world.groups[cells], return_index=True)[1]]
    return cells, labels[cells]
