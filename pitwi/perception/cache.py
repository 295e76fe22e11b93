"""A reader's answers on crops, reused only while independent calls confirm them."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeGuard

import numpy as np
from pydantic import Field

from pitwi.perception.answers import Answer, Guess, label_of
from pitwi.perception.store import Store, Stored, digest
from pitwi.protocols import Crop

MIN_LEAD = 2  # calls by which a label must lead before it serves again, so that one misread is never copied
MIN_HELD = 600.0  # seconds for which a reading must have held to go without a recheck: longer than a bad spell


class Ask(Protocol):
    def __call__(self, sheets: Sequence[Sequence[Crop]], done: Callable[[int, Sequence[Answer]], None]) -> None:
        """Pay for a call on each sheet. `done` gets each one's index and answers as they come, one at a time."""


class _Votes(Stored):
    """What is stored of one crop."""

    by_view: dict[int, int | Guess] = Field(default_factory=dict)
    since: float = 0.0
    """When the first of these calls was made."""
    checked: float = 0.0
    """When the last one was."""

    def tally(self) -> tuple[list[int], int]:
        """The views that gave the leading label, and its lead over the next."""
        counts = Counter(map(label_of, self.by_view.values())).most_common(2)
        (label, most), (_, next_most), *_ = [*counts, (None, 0), (None, 0)]
        return [view for view, answer in self.by_view.items() if label_of(answer) == label], most - next_most


class _Distrust(Stored):
    at: float = 0.0
    """When the model last overturned a confirmed reading. All that it said before is rechecked."""


@dataclass(eq=False)
class _Entry:
    key: str
    votes: _Votes
    due: bool = False
    """The votes do not serve until a new call has agreed with them."""
    contradicted: int | None = None
    """The confirmed label that a recheck has just contradicted."""
    pictures: int = 0
    last_picture: int = -1


class CropCache:
    """The readings of one reader, model, legend and batch size, all of which `setting` stands for.

    A label serves a cell's nth look only if it leads by n calls in different views, and by `MIN_LEAD`.
    A model can be wrong in every view for a while. So a reading is rechecked by a new call in the first, second,
    fourth, eighth... picture in which an agent needs it, unless it has held for longer than it has gone unchecked.
    """

    def __init__(self, store: Store, setting: str, labels: int, batch: int, ask: Ask) -> None:
        self._store, self._setting, self._labels, self._batch, self._ask = store, setting, labels, batch, ask
        self._entries: dict[str, _Entry] = {}
        self._distrust = store.get(setting, _Distrust) or _Distrust()

    def read(
        self, crops: Sequence[Crop], looks: Sequence[int], views: Sequence[int], picture: int
    ) -> list[tuple[Answer, bool]]:
        """Each crop's answer, and whether it was reused.

        Args:
            looks: how many looks each crop's cell has had before.
            views: the views in which to confirm a reading, the best first.
            picture: a number that changes with each picture.
        """
        entries = [self._entry(crop) for crop in crops]
        for entry in dict.fromkeys(entries):
            self._schedule_recheck(entry, picture)

        def served(at: int) -> Answer:
            agreeing, lead = entries[at].votes.tally()
            if entries[at].due or lead < max(MIN_LEAD, looks[at] + 1):
                return None
            return entries[at].votes.by_view[agreeing[looks[at]]]

        def pay(wanted: dict[int, int]) -> dict[int, Answer]:
            shown = [(entries[at], crops[at]._replace(view=view)) for at, view in wanted.items()]
            return dict(zip(wanted, self._pay(shown), strict=True))

        unseen = {
            (entries[at], crop.view): at
            for at, crop in enumerate(crops)
            if crop.view not in entries[at].votes.by_view and served(at) is None
        }
        paid = pay({at: view for (_, view), at in unseen.items()})
        waiting = [at for at in range(len(crops)) if at not in paid]
        while lacking := {entries[at]: at for at in waiting if served(at) is None}:
            wanted = {at: view for entry, at in lacking.items() if (view := _next_view(entry, views)) is not None}
            answered = {entries[at] for at, answer in pay(wanted).items() if _is_vote(answer)}
            waiting = [at for at in waiting if entries[at] in answered]
        answers = {at: answer for at in range(len(crops)) if (answer := served(at)) is not None}
        paid |= pay({at: crops[at].view for at in range(len(crops)) if at not in answers and at not in paid})
        return [(answers[at] if at in answers else paid[at], at not in paid) for at in range(len(crops))]

    def read_once(self, crops: Sequence[Crop]) -> list[tuple[Answer, bool]]:
        """`read` for a deterministic reader, whose answers need neither confirming nor rechecking."""
        slots = [(self._entry(crop), crop.view) for crop in crops]
        new = {(entry, view): at for at, (entry, view) in enumerate(slots) if view not in entry.votes.by_view}
        paid = dict(zip(new, self._pay([(entry, crops[at]) for (entry, _), at in new.items()]), strict=True))
        return [
            (paid[entry, view], new[entry, view] != at) if (entry, view) in paid else (entry.votes.by_view[view], True)
            for at, (entry, view) in enumerate(slots)
        ]

    def _entry(self, crop: Crop) -> _Entry:
        key = digest([self._setting, crop.pixels, *crop.others, *filter(None, [crop.question])])
        if key not in self._entries:
            votes = self._store.get(key, _Votes) or _Votes(by_view=dict(enumerate(self._store.get_v1(key))))
            votes.by_view = {view: vote for view, vote in votes.by_view.items() if 0 <= label_of(vote) < self._labels}
            self._entries[key] = _Entry(key, votes)
        return self._entries[key]

    def _schedule_recheck(self, entry: _Entry, picture: int) -> None:
        votes = entry.votes
        if entry.last_picture != picture:
            entry.pictures, entry.last_picture = entry.pictures + 1, picture
            has_held = votes.checked - votes.since >= max(MIN_HELD, time.time() - votes.checked)
            entry.due |= entry.pictures.bit_count() == 1 and not has_held
        entry.due |= votes.checked < self._distrust.at

    def _pay(self, shown: Sequence[tuple[_Entry, Crop]]) -> list[Answer]:
        answers: list[Answer] = [None] * len(shown)

        def done(sheet: int, reply: Sequence[Answer]) -> None:
            for at, answer in enumerate(reply, sheet * self._batch):
                answers[at] = answer
                if _is_vote(answer):
                    self._vote(shown[at][0], shown[at][1].view, answer)

        crops = [crop for _, crop in shown]
        self._ask([crops[first : first + self._batch] for first in range(0, len(crops), self._batch)], done)
        return answers

    def _vote(self, entry: _Entry, view: int, answer: int | Guess) -> None:
        votes, now = entry.votes, time.time()
        if entry.due and votes.by_view:
            agreeing, lead = votes.tally()
            if (label := label_of(votes.by_view[agreeing[0]])) != label_of(answer):
                entry.contradicted = label if lead >= MIN_LEAD else None
                votes.by_view, entry.pictures = {}, 1
        if not votes.by_view or votes.checked <= self._distrust.at:
            votes.since = now
        votes.by_view.setdefault(view, answer)
        votes.checked, entry.due = now, False
        if entry.contradicted is not None and votes.tally()[1] >= MIN_LEAD:
            if label_of(answer) != entry.contradicted:
                self._distrust = _Distrust(at=now)
                self._store.put(self._setting, self._distrust)
            entry.contradicted = None
        self._store.put(entry.key, votes)


def _is_vote(answer: Answer) -> TypeGuard[int | Guess]:
    return answer is not None and not isinstance(answer, np.ndarray)


def _next_view(entry: _Entry, views: Sequence[int]) -> int | None:
    """A view that has not voted, or for a recheck one that gave the leading label. `None` if no call would help."""
    unseen = [view for view in views if view not in entry.votes.by_view]
    return next(iter(unseen or (entry.votes.tally()[0] if entry.due else ())), None)
