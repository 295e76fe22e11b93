"""An item: a problem, which a method gets, and its key, which it never does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from pitwi.arrays import Pixels
from pitwi.planners.rules.repair import GoalRules, Step

if TYPE_CHECKING:
    from pitwi.envs.cosplan.puzzle import Puzzle

Steps = tuple[Step, ...]
NO_ERROR, GOAL_UNMET = 0, -1
"""Answers to error detection, beside the number of a step."""


@dataclass(frozen=True, eq=False)
class Problem:
    text: str
    """The world and its rules in words. Only models read it."""
    picture: Pixels | None = None
    done: Steps = ()
    """The steps already performed: the paper's initial context."""
    options: tuple[Steps, ...] = ()
    form: Literal["correct", "answer", "verify", "write"] = "correct"
    """Correct and complete a plan; answer a question on a still scene; verify a whole plan; or write one."""
    detection: bool = False
    """Error detection is asked too."""
    cut: bool = False
    """The options show only their first steps."""
    puzzle: Puzzle | None = None
    """The rules and the layout of the picture, where we have them."""
    numbers: Mapping[str, int] = field(default_factory=dict)
    """The number of the block of each colour."""
    stated: GoalRules | None = None
    """Where there is no picture: the rules, and the start and goal that `text` describes."""


@dataclass(frozen=True)
class Key:
    option: int | None = None
    skip: int | None = None
    """The option that is the right one without its correction."""
    error: int | None = None
    kind: str | None = None
    """What sort of error was put in."""
    truth: tuple[str, str] | None = None
    """The start and the goal of a generated item, in words."""


@dataclass(frozen=True, eq=False)
class Item:
    id: str
    problem: Problem
    key: Key
