"""Read the steps in one sentence of a plan: words, letters, arrows, counts, cells and remarks.

Whatever is not understood is reported, as `Sentence.strange` or as a `ValueError`, and never skipped.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from pitwi.plan_words import Notation
from pitwi.rules import Cell
from pitwi.validation.plan_cells import Waypoint

MAX_STEPS = 100_000

_NUMBERS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_COUNTS = {word: count for count, word in enumerate(_NUMBERS.split(), 1)} | {"once": 1, "twice": 2, "thrice": 3}
_COUNT = rf"(?:\d{{1,9}}|{_NUMBERS.replace(' ', '|')})"
_UNITS = r"steps?|moves|cells?|squares?|tiles?|spaces?|blocks?|rows?|columns?|units?"
VERBS = r"move|moves|moving|go|goes|going|walk|head|step|turn|rotate|continue|proceed|take|press|slide|apply|perform"
JOINTS = r"then|and|next|first|second|third|finally|lastly|now|afterwards|after that|followed by"
_NEEDS_STEP = rf"{VERBS}|more|again|another|straight|back"  # "Go back" is an order, though it names no step.
_FILLERS = (
    rf"{_UNITS}|times?|by|for|to|the|(?:you|i|we)(?:'d|'ll)?|let's|(?:player|agent|elf)|should|will|would|can|must"
    r"|needs? to|just|simply|please|action|start by|start|goal|therefore|thus|sure|okay|ok"
)
# "Down to the wall" may be any number of steps, so it is no remark.
_FAR = r"left|right|bottom|top|edge|wall|end|corner|there|last|far|very|border|boundary"
_REMARK = (
    rf"(?:in order )?to(?! the (?:{_FAR})\b)|because|since|avoiding|reach(?:ing|es)?|towards?|into|onto|past"
    r"|(?:starting )?from|starting|which|arriv(?:e|ing)|landing"
)
CELL = r"(?:[(\[] ?(?:row ?)?-?\d{1,9} ?, ?(?:col(?:umn)? ?)?-?\d{1,9} ?[)\]]|\brow \d{1,9},? col(?:umn)? \d{1,9}\b)"
ARROW = r"(?:-{1,3}>|={1,3}>|[\u2192\u21d2\u27f6\u279c\u2794\u27a1])"
_SCENERY = re.compile(
    r"\b(?:top|bottom|upper|lower)[ -](?:left|right)\b|\b(?:left|right)[ -](?:corner|side|edge|column|hand)\b"
    r"|\b(?:on|at|from) (?:the|your|its) (?:left|right)\b|\b(?:all|is|looks|be) right\b"
    r"|\bright (?:plan|answer|way|path|route)\b|\b(?:ends?|sums?|set) up\b",
    re.IGNORECASE,
)
_DIAGONAL = re.compile(r"(?<![\w-])(up|down|north|south)-(left|right|east|west)(?![\w-])", re.IGNORECASE)
MULTIPLIES = re.compile(
    r"\b(?:repeat\w*|twice|thrice|times|(?<!\d )x ?\d+|\d+ ?x(?! ?\d)"
    r"|doubl\w+|revers\w+|backwards?|inver[st]\w*|mirror\w*|opposite"
    r"|(?:steps|moves|step) \d+ ?(?:-|\u2013|to|and) ?\d+"
    rf"|each(?: \w+){{1,3}} (?!1 |one ){_COUNT} (?:{_UNITS})|(?!1 |one ){_COUNT} \w+ (?:for )?each)\b",
    re.IGNORECASE,
)
"""Words that change the steps beside them, before or after."""
AMENDS = re.compile(
    rf"{MULTIPLIES.pattern}|\b(?:und[oi]\w{{0,3}}|redo|again|until|skip|omit|remove|delete|drop|ignore|disregard|forget"
    r"|replace|swap|change|add|append|insert|except|optional\w*|actually|wait|oops|correction|scratch|cancel|mistake"
    r"|so on|etc|leave out|not needed|unnecessary|extra|forgot|missing"
    rf"|wrong|should (?:be|have been|read)|(?:once|{_COUNT}) more|another|the same|back|all the way|as far as)\b",
    re.IGNORECASE,
)
"""Words that change or withdraw the steps before them."""
_QUALIFIES = re.compile(
    rf"{AMENDS.pattern}|\b(?:or|instead|not|no|never|unless|if|maybe|several|few|many|couple|multiple|anti|counter)\b",
    re.IGNORECASE,
)
_NO_DANGER = re.compile(r"\b(?:no|not a) (?:holes?|walls?|obstacles?)\b", re.IGNORECASE)
_POSITION = re.compile(r"(?<!to )\b(?:row|col|column|step|state|position) \d+\b(?!,? col)", re.IGNORECASE)
_WAYPOINTS = ("from", "to", "path")
_LEADING_COUNT = re.compile(
    rf" ?(?:for |by )?(?:{_COUNT} (?:more )?(?P<unit>{_UNITS}|times?)\b|[x*] ?\d{{1,9}}\b|\d{{1,9}} ?x\b"
    rf"|(?:once|twice|thrice)\b|(?P<bare>{_COUNT}) ?\Z)",
    re.IGNORECASE,
)
_TOTAL = re.compile(rf" ?(?:total:? (?:of )?{_COUNT}(?: \w+)?|{_COUNT} (?:\w+ )?(?:in )?total) ?", re.IGNORECASE)


class Token(NamedTuple):
    kind: str
    text: str
    value: str = ""
    """The action of a step, or the inside of a bracket."""


@dataclass
class Sentence:
    """What one sentence says. If anything is `strange`, `steps` holds only the steps that it mentions."""

    steps: list[str] = field(default_factory=list)
    waypoints: list[Waypoint] = field(default_factory=list)
    strange: list[str] = field(default_factory=list)
    """Words that are neither steps nor usual beside them."""
    orders: bool = False
    """It starts with a step, or a verb precedes one: it does more than mention steps."""


def read_sentence(text: str, notation: Notation) -> Sentence:
    """Read one sentence. Raises `ValueError` if a count or a bracket has no certain meaning."""
    tokens = list(_tokens(_SCENERY.sub("there", _DIAGONAL.sub(r"\1\2", text)), notation))
    if not any(token.kind == "step" for token in tokens):
        # Between named steps an arrow separates. Only without them is it a step itself.
        tokens = [Token("step", t.text, notation.arrows[t.text]) if t.text in notation.arrows else t for t in tokens]
    sentence = Sentence()
    clauses = _clauses(_unbracketed(tokens, notation), sentence, notation)
    if sentence.strange or not any(token.kind in ("step", "group") for clause in clauses for token in clause):
        sentence.steps = [token.value for clause in clauses for token in clause if token.kind == "step"]
        if sentence.strange:
            return sentence
        clauses = [[token for token in clause if token.kind in _WAYPOINTS] for clause in clauses]
    for clause in clauses:
        before = len(sentence.steps)
        for steps, count in _counted([token for token in clause if token.kind not in _WAYPOINTS], notation):
            check_length(len(sentence.steps) + len(steps) * count)
            sentence.steps += steps * count
        for token in clause:
            if token.kind in ("from", "path"):
                sentence.waypoints.append(Waypoint(before, cells_in(token.text)[0]))
            if token.kind in ("to", "path"):
                sentence.waypoints.append(Waypoint(len(sentence.steps), cells_in(token.text)[-1]))
    sentence.waypoints.sort(key=lambda waypoint: waypoint.steps)
    return sentence


def mentions_steps(text: str, notation: Notation) -> bool:
    """Whether the text names any step, as a word, a letter or an arrow."""
    tokens = _tokens(_SCENERY.sub("there", text).replace("(", " "), notation)
    return any(token.kind == "step" or token.text in notation.arrows for token in tokens)


def stray_modifier(text: str, notation: Notation) -> str:
    """A modifier in a text without steps, unless the text only explains it."""
    tokens = list(_tokens(text.replace("(", " "), notation))
    if re.search(r"(?i)mean|denot|indicat|notation", text) or any(token.kind == "step" for token in tokens):
        return ""
    return next((token.text for token in tokens if token.kind == "modifier"), "")


def cells_in(text: str) -> list[Cell]:
    pairs = (re.findall(r"-?\d+", cell) for cell in re.findall(CELL, text, re.IGNORECASE))
    return [(int(row), int(column)) for row, column in pairs]


def numbered_step(number: int, notation: Notation) -> str:
    """The action that the environment gives this number."""
    if not 0 <= number < len(notation.numbers) or not notation.numbers[number]:
        raise ValueError(f"{number} is not a step; {notation.hint}")
    return notation.numbers[number]


def check_length(steps: int) -> None:
    if steps > MAX_STEPS:
        raise ValueError(f"the plan has more than {MAX_STEPS:,} steps")


@lru_cache(maxsize=32)
def _patterns(notation: Notation) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """The patterns of any token, and of one letter with its count."""
    # In "R- U-" the hyphens are primes, but in "R-U-F" they separate.
    letter = _any_of(notation.letters) + r"(?:(?<!-)|(?![\w>]))"
    whole = r"(?![^\W\dx]|'|x[^\W\d])"
    kinds = {
        "path": rf"(?i:(?:from )?{CELL}(?: ?(?:{ARROW}|to) ?{CELL})++)",
        "from": rf"(?i:(?:(?:starting )?from|(?:start|begin)\w*(?: position)?(?: at| is|:)?) ?(?:\w+ )?{CELL}"
        rf"|{CELL}(?= ?{ARROW}))",
        "to": rf"(?i:(?:(?<!next )(?<!close )(?<!adjacent )(?:in)?to|reach(?:ing)?|now at|{ARROW})"
        rf" ?(?:the )?(?:(?:cell|position|goal|goal at) )?{CELL})",
        "cell": rf"(?i:(?:at )?{CELL})",
        "bracket": r"\((?P<inside>(?:[^()]|\([^()]{0,40}+\))*+)\)(?: ?[x*^]? ?(?P<repeats>\d{1,6})\b(?! [a-z]))?",
        "word": rf"(?i:{_any_of(notation.words)}){whole}",
        "modifier": rf"(?i:{_any_of(notation.modifiers)})(?!\w)",
        "joint": rf"(?i:{JOINTS})\b|[,;!|/+>&]|\.(?!\.)|{ARROW}",
        "remark": rf"(?i:{_REMARK})\b|[:\u2013\u2014]|(?<= )-+(?= )",
        "so": r"(?i:so)\b",
        "filler": rf"(?i:{_NEEDS_STEP}|{_FILLERS})\b|(?<=[\w'])-(?=[^\W\d])|[\[\]{{}}\"\u2705\u2713\u2714]",
        "times": rf"[x*] ?\d{{1,9}}(?!\d)|(?i:{_COUNT} ?(?:more )?times|once|twice|thrice)\b",
        "letters": rf"(?:{letter}\d{{0,9}})++{whole}",
        "count": rf"\d{{1,9}}(?!\d)(?: ?[x*])?|(?i:{_COUNT})\b",
        "other": r"[\w']+|\S",
    }
    token = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items())
    return re.compile(token), re.compile(rf"({letter})(\d*)")


def _tokens(text: str, notation: Notation) -> Iterator[Token]:
    any_token, letter = _patterns(notation)
    for found in any_token.finditer(text):
        kind = str(found.lastgroup)
        if kind == "word":
            yield Token("step", found[0], notation.words.get(found[0].lower()) or _misspelt(found[0], notation))
        elif kind == "letters" and not (found[0].endswith("-") and text.endswith("-", 0, found.start())):
            for symbol, count in letter.findall(found[0]):
                yield Token("step", symbol, notation.letters[symbol])
                if count:
                    yield Token("suffix", count)
        elif kind == "bracket":
            yield Token(kind, found[0], found["inside"])
            if found["repeats"]:
                yield Token("suffix", found["repeats"])
        else:
            yield Token("other" if kind == "letters" else kind, found[0])


def _misspelt(word: str, notation: Notation) -> str:
    """Refuse a word that matched only by Unicode's case folding, as with a dotless i."""
    raise ValueError(f"{word!r} is not a step; {notation.hint}")


def _unbracketed(tokens: list[Token], notation: Notation) -> Iterator[Token]:
    """Resolve each bracket: it holds a count, a modifier, a group of steps, the last step again, or a remark."""
    steps = sum(token.kind == "step" for token in tokens)
    counts = sum(token.kind == "bracket" and bool(_LEADING_COUNT.match(token.value)) for token in tokens)
    last = Token("", "")
    for place, token in enumerate(tokens):
        if token.kind != "bracket":
            yield token
        elif count := _LEADING_COUNT.match(token.value) if token.value.strip() not in notation.modifiers else None:
            number = _number(count[0])
            if str(count["unit"]).lower() in ("steps", "moves") and steps > 1 and counts == 1:
                if number != steps or steps < 4:  # In "down, right (2 steps)" either reading is likely.
                    raise ValueError(f"cannot tell if {token.text[:40]!r} counts one step or the whole plan")
            elif count["bare"] and number > 1 and _numbered(number, notation) == [last.value]:
                raise ValueError(f"cannot tell if {token.text!r} is a count or the action's number")
            elif not (count["bare"] and _numbered(number, notation) == [last.value]):
                of_cells = count["bare"] or not (count["unit"] or "times").lower().startswith("time")
                yield Token("suffix" if of_cells else "times", count[0])
            yield from _remark(token.value[count.end() :], last, notation)
        elif not _TOTAL.fullmatch(token.value):
            inner = read_sentence(token.value.replace("(", "[").replace(")", "]"), notation)
            if re.fullmatch("[2-9]", last.text) and inner.steps and inner.steps == _numbered(int(last.text), notation):
                raise ValueError(f"cannot tell if {last.text} is a count or the action's number")
            repeated = place + 1 < len(tokens) and tokens[place + 1].kind in ("suffix", "times")
            if inner.steps and not inner.strange and (repeated or len(inner.steps) > 1 or last.kind != "step"):
                yield Token("group", token.text, token.value)
            else:
                yield from _remark(token.value, last, notation)
        last = last if token.kind in ("filler", "modifier") else token


def _numbered(number: int, notation: Notation) -> list[str]:
    return list(notation.numbers[number : number + 1])


def _remark(text: str, last: Token, notation: Notation) -> Iterator[Token]:
    """The tokens in a bracket that bear on the step before it: modifiers, cells, and a `doubt` for anything else."""
    modifier = re.compile(rf"(?<!\w){_any_of(notation.modifiers)}(?!\w)", re.IGNORECASE)
    yield from (Token("modifier", phrase) for phrase in modifier.findall(text))
    if found := _QUALIFIES.search(_NO_DANGER.sub("", modifier.sub(" ", text))):
        yield Token("doubt", found[0])
    if re.fullmatch(r"[^\w\s\u2705\u2713\u2714]", text) and notation.arrows.get(text) != last.value:
        yield Token("doubt", text)
    text = _POSITION.sub(" ", _SCENERY.sub("there", modifier.sub(" ", text)))
    for token in _tokens(text.replace("(", "[").replace(")", "]"), notation):
        if token.kind in _WAYPOINTS:
            yield token
        elif token.kind in ("step", "count", "times", "suffix") and not _restates(token, last, notation):
            yield Token("doubt", token.text)


def _restates(token: Token, step: Token, notation: Notation) -> bool:
    """Whether a token names the step again, or one that a modifier would make into it."""
    modified = (changes.get(token.value) for changes in notation.modifiers.values())
    return token.kind == step.kind == "step" and step.value in (token.value, *modified)


def _clauses(tokens: Iterable[Token], sentence: Sentence, notation: Notation) -> list[list[Token]]:
    """Split at joints and drop remarks. Notes in `sentence` what is strange, and whether it gives orders."""
    clauses: list[list[Token]] = [[]]
    remark, named, wanting, previous = False, False, "", ""
    glossed = False  # The remark spells out a bare step, as in "U' - turn the top face counterclockwise".
    for token in [*tokens, Token("joint", ".")]:
        kind, text = token.kind, token.text
        if kind == "joint":
            sentence.strange += [wanting] if wanting and not named else []
            clauses.append([])
            remark, named, wanting, glossed = remark and text.lower() == "and", False, "", False
        elif remark and named and not wanting and re.fullmatch(VERBS, text, re.IGNORECASE):
            glossed = True
        elif glossed and (kind == "modifier" or _restates(token, clauses[-1][0], notation)):
            clauses[-1] += [token] if kind == "modifier" else []
        elif kind in _WAYPOINTS:
            clauses[-1].append(token)
            remark |= named and kind != "from"
        elif kind == "cell" and named and not remark:
            clauses[-1].append(token._replace(kind="to"))
        elif kind in ("remark", "so"):
            # Before a step, "to" and a colon lead up to it, as in "move to the right".
            remark |= named or (kind == "remark" and text.isalpha() and not wanting and not clauses[-1]) or " " in text
        elif kind in ("step", "group", "count", "times", "suffix", "modifier") and not remark:
            is_step = kind in ("step", "group")
            sentence.orders |= is_step and (not sentence.strange or bool(re.fullmatch(VERBS, previous, re.IGNORECASE)))
            named |= is_step
            clauses[-1].append(token)
        elif kind == "filler" and not remark:
            wanting = wanting or (text if re.fullmatch(_NEEDS_STEP, text, re.IGNORECASE) else "")
        elif kind not in ("other", "filler", "cell") or _QUALIFIES.match(text) or (kind == "other" and not remark):
            sentence.strange.append(text)  # In a remark, is it part of the remark or of the plan?
            clauses[-1] += [token] if kind == "step" else []
        previous = previous if kind in ("count", "times") else text
    return clauses


def _counted(clause: list[Token], notation: Notation) -> list[tuple[list[str], int]]:
    """Pair steps with their counts, which come first if the clause starts with one, and otherwise follow."""
    parts: list[list[str] | Token] = []
    for token in clause:
        if token.kind == "modifier":
            last, changes = parts[-1] if parts else None, notation.modifiers.get(token.text.lower(), {})
            if not isinstance(last, list) or len(last) != 1 or last[0] not in changes:
                raise ValueError(f"cannot tell what {token.text!r} makes of the step before it")
            parts[-1] = [changes[last[0]]]
        elif token.kind == "group":
            parts.append(read_sentence(token.value.replace("(", "[").replace(")", "]"), notation).steps)
        else:
            parts.append([token.value] if token.kind == "step" else token)
    counts = [part for part in parts if isinstance(part, Token)]
    before = bool(counts) and parts[0] is counts[0]
    if counts and not before and isinstance(parts[-1], list) and any(count.kind == "count" for count in counts):
        raise ValueError("a count stands between two steps; put a comma on one side of it")
    if len(counts) == 1 and len(parts) > 2 and parts[-1] is counts[0] and counts[0].kind == "times":
        raise ValueError(f"cannot tell if {counts[0].text!r} counts one step or several; put them in brackets")
    ordered = parts[::-1] if before else parts
    pairs: list[tuple[list[str], int]] = []
    for place, part in enumerate(ordered):
        if isinstance(part, list):
            pairs.append((part, 1))
        elif not place or isinstance(ordered[place - 1], Token):
            raise ValueError(f"cannot tell which step {part.text!r} counts")
        else:
            pairs[-1] = (pairs[-1][0], _number(part.text))
    return pairs[::-1] if before else pairs


def _number(text: str) -> int:
    words = re.findall(r"\d+|[a-z]+", text.casefold())
    for word in words:
        if word in _COUNTS or (word.isdecimal() and int(word)):
            return _COUNTS.get(word) or int(word)
    raise ValueError(f"{text!r} is not a count")


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(words, key=len, reverse=True))) or '(?!)'})"
