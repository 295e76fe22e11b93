"""Compile a hot loop once that pays."""

from collections.abc import Callable
from functools import wraps
from time import process_time
from typing import Any, TypeVar, cast, overload

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

PATIENCE = 0.3  # seconds: about what it costs to import numba and load a cached function
LARGE = 200_000  # elements of a first argument, with which one call in Python would cost more than that


@overload
def hot(function: F) -> F: ...
@overload
def hot(*, eager: bool) -> Callable[[F], F]: ...
def hot(function: F | None = None, *, eager: bool = False) -> Any:
    """Run a function as Python until that has cost more than numba's start-up, and compiled from then on.

    One small picture is thus solved without numba, and a long run pays for it once. The results are the same.
    With `eager`, it is compiled at the first call.
    """
    if function is None:
        return lambda later: hot(later, eager=eager)  # type: ignore[call-overload]
    spent = PATIENCE if eager else 0.0
    compiled = None

    @wraps(function)
    def run(*arguments: Any) -> Any:
        nonlocal spent, compiled
        if spent < PATIENCE and not (isinstance(arguments[0], np.ndarray) and arguments[0].size > LARGE):
            began = process_time()
            result = function(*arguments)
            spent += process_time() - began
            return result
        if compiled is None:
            compiled = _compile(function)
        return compiled(*arguments)

    return cast(F, run)


def _compile(function: Callable[..., Any]) -> Callable[..., Any]:
    from numba import njit

    try:
        return njit(cache=True)(function)
    except RuntimeError:  # Neither the install nor the home folder is writable, so each process compiles anew.
        return njit(function)
