"""How sure a model was of an answer, from the log-probabilities of its reply's tokens."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate

from pitwi.vlm.messages import Token

REQUEST = {"logprobs": True, "top_logprobs": 5}  # enough alternatives to gather the spellings of one word


def confidence(tokens: Sequence[Token], name: str, number: int | None = None) -> float | None:
    """The probability of the last line that gives this name, up to the name's end. `None` if there is no such line.

    The words before the name count, since "blue hole" is decided at "blue".

    Args:
        number: on a numbered sheet, the number with which the line starts. It does not count.
    """
    opening = "" if number is None else rf"[^\d\n]{{0,16}}{number}(?!\d)"
    words = "[ _-]".join(map(re.escape, re.split("[ _-]", name)))
    line = re.compile(rf"^{opening}[^\w\n]*+([^\n]*(?<!\w){words})", re.IGNORECASE | re.MULTILINE)
    spans = [found.span(1) for found in line.finditer("".join(token.token for token in tokens))]
    if not spans:
        return None
    (start, end), ends = spans[-1], accumulate(len(token.token) for token in tokens)
    within = [token for token, last in zip(tokens, ends, strict=True) if last > start and last - len(token.token) < end]
    return math.prod(map(_probability, within))


def _probability(token: Token) -> float:
    """Of this token, or the same but for case and spaces."""
    plain = token.token.strip().lower()
    spellings = {each.token: each.logprob for each in (*(token.top_logprobs or ()), token)}
    return min(sum(math.exp(min(chance, 0)) for text, chance in spellings.items() if text.strip().lower() == plain), 1)
