"""All that the agent is told: the picture, where its variables are, and what their labels look like."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pitwi.arrays import Floats, Ints, Pixels
from pitwi.errors import PitwiError


@dataclass(frozen=True, eq=False)
class Label:
    """One value of a variable, with example sprites, words for a model, or both."""

    name: str
    examples: tuple[Pixels, ...] = ()
    description: str = ""


@dataclass(frozen=True, eq=False)
class Legend:
    """The labels of a domain. Everywhere else a label is its index here."""

    labels: tuple[Label, ...]
    subject: str = "one cell of a tile map"
    """What a crop shows, for prompts."""
    question: str = ""
    """The wording for one crop, where the domain knows better than the reader's own."""
    nominal_tokens: int = 98
    """Nominal input tokens of one reveal."""
    match: Callable[[Pixels], Floats | None] | None = None
    """How well each label fits a crop, as log-likelihoods, where the domain knows better than the offline reader."""
    asks: bool = False
    """Each variable is a question about the whole picture, and the labels are its answers."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True, eq=False)
class Task:
    """One planning problem, without its picture. Variables are numbered row by row."""

    legend: Legend
    boxes: Ints
    """(variables, 4): left, top, right, bottom in pixels."""
    shape: tuple[int, int]
    """Rows and columns of variables. The cube has a row for each face."""
    start: int | None = None
    goal: int | None = None
    given: Mapping[int, int] = field(default_factory=dict)
    """Labels that come with the task and cost nothing, by variable."""
    names: tuple[str, ...] = ()
    """What messages call each variable, where a row and a column will not do."""
    questions: tuple[str, ...] = ()
    """Where the legend `asks`, each variable's question. `names` then holds the facts that they ask about."""
    stride: int = 1
    """The variables that one step crosses: 2 where walls between cells are variables, and users count cells only."""
    unexplained: frozenset[int] = frozenset()
    """The variables that differ from the picture as the legend's examples rebuild it. No plan is settled on one."""
    notes: tuple[str, ...] = ()
    """What the user should know of how the task was posed."""

    def __len__(self) -> int:
        return len(self.boxes)

    def cell(self, place: tuple[int, int] | None, what: str) -> int | None:
        """The variable at a user's (row, column), if they gave one."""
        if place is None:
            return None
        rows, columns = (side // self.stride for side in self.shape)
        if not (0 <= place[0] < rows and 0 <= place[1] < columns):
            raise PitwiError(f"the {what} {place[0]},{place[1]} is outside the {rows}x{columns} grid (count from 0)")
        row, column = (at * self.stride + self.stride - 1 for at in place)
        return int(row * self.shape[1] + column)

    def place(self, variable: int) -> tuple[int, int]:
        """The (row, column) by which a user knows a cell."""
        row, column = divmod(int(variable), self.shape[1])
        return row // self.stride, column // self.stride

    def name(self, variable: int) -> str:
        if self.names:
            return self.names[variable]
        row, column = self.place(variable)
        between = [self.stride > 1 and at % self.stride == 0 for at in divmod(int(variable), self.shape[1])]
        side = "top edge of the " if between[0] else "left edge of the " if between[1] else ""
        return f"the {side}cell at row {row}, column {column}"


@dataclass(frozen=True, eq=False)
class Photo:
    """The photo that a scene's picture was straightened from."""

    image: Pixels
    transform: Floats
    """(3, 3): the homography from (x, y) in the straightened picture to (x, y) in the photo."""


@dataclass(frozen=True, eq=False)
class Scene:
    """A picture with its task."""

    image: Pixels
    task: Task
    photo: Photo | None = None
    lookalikes: Ints | None = None
    """(variables,): groups of crops that look alike, from 0, where the domain tells them better than the core does."""
    others: tuple[Pixels, ...] = ()
    """Further pictures of the same scene, which are shown with each question."""

    def crop(self, variable: int) -> Pixels:
        left, top, right, bottom = self.task.boxes[variable].tolist()
        return self.image[top:bottom, left:right]


def grid_boxes(shape: tuple[int, int], area: tuple[float, float, float, float]) -> Ints:
    """(rows * columns, 4): the boxes of equal cells that fill `area` (left, top, right, bottom)."""
    left, top, right, bottom = area
    xs = np.rint(np.linspace(left, right, shape[1] + 1)).astype(int)
    ys = np.rint(np.linspace(top, bottom, shape[0] + 1)).astype(int)
    rows, columns = np.divmod(np.arange(shape[0] * shape[1]), shape[1])
    return np.stack([xs[columns], ys[rows], xs[columns + 1], ys[rows + 1]], axis=1)
