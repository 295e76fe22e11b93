"""The flags and the agent that the commands on users' pictures share."""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitwi.errors import PitwiError
from pitwi.experiments.overrides import assign, parse_value

if TYPE_CHECKING:
    from pitwi.agent.agent import Agent

FACES = "URFDLB"
PARTS = ("reader", "proposer", "predictor", "controller", "model")  # Each takes a name, dotted settings or both.
FLAG_KEYS = {"method": "method", "batch": "batch", "seed": "seed", "model": "model.name", "base_url": "model.base_url"}


def add_picture_flags(parser: ArgumentParser) -> None:
    """Add `images` and the flags that `agent_settings`, `hints` and `worlds` read, and `--json`."""
    parser.add_argument("images", nargs="+", type=_image, metavar="IMAGE")
    parser.add_argument("--domain", required=True, metavar="NAME|FILE.yaml", help="a domain's name, or a domain file")
    add_grid_flag(parser)
    parser.add_argument("--start", type=_cell, metavar="R,C", help="the start's row and column, from 0")
    parser.add_argument("--goal", type=_cell, metavar="R,C", help="the goal's row and column, from 0")
    parser.add_argument("--faces", action="store_true", help=f"the images are a cube's faces: {', '.join(FACES)}")
    parser.add_argument(
        "--problem", type=Path, metavar="FILE", help="the PDDL problem of a scene; several images are then its views"
    )
    parser.add_argument("--problem-out", type=Path, metavar="FILE", help="write what was seen as a PDDL problem")
    add_agent_flags(parser)


def add_agent_flags(parser: ArgumentParser) -> None:
    """Add the flags that `agent_settings` reads, and `--json`."""
    parser.add_argument("--method", metavar="M", help="a method, as in `pitwi run`")
    parser.add_argument("--model", metavar="NAME", help="have this model read the cells")
    parser.add_argument("--base-url", metavar="URL", help="the model's OpenAI-compatible endpoint")
    parser.add_argument("--batch", type=int, metavar="N", help="the most reveals a call")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="KEY=VALUE",
        help="any setting of the agent, such as risk=0.01 or model.max_calls=500; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, one object a line")


def add_grid_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--grid", type=_grid, metavar="ROWSxCOLS", help="the map's size, if it is not to be found")


def agent_settings(flags: Namespace) -> dict[str, Any]:
    """Turn `--set` and the flags that stand for settings into keywords for `Agent`."""
    given = {key: parse_value(key, text) for key, text in flags.set}
    for flag, key in FLAG_KEYS.items():
        if (value := getattr(flags, flag, None)) is not None and given.setdefault(key, value) != value:
            raise PitwiError(f"--{flag.replace('_', '-')} and --set {key} disagree: give one of them")
    if isinstance(name := given.get("model"), str):
        if not (preset := _model_preset(name)) and "model.name" in given:
            raise PitwiError(f"--set model={name} names no preset, and the model has a name already")
        given["model"] = preset or {"name": name}
    settings: dict[str, Any] = {}
    if flags.model and not is_baseline(given):
        settings["reader"] = {"name": "vlm"}
    for key in sorted(given, key=lambda key: key.count(".")):
        assign(settings, key, given[key], PARTS)
    if flags.base_url and not settings["model"].get("name"):
        raise PitwiError("--base-url needs --model")
    return settings


def is_baseline(settings: dict[str, Any]) -> bool:
    """Whether the method has a model transcribe the whole picture, and so has no reader."""
    from pitwi.agent import plugins

    return isinstance(method := settings.get("method"), str) and bool(plugins.find("method", method).transcriber)


def make_agent(flags: Namespace, settings: dict[str, Any]) -> Agent:
    from pitwi.agent.agent import Agent

    if "domain" in settings:
        raise PitwiError("--set takes the agent's settings, and the domain is none of them: use --domain")
    agent = Agent(flags.domain, **settings)
    if flags.problem_out:
        from pitwi.experiments.problem_out import check_problem_out

        check_problem_out(flags.problem_out, agent.domain, len(worlds(flags)), input_files(flags, agent))
    return agent


def input_files(flags: Namespace, agent: Agent) -> list[Path]:
    """The files that a command reads or keeps, which no output may replace."""
    names = (*flags.images, flags.problem, getattr(flags, "library", None), *agent.domain.files)
    return [Path(name) for name in names if name]


def save_problem(flags: Namespace, problem: str) -> None:
    """Serve `--problem-out`, unless the picture was unreadable."""
    if flags.problem_out and problem:
        from pitwi.experiments.problem_out import write_problem

        write_problem(flags.problem_out, problem)


def _model_preset(name: str) -> dict[str, Any] | None:
    """Read the file that `model=NAME` chooses in `pitwi run`, if there is one."""
    from importlib.resources import files

    import yaml

    presets = {file.name: file for file in (files("pitwi.conf") / "model").iterdir()}
    return yaml.safe_load(file.read_bytes()) if (file := presets.get(f"{name}.yaml")) else None


def hints(flags: Namespace) -> dict[str, Any]:
    """Keywords for `Agent.solve` and `Agent.check`."""
    return {"grid": flags.grid, "start": flags.start, "goal": flags.goal, "problem": flags.problem}


def worlds(flags: Namespace) -> list[str | list[str]]:
    """The image argument of each call to the agent: one path, with `--faces` six, or with `--problem` all."""
    images, sides = flags.images, len(FACES)
    if flags.problem:
        return [list(images)] if len(images) > 1 else list(images)
    if not flags.faces:
        return list(images)
    if len(images) % sides:
        raise PitwiError(f"--faces needs six images for a cube, in the order {', '.join(FACES)}; got {len(images)}")
    return [_by_face(images[first : first + sides]) for first in range(0, len(images), sides)]


def _by_face(images: list[str]) -> list[str]:
    """Photos named for their faces, such as side-U.png, in the faces' order: a shell's `*` sorts them otherwise."""
    named = {
        Path(image).stem[-1:].upper(): image
        for image in images
        if re.search(r"(^|[^a-zA-Z])[a-zA-Z]$|[A-Z]$", Path(image).stem)
    }
    return [named[face] for face in FACES] if set(named) == set(FACES) else images


def _image(text: str) -> str:
    if re.match(r"[a-z_.]+=", text) and not Path(text).exists():
        raise ArgumentTypeError(f"there is no file {text}; a setting is given as --set {text}")
    return text


def _setting(text: str) -> tuple[str, str]:
    found = re.fullmatch(r"\s*\+*([\w-]+(?:\.[\w-]+)*)\s*=(.*)", text, re.DOTALL)
    if not found:
        raise ArgumentTypeError(f"expected KEY=VALUE, such as risk=0.01, got {text!r}")
    return found[1], found[2]


def _grid(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*0*([1-9]\d*)\s*[xX\u00d7,]\s*0*([1-9]\d*)\s*", text)
    if not found:
        raise ArgumentTypeError(f"expected ROWSxCOLS, such as 8x12, got {text!r}")
    return int(found[1]), int(found[2])


def _cell(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"[\s(\[]*(\d+)\s*,\s*(\d+)[\s)\]]*", text)
    if not found:
        raise ArgumentTypeError(f"expected ROW,COLUMN from 0, such as 0,3, got {text!r}")
    return int(found[1]), int(found[2])
