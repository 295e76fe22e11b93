"""Finding the start and the goal of a tile map, where the task does not give them."""

import numpy as np

from pitwi.arrays import UNKNOWN, Ints, without_repeats
from pitwi.planners.paths.grid import Terrain
from pitwi.protocols import LOOK_MORE, Finding, Verdict
from pitwi.task import Task
from pitwi.world import WorldModel

SCANS = 3  # passes over the map, for a reader that may have misread an end


class Ends:
    """Scans the map, corners first, until both ends are seen. Each look is a reveal like any other.

    Attributes:
        cells: the start and the goal, each `UNKNOWN` until found.
    """

    def __init__(self, task: Task, terrain: Terrain, doubt: float) -> None:
        """`doubt` is the accepted chance that an end is a misread."""
        self.cells = [UNKNOWN if cell is None else cell for cell in (task.start, task.goal)]
        self._terrain, self._doubt = terrain, doubt
        self._told = [cell for cell in self.cells if cell != UNKNOWN and cell not in task.given]
        roles = enumerate((terrain.start, terrain.goal))
        self._sought = {label: end for end, label in roles if self.cells[end] == UNKNOWN and label is not None}
        self._prior = np.ones(len(task.legend))
        self._prior[list(self._sought)] = 1 / len(task)
        self._sightings: dict[int, None] = {}
        self._order = _scan_order(task.shape) if self._sought else np.zeros(0, int)
        self._seen = self._scanned = 0
        self._again: list[int] = []

    def check(self, world: WorldModel) -> Finding | None:
        """`None` once both ends are known."""
        if self._told and (finding := self._check_told(world)):
            return finding
        if not self._sought:
            return None
        changed, self._seen = world.changes[self._seen :], len(world.changes)
        self._sightings |= {cell: None for cell in changed if world.revealed[cell] in self._sought}
        self._again = []
        for label, end in self._sought.items():
            cells = [cell for cell in self._sightings if world.revealed[cell] == label]
            sure = [cell for cell in cells if world.doubt(np.array([cell]), self._prior)[0] <= self._doubt]
            if len(sure) > 1:
                both = " and ".join(map(world.task.name, sure[:2]))
                return Finding(Verdict.UNREADABLE, f"{both} both show the {_ROLES[end]}: say which with {_FLAGS[end]}")
            self.cells[end] = sure[0] if sure else UNKNOWN
            self._again += [] if sure else cells
        if UNKNOWN not in self.cells:
            return None
        if self._again or self._unscanned(world, 1):
            return LOOK_MORE
        end = self.cells.index(UNKNOWN)
        return Finding(Verdict.UNREADABLE, f"no cell shows the {_ROLES[end]}: give it with {_FLAGS[end]}")

    def choose(self, world: WorldModel, count: int) -> list[int]:
        return (self._again + self._unscanned(world, count))[:count]

    def _check_told(self, world: WorldModel) -> Finding | None:
        """Ends that the user named get a look, in case they are blocked. If unreadable, the user's word stands."""
        blocked = [
            c for c in self._told if world.revealed[c] != UNKNOWN and not self._terrain.passable[world.revealed[c]]
        ]
        self._again = [cell for cell in dict.fromkeys(self._told) if not world.looks[cell]]
        self._again += [cell for cell in blocked if world.doubt(np.array([cell]))[0] > self._doubt]
        if self._again:
            return LOOK_MORE
        if blocked:
            label = world.task.legend.names[world.revealed[blocked[0]]]
            role = _ROLES[self.cells.index(blocked[0])]
            return Finding(Verdict.NO_PLAN, f"the {role}, {world.task.name(blocked[0])}, is impassable ({label})")
        return None

    def _unscanned(self, world: WorldModel, count: int) -> list[int]:
        """The next cells of the scan. A cell that could not be read is tried again, since it may be an end."""
        size = len(self._order)
        cells: list[int] = []
        for place in range(self._scanned, size * (SCANS if world.error_rate else 1)):
            cell = int(self._order[place % size])
            skipped = cell in cells or cell in self._again or cell in world.task.given
            if not skipped and (world.revealed[cell] == UNKNOWN or world.looks[cell] <= place // size):
                cells.append(cell)
                if len(cells) == count:
                    break
            else:
                self._scanned += not cells
        return cells


_ROLES, _FLAGS = ("start", "goal"), ("--start", "--goal")


def _scan_order(shape: tuple[int, int]) -> Ints:
    """The corners, then the corners inside a border wall, then row by row."""
    index = np.arange(shape[0] * shape[1]).reshape(shape)
    corners = [grid[[0, -1, 0, -1], [0, -1, -1, 0]] for grid in (index, index[1:-1, 1:-1]) if grid.size]
    return without_repeats(np.concatenate([*corners, index.ravel()]))
