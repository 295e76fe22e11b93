"""The agent: it puts a method's parts together, runs the loop on a picture, and learns."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pitwi.agent import plugins
from pitwi.agent.assembly import (
    choose_appearance,
    make_controller_spec,
    make_domain,
    make_library,
    make_library_spec,
    make_reveal_operator,
)
from pitwi.agent.idle import refuse_idle_settings
from pitwi.agent.library_file import load_library, save_library
from pitwi.agent.methods import Method
from pitwi.agent.settings import AgentSettings
from pitwi.domain import Hints
from pitwi.errors import BadReply, PitwiError
from pitwi.looking import Looking
from pitwi.loop import ground, with_controller
from pitwi.perception.evidence import Evidence
from pitwi.perception.legend_test import LegendTest, run_legend_test
from pitwi.perception.pictures import Picture, load_picture
from pitwi.perception.readers.legend import LegendReader
from pitwi.play.episode import Experience, Play
from pitwi.play.senses import Senses
from pitwi.protocols import Finding, Parts, Predictor, Strategy, Transcriber, Verdict
from pitwi.referee import PlanReport
from pitwi.task import Scene
from pitwi.vlm.client import ModelClient
from pitwi.vlm.costs import Cost, Costed, Costs
from pitwi.world import Reading, WorldModel

STREAM = 0xA6E27  # an arbitrary tag, which keeps the agent's random draws apart from others of the same seed


@dataclass(frozen=True)
class Result(Costed):
    """The outcome of one picture."""

    status: str
    """`solved`, `no_plan`, `unreadable`, or `uncertain`: riskier than was accepted, and no look would help.
    `timeout` means that a PDDL planner gave up."""
    plan: list[str] | None
    """If `uncertain`, the likeliest plan, or `None` if most likely there is none."""
    reason: str
    """Why there is no plan."""
    risk: float | None
    """The estimated chance that the plan is wrong. The paper's methods make no estimate."""
    costs: Costs = field(repr=False)
    world: WorldModel = field(repr=False)
    scene: Scene = field(repr=False)
    start: tuple[int, int] | None = None
    """The row and column where the plan starts, in a world that has a walker. Likewise `goal`."""
    goal: tuple[int, int] | None = None
    doubtful: Sequence[int] = ()
    """If `uncertain`, the variables that most of the risk comes from, the worst first."""
    notes: Sequence[str] = ()
    """What else the user should know, such as a reading that the rules have mended."""
    problem: str = field(default="", repr=False)
    """In a PDDL domain, the problem that the picture was taken to show, for other tools."""


class Agent:
    """Plans from pictures of one domain, and learns from call to call.

    Args:
        domain: a domain's name, the path of a domain file, a mapping with `name` or `_target_`, or a `Domain`.
        settings: the fields of `AgentSettings`. `model` may also be another agent's `model`, to share its caps.
    """

    def __init__(self, domain: plugins.Spec, **settings: Any) -> None:
        shared = settings["model"] if isinstance(settings.get("model"), ModelClient) else None
        self.settings = given = AgentSettings.parse(settings | {"model": shared.settings} if shared else settings)
        self.domain = make_domain(domain)
        self.model = shared or ModelClient(given.model)
        self.legend_test: LegendTest | None = None
        self._test_binds = False
        self.episodes = 0
        self.experience = Experience()
        self._play: Play | None = None

        method: Method = plugins.find("method", given.method)
        self._controller_spec = make_controller_spec(given, method)
        self.features = choose_appearance(given, method)
        self.operator = make_reveal_operator(given, self.model)
        if self.domain.legend.asks and method.transcriber:
            raise PitwiError(f"{given.method} transcribes a grid, and {self.domain.name} has none: try no_inference")
        if self.domain.legend.asks and isinstance(self.operator.reader, LegendReader):
            raise PitwiError(f"{self.domain.name} asks questions about a picture, so it needs --model, or reader=vlm")
        self.evidence = Evidence(self.domain.legend, self.features, self.operator.traits)
        self.reliability = self.evidence.reliability
        self.learning = learning = make_library_spec(given, method, self.model)
        self.transcriber: Transcriber | None = None
        if method.transcriber:
            self.transcriber = plugins.build("transcriber", {"name": method.transcriber, **given.transcriber})
        self.library = make_library(self.domain, learning)
        if given.library and learning.kind != "none":
            load_library(given.library, self.library, self.domain, learning.kind, self.evidence)

        proposes = learning.kind == "mixture" and given.learn and getattr(learning.proposer, "uses_model", False)
        self.uses_model = bool(self.transcriber) or self.operator.traits.uses_model or proposes
        refuse_idle_settings(given, method, self._controller_spec.informed, learning, self.uses_model or bool(shared))
        if self.uses_model:
            self.model.require()

    def solve(self, image: Picture | Sequence[Picture] | Scene, **hints: Any) -> Result:
        """Plan from a path, a Pillow image or an array, or from a list of them that show one world's sides.

        Args:
            hints: `grid=(rows, columns)`, `start=(row, column)` and `goal=(row, column)`. What is left out
                is found in the picture. A scene without a grid takes `problem`, the path of a PDDL problem.
        """
        scene = self._frame(image, hints)
        informed = self._controller_spec.informed
        if not self.transcriber:
            self.test_reader()
        strategy, world = self._begin(scene, informed)
        rng, parts = strategy.rng, self.domain.parts(scene.task, strategy)
        if self._controller_spec.plugin is not None:
            parts = with_controller(parts, plugins.build("controller", self._controller_spec.plugin))
        self._prepare_library(rng)
        predictor = self.library.predictor(scene.task)
        if self.transcriber:
            finding = self._transcribe(self.transcriber, scene, world, parts)
        else:
            finding = ground(world, parts, predictor, partial(self.operator.reveal, scene, world, rng=rng))
        solved = finding.verdict is Verdict.SUFFICIENT
        plan = parts.planner.plan(world) if solved or finding.verdict is Verdict.UNCERTAIN else None
        self.evidence.finish(world, predictor, rng, self.settings.learn)
        self.library.observe(world, predictor)
        if self.settings.learn:
            self.library.learn(world, predictor, rng, solved)
        task, costs = scene.task, self.model.meter.take()
        ends = (
            told if found is None else found for found, told in zip(finding.ends, (task.start, task.goal), strict=True)
        )
        start, goal = (None if end is None else task.place(end) for end in ends)
        status, doubtful = finding.verdict.value, list(finding.doubtful)
        result = Result(status, plan, finding.reason, finding.risk, costs, world, scene, start, goal, doubtful)
        return replace(result, notes=task.notes + finding.notes, problem=finding.problem)

    def check(self, image: Picture | Sequence[Picture] | Scene, plan: str | Sequence[str], **hints: Any) -> PlanReport:
        """Name the first wrong step of a plan, given as typed text or a list of steps, and repair it."""
        from pitwi.validation.check import check_plan, referee_for
        from pitwi.validation.plan_text import read_plan

        scene = self._frame(image, hints)
        referee = referee_for(self.domain, scene.task)
        steps = read_plan(plan, referee.notation)  # A plan that cannot be read costs no call.
        with self.look(scene) as looking:
            report = check_plan(steps, referee, looking)
        return replace(report, costs=self.model.meter.take())

    def begin(self, steps: int | None = None, **hints: Any) -> Play:
        """Start an episode, in which `play.act(picture)` gives one action for each frame.

        Args:
            steps: the episode's step limit, if it is known. It matters where actions have chances.
            hints: as for `solve`, about the first frame.
        """
        if self.transcriber:
            raise PitwiError(f"{self.settings.method} reads one whole picture, so it cannot play: use another method")
        if steps is not None and (not isinstance(steps, int) or steps < 1):
            raise PitwiError(f"steps: expected the episode's step limit, a whole number from 1, got {steps!r}")
        given = self._hints(hints)
        if self._play:
            self._play.close()
        self.test_reader(binding=True)
        strategy = self._cautious(self._next_strategy(informed=True))
        self._prepare_library(strategy.rng)
        parts = self.domain.legend, self.operator, self.evidence, self.library
        senses = Senses(*parts, strategy, self.settings.learn, self.experience.sprites)
        self._play = Play(self.domain, senses, self.experience, given, steps)
        return self._play

    @contextmanager
    def look(self, scene: Scene) -> Iterator[Looking]:
        """Read a scene on request, as `verified` would whatever the method. The costs stay on the model's meter."""
        self.test_reader(binding=True)
        strategy, world = self._begin(scene, informed=True)
        strategy = self._cautious(strategy)
        reveal = partial(self.operator.reveal, scene, world, rng=strategy.rng)
        predictor = self.library.predictor(scene.task)
        yield Looking(world, reveal, strategy, predictor)
        self.evidence.finish(world, predictor, strategy.rng, learn=False)

    def test_reader(self, binding: bool = False) -> LegendTest:
        """Test the reader on the legend, once. The first picture does this if nothing did before.

        The paper's methods trust each reading, so for them the test only reports, unless it is asked to be `binding`.
        """
        informed = self._controller_spec.informed
        binding = binding or informed
        if self.legend_test is None or (binding and not self._test_binds):
            with self.model.meter.purpose("legend_test"):
                self.legend_test = run_legend_test(
                    self.operator,
                    self.domain.legend,
                    self.settings.legend_test,
                    self.reliability,
                    self._rng(0),
                    batch=self.settings.batch if informed else 1,
                    binding=binding,
                )
            self._test_binds = binding
        self.operator.batch, self.operator.views = self.legend_test.batch, self.legend_test.views
        return self.legend_test

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the pattern library, for `library=` to start from."""
        save_library(Path(path), self.library, self.domain, self.learning.kind, self.evidence)

    def dump(self) -> dict[str, Any]:
        """All that an agent with the same settings needs to carry on exactly, as JSON values."""
        return {
            "episodes": self.episodes,
            "spent": self.model.meter.total._asdict(),
            "legend_test": self.legend_test and self.legend_test.model_dump(),
            "legend_test_binds": self._test_binds,
            "reliability": self.reliability.dump(),
            "appearance": self.evidence.dump_appearance(),
            "library": self.library.dump(memory=True),
            "experience": self.experience.dump(),
        }

    def load(self, state: Mapping[str, Any]) -> None:
        """Carry on from a `dump`."""
        self.episodes = state["episodes"]
        self.model.meter.total = Cost(**state["spent"])
        self.legend_test = state["legend_test"] and LegendTest.parse(state["legend_test"])
        self._test_binds = state.get("legend_test_binds", self._controller_spec.informed)
        self.reliability.load(state["reliability"])
        self.evidence.load_appearance(state.get("appearance", {}))
        self.library.load(state["library"])
        self.experience.load(state.get("experience", {}))

    def _rng(self, episode: int) -> np.random.Generator:
        """Each episode has a stream of its own, so there is no random state to save."""
        return np.random.default_rng([self.settings.seed, self.settings.trial, episode, STREAM])

    def _frame(self, image: Picture | Sequence[Picture] | Scene, hints: Mapping[str, Any]) -> Scene:
        if isinstance(image, Scene):
            if Hints.parse(hints) != Hints():
                raise PitwiError("a Scene already has its task, so it takes no grid, start or goal")
            return image
        pictures: Sequence[Any] = image if isinstance(image, list | tuple) else [image]
        given = self._hints(hints)
        return self.domain.frame([load_picture(picture) for picture in pictures], given)

    def _hints(self, hints: Mapping[str, Any]) -> Hints:
        if (given := Hints.parse(hints)).problem and not self.domain.legend.asks:
            raise PitwiError(f"{self.domain.name} takes no problem: only a domain file with `questions` does")
        return given

    def _prepare_library(self, rng: np.random.Generator) -> None:
        if self.settings.learn:
            with self.model.meter.purpose("proposal"):
                self.library.prepare(rng)

    def _begin(self, scene: Scene, informed: bool) -> tuple[Strategy, WorldModel]:
        return self._next_strategy(informed), self.evidence.begin(scene, informed)

    def _next_strategy(self, informed: bool) -> Strategy:
        """Count one more episode, and say how it is to be played."""
        self.episodes += 1
        risk, tolerance, settings = self.learning.risk, self.settings.tolerance, self._controller_spec.settings
        return Strategy(self._rng(self.episodes), informed, risk, tolerance, self.operator.batch, settings)

    def _cautious(self, strategy: Strategy) -> Strategy:
        """The same accepted risk, with nothing imputed."""
        settings = strategy.settings if self._controller_spec.informed else {}
        return replace(strategy, risk=0.0, tolerance=strategy.budget, settings=settings)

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
