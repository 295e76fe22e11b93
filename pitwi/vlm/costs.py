"""Reveals, calls and tokens, by what they were spent on."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Cost(NamedTuple):
    """Nominal tokens are priced as in the paper. Billed tokens are what a server reported."""

    reveals: int = 0
    calls: int = 0
    """Requests before any cache."""
    paid_calls: int = 0
    """Requests that a server may have billed. One that it turned away, as by a rate limit, is not among them."""
    nominal_input: int = 0
    nominal_output: int = 0
    reported_input: int = 0
    reported_output: int = 0
    unreported_calls: int = 0
    """Paid calls that came back without usage."""
    bad_replies: int = 0
    """Replies, or patterns within them, that could not be used."""
    unreported_estimate: int = 0
    """Our estimate of the tokens of the calls without usage. It serves the cap alone and is never shown as billed."""
    cached_input: int = 0
    """The part of `reported_input` that the provider served from its prompt cache, at a lower price."""

    def minus(self, other: "Cost") -> "Cost":
        return Cost._make(map(int.__sub__, self, other))

    def bill(self) -> str:
        """The paid calls and billed tokens, for a message."""
        tokens = "unknown" if self.billed_tokens is None else f"{self.billed_tokens:,}"
        cached = f" ({self.cached_input:,} cached)" if self.cached_input else ""
        return f"{self.paid_calls:,} paid call{'s' * (self.paid_calls != 1)}, billed tokens {tokens}{cached}"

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

    @property
    def total(self) -> Cost:
        return self.perception.plus(self.proposal).plus(self.legend_test)


class Costed:
    """An answer with its costs."""

    costs: Costs

    @property
    def reveals(self) -> int:
        return self.costs.perception.reveals

    @property
    def calls(self) -> int:
        return self.costs.perception.calls


class Meter:
    """Adds up costs under the current purpose. Threads may share it."""

    def __init__(self) -> None:
        self._total = Cost()
        self._open = Costs()._asdict()
        self._purpose = "perception"
        self._unsummed: deque[Cost] = deque()  # Summed when somebody asks, since every reveal adds.
        self._lock = threading.RLock()

    def add(self, cost: Cost) -> None:
        self._unsummed.append(cost)

    @property
    def total(self) -> Cost:
        """All that was ever added, which caps are measured against."""
        self._sum()
        return self._total

    @total.setter
    def total(self, cost: Cost) -> None:
        self._sum()
        self._total = cost

    @contextmanager
    def purpose(self, name: str) -> Iterator[None]:
        """Book what is added meanwhile under this field of `Costs`."""
        self._sum()
        before, self._purpose = self._purpose, name
        try:
            yield
        finally:
            self._sum()
            self._purpose = before

    def take(self) -> Costs:
        """The costs since the last `take`."""
        with self._lock:
            self._sum()
            taken, self._open = Costs(**self._open), Costs()._asdict()
        return taken

    def _sum(self) -> None:
        with self._lock:
            if costs := [self._unsummed.popleft() for _ in range(len(self._unsummed))]:
                added = Cost._make(map(sum, zip(*costs, strict=True)))
                self._total = self._total.plus(added)
                self._open[self._purpose] = self._open[self._purpose].plus(added)
