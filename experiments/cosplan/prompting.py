"""The paper's methods `vanilla`, `cot` and `sg`, which ask a model for the answer. The prompts are ours."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from string import ascii_uppercase
from typing import Any, TypeVar

from pitwi.arrays import Pixels
from pitwi.envs.cosplan.items import GOAL_UNMET, NO_ERROR, Problem, Steps
from pitwi.envs.cosplan.planbench import read_actions
from pitwi.errors import BadReply
from pitwi.experiments.cosplan.scene_graph import SCHEMA, SceneGraph
from pitwi.vlm.client import ModelClient
from pitwi.vlm.costs import Cost
from pitwi.vlm.final_answer import read_final, without_markup
from pitwi.vlm.messages import estimate_tokens
from pitwi.vlm.replies import excerpt, parse_json, parse_option

T = TypeVar("T")

PROMPTS = {
    "done": "These steps have been performed, and one of them may be wrong:\n{steps}",
    "complete": "Which option corrects the wrong step, if there is one, and goes on to the goal?{cut}\n{options}",
    "cut": " Only the first steps of each option are shown.",
    "detect": "Which is the first wrong step?\n{options}",
    "verify": "Which is the first step of this plan that has an unmet precondition?\n{options}",
    "write": "Write a plan for the last statement, one action a line, between [PLAN] and [PLAN END].",
    "reason": (
        "Think step by step. First state the constraints. Then go through each step already performed and what it "
        "changes. Then work out the way to the goal, and verify that it keeps every constraint."
    ),
    "letter": "Reply with the letter only.",
    "last line": 'End with the line "Answer: <letter>".',
    "graph": (
        "Make a scene graph of {state}: the objects as nodes, their properties as attributes, and their spatial "
        "relations as edges.{like} Reply with JSON of the form {schema}"
    ),
    "like": " Use the ids, attributes and relations of this graph of the start: {graph}\n",
    "graphs": "Scene graph of the start: {start}\nScene graph of the goal: {goal}",
    "simulate": (
        "Current scene graph: {graph}\nSimulate this step, even if it is wrong: {step}\n"
        "Reply with the updated scene graph, as JSON of the form {schema}"
    ),
    "suppose": "suppose that the answer is {option}, and change only what would have to differ for that to be true",
    "similarity": (
        "Resulting scene graph: {graph}\nGoal scene graph: {goal}\nCompare them for wrong relations, misplaced objects "
        'and unmet constraints. End with the line "Score: <0 to 100>", where 100 is a perfect match.'
    ),
}


class Vanilla:
    """The picture and the question, and a letter for an answer."""

    reasons = False

    def __init__(self, problem: Problem, model: ModelClient, room: int) -> None:
        self.problem, self.model, self._room = problem, model, room
        model.prompts.update({f"cosplan {name}": text for name, text in PROMPTS.items()})

    def complete(self, options: Sequence[Steps]) -> int:
        problem = self.problem
        listed = _lettered(["; ".join(map(str, option)) or "no steps" for option in options])
        if problem.form == "correct":
            listed = PROMPTS["complete"].format(cut=PROMPTS["cut"] * problem.cut, options=listed)
        return self._choose([*self._done(), listed], len(options))

    def detect(self) -> int:
        verify = self.problem.form == "verify"
        answers = {number: f"step {number}: {step}" for number, step in enumerate(self.problem.done, 1)}
        if verify:
            answers[GOAL_UNMET] = "none of the above, but the plan does not achieve the goal"
        answers[NO_ERROR] = "none of the above" + ", and the plan is valid" * verify
        question = PROMPTS["verify" if verify else "detect"].format(options=_lettered(list(answers.values())))
        return list(answers)[self._choose([question] if verify else [*self._done(), question], len(answers))]

    def write(self) -> Steps:
        return self._question([PROMPTS["write"]], parse_actions, long=True)

    def ask(self, texts: Sequence[str], parse: Callable[[str], T], long: bool, picture: bool = True) -> T:
        shown: list[Pixels] = [self.problem.picture] if picture and self.problem.picture is not None else []
        content: list[str | Pixels] = [*shown, "\n\n".join(texts)]
        self.model.meter.add(Cost(calls=1, nominal_input=estimate_tokens(content)))
        return self.model.ask(content, parse, room=self._room * long)

    def _aids(self) -> list[str]:
        return []

    def _done(self) -> list[str]:
        steps = "\n".join(f"{number}. {step}" for number, step in enumerate(self.problem.done, 1))
        return [PROMPTS["done"].format(steps=steps)] if steps else []

    def _choose(self, texts: list[str], count: int) -> int:
        form = PROMPTS["last line" if self.reasons else "letter"]
        return self._question([*texts, form], partial(parse_option, letters=ascii_uppercase[:count]), self.reasons)

    def _question(self, texts: list[str], parse: Callable[[str], T], long: bool) -> T:
        reason = [PROMPTS["reason"]] * self.reasons
        return self.ask([self.problem.text, *self._aids(), *texts[:-1], *reason, texts[-1]], parse, long)


class ChainOfThought(Vanilla):
    """Section 3.5.1: identify the constraints, go through the context, and verify."""

    reasons = True


class SceneGraphs(ChainOfThought):
    """Chain of thought, with the model's own scene graphs of the start and the goal."""

    def __init__(self, problem: Problem, model: ModelClient, room: int) -> None:
        super().__init__(problem, model, room)
        self._replies: dict[str, Any] = {}

    def graphs(self) -> tuple[SceneGraph, SceneGraph]:
        """A still scene is its own goal."""
        still = self.problem.form == "answer"
        start = self._graph("the scene" if still else "the start state", "")
        return start, start if still else self._graph("the goal state", PROMPTS["like"].format(graph=start))

    def each(self, requests: Sequence[str], parse: Callable[[str], T], picture: bool = False) -> list[T]:
        """Ask concurrently what was not asked before about this problem. A bad reply gets no second chance."""

        def fetch(request: str) -> T | BadReply:
            try:
                return self.ask([self.problem.text, request], parse, long=True, picture=picture)
            except BadReply as error:
                return error

        new = [request for request in dict.fromkeys(requests) if request not in self._replies]
        self._replies.update(zip(new, self.model.map(fetch, new), strict=True))
        for request in requests:
            if isinstance(self._replies[request], BadReply):
                raise self._replies[request]
        return [self._replies[request] for request in requests]

    def _graph(self, state: str, like: str) -> SceneGraph:
        request = PROMPTS["graph"].format(state=state, like=like, schema=SCHEMA)
        return self.each([request], parse_graph, picture=True)[0]

    def _aids(self) -> list[str]:
        start, goal = self.graphs()
        return [PROMPTS["graphs"].format(start=start, goal=goal)]


def parse_graph(text: str) -> SceneGraph:
    return parse_json(text, SceneGraph)


def parse_actions(text: str) -> Steps:
    return read_final(text, read_actions)


def parse_score(text: str) -> float:
    """From 0 to 1: the last "Score: N", or a reply that is only a number. A fraction is refused: it may be of 1."""
    return read_final(text, _score)


def _score(text: str) -> float:
    text = without_markup(text)
    number = r"(\d{1,3}+(?:\.\d++)?+)"
    stated = re.findall(
        rf"score[\"*]*(?: is|:| =)[ *\"]*{number}(?!\d| ?(?:-|to) ?\d| ?(?:/|out of) ?(?!100\b| ))", text, re.I
    )
    found = stated[-1:] or re.findall(rf"\A[\s*]*{number}(?: ?/ ?100|%)?[\s*.]*\Z", text)
    if not found or float(found[0]) > 100 or 0 < float(found[0]) < 1:
        raise BadReply(f"no score from 0 to 100 in {excerpt(text)}")
    return float(found[0]) / 100


def _lettered(options: Sequence[str]) -> str:
    if len(options) > len(ascii_uppercase):
        raise BadReply(f"{len(options)} options are more than can be lettered")
    return "\n".join(f"{letter}. {option}" for letter, option in zip(ascii_uppercase, options, strict=False))
