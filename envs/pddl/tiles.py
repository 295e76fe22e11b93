"""A tile world whose labels give facts. Its cells, directions and adjacency are supplied here."""

import re
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cache
from itertools import groupby, product
from pathlib import Path

from pitwi.arrays import Pixels
from pitwi.domain import Hints
from pitwi.envs.domain_file import example_paths, load_labels, located
from pitwi.envs.gridworld import GridWorld
from pitwi.envs.pddl.keys import TilesFile
from pitwi.errors import PitwiError
from pitwi.geometry import Geometry
from pitwi.planners.paths.grid import STEPS
from pitwi.planners.pddl.downward import PlannerSettings
from pitwi.planners.pddl.model import Fact, Problem
from pitwi.planners.pddl.parsing import make_problem, read_domain
from pitwi.planners.pddl.planner import PddlPlanner
from pitwi.planners.pddl.rules import PddlRules, PddlTask, Source
from pitwi.protocols import Strategy
from pitwi.settings import suggest
from pitwi.task import Legend, Scene, Task
from pitwi.world import WorldModel

MAX_CELLS = 10_000  # Fast Downward takes about a minute to ground a Sokoban level of this size.
_CELL = re.compile(r"\bcell_(\d{1,9})_(\d{1,9})\b", re.IGNORECASE)


class PddlTileWorld(GridWorld):
    """The world of a domain file with `rules` and `labels`."""

    uses_pddl = True

    def __init__(self, path: Path, file: TilesFile) -> None:
        self._file, self.geometry = file, Geometry(period=file.period)
        self._pddl = rules = read_domain(located(path.parent, file.rules))
        self.files = [path, located(path.parent, file.rules), *example_paths(file.labels, path.parent)]
        if len(rules.types) > 1 and "cell" not in rules.types:
            raise PitwiError(f"rules: {file.rules} must declare the type cell")
        if len(rules.predicates.get("adjacent", "xy")) not in (2, 3):
            raise PitwiError(f"rules: in {file.rules}, expected (adjacent ?from ?to ?direction)")
        self._problem_for = cache(self._problem)
        self._named = {found[0].lower() for found in _CELL.finditer(" ".join([file.goal, *file.init]))}
        trial = self._problem_for((1, 1))  # A mistake in the goal is named before any picture is read.
        of_cells = [name for name in rules.predicates if (name, "cell_0_0") in trial.ground_facts(name)]
        facts = {name: {fact.lower() for fact in entry.facts} for name, entry in file.labels.items()}
        for name, own in facts.items():
            for fact in sorted(own.difference(of_cells)):
                raise PitwiError(f"labels.{name}.facts: {fact} is no predicate of one cell; {suggest(fact, of_cells)}")
        self._shown_by = {
            predicate: frozenset(label for label, own in enumerate(facts.values()) if predicate in own)
            for predicate in sorted(set().union(*facts.values()))
        }
        lasting = {name: own - rules.changing for name, own in facts.items()}
        grounds = {name: [other for other in facts if lasting[other] <= facts[name]] for name in facts}
        super().__init__(path.stem, Legend(load_labels(file.labels, path.parent, grounds), file.subject), PddlRules)

    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        scene = super().frame(pictures, hints)
        return replace(scene, task=self.pose(scene.task))

    def pose(self, task: Task) -> PddlTask:
        """The PDDL problem of a grid."""
        (rows, columns), cells = task.shape, _cells(task.shape)
        if len(cells) > MAX_CELLS:
            raise PitwiError(f"a map with PDDL rules is limited to {MAX_CELLS:,} cells, and this is {rows}x{columns}")
        if outside := self._named.difference(cells.values()):
            raise PitwiError(f"the domain file names {min(outside)}, outside the {rows}x{columns} grid (count from 0)")
        sources: dict[Fact, Source] = {
            (predicate, cell): Source(variable, labels)
            for variable, cell in enumerate(cells.values())
            for predicate, labels in self._shown_by.items()
        }
        problem = self._problem_for(task.shape)
        if doubled := problem.facts & sources.keys():
            raise PitwiError(f"init: ({' '.join(min(doubled))}) is for the labels to decide")
        own = {field.name: getattr(task, field.name) for field in fields(Task)}
        return PddlTask(**own, problem=problem, sources=sources)

    def planner(self, task: Task, strategy: Strategy) -> PddlPlanner:
        assert isinstance(task, PddlTask)
        return PddlPlanner(task, PlannerSettings.parse(strategy.settings, "controller"), task.sources)

    def trace(self, world: WorldModel, plan: Sequence[str]) -> list[int]:
        """The first cell that each step names, which by custom is where it starts, and the last step's second."""
        named = [_CELL.findall(step) for step in plan]
        places = [cells[0] for cells in named if cells] + (named[-1][1:2] if named else [])
        return [int(row) * world.task.shape[1] + int(column) for (row, column), _ in groupby(places)]

    def _problem(self, shape: tuple[int, int]) -> Problem:
        """All but what the labels give."""
        rules, cells = self._pddl, _cells(shape)
        objects = dict.fromkeys([*cells.values(), *sorted(self._named)], "cell" if "cell" in rules.types else "object")
        places = len(rules.predicates.get("adjacent", ()))
        if "direction" in rules.types or places == 3:
            objects |= dict.fromkeys(STEPS, "direction" if "direction" in rules.types else "object")
        problem = make_problem(
            "picture", rules, objects | dict(rules.constants), self._file.goal, "\n".join(self._file.init)
        )
        adjacent = {
            ("adjacent", name, cells[row + down, column + right], direction)[: places + 1]
            for (row, column), name in cells.items()
            for direction, (down, right) in STEPS.items()
            if places and (row + down, column + right) in cells
        }
        return replace(problem, facts=problem.facts | adjacent)


def _cells(shape: tuple[int, int]) -> dict[tuple[int, int], str]:
    return {(row, column): f"cell_{row}_{column}" for row, column in product(*map(range, shape))}
