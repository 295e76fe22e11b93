"""The agent: it puts a method's parts together, runs the loop on a picture, and learns."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pitwi.agent import plugins
from pitwi.agent.assembly import make_controller_spec, make_domain, make_library_spec, make_reveal_operator
from pitwi.agent.library_file import load_library, save_library
from pitwi.agent.methods import Method
from pitwi.agent.settings import AgentSettings
from pitwi.arrays import UNKNOWN
from pitwi.domain import Hints, Parts, Strategy
from pitwi.errors import BadReply, PitwiError
from pitwi.loop import ground
from pitwi.perception.legend_test import LegendTest, run_legend_test
from pitwi.perception.pictures import Picture, load_picture
from pitwi.perception.reliability import Reliability
from pitwi.protocols import Finding, Library, Predictor, Transcriber, Verdict
from pitwi.task import Scene, Task
from pitwi.vlm.client import ModelClient
from pitwi.vlm.costs import Cost, Costed, Costs
from pitwi.world import Reading, WorldModel

if TYPE_CHECKING:
    from pitwi.referee import PlanReport


@dataclass(frozen=True)
class Result(Costed):
    """The outcome of one picture."""

    status: str
    """`solved`, `no_plan` or `unreadable`."""
    plan: list[str] | None
    reason: str
    """Why there is no plan."""
    risk: float | None
    """The estimated chance that the plan is wrong. The paper's methods make no estimate."""
    costs: Costs = field(repr=False)
    world: WorldModel = field(repr=False)
    scene: Scene = field(repr=False)


class Agent:
    """Plans from pictures of one domain, and learns from call to call.

    Args:
        domain: a domain's name, the path of a domain file, a mapping with `name` or `_target_`, or a `Domain`.
        settings: the fields of `AgentSettings`.
    """

    def __init__(self, domain: plugins.Spec, **settings: Any) -> None:
        self.settings = given = AgentSettings.parse(settings)
        self.domain = make_domain(domain)
        self.model = ModelClient(given.model)
        self.reliability = Reliability(len(self.domain.legend))
        self.legend_test: LegendTest | None = None
        self.episodes = 0

        method: Method = plugins.find("method", given.method)
        self._controller_spec = make_controller_spec(given, method)
        self.operator = make_reveal_operator(given, self.model)
        self.learning = learning = make_library_spec(given, method, self.model)
        self.transcriber: Transcriber | None = None
        if method.transcriber:
            self.transcriber = plugins.build("transcriber", {"name": method.transcriber, **given.transcriber})
        self.library = Library() if learning.kind == "none" else self.domain.library(learning)
        if given.library and learning.kind != "none":
            load_library(given.library, self.library, self.domain, learning.kind)

        askers = [self.operator.reader, learning.proposer if learning.kind == "mixture" and given.learn else None]
        self.uses_model = bool(self.transcriber) or any(getattr(part, "uses_model", False) for part in askers)
        if self.uses_model:
            self.model.require()

    def solve(self, image: Picture | Sequence[Picture] | Scene, **hints: tuple[int, int] | None) -> Result:
        """Plan from a path, a Pillow image or an array, or from a list of them that show one world's sides.

        Args:
            hints: `grid=(rows, columns)`, `start=(row, column)` and `goal=(row, column)`. What is left out
                is found in the picture.
        """
        scene = self._frame(image, hints)
        rng, parts = self._begin(scene.task)
        world = WorldModel(scene.task, self.reliability if self._controller_spec.informed else None)
        if self.settings.learn:
            with self.model.meter.purpose("proposal"):
                self.library.prepare(rng)
        predictor = self.library.predictor(scene.task)
        if self.transcriber:
            finding = self._transcribe(self.transcriber, scene, world, parts)
        else:
            finding = ground(world, parts, predictor, partial(self.operator.reveal, scene, world, rng=rng))
        solved = finding.verdict is Verdict.SUFFICIENT
        plan = parts.planner.plan(world) if solved else None
        self._note_readings(world)
        self.library.observe(world, predictor)
        if self.settings.learn:
            self.library.learn(world, predictor, rng, solved)
        return Result(finding.verdict.value, plan, finding.reason, finding.risk, self.model.meter.take(), world, scene)

    def check(
        self, image: Picture | Sequence[Picture] | Scene, plan: str | Sequence[str], **hints: tuple[int, int] | None
    ) -> PlanReport:
        """Name the first wrong step of a plan, given as typed text or a list of steps, and repair it."""
        from pitwi.referee import check_plan

        scene = self._frame(image, hints)
        rng, _ = self._begin(scene.task)
        world = WorldModel(scene.task, self.reliability)
        report = check_plan(
            plan, self.domain, world, partial(self.operator.reveal, scene, world, rng=rng), self._strategy(rng)
        )
        self._note_readings(world)
        return replace(report, costs=self.model.meter.take())

    def test_reader(self) -> LegendTest:
        """Test the reader on the legend, once. The first picture does this if nothing did before."""
        if self.legend_test is None:
            with self.model.meter.purpose("legend_test"):
                self.legend_test = run_legend_test(
                    self.operator,
                    self.domain.legend,
                    self.settings.legend_test,
                    self.reliability,
                    self._rng(0),
                    batch=self.settings.batch if self._controller_spec.informed else 1,
                    binding=self._controller_spec.informed,
                )
        self.operator.batch, self.operator.views = self.legend_test.batch, self.legend_test.views
        return self.legend_test

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the pattern library, for `library=` to start from."""
        save_library(Path(path), self.library, self.domain, self.learning.kind)

    def dump(self) -> dict[str, Any]:
        """All that an agent with the same settings needs to carry on exactly, as JSON values."""
        return {
            "episodes": self.episodes,
            "spent": self.model.meter.total._asdict(),
            "legend_test": self.legend_test and self.legend_test.model_dump(),
            "reliability": self.reliability.dump(),
            "library": self.library.dump(memory=True),
        }

    def load(self, state: Mapping[str, Any]) -> None:
        """Carry on from a `dump`."""
        self.episodes = state["episodes"]
        self.model.meter.total = Cost(**state["spent"])
        self.legend_test = state["legend_test"] and LegendTest.parse(state["legend_test"])
        self.reliability.load(state["reliability"])
        self.library.load(state["library"])

    def _rng(self, episode: int) -> np.random.Generator:
        """Each episode has a stream of its own, so there is no random state to save."""
        return np.random.default_rng([self.settings.seed, self.settings.trial, episode, 0xA6E27])

    def _frame(self, image: Picture | Sequence[Picture] | Scene, hints: Mapping[str, Any]) -> Scene:
        if isinstance(image, Scene):
            if Hints.parse(hints) != Hints():
                raise PitwiError("a Scene already has its task, so it takes no grid, start or goal")
            return image
        pictures: Sequence[Any] = image if isinstance(image, list | tuple) else [image]
        return self.domain.frame([load_picture(picture) for picture in pictures], Hints.parse(hints))

    def _strategy(self, rng: np.random.Generator) -> Strategy:
        return Strategy(
            rng,
            self._controller_spec.informed,
            self.learning.risk,
            self.settings.tolerance,
            self.operator.batch,
            self._controller_spec.settings,
        )

    def _begin(self, task: Task) -> tuple[np.random.Generator, Parts]:
        if not self.transcriber:
            self.test_reader()
        self.episodes += 1
        rng = self._rng(self.episodes)
        parts = self.domain.parts(task, self._strategy(rng))
        if self._controller_spec.plugin is not None:
            parts = parts._replace(controller=plugins.build("controller", self._controller_spec.plugin))
        return rng, parts

    def _note_readings(self, world: WorldModel) -> None:
        named = (reading for reading in world.readings if reading.label != UNKNOWN and reading.fit is None)
        self.reliability.learn((r.variable, int(world.revealed[r.variable]), r.label) for r in named)

    def _transcribe(self, transcriber: Transcriber, scene: Scene, world: WorldModel, parts: Parts) -> Finding:
        try:
            labels = transcriber.transcribe(scene, self.model).tolist()
        except BadReply as error:
            return Finding(Verdict.UNREADABLE, str(error))
        world.add_readings(Reading(v, label) for v, label in enumerate(labels) if v not in scene.task.given)
        finding = parts.checker.check(world, Predictor())
        if finding.verdict is Verdict.LOOK_MORE:
            return Finding(Verdict.UNREADABLE, "the transcription leaves out cells that a plan needs")
        return finding
