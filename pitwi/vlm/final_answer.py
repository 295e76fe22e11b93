"""Find the answer that a reply marks as final. Plans, labels, options, scores and transcripts all start here."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

from pitwi.errors import BadReply

T = TypeVar("T")

MAX_MARKS = 8  # tried from the end; each try may cost a pass over the reply

_THINKING = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_TAG = re.compile(
    r"(?P<open><(?:final[_ ]?)?(?:answer|solution|plan)>|<\|begin_of_(?:box|solution)\|>|\[PLAN\])"
    r"|</(?:final[_ ]?)?(?:answer|solution|plan)>|<\|end_of_(?:box|solution)\|>|\[PLAN END\]",
    re.IGNORECASE,
)
_BRACE = re.compile(r"\\(?:boxed|fbox) ?\{|[{}]")
_NAME = (
    r"(?:(?:final|correct|corrected|revised) (?:action )?(?:answer|plan|solution|path|route|sequence|moves|actions)"
    r"|action plan|(?:final|correct|best|right) (?:option|choice)|answer)"
)
_HEADING = re.compile(
    rf"^[#* ]{{0,8}}(?P<title>{_NAME})[* ]{{0,4}}\r?$"
    rf"|\b(?:{_NAME}|(?P<vague>label|choice))\b[\"'*_ ]{{0,4}}"
    r"(?:(?P<colon>[:=\uff1a]|[-\u2013\u2014] )|(?:is|would be|should be)\b:?)(?:\*\*|__)?",
    re.IGNORECASE | re.MULTILINE,
)
_OPENS_SENTENCE = re.compile(r"(?:^|[.!?,>{\n])[\W\d_]*(?:(?:so|the|my|our|final|here is|here's) )*\Z", re.IGNORECASE)
_NO_PROSE = re.compile(r"(?:[\W\d_]|\b(?:or|and|then|step|crop)\b)*+", re.IGNORECASE)
_LATEX = (
    (r"\\(?:text\w{0,2}|math\w{2,3}|operatorname|boxed|fbox) ?\{([^{}]*+)\}", r"\1"),
    (r"\^?\{?\\prime\b\}?", "'"),
    (r"\^\{(-?\d)\}", r"^\1"),
    (r"\\(?:[Ll]ong)?[Rr]ightarrow\b|\\to\b", "\u2192"),
    (r"\\leftarrow\b", "\u2190"),
    (r"\\uparrow\b", "\u2191"),
    (r"\\downarrow\b", "\u2193"),
    (r"\\times\b", "x"),
    (r"\\_", "_"),
    (r"\\(?:begin|end)\{\w+\*?\}(?:\{[lcr]+\})?|\\(?:left|right)(?=[(\[\])])|\\q?quad\b|\\[,;:! \\()\[\]]|\$", " "),
)


class Marked(NamedTuple):
    """Where a marked answer stands in a reply."""

    mark: int
    start: int
    end: int
    """After a heading, which does not say where the answer ends, this is the end of the reply or of a tag around it."""
    firm: bool
    """A tag, a box or a heading, and not a phrase such as "the answer is", which may lead to mere comment."""
    disputed: bool = False
    """It is one of several boxes or tags side by side, so it is not the whole answer."""


def without_thinking(text: str) -> str:
    """The reply without what stands in `<think>` tags, of which either may be missing. Line numbers are kept."""
    kept: list[str] = []
    at, thinking, seen = 0, False, False
    for tag in _THINKING.finditer(text):
        part = text[at : tag.start()]
        kept.append("\n" * part.count("\n") + " " if thinking or (tag[1] and not seen) else part)
        at, thinking, seen = tag.end(), not tag[1], True
    return "".join(kept) + ("" if thinking else text[at:])


def marked_answers(text: str) -> Iterator[Marked]:
    """The marked answers from the last one backwards, as far as the first firm one, which overrules all before it."""
    enclosed = _enclosed(text)
    starts = [answer.start for answer in enclosed]
    marks = list(enclosed)
    for found in _HEADING.finditer(text):
        before = bisect_right(starts, found.start())
        end = enclosed[before - 1].end if before and found.end() <= enclosed[before - 1].end else len(text)
        lead = text[max(found.start() - 40, 0) : found.start()]
        opens = found["colon"] and not found["vague"] and _OPENS_SENTENCE.search(lead)
        marks.append(Marked(found.start(), found.end(), end, firm=bool(found["title"] or opens)))
    for answer in islice(sorted(marks, reverse=True), MAX_MARKS):
        yield answer
        if answer.firm:
            return


def read_final(text: str, read: Callable[[str], T], read_whole: Callable[[str], T] | None = None) -> T:
    """Read the marked answer, or the whole reply if nothing is firmly marked. Readers raise `BadReply`."""
    text = without_thinking(text)
    for answer in marked_answers(text):
        if answer.disputed:
            break
        try:
            return read(text[answer.start : answer.end])
        except BadReply:
            if answer.firm:
                raise
    return (read_whole or read)(text)


def without_markup(text: str) -> str:
    """The text without answer tags and LaTeX."""
    text = _TAG.sub(" ", text)
    if "\\" in text or "$" in text:
        for pattern, plain in (_LATEX[0], *_LATEX):  # The first goes twice, for \text inside \boxed.
            text = re.sub(pattern, plain, text)
    return text


def _enclosed(text: str) -> list[Marked]:
    """What stands in tags and boxes, in order. A last tag that was never closed runs to the end."""
    spans, tags, braces = [], [], []
    for tag in _TAG.finditer(text):
        if tag["open"]:
            tags.append(tag)
        elif tags:
            spans.append((*tags.pop().span(), tag.start(), tag.end()))
    spans += [(*tag.span(), len(text), len(text)) for tag in tags[-1:] if not spans or spans[-1][3] <= tag.start()]
    for brace in _BRACE.finditer(text):
        if brace[0] != "}":
            braces.append(brace)
        elif braces and (opening := braces.pop())[0] != "{":
            spans.append((*opening.span(), *brace.span()))
    answers: list[Marked] = []
    closed = len(text)
    for mark, start, end, after in sorted(spans):
        disputed = closed <= mark and bool(_NO_PROSE.fullmatch(text, closed, mark))
        if disputed and not text[closed:mark].strip(" \r\n$"):
            disputed = answers[-1].disputed or text[answers[-1].start : answers[-1].end] != text[start:end]
        answers.append(Marked(mark, start, end, True, disputed))
        closed = after
    return answers
