"""Work that is repeated in a thread while other work goes on."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def repeating(work: Callable[[], None], interval: float) -> Iterator[None]:
    """Do the work every so many seconds until the block ends, and wait for a round that is under way."""

    def repeat() -> None:
        while not over.wait(interval):
            work()

    over, thread = threading.Event(), threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
