"""Scenes whose true state is the `:init` of a PDDL problem, and the reader that replays a model's recorded answers."""

import json
import re
import warnings
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pitwi.arrays import Ints
from pitwi.domain import Instance, instance_seed
from pitwi.envs.oracle import OracleReader
from pitwi.envs.pddl.file import load_pddl_domain
from pitwi.envs.picture_files import is_hidden, is_picture
from pitwi.errors import PitwiError
from pitwi.perception.pictures import load_picture
from pitwi.settings import Settings
from pitwi.support.extras import require_extra

if TYPE_CHECKING:
    from pitwi.envs.pddl.scenes import SceneWorld

VIPLAN_QUESTIONS = {
    "on": "Is block {0} directly on top of block {1}?",
    "inColumn": "Is block {0} in column {1}?",
    "clear": "Is block {0} the topmost of its column?",
    "rightOf": "Is column {0} directly to the right of column {1}?",
    "leftOf": "Is column {0} directly to the left of column {1}?",
}


class SceneBenchmark(Settings):
    """Success is a plan that unified-planning's validator accepts from the true state."""

    file: Path
    """A domain file with `questions`."""
    problems: Path
    """A folder of problems, each `NAME.pddl` or `NAME/problem.pddl`. The pictures in a problem's own folder are its
    views. A problem without pictures is only for the readers `oracle` and `recorded`."""

    def domain(self) -> "SceneWorld":
        return _scene_world(self.file)

    def instance(self, seed: int, episode: int) -> Instance:
        return _instance(self.domain(), self.problems, seed, episode)


class ViPlanBenchmark(Settings):
    """ViPlan's blocks problems, for the reader `recorded`. Constraints are induced from the smallest problem."""

    data: Path
    """A folder with `domain.pddl` and `problems`."""
    problems: Path | None = None
    """A folder of other problems to play. The constraints still come from `data`."""

    def domain(self) -> "SceneWorld":
        return _viplan(self.data)

    def instance(self, seed: int, episode: int) -> Instance:
        return _instance(self.domain(), self.problems or self.data / "problems", seed, episode)


class RecordedReader(OracleReader):
    """Gives the answers that a model once gave, and none where it has none.

    Args:
        answers: a JSON file of the form `{problem: {"on red,blue": "yes", ...}}`.
    """

    def __init__(self, answers: str | Path) -> None:
        super().__init__()
        try:
            self._answers = {
                problem: {_fact(fact): {"no": 0, "yes": 1}.get(said.lower()) for fact, said in own.items()}
                for problem, own in json.loads(Path(answers).read_bytes()).items()
            }
        except (OSError, ValueError, AttributeError) as error:
            raise PitwiError(f"reader.answers: expected yes or no by problem and fact in {answers}: {error}") from None

    def show(self, instance: Instance) -> None:
        if "problem" not in instance.record:
            raise PitwiError("the reader recorded answers questions, so it needs the domain viplan or scenes")
        own = self._answers.get(instance.record["problem"], {})
        self._labels = {fact: label for fact, label in own.items() if label is not None}


def _fact(text: str) -> str:
    return f"({' '.join(re.findall(r'[^ ,()]+', text.lower()))})"


@cache
def _scene_world(file: Path) -> "SceneWorld":
    world = load_pddl_domain(file)
    if not world.legend.asks:
        raise PitwiError(f"domain.file: expected a domain file with questions, and {file} has none")
    return world  # type: ignore[return-value]


@cache
def _viplan(data: Path) -> "SceneWorld":
    smallest = min(_problems(data / "problems").values(), key=lambda path: path.stat().st_size)
    values = {"rules": "domain.pddl", "examples": str(smallest.resolve()), "questions": VIPLAN_QUESTIONS}
    return load_pddl_domain(data / "viplan.yaml", values)  # type: ignore[return-value]


@cache
def _problems(folder: Path) -> dict[str, Path]:
    found = {path.stem: path for path in folder.glob("*.pddl") if path.stem != "domain"}
    found |= {path.parent.name: path for path in folder.glob("*/problem.pddl")}
    found = {name: path for name, path in found.items() if not is_hidden(name)}
    if not found:
        raise PitwiError(f"domain: there are no PDDL problems in {folder}")
    return dict(sorted(found.items()))


def _instance(world: "SceneWorld", folder: Path, seed: int, episode: int) -> Instance:
    """The seed shuffles the problems. More episodes than problems go through them again."""
    from pitwi.planners.pddl.parsing import read_problem

    require_extra("pddl", "this benchmark", "unified_planning")
    problems = list(_problems(folder).items())
    name, path = problems[np.random.default_rng(seed).permutation(len(problems))[episode % len(problems)]]
    views = sorted(path.parent.iterdir()) if path.parent != folder else []
    pictures = [load_picture(view) for view in views if is_picture(view.name)]
    # Simulated misreads follow the pixels, so a stand-in must differ from episode to episode.
    stand_in = np.random.default_rng(instance_seed(seed, episode)).integers(126, 130, (32, 32, 3), np.uint8)
    problem = read_problem(path, world.pddl)
    scene = world.pose(pictures or [stand_in], problem)
    labels = np.array([tuple(fact[1:-1].split()) in problem.facts for fact in scene.task.names], int)
    record = {"problem": name, "truth": [fact for fact, true in zip(scene.task.names, labels, strict=True) if true]}
    return Instance(scene, labels, record, partial(_judge, world.pddl.source, problem.as_pddl()), bool(pictures))


def _judge(domain: str, problem: str, plan: Sequence[str], labels: Ints) -> str | None:
    from unified_planning.engines import SequentialPlanValidator, ValidationResultStatus

    reader, truth = _parsed(domain, problem)
    result = SequentialPlanValidator().validate(truth, reader.parse_plan_string(truth, "\n".join(plan)))
    if result.status is ValidationResultStatus.VALID:
        return None
    step = result.inapplicable_action
    return f"the step {step} is illegal" if step else "the plan does not reach the goal"


@lru_cache(maxsize=128)
def _parsed(domain: str, problem: str) -> tuple[Any, Any]:
    """The reader of unified-planning and its problem, which share no code with the agent's rules."""
    from unified_planning.environment import get_environment
    from unified_planning.io import PDDLReader

    get_environment().error_used_name = False  # PDDL lets an object have the name of its type.
    with warnings.catch_warnings(action="ignore"):
        return (reader := PDDLReader()), reader.parse_problem_string(domain, problem)
