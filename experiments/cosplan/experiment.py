"""One run of the CoSPlan benchmark: put items to a method, and mark its answers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image
from pydantic import Field

from pitwi.agent.assembly import make_reveal_operator
from pitwi.agent.plugins import as_mapping
from pitwi.agent.settings import AgentSettings
from pitwi.envs.cosplan.generator import Generator, GeneratorSettings
from pitwi.envs.cosplan.items import Item, Problem
from pitwi.envs.cosplan.published import load_items
from pitwi.errors import IdleSetting, PitwiError
from pitwi.experiments.cosplan import summary
from pitwi.experiments.cosplan.answering import Solver
from pitwi.experiments.cosplan.exact import Agents, Exact
from pitwi.experiments.cosplan.marking import QUESTIONS, Sheet
from pitwi.experiments.cosplan.prompting import ChainOfThought, SceneGraphs, Vanilla
from pitwi.experiments.cosplan.sgi import IncrementalUpdates
from pitwi.experiments.harness.experiment import Experiment, uncached
from pitwi.experiments.harness.folder import Row, Run
from pitwi.experiments.harness.tables import Table
from pitwi.settings import suggest
from pitwi.vlm.client import ModelClient
from pitwi.vlm.costs import Cost

EPISODES = 100
REORDER_STREAM = 0x0DE2  # keeps the shuffle of the options apart from the draws that made the item
_AGENT_KEYS = ("model", "reader", "batch", "tolerance", "legend_test", "seed", "trial")
_ASKERS = {"vanilla": Vanilla, "cot": ChainOfThought, "sg": SceneGraphs}


class CosplanSettings(GeneratorSettings):
    """Also `model`, `reader`, `batch`, `tolerance`, `legend_test`, `seed` and `trial`, as in `pitwi run`."""

    method: Literal["exact", "vanilla", "cot", "sg", "sgi"] = "exact"
    """Ours, or one of the paper's, which need a model."""
    episodes: int | None = Field(None, ge=1)
    """By default 100 generated items, or all published ones."""
    items: Path | None = None
    """A folder or a file of published items, in place of generated ones."""
    threshold: float = Field(0.75, ge=0, le=1)
    """The similarity above which `sgi` finds no error."""
    similarity: Literal["model", "computed"] = "model"
    """How `sgi` compares graphs. With `model`, the computed score is reported beside it."""
    reorder: bool = True
    """Ask step completion again with the options shuffled."""
    pictures: int = Field(10, ge=0)
    """The pictures of so many generated items are kept in the run's folder."""
    room: int = Field(2048, ge=0)
    """Tokens for reasoning, a graph or a plan, beyond `model.max_completion_tokens`."""


class CosplanExperiment(Experiment):
    kind = "cosplan"
    parts = ("model", "reader")
    subfolders = ("pictures",)
    usage = """\
Find the wrong step among those already performed, and choose the option that corrects it.

  pitwi cosplan task=maze method=exact episodes=1000 out=runs/maze
  pitwi cosplan items=FOLDER method=sgi model.name=NAME
  pitwi cosplan -m task=maze,blocks errors=none,in_context,out_of_context

  task     maze, blocks, shuffle, or tabletop (a drawn stand-in for Robo-VQA-E)
  method   exact, or through a model vanilla, cot, sg, sgi
  items    published items: CoSPlan's, SpatialEval's, or PlanBench's tasks 3 and 5
  errors, text_only, options, context, remaining, cut, obstacles: the paper's analyses

`pitwi cosplan --cfg job` prints every setting."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self._given, self._agent = _parse(values)
        given = self._given
        self.model = ModelClient(self._agent.model)
        self._agents = Agents(self._agent, self.model)
        self.settings = self.describe(values)
        self._uses_model = given.method != "exact" or make_reveal_operator(self._agent, self.model).traits.uses_model
        self._refuse_idle()
        if self._uses_model:
            self.model.require()
        else:
            del self.settings["model"]
        self._item, self.episodes = self._published(given.items) if given.items else self._generated()
        self.settings["episodes"] = self.episodes
        self.title = f"cosplan {given.items.stem if given.items else given.task} {given.method}"

    @classmethod
    def describe(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        given, agent = _parse(values)
        return given.model_dump(mode="json") | agent.model_dump(mode="json", include=set(_AGENT_KEYS))

    def estimate(self) -> Cost | None:
        if not self._uses_model:
            return None
        method = self._given.method
        if method == "exact":
            offline = CosplanExperiment({**self._values, "reader": "legend", "model": None, "pictures": 0})
            return Cost(calls=offline.play(0, Path())["calls"] * self.episodes)
        problem = self._item(0).problem
        calls = bool(problem.options) * (1 + self._given.reorder) + problem.detection + (problem.form == "write")
        if method == "sgi":
            beginnings = {option[: end + 1] for option in problem.options for end in range(len(option))}
            calls = len(problem.done) + len(beginnings)
        return Cost(calls=(calls + 2 * method.startswith("sg")) * self.episodes)

    def _refuse_idle(self) -> None:
        method, usual = self._given.method, self.describe({})
        unused = ["room"] if method == "exact" else ["reader", "batch", "tolerance", "legend_test"]
        for key in unused + ([] if method == "sgi" else ["threshold", "similarity"]):
            if self.settings[key] != usual[key]:
                raise IdleSetting(key, f"the method {method} has no use for it")
        if self._agent.model.name and not self._uses_model:
            raise IdleSetting("model", "exact asks a model only with reader=vlm")

    def _generated(self) -> tuple[Callable[[int], Item], int]:
        generator = Generator(self._given)
        return lambda episode: generator.item(self._agent.seed, episode), self._given.episodes or EPISODES

    def _published(self, path: Path) -> tuple[Callable[[int], Item], int]:
        given = self._given
        for key, field in GeneratorSettings.model_fields.items():
            if key != "task" and getattr(given, key) != field.default:
                raise PitwiError(f"{key} shapes generated items, so it cannot go with items=")
            del self.settings[key]
        if "task" in given.model_fields_set and (path / given.task).is_dir():
            path /= given.task
        self.settings["items"] = str(path)
        entries = load_items(path)[: given.episodes]
        no_rules = (entry.item for entry in entries if not (entry.item.problem.puzzle or entry.item.problem.stated))
        if given.method == "exact" and (item := next(no_rules, None)):
            raise PitwiError(f"exact has no rules for the item {item.id}: choose vanilla, cot, sg or sgi")
        return lambda episode: entries[episode].load(), len(entries)

    def play(self, episode: int, folder: Path) -> Row:
        item = self._item(episode)
        if episode < self._given.pictures and item.problem.picture is not None and not self._given.items:
            (folder / "pictures").mkdir(exist_ok=True)
            Image.fromarray(item.problem.picture).save(folder / "pictures" / f"{item.id}.png")
        solver, twin = self._solvers(item.problem, episode)
        sheet = Sheet(item, solver)
        if self._given.reorder and item.problem.options:
            sheet.reorder(np.random.default_rng([self._agent.seed, episode, REORDER_STREAM]))
        if twin:
            again = Sheet(item, twin)
            sheet.marks |= {f"{name}_computed": again.marks[name] for name in QUESTIONS if name in again.marks}
        costs = self.model.meter.take()
        spent = {"cost": costs.perception, "legend_test": costs.legend_test}
        row = {"episode": episode, **sheet.row(), "reveals": costs.perception.reveals, "calls": costs.perception.calls}
        return row | {name: cost._asdict() for name, cost in spent.items() if name == "cost" or cost.calls}

    def _solvers(self, problem: Problem, episode: int) -> tuple[Solver, Solver | None]:
        """The method and, for `sgi` with the model's score, the same with the computed one."""
        given = self._given
        if given.method == "exact":
            return Exact(problem, self._agents, episode), None
        if given.method != "sgi":
            return _ASKERS[given.method](problem, self.model, given.room), None
        asker = SceneGraphs(problem, self.model, given.room)
        computed = IncrementalUpdates(asker, given.threshold, computed=True)
        if given.similarity == "computed":
            return computed, None
        return IncrementalUpdates(asker, given.threshold, computed=False), computed

    def summarise(self, rows: Iterable[Row]) -> dict[str, Any]:
        return summary.summarise(rows)

    @staticmethod
    def tables(runs: Sequence[Run]) -> list[Table]:
        return summary.tables(runs, CosplanExperiment.describe({}))

    def dump(self) -> dict[str, Any]:
        return self._agents.dump()

    def load(self, state: Mapping[str, Any]) -> None:
        self._agents.load(state)


def _parse(values: Mapping[str, Any]) -> tuple[CosplanSettings, AgentSettings]:
    known = [*CosplanSettings.model_fields, *_AGENT_KEYS]
    if unknown := [key for key in values if key not in known]:
        raise PitwiError(f"unknown key {unknown[0]!r}; {suggest(unknown[0], known)}")
    shared = {key: values[key] for key in _AGENT_KEYS if key in values}
    shared["reader"] = {"name": AgentSettings.model_fields["reader"].default} | as_mapping(values.get("reader"))
    own = {key: values[key] for key in values if key not in _AGENT_KEYS}
    return CosplanSettings.parse(own), AgentSettings.parse(shared | {"model": uncached(values.get("model"))})
