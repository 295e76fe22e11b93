"""Answers out of a model's prose. Each parser raises `BadReply` where it would have to guess."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pitwi.errors import BadReply

Schema = TypeVar("Schema", bound=BaseModel)

LONGEST_REPLY = 1_000_000  # letters
MAX_BROKEN = 200  # brackets that open no JSON, each of which may cost a pass over the reply

_STATED = re.compile(r"\b(?:answer|label|choice)\b[\"'*_ ]{0,4}(?:is\b:?|[:=])", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[.;!\n]|(?<=\?)| - |[\u2013\u2014]|\b(?:but|so|because|since)\b", re.IGNORECASE)
_DENIAL = re.compile(
    r"\b(?:not|no|non|never|neither|nor|cannot|without|unlike|than|instead of|unable|unsure|unclear|whether|if)\b"
    r"|n['\u2019]t\b",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    r"[\W_]{0,4}(?:(?:is|are|would be|seems)(?: not|n['\u2019]t| wrong| incorrect| unlikely| absent)|: no\b)",
    re.IGNORECASE,
)
_FRESH_START = re.compile(r"[,:] *(?=(?:it|this|that|the|just|rather|only)\b)", re.IGNORECASE)
_UPON = re.compile(r" (?:(?!or |and )\w+ )?(?:in|on) (?:the |a )?", re.IGNORECASE)  # "a hole in the ice" is a hole
_REFUSAL = re.compile(
    r"\b(?:sorry|(?:cannot|can['\u2019]t|unable to|hard to) (?:tell|see|say|help|assist|determine|identify))\b",
    re.IGNORECASE,
)
_NUMBERED = re.compile(
    r"(?:^|(?<=[\s,;{|(\[*#]))(?P<number>\d{1,3})[\"'*]{0,2} ?(?:[:=)|\]]|\.(?!\d)|[-\u2013] )", re.MULTILINE
)


def excerpt(text: str) -> str:
    """The start of a reply, for a message."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def json_values(text: str) -> list[Any]:
    """Every outermost JSON object or array, in a code fence or not, in order."""
    return list(_json_values(_bounded(text)))


def parse_json(text: str, schema: type[Schema]) -> Schema:
    """The last JSON value that fits `schema`: a model's final word comes after its drafts."""
    problem = f"no JSON in {excerpt(text)}"
    for value in reversed(json_values(text)):
        try:
            return schema.model_validate(value)
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"the reply's JSON does not fit: {'.'.join(map(str, first['loc'])) or 'top'}: {first['msg']}"
    raise BadReply(problem)


def parse_label(text: str, names: Sequence[str], descriptions: Sequence[str] = ()) -> int:
    """The index of the one name that the reply asserts. "Not a hole, it is ice" is ice; "ice or hole" is neither.

    A description that is repeated word for word stands for its name, whatever other names it holds.
    """
    bare = _bounded(text).strip(" \n\t.*\"'`")
    if bare in names:
        return names.index(bare)
    for name, words in sorted(zip(names, descriptions, strict=False), key=lambda pair: -len(pair[1])):
        if " " in words and descriptions.count(words) == 1:
            text = name.join(re.split(rf"(?<!\w){re.escape(words)}(?!\w)", text, flags=re.IGNORECASE))
    finder = _name_finder(tuple(names))

    def mentions(clause: str) -> list[tuple[int, re.Match[str]]]:
        found = list(finder.finditer(clause))
        ground = {after for before, after in pairwise(found) if _UPON.fullmatch(clause, before.end(), after.start())}
        return [(int(str(match.lastgroup)[1:]), match) for match in found if match not in ground]

    return _one(text, mentions)


def parse_option(text: str, letters: str = "ABCDE") -> int:
    """The index of the one option letter that the reply chooses. "Based on the crop, (C)" is C, not B."""
    bare = _bounded(text).strip(" \n\t.*\"'`()[]").upper()
    if len(bare) == 1 and bare in letters:
        return letters.index(bare)
    # A capital on its own, unless it is the article or the pronoun before a further word.
    alone = re.compile(
        rf"(?<![\w'\u2019-])(?!(?:A|I) (?!(?:is|and|or|because)\b)[a-z])[{letters}](?![\w'\u2019-])"
        rf"|(?<=\()[{letters.lower()}](?=\))|(?<=[Oo]ption )[{letters}]\b"
    )
    marked = re.compile(rf"(?<=\()[{letters}](?=\))|(?<=[Oo]ption )[{letters}]\b|^[{letters}](?=\))")
    finder = marked if marked.search(text) and not _STATED.search(text) else alone
    return _one(text, lambda clause: [(letters.index(found[0].upper()), found) for found in finder.finditer(clause)])


def parse_numbered(text: str, count: int, parse: Callable[[str], int]) -> list[int | None]:
    """An answer for each of the numbers 1 to `count`, or `None` where it is missing, unclear or contradicted."""
    marks = list(_NUMBERED.finditer(_bounded(text)))
    ends = [mark.start() for mark in marks[1:]] + [len(text)]
    entries = [(int(mark["number"]), text[mark.end() : end]) for mark, end in zip(marks, ends, strict=False)]
    entries = [(number, entry) for number, entry in entries if entry.strip()]  # as in "Crops 1 to 16:"
    if any(not 1 <= number <= count for number, _ in entries):
        raise BadReply(f"the reply's numbers do not run from 1 to {count}: {excerpt(text)}")
    said: list[set[int | None]] = [set() for _ in range(count)]
    for number, entry in entries or _unnumbered(text, count):
        try:
            said[number - 1].add(parse(entry.strip().partition("\n")[0]))
        except BadReply:
            said[number - 1].add(None)
    answers = [options.pop() if len(options) == 1 else None for options in said]
    if all(answer is None for answer in answers):
        raise BadReply(f"no numbered answers in {excerpt(text)}")
    return answers


def _unnumbered(text: str, count: int) -> list[tuple[int, str]]:
    """A bare list serves if its length is right."""
    items = [item for item in re.split(r"[,\n]", re.sub(r"```\w*|[\[\]]", "", text)) if item.strip()]
    return list(enumerate(items, 1)) if len(items) == count else []


def _bounded(text: str) -> str:
    if len(text) > LONGEST_REPLY:
        raise BadReply(f"the reply is longer than {LONGEST_REPLY:,} letters")
    return text


def _json_values(text: str) -> Iterator[Any]:
    decoder, opening, at, broken = json.JSONDecoder(), re.compile(r"\{\s*[\"}]|\[\s*[\"\[\]{\dntf-]"), 0, 0
    while broken < MAX_BROKEN and (found := opening.search(text, at)):
        try:
            value, at = decoder.raw_decode(text, found.start())
            yield value
        except (ValueError, RecursionError):
            at, broken = found.start() + 1, broken + 1


@lru_cache(maxsize=64)
def _name_finder(names: tuple[str, ...]) -> re.Pattern[str]:
    """Longer names come first, so that `stone wall` is not taken for `stone`."""
    groups = []
    for index, name in sorted(enumerate(names), key=lambda item: -len(item[1])):
        words = "[ _-]".join(re.escape(word) for word in re.split("[ _-]", name))
        groups.append(f"(?P<n{index}>{words if len(name) < 2 else f'(?i:{words}s?)'})")
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(groups)})(?![^\W_]|-(?:like|free|less))")


def _one(text: str, mentions: Callable[[str], list[tuple[int, re.Match[str]]]]) -> int:
    """The one thing asserted: in the clause after the last "answer is", or else in the whole reply."""
    stated = _STATED.split(text)
    passages = [next(_clauses(stated[-1]), "")] if len(stated) > 1 else []
    if not passages and _REFUSAL.search(text):
        raise BadReply(f"the model could not tell: {excerpt(text)}")
    for passage in [*passages, text]:
        asserted: set[int] = set()
        for clause in _clauses(passage):
            denial = _DENIAL.search(clause)
            for index, found in mentions(clause):
                denied = (denial and denial.start() < found.start()) or _DENIED_AFTER.match(clause, found.end())
                if not denied and not clause.endswith("?"):
                    asserted.add(index)
        if len(asserted) == 1:
            return asserted.pop()
        if asserted:
            break
    raise BadReply(f"no single answer in {excerpt(text)}")


def _clauses(text: str) -> Iterator[str]:
    """The stretches over which a denial holds: "not ice, hole or goal" is one, "not ice, it is a hole" two."""
    for sentence in _CLAUSE_END.split(text):
        yield from (clause.strip() for clause in _FRESH_START.split(sentence) if re.search(r"[^\W_]", clause))
