"""Run Fast Downward, as a program of its own, under a time limit."""

import subprocess
import sys
import time
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from pydantic import Field

from pitwi.errors import PitwiError
from pitwi.settings import Settings

SEARCHES = {
    # The first search of LAMA (Richter and Westphal), which takes any plan.
    "satisficing": (
        "let(hlm,eval_modify_costs(landmark_sum(lm_reasonable_orders_hps(lm_rhw())),cost_type=one),"
        "let(hff,eval_modify_costs(ff(),cost_type=one),"
        "lazy_greedy([hff,hlm],preferred=[hff,hlm],cost_type=one,reopen_closed=false,max_time={seconds})))",
        "lazy_greedy([ff()],preferred=[ff()],max_time={seconds})",
    ),
    # Pattern databases refuse conditional effects and the axioms that disjunctive or quantified conditions become.
    "optimal": ("astar(cpdbs(systematic(2)),max_time={seconds})", "astar(blind(),max_time={seconds})"),
}
"""The searches of each engine. The next is tried if one does not support the problem."""
PORTFOLIO = (("satisficing", 0.3), ("optimal", 10), ("satisficing", None))  # seconds of CPU for each search
UNSOLVABLE, INCOMPLETE, OUT_OF_MEMORY, OUT_OF_TIME, UNSUPPORTED = (
    (10, 11),
    12,
    (20, 22, 24, -9),
    23,
    34,
)  # exit statuses


class PlannerSettings(Settings):
    """The keys `controller.*` of a domain file with PDDL rules."""

    engine: Literal["satisficing", "optimal"] = "satisficing"
    """`optimal` gives a shortest plan or, with action costs, a cheapest one. It takes far longer on large problems."""
    time_limit: float = Field(60.0, gt=0, le=1e6)
    """The seconds on the clock that one search may take."""


class Outcome(NamedTuple):
    plan: tuple[str, ...] | None
    gave_up: str = ""
    """Why the search ended without an answer. If it is empty and there is no plan, then none exists."""
    impatient: bool = False
    """It gave up before the time limit, as it was told to."""


@lru_cache(maxsize=256)
def find_plan(domain: str, problem: str, settings: PlannerSettings, patience: float | None = None) -> Outcome:
    """Plan for the texts of a domain and a problem.

    Args:
        patience: the seconds of CPU after which the search gives up, if that is before the time limit.
    """
    deadline = time.monotonic() + settings.time_limit
    with TemporaryDirectory(prefix="pitwi-") as name:
        folder = Path(name)
        (folder / "domain.pddl").write_text(domain, encoding="utf-8")
        (folder / "problem.pddl").write_text(problem, encoding="utf-8")

        def run(*command: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
            left = deadline - time.monotonic()
            return subprocess.run(command, cwd=folder, input=given, capture_output=True, timeout=left, check=False)

        try:
            done = run(sys.executable, "-m", "fast_downward.translate", "domain.pddl", "problem.pddl")
            for search in () if done.returncode else SEARCHES[settings.engine]:
                option = search.format(seconds=patience or "infinity")
                done = run(_executable(), "--search", option, given=(folder / "output.sas").read_bytes())
                if done.returncode != UNSUPPORTED:
                    break
        except subprocess.TimeoutExpired:
            return Outcome(None, f"the planner ran out of time after {settings.time_limit:g} s (controller.time_limit)")
        if not done.returncode:
            lines = (folder / "sas_plan").read_text().splitlines()
            return Outcome(tuple(line.replace(" )", ")") for line in lines if line.startswith("(")))
    if patience and done.returncode in (INCOMPLETE, OUT_OF_TIME):
        return Outcome(None, "the planner gave up early", impatient=True)
    if done.returncode in (*UNSOLVABLE, INCOMPLETE):  # Without a limit, our searches end only when all is searched.
        return Outcome(None)
    if done.returncode in OUT_OF_MEMORY:
        return Outcome(None, "the planner ran out of memory")
    last_words = " ".join((done.stderr or done.stdout).decode(errors="replace").split())[-300:]
    raise PitwiError(f"Fast Downward failed with status {done.returncode}: {last_words}")


def find_any_plan(domain: str, problem: str, settings: PlannerSettings) -> Outcome:
    """Search greedily for a moment, then by A*, which a puzzle's dead ends do not trap, and then greedily at length."""
    for engine, patience in PORTFOLIO:
        outcome = find_plan(domain, problem, settings.model_copy(update={"engine": engine}), patience)
        if not outcome.impatient:
            break
    return outcome


def _executable() -> str:
    """The search program. Importing its package would import unified-planning, which takes over a second."""
    spec = find_spec("up_fast_downward")
    assert spec is not None and spec.origin is not None
    return str(Path(spec.origin).parent / "downward" / "builds" / "release" / "bin" / "downward")
