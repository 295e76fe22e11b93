"""`pitwi solve`: plan from users' pictures."""

from __future__ import annotations

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitwi.errors import BadPicture, CapReached, ModelError, PitwiError
from pitwi.experiments.answers import bill, billing, count, doubt, paid
from pitwi.experiments.picture_flags import (
    add_picture_flags,
    agent_settings,
    hints,
    input_files,
    make_agent,
    save_problem,
    worlds,
)

if TYPE_CHECKING:
    from pitwi.agent.agent import Agent, Result
    from pitwi.vlm.costs import Costs


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        prog="pitwi solve",
        description="Plan from pictures. Exits with 0 if each has a plan or surely none, "
        "and 1 if any is uncertain, unreadable or timed out.",
    )
    add_picture_flags(parser)
    parser.add_argument("--library", type=Path, metavar="FILE", help="a pattern library to start from and to update")
    parser.add_argument("--draw", type=Path, metavar="FILE", help="draw the plan and the revealed cells here")
    flags = parser.parse_intermixed_args(argv)
    pictures = worlds(flags)
    failed = False
    with _agent(flags, len(pictures)) as agent, billing(agent):
        for picture, drawing in zip(pictures, _drawings(flags, len(pictures), agent), strict=True):
            name = picture if isinstance(picture, str) else ", ".join(picture)
            result, answer, costs = _solve(agent, picture, name, flags)
            failed |= answer["status"] not in ("solved", "no_plan")
            try:
                _print(answer | bill(costs), costs, name, flags.json, named=len(pictures) > 1)
            finally:  # Even a closed pipe loses nothing that was learned.
                if result and flags.library and agent.settings.learn:
                    agent.save(flags.library)
            if result:
                save_problem(flags, result.problem)
            if result and drawing:
                from pitwi.agent.drawing import draw_result
                from pitwi.experiments.drawings import save_drawing

                save_drawing(drawing, draw_result(result, agent.domain))
            del result  # It holds the picture, which may be large.
    return int(failed)


@contextmanager
def _agent(flags: Namespace, pictures: int) -> Iterator[Agent]:
    """Build the agent, with sole use of the library file so that two commands cannot undo each other's learning."""
    settings = agent_settings(flags)
    if flags.library and "library" in settings:
        raise PitwiError("--library and --set library both name a library: give one of them")
    if not flags.library:
        yield make_agent(flags, {"learn": pictures > 1} | settings)  # Looks taken to learn are wasted on one picture.
        return
    if settings.get("learn") is False:
        yield make_agent(flags, settings | {"library": flags.library})
        return
    from filelock import FileLock, Timeout

    from pitwi.protocols import Library
    from pitwi.support.storage import is_free

    flags.library = path = flags.library.resolve()
    if path.exists() and not path.is_file():
        raise PitwiError(f"--library {path} is a folder or a device: give a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and not os.access(path, os.W_OK):
        raise PitwiError(f"--library {path} is read-only: add --set learn=false to use it as it is")
    lock = FileLock(path.with_name(f".{path.name}.pitwi.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"pitwi: waiting for another command that uses {path}", file=sys.stderr)
        lock.acquire()
    try:
        agent = make_agent(flags, settings | {"library": None if is_free(path) else path})
        if type(agent.library) is Library:
            raise PitwiError(f"--library: {agent.settings.method} learns no patterns in the domain {agent.domain.name}")
        yield agent
    finally:
        lock.release()


def _drawings(flags: Namespace, pictures: int, agent: Agent) -> Sequence[Path | None]:
    if not flags.draw:
        return [None] * pictures
    from pitwi.experiments.drawings import drawing_paths

    if agent.domain.legend.asks:
        raise PitwiError(f"--draw needs a grid to draw on, and {agent.domain.name} has none")
    return drawing_paths(flags.draw, pictures, input_files(flags, agent))


def _solve(
    agent: Agent, picture: str | list[str], name: str, flags: Namespace
) -> tuple[Result | None, dict[str, Any], Costs]:
    """Answer one picture. One that cannot be used is an answer too, so that the others still get theirs."""
    try:
        result = agent.solve(picture, **hints(flags))
    except (ModelError, CapReached):
        raise
    except PitwiError as error:
        print(f"pitwi: {error}" if isinstance(error, BadPicture) else f"pitwi: {name}: {error}", file=sys.stderr)
        return None, {"status": "unreadable", "plan": None, "reason": str(error)}, agent.model.meter.take()
    task = result.scene.task
    answer = {
        "status": result.status,
        "plan": result.plan,
        "reason": result.reason,
        "risk": result.risk,
        "grid": None if task.questions else [side // task.stride for side in task.shape],
        "start": result.start,
        "goal": result.goal,
        "doubtful": [task.name(variable) for variable in result.doubtful],
        "notes": list(result.notes),
    }
    if _met_unknown_sprite(result) and not agent.uses_model:
        answer["reason"] = f"{result.reason}; for other sprites than the domain's, `pitwi legend` starts a domain file"
    if result.status == "unreadable":
        print(f"pitwi: {name}: {answer['reason']}", file=sys.stderr)
    return result, answer, result.costs


def _met_unknown_sprite(result: Result) -> bool:
    """Whether a grid is unreadable because a cell was looked at and given no label."""
    from pitwi.arrays import UNKNOWN

    world = result.world
    unread = (world.looks > 0) & (world.revealed == UNKNOWN)
    return result.status == "unreadable" and not world.task.names and bool(unread.any())


def _print(answer: dict[str, Any], costs: Costs, name: str, as_json: bool, named: bool) -> None:
    if as_json:
        print(json.dumps({"image": name, **answer}), flush=True)
        return
    lines = [f"cost: {paid(costs)}"] if costs.total.paid_calls else []
    if "grid" in answer:
        lines = [_headline(answer), *doubt(answer["doubtful"]), *answer["notes"], _cost(answer, costs)]
    for line in lines:
        print(f"{name}: {line}" if named else line, flush=True)


def _headline(answer: dict[str, Any]) -> str:
    status, plan = answer["status"], answer["plan"]
    if status == "unreadable":
        return status
    if status == "uncertain" and answer["risk"] is not None:
        status += f" (risk {answer['risk']:.2g})"
    if plan is None:
        return f"{status}{', most likely no plan' * (answer['status'] == 'uncertain')}: {answer['reason']}"
    length, steps = count(len(plan), "step"), " ".join(plan) or "nothing to do"
    return f"solved in {length}: {steps}" if status == "solved" else f"{status}, likeliest plan in {length}: {steps}"


def _cost(answer: dict[str, Any], costs: Costs) -> str:
    whole = " of {}x{} cells".format(*answer["grid"]) if answer["grid"] else ""
    return (
        f"cost: {count(answer['reveals'], 'reveal')}{whole} in {count(answer['calls'], 'call')}, "
        f"{answer['nominal_tokens']:,} nominal tokens" + (f"; in all {paid(costs)}" if costs.total.paid_calls else "")
    )
