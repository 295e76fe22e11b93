"""Read plans that come as data: JSON, or a Python list of steps."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

from pitwi.plan_words import Notation
from pitwi.rules import Cell
from pitwi.validation.plan_cells import Plan, Waypoint, check_leg, path_plan
from pitwi.validation.plan_line import AMENDS, MULTIPLIES, check_length, numbered_step

ReadText = Callable[[str], Plan]

_FINAL_KEYS = ("final answer", "answer", "final plan", "action plan")
_PLAN_KEYS = ("plan", "steps", "moves", "actions", "directions", "path", "route", "solution", "sequence")
_STEP_KEYS = ("action", "move", "step", "face", "direction", "dir", "turn", "rotation")
_COUNT_KEYS = ("steps", "count", "times", "repeat", "repeats", "n", "distance", "cells", "amount", "num steps")
_INDEX_KEYS = ("step", "index", "id", "number", "step number", "order")
_REMARK_KEYS = ("reason", "reasoning", "explanation", "comment", "note", "description", "thought", "why", "status")
_CELL_KEYS = ("from", "to", "position", "cell")
_OBJECTS = re.compile(r"(?:\[\s*+)?\{\s*+[\"']")


def json_in(text: str) -> Iterator[tuple[int, int, Any]]:
    """The start, end and value of each JSON object or list of objects. Raises `JSONDecodeError` at a broken one."""
    end = 0
    while found := _OBJECTS.search(text, end):
        try:
            value, end = json.JSONDecoder().raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            comma = text[: error.pos + 1].rstrip("]}").rstrip().endswith(",")
            raise json.JSONDecodeError(
                "a comma with nothing after it" if comma else error.msg, text, error.pos
            ) from None
        except (ValueError, RecursionError):
            raise json.JSONDecodeError("it is too deep, or a number is too long", text, found.start()) from None
        yield found.start(), end, value


def is_step_object(data: Any) -> bool:
    return isinstance(data, Mapping) and not _plans(data) and any(_key(key) in _STEP_KEYS for key in data)


def read_data(data: Any, notation: Notation, read_text: ReadText) -> Plan | None:
    """The plan in a JSON value, or `None` for an object that is about something else."""
    if not isinstance(data, Mapping):
        return read_text(data) if isinstance(data, str) else read_entries(data, notation, read_text)
    if is_step_object(data):
        return read_entries([data], notation, read_text)
    plans = [read_data(value, notation, read_text) for value in _plans(data)]
    if any(plan != plans[0] for plan in plans):
        raise ValueError("its JSON holds two different plans")
    for key, value in data.items():
        if plans and value not in (None, False, 1) and MULTIPLIES.search(_key(key)):
            raise ValueError(f"cannot tell what {key!r:.40} does to the steps")
    return plans[0] if plans else None


def read_entries(entries: Iterable[Any], notation: Notation, read_text: ReadText) -> Plan:
    """Read a list of names, action numbers, cells, `[name, count]` pairs or objects."""
    entries = list(entries)
    cells = [cell for entry in entries if (cell := _cell(entry))]
    if cells and len(cells) == len(entries):
        return path_plan(cells, notation)
    plan, known = Plan(), dict[str, Plan]()
    for number, entry in enumerate(entries, 1):
        try:
            name, count = _name_and_count(entry, number)
            if _is_integer(name):
                steps = [numbered_step(int(name), notation)]
            elif isinstance(name, str) and name.strip():
                steps = known[name] = known.get(name) or read_text(name)
            else:
                raise ValueError(f"{entry!r:.40} is not a step; {notation.hint}")
            if not _is_integer(count) or count < 0:
                raise ValueError(f"{count!r:.40} is not a count")
            check_length(len(plan) + len(steps) * count)
            plan += steps * count
            if notation.moves and isinstance(entry, Mapping) and (cell := _cell(entry.get("to"))):
                plan.waypoints.append(Waypoint(len(plan), cell))
                check_leg(plan.waypoints[-2:][0], plan.waypoints[-1])
        except ValueError as error:
            raise ValueError(f"entry {number} of the plan: {error}") from None
    return plan


def _plans(data: Mapping[Any, Any]) -> list[Any]:
    found = {_key(key): value for key, value in data.items() if isinstance(value, list | str | dict)}
    return [found[key] for key in _FINAL_KEYS if key in found] or [found[key] for key in _PLAN_KEYS if key in found]


def _name_and_count(entry: Any, number: int) -> tuple[Any, Any]:
    if isinstance(entry, list | tuple) and len(entry) == 2 and isinstance(entry[0], str):
        return entry[0], entry[1]
    if not isinstance(entry, Mapping):
        return entry, 1
    fields = {_key(key): value for key, value in entry.items()}
    fields = {
        key: value
        for key, value in fields.items()
        if not (key in _INDEX_KEYS and value in (number, number - 1))
        and not (key in _CELL_KEYS and _cell(value))
        and not (key in _REMARK_KEYS and not AMENDS.search(str(value)))
    }
    names = [fields.pop(key) for key in _STEP_KEYS if key in fields and (key != "step" or isinstance(fields[key], str))]
    counts = [fields.pop(key) for key in _COUNT_KEYS if key in fields]
    if not names and not counts and len(fields) == 1:
        return fields.popitem()  # as in {"down": 2}
    if fields or len(counts) > 1:
        raise ValueError(f"cannot tell what {next(iter(fields), 'a second count')!r:.40} does to the step")
    count = counts[0] if counts else 1
    count = int(float(count)) if re.fullmatch(r"\d{1,9}(?:\.0)?", str(count)) else count
    if len(names) > 1 and not all(isinstance(name, str) for name in names):
        raise ValueError(f"{entry!r:.40} names more than one step")
    words = dict.fromkeys(map(str, names))  # {"action": "move", "direction": "down"} reads as "move down".
    return names[0] if len(names) == 1 else " ".join(words), count


def _cell(entry: Any) -> Cell | None:
    if isinstance(entry, Mapping) and len(entry) == 2:
        entry = (entry.get("row"), entry.get("column", entry.get("col")))
    if isinstance(entry, list | tuple) and len(entry) == 2 and all(map(_is_integer, entry)):
        return int(entry[0]), int(entry[1])
    return None


def _is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _key(key: Any) -> str:
    return str(key).lower().replace("_", " ")
