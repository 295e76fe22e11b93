"""Plans as people and language models type them. What could mean two plans is refused, never guessed."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pitwi.errors import PitwiError
from pitwi.plan_words import Notation
from pitwi.validation.plan_cells import Plan
from pitwi.validation.plan_line import JOINTS, Line, Unclear, cells_visited, lexer, read_line, within_limit

MAX_CHARACTERS = 2_000_000
Lines = list[tuple[int, str]]

_PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u2032\u02b9\u02bc\u00b4", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\ufeff\u200b\u200e\u200f\u2060\ufe0f\u00ad")
    | {"\u00d7": "x"}
)
_MARKER = re.compile(
    r"(?:[-*+\u2022\u25e6\u2013>] )?(?:(?:step|move) ?#?(\d+)\b ?[-.:)\u2013\u2014]?|\(?(\d+) ?(?:[.:)](?!\d)|- ))?",
    re.I,
)
_LABEL = re.compile(
    r"[^:]{0,200}:(?!\d)|.{0,80}?\b(?:plan|answer|solution|path|route|sequence|moves) (?:is|are)\b", re.I
)
_RESTATES = re.compile(r"plan|answer|solution|summary|sequence|path|route|moves|alternativ|option|\bor\b", re.I)
_PLAN_KEYS, _STEP_KEYS = ("plan", "steps", "moves", "actions", "path", "solution"), ("action", "move", "direction")


@dataclass
class _Block:
    """A run of steps that may be the whole plan."""

    line: int
    steps: list[str] = field(default_factory=list)
    restates: bool = False


def read_plan(plan: str | Sequence[str], notation: Notation) -> Plan:
    return Plan(_read(plan, notation))


def _read(plan: str | Sequence[str], notation: Notation) -> list[str]:
    """The steps of a typed plan, or of a list of steps, by their proper names."""
    if not isinstance(plan, str):
        return _listed(plan, notation)
    if len(plan) > MAX_CHARACTERS:
        raise PitwiError(f"the plan is longer than {MAX_CHARACTERS:,} characters")
    text = unicodedata.normalize("NFKC", plan.translate(_PLAIN))
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    fences, outside = _split(lines)
    coded = [fence for fence in fences if _names_steps(fence, notation)]
    blocks = [block for part in coded or [outside] for block in _blocks(part, notation)]
    if not blocks and text.strip():
        raise PitwiError(f"found no steps in the plan; {notation.hint}")
    for block in blocks[1:]:
        if block.steps != blocks[0].steps or not block.restates:
            raise PitwiError(
                f"line {block.line} of the plan: cannot tell if this continues or replaces "
                f"the steps from line {blocks[0].line}; keep one list of steps"
            )
    return blocks[0].steps if blocks else []


def _split(lines: Lines) -> tuple[list[Lines], Lines]:
    """The code blocks, and the lines outside them. Where a block holds steps, the text around it is talk."""
    parts: list[Lines] = [[]]
    for number, line in lines:
        if re.fullmatch(r"(?:`{3,}|~{3,}) ?\w*", line.strip()):
            parts.append([])
        else:
            parts[-1].append((number, line))
    return parts[1::2], [line for part in parts[::2] for line in part]


def _names_steps(fence: Lines, notation: Notation) -> bool:
    """A code block may also hold a drawing of the map."""
    text = " ".join(line for _, line in fence).replace("_", " ")
    return text.strip() == "[]" or any(
        kind == "step" or v in notation.arrows for kind, v in lexer(notation).tokens(text)
    )


def _blocks(lines: Lines, notation: Notation) -> list[_Block]:
    if (listed := _json("\n".join(line for _, line in lines))) is not None:
        return [_Block(lines[0][0], _listed(listed, notation), restates=True)]
    blocks: list[_Block] = []
    cells: list[tuple[int, ...]] = []
    talk, restates, last_place, bare = False, True, 0, []
    for number, raw in lines:
        marker, place, label, text = _parts(raw, notation)
        try:
            line = read_line(text, notation)
            restates |= bool(_RESTATES.search(label))
            if line.strange or not line.steps:
                _check_talk(text, line, listed=bool(place) or (marker and bool(blocks) and not talk))
                talk |= bool(line.strange or label)
                restates |= bool(_RESTATES.search(text)) and text.endswith(":")
                continue
            follows = place == last_place + 1 if place else bool(re.match(rf"(?:{JOINTS})\b", text, re.I))
            if not blocks or (place == 1 and last_place > 1) or ((talk or restates) and not follows):
                blocks.append(_Block(number, restates=restates))
            elif place and last_place and place < last_place:
                raise Unclear(f"step {place} comes after step {last_place}")
            within_limit(len(line.steps), len(blocks[-1].steps))
            cells = (cells[-1:] if blocks[-1].steps else []) + visited if (visited := cells_visited(text)) else []
            if cells and sum(abs(a - b) for a, b in zip(cells[0], cells[-1], strict=True)) > len(line.steps):
                raise Unclear(f"{cells[-1]} is farther from {cells[0]} than its steps go; say how many are meant")
        except Unclear as error:
            raise PitwiError(f"line {number} of the plan: {error}".replace("{hint}", notation.hint)) from None
        blocks[-1].steps += line.steps
        bare.append((number, found[1] if (found := re.match(r"(\d+) ", text)) else ""))
        talk, restates, last_place = False, False, place
    if len(bare) > 1 and all(count == str(place) for place, (_, count) in enumerate(bare, 1)):
        raise PitwiError(
            f"line {bare[1][0]} of the plan: cannot tell if 2 numbers the step or repeats it; write '2.' or '2x'"
        )
    return blocks


def _parts(raw: str, notation: Notation) -> tuple[bool, int, str, str]:
    """Whether a line is a list item, its number there (or 0), a label such as "Plan:", and the rest."""
    text = re.sub(r"(?<![\w`])`+([^`]*)`+", r"\1", raw).replace("`", "'")  # Any other backtick is a prime.
    text = re.sub(rf'"(?:{"|".join(_PLAN_KEYS)})" ?:', "", text)
    text = re.sub(r"\*\*|(?<![\w)] )(?<![\w)])\*(?=[^\W\d])|(?<=[^\W\d])\*(?! ?\d)", "", text)
    text = re.sub(r"(?<![\w'])'([^\s']+(?: [^\s']+){0,3})'(?![\w'])", r"\1", text)
    text = " ".join(re.sub(r"(?:^|(?<=\s))(?:#(?!\d)|//).*|</?\w+>", "", text).replace("_", " ").split())
    if row := re.fullmatch(r"\| ?(\d+) ?\|(.*)\|", text):
        text = f"{row[1]}. {row[2].strip()}"
    label = ""
    marker = _MARKER.match(text)
    assert marker is not None
    rest = text[marker.end() :]
    if (found := _LABEL.match(rest)) and not read_line(re.sub(r"\d", "", found[0]), notation).orders:
        label, rest = found[0], rest[found.end() :].lstrip(" :")
        if not marker[0]:
            marker = _MARKER.match(rest)
            assert marker is not None
            rest = rest[marker.end() :]
    place = int((marker[1] or marker[2] or "0")[:9])
    return (
        bool(marker[0]),
        place,
        "" if place and label and marker.string is text else label,
        _unnumbered(rest.strip(), place),
    )


def _unnumbered(text: str, place: int) -> str:
    """A list on one line, "1. down 2. right", without its further numbers."""

    def drop(found: re.Match[str]) -> str:
        nonlocal place
        if not place or int(found[1]) != place + 1:
            return found[0]
        place += 1
        return " , "

    return re.sub(rf"(?<=[ ,;])(?:step |\()?(\d{{1,6}})[.:)] (?!(?:{JOINTS})\b)", drop, text, flags=re.I)


def _check_talk(text: str, line: Line, listed: bool) -> None:
    """Raise `Unclear` unless a line that is no clean list of steps is plainly just talk."""
    words = [word for word in line.strange if re.search(r"\w", word)]
    if not line.steps:
        sentence = len(text.split()) > 3 or text.endswith((":", "!", "?")) or _RESTATES.search(text)
        if (not words and (listed or not re.search(r"\d", text))) or (words and sentence and not listed):
            return
        if re.fullmatch(
            r"(?:done|thanks|thank you|sure|okay|ok|end|start|goal|action|direction|step\W+\w+)\W*", text, re.I
        ):
            return
        raise Unclear(f"{(words or [text])[0][:40]!r} is not a step; {{hint}}")
    if line.orders or listed or len(words) <= 2 * len(line.steps):
        word = line.strange[0][:40]
        raise Unclear(f"cannot tell what {word!r} means among these steps; {{hint}}")


def _json(text: str) -> list[Any] | None:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if isinstance(data, dict):
        lists = [value for key, value in data.items() if key.lower() in _PLAN_KEYS]
        data = lists[0] if len(lists) == 1 else None
    return [data] if isinstance(data, str) else data if isinstance(data, list) else None


def _listed(entries: Iterable[Any], notation: Notation) -> list[str]:
    steps: list[str] = []
    known: dict[str, list[str]] = {}
    for number, entry in enumerate(entries, 1):
        if isinstance(entry, dict):
            named = [value for key, value in entry.items() if key.lower() in _STEP_KEYS]
            counts = [key for key, value in entry.items() if isinstance(value, int) and value != number]
            entry = named[0] if len(named) == 1 and not counts else entry
        try:
            if isinstance(entry, str) and entry not in known:
                text = unicodedata.normalize("NFKC", entry.translate(_PLAIN))
                line = read_line(_parts(text, notation)[-1], notation)
                known[entry] = [] if line.strange else line.steps
            if not isinstance(entry, str) or not known[entry]:
                raise Unclear(f"{entry!r:.40} is not a step; {notation.hint}")
            within_limit(len(known[entry]), len(steps))
        except Unclear as error:
            raise PitwiError(f"entry {number} of the plan: {error}") from None
        steps += known[entry]
    return steps
