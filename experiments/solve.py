"""`pitwi solve`: plan from users' pictures."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitwi.errors import CapReached, ModelError, PitwiError
from pitwi.experiments.picture_flags import add_picture_flags, hints, make_agent, worlds

if TYPE_CHECKING:
    from pitwi.agent.agent import Agent, Result


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        prog="pitwi solve",
        description="Plan from pictures. Exits with 0 if each has a plan or surely none, and 1 if any is unreadable.",
    )
    add_picture_flags(parser)
    parser.add_argument("--library", type=Path, metavar="FILE", help="a pattern library to start from and to update")
    parser.add_argument("--draw", type=Path, metavar="FILE", help="draw the plan and the revealed cells here")
    flags = parser.parse_intermixed_args(argv)
    pictures = worlds(flags)
    failed = False
    with _agent(flags, len(pictures)) as agent:
        for picture, drawing in zip(pictures, _drawings(flags, len(pictures), agent), strict=True):
            name = picture if isinstance(picture, str) else ", ".join(picture)
            result, answer = _solve(agent, picture, flags)
            failed |= answer["status"] == "unreadable"
            try:
                _print(answer, name, flags.json, named=len(pictures) > 1)
            finally:  # Even a closed pipe loses nothing that was learned.
                if result and flags.library:
                    agent.save(flags.library)
            if result and drawing:
                from pitwi.agent.drawing import draw_result

                draw_result(result, agent.domain).save(drawing)
            del result  # It holds the picture, which may be large.
    return int(failed)


@contextmanager
def _agent(flags: Namespace, pictures: int) -> Iterator[Agent]:
    """The agent, with sole use of the library file so that two commands cannot undo each other's learning."""
    if not flags.library:
        yield make_agent(flags, learn=pictures > 1)  # Looks taken to learn would be wasted on one picture.
        return
    from filelock import FileLock, Timeout

    from pitwi.protocols import Library

    flags.library = path = flags.library.resolve()
    if path.is_dir():
        raise PitwiError(f"--library {path} is a folder: give a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"pitwi: waiting for another command that uses {path}", file=sys.stderr)
        lock.acquire()
    try:
        agent = make_agent(flags, library=path if path.exists() and path.stat().st_size else None)
        if type(agent.library) is Library:
            raise PitwiError(f"--library: {agent.settings.method} learns no patterns in the domain {agent.domain.name}")
        yield agent
    finally:
        lock.release()


def _drawings(flags: Namespace, count: int, agent: Agent) -> list[Path | None]:
    """Where each picture's drawing goes: FILE, or with several pictures FILE-1, FILE-2 and so on."""
    if not (path := flags.draw):
        return [None] * count
    from PIL import Image

    from pitwi.perception.pictures import FORMATS

    if Image.registered_extensions().get(path.suffix.lower()) not in FORMATS or path.is_dir():
        raise PitwiError(f"--draw {path}: expected a file name that ends in .png or .jpg")
    paths = [path.with_stem(f"{path.stem}-{number + 1}") for number in range(count)] if count > 1 else [path]
    inputs = [Path(name) for name in (*flags.images, flags.library, *getattr(agent.domain, "files", ())) if name]
    taken = {_identity(each) for each in inputs}
    for target in paths:
        if _identity(target) in taken:
            raise PitwiError(f"--draw would overwrite {target}, which is an input: give another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    return list(paths)


def _identity(path: Path) -> object:
    """The same for all names of one file."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def _solve(agent: Agent, picture: str | list[str], flags: Namespace) -> tuple[Result | None, dict[str, Any]]:
    """One picture's answer. A picture that cannot be used is an answer too, so that the others still get theirs."""
    try:
        result = agent.solve(picture, **hints(flags))
    except (ModelError, CapReached):
        raise
    except PitwiError as error:
        return None, {"status": "unreadable", "plan": None, "reveals": 0, "calls": 0, "reason": str(error)}
    answer = _answer(result)
    if result.reason.startswith("cannot read the cell") and not agent.uses_model:
        answer["reason"] += "; for other sprites than the domain's, `pitwi legend` starts a domain file"
    return result, answer


def _answer(result: Result) -> dict[str, Any]:
    cost, task = result.costs.perception, result.scene.task
    everything = cost.plus(result.costs.proposal).plus(result.costs.legend_test)
    return {
        "status": result.status,
        "plan": result.plan,
        "reveals": result.reveals,
        "calls": result.calls,
        "reason": result.reason,
        "risk": result.risk,
        "grid": list(task.shape),
        "nominal_tokens": cost.nominal_tokens,
        "paid_calls": everything.paid_calls,
        "billed_tokens": everything.billed_tokens,
    }


def _print(answer: dict[str, Any], name: str, as_json: bool, named: bool) -> None:
    prefix = f"{name}: " if named else ""
    if answer["status"] == "unreadable":
        print(f"pitwi: {'' if name in answer['reason'] else f'{name}: '}{answer['reason']}", file=sys.stderr)
    if as_json:
        print(json.dumps({"image": name, **answer}), flush=True)
    elif "grid" in answer:
        print(f"{prefix}{_headline(answer)}\n{prefix}{_cost(answer)}", flush=True)


def _headline(answer: dict[str, Any]) -> str:
    if answer["status"] == "solved":
        return f"solved in {_count(len(answer['plan']), 'step')}: {' '.join(answer['plan']) or 'nothing to do'}"
    return f"no_plan: {answer['reason']}" if answer["status"] == "no_plan" else "unreadable"


def _cost(answer: dict[str, Any]) -> str:
    rows, columns = answer["grid"]
    text = (
        f"cost: {_count(answer['reveals'], 'reveal')} of {rows}x{columns} cells in {_count(answer['calls'], 'call')}, "
        f"{answer['nominal_tokens']:,} nominal tokens"
    )
    if answer["paid_calls"]:
        billed = "unknown" if answer["billed_tokens"] is None else f"{answer['billed_tokens']:,}"
        text += f"; in all {_count(answer['paid_calls'], 'paid call')}, billed tokens {billed}"
    return text


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
