"""What a running experiment says. It all goes to standard error, which leaves standard output to the results."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce

from pitwi.vlm.costs import Cost

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Put text on one line, without characters that a terminal would obey."""
    return _CONTROL.sub(" ", text)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def announce(estimates: Iterable[Cost | None]) -> None:
    """Say what a model is about to be asked, if anything."""
    if costs := [cost for cost in estimates if cost]:
        total = reduce(Cost.plus, costs)
        say(
            f"Estimate, before any cache or learning: {total.calls:,} model calls and {total.nominal_tokens:,} "
            "nominal tokens. model.max_calls and model.max_tokens cap each run."
        )


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to tell how many are done. Only a terminal shows the bar."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(printable(title), total=total)
        yield lambda done: bar.update(task, completed=done)
