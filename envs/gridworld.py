"""The domain that follows from a legend and rules, for any world drawn as a grid of cells."""

from collections.abc import Callable, Sequence
from typing import Any

from pitwi.arrays import Pixels
from pitwi.domain import Domain, Hints
from pitwi.errors import PitwiError
from pitwi.geometry import Geometry
from pitwi.planners.rules.search import LazySearch
from pitwi.protocols import Strategy
from pitwi.rules import NO_FIXED_PLAN, Cells, Rules
from pitwi.settings import Settings
from pitwi.task import Legend, Scene, Task
from pitwi.verifier import ClaimPlanner


class GridWorld(Domain):
    """Finds the grid, plans by search, learns patterns, and checks plans.

    Args:
        rules: a subclass of `pitwi.Rules`, or any function from `Cells` to rules.
    """

    geometry = Geometry()

    def __init__(self, name: str, legend: Legend, rules: Callable[[Cells], Rules[Any]]) -> None:
        self.name, self.legend, self._rules = name, legend, rules

    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        from pitwi.envs.tilemap.framing import frame_grid

        if len(pictures) != 1:
            raise PitwiError(f"a map of {self.name} is one picture, got {len(pictures)}")
        if hints.start or hints.goal:
            raise PitwiError(f"{self.name} takes no start or goal cell: its rules find them in the picture")
        return frame_grid(pictures[0], self.legend, hints.grid)

    def rules(self, cells: Cells) -> Rules[Any]:
        return self._rules(cells)

    def planner(self, task: Task, strategy: Strategy) -> ClaimPlanner:
        Settings.parse(strategy.settings, "controller")
        if (rules := self.rules(Cells(task))).stochastic:
            raise PitwiError(NO_FIXED_PLAN)
        return LazySearch(rules)
