"""Before the first episode, test the reader on the legend's labelled sprites."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN
from pitwi.errors import PitwiError
from pitwi.perception.answers import Answer
from pitwi.perception.reliability import Reliability
from pitwi.perception.reveal import RevealOperator, reading_of
from pitwi.perception.trials import TrialLog
from pitwi.protocols import Crop
from pitwi.readings import Reading
from pitwi.settings import Settings
from pitwi.task import Legend
from pitwi.vlm.costs import Meter

MAX_SPRITES = 24  # unless there are more labels
ROUND = 24  # readings, at least, between two decisions
HOPELESS = 0.6  # the share of errors at which the test stops early
CHANCE = 0.005  # Sheets are worse than single crops if luck would explain their errors less often than this.


class LegendTestSettings(Settings):
    readings: int = Field(160, ge=0, le=10_000)
    """160 miss an error rate of 3% less than once in a hundred runs. At 0 the reader and `batch` go untested."""


class LegendTest(Settings):
    """What the test found, and so how the agent reads."""

    readings: int
    """At the batch size that was chosen."""
    errors: int
    batch: int
    views: tuple[int, ...]
    """The views that were read without error come first."""
    rejected: tuple[int, ...] = ()
    """The batch sizes that were read worse than single crops."""


class _Trial(NamedTuple):
    truth: int
    view: int
    reading: Reading
    """Its variable is the sprite's number."""

    @property
    def read(self) -> int:
        return self.reading.label

    @property
    def wrong(self) -> bool:
        return self.read != self.truth


def run_legend_test(
    operator: RevealOperator,
    legend: Legend,
    settings: LegendTestSettings,
    reliability: Reliability,
    rng: np.random.Generator,
    *,
    batch: int,
    binding: bool,
) -> LegendTest:
    """Test the reader and count its errors into `reliability`. Unless `binding`, the test only reports."""
    test = _Test(operator, legend, settings.readings, rng)
    views = sorted(operator.views)
    if not settings.readings or legend.asks:
        return LegendTest(readings=0, errors=0, batch=batch, views=tuple(views))
    reliability.suspect |= binding and not all(label.examples for label in legend.labels)
    if not test.sprites:
        return LegendTest(readings=0, errors=0, batch=1, views=tuple(views))

    with _billed(operator.model.meter):
        test.read_singly(len(test.sprites))
        chosen, trials, rejected = test.largest_batch(batch) if binding else (1, test.singles, [])
        slips = test.recheck(trials) if binding else []
    if binding:
        evidence = slips + (trials if trials is test.singles else trials + test.singles)
        named = [trial.reading for trial in evidence if trial.read != UNKNOWN and trial.reading.fit is None]
        for sprite in sorted({reading.variable for reading in named}):
            reliability.note_example(test.sprites[sprite][0], [each for each in named if each.variable == sprite])
        views.sort(key=Counter(trial.view for trial in evidence if trial.wrong).__getitem__)
    return LegendTest(
        readings=len(trials), errors=_errors(trials), batch=chosen, views=tuple(views), rejected=tuple(rejected)
    )


@contextmanager
def _billed(meter: Meter) -> Iterator[None]:
    """Note what was paid on whatever ends the test early, since no result will show it."""
    before = meter.total
    try:
        yield
    except BaseException as error:
        if (spent := meter.total.minus(before)).paid_calls:
            error.add_note(f"the legend test took {spent.bill()}")
        raise


class _Test:
    def __init__(self, operator: RevealOperator, legend: Legend, readings: int, rng: np.random.Generator) -> None:
        self.operator, self.legend, self.rng = operator, legend, rng
        by_rank = zip_longest(*(label.examples for label in legend.labels))
        sprites = [(label, sprite) for rank in by_rank for label, sprite in enumerate(rank) if sprite is not None]
        self.sprites = sprites[: max(MAX_SPRITES, len(legend))]
        self.crops = [(label, Crop(sprite, view)) for view in sorted(operator.views) for label, sprite in self.sprites]
        self.readings = max(min(readings, len(self.crops)) if operator.deterministic else readings, len(self.sprites))
        self.singles: list[_Trial] = []

    @cached_property
    def log(self) -> TrialLog:
        return self.operator.trial_log(self.crops, self.legend)

    def largest_batch(self, batch: int) -> tuple[int, list[_Trial], list[int]]:
        """The size, its trials, and the larger sizes that failed. Each size is half the one before."""
        if batch == 1 or self.operator.deterministic or _errors(self.singles):
            self.read_singly(self.readings)
            self._require_readable()
        if self.operator.deterministic:
            return batch, self.singles, []
        rejected: list[int] = []
        while batch > 1:
            if trials := self._read_sheets(batch):
                return batch, trials, rejected
            rejected.append(batch)
            batch = (batch + 1) // 2
        return 1, self.singles, rejected

    def read_singly(self, readings: int) -> None:
        """Go on until there are this many, view after view."""
        while (done := len(self.singles)) < readings:
            if done >= ROUND and _errors(self.singles) > HOPELESS * done:
                return
            self.singles += self._read([at % len(self.crops) for at in range(done, min(done + ROUND, readings))], 1)

    def recheck(self, earlier: Sequence[_Trial]) -> list[_Trial]:
        """After a replayed test, new trials of the labels that are misread now. Raises if the model has got worse."""
        if self.operator.traits.deterministic:
            return []
        slips = [self._trial(at, answer) for at, answer in self.log.recheck()]
        for label in sorted({trial.truth for trial in slips}):
            now, before = ([trial for trial in trials if trial.truth == label] for trials in (slips, earlier))
            if 2 * _errors(now) > len(now) and _luck(now, before) < CHANCE:
                raise PitwiError(
                    f"the reader failed the legend test: it now misreads {self.legend.names[label]}, which it read "
                    "before; try again later, or if another model has taken over its name, delete the cache"
                )
        return slips

    def _read_sheets(self, batch: int) -> list[_Trial] | None:
        """`None` if they are read worse than single crops. Errors that single crops share are not the sheet's fault."""
        count, step = (math.ceil(wanted / batch) * batch for wanted in (self.readings, ROUND))
        shuffle = np.random.default_rng(batch).permutation  # The same sheets for every seed, so that they are cached.
        order = [at for _ in range(0, count, len(self.crops)) for at in shuffle(len(self.crops)).tolist()][:count]
        trials: list[_Trial] = []
        while len(trials) < count:
            trials += self._read(order[len(trials) : len(trials) + step], batch)
            if _errors(trials):
                self.read_singly(self.readings)
                self._require_readable()
                if _luck(trials, self.singles) < CHANCE:
                    return None
        if _errors(trials) and not _errors(self.singles):
            self.read_singly(2 * self.readings)  # A rare error may have escaped them.
        return None if _errors(trials) and not _errors(self.singles) else trials

    def _read(self, order: Sequence[int], batch: int) -> list[_Trial]:
        """A call that gave no answer at all is made once more: a stray bad reply says nothing about eyesight."""
        answers = self._ask(order, batch)
        for call in (slice(first, first + batch) for first in range(0, len(order), batch)):
            if all(answer is None for answer in answers[call]):
                answers[call] = self._ask(order[call], batch)
        return list(map(self._trial, order, answers))

    def _ask(self, order: Sequence[int], batch: int) -> list[Answer]:
        self.operator.book(len(order), self.legend, batch)
        replies = self.log.read([tuple(order[first : first + batch]) for first in range(0, len(order), batch)])
        crops, answers = [self.crops[at][1] for at in order], [answer for reply in replies for answer in reply]
        return self.operator.add_misreads(crops, answers, self.legend, self.rng)

    def _trial(self, at: int, answer: Answer) -> _Trial:
        truth, crop = self.crops[at]
        return _Trial(truth, crop.view, reading_of(at % len(self.sprites), answer))

    def _require_readable(self) -> None:
        """Further looks cannot outvote errors if most readings are wrong, or one label mostly passes for another."""
        trials, names = self.singles, (*self.legend.names, "nothing")
        votes: dict[int, Counter[int]] = {label: Counter() for label, _ in self.sprites}
        for trial in trials:
            votes[trial.truth][trial.read] += 1
        lost = {}
        for label, read in votes.items():
            rival, times = read.most_common(1)[0]
            if rival != label and (2 * times > read.total() or not read[label]):
                lost[label] = rival
        clean_view = {trial.view for trial in trials} - {trial.view for trial in trials if trial.wrong}
        if 2 * _errors(trials) <= len(trials) and (not lost or clean_view):
            return
        confusions = ", ".join(f"{names[label]} as {names[rival]}" for label, rival in list(lost.items())[:4])
        reply = self.operator.model.last_bad_reply if any(trial.read == UNKNOWN for trial in trials) else ""
        raise PitwiError(
            f"the reader failed the legend test: it misread {_errors(trials)} of {len(trials)} single sprites"
            + (f", such as {confusions}" if confusions else "")
            + (f" (last bad reply: {reply})" if reply else "")
            + "; try a stronger model, or other label descriptions, reader.prompt, reader.size or reader.examples"
        )


def _errors(trials: Sequence[_Trial]) -> int:
    return sum(trial.wrong for trial in trials)


def _luck(suspect: Sequence[_Trial], others: Sequence[_Trial]) -> float:
    """The chance that as many of all errors fall on the suspect trials, if they are no worse (Fisher's exact test)."""
    errors = _errors(suspect) + _errors(others)
    ways = (
        math.comb(len(suspect), here) * math.comb(len(others), errors - here)
        for here in range(_errors(suspect), errors + 1)
    )
    return sum(ways) / math.comb(len(suspect) + len(others), errors)
