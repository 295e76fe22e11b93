"""Test a domain against what the agent expects of it, with errors that name the likely cause."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pitwi.agent import plugins
from pitwi.agent.agent import Agent, Result
from pitwi.agent.assembly import make_domain
from pitwi.arrays import Pixels
from pitwi.domain import Benchmark, Domain, Hints, Instance, NoRules
from pitwi.errors import PitwiError
from pitwi.learning import LibrarySpec
from pitwi.loop import MAX_LOOKS
from pitwi.perception.answers import label_of
from pitwi.perception.pictures import Picture, load_picture
from pitwi.perception.readers.legend import LegendReader, shared_matcher
from pitwi.protocols import Crop, Finding, Library, Parts, Predictor, Strategy, Variables, Verdict
from pitwi.rules import Cells
from pitwi.task import Legend, Scene, Task
from pitwi.vlm.client import ModelClient
from pitwi.world import WorldModel

SEED = 100
METHODS = ("no_inference", "verified", "paper", "frugal")
EXACT = METHODS[:2]  # These read all that a plan rests on, so their plans must be right.


class DomainError(PitwiError):
    """A domain breaks the protocol."""


def check_domain(domain: plugins.Spec, pictures: Iterable[Picture] = (), *, episodes: int = 2, **hints: Any) -> None:
    """Raise `DomainError` at the first fault found in a domain. No model is called.

    The legend and the libraries are always checked. Episodes are played on a benchmark's instances and on `pictures`,
    if every label has an example and no action has chances.

    Args:
        domain: a `Benchmark`, or what `Agent` takes as a domain. An installed benchmark of the same domain is used.
        episodes: how many of the benchmark's instances to play.
        hints: `grid`, `start` and `goal` for the pictures.
    """
    own, benchmark = _resolve(domain)
    _check_legend(own.legend)
    instances = [_checked_instance(benchmark, episode) for episode in range(episodes)] if benchmark else []
    scenes = [_checked_frame(own, [load_picture(picture)], Hints(**hints)) for picture in pictures]
    for instance in [] if own.legend.asks else instances[:1]:  # Questions follow from a problem, not from a picture.
        task = instance.scene.task
        try:
            framed = _checked_frame(own, [instance.scene.image], Hints()).task
        except DomainError:
            raise
        except PitwiError:  # A domain may need to be told the grid.
            framed = _checked_frame(own, [instance.scene.image], Hints(grid=task.shape)).task
        _need(framed.shape == task.shape, f"frame found {framed.shape} in an instance of the shape {task.shape}")
    readable = all(label.examples for label in own.legend.labels)
    cases = [*((instance.scene, instance) for instance in instances), *((scene, None) for scene in scenes)]
    cases = [(scene, truth) for scene, truth in cases if readable and not _is_stochastic(own, scene.task)]
    reader = LegendReader() if readable else _NoReader()
    for method in METHODS:
        agent, twin = (Agent(_Guarded(own), method=method, reader=reader) for _ in range(2))
        for scene, truth in cases:
            result = agent.solve(scene)
            _need(twin.solve(scene).plan == result.plan, "two agents with one seed differ: draw only on strategy.rng")
            _check_result(result, truth, method)
        _check_library(agent.library, twin.library)


def _need(condition: object, fault: str) -> None:
    if not condition:
        raise DomainError(fault)


def _resolve(spec: plugins.Spec) -> tuple[Domain, Benchmark | None]:
    _need(not isinstance(spec, type), f"got the class {getattr(spec, '__name__', '')}: pass an instance of it")
    made: Any = make_domain(spec)
    benchmark = made if hasattr(made, "instance") else None
    domain = made.domain() if benchmark else made
    _need(isinstance(domain, Domain), f"got {type(domain).__name__}, which must be a subclass of pitwi.Domain")
    _need(isinstance(getattr(domain, "name", None), str), "the domain has no `name`: set it on the class")
    _need(isinstance(getattr(domain, "legend", None), Legend), "the domain's `legend` must be a pitwi.Legend")
    return domain, benchmark or _installed_benchmark(domain)


def _installed_benchmark(domain: Domain) -> Benchmark | None:
    """The benchmark of this very domain. A domain file is named after its path, so it may share a name by chance."""
    if domain.name not in plugins.installed("benchmark"):
        return None
    if domain.files and domain.name not in plugins.installed("domain"):
        return None
    benchmark: Benchmark = plugins.build("benchmark", domain.name)
    theirs = benchmark.domain()
    return benchmark if isinstance(domain, type(theirs)) and domain.files == theirs.files else None


def _is_stochastic(domain: Domain, task: Task) -> bool:
    try:
        return domain.rules(Cells(task)).stochastic
    except NoRules:
        return False


def _check_pixels(pixels: Any, what: str) -> None:
    got = f"{pixels.dtype} shaped {pixels.shape}" if isinstance(pixels, np.ndarray) else type(pixels).__name__
    _need(
        isinstance(pixels, np.ndarray) and pixels.dtype == np.uint8 and pixels.shape[2:] == (3,) and pixels.size,
        f"{what} must be a uint8 array shaped (height, width, 3), got {got}: pitwi.load_picture makes one",
    )


def _read(crops: Iterable[Pixels], legend: Legend) -> list[int]:
    """The offline reader's labels, from those that have examples."""
    name = legend.match or shared_matcher(legend, LegendReader()).name
    return [label_of(name(crop)) for crop in crops]


def _check_legend(legend: Legend) -> None:
    _need(len(legend) > 1, "the legend needs at least two labels")
    _need(len(set(legend.names)) == len(legend), f"the labels' names must differ, got {', '.join(legend.names)}")
    for label in legend.labels:
        _need(isinstance(label.examples, tuple | list), f"the examples of {label.name} must be a tuple: (sprite,)")
        _need(
            label.examples or label.description or legend.asks,
            f"the label {label.name} has neither examples nor a description",
        )
        for sprite in label.examples:
            _check_pixels(sprite, f"an example of {label.name}")
    for index, label in enumerate(legend.labels):
        _need(
            not label.examples or set(_read(label.examples, legend)) == {index},
            f"an example of {label.name} is not read as {label.name}: does another label have the same picture?",
        )


def _check_scene(scene: Any, legend: Legend, source: str) -> None:
    _need(isinstance(scene, Scene), f"{source} must give a pitwi.Scene, got {type(scene).__name__}")
    _check_pixels(scene.image, f"the image from {source}")
    task, (height, width) = scene.task, scene.image.shape[:2]
    boxes, count = task.boxes, int(np.prod(task.shape))
    _need(task.legend.names == legend.names, f"the task from {source} has other labels than the domain")
    _need(
        isinstance(boxes, np.ndarray) and boxes.shape == (count, 4) and boxes.dtype.kind in "iu",
        f"the boxes from {source} must be integers shaped ({count}, 4), one for each variable: see pitwi.grid_boxes",
    )
    _need(
        (boxes[:, :2] >= 0).all() and (boxes[:, :2] < boxes[:, 2:]).all() and (boxes[:, 2:] <= (width, height)).all(),
        f"a box from {source} is empty or leaves the picture of width {width} and height {height}: "
        "boxes are (left, top, right, bottom), so are x and y swapped?",
    )
    for variable in (task.start, task.goal, *task.given):
        _need(
            variable is None or (isinstance(variable, int | np.integer) and 0 <= variable < count),
            f"the task from {source} names the variable {variable!r}: expected row * columns + column",
        )
    _need(all(label in range(len(legend)) for label in task.given.values()), "given labels must be legend indices")


def _checked_frame(domain: Domain, pictures: Sequence[Pixels], hints: Hints) -> Scene:
    scene = domain.frame(pictures, hints)
    _check_scene(scene, domain.legend, "frame")
    return scene


def _checked_instance(benchmark: Benchmark, episode: int) -> Instance:
    instance = benchmark.instance(SEED, episode)
    _need(isinstance(instance, Instance), f"instance must give a pitwi.Instance, got {type(instance).__name__}")
    scene, task = instance.scene, getattr(instance.scene, "task", None)
    _check_scene(scene, benchmark.domain().legend, "instance")
    assert task is not None
    _need(np.shape(instance.labels) == (len(task),), f"an instance's labels must be flat, shaped ({len(task)},)")
    _need("truth" in instance.record, "an instance's record needs the key `truth`")
    _as_json(dict(instance.record), "an instance's record")
    _need(
        np.array_equal(benchmark.instance(SEED, episode).scene.image, scene.image),
        "instance gave two pictures for the same arguments: seed a new generator with (seed, episode)",
    )
    if all(label.examples for label in task.legend.labels):
        hidden = [variable for variable in range(len(task)) if variable not in task.given]
        for variable, read in zip(hidden, _read(map(scene.crop, hidden), task.legend), strict=True):
            truth = int(instance.labels[variable])
            _need(
                read == truth,
                f"{task.name(variable)} is {task.legend.names[truth]} but is not read so: "
                "are the boxes and the labels both row by row, and are the examples drawn as in the picture?",
            )
    return instance


def _check_result(result: Result, instance: Instance | None, method: str) -> None:
    stuck = result.world.looks.max(initial=0) >= MAX_LOOKS
    cause = "; does the controller choose variables that are already settled?" if stuck else ""
    _need(result.status != Verdict.UNREADABLE.value, f"{method}: {result.reason}{cause}")
    if instance and result.plan is not None and method in EXACT:
        fault = instance.judge(result.plan, result.world.labels)
        _need(fault is None or isinstance(fault, str), f"a judge must give None or why the plan fails, got {fault!r}")
        _need(fault is None, f"{method}: the judge refuses the plan ({fault}): does the checker stop too early?")


def _check_library(library: Library, other: Library) -> None:
    for memory in (False, True):
        state = _as_json(library.dump(memory), "the library's dump")
        _need(isinstance(state.get("patterns"), list), "the library's dump needs a list under `patterns`")
        other.load(state)
        again = _as_json(other.dump(memory), "the library's dump")
        _need(len(again["patterns"]) == len(state["patterns"]), "the library's load does not restore its patterns")


def _as_json(values: Any, what: str) -> Any:
    try:
        return json.loads(json.dumps(values))
    except (TypeError, ValueError) as error:
        raise DomainError(f"{what} is not JSON ({error}): turn NumPy values into lists with tolist()") from None


class _NoReader:
    """Stands in where only a model could read, so that the libraries can be checked without one."""

    def read(self, crops: Sequence[Crop], legend: Legend, model: ModelClient) -> list[None]:
        return [None] * len(crops)


class _Guarded(Domain):
    """A domain whose parts are watched at each step."""

    def __init__(self, domain: Domain) -> None:
        self._domain, self.name, self.legend = domain, domain.name, domain.legend
        self.geometry = domain.geometry

    def frame(self, pictures: Sequence[Pixels], hints: Hints) -> Scene:
        return self._domain.frame(pictures, hints)

    def library(self, learning: LibrarySpec) -> Library:
        library = self._domain.library(learning)
        _need(isinstance(library, Library), f"library must give a pitwi.protocols.Library, got {library!r:.60}")
        return library

    def parts(self, task: Task, strategy: Strategy) -> Parts:
        parts = self._domain.parts(task, strategy)
        _need(isinstance(parts, Parts), "parts must give pitwi.Parts(checker, controller, planner)")
        for part, role, method in zip(parts, Parts._fields, ("check", "choose", "plan"), strict=True):
            _need(
                hasattr(part, method), f"the {role} has no method `{method}`: the order is {', '.join(Parts._fields)}"
            )
        watched = _Watched(parts)
        return Parts(watched, watched, watched)


class _Watched:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._uncertain = parts, False

    def check(self, world: WorldModel, predictor: Predictor) -> Finding:
        finding = self._parts.checker.check(world, predictor)
        _need(
            isinstance(finding, Finding) and isinstance(finding.verdict, Verdict),
            f"check must give a pitwi.Finding, such as Finding(Verdict.LOOK_MORE), got {finding!r:.60}",
        )
        self._uncertain = finding.verdict is Verdict.UNCERTAIN
        if not world.readings:
            chances = predictor.probabilities(world, np.arange(len(world.task)))
            _need(
                np.shape(chances) == world.evidence.shape and np.allclose(np.sum(chances, 1), 1, atol=1e-3),
                "the predictor's probabilities must be shaped (variables, labels), with rows that sum to 1",
            )
        return finding

    def choose(self, world: WorldModel, predictor: Predictor) -> Variables:
        chosen = self._parts.controller.choose(world, predictor)
        array = np.asarray(chosen)
        _need(
            array.ndim == 1, f"choose must give a flat list of variables (row * columns + column), got {chosen!r:.60}"
        )
        _need(array.size, "the checker wants more looks but choose gave none: should it have said Verdict.NO_PLAN?")
        _need(
            array.dtype.kind in "iu" and array.min() >= 0 and array.max() < len(world.task),
            f"choose must give integers from 0 to {len(world.task) - 1}, got {chosen!r:.60}",
        )
        return chosen

    def plan(self, world: WorldModel) -> list[str] | None:
        plan = self._parts.planner.plan(world)
        _need(
            (plan is None and self._uncertain) or (isinstance(plan, list) and all(isinstance(s, str) for s in plan)),
            f"plan must give a list of strings, got {plan!r:.60}",
        )
        return plan
