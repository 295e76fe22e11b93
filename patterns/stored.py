"""What library files share: patterns as rows of label names, and the bounds on stored numbers."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN, Ints
from pitwi.errors import PitwiError
from pitwi.task import Legend

Cells = list[list[str | None]]
Count = Annotated[float, Field(ge=0, le=1e12)]
Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=-1e4, le=1e4)]


def to_cells(labels: Sequence[int] | Ints, layout: Ints, legend: Legend) -> Cells:
    """Lay labels out as `layout`, which holds their indices and `UNKNOWN` for gaps."""
    return [[None if at == UNKNOWN else legend.names[labels[at]] for at in row] for row in layout.tolist()]


def from_cells(cells: Cells, layout: Ints, legend: Legend) -> tuple[int, ...]:
    if [len(row) for row in cells] != [layout.shape[1]] * layout.shape[0]:
        raise PitwiError(f"a pattern must have {layout.shape[0]} rows of {layout.shape[1]} cells, got {cells!r:.80}")
    names = np.array(cells, object)[layout != UNKNOWN][np.argsort(layout[layout != UNKNOWN])]
    if strange := [name for name in names if name not in legend.names]:
        raise PitwiError(f"a pattern has the label {strange[0]!r}; expected one of: {', '.join(legend.names)}")
    return tuple(legend.names.index(name) for name in names)
