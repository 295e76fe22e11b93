"""What `pitwi solve` and `pitwi check` both say of an answer: its bill, and the doubt that is left."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pitwi.agent.agent import Agent
    from pitwi.vlm.costs import Costs

MAX_NAMED = 8  # doubtful variables in a line of text; the JSON has them all


def bill(costs: Costs) -> dict[str, Any]:
    """Give the JSON keys of an answer's costs. What was paid includes the legend test."""
    read, test, total = costs.perception, costs.legend_test, costs.total
    return {
        "reveals": read.reveals,
        "calls": read.calls,
        "nominal_tokens": read.nominal_tokens,
        "paid_calls": total.paid_calls,
        "billed_tokens": total.billed_tokens,
        "cached_tokens": total.cached_input,
        "legend_test": {"calls": test.calls, "paid_calls": test.paid_calls, "billed_tokens": test.billed_tokens},
    }


def paid(costs: Costs) -> str:
    """Put what was paid into words."""
    test = costs.legend_test.paid_calls
    return costs.total.bill() + (f"; the legend test took {test:,} of those calls" if test else "")


@contextmanager
def billing(agent: Agent) -> Iterator[None]:
    """Have an error or Ctrl-C say what was paid since the last answer. The legend test's errors say so themselves."""
    try:
        yield
    except BaseException as error:
        costs = agent.model.meter.take()
        if costs.total.paid_calls and (agent.legend_test or not costs.legend_test.paid_calls):
            error.add_note(f"cost: {paid(costs)}")
        raise


def doubt(names: Sequence[str]) -> list[str]:
    """Give the line that names the doubtful variables, if there are any."""
    more = [f"and {len(names) - MAX_NAMED:,} more"] if len(names) > MAX_NAMED else []
    return [f"in doubt: {'; '.join([*names[:MAX_NAMED], *more])}"] if names else []


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
