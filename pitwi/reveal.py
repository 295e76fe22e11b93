"""The reveal operator (equation 2): crop, have the reader name it, and book the cost."""

import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN
from pitwi.client import ModelClient
from pitwi.costs import Cost
from pitwi.protocols import Answer, Crop, Reader, Variables
from pitwi.settings import Settings
from pitwi.task import Legend, Scene
from pitwi.world import Reading, WorldModel

ANSWER_TOKENS = 5


class Misreads(Settings):
    """Errors put into any reader's answers, for robustness studies. The agent is not told of them."""

    misread: float = Field(0.0, ge=0, le=1)
    """The share of readings replaced by a wrong label."""
    repeat: bool = False
    """The same crop in the same view is always misread alike, as by a real model."""


class Eye:
    """A reader as the agent uses it: in batches, concurrently where that helps, and metered."""

    def __init__(self, reader: Reader, model: ModelClient, misreads: Misreads, seed: Sequence[int]) -> None:
        self.reader, self.model = reader, model
        self.batch = 1
        self.views: Sequence[int] = range(8)
        """The view for a first look, a second look, and so on."""
        self._misreads, self._seed = misreads, seed

    def reveal(self, scene: Scene, world: WorldModel, variables: Variables, rng: np.random.Generator) -> list[Reading]:
        chosen = np.asarray(variables).tolist()
        crops = [Crop(scene.crop(v), self.views[world.looks[v] % len(self.views)]) for v in chosen]
        answers = self.read(crops, scene.task.legend, rng)
        return [_reading(variable, answer) for variable, answer in zip(chosen, answers, strict=True)]

    def read(self, crops: Sequence[Crop], legend: Legend, rng: np.random.Generator) -> list[Answer]:
        def call(sheet: Sequence[Crop]) -> Sequence[Answer]:
            self.model.meter.add(price(sheet, legend))
            return self.reader.read(sheet, legend, self.model)

        sheets = [crops[first : first + self.batch] for first in range(0, len(crops), self.batch)]
        if len(sheets) > 1 and getattr(self.reader, "uses_model", False):
            with ThreadPoolExecutor(self.model.settings.concurrency) as pool:
                replies = list(pool.map(call, sheets))
        else:
            replies = [call(sheet) for sheet in sheets]
        answers = [answer for reply in replies for answer in reply]
        if not self._misreads.misread:
            return answers
        return [self._spoil(crop, answer, len(legend), rng) for crop, answer in zip(crops, answers, strict=True)]

    def _spoil(self, crop: Crop, answer: Answer, labels: int, rng: np.random.Generator) -> Answer:
        if self._misreads.repeat:
            rng = np.random.default_rng([*self._seed, zlib.crc32(crop.pixels.tobytes()), crop.view])
        if answer is None or rng.random() >= self._misreads.misread:
            return answer
        return (_reading(0, answer).label + int(rng.integers(1, labels))) % labels


def price(sheet: Sequence[Crop], legend: Legend) -> Cost:
    """The nominal cost of one call."""
    count = len(sheet)
    return Cost(count, 1, nominal_input=legend.nominal_tokens * count, nominal_output=ANSWER_TOKENS * count)


def _reading(variable: int, answer: Answer) -> Reading:
    if isinstance(answer, np.ndarray):
        return Reading(variable, int(answer.argmax()), answer)
    return Reading(variable, UNKNOWN if answer is None else int(answer))
