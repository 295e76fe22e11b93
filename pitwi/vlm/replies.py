"""Parse labels, options and JSON from a model's reply. Each parser raises `BadReply` where it would have to guess."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pitwi.errors import BadReply
from pitwi.vlm.final_answer import read_final, without_markup, without_thinking

Schema = TypeVar("Schema", bound=BaseModel)

MAX_REPLY = 1_000_000  # letters
MAX_BROKEN = 200  # brackets that open no JSON, each of which may cost a pass over the reply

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
_FAILURE = re.compile(  # A server's or a proxy's message in place of an answer.
    r"\b(?:\w{0,30}error|exception|traceback|fail(?:ed|ure)|timed? ?out|unavailable|overloaded|rate limit|quota"
    r"|is loading|try again|please (?:wait|upload|provide|retry))\b",
    re.IGNORECASE,
)
_BEFORE_VERB = re.compile(
    r"\b(?:let's|let me|let us|please|will|i'll|i|we|my|(?:about|going|ready) to) \Z", re.IGNORECASE
)
_AFTER_VERB = re.compile(r" (?:the|a|an|your|my|by \w+ing|again)\b", re.IGNORECASE)
_FAULTED = re.compile(
    r".{0,80}?(?:\b(?:wrong|incorrect|illegal|invalid|impossible|blocked|fails?|hits?|violates?|breaks?|collides?"
    r"|(?:leads?|runs?|falls?) into|cannot|not)\b|n['\u2019]t\b)",
    re.IGNORECASE,
)
_CHOSEN = re.compile(r"\b(?:choose|pick|select|go with) (?:option )?[*(]{0,3}\Z", re.IGNORECASE)
_ENDORSED = re.compile(r"[*)]{0,3} is (?:the )?(?:only )?(?:correct|right|best|answer)\b", re.IGNORECASE)
_NAMED_THING = re.compile(r"\b(?:block|column|tile|cell|point|stack|object)s? \(?\Z", re.IGNORECASE)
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
    for value in reversed(json_values(without_thinking(text))):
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

    def asserted(clause: str) -> set[int]:
        found = list(finder.finditer(clause))
        ground = {after for before, after in pairwise(found) if _UPON.fullmatch(clause, before.end(), after.start())}
        nouns = [name for name in found if not _preceded(name, _BEFORE_VERB) and not _followed(name, _AFTER_VERB)]
        return {int(str(name.lastgroup)[1:]) for name in _undenied(clause, nouns) if name not in ground}

    def whole(reply: str) -> int:
        reply = without_markup(reply)
        if _REFUSAL.search(reply) or _FAILURE.search(finder.sub("", reply)):
            raise BadReply(f"the model did not answer: {excerpt(text)}")
        return _only(set().union(*map(asserted, _clauses(reply))), text)

    def marked(answer: str) -> int:
        first = asserted(next(_clauses(without_markup(answer)), ""))
        return _only(first, text) if first else whole(answer)

    return read_final(text, marked, whole)


def parse_option(text: str, letters: str = "ABCDE") -> int:
    """The index of the one option letter that the reply chooses. "Based on the crop, (C)" is C, not B."""
    # A capital on its own, unless it is the article or the pronoun before a further word.
    finder = re.compile(
        rf"(?<![\w'\u2019-])(?!(?:A|I) (?!(?:is|and|or|because)\b)[a-z])[{letters}](?![\w'\u2019-])"
        rf"|(?<=\()[{letters.lower()}](?=\))|(?<=[Oo]ption )[{letters}]\b"
    )

    def mentions(clause: str) -> list[re.Match[str]]:
        return [found for found in _undenied(clause, finder.finditer(clause)) if not _preceded(found, _NAMED_THING)]

    def marked(answer: str) -> int:
        clause = next(_clauses(without_markup(answer)), "")
        bare = clause.strip(" \t*\"'`()[]{}").upper()
        if len(bare) == 1 and bare in letters:
            return letters.index(bare)
        if any(map(_faulted, mentions(clause))):
            return chosen_in(answer)
        return _only({letters.index(found[0].upper()) for found in mentions(clause)}, text)

    def whole(reply: str) -> int:
        if _REFUSAL.search(reply):
            raise BadReply(f"the model did not answer: {excerpt(text)}")
        return marked(reply) if len(re.findall(r"\w", reply)) == 1 else chosen_in(reply)

    def chosen_in(passage: str) -> int:
        named = [found for clause in _clauses(without_markup(passage)) for found in mentions(clause)]
        chosen = [found for found in named if _preceded(found, _CHOSEN) or _followed(found, _ENDORSED)]
        if not chosen and any(map(_faulted, named)):
            raise BadReply(f"no single answer in {excerpt(text)}")
        return _only({letters.index(found[0].upper()) for found in chosen or named}, text)

    return read_final(_bounded(text), marked, whole)


def parse_numbered(text: str, count: int, parse: Callable[[str], int]) -> list[int | None]:
    """An answer for each of the numbers 1 to `count`, or `None` where it is missing, unclear or contradicted."""
    text = without_thinking(_bounded(text))
    try:
        return read_final(text, lambda answer: _numbered(answer, count, parse, whole=answer == text))
    except BadReply:
        return _numbered(text, count, parse, whole=True)  # The marks may be each crop's own: "1. Label: ice".


def _numbered(text: str, count: int, parse: Callable[[str], int], whole: bool) -> list[int | None]:
    text = without_markup(text)
    marks = list(_NUMBERED.finditer(text))
    ends = [mark.start() for mark in marks[1:]] + [len(text)]
    entries = [(int(mark["number"]), text[mark.end() : end]) for mark, end in zip(marks, ends, strict=False)]
    entries = [(number, entry) for number, entry in entries if entry.strip()]  # as in "Crops 1 to 16:"
    if any(not 1 <= number <= count for number, _ in entries) or (entries and not whole and entries[0][0] != 1):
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
    if len(text) > MAX_REPLY:
        raise BadReply(f"the reply is longer than {MAX_REPLY:,} letters")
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


def _undenied(clause: str, mentions: Iterable[re.Match[str]]) -> list[re.Match[str]]:
    """The mentions that a clause neither denies nor asks about."""
    denial = _DENIAL.search(clause)
    end = 0 if clause.endswith("?") else denial.start() + 1 if denial else len(clause)
    return [found for found in mentions if found.start() < end and not _followed(found, _DENIED_AFTER)]


def _preceded(found: re.Match[str], words: re.Pattern[str]) -> bool:
    return bool(words.search(found.string, max(found.start() - 30, 0), found.start()))


def _followed(found: re.Match[str], words: re.Pattern[str]) -> bool:
    return bool(words.match(found.string, found.end()))


def _faulted(letter: re.Match[str]) -> bool:
    """Whether a clause finds fault with an option. "B) step 2 is illegal" quotes the option, and does not."""
    quoted = letter.start() < len("**(B") and letter.string.startswith((")", ":"), letter.end())
    return not quoted and _followed(letter, _FAULTED)


def _only(asserted: set[int], text: str) -> int:
    if len(asserted) != 1:
        raise BadReply(f"no single answer in {excerpt(text)}")
    return asserted.pop()


def _clauses(text: str) -> Iterator[str]:
    """The stretches over which a denial holds: "not ice, hole or goal" is one, "not ice, it is a hole" two."""
    for sentence in _CLAUSE_END.split(text):
        yield from (clause.strip() for clause in _FRESH_START.split(sentence) if re.search(r"[^\W_]", clause))
