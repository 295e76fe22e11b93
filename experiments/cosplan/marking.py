"""Put an item's questions to a method, and mark the answers. A missing answer is wrong, and is counted."""

from collections.abc import Callable
from string import ascii_uppercase
from typing import Any, TypeVar

import numpy as np

from pitwi.beliefs import Unreadable
from pitwi.envs.cosplan.items import Item
from pitwi.errors import BadReply
from pitwi.experiments.cosplan.answering import Solver
from pitwi.planners.rules.repair import SearchProblem
from pitwi.ruling import judge

T = TypeVar("T")
QUESTIONS = ("step_completion", "error_detection")


class Sheet:
    """One method's answers to one item."""

    def __init__(self, item: Item, solver: Solver) -> None:
        self._item, self._solver = item, solver
        self.marks: dict[str, bool] = {}
        self._answers: dict[str, Any] = {}
        self._troubles: list[str] = []
        self._chosen: int | None = None
        problem, key = item.problem, item.key
        if problem.options:
            self._chosen = self._ask(lambda: solver.complete(problem.options))
            self._answers |= {"key": _letter(key.option), "skip": _letter(key.skip), "answer": _letter(self._chosen)}
            self.marks["step_completion"] = self._chosen == key.option
            if key.skip is not None:
                self.marks["skipped_correction"] = self._chosen == key.skip
        if problem.form == "write":
            self._mark_plan()
        if problem.detection:
            self._answers |= {"error": key.error, "detected": self._ask(solver.detect)}
            self.marks["error_detection"] = self._answers["detected"] == key.error
        self.marks["unanswered"] = bool(self._troubles)

    def reorder(self, rng: np.random.Generator) -> None:
        """Ask step completion again, with every option in another place."""
        options = self._item.problem.options
        cycle = rng.permutation(len(options))
        order = np.roll(cycle, 1)[cycle.argsort()].tolist()
        place = self._ask(lambda: self._solver.complete([options[index] for index in order]))
        chosen = None if place is None else order[place]
        self._answers["answer_reordered"] = _letter(chosen)
        self.marks["step_completion_reordered"] = chosen == self._item.key.option
        self.marks["same_after_reordering"] = chosen is not None and chosen == self._chosen

    def row(self) -> dict[str, Any]:
        problem = self._item.problem
        wrong = [f"wrong {name.replace('_', ' ')}" for name in QUESTIONS if not self.marks.get(name, True)]
        return {
            "id": self._item.id,
            "truth": self._item.key.truth,
            "done": list(map(str, problem.done)),
            "options": [list(map(str, option)) for option in problem.options],
            "error_kind": self._item.key.kind,
            **self._answers,
            "marks": self.marks,
            "success": not wrong,
            "reason": "; ".join(dict.fromkeys(wrong + self._troubles)),
        }

    def _mark_plan(self) -> None:
        assert self._item.problem.stated is not None
        rules = self._item.problem.stated
        plan = self._ask(self._solver.write)
        self._answers["plan"] = plan and list(map(str, plan))
        valid = plan is not None and judge(SearchProblem(rules), rules.start(), plan, waste=False).reaches_goal
        self.marks["step_completion"] = valid

    def _ask(self, question: Callable[[], T]) -> T | None:
        try:
            return question()
        except (BadReply, Unreadable) as error:
            self._troubles.append(str(error))
            return None


def _letter(index: int | None) -> str | None:
    return None if index is None else ascii_uppercase[index]
