"""`pitwi check`: name the first wrong step of a plan, and repair it."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from pitwi.errors import PitwiError
from pitwi.experiments.picture_flags import add_picture_flags, hints, make_agent, worlds
from pitwi.validation.plan_text import MAX_CHARACTERS

if TYPE_CHECKING:
    from pitwi.referee import PlanReport


def main(argv: list[str]) -> int:
    parser = ArgumentParser(prog="pitwi check", description="Name the first wrong step of a plan, and repair it.")
    add_picture_flags(parser)
    parser.add_argument("--plan", required=True, metavar="FILE", help="the plan as typed, or - for standard input")
    flags = parser.parse_args(argv)
    if len(pictured := worlds(flags)) > 1:
        raise PitwiError("a plan is checked against one picture, or with --faces against a cube's six")
    plan = _read(flags.plan)
    report = make_agent(flags).check(pictured[0], plan, **hints(flags))
    print(json.dumps(report.as_json()) if flags.json else _in_words(report))
    return int(report.status == "unreadable")


def _read(name: str) -> str:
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
    count = len(report.plan)
    lines = [report.reason or f"the plan is legal and reaches the goal in {count} step{'s' * (count != 1)}"]
    if report.repair is not None and report.reason:
        lines.append(f"repair from step {report.first_wrong_step or count + 1}: {' '.join(report.repair) or '(stop)'}")
    return "\n".join(lines)
