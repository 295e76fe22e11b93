"""The paper's proposer: a model reads samples of the replay buffer and names the patterns that it sees."""

import json
from collections import Counter
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from pitwi.arrays import UNKNOWN, Ints
from pitwi.errors import BadReply, PitwiError
from pitwi.patterns.mixture.library import MixtureLibrary
from pitwi.patterns.mixture.sampling import sample, tile_minimaps, unreflected, window_minimaps
from pitwi.patterns.shapes import Brief, Corner, Macro, Shape, Tile
from pitwi.patterns.stored import from_cells
from pitwi.perception.readers.prompting import fill
from pitwi.settings import Settings
from pitwi.vlm.costs import Cost
from pitwi.vlm.messages import estimate_tokens
from pitwi.vlm.replies import excerpt, json_values

PROMPT = (
    "{task}\n\n{samples}\n\nPropose up to {count} patterns that are likely to recur, the surest first. "
    "Use only these labels, and fill in every one: {names}.\n"
    'Answer in JSON alone, in the form {"patterns": [{"cells": {form}}]}'
)
TASKS = {
    "tile": "Maps are built from a few blocks of cells that recur. These are such blocks, with ? for unseen cells.",
    "cross": (
        "These are parts of maps, with ? for unseen cells. A pattern is a cross of five cells: the four neighbours "
        "above, left, right and below, and the centre that they predict."
    ),
    "corner": (
        "These are the corner pieces of scrambled cubes, each as its three colours clockwise, with ? for unseen "
        "stickers. A pattern is one whole piece, in which any two colours predict the third."
    ),
}


class _Proposal(BaseModel):
    cells: list[list[str | None]]

    @model_validator(mode="before")
    @classmethod
    def _bare_cells(cls, value: Any) -> Any:
        return {"cells": value} if isinstance(value, list) else value

    @field_validator("cells", mode="before")
    @classmethod
    def _rows_as_typed(cls, rows: Any) -> Any:
        """Models also write a row as one string, and a single row without its outer brackets."""
        if not isinstance(rows, list):
            return rows
        rows = [row.replace(",", " ").split() if isinstance(row, str) else row for row in rows]
        if all(isinstance(row, list) and len(row) == 1 for row in rows):
            return [[cell for row in rows for cell in row]]
        return rows


class VlmProposer(Settings):
    uses_model: ClassVar[bool] = True

    prompt: str = Field(PROMPT, min_length=1)
    """`{task}`, `{samples}`, `{count}`, `{names}` and `{form}` are filled in."""
    samples: int = Field(5, ge=1)
    """Minimaps, or cubes, in one prompt."""
    side: int = Field(15, ge=3)
    """The side of a minimap for cross patterns."""
    overlap: int = Field(3, ge=0)
    """The least overlap of such minimaps."""

    @model_validator(mode="after")
    def _windows_advance(self) -> Self:
        if self.overlap >= self.side:
            raise ValueError("overlap must be less than side")
        return self

    def propose(self, brief: Brief) -> list[Macro]:
        """A bad reply proposes nothing, and the run goes on."""
        if not (samples := self._samples(brief)):
            return []
        names = [name for label, name in enumerate(brief.legend.names) if label not in brief.shape.aliases]
        values = {"task": TASKS[brief.shape.kind], "count": brief.count, "names": ", ".join(names)}
        values["form"] = _form(brief.shape)
        brief.model.prompts["proposer"] = fill(self.prompt, values)
        content = [fill(self.prompt, values | {"samples": samples})]
        answer_tokens = _answer_tokens(brief.shape, brief.count)
        brief.model.meter.add(Cost(calls=1, nominal_input=estimate_tokens(content), nominal_output=answer_tokens))
        try:
            proposals = brief.model.ask(content, _proposals, room=2 * answer_tokens)
        except BadReply:
            return []
        macros = [_macro(proposal, brief) for proposal in proposals]
        brief.model.meter.add(Cost(bad_replies=macros.count(None)))
        distinct = {brief.shape.canonical(macro): macro for macro in macros if macro is not None}
        return list(distinct.values())[: brief.count]

    def estimate(self, library: MixtureLibrary, episodes: int) -> Cost:
        """The nominal cost of a run's proposals, if every minimap is full."""
        shape, count = library.shape, library.settings.proposals
        calls = (episodes - 1) // library.settings.every if count else 0
        cells = {"tile": shape.size, "cross": self.side**2, "corner": 8 * shape.size}[shape.kind]
        words = [self.prompt, TASKS[shape.kind], " ".join(library.legend.names)]
        sent = estimate_tokens(words) + self.samples * cells
        return Cost(calls=calls, nominal_input=calls * sent, nominal_output=calls * _answer_tokens(shape, count))

    def _samples(self, brief: Brief) -> str:
        shape, names = brief.shape, (*brief.legend.names, "?")

        def words(labels: Ints | Macro) -> str:
            return " ".join(names[label] for label in labels)

        if isinstance(shape, Corner):
            states = unreflected(brief.buffer, brief.fresh, self.samples)
            cubes = [memory.labels.ravel()[shape.corners] for memory in states]
            whole = Counter(shape.canonical(tuple(c)) for cube in cubes for c in cube.tolist() if UNKNOWN not in c)
            lines = [f"The stickers of each corner, by index: {np.asarray(shape.corners).tolist()}"]
            lines += [f"Cube {number}: {', '.join(map(words, cube))}" for number, cube in enumerate(cubes, 1)]
            lines += ["Pieces seen whole: " + ", ".join(f"{words(c)} ({n} times)" for c, n in whole.most_common())]
            return "\n".join(lines) if cubes else ""
        if isinstance(shape, Tile):
            minimaps = [part for memory in brief.buffer for part in tile_minimaps(memory, shape.period)]
        else:
            minimaps = [part for memory in brief.buffer for part in window_minimaps(memory, self.side, self.overlap)]
        return "\n\n".join("\n".join(map(words, minimap)) for minimap in sample(minimaps, self.samples, brief.rng))


def _form(shape: Shape) -> str:
    return json.dumps([[None if at == UNKNOWN else "<label>" for at in row] for row in shape.layout.tolist()])


def _answer_tokens(shape: Shape, count: int) -> int:
    return count * estimate_tokens([_form(shape)])


def _proposals(text: str) -> list[Any]:
    """The reply's patterns, each still unchecked. Those within broken JSON are found one by one."""
    values = json_values(text)
    for value in reversed(values):
        if isinstance(value, dict) and isinstance(value.get("patterns"), list):
            return list(value["patterns"])
    loose = [item for value in values for item in (value if isinstance(value, list) else [value])]
    if patterns := [item for item in loose if isinstance(item, dict)]:
        return patterns
    raise BadReply(f"no patterns in {excerpt(text)}")


def _macro(proposal: Any, brief: Brief) -> Macro | None:
    spelt = {name.lower(): name for name in brief.legend.names} | {name: name for name in brief.legend.names}
    try:
        rows = _Proposal.model_validate(proposal).cells
        cells = [[cell and spelt.get(cell, spelt.get(cell.strip().lower())) for cell in row] for row in rows]
        labels = from_cells(cells, brief.shape.layout, brief.legend)
    except (ValidationError, PitwiError):
        return None
    return tuple(brief.shape.aliases.get(label, label) for label in labels)
