"""The offline reader: it names a crop by comparing its pixels with the legend's example sprites."""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from pitwi.arrays import Floats, Pixels
from pitwi.errors import PitwiError
from pitwi.perception.readers.likeness import View, blemish, grain, middle, misplaced, renditions, thumbnail
from pitwi.protocols import Answer, Crop
from pitwi.settings import Settings
from pitwi.task import Legend
from pitwi.vlm.client import ModelClient

SAME = 0.25  # Thumbnails nearer than this show the same sprite.
CLOSE = 4.0  # A fit this near needs no search for a better placement.
CONTENDERS = 12  # examples whose placement is searched
REMEMBERED = 16_000_000  # bytes of crops whose answers are kept, for each legend


class LegendReader(Settings):
    """Picks the nearest example sprite, and gives no answer when none fits or two labels fit alike."""

    exact: ClassVar[bool] = True

    tolerance: float = Field(24.0, gt=0)
    """The largest difference from an example, as a root mean square in grey levels of 255."""
    spot: float = Field(48.0, gt=0)
    """The largest difference in any one place, so that a small unknown object is not taken for its ground."""
    lead: float = Field(0.4, ge=0, le=1)
    """How far a crop must lean to its label: 0 is midway to the next label, and 1 is on the example."""

    strict: bool = True
    """Give no answer for a cell that differs from the picture as the examples rebuild it, even if only at its rim."""

    def read(self, crops: Sequence[Crop], legend: Legend, model: ModelClient) -> list[Answer]:
        if legend.match:
            return [legend.match(crop.pixels) for crop in crops]
        if bare := [label.name for label in legend.labels if not label.examples]:
            raise PitwiError(
                f"the label {bare[0]} has no example picture, so a model must read the cells: give --model, or add one"
            )
        matcher = shared_matcher(legend, self)
        return [None if self.strict and crop.unexplained else matcher.name(crop.pixels) for crop in crops]


class _Example(NamedTuple):
    label: int
    sprite: Pixels
    grain: float


class _Fit(NamedTuple):
    distance: float
    label: int
    example: int
    thumbnail: Floats


class Matcher:
    """Names crops by the examples of a legend that has some, and remembers its answers."""

    def __init__(self, legend: Legend, settings: LegendReader) -> None:
        self._legend, self._settings = legend, settings
        self._answers: dict[tuple[int, bytes], int | None] = {}
        self._bytes = 0
        self._examples = lru_cache(maxsize=32)(self._make_examples)
        self._placed = lru_cache(maxsize=96)(self._make_placed)

    def name(self, pixels: Pixels) -> int | None:
        key = (len(pixels), pixels.tobytes())
        try:
            return self._answers[key]
        except KeyError:
            self._bytes += pixels.size + 200
        if self._bytes > REMEMBERED:
            self._answers, self._bytes = {}, 0
        self._answers[key] = answer = self._judge(pixels, View(len(pixels), pixels.shape[1])) if pixels.size else None
        return answer

    def _judge(self, pixels: Pixels, view: View) -> int | None:
        crop = thumbnail(pixels, view)
        examples, thumbnails = self._examples(view)
        distances = _distance(thumbnails, crop).tolist()
        fits = sorted(_Fit(distances[e], example.label, e, thumbnails[e]) for e, example in enumerate(examples))
        nearest, rival = fits[0].distance, _rival(fits)
        plain = nearest < SAME or (nearest < CLOSE and (rival is None or rival.distance > 5 * nearest))
        if not plain:
            near = [fit for fit in fits[:CONTENDERS] if fit.distance < 2 * nearest + 8]
            fits = sorted([self._place(fit, crop, view) for fit in near] + fits[len(near) :])
            rival = _rival(fits)
        best = fits[0]
        if not self._fits(best, examples[best.example], crop, pixels):
            return None
        if rival is not None:
            apart = float(_distance(best.thumbnail[None], rival.thumbnail)[0])
            lean = rival.distance**2 - best.distance**2
            if apart < SAME + best.distance / 4 or lean < self._settings.lead * apart**2:
                return None if view.rim or apart > CLOSE else self._judge(pixels, view._replace(rim=True))
        return best.label

    def _fits(self, fit: _Fit, example: _Example, crop: Floats, pixels: Pixels) -> bool:
        if fit.distance > self._settings.tolerance:
            return False
        if fit.distance > CLOSE and blemish(crop, fit.thumbnail) > self._settings.spot:
            return False
        blank = middle(crop)[..., 0].std() < 0.2 * middle(fit.thumbnail)[..., 0].std() - 0.2
        return not blank and grain(pixels) < 2 * example.grain + self._settings.tolerance

    def _place(self, fit: _Fit, crop: Floats, view: View) -> _Fit:
        """The fit of the same example where it is best placed."""
        placed, halves = self._placed(fit.example, view)
        best = placed[(halves - placed.reshape(len(placed), -1) @ crop.ravel()).argmin()]
        return fit._replace(distance=float(_distance(best[None], crop)[0]), thumbnail=best)

    def _make_examples(self, view: View) -> tuple[list[_Example], Floats]:
        examples = [
            _Example(index, rendition, grain(sprite))
            for index, label in enumerate(self._legend.labels)
            for sprite in label.examples
            for rendition in renditions(sprite, view)
        ]
        return examples, np.stack([thumbnail(example.sprite, view) for example in examples])

    def _make_placed(self, example: int, view: View) -> tuple[Floats, Floats]:
        placed = np.ascontiguousarray(misplaced(self._examples(view)[0][example].sprite, view))
        return placed, np.square(placed).sum((1, 2, 3)) / 2


def _rival(fits: list[_Fit]) -> _Fit | None:
    """The best fit of another label than the first's."""
    return next((fit for fit in fits if fit.label != fits[0].label), None)


@lru_cache(maxsize=4)
def shared_matcher(legend: Legend, settings: LegendReader) -> Matcher:
    """One matcher for all who ask with this legend and these settings, so that no crop is judged twice."""
    return Matcher(legend, settings)


def _distance(thumbnails: Floats, crop: Floats) -> Floats:
    differences = (thumbnails - crop).reshape(len(thumbnails), -1)
    return np.sqrt(np.vecdot(differences, differences) * (3 / crop.size))
