"""Episodes whose frames show the whole world: the rules carry the model forward, and frames only confirm it."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pitwi.arrays import UNKNOWN, Ints, Pixels
from pitwi.beliefs import Beliefs, Unreadable
from pitwi.perception.appearance.lookalikes import find_lookalikes
from pitwi.play.chances import DecisionProcess, Policy, StepLimit
from pitwi.play.protocols import Decision, Playable, Sketch
from pitwi.play.senses import Senses, fingerprint
from pitwi.protocols import Claim, Predictor
from pitwi.rules import Cells, Outcome, Rules, bind_revealed
from pitwi.task import Scene, Task
from pitwi.verifier import ClaimPlanner, Proposal
from pitwi.world import WorldModel

FEW_SPRITES, CELLS_A_SPRITE = 24, 4  # A picture with more new sprites than both allow is read lazily, as in `solve`.


@dataclass
class _Model:
    """The picture that the rules read: the first frame, or the last one that they could not explain."""

    scene: Scene
    world: WorldModel
    predictor: Predictor
    rules: Rules[Any]


class WholeView:
    """Follows a plan, or with chances a policy, and plans again only when a frame breaks it.

    Args:
        frame: finds the variables in a later frame.
        steps: the step limit, if the user gave it.
    """

    def __init__(
        self, domain: Playable, senses: Senses, frame: Callable[[Pixels], Scene], limit: StepLimit, steps: int | None
    ) -> None:
        self._domain, self._senses, self._frame, self._limit, self._steps = domain, senses, frame, limit, steps
        self._first: _Model | None = None
        self._model: _Model
        self._scene: Scene
        self._labels: Ints  # of the last frame, as far as remembered sprites tell
        self._state: Any = None
        self._plan: list[str] = []
        self._policy: Policy | None = None
        self._action: Any = None
        self._risk, self._reason, self._surprised = 0.0, "", False
        self._done = self._planned_at = 0

    def act(self, pixels: Pixels) -> Decision:
        scene = self._frame(pixels)
        if self._first is None:
            self._begin(scene)
        elif fault := self._follow(scene):
            self._action = None
            return Decision(None, "lost", fault, 0.0)
        self._scene, self._action = scene, None
        if self._model.rules.reached(self._state):
            return Decision(None, "solved", "", 1 - self._risk)
        chance = 1.0
        if self._policy:
            if 2 * (self._done - self._planned_at) >= self._policy.steps:  # An open horizon must never come near.
                self._solve(self._policy.process, self._model.rules.step_limit)
            step = self._done - self._planned_at
            if not (chance := self._policy.chance(self._state, step)):
                return Decision(None, "no_plan", "no actions lead to the goal in the steps that are left", 0.0)
            self._action = self._policy.action(self._state, step)
        elif self._plan:
            self._action = self._plan.pop(0)
        else:
            return Decision(None, "no_plan", self._reason, 0.0)
        self._done += 1
        status = "uncertain" if self._risk > self._senses.strategy.budget else "playing"
        return Decision(str(self._action), status, "", chance * (1 - self._risk))

    def finish(self) -> None:
        if self._first is None:
            return
        rules, cut_off = self._model.rules, False
        if self._action is not None:
            outcomes = rules.outcomes(self._state, self._action)
            cut_off = not any(fault or rules.reached(state) for _, state, fault in outcomes)
        self._limit.note(self._done, cut_off)
        self._senses.teach(self._first.world, self._first.predictor, success=bool(self._done))

    def sketch(self) -> Sketch:
        rules, task, state = self._model.rules, self._model.scene.task, self._state
        steps: list[tuple[Any, Hashable]] = []
        if self._policy and self._action is not None:
            steps = list(self._policy.luckiest(rules, state, self._done - 1 - self._planned_at))
        elif self._action is not None:
            steps = [(action, state := rules.step(state, action)[0]) for action in (self._action, *self._plan)]
        labels = np.where(self._labels == UNKNOWN, self._model.world.revealed, self._labels).reshape(task.shape)
        route = [cell for _, after in steps if (cell := rules.position(after))]
        return Sketch(task.legend, labels, rules.position(self._state), [str(action) for action, _ in steps], route)

    def _begin(self, scene: Scene) -> None:
        task, senses = scene.task, self._senses
        variables = [variable for variable in range(len(task)) if variable not in task.given]
        crops = [scene.crop(variable) for variable in variables]
        keys, known = [fingerprint(crop) for crop in crops], senses.sprites(task.legend)
        if not task.legend.asks and len(set(keys) - known.keys()) <= max(FEW_SPRITES, len(crops) / CELLS_A_SPRITE):
            with suppress(Unreadable):  # The plan may not need those cells.
                senses.name(task.legend, crops, keys)
        labels = np.full(len(task), UNKNOWN)
        labels[variables] = [known.get(key, UNKNOWN) for key in keys]
        self._reread(scene, labels)
        self._first = self._model

    def _follow(self, scene: Scene) -> str:
        """Take in the frame after an action. Returns why the episode is lost, if it is."""
        if scene.task.legend.asks:  # Each fact is about the whole picture, so none outlasts a change.
            self._reread(scene, self._labels)
            return ""
        changed, labels = self._changed(scene), self._labels.copy()
        labels[changed] = self._senses.name(scene.task.legend, [scene.crop(at) for at in changed.tolist()])
        outcome, expected = self._explain(scene.task, changed, labels)
        if outcome is None or (self._surprised and not expected):
            self._reread(replace(scene, task=self._forget_start(scene.task)), labels)
        else:
            if not outcome.fault and not self._holds(outcome.state, expected):
                self._replan(self._model, lambda: outcome.state)
            self._state, self._labels = outcome.state, labels
        self._surprised = outcome is not None and not expected and not self._surprised
        return outcome.fault if outcome else ""

    def _holds(self, state: Hashable, expected: bool) -> bool:
        """Whether the plan or the policy provides for this state."""
        if self._model.rules.reached(state):
            return True
        return state in self._policy.process.numbers if self._policy else expected and bool(self._plan)

    def _forget_start(self, task: Task) -> Task:
        """A start that the user named held for the first frame only."""
        if task.boxes is not self._model.scene.task.boxes:
            return task  # The domain has framed it anew.
        return replace(task, start=None, given={})

    def _changed(self, scene: Scene) -> Ints:
        """The variables whose pixels differ from the last frame's by more than noise."""
        before, boxes = self._scene, scene.task.boxes
        if scene.image.shape != before.image.shape or scene.task.shape != before.task.shape:
            raise Unreadable("its map has another size than the episode's")
        differs = scene.image != before.image
        rows, columns = (np.append(0, line.cumsum()) for line in (differs.any((1, 2)), differs.any(0).any(1)))
        near = (rows[boxes[:, 3]] > rows[boxes[:, 1]]) & (columns[boxes[:, 2]] > columns[boxes[:, 0]])
        changed = np.flatnonzero(near)
        changed = changed[[bool((scene.crop(at) != before.crop(at)).any()) for at in changed.tolist()]]
        known = self._senses.sprites(scene.task.legend)
        if sum(fingerprint(scene.crop(at)) not in known for at in changed.tolist()) > FEW_SPRITES:
            below = boxes[changed] + np.array([0, len(before.image)] * 2)
            groups = find_lookalikes(np.vstack([before.image, scene.image]), np.vstack([boxes[changed], below])).groups
            changed = changed[groups[: len(changed)] != groups[len(changed) :]]
        return changed

    def _explain(self, task: Task, changed: Ints, labels: Ints) -> tuple[Outcome | None, bool]:
        """The outcome that accounts for all changes, and whether it is one of the last action's."""
        rules, names, shown = self._model.rules, task.legend.names, labels.reshape(task.shape)
        redrawn, here = set(changed.tolist()), self._place(self._state)
        relabelled = set(changed[(labels[changed] != self._labels[changed]) | (labels[changed] == UNKNOWN)].tolist())
        if not redrawn and here is None:  # Nothing shows that the action was taken.
            return None, False
        if not redrawn and task.start is not None and not rules.stochastic:  # A named start may mean no drawn walker.
            return Outcome(1.0, *rules.step(self._state, self._action)), True
        misread = None  # an expected outcome that the pixels bear out, though the labels do not
        for outcome, read, expected in self._outcomes():
            there = self._place(outcome.state)
            moves = here in relabelled if outcome.fault else there == here or there in redrawn
            if moves and relabelled <= {here, there, *read}:
                due = {} if outcome.fault or rules.reached(outcome.state) else rules.shows(outcome.state)
                if all(shown[cell] == UNKNOWN or names[shown[cell]] == name for cell, name in due.items()):
                    return outcome, expected
                misread = misread or (outcome if expected else None)
        return misread, misread is not None

    def _outcomes(self) -> Iterator[tuple[Outcome, list[int], bool]]:
        """What the last action may have done, with the variables that it read. Then what else may have happened."""
        rules, state = self._model.rules, self._state

        def vagueness(outcome: Outcome) -> tuple[bool, bool]:
            """A move needs more evidence than staying does, and a fault needs least."""
            return bool(outcome.fault), self._place(outcome.state) == self._place(state)

        def of(action: Any, expected: bool) -> Iterator[tuple[Outcome, list[int], bool]]:
            rules.cells.reads = {}
            outcomes, read = rules.outcomes(state, action), list(rules.cells.reads)
            return ((outcome, read, expected) for outcome in sorted(outcomes, key=vagueness))

        yield from of(self._action, True)
        if rules.shows(state):  # Otherwise a frame could not tell these apart.
            yield Outcome(1.0, state), [], False
            for action in rules.actions(state):
                yield from of(action, False)

    def _place(self, state: Hashable) -> int | None:
        """The walker's variable."""
        cell = self._model.rules.position(state)
        return None if cell is None else cell[0] * self._model.scene.task.shape[1] + cell[1]

    def _reread(self, scene: Scene, labels: Ints) -> None:
        """Take this frame for the picture that the rules read. Readings of cells that have not changed are kept."""
        senses, task = self._senses, scene.task
        known = np.flatnonzero(labels != UNKNOWN)
        lazy = len({*known.tolist(), *task.given}) < len(task)
        world = senses.evidence.begin(scene) if lazy else WorldModel(task)
        world.settle(dict(zip(known.tolist(), labels[known].tolist(), strict=True)) | dict(task.given))
        if self._first is not None:
            old = self._model
            meant, fault = old.rules.step(self._state, self._action)
            carried = self._state if fault else meant
            unread = (reading for reading in old.world.readings if labels[reading.variable] == UNKNOWN)
            world.add_readings(r for r in unread if np.array_equal(scene.crop(r.variable), old.scene.crop(r.variable)))
        rules = self._domain.rules(Cells(task))
        model = _Model(scene, world, senses.library.predictor(task), rules)
        self._replan(model, rules.start if self._first is None else lambda: rules.resume(carried))
        if lazy and self._first is None:
            senses.evidence.finish(world, model.predictor, senses.strategy.rng, senses.learns)
        self._model, self._labels = model, labels

    def _replan(self, model: _Model, locate: Callable[[], Hashable]) -> None:
        senses, rules = self._senses, model.rules
        planner = None if rules.stochastic else self._domain.planner(model.scene.task, senses.strategy)
        planning = _Planning(rules, locate, planner, self._plan, self._first is None)
        finding = senses.looking(model.scene, model.world, model.predictor).verify(planning)
        self._state, self._risk, self._reason = planning.state, finding.risk or 0.0, finding.reason
        self._plan = list(planning.proposal.steps() or ())
        if planning.process:
            self._solve(planning.process, rules.step_limit)

    def _solve(self, process: DecisionProcess, usual: int | None) -> None:
        left = (self._steps or 0) - self._done
        limits = {left: 1.0} if left > 0 else self._limit.weights(usual, process.horizon, self._done)
        self._policy, self._planned_at = Policy(process, limits), self._done


@dataclass
class _Planning:
    """Proposes the rest of the old plan if it still holds, and otherwise a new one. With chances, it lists states."""

    rules: Rules[Any]
    locate: Callable[[], Hashable]
    planner: ClaimPlanner | None
    kept: Sequence[str]
    at_start: bool
    optimal = False
    state: Hashable = None
    process: DecisionProcess | None = None

    def propose(self, beliefs: Beliefs, state: Any = None) -> Proposal:
        rules, cells = self.rules, self.rules.cells
        bind_revealed(rules, beliefs)
        self.state = self.locate()
        beliefs.read(list(cells.reads))
        if self.planner is None:
            self.process = DecisionProcess(rules, self.state)
        elif not (self.kept and self._still_holds()):
            self.proposal = self.planner.propose(beliefs, None if self.at_start else self.state)
            return self.proposal
        variables = list(cells.reads)
        self.proposal = Proposal(list(self.kept), Claim.exactly(variables, beliefs.read(variables), beliefs.task))
        return self.proposal

    def _still_holds(self) -> bool:
        state = self.state
        for action in self.kept:
            state, fault = self.rules.step(state, action)
            if fault:
                return False
        return self.rules.reached(state)
