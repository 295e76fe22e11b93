"""A reader's record: how often it slips and how often it is mistaken, by label, confidence and kind of picture."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from pitwi.arrays import Floats
from pitwi.readings import NEVER, STATED_DOUBT, ErrorModel, Reading, crop_level
from pitwi.world import WorldModel

SUSPECT_PRIOR = 0.04  # The rate expected of a reader that was caught once, or could not be tested.
PHOTO_PRIOR = 0.05  # The rate expected on photographs. SigLIP errs on 5.5% of CIFAR-10's animals and vehicles.
CONFIDENT_PRIOR = 0.02  # The same where the reader says that it is sure, since models are overconfident.
REPEATED = 0.8  # The share of errors on photographs that is expected to come again in another view, as SigLIP's do.
RIVALS = 0.5  # Mistakes on photographs gather on few labels: on this share of them, until more is known.
HESITANT = 0.05  # On sprites, a reader's own doubt counts from here up,
PRACTISED = 5  # until so many readings of that level have been checked.
SURE = 0.99  # A label that other evidence makes this likely serves as the truth, to check a reading against.
PLAIN = 0.5  # nats by which appearance may favour another label in a crop that is checked
PRIOR_ERRORS = 2  # The weight of what all labels have in common, beside each label's own errors.
MAX_RATE = 0.3  # Beyond this, looks could not outvote errors.

SPRITES, PHOTOS = 0, 1


class Reliability:
    """Counts of checked readings, and the error model that follows from them.

    On drawn sprites a reader is trusted until it is caught. On photographs it is doubted until patterns bear it out.

    Attributes:
        slips: (kinds of picture, levels, perceived label, label read) counts of readings.
        mistakes: (kinds of picture, levels, true label, perceived label) counts of crops.
        caught: whether it has contradicted itself or misread an example.
        suspect: whether it is doubted on sprites: it has slipped on one, or could not be tested.
        disagreement: how often it contradicts appearance at its surest, which raises the prior on photographs.
    """

    def __init__(self, labels: int) -> None:
        self.slips = np.zeros((2, len(STATED_DOUBT), labels, labels))
        self.mistakes = np.zeros_like(self.slips)
        self.caught = self.suspect = False
        self.disagreement = 0.0

    def note(self, truth: int, read: int, level: int = 0) -> None:
        """Count a reading of a sprite whose label is known by other means."""
        self.slips[SPRITES, level, truth, read] += 1
        if read != truth:
            self.caught = self.suspect = True

    def note_example(self, truth: int, readings: Sequence[Reading]) -> None:
        """Count all readings of one of the legend's examples. If most give one wrong label, it is a mistake."""
        commonest, times = Counter(reading.label for reading in readings).most_common(1)[0]
        perceived = commonest if times > max(len(readings) / 2, 2) else truth
        self.mistakes[SPRITES, readings[0].level, truth, perceived] += 1
        self.caught |= perceived != truth
        for reading in readings:
            self.note(perceived, reading.label, reading.level)

    def note_episode(self, world: WorldModel, expected: Floats) -> None:
        """Count an episode's readings.

        Args:
            expected: (variables, labels) what patterns make of each variable without its own evidence.
        """
        kind, errors = PHOTOS if world.photos else SPRITES, world.errors
        self.caught |= errors.caught
        for named in world.named.values():
            first, later = named[0], [reading for reading in named[1:] if not reading.reused]
            if first.fit is not None and errors.trusts_fits:
                continue
            self.suspect |= kind == SPRITES and any(reading.label != first.label for reading in later)
            prior = expected[first.variable]
            truth = _truth(world, first, prior) if kind == PHOTOS else None
            if truth is None or errors.mistakes is None:
                for reading in later:  # First looks are left out: the suspect ones are likeliest to get a second.
                    likeliest = np.log(np.where(prior > 0, prior, 1 / len(expected))) + world.evidence[first.variable]
                    self.slips[kind, reading.level, likeliest.argmax(), reading.label] += 1
                continue
            perceived = errors.mistakes[crop_level(named), truth] * np.exp(errors.perceived(named))
            perceived /= perceived.sum()
            self.mistakes[kind, crop_level(named), truth] += perceived
            for reading in (first, *later):
                self.slips[kind, reading.level, :, reading.label] += perceived

    @property
    def rate(self) -> float:
        """The estimated share of wrong readings of sprites: 0 until one is caught, then on the cautious side."""
        return min(self._slip_rate + self._mistake_rate, MAX_RATE)

    def error_model(self, photos: bool) -> ErrorModel:
        return self._on_photos() if photos else self._on_sprites()

    def dump(self) -> dict[str, Any]:
        """JSON values. Each count is a row of its indices and its size."""
        tables = {"slips": self.slips, "mistakes": self.mistakes}
        return {"caught": self.caught, "suspect": self.suspect} | {
            name: [[*index, counts.item(*index)] for index in np.argwhere(counts).tolist()]
            for name, counts in tables.items()
        }

    def load(self, state: dict[str, Any]) -> None:
        self.slips[:] = self.mistakes[:] = 0
        if "confused" in state:  # Checkpoints of version 1 hold the errors by label, but the right readings as a sum.
            right = np.eye(self.slips.shape[-1]) / self.slips.shape[-1]
            self.slips[SPRITES, 0] = state["confused"] + right * (state["checked"] - state["wrong"])
            self.caught, self.suspect = bool(np.any(state["confused"])), bool(state["wrong"] or state["first_wrong"])
            return
        self.caught, self.suspect = state["caught"], state["suspect"]
        for name, counts in (("slips", self.slips), ("mistakes", self.mistakes)):
            for *index, count in state[name]:
                counts[tuple(index)] = count

    def _on_sprites(self) -> ErrorModel:
        untried = self.slips[SPRITES].sum((1, 2)) < PRACTISED
        prior = np.where((STATED_DOUBT >= HESITANT) & (untried | self.suspect), STATED_DOUBT, 0)
        slips = _dirichlet(self.slips[SPRITES], np.maximum(prior, SUSPECT_PRIOR if self.suspect else NEVER))
        if not self._mistake_rate:
            return ErrorModel(slips, None, self.rate, self.caught)
        mistakes = _dirichlet(self.mistakes[SPRITES], np.maximum(STATED_DOUBT, self._mistake_rate))
        return ErrorModel(slips, _means(mistakes), self.rate, self.caught)

    def _on_photos(self) -> ErrorModel:
        prior = np.where(STATED_DOUBT > 0, np.maximum(STATED_DOUBT, CONFIDENT_PRIOR), PHOTO_PRIOR)
        prior = np.maximum(prior, self.disagreement)
        slip_prior, mistake_prior = (1 - REPEATED) * prior, REPEATED * prior
        slips = _dirichlet(self.slips[PHOTOS], np.maximum(slip_prior, self._slip_rate))
        mistakes = _dirichlet(self.mistakes[PHOTOS], np.maximum(mistake_prior, self._mistake_rate), rivals=RIVALS)
        mistaken = float(_rate(self.mistakes[PHOTOS].sum(0), mistake_prior[0]))
        rate = min(mistaken + float(_rate(self.slips[PHOTOS].sum(0), slip_prior[0])), MAX_RATE)
        return ErrorModel(slips, _means(mistakes), rate, self.caught, trusts_fits=False, misled=mistaken)

    @property
    def _slip_rate(self) -> float:
        return float(_rate(self.slips[SPRITES].sum(0), SUSPECT_PRIOR)) if self.suspect else 0.0

    @property
    def _mistake_rate(self) -> float:
        counts = self.mistakes[SPRITES].sum(0)
        return float((counts.sum() - counts.trace()) / max(counts.sum(), 1))


def _truth(world: WorldModel, reading: Reading, expected: Floats) -> int | None:
    """The label that patterns and appearance agree on and are sure of, if there is one.

    A crop that looks unlike its tile's label is no check, since it may be an exception. Nor can tiles check a label
    that only covers a cell, such as the start's, to which they give no chance.
    """
    looks = np.zeros(len(expected)) if world.appearance is None else world.appearance[reading.variable]
    chances = expected * np.exp(looks)
    truth = int(chances.argmax())
    plain = looks[truth] > looks[expected > 0].max() - PLAIN
    return truth if plain and expected[reading.label] > 0 and chances[truth] >= SURE * chances.sum() else None


def _rate(counts: Floats, prior: Floats | float) -> Any:
    """The mean error rate of confusion counts (..., labels, labels), under a prior that is worth one error."""
    total = counts.sum((-2, -1))
    return (total - np.trace(counts, axis1=-2, axis2=-1) + 1) / (total + 1 / prior)


def _dirichlet(counts: Floats, prior: Floats, rivals: float = 1.0) -> Floats:
    """(levels, labels, labels): the counts plus a prior for each label, which is worth `PRIOR_ERRORS`.

    It expects each confusion at its share of the level's rate or, if that is higher, as often as its reverse.
    Until confusions are seen, that share is as if the errors fell on `rivals` of the other labels.
    """
    right = np.eye(counts.shape[-1])
    confused = counts.sum(0)
    spread = (confused + confused.T + 1) * (1 - right)
    among = spread.sum(1, keepdims=True) - (1 - rivals) * (len(right) - 1)
    expected = _rate(counts, prior)[:, None, None] * spread / np.maximum(among, 1)
    reverse = (counts * (1 - right) / (counts.sum(-1, keepdims=True) + 1 / prior[:, None, None])).swapaxes(1, 2)
    expected = np.maximum(expected, reverse)
    rate = np.maximum(expected.sum(-1, keepdims=True), NEVER / 2)
    return counts + PRIOR_ERRORS * (expected / rate + right * (1 / np.minimum(rate, 0.45) - 1))


def _means(dirichlet: Floats) -> Floats:
    return dirichlet / dirichlet.sum(-1, keepdims=True)
