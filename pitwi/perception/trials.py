"""The legend test's calls, kept as they are paid for, so that a later test replays them and rechecks a few."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from pydantic import Field

from pitwi.perception.answers import Answer, Guess, label_of
from pitwi.perception.cache import Ask
from pitwi.perception.store import Stored
from pitwi.protocols import Crop

MAX_RECHECKS = 24  # calls to learn whether a model has recovered: enough if it got 15% of its calls wrong
SLOW_RECHECKS = 4  # calls of each test towards the same, where the errors were too rare to tell at once
RECOVERY_CHANCE = 0.02  # of taking a lucky streak for a recovery, which costs only the test again
FOLLOW_UPS = 5  # further calls on a label that a recheck misread, which tell a slip from a change

Sheet = tuple[int, ...]
"""The crops of one call, as indices into the test's crops."""


class Call(NamedTuple):
    sheet: Sheet
    answers: tuple[int | Guess | None, ...]


class TrialRecord(Stored):
    """Every call of the tests of one reader and model on one legend, as it was answered."""

    calls: list[Call] = Field(default_factory=list)
    streak: int = Field(0, ge=0)
    """How many of the misread calls have since been asked again and read right, in a row."""

    def fits(self, crops: int, labels: int) -> bool:
        """Whether it can be the record of a test with this many crops and labels."""
        return all(
            0 < len(sheet) == len(answers)
            and all(0 <= at < crops for at in sheet)
            and all(answer is None or 0 <= label_of(answer) < labels for answer in answers)
            for sheet, answers in self.calls
        )


class TrialLog:
    """Serves one legend test from a record. Each recorded call serves once, so the readings are independent.

    Args:
        crops: the test's crops, each with its true label.
        save: writes the record after each change.
        migrate: the labels that an older cache holds for a call on these crops, if any.
    """

    def __init__(
        self,
        crops: Sequence[tuple[int, Crop]],
        ask: Ask,
        record: TrialRecord,
        save: Callable[[], None] = lambda: None,
        migrate: Callable[[Sequence[Crop]], Sequence[int]] = lambda crops: (),
    ) -> None:
        self._crops, self._ask, self._record, self._save, self._migrate = crops, ask, record, save, migrate
        self._unused: defaultdict[Sheet, deque[Call]] = defaultdict(deque)
        self._paid = False
        self._drop_if_recovered()
        for call in record.calls:
            self._unused[call.sheet].append(call)

    def read(self, sheets: Sequence[Sheet]) -> list[Sequence[Answer]]:
        """The answers of a call on each sheet: a recorded one that has not served yet, or else a new one."""
        replies = {at: call.answers for at, sheet in enumerate(sheets) if (call := self._replay(sheet))}
        new = iter(self._pay([sheet for at, sheet in enumerate(sheets) if at not in replies], keep=True))
        return [replies[at] if at in replies else next(new) for at in range(len(sheets))]

    def recheck(self) -> list[tuple[int, Answer]]:
        """Ask again about each label, if no call has shown yet how the model reads now.

        Returns:
            The new answers by index of the crop, on the labels that are now misread.
        """
        if self._paid:
            return []
        flawless = sorted(
            dict.fromkeys(call.sheet for call in self._record.calls if not self._misread(*call)), key=len, reverse=True
        )
        showing = defaultdict(list)
        for sheet in flawless:
            for label in {self._crops[at][0] for at in sheet}:
                showing[label].append(sheet)
        sheets = list(dict.fromkeys(found[0] for found in showing.values()))
        replies = self._pay(sheets)
        suspects = {label for call in zip(sheets, replies, strict=True) for label in self._misread(*call)}
        more = [sheet for label in sorted(suspects) for sheet in islice(cycle(showing[label]), 1, 1 + FOLLOW_UPS)]
        return [
            (at, answer)
            for sheet, reply in zip(sheets + more, replies + self._pay(more), strict=True)
            for at, answer in zip(sheet, reply, strict=True)
            if self._crops[at][0] in suspects
        ]

    def _drop_if_recovered(self) -> None:
        """Ask the misread calls again. If too many are right for luck, drop every call of their kinds."""
        wrong = [call.sheet for call in self._record.calls if self._misread(*call)]
        if not wrong:
            return
        kinds = set(map(self._kind, wrong))
        kept = [call for call in self._record.calls if self._kind(call.sheet) not in kinds]
        rate = len(wrong) / (len(self._record.calls) - len(kept) + 1)
        needed = math.ceil(math.log(RECOVERY_CHANCE) / math.log(1 - rate))
        record = self._record
        for _ in range(needed if needed <= MAX_RECHECKS else SLOW_RECHECKS):
            sheet = wrong[record.streak % len(wrong)]
            record.streak = 0 if self._misread(sheet, self._pay([sheet])[0]) else record.streak + 1
            if record.streak >= needed:
                record.calls, record.streak = kept, 0
            self._save()
            if not record.streak:
                return

    def _kind(self, sheet: Sheet) -> tuple[int, int | None]:
        """Calls of one kind share an error rate: the sheets of one size, or the single crops of one label."""
        return len(sheet), self._crops[sheet[0]][0] if len(sheet) == 1 else None

    def _misread(self, sheet: Sheet, answers: Sequence[Answer]) -> set[int]:
        truths = [self._crops[at][0] for at in sheet]
        return {truth for truth, answer in zip(truths, answers, strict=True) if label_of(answer) != truth}

    def _replay(self, sheet: Sheet) -> Call | None:
        if sheet not in self._unused and len(labels := self._migrate(self._shown(sheet))) == len(sheet):
            self._record.calls.append(call := Call(sheet, tuple(labels)))
            self._unused[sheet].append(call)
        return self._unused[sheet].popleft() if self._unused[sheet] else None

    def _pay(self, sheets: Sequence[Sheet], keep: bool = False) -> list[Sequence[Answer]]:
        replies: list[Sequence[Answer]] = [()] * len(sheets)

        def done(at: int, answers: Sequence[Answer]) -> None:
            replies[at] = answers
            plain = tuple(answer for answer in answers if not isinstance(answer, np.ndarray))
            self._paid |= keep
            if keep and len(plain) == len(answers):
                self._record.calls.append(Call(sheets[at], plain))
                self._save()

        self._ask([self._shown(sheet) for sheet in sheets], done)
        return replies

    def _shown(self, sheet: Sheet) -> list[Crop]:
        return [self._crops[at][1] for at in sheet]
