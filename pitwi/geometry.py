"""What a domain declares about how its variables are arranged. Predictors are built from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pitwi.arrays import Ints


@dataclass(frozen=True, eq=False)
class Family:
    """Groups of variables that each take one tuple of labels from a common set, such as a cube's corners."""

    name: str
    layout: Ints
    """(rows, columns): where each place of a tuple is drawn."""
    groups: Callable[[tuple[int, int]], Ints]
    """From a task's shape to (groups, places), with `UNKNOWN` for a place off the map."""
    turns: bool = False
    """Whether a tuple may sit in a group in any cyclic rotation."""

    @property
    def places(self) -> int:
        return self.layout.size

    @property
    def rotations(self) -> Ints:
        """(rotations, places): the tuple's place that each place of a group shows."""
        return np.array([np.roll(np.arange(self.places), turn) for turn in range(self.places if self.turns else 1)])


@dataclass(frozen=True, eq=False)
class Geometry:
    """The arrangement of a world's variables. It says nothing of their labels, which are learned."""

    grid: bool = True
    """Whether the variables are the cells of a map, so that positions and neighbours mean something."""
    tiled: bool = True
    """Whether the map may be made of recurring tiles. Natural terrain is not."""
    period: tuple[int, int] | None = None
    """The rows and columns of a tile, or `None` to find them from the data."""
    families: Sequence[Family] = ()
    """Groups of variables in a world that is no grid."""
    covers: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """For each label that only covers a cell, such as the start's, the labels that can lie beneath, usual one first."""
    paper_constants: Mapping[str, Any] = field(default_factory=dict)
    """The paper's settings of the predictor `mixture` for this world, where they differ from FrozenLake's."""
