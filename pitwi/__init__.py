"""Plan from pictures that are too complex for a vision-language model to read at once."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pitwi.agent.agent import Agent as Agent
    from pitwi.agent.agent import Result as Result
    from pitwi.agent.drawing import draw_result as draw_result
    from pitwi.conformance import check_domain as check_domain
    from pitwi.domain import Domain as Domain
    from pitwi.domain import Hints as Hints
    from pitwi.domain import Instance as Instance
    from pitwi.errors import PitwiError as PitwiError
    from pitwi.geometry import Geometry as Geometry
    from pitwi.perception.pictures import load_picture as load_picture
    from pitwi.protocols import Claim as Claim
    from pitwi.protocols import Finding as Finding
    from pitwi.protocols import Parts as Parts
    from pitwi.protocols import Strategy as Strategy
    from pitwi.protocols import Verdict as Verdict
    from pitwi.referee import PlanReport as PlanReport
    from pitwi.rules import Cells as Cells
    from pitwi.rules import Outcome as Outcome
    from pitwi.rules import Rules as Rules
    from pitwi.settings import Settings as Settings
    from pitwi.task import Label as Label
    from pitwi.task import Legend as Legend
    from pitwi.task import Scene as Scene
    from pitwi.task import Task as Task
    from pitwi.task import grid_boxes as grid_boxes
    from pitwi.verifier import Proposal as Proposal
    from pitwi.world import WorldModel as WorldModel

# Names load on first use, which keeps `import pitwi` and `pitwi --help` quick.
_MODULES = {
    "agent.agent": ("Agent", "Result"),
    "conformance": ("check_domain",),
    "domain": ("Domain", "Hints", "Instance"),
    "agent.drawing": ("draw_result",),
    "errors": ("PitwiError",),
    "experiments.episodes": ("load_episodes",),
    "geometry": ("Geometry",),
    "perception.pictures": ("load_picture",),
    "protocols": ("Claim", "Finding", "Parts", "Strategy", "Verdict"),
    "rules": ("Cells", "Outcome", "Rules"),
    "verifier": ("Proposal",),
    "referee": ("PlanReport",),
    "settings": ("Settings",),
    "task": ("Label", "Legend", "Scene", "Task", "grid_boxes"),
    "world": ("WorldModel",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pitwi' has no attribute {name!r}")
    return getattr(import_module(f"pitwi.{_HOMES[name]}"), name)
