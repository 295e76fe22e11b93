"""The legend as a model is told it, and prompts that users may reword."""

import re
from collections.abc import Mapping, Sequence

from pitwi.arrays import Pixels
from pitwi.perception.readers.sheets import SHEET_SIDE, draw_sheet, enlarge
from pitwi.task import Legend

MAX_EXAMPLES = 3  # of one label


def fill(template: str, values: Mapping[str, object]) -> str:
    """Replace each `{name}` of `values`. Other braces stay, and what is put in is not searched again."""
    return re.sub(r"\{(\w+)\}", lambda found: str(values.get(found[1], found[0])), template)


def describe(legend: Legend, names: Sequence[str] | None = None) -> str:
    """A line for each label, under its own name or the one given."""
    return "\n".join(
        f"- {name}: {label.description}" if label.description else f"- {name}"
        for name, label in zip(names or legend.names, legend.labels, strict=True)
    )


def show_examples(legend: Legend, side: int = SHEET_SIDE) -> list[str | Pixels]:
    """The example sprites on one sheet, after the words that name them. Empty if there are none."""
    shown = [(label.name, sprite) for label in legend.labels for sprite in label.examples[:MAX_EXAMPLES]]
    if not shown:
        return []
    key = ", ".join(f"{number} is {name}" for number, (name, _) in enumerate(shown, 1))
    sheet = draw_sheet([enlarge(sprite, side) for _, sprite in shown])
    return [f"The next picture only shows examples for reference: {key}.", sheet]
