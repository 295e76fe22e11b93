"""Reveals, calls and tokens, by what they were spent on."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Cost(NamedTuple):
    """Nominal tokens are priced as in the paper. Billed tokens are what a server reported."""

    reveals: int = 0
    calls: int = 0
    """Requests before any cache."""
    paid_calls: int = 0
    """Requests that reached a server."""
    nominal_input: int = 0
    nominal_output: int = 0
    reported_input: int = 0
    reported_output: int = 0
    unreported_calls: int = 0
    """Paid calls that came back without usage."""
    bad_replies: int = 0
    """Replies, or patterns within them, that could not be used."""

    def plus(self, other: "Cost") -> "Cost":
        return Cost._make(map(int.__add__, self, other))

    @property
    def nominal_tokens(self) -> int:
        return self.nominal_input + self.nominal_output

    @property
    def billed_tokens(self) -> int | None:
        """`None` if any call's usage is missing: the total is then unknown."""
        return None if self.unreported_calls else self.reported_input + self.reported_output


class Costs(NamedTuple):
    """A cost for each purpose. The legend test stands apart from the episodes."""

    perception: Cost = Cost()
    proposal: Cost = Cost()
    legend_test: Cost = Cost()


class Meter:
    """Adds up costs under the current purpose. Threads may share it."""

    def __init__(self) -> None:
        self.total = Cost()
        """All that was ever added, which caps are measured against."""
        self._open = Costs()._asdict()
        self._purpose = "perception"
        self._lock = threading.Lock()

    def add(self, cost: Cost) -> None:
        with self._lock:
            self.total = self.total.plus(cost)
            self._open[self._purpose] = self._open[self._purpose].plus(cost)

    @contextmanager
    def purpose(self, name: str) -> Iterator[None]:
        """Book what is added meanwhile under this field of `Costs`."""
        before, self._purpose = self._purpose, name
        try:
            yield
        finally:
            self._purpose = before

    def take(self) -> Costs:
        """The costs since the last `take`."""
        with self._lock:
            taken, self._open = Costs(**self._open), Costs()._asdict()
        return taken
