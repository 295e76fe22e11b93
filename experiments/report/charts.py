"""Learning curves, and accuracy against cost. Each chart has a panel for each domain."""

import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator, PercentFormatter
from matplotlib.transforms import offset_copy

from pitwi.arrays import Floats
from pitwi.experiments.harness.tables import Figure, text

SMOOTHING = 2.0  # episodes: the Gaussian's sigma in the paper's Figure 2
MAX_SERIES, PANELS_A_ROW = 12, 3
PANEL_WIDTH, PANEL_HEIGHT, LEGEND_LINE = 3.9, 3.0, 0.19  # inches: a panel fits a phone, or a column of a paper
LEGEND_WIDTH, LEGEND_KEY, MAX_LABEL = 50, 6, 150  # characters: of a line, of an entry's marker, and of a label
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}  # so that equal runs give equal files
METHOD_COLOURS = {
    "no_inference": "#6b7280",
    "no_reweight": "#e69f00",
    "paper": "#0072b2",
    "frugal": "#009e73",
    "verified": "#8e5bd1",
}
COLOURS = ("#d55e00", "#56b4e9", "#cc79a7", "#8c564b", "#a3a500", "#111827", *METHOD_COLOURS.values(), "#17becf")
STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9ca3af",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "grid.color": "#eceef1",
    "font.size": 9.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Many venues refuse the default, Type 3.
    "svg.hashsalt": "pitwi",
    "text.parse_math": False,
}


class Series(NamedTuple):
    """The runs of one method."""

    label: str
    reveals: Sequence[Sequence[int]]
    """For each run, the reveals of each episode."""
    tokens: Figure
    accuracy: Figure

    def curve(self) -> Floats:
        """The mean reveals of each episode."""
        return np.mean(list(zip(*self.reveals, strict=False)), axis=1)


Panels = Mapping[str, Sequence[Series]]


def learning_curves(panels: Panels, forms: Sequence[str]) -> dict[str, bytes]:
    """Draw reveals over episodes, and give the file of each format."""
    from scipy.ndimage import gaussian_filter1d

    def draw(axes: Axes, series: Series, colour: str, _marker: str) -> None:
        curve = gaussian_filter1d(series.curve(), SMOOTHING, mode="nearest")
        shown = np.unique(np.linspace(0, len(curve) - 1, 500).astype(int))
        hides = any(np.array_equal(line.get_ydata(), curve[shown]) for line in axes.lines)
        axes.plot(
            shown,
            curve[shown],
            "--" if hides else "-",
            color=colour,
            linewidth=1.8,
            marker="o" if len(curve) == 1 else "",
        )
        axes.set(xlabel="episode", ylabel="reveals")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))

    return _chart(panels, draw, lambda axes: axes.set_ylim(0, axes.get_ylim()[1] * 1.04), forms)


def accuracy_against_cost(panels: Panels, forms: Sequence[str]) -> dict[str, bytes]:
    """Draw planning accuracy against nominal tokens, and give the file of each format."""

    def draw(axes: Axes, series: Series, colour: str, marker: str) -> None:
        x, y = series.tokens, series.accuracy
        axes.plot(x.value, y.value, marker, color=colour, markersize=8, alpha=0.85, clip_on=False, zorder=3)
        low, high = np.clip([y.value - (y.margin or 0), y.value + (y.margin or 0)], 0, 1)
        axes.vlines(x.value, low, high, colour, linewidth=1)
        axes.hlines(y.value, max(x.value - (x.margin or 0), 0), x.value + (x.margin or 0), colour, linewidth=1)
        axes.set(xlabel="nominal tokens an episode", ylabel="planning accuracy")

    def frame(axes: Axes) -> None:
        axes.set_ylim(max(min(axes.dataLim.y0 - 0.02, 0.9), 0), 1)
        axes.set_xlim(0, max(axes.dataLim.x1 * 1.08, 1))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.xaxis.set_major_formatter("{x:,.0f}")

    return _chart(panels, draw, frame, forms)


def _chart(
    panels: Panels,
    draw: Callable[[Axes, Series, str, str], None],
    frame: Callable[[Axes], object],
    forms: Sequence[str],
) -> dict[str, bytes]:
    columns = min(len(panels), PANELS_A_ROW)
    rows, legends = -(-len(panels) // columns), [_legend(series[:MAX_SERIES]) for series in panels.values()]
    lines = max(sum(label.count("\n") + 1 for label in labels) / across for labels, across in legends)
    with rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Canvas((PANEL_WIDTH * columns, (PANEL_HEIGHT + LEGEND_LINE * lines) * rows), layout="constrained")
        for number, ((title, all_series), (labels, across)) in enumerate(zip(panels.items(), legends, strict=True), 1):
            axes, shown = canvas.add_subplot(rows, columns, number), all_series[:MAX_SERIES]
            spare = cycle(c for c in COLOURS if c not in [METHOD_COLOURS.get(label) for label in labels])
            for series, marker in zip(shown, cycle("oDs^vP")):
                draw(axes, series, METHOD_COLOURS.get(series.label) or next(spare), marker)
            frame(axes)
            more = f" (the first {MAX_SERIES} of {len(all_series)})" if len(all_series) > MAX_SERIES else ""
            axes.set_title(text(title)[:30] + more, pad=12)
            below = offset_copy(axes.transAxes, canvas, y=-28, units="points")
            place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.45, 0), "bbox_transform": below}
            axes.legend(axes.lines, labels, ncols=across, fontsize=8.5, columnspacing=1.2, handlelength=1.5, **place)
        return saved(canvas, forms)


def saved(canvas: Canvas, forms: Sequence[str]) -> dict[str, bytes]:
    """A chart's file in each format."""
    files = {form: io.BytesIO() for form in forms}
    with rc_context(STYLE):  # type: ignore[arg-type]
        for form, file in files.items():
            canvas.savefig(file, format=form, dpi=160, metadata=UNDATED.get(form))
    return {form: file.getvalue() for form, file in files.items()}


def _legend(shown: Sequence[Series]) -> tuple[list[str], int]:
    """The labels, wrapped to a panel's width, and how many fit side by side."""
    labels = [text(series.label)[:MAX_LABEL] for series in shown]
    across = max(1, min(len(labels), LEGEND_WIDTH // (max(map(len, labels)) + LEGEND_KEY)))
    return [textwrap.fill(label, LEGEND_WIDTH - LEGEND_KEY) for label in labels], across
