"""The steps in one line of a typed plan: words, letters, arrows, counts and asides."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from pitwi.plan_words import Notation

MAX_STEPS = 100_000

_NUMBERS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_COUNTS = {word: count for count, word in enumerate(_NUMBERS.split(), 1)}
_TIMES = {"once": 1, "twice": 2, "thrice": 3}
VERBS = r"move|moves|moving|go|goes|going|walk|head|step|turn|continue|proceed|take|press|keep|slide|apply"
JOINTS = r"then|and|next|first|second|third|finally|lastly|now|afterwards|after that|followed by"
_FILLERS = rf"{VERBS}|times?|steps|cells?|squares?|tiles?|spaces?|blocks?|more|again|by|for|to|the|another|straight"
_FILLERS += r"|you|i|we|should|will|can|just|please|action|start by|back"
_FAR = r"left|right|bottom|top|edge|wall|end|corner|there"  # "Down to the wall" may be any number of steps.
_ASIDE = rf"to(?! the (?:{_FAR})\b)|so|because|since|avoiding|reaching|towards?|into|onto|past|from|which|arriving"
_PLACE = r"[(\[] ?-?\d{1,9} ?, ?-?\d{1,9} ?[)\]]"
_ARROW = r"-{1,3}>|={1,3}>|[\u2192\u21d2\u27f6\u279c\u2794\u27a1]"
_SCENERY = re.compile(
    r"\b(?:top|bottom|upper|lower)[ -](?:left|right)\b|\b(?:left|right)[ -](?:corner|side|edge|column|hand)\b"
    r"|\b(?:on|at|from) (?:the|your|its) (?:left|right)\b|\b(?:all|is|looks|be) right\b"
    r"|\bright (?:plan|answer|way|path|route)\b|\b(?:ends?|sums?|set) up\b",
    re.IGNORECASE,
)
_DIAGONAL = re.compile(r"(?<![\w-])(up|down|north|south)-(left|right|east|west)(?![\w-])", re.IGNORECASE)
_QUALIFIES = re.compile(r"\b(?:or|repeat\w*|until|instead|times|twice|again|skip|optional\w*)\b", re.IGNORECASE)
_VISITED = re.compile(rf"(?:\b(?:to|from|reach)|{_ARROW}) ?({_PLACE})|({_PLACE})(?= ?(?:{_ARROW}))", re.IGNORECASE)
_GROUP = re.compile(r"\(([^()]*)\)(?: ?[x*^]?(\d{1,6})\b)?")
_BARE_COUNT = re.compile(r" ?(?:[x*] ?\d+|\d+ ?(?:x|times|steps)|twice) ?", re.IGNORECASE)


class Unclear(Exception):
    """A line that names steps, but not so that they are certain."""


class _Lexer:
    def __init__(self, notation: Notation) -> None:
        self.words, self.letters = notation.words, notation.letters

    @cached_property
    def _letter(self) -> str:
        return _any_of(self.letters)

    @cached_property
    def _token(self) -> re.Pattern[str]:
        kinds = {
            "word": rf"(?i:{_any_of(self.words)})(?![^\W\dx]|'|x[^\W\d])",
            "joint": rf"(?i:{JOINTS})\b|[,;.!|/+>&]|{_ARROW}",
            "aside": rf"(?i:{_ASIDE})\b|[:\u2013\u2014]|(?<= )-+(?= )",
            "filler": rf"(?i:{_FILLERS})\b|-(?!\d)|[\[\]{{}}\"]",
            "times": rf"[x*] ?\d{{1,9}}|\d{{1,9}} ?(?i:times\b)|(?i:{_any_of(_TIMES)})\b",
            "letters": rf"(?:(?:{self._letter})\d{{0,9}})++(?![^\W\dx]|'|x[^\W\d])",
            "count": rf"\d{{1,9}}(?!\d)(?: ?[x*])?|(?i:{_any_of(_COUNTS)})\b",
            "other": r"[\w']+|\S",
        }
        return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()))

    def tokens(self, text: str) -> Iterator[tuple[str, str]]:
        """Each token's kind, which is `step`, `joint`, `aside`, `filler`, `times`, `count` or `other`, and value."""
        for found in self._token.finditer(text):
            kind, value = str(found.lastgroup), found[0]
            if kind == "word":
                yield "step", self.words[value.lower()]
            elif kind == "letters":
                for letter, count in re.findall(rf"({self._letter})(\d*)", value):
                    yield "step", self.letters[letter]
                    if count:
                        yield "times", count
            else:
                yield kind, value


lexer = lru_cache(maxsize=32)(_Lexer)


class Line(NamedTuple):
    steps: list[str]
    strange: list[str]
    """Words that are neither steps nor usual beside them."""
    orders: bool
    """A clause starts with a step, or a verb precedes one: the line does more than mention steps."""


def read_line(text: str, notation: Notation) -> Line:
    """Raises `Unclear` if a count has no certain step."""
    text = re.sub(rf"(?:(?:{_ARROW}) ?)?{_PLACE}(?: ?(?:{_ARROW}))?", " ", text)
    if sum(len(inside) * int(times or 1) for inside, times in _GROUP.findall(text)) > len(text) + 20 * MAX_STEPS:
        raise Unclear(f"the plan has more than {MAX_STEPS:,} steps")
    text = _GROUP.sub(lambda found: _bracket(found, notation), _SCENERY.sub("there", _DIAGONAL.sub(r"\1\2", text)))
    tokens = list(lexer(notation).tokens(text))
    if notation.arrows and not any(kind == "step" for kind, _ in tokens):
        # Between named steps an arrow separates. Only without them is it a step itself.
        tokens = [("step", notation.arrows[v]) if v in notation.arrows else (kind, v) for kind, v in tokens]
    clauses: list[list[tuple[str, str]]] = [[]]
    strange, orders, aside, named, previous = [], False, False, False, ""
    for kind, value in tokens:
        commanded = kind == "step" and bool(re.fullmatch(VERBS, previous, re.IGNORECASE))
        if kind == "joint":
            clauses.append([])
            named = False
            aside = aside and value.lower() == "and"
        elif kind == "aside" and named:
            aside = True
        elif aside and (kind in ("step", "count", "times") or _QUALIFIES.match(value)):
            strange.append(value)  # Is it part of the remark, or of the plan?
        elif kind in ("step", "count", "times"):
            orders |= commanded or (kind == "step" and not strange)
            named |= kind == "step"
            clauses[-1].append((kind, value))
        elif kind == "other" and not aside:
            strange.append(value)
        previous = value if kind not in ("count", "times") else previous
    if strange or not any(kind == "step" for clause in clauses for kind, _ in clause):
        return Line([value for clause in clauses for kind, value in clause if kind == "step"], strange, orders)
    steps: list[str] = []
    for step, count in (pair for clause in clauses for pair in _counted(clause)):
        steps += [step] * within_limit(count, len(steps))
    return Line(steps, [], orders)


def cells_visited(text: str) -> list[tuple[int, ...]]:
    """The cells that a line says it moves from and to."""
    return [tuple(map(int, re.findall(r"-?\d+", "".join(found)))) for found in _VISITED.findall(text)]


def within_limit(more: int, steps: int) -> int:
    if more + steps > MAX_STEPS:
        raise Unclear(f"the plan has more than {MAX_STEPS:,} steps")
    return more


def _counted(clause: list[tuple[str, str]]) -> Iterator[tuple[str, int]]:
    """Counts come before their steps if the clause starts with one, and otherwise after them."""
    before = bool(clause) and clause[0][0] != "step"
    ordered = clause[::-1] if before else clause
    if clause and clause[-1][0] == "step" and not before and any(kind == "count" for kind, _ in clause):
        raise Unclear("a count stands between two steps; put a comma on one side of it")
    pairs: list[tuple[str, int]] = []
    for place, (kind, value) in enumerate(ordered):
        if kind == "step":
            pairs.append((value, 1))
        elif not place or ordered[place - 1][0] != "step":
            raise Unclear(f"cannot tell which step {value!r} counts")
        else:
            count = (_COUNTS | _TIMES).get(value.lower()) or int(re.sub(r"\D", "", value))
            pairs[-1] = (pairs[-1][0], count)
    return reversed(pairs) if before else iter(pairs)


def _bracket(found: re.Match[str], notation: Notation) -> str:
    """Brackets hold a count, a group of steps, the last step in other words, or a remark."""
    inside = found[1]
    if _BARE_COUNT.fullmatch(inside) or _QUALIFIES.search(inside):
        return f" {inside} "
    line = read_line(inside, notation)
    lead = found.string[max(found.start() - 30, 0) : found.start()]
    last = [value for kind, value in lexer(notation).tokens(lead) if kind != "filler"][-1:]
    if line.strange or not line.steps or (line.steps == last and not found[2]):
        return " " + (found[0][len(inside) + 2 :])
    return f", {inside}," * int(found[2] or 1)


def _any_of(words: Mapping[str, object]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
