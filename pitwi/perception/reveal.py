"""The reveal operator (equation 2): crop, have the reader name it, and book the cost."""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN
from pitwi.errors import BadReply, PitwiError
from pitwi.perception.readers.sheets import VIEWS, sheet_size
from pitwi.protocols import Answer, Crop, Reader, Variables
from pitwi.settings import Settings
from pitwi.task import Legend, Scene
from pitwi.vlm.client import ModelClient
from pitwi.vlm.costs import Cost
from pitwi.vlm.messages import picture_tokens
from pitwi.world import Reading, WorldModel

if TYPE_CHECKING:
    from pitwi.perception.cache import Store, TrialCache

ANSWER_TOKENS = 5
SHEET_WORDING_TOKENS = 30  # what a sheet's prompt says beyond a single crop's

Sheets = Sequence[Sequence[Crop]]


class Misreads(Settings):
    """Errors put into any reader's answers, for robustness studies. The agent is not told of them."""

    misread: float = Field(0.0, ge=0, le=1)
    """The share of readings replaced by a wrong label."""
    repeat: bool = False
    """The same crop in the same view is always misread alike, as by a real model."""


class RevealOperator:
    """A reader as the agent uses it: in batches, concurrently where that helps, cached, and metered."""

    def __init__(self, reader: Reader, model: ModelClient, misreads: Misreads, seed: Sequence[int]) -> None:
        self.reader, self.model = reader, model
        self.batch = 1
        self.views: Sequence[int] = range(len(getattr(reader, "views", VIEWS)))
        """The view for a first look, a second look, and so on."""
        self._misreads, self._seed = misreads, seed
        self._uses_model = getattr(reader, "uses_model", False)
        self._cached = bool(model.settings.cache) and hasattr(reader, "identity")
        self._trials: TrialCache | None = None

    def reveal(self, scene: Scene, world: WorldModel, variables: Variables, rng: np.random.Generator) -> list[Reading]:
        chosen, views = np.asarray(variables).tolist(), self.views
        looks = {variable: world.looks.item(variable) for variable in chosen}
        crops = []
        for variable in chosen:  # A variable that comes twice is shown in two views.
            crops.append(Crop(scene.crop(variable), views[looks[variable] % len(views)]))
            looks[variable] += 1
        return list(map(_reading, chosen, self.read(crops, scene.task.legend, rng)))

    def read(self, crops: Sequence[Crop], legend: Legend, rng: np.random.Generator) -> list[Answer]:
        """Name crops, `batch` to a call. The nominal cost is the same whatever the cache saves."""
        sheets = self._book(crops, legend, self.batch)
        if self._cached:
            from pitwi.perception.cache import CropCache

            readings = CropCache(
                self._store, self._setting(legend, self.batch), len(legend), partial(self._ask, legend)
            )
            answers = readings.read(crops, self.batch, self.views)
        else:
            answers = [answer for reply in self._ask(legend, sheets) for answer in reply]
        return self._spoil(crops, answers, len(legend), rng) if self._misreads.misread else answers

    def trial(self, crops: Sequence[Crop], legend: Legend, rng: np.random.Generator, batch: int) -> list[Answer]:
        """`read` for the legend test: every sheet is shown as it stands, and no answer is confirmed."""
        sheets, ask = self._book(crops, legend, batch), partial(self._ask, legend)
        if self._cached:
            from pitwi.perception.cache import TrialCache

            self._trials = self._trials or TrialCache(self._store, len(legend))
        replies = self._trials.read(self._setting(legend, batch), sheets, ask) if self._trials else ask(sheets)
        answers = [answer for reply in replies for answer in reply]
        return self._spoil(crops, answers, len(legend), rng) if self._misreads.misread else answers

    def end_trials(self, *, keep: bool) -> None:
        """With `keep`, the next agent with these settings finds the legend test in the cache."""
        if self._trials and keep:
            self._trials.keep()
        self._trials = None

    @cached_property
    def _store(self) -> Store:
        from pitwi.perception.cache import Store

        folder = self.model.settings.cache
        return Store(folder if isinstance(folder, str) else None)

    def _setting(self, legend: Legend, batch: int) -> str:
        """All but the crop that can change an answer."""
        from pitwi.perception.cache import digest

        model = json.dumps([self.model.identity(), type(self.reader).__qualname__, batch])
        return digest([model, *self.reader.identity(legend)])  # type: ignore[attr-defined]

    def _book(self, crops: Sequence[Crop], legend: Legend, batch: int) -> Sheets:
        sheets = [crops[first : first + batch] for first in range(0, len(crops), batch)]
        for sheet in sheets:
            self.model.meter.add(price(len(sheet), legend.nominal_tokens))
        return sheets

    def _ask(self, legend: Legend, sheets: Sheets) -> list[Sequence[Answer]]:
        if self._uses_model:
            return self.model.map(partial(self._call, legend), sheets)
        return [self._call(legend, sheet) for sheet in sheets]

    def _call(self, legend: Legend, sheet: Sequence[Crop]) -> Sequence[Answer]:
        try:
            answers = self.reader.read(sheet, legend, self.model)
        except BadReply:
            return [None] * len(sheet)
        if len(answers) != len(sheet):
            raise PitwiError(f"{type(self.reader).__name__} gave {len(answers)} answers for {len(sheet)} crops")
        return answers

    def _spoil(
        self, crops: Sequence[Crop], answers: list[Answer], labels: int, rng: np.random.Generator
    ) -> list[Answer]:
        """Every answer becomes a plain label, or its form would tell the agent which ones were left alone."""
        spoiled: list[Answer] = []
        for crop, answer in zip(crops, answers, strict=True):
            if self._misreads.repeat:
                rng = np.random.default_rng([*self._seed, zlib.crc32(crop.pixels.tobytes()), crop.view])
            label = label_of(answer)
            if label != UNKNOWN and labels > 1 and rng.random() < self._misreads.misread:
                label = (label + int(rng.integers(1, labels))) % labels
            spoiled.append(None if label == UNKNOWN else label)
        return spoiled


@cache
def price(crops: int, nominal_tokens: int) -> Cost:
    """The nominal cost of one call. One crop costs what the paper paid; a sheet adds its wording and its patches."""
    sheet = SHEET_WORDING_TOKENS + picture_tokens(*sheet_size(crops)) if crops > 1 else 0
    return Cost(crops, 1, nominal_input=nominal_tokens + sheet, nominal_output=ANSWER_TOKENS * crops)


def label_of(answer: Answer) -> int:
    """The likeliest label, or `UNKNOWN`."""
    return _reading(0, answer).label


def _reading(variable: int, answer: Answer) -> Reading:
    if isinstance(answer, np.ndarray):
        return Reading(variable, int(answer.argmax()), answer)
    return Reading(variable, UNKNOWN if answer is None else int(answer))
