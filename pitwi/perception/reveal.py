"""The reveal operator (equation 2): crop, have the reader name it, and book the cost."""

import json
import threading
import zlib
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from itertools import count, islice
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN
from pitwi.errors import BadReply, PitwiError
from pitwi.perception.answers import Answer, Guess, label_of
from pitwi.perception.cache import CropCache
from pitwi.perception.readers.sheets import sheet_size
from pitwi.perception.store import Store, digest
from pitwi.perception.traits import ReaderTraits
from pitwi.perception.trials import TrialLog, TrialRecord
from pitwi.protocols import Crop, Reader, Variables
from pitwi.settings import Settings, suggest
from pitwi.support.storage import cache_folder
from pitwi.task import Legend, Scene
from pitwi.vlm.client import ModelClient
from pitwi.vlm.costs import Cost
from pitwi.vlm.messages import picture_tokens
from pitwi.world import Reading, WorldModel

ANSWER_TOKENS = 5  # nominal, for the name of one crop
QUESTION_TOKENS = 16  # for each further question about the same picture
SHEET_WORDING_TOKENS = 30  # what a sheet's prompt says beyond a single crop's

Sheets = Sequence[Sequence[Crop]]


class Misreads(Settings):
    """Errors put into any reader's answers, for robustness studies. The agent is not told of them."""

    misread: float = Field(0.0, ge=0, le=1)
    """The share of readings replaced by a wrong label."""
    repeat: bool | Literal["always"] = False
    """The same crop in the same view is always misread alike. With `always`, so it is in every view."""
    among: tuple[str, ...] = ()
    """The labels that are misread as one another. By default all are."""


class RevealOperator:
    """A reader as the agent uses it: in batches, concurrently where that helps, cached, and metered."""

    def __init__(self, reader: Reader, model: ModelClient, misreads: Misreads, seed: Sequence[int]) -> None:
        self.reader, self.model, self.traits = reader, model, ReaderTraits.of(reader)
        self.batch = 1
        self.views: Sequence[int] = range(len(self.traits.views))
        """The view for a first look, a second look, and so on."""
        self.deterministic = self.traits.deterministic and bool(misreads.repeat or not misreads.misread)
        """Whether the same crop in the same view always gets the same answer."""
        self.trial_folder: Path | None = None
        """Where the legend test's calls are kept if the cache is off. Without it they last as long as this object."""
        self._misreads, self._seed = misreads, seed
        self._pictures = 0
        self._caches: dict[str, CropCache] = {}
        self._records: dict[str, TrialRecord] = {}

    def reveal(self, scene: Scene, world: WorldModel, variables: Variables, rng: np.random.Generator) -> list[Reading]:
        """Have the reader name each variable. Each further look at it, or at a look-alike, is in the next view."""
        chosen, views = list(map(world.representative, np.asarray(variables).tolist())), self.views
        groups = world.groups[chosen].tolist()
        counts = dict(zip(groups, map(count, world.group_looks(np.array(chosen, int)).tolist()), strict=True))
        looks = [next(counts[group]) for group in groups]
        crops = [
            Crop(scene.crop(at), views[look % len(views)], at in scene.task.unexplained)
            for at, look in zip(chosen, looks, strict=True)
        ]
        if questions := scene.task.questions:
            crops = [
                crop._replace(question=questions[at], fact=scene.task.names[at], others=scene.others)
                for at, crop in zip(chosen, crops, strict=True)
            ]
        self._pictures += not world.readings
        answers, reused = self.read(crops, looks, scene.task.legend, rng)
        return list(map(reading_of, chosen, answers, reused))

    def trial_log(self, crops: Sequence[tuple[int, Crop]], legend: Legend) -> TrialLog:
        """The calls of a legend test on these labelled crops. They are never confirmed, which would hide errors."""
        ask = partial(self._ask, legend)
        if not self.traits.uses_model and not self._store:
            return TrialLog(crops, ask, TrialRecord())
        shown = (part for truth, crop in crops for part in (f"{truth} {crop.view}", crop.pixels))
        key = digest([self._setting(legend, 0), "test", *shown])
        if not (store := self._store or (self.trial_folder and Store(self.trial_folder))):
            return TrialLog(crops, ask, self._records.setdefault(key, TrialRecord()))
        stored = store.get(key, TrialRecord)
        record = self._records.setdefault(
            key, stored if stored and stored.fits(len(crops), len(legend)) else TrialRecord()
        )
        return TrialLog(crops, ask, record, partial(store.put, key, record), partial(self._v1_trial, store, legend))

    def book(self, crops: int, legend: Legend, batch: int) -> None:
        """Add the nominal cost of reading this many crops, which is the same whatever the cache saves."""
        for first in range(0, crops, batch):
            self.model.meter.add(price(min(batch, crops - first), legend.nominal_tokens, legend.asks))

    def add_misreads(
        self, crops: Sequence[Crop], answers: list[Answer], legend: Legend, rng: np.random.Generator
    ) -> list[Answer]:
        """Apply `Misreads`. Every answer becomes a plain label, or its form would tell which ones were left alone."""
        if not self._misreads.misread:
            return answers
        if strange := [name for name in self._misreads.among if name not in legend.names]:
            raise PitwiError(f"reader.among: unknown label {strange[0]!r}; {suggest(strange[0], list(legend.names))}")
        among = sorted(set(map(legend.names.index, self._misreads.among or legend.names)))
        spoiled: list[Answer] = []
        for crop, answer in zip(crops, answers, strict=True):
            if self._misreads.repeat:
                shown = zlib.crc32(crop.pixels.tobytes() + crop.fact.encode())
                rng = np.random.default_rng([*self._seed, shown, crop.view * (self._misreads.repeat != "always")])
            label = label_of(answer)
            if label in among and len(among) > 1 and rng.random() < self._misreads.misread:
                label = among[(among.index(label) + int(rng.integers(1, len(among)))) % len(among)]
            spoiled.append(None if label == UNKNOWN else label)
        return spoiled

    def read(
        self, crops: Sequence[Crop], looks: Sequence[int], legend: Legend, rng: np.random.Generator
    ) -> tuple[list[Answer], list[bool]]:
        """Name crops, `batch` to a call. Returns each answer, and whether the cache reused it."""
        self.book(len(crops), legend, self.batch)
        if self._store:
            setting = self._setting(legend, self.batch)
            if setting not in self._caches:
                ask = partial(self._ask, legend)
                self._caches[setting] = CropCache(self._store, setting, len(legend), self.batch, ask)
            kept = self._caches[setting]
            read = (
                kept.read_once(crops)
                if self.traits.deterministic
                else kept.read(crops, looks, self.views, self._pictures)
            )
            answers, reused = [answer for answer, _ in read], [again for _, again in read]
        else:
            replies: dict[int, Sequence[Answer]] = {}
            sheets = [crops[first : first + self.batch] for first in range(0, len(crops), self.batch)]
            self._ask(legend, sheets, replies.__setitem__)
            answers, reused = [answer for at in range(len(sheets)) for answer in replies[at]], [False] * len(crops)
        return self.add_misreads(crops, answers, legend, rng), reused

    @cached_property
    def _store(self) -> Store | None:
        folder = self.model.settings.cache
        if not folder or not self.traits.identity:
            return None
        return Store(cache_folder(folder if isinstance(folder, str) else None))

    def _setting(self, legend: Legend, batch: int) -> str:
        """A key for all but the crop that can change an answer."""
        model = self.model.identity() if self.traits.uses_model else None
        parts = self.traits.identity(legend) if self.traits.identity else ()
        size = 1 if self.traits.deterministic else batch
        return digest([json.dumps([model, type(self.reader).__qualname__, size]), *parts])

    def _v1_trial(self, store: Store, legend: Legend, sheet: Sequence[Crop]) -> list[int]:
        shown = (part for crop in sheet for part in (str(crop.view), crop.pixels))
        labels = store.get_v1(digest([self._setting(legend, len(sheet)), "test", *shown]))
        return [label for label in labels if 0 <= label < len(legend)]

    def _ask(self, legend: Legend, sheets: Sheets, done: Callable[[int, Sequence[Answer]], None]) -> None:
        if self.traits.deterministic:
            crops = [crop for sheet in sheets for crop in sheet]
            answers = iter(self._call(legend, crops) if crops else ())
            for at, sheet in enumerate(sheets):
                done(at, list(islice(answers, len(sheet))))
        elif self.traits.uses_model:
            lock = threading.Lock()

            def call(at: int) -> None:
                reply = self._call(legend, sheets[at])
                with lock:
                    done(at, reply)

            self.model.map(call, range(len(sheets)))
        else:
            for at, sheet in enumerate(sheets):
                done(at, self._call(legend, sheet))

    def _call(self, legend: Legend, sheet: Sequence[Crop]) -> Sequence[Answer]:
        try:
            answers = self.reader.read(sheet, legend, self.model)
        except BadReply:
            return [None] * len(sheet)
        if len(answers) != len(sheet):
            raise PitwiError(f"{type(self.reader).__name__} gave {len(answers)} answers for {len(sheet)} crops")
        return [int(answer) if isinstance(answer, np.integer) else answer for answer in answers]


@cache
def price(crops: int, nominal_tokens: int, asks: bool = False) -> Cost:
    """The nominal cost of one call. One crop costs what the paper paid; a sheet adds its wording and its patches."""
    each = QUESTION_TOKENS * (crops - 1) if asks else picture_tokens(*sheet_size(crops))
    sheet = SHEET_WORDING_TOKENS + each if crops > 1 else 0
    return Cost(crops, 1, nominal_input=nominal_tokens + sheet, nominal_output=ANSWER_TOKENS * crops)


def reading_of(variable: int, answer: Answer, reused: bool = False) -> Reading:
    """A reader's answer as the world model takes it."""
    fit = answer if isinstance(answer, np.ndarray) else None
    confidence = answer.confidence if isinstance(answer, Guess) else None
    return Reading(variable, label_of(answer), fit, confidence=confidence, reused=reused)
