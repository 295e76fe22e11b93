"""`pitwi check`: name the first wrong step of a plan, and repair it."""

from __future__ import annotations

import json
import os
import sys
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from pitwi.errors import PitwiError
from pitwi.experiments.answers import bill, billing, count, doubt, paid
from pitwi.experiments.picture_flags import (
    add_picture_flags,
    agent_settings,
    hints,
    is_baseline,
    make_agent,
    save_problem,
    worlds,
)
from pitwi.validation.plan_text import MAX_CHARACTERS

if TYPE_CHECKING:
    from pitwi.referee import PlanReport


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        prog="pitwi check",
        description="Name the first wrong step of a plan, and repair it. "
        "Exits with 0 for any sure verdict, good or bad, and 1 if it is uncertain or the picture unreadable.",
    )
    add_picture_flags(parser)
    parser.add_argument("--plan", required=True, metavar="FILE", help="the plan as typed, or - for standard input")
    flags = parser.parse_args(argv)
    if len(pictured := worlds(flags)) > 1:
        raise PitwiError("a plan is checked against one picture, or with --faces against a cube's six")
    if is_baseline(settings := agent_settings(flags)):
        raise PitwiError(f"a plan is checked by reading cells, which the method {settings['method']} does not do")
    plan = _read(flags.plan)
    with billing(agent := make_agent(flags, settings)):
        report = agent.check(pictured[0], plan, **hints(flags))
    print(json.dumps(report.as_json() | bill(report.costs)) if flags.json else _in_words(report))
    if report.costs.total.paid_calls and not flags.json:
        print(f"cost: {paid(report.costs)}")
    save_problem(flags, report.problem)
    return int(report.status != "checked")


def _read(name: str) -> str:
    if name != "-" and not os.path.exists(name):  # noqa: PTH110  Path.exists raises for a text too long to be a name.
        raise PitwiError(f"there is no file {name!r:.80}: --plan takes a file, or - to read the steps from a pipe")
    most = 4 * MAX_CHARACTERS
    with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
        data = file.read(most + 1)
    if len(data) > most:
        raise PitwiError(f"{name} is longer than {MAX_CHARACTERS:,} characters")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise PitwiError(f"{name} is not Unicode text: save it as UTF-8") from None


def _in_words(report: PlanReport) -> str:
    if report.status == "unreadable":
        return f"unreadable: {report.reason}"
    length = len(report.plan)
    lines = [report.reason or f"the plan is legal and reaches the goal in {count(length, 'step')}"]
    if report.repair is not None and report.reason:
        lines.append(f"repair from step {report.first_wrong_step or length + 1}: {' '.join(report.repair) or '(stop)'}")
    if report.status == "uncertain":
        lines[0] = f"uncertain (risk {report.risk:.2g}), most likely: {lines[0]}"
    return "\n".join([*lines, *doubt(report.doubtful), *report.notes])
