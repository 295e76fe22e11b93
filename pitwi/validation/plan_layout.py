"""Split a plan's text into items: runs of steps, action numbers or cells, and the talk between them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from pitwi.plan_words import Notation
from pitwi.rules import Cell
from pitwi.validation.plan_cells import Waypoint
from pitwi.validation.plan_json import ReadText, is_step_object, json_in, read_data
from pitwi.validation.plan_line import (
    ARROW,
    CELL,
    JOINTS,
    MULTIPLIES,
    VERBS,
    cells_in,
    mentions_steps,
    numbered_step,
    read_sentence,
    stray_modifier,
)

NAMES_PLAN = re.compile(
    r"plan|answer|solution|summary|in short|sequence|path|route|moves|actions|alternativ|option|\bor\b", re.IGNORECASE
)
_NAMES_STEP = re.compile(r"(?:next )?(?:action|move|step|direction):", re.IGNORECASE)
_FENCE = re.compile(r"\s*(?:`{3,}|~{3,}) ?\w*\s*")
_MARKER = re.compile(
    r"(?:[-*+\u2022\u25e6\u2013>] )?(?:(?:step|(?:move|action)(?= ?#?\d{1,9} ?[-.:)\u2013\u2014]))"
    r" ?#?(\d{1,9})\b(?![-\u2013]\d) ?[-.:)\u2013\u2014]?|\(?(\d{1,9}) ?(?:[.:)](?!\d)|- ))?",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"[^:]{0,200}:(?!\d)|\w{1,30} ?=(?![=>])"
    r"|.{0,80}?\b(?:plan|answer|solution|path|route|sequence|moves|steps) (?:is|are|would be)\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?]) (?=[A-Z])")
_BETWEEN = rf"(?:[\s,;.\[\]()\"'|]|{ARROW}|\b(?:then|and|to)\b)"
_NUMBERS = re.compile(rf"[\s\[(]*+\d{{1,2}}(?:(?:[\s,;]|{ARROW})++\d{{1,2}})*+[\s,\]).]*+")
_CELL_NOISE = re.compile(rf"{_BETWEEN}|\b(?:start|goal|s|g|at|from|move|go)\b", re.IGNORECASE)
_OTHER_AXES = re.compile(r"\bx ?, ?y\b|\bcol(?:umn)? ?, ?row\b", re.IGNORECASE)
_AT_AN_END = re.compile(
    r"\W*(?:(?:you|we|i|the \w+) (?:are |is |have |has )?)?"
    r"(?:start|begin|(?:now )?at|reach|arriv|goal|finish)\w*\b(?! by)",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"\W*(?:done|thanks|thank you|good luck|sure|okay|ok|end|action|direction|step\W+\w+|total\b.*|\d+ (?:steps|moves)"
    r"(?: in total| total)?)\W*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Item:
    """One sentence, line or JSON value."""

    kind: str
    """`steps`, `numbers`, `cells`, `data` (a whole plan as JSON), `talk`, or `unclear`."""
    text: str
    steps: list[str] = field(default_factory=list)
    waypoints: list[Waypoint] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    is_path: bool = False
    problem: str = ""
    """Why an unclear item cannot be read, or why talk could not stand among steps."""
    mentions: bool = False
    """It is talk, or unclear, but names steps."""
    label: str = ""
    """What leads up to it, such as "Plan:"."""
    place: int = 0
    """Its number in a numbered list."""
    listed: bool = False
    line: int = 0
    fence: int = 0
    """The line on which its code fence opens."""


def items_in(text: str, first_line: int, notation: Notation, read_text: ReadText) -> list[Item]:
    """The items of a text. A code fence without steps, such as a drawing of the map, is left out."""
    items, fence = [], 0
    known: dict[str, list[Item]] = {}
    for line, part in _parts(text, first_line, notation, read_text):
        if isinstance(part, Item):
            items.append(replace(part, line=line, fence=fence))
        elif _FENCE.fullmatch(part):
            fence = 0 if fence else line
        elif part.strip():
            known[part] = known.get(part) or list(_line_items(part, notation))
            items += [replace(item, line=line, fence=fence) for item in known[part]]
    if found := _OTHER_AXES.search(text):
        problem = f"the cells are given as {found[0]!r}; give them as (row, column)"
        items = [
            replace(i, kind="unclear", mentions=True, problem=problem) if i.kind == "cells" or i.is_path else i
            for i in items
        ]
    kept = []
    items = [_lone_cell(run[0], notation) if _is_lone_cell(run) else item for run in _runs(items) for item in run]
    for fence, group in groupby(items, lambda item: item.fence):
        run = list(group)
        if not fence or any(item.mentions or item.kind not in ("talk", "unclear") for item in run):
            kept += run
    return kept


def _runs(items: list[Item]) -> Iterator[list[Item]]:
    return (list(run) for _, run in groupby(items, lambda item: item.kind))


def _is_lone_cell(run: list[Item]) -> bool:
    return len(run) == 1 and run[0].kind == "cells" and len(run[0].cells) == 1


def _lone_cell(item: Item, notation: Notation) -> Item:
    """One cell is no path. It is two action numbers if it is in square brackets, and otherwise a remark."""
    if item.text.startswith("[") and all(0 <= number < len(notation.numbers) for number in item.cells[0]):
        return replace(item, kind="numbers", steps=[numbered_step(number, notation) for number in item.cells[0]])
    return replace(item, kind="talk")


def _parts(text: str, line: int, notation: Notation, read_text: ReadText) -> Iterator[tuple[int, str | Item]]:
    """Each line, or JSON value, with its line number."""
    at, first = 0, line
    try:
        for start, end, value in json_in(text):
            yield from enumerate(text[at:start].split("\n"), line)
            line += text.count("\n", at, start)
            try:
                plan = read_data(value, notation, read_text)
                if plan is not None:
                    kind = "steps" if is_step_object(value) else "data"
                    yield line, Item(kind, "", plan, plan.waypoints, is_path=plan.is_path)
            except ValueError as error:
                yield line, Item("unclear", "", problem=str(error), mentions=True)
            line, at = line + text.count("\n", start, end), end
    except json.JSONDecodeError as error:
        yield first + error.lineno - 1, Item("unclear", "", problem=f"its JSON is broken: {error.msg}", mentions=True)
    else:
        yield from enumerate(text[at:].split("\n"), line)


def _line_items(raw: str, notation: Notation) -> Iterator[Item]:
    text, comment = _plain(raw, keep_underscores=notation.read_line is not None)
    marker = _marker(text)
    listed, place, text = bool(marker[0]), int(marker[1] or marker[2] or 0), text[marker.end() :].strip()
    if notation.read_line:
        try:
            steps = list(notation.read_line(text))
        except ValueError as error:
            yield Item("unclear", text, problem=str(error), mentions=True)
        else:
            yield replace(Item("steps", text, steps) if steps else _talk(text, notation), place=place, listed=listed)
        return
    text = _unnumbered(text, place)
    for sentence in _SENTENCE_END.split(text):
        label = found[0] if (found := _LABEL.match(sentence)) and _is_label(found[0], notation) else ""
        rest = sentence[len(label) :].lstrip(" :")
        if label and not listed and (marker := _marker(rest))[0]:
            listed, place = True, int(marker[1] or marker[2] or 0)
            rest = _unnumbered(rest[marker.end() :].strip(), place)
        item = _item(rest, notation)
        if item.kind == "talk" and _NAMES_STEP.match(label):
            item = _talk(rest, notation)
        elif item.kind == "talk" or (item.kind == "cells" and label and not place and not NAMES_PLAN.search(label)):
            item = _talk(sentence, notation)
        elif item.kind == "numbers" and label and (len(item.steps) == 1 or not NAMES_PLAN.search(label)):
            item = Item("talk", sentence)
        elif (found := MULTIPLIES.search(f"{label} {comment}")) or (
            found := re.match(r"(?i)do not|don't|never", label)
        ):
            item = replace(
                item, kind="unclear", mentions=True, problem=f"cannot tell what {found[0]!r} does to these steps"
            )
        if word := stray_modifier(sentence if item.kind == "talk" else f"{label} {comment}", notation):
            item = replace(item, kind="unclear", mentions=True, problem=f"cannot tell which steps {word!r} is about")
        yield replace(item, label=label, place=place, listed=listed)
        listed, place = False, 0
    if comment and not text:
        yield Item("talk", comment)


def _item(text: str, notation: Notation) -> Item:
    try:
        if re.fullmatch(r"\[ ?\]\.?", text):
            return Item("data", text)
        if (cells := cells_in(text)) and not _CELL_NOISE.sub("", re.sub(CELL, "", text, flags=re.IGNORECASE)):
            return Item("cells", text, cells=cells)
        if _NUMBERS.fullmatch(text):
            numbers = [int(number) for number in re.findall(r"\d+", text)]
            if len(numbers) == 1 and numbers[0] >= len(notation.numbers):
                return Item("talk", text)
            return Item("numbers", text, [numbered_step(number, notation) for number in numbers])
        sentence = read_sentence(text, notation)
    except ValueError as error:
        return Item("unclear", text, problem=str(error), mentions=True)
    if not sentence.steps:
        return Item("talk", text)
    if not sentence.strange:
        return Item("steps", text, sentence.steps, sentence.waypoints)
    problem = f"cannot tell what {sentence.strange[0][:40]!r} means among these steps; {notation.hint}"
    words = sum(bool(re.search(r"\w", word)) for word in sentence.strange)
    mere_mention = not sentence.orders and words > 2 * len(sentence.steps)
    return Item("talk" if mere_mention else "unclear", text, problem=problem, mentions=True)


def _talk(text: str, notation: Notation) -> Item:
    """An item without steps. It is unclear if it is too short for a sentence, and so may be a misspelt step."""
    words = re.findall(r"\w[\w']*", re.sub(CELL, "", text))
    if not words or _COURTESY.fullmatch(text):
        return Item("talk", text)
    if _AT_AN_END.match(text) and not mentions_steps(text, notation):
        starts = re.search(r"(?i)\b(?:start|begin)", text) and not re.search(r"(?i)goal|hole", text)
        return Item("talk", text, cells=cells_in(text)[:1] if starts else [])
    odd = next((word for word in words if not re.fullmatch(f"{JOINTS}|{VERBS}", word, re.IGNORECASE)), words[0])
    punctuated = ":" in text or text.endswith(("!", "?")) or (len(words) > 2 and text.endswith("."))
    is_sentence = punctuated or len(text.split()) > 3 or NAMES_PLAN.search(text)
    kind = "talk" if is_sentence else "unclear"
    problem = f"{odd[:40]!r} is not a step; {notation.hint}"
    return Item(kind, text, problem=problem, mentions=mentions_steps(text, notation))


def _is_label(text: str, notation: Notation) -> bool:
    """Whether the words before a colon only lead up to steps. In "down: 3" they are one."""
    try:
        return not read_sentence(re.sub(r"\d", "", text), notation).orders and not re.match(rf"\W*{CELL}", text)
    except ValueError:
        return False


def _plain(raw: str, *, keep_underscores: bool) -> tuple[str, str]:
    """A line without Markdown and HTML, and its comment or heading."""
    text = " ".join(raw.split())
    text = re.sub(r"(?<![\w`])`++([^`]*+)`++", r"\1", text).replace("`", "'")  # Any other backtick is a prime.
    text = re.sub(r"\*\*|(?<![\w)] )(?<![\w)])\*(?=[^\W\d])|(?<=[^\W\d])\*(?! ?\d)", "", text)
    text = re.sub(r"(?<![\w'])'([^\s']++(?: [^\s']++){0,3})'(?![\w'])", r"\1", text)
    text = re.sub(r"^#{1,6} (?=(?:step|move) \d)|</?\w++>", " ", text, flags=re.IGNORECASE)
    text = re.sub(r"^<([^<>]*+)>$", r"\1", text.strip())
    text, *comment = re.split(r"(?:^|(?<= ))(?:#(?!\d)|//)", text, maxsplit=1)
    text = " ".join((text if keep_underscores else text.replace("_", " ")).split())
    if row := re.fullmatch(r"\| ?(\d+) ?\|(.*)\|", text):
        text = f"{row[1]}. {row[2].strip()}"
    return text, "".join(comment).strip("# ")


def _marker(text: str) -> re.Match[str]:
    found = _MARKER.match(text)
    assert found is not None  # Every part of the pattern is optional.
    return found


def _unnumbered(text: str, place: int) -> str:
    """A list on one line, "1. down 2. right", without its further numbers."""

    def drop(found: re.Match[str]) -> str:
        nonlocal place
        if not place or int(found[1]) != place + 1:
            return found[0]
        place += 1
        return " , "

    return re.sub(rf"(?<=[ ,;])(?:step |\()?(\d{{1,6}})[.:)] (?!(?:{JOINTS})\b)", drop, text, flags=re.IGNORECASE)
