"""Tables of figures with intervals, for the terminal, Markdown, CSV and LaTeX."""

import csv
import io
import math
import re
import statistics
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from pitwi.experiments.harness import latex
from pitwi.experiments.harness.outputs import write_output
from pitwi.experiments.harness.screen import printable

NAMES = ("Domain", "Task", "Method", "Settings")  # the columns that say what a row is
_MARKDOWN = re.compile(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Figure:
    """A number, with the half-width of its 95% interval if it has one."""

    value: float
    margin: float | None = None
    style: str = ",.1f"
    """A format specification. Under `%`, the value is a share from 0 to 1."""

    def __str__(self) -> str:
        text = format(self.value, self.style)
        margin = format(self.margin or 0, self.style).removesuffix("%")
        return f"{text} ± {margin}" if margin.strip("0.,+") else text


Cell = Figure | str | int | None


def mean(values: Iterable[float | None], style: str = ",.1f") -> Figure | None:
    """The mean of one value a run, with Student's interval. It is unknown if any value is."""
    given = list(values)
    known = [value for value in given if value is not None]
    if not known or len(known) < len(given):
        return None
    if len(known) == 1:
        return Figure(known[0], None, style)
    from scipy.special import stdtrit

    error = statistics.stdev(known) / math.sqrt(len(known))
    return Figure(statistics.fmean(known), float(stdtrit(len(known) - 1, 0.975)) * error, style)


def text(cell: Cell) -> str:
    """A cell on one line, without characters that a terminal would obey."""
    return "-" if cell is None else printable(str(cell))


def stated(facts: Mapping[str, Cell]) -> str:
    """Named cells as sentences, without those that are `None`."""
    return " ".join(f"{name}: {text(cell)}." for name, cell in facts.items() if cell is not None)


@dataclass(frozen=True)
class Table:
    """Rows of cells by column name. A column that is `None` throughout is left out."""

    title: str
    rows: Sequence[Mapping[str, Cell]]
    note: str = ""
    about: Mapping[str, Cell] = field(default_factory=dict)
    """What holds for every row, such as the reader. CSV has it as further columns, and other forms in the caption."""
    headings: Sequence[str] = ()
    """The columns of a table that has no rows."""

    @property
    def columns(self) -> list[str]:
        names = dict.fromkeys(name for row in self.rows for name in row)
        return [name for name in names if any(row.get(name) is not None for row in self.rows)] or list(self.headings)

    @property
    def caption(self) -> str:
        return f"{stated(self.about)} {self.note}".strip()

    @property
    def numeric(self) -> set[str]:
        """The columns that hold numbers."""
        return {name for row in self.rows for name, cell in row.items() if isinstance(cell, Figure | int)}

    @property
    def name_columns(self) -> int:
        """How many of the first columns name a row."""
        return max(1, len(list(takewhile(NAMES.__contains__, self.columns))))

    def markdown(self) -> str:
        def line(cells: Iterable[Cell]) -> str:
            return "| " + " | ".join(map(_escaped, cells)) + " |"

        columns, numeric = self.columns, self.numeric
        rule = "|" + "".join("--:|" if column in numeric else "---|" for column in columns)
        body = [line(columns), rule, *(line(row.get(column) for column in columns) for row in self.rows)]
        return "\n\n".join(filter(None, [f"## {_escaped(self.title)}", "\n".join(body), _escaped(self.caption)])) + "\n"

    def csv(self) -> str:
        """Plain numbers, with each interval in a column of its own. Shares run from 0 to 1."""
        columns: list[list[str | float | None]] = []
        by_name = {name: [row.get(name) for row in self.rows] for name in self.columns}
        for name, cell in self.about.items():
            if cell is not None:
                by_name[f"{name}, in all" if name in by_name else name] = [cell] * len(self.rows)
        for name, cells in by_name.items():
            columns.append(
                [_inert(name), *(cell.value if isinstance(cell, Figure) else _inert(cell) for cell in cells)]
            )
            margins = [cell.margin if isinstance(cell, Figure) else None for cell in cells]
            if any(margin is not None for margin in margins):
                columns.append([_inert(f"{name} (95% margin)"), *margins])
        file = io.StringIO()
        rows = (
            [round(cell, 6) if isinstance(cell, float) else cell for cell in row] for row in zip(*columns, strict=True)
        )
        csv.writer(file, lineterminator="\n").writerows(rows)
        return file.getvalue()

    def latex(self) -> str:
        """A float with the caption. A single row runs downwards."""
        caption, columns, numeric = text(f"{self.title}. {self.caption}".strip()), self.columns, self.numeric
        headings, cells = [text(name) for name in columns], [[text(row.get(c)) for c in columns] for row in self.rows]
        if len(cells) == 1:
            return latex.table(caption, [], list(zip(headings, cells[0], strict=True)), ())
        return latex.table(caption, headings, cells, {at for at, name in enumerate(columns) if name in numeric})

    def write(self, folder: Path, name: str) -> dict[str, Path]:
        """Write `name`.csv, .md and .tex, and give the files by the name of their format."""
        return {
            "CSV": write_output(folder / f"{name}.csv", self.csv()),
            "Markdown": write_output(folder / f"{name}.md", self.markdown()),
            "LaTeX": write_output(folder / f"{name}.tex", self.latex()),
        }

    def show(self) -> None:
        """Print the table. A single row is printed downwards, and no figure is ever cut short."""
        from rich import box, console, table, text as rich_text  # isort: skip

        def plain(cell: Cell) -> rich_text.Text:
            return rich_text.Text(text(cell))

        columns, single = self.columns, len(self.rows) == 1
        grid = table.Table(
            box=box.SIMPLE_HEAD, show_header=not single, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1)
        )
        if single:
            for column in columns:
                grid.add_row(plain(column), plain(self.rows[0][column]))
        else:
            for column in columns:
                width = max(len(part) for part in [*column.split(), *(text(row.get(column)) for row in self.rows)])
                heading = rich_text.Text(textwrap.fill(text(column), width))
                grid.add_column(heading, justify="right" if column in self.numeric else "left", no_wrap=True)
            for row in self.rows:
                grid.add_row(*(plain(row.get(column)) for column in columns))
        screen = console.Console(width=10_000, highlight=False)
        screen.print(rich_text.Text(f"\n{text(self.title)}", style="bold"), grid)
        if self.caption:
            console.Console().print(plain(self.caption), style="dim")


def _escaped(cell: Cell) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text(cell))


def _inert(cell: str | int | None) -> str | int | None:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    return f"'{text(cell)}" if text(cell).lstrip().startswith(("=", "+", "-", "@")) else text(cell)
