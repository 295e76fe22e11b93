"""Read a plan as people and language models type it: find the answer first, and then read it strictly.

What could mean two plans is refused, never guessed.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import NoReturn, TypeVar

from pitwi.errors import PitwiError
from pitwi.plan_words import Notation
from pitwi.validation.plan_cells import Plan, Waypoint, check_leg, path_plan
from pitwi.validation.plan_json import read_data, read_entries
from pitwi.validation.plan_layout import NAMES_PLAN, Item, items_in
from pitwi.validation.plan_line import AMENDS, JOINTS, MULTIPLIES, VERBS, check_length, mentions_steps
from pitwi.vlm.final_answer import Marked, marked_answers, without_markup, without_thinking

T = TypeVar("T")

MAX_CHARACTERS = 2_000_000

_PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u2032\u02b9\u02bc\u00b4", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\ufeff\u200b\u200e\u200f\u2060\ufe0f\u00ad")
    | {"\u00d7": "x", "\u207b": "-", "\u2212": "-", "\u3001": ",", "\u3002": "."}
)
_CONTINUES = re.compile(rf"\W*(?:{JOINTS}|after\w*|from there|plus|also)\b", re.IGNORECASE)
_PART = re.compile(rf"\b(?:{JOINTS}|after\w*|from (?:t?here)|rest|remaining|other|or|alternativ\w+)\b", re.IGNORECASE)
_ORDERS = re.compile(
    rf"\W*(?:(?:{VERBS}|keep|do|jump|run|make|use|follow|stop|or|then|finally|afterwards)\b"
    r"(?![^:]{0,30}:\Z)|no\b[,.!])",
    re.IGNORECASE,
)
_WALKS = re.compile(rf"(?:{VERBS}|jump|run|(?:start|begin) by)\b", re.IGNORECASE)
_HARMLESS = re.compile(
    r"\b(?:try|ask) again\b|\b(?:no|never|without)\b(?: \w+){0,2} (?:wrong|back|extra|unnecessary|mistake|repeat\w*)\b"
    r"|\b(?:to undo|undo(?:es|ing)|revers(?:es|ing)|invert(?:s|ing)|(?:inverse|reverse) of the (?!following|above))",
    re.IGNORECASE,
)
_ONE_STEP = re.compile(
    r"\b(?:first|second|third|last|previous) (?:\w+ )?(?:steps?|moves?)\b(?!.{0,40}(?:reach|arriv|land|goal|safe))",
    re.IGNORECASE,
)
_DESCRIBES = re.compile(
    r"\W*(?:this|that|these|it|if|note|i (?:\w+ )?(?:tried|checked|verified)"
    r"|the (?:\w+ )?(?:path|plan|route|sequence))\b",
    re.IGNORECASE,
)
_COUNTED_WAY = re.compile(r"\b(?:left|down|right|up) (?:twice|thrice|\w+ times)\b(?! more)", re.IGNORECASE)
_EXPLAINS = re.compile(r"expla|reason|verif|check|\bwhy\b|breakdown|trace|justif|step.by.step", re.IGNORECASE)
_RETRACTS = re.compile(
    r"\b(?:actually|wait|oops|correction|scratch|(?:my|made a) mistake|is wrong|undo|repeat|replace|skip|remove)\b",
    re.IGNORECASE,
)
_REPEATS = re.compile(r"\b(?:repeat|(?:do|apply|perform|take) (?:\w+ ){1,4}(?:times|twice))\b", re.IGNORECASE)
_READABLE = ("steps", "numbers", "cells", "data")


class _LineError(ValueError):
    """A problem on one line of a plan."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line} of the plan: {problem}")
        self.problem = problem


@dataclass
class _Block:
    """Items that follow one another as one list, which may be the whole plan."""

    items: list[Item]
    restates: bool
    """It is set apart from any list before it, as a summary is."""
    steps: list[str] = field(default_factory=list)


def read_plan(plan: str | Sequence[str], notation: Notation) -> Plan:
    """The steps of a typed plan, or of a list of steps, by their proper names. Raises `PitwiError` if in doubt."""
    try:
        if not isinstance(plan, str):
            return read_entries(plan, notation, partial(_read_entry, notation=notation))
        if len(plan) > MAX_CHARACTERS:
            raise ValueError(f"the plan is longer than {MAX_CHARACTERS:,} characters")
        return _read_reply(_normalised(plan), notation) if plan.strip("\ufeff \t\r\n") else Plan()
    except ValueError as error:
        raise PitwiError(str(error)) from None
    except RecursionError:
        raise PitwiError("the plan is nested too deeply") from None


def _normalised(text: str) -> str:
    return "\n".join(unicodedata.normalize("NFKC", text.translate(_PLAIN)).splitlines())


def _read_reply(text: str, notation: Notation) -> Plan:
    if (plan := _read_json(text, notation)) is not None:
        return plan
    text = without_thinking(text)
    if notation.comment:
        text = "\n".join(line.partition(notation.comment)[0] for line in text.split("\n"))
    for answer in marked_answers(text):
        items = _items(text, answer.start, answer.end, notation)
        # "The answer is" may lead to mere comment, and then an earlier mark or the whole text counts.
        if answer.firm or (items and (items[0].mentions or items[0].kind in _READABLE)):
            return _read_marked(text, answer, items, notation)
    items = _items(text, 0, len(text), notation)
    # Before steps that are presented as the plan, what cannot be read is reasoning.
    begins = next((place for place, item in enumerate(items) if _is_presented(item)), 0)
    lead = [replace(item, kind="talk", listed=False) if item.kind == "unclear" else item for item in items[:begins]]
    return _one_plan(lead + items[begins:], notation)


def _is_presented(item: Item) -> bool:
    """Whether an item stands in a code fence, or after a label such as "Solution:" that names a whole plan."""
    labelled = item.kind in _READABLE and NAMES_PLAN.search(item.label) and not _PART.search(item.label)
    return bool(item.fence or labelled)


def _read_json(text: str, notation: Notation) -> Plan | None:
    """The plan of a text that is one JSON value."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(data, list | dict | str):
        return None
    plan = read_data(data, notation, partial(_read_entry, notation=notation))
    if plan is None:
        raise ValueError(f"found no steps in the plan; {notation.hint}")
    return plan


def _read_entry(text: str, notation: Notation) -> Plan:
    """Read one string of a list or of JSON."""
    try:
        return _read_reply(_normalised(text), notation)
    except _LineError as error:
        raise ValueError(error.problem) from None


def _items(text: str, start: int, end: int, notation: Notation) -> list[Item]:
    read_text = partial(_read_entry, notation=notation)
    return items_in(without_markup(text[start:end]), text.count("\n", 0, start) + 1, notation, read_text)


def _read_marked(text: str, answer: Marked, items: list[Item], notation: Notation) -> Plan:
    """Read a marked answer. What comes before it is overruled, and what follows must leave it as it is."""
    here = Item("talk", "", line=text.count("\n", 0, answer.mark) + 1)
    if answer.disputed:
        _refuse(here, "several answers are marked side by side; mark the whole plan once")
    lead = re.split(r"[.!?\n]", text[max(answer.mark - 200, 0) : answer.mark])[-1]
    if (found := _REPEATS.search(lead)) and not mentions_steps(lead, notation):
        _refuse(here, f"cannot tell what {found[0]!r} does to these steps")
    first = next((place for place, item in enumerate(items) if item.kind in _READABLE), len(items))
    ends = (place for place in range(first, len(items)) if _explains(items[place]))
    end = next(ends, len(items))
    plan = _one_plan(items[:end], notation)
    explained = False
    for item in items[end:] + _items(text, answer.end, len(text), notation):
        explained |= _explains(item)
        said = _HARMLESS.sub("", item.text)
        if found := _RETRACTS.search(said) or (None if item.steps or item.mentions else _REPEATS.search(said)):
            _refuse(item, f"cannot tell what {found[0]!r} does to the answer before it")
        if explained or (item.kind in _READABLE and item.steps == plan):
            continue
        if item.kind in _READABLE:
            _refuse(item, "cannot tell if this continues or replaces the marked answer")
        _check_talk_after(item)
    return plan


def _explains(item: Item) -> bool:
    """Whether an item heads an explanation."""
    return bool(_EXPLAINS.search(item.label or (item.text if len(item.text.split()) <= 3 else "")))


def _one_plan(items: list[Item], notation: Notation) -> Plan:
    """The plan that the items give, once or several times over."""
    blocks = _blocks(items)
    if not blocks:
        raise ValueError(f"found no steps in the plan; {notation.hint}")
    plans = [_joined(block.items, notation) for block in blocks]
    for block, plan in zip(blocks[1:], plans[1:], strict=True):
        if plan != plans[0] or not block.restates:
            line = blocks[0].items[0].line
            _refuse(block.items[0], f"cannot tell if this continues or replaces the steps from line {line}")
    return next((plan for plan in plans if not plan.is_path), plans[0])


def _blocks(items: list[Item]) -> list[_Block]:
    blocks: list[_Block] = []
    talk: list[Item] = []
    for item, following in pairwise([*items, Item("talk", "")]):
        describes = blocks and not item.listed and item.mentions and _DESCRIBES.match(item.text)
        if item.kind == "unclear" and not describes:
            _refuse(item, item.problem)
        if item.kind not in _READABLE:
            among_steps = blocks or (0 < item.place < following.place and following.steps)
            if item.listed and item.problem and (item.place or not item.label) and among_steps:
                _refuse(item, item.problem)
            if blocks:
                _check_talk_after(item)
            talk.append(item)
            continue
        if talk:
            _check_talk_before(talk[-1], item)
        if item.place > 1 and not blocks and not any(said.place for said in talk):
            _refuse(item, f"the list begins with step {item.place}")
        if talk and talk[-1].cells and not blocks:
            item = replace(item, waypoints=[Waypoint(0, talk[-1].cells[0]), *item.waypoints])
        restates = _opens_block(item, blocks[-1], talk) if blocks else True
        if restates is not None:
            blocks.append(_Block([], restates))
        blocks[-1].items.append(item)
        blocks[-1].steps += item.steps
        _at(item, partial(check_length, len(blocks[-1].steps)))
        talk = []
    return blocks


def _check_talk_before(said: Item, item: Item) -> None:
    """Refuse talk that may change the steps right after it, or may itself be the first step."""
    if not said.mentions and (found := MULTIPLIES.search(_HARMLESS.sub("", said.text))):
        _refuse(said, f"cannot tell what {found[0]!r} does to the steps after it")
    set_apart = item.label or item.fence or item.place == 1 or said.text.endswith(":")
    if said.problem and not set_apart and _WALKS.match(said.text):
        _refuse(said, said.problem)


def _opens_block(item: Item, block: _Block, talk: list[Item]) -> bool | None:
    """`None` if the item continues the block. Otherwise, whether it is set apart as a summary would be."""
    last, first = block.items[-1], block.items[0]
    place = max(previous.place for previous in (*block.items[-3:], *talk))
    if "data" in (item.kind, last.kind) or item.kind != last.kind or item.fence != last.fence:
        if talk and _CONTINUES.match(talk[-1].text):
            return False
        return not _CONTINUES.match(item.text)
    if item.place and place:
        if item.place == 1 and place > 1:
            return True
        if item.place not in (place + 1, 1) or (item.place == 1 and talk):
            _refuse(item, f"step {item.place} comes after step {place}")
        return None
    if item.line == last.line and not talk and not item.label:
        return None
    if _CONTINUES.match(item.label or item.text) and not NAMES_PLAN.search(item.label):
        return None
    if NAMES_PLAN.search(item.label) or any(NAMES_PLAN.search(said.text) for said in talk[-1:]):
        return True
    if item.listed != first.listed:
        return True
    if any(said.line != last.line and re.search(r"\w", said.text) for said in talk):
        return False
    apart = item.line > last.line + 1
    if len(item.steps) > 1 and item.steps == block.steps and (apart or len(block.items) > 1 or item.text != last.text):
        return apart and len(block.items) > 1
    if apart and len(set(item.steps)) > 1 and len(block.steps) == len(block.items) > 1:
        return True  # One step a line, and then many on one.
    return None


def _check_talk_after(item: Item) -> None:
    """Refuse talk after steps that may change them."""
    said = _COUNTED_WAY.sub("", item.text) if _DESCRIBES.match(item.text) else item.text  # "It goes down twice."
    if found := AMENDS.search(_HARMLESS.sub("", said)) or _ONE_STEP.search(item.text):
        _refuse(item, f"cannot tell what {found[0]!r} does to the steps before it")
    adds = item.mentions and (not _DESCRIBES.match(item.text) or re.search(r"(?i)followed by|after", item.text))
    if adds or (item.problem and _ORDERS.match(item.text)):
        _refuse(item, item.problem or "cannot tell if this adds a step")


def _joined(items: list[Item], notation: Notation) -> Plan:
    """The plan of one block."""
    if items[0].kind == "cells":
        return _at(items[0], partial(path_plan, [cell for item in items for cell in item.cells], notation))
    if len(items) > 1 and all(item.text.startswith(f"{place} ") for place, item in enumerate(items, 1)):
        _refuse(items[1], "cannot tell if 2 numbers the step or repeats it; write '2.' or '2x'")
    plan = Plan(is_path=items[0].is_path)
    for item in items:
        for steps, cell in item.waypoints if notation.moves else ():
            waypoint = Waypoint(len(plan) + steps, cell)
            if plan.waypoints:
                _at(item, partial(check_leg, plan.waypoints[-1], waypoint))
            plan.waypoints.append(waypoint)
        plan += item.steps
    return plan


def _at(item: Item, action: Callable[[], T]) -> T:
    """Run `action`, and name the item's line if it fails."""
    try:
        return action()
    except ValueError as error:
        _refuse(item, str(error))


def _refuse(item: Item, problem: str) -> NoReturn:
    raise _LineError(item.line, problem)
