"""The map that views are stitched into. It grows, and what it knows of moving things fades."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints
from pitwi.protocols import Library
from pitwi.rules import Cell
from pitwi.task import Legend, Task
from pitwi.world import WorldModel

BLOCKED = -2  # in place of a label: a cell beyond the world's edge, or one that shows something strange
GROWTH = 16  # cells that are added on every side when a view would not fit


class Pose(NamedTuple):
    """Where the agent stands on the map, and by how many quarter turns clockwise its view is turned."""

    cell: Cell
    turns: int = 0


class Atlas:
    """A square map whose middle is where the episode began.

    Args:
        legend: the labels of the ground, which are what the library predicts.
        lifetimes: for each label of a thing that stands on the ground, the steps for which a sighting counts.

    Attributes:
        ground: (side, side) the labels as last seen, `UNKNOWN` or `BLOCKED`.
        things: (side, side) what stands on each cell, or `UNKNOWN`.
        seen_at: (side, side) the step of the last sight of each cell.
        world: each cell's label at first sight, for the predictor and the lesson.
    """

    def __init__(self, legend: Legend, library: Library, radius: int, lifetimes: Mapping[int, float]) -> None:
        self.legend, self._library = legend, library
        self._lifetimes = np.full(max([len(legend), *lifetimes]) + 3, -1.0)  # The last two are for negative labels.
        self._lifetimes[list(lifetimes)] = list(lifetimes.values())
        self.ground: Ints = np.full((2 * radius + 1,) * 2, UNKNOWN)
        self.things, self.seen_at = self.ground.copy(), self.ground.copy()
        self.pose, self.now = Pose((radius, radius)), -1
        self._begin_world({})

    def misfit(self, view: Ints, anchor: Cell, pose: Pose) -> tuple[int, int]:
        """How many cells of a view contradict the map from this pose, and how many could be compared."""
        known = self.ground[self._cells(view, anchor, pose)]
        both = (known >= 0) & (view >= 0) & (self._lifetimes[view] < 0)
        return int((both & (known != view)).sum()), int(both.sum())

    def add(self, view: Ints, anchor: Cell, pose: Pose) -> None:
        """Move on by one step, and copy in a view in which the agent stands at `anchor`."""
        self.pose, self.now = pose, self.now + 1
        (rows, columns), seen = self._cells(view, anchor, pose), view != UNKNOWN
        rows, columns, labels = rows[seen], columns[seen], view[seen]
        still = self._lifetimes[labels] < 0
        self.ground[rows[still], columns[still]] = labels[still]
        self.things[rows, columns], self.seen_at[rows, columns] = np.where(still, UNKNOWN, labels), self.now
        placed = np.nonzero(self.things != UNKNOWN)
        faded = self.now - self.seen_at[placed] > self._lifetimes[self.things[placed]]
        self.things[placed[0][faded], placed[1][faded]] = UNKNOWN
        variables = rows * len(self.ground) + columns
        if (new := still & (labels >= 0) & (self.world.revealed[variables] == UNKNOWN)).any():
            self.world.settle(dict(zip(variables[new].tolist(), labels[new].tolist(), strict=True)))

    def make_room(self, reach: int) -> None:
        """Grow until all within `reach` of the agent is on the map. That shifts every coordinate."""
        while min(self.pose.cell) < reach or max(self.pose.cell) + reach >= len(self.ground):
            side, revealed = len(self.ground), self.world.revealed
            self.ground, self.things, self.seen_at = (
                np.pad(layer, GROWTH, constant_values=UNKNOWN) for layer in (self.ground, self.things, self.seen_at)
            )
            self.pose = self.pose._replace(cell=(self.pose.cell[0] + GROWTH, self.pose.cell[1] + GROWTH))
            moved = ((at // side + GROWTH) * len(self.ground) + at % side + GROWTH for at in self.world.changes)
            self._begin_world(dict(zip(moved, revealed[self.world.changes].tolist(), strict=True)))

    def expected(self, labels: list[int], where: Bools) -> Floats:
        """(side, side): the predictor's chance that each unseen cell of a region has one of these labels."""
        variables, chances = np.flatnonzero(where & (self.ground == UNKNOWN)), np.zeros(self.ground.shape)
        chances.flat[variables] = self.predictor.probabilities(self.world, variables)[:, labels].sum(1)
        return chances

    def _begin_world(self, labels: Mapping[int, int]) -> None:
        task = Task(self.legend, np.zeros((self.ground.size, 4), int), (len(self.ground),) * 2)
        self.world, self.predictor = WorldModel(task), self._library.predictor(task)
        self.world.settle(labels)

    def _cells(self, view: Ints, anchor: Cell, pose: Pose) -> tuple[Ints, Ints]:
        down, right = np.indices(view.shape) - np.reshape(anchor, (2, 1, 1))
        for _ in range(pose.turns % 4):
            down, right = right, -down
        return down + pose.cell[0], right + pose.cell[1]
