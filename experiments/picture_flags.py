"""The flags and the agent that the commands on users' pictures share."""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitwi.errors import PitwiError

if TYPE_CHECKING:
    from pitwi.agent.agent import Agent

FACES = "URFDLB"


def add_picture_flags(parser: ArgumentParser) -> None:
    """Add `images` and the flags that `make_agent`, `hints` and `worlds` read, and `--json`."""
    parser.add_argument("images", nargs="+", metavar="IMAGE")
    parser.add_argument("--domain", required=True, metavar="NAME|FILE.yaml", help="a domain's name, or a domain file")
    add_grid_flag(parser)
    parser.add_argument("--start", type=_cell, metavar="R,C", help="the start's row and column, from 0")
    parser.add_argument("--goal", type=_cell, metavar="R,C", help="the goal's row and column, from 0")
    parser.add_argument("--faces", action="store_true", help=f"the images are a cube's faces: {', '.join(FACES)}")
    parser.add_argument("--method", metavar="M", help="a method, as in `pitwi run`")
    parser.add_argument("--model", metavar="NAME", help="have this model read the cells")
    parser.add_argument("--base-url", metavar="URL", help="the model's OpenAI-compatible endpoint")
    parser.add_argument("--batch", type=int, metavar="N", help="the most reveals a call")
    parser.add_argument("--json", action="store_true", help="print JSON, one object a line")


def add_grid_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--grid", type=_grid, metavar="ROWSxCOLS", help="the map's size, if it is not to be found")


def make_agent(flags: Namespace, **settings: Any) -> Agent:
    """The agent that the flags describe, with any further `settings`."""
    from pitwi.agent.agent import Agent

    if flags.base_url and not flags.model:
        raise PitwiError("--base-url needs --model")
    if flags.model:
        settings |= {"reader": "vlm", "model": {"name": flags.model, "base_url": flags.base_url}}
    given = {key: getattr(flags, key) for key in ("method", "batch") if getattr(flags, key) is not None}
    return Agent(flags.domain, **settings, **given)


def hints(flags: Namespace) -> dict[str, tuple[int, int] | None]:
    """Keywords for `Agent.solve` and `Agent.check`."""
    return {"grid": flags.grid, "start": flags.start, "goal": flags.goal}


def worlds(flags: Namespace) -> list[str | list[str]]:
    """The image argument of each call to the agent: one path, or with `--faces` six."""
    images, sides = flags.images, len(FACES)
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
