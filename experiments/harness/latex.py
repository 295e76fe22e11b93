"""Tables as LaTeX that compiles without any package, and uses booktabs and graphicx where they are loaded."""

import re
import textwrap
from collections.abc import Collection, Iterable, Sequence

ROWS_A_PAGE = 30  # A float cannot break across pages, so a longer table becomes several.
LONG_TEXT = 30  # characters: a column with longer text wraps
NARROW = 5  # columns: a table with more spans both columns of a two-column paper
HEADING_WIDTH = 11  # characters in a line of a column's heading

_WORDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "±": r"$\pm$",
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # After a row's end these would be its arguments.
}
_PREAMBLE = r"""\centering\small\setlength{\tabcolsep}{3pt}
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
\providecommand{\resizebox}[3]{#3}"""


def escape(text: str) -> str:
    """Make one line of text print as it is."""
    return re.sub(r"-(?=-)", "-{}", "".join(_WORDS.get(character, character) for character in text))


def table(caption: str, headings: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[int]) -> str:
    r"""Floats for `\input`, which shrink to the line's width. `numeric` numbers the columns to align right."""
    columns = "".join(
        "r" if at in numeric else "l" if max(map(len, cells)) <= LONG_TEXT else r"p{5cm}"
        for at, cells in enumerate(zip(*rows, strict=True) if rows else [[""]] * len(headings))
    )
    head = [_line(_heading(name, at in numeric) for at, name in enumerate(headings)), r"\midrule"] if headings else []
    kind = "table*" if len(headings) > NARROW else "table"
    floats = [
        [
            rf"\begin{{{kind}}}",
            _PREAMBLE,
            rf"\caption{{{'Continued.' if start else escape(caption)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            *head,
            *(_line(map(escape, row)) for row in rows[start : start + ROWS_A_PAGE]),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\end{{{kind}}}",
        ]
        for start in range(0, len(rows) or 1, ROWS_A_PAGE)
    ]
    return "\n\\clearpage\n".join(map("\n".join, floats)) + "\n"


def _heading(name: str, numeric: bool) -> str:
    lines = [escape(line) for line in textwrap.wrap(name, HEADING_WIDTH, break_long_words=False)]
    if len(lines) < 2:
        return "".join(lines)
    return rf"\shortstack[{'r' if numeric else 'l'}]{{" + r"\\".join(lines) + "}"


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
