"""PlanBench's blocksworld (Valmeekam et al.): its rules, and its tasks 3 and 5 as items."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import BaseModel

from pitwi.envs.cosplan.items import GOAL_UNMET, NO_ERROR, Item, Key, Problem, Steps
from pitwi.errors import BadReply, PitwiError
from pitwi.planners.rules.repair import GoalRules

Fact = tuple[str, ...]
Facts = frozenset[Fact]
_BLOCK = r"the (\w+) block"
_FACTS = {
    "on": f"{_BLOCK} is on top of {_BLOCK}",
    "ontable": f"{_BLOCK} is on the table",
    "clear": f"{_BLOCK} is clear",
    "holding": r"the hand is currently holding (?:the )?(\w+) block",
    "handempty": "the hand is empty",
}
_ACTIONS = {
    "pick-up": "pick up the {} block",
    "put-down": "put down the {} block",
    "stack": "stack the {} block on top of the {} block",
    "unstack": "unstack the {} block from on top of the {} block",
}
_REVERSES = {"pick-up": "put-down", "put-down": "pick-up", "stack": "unstack", "unstack": "stack"}
_ACTION = re.compile(
    r"\b(pick[ -]up|put[ -]down|unstack|stack) (?:the )?(\w+)(?: block)?"
    r"(?:(?: from)?(?: on top of| onto| on)? (?:the )?(\w+))?",
    re.IGNORECASE,
)


class Action(NamedTuple):
    verb: str
    blocks: tuple[str, ...]

    def reverse(self) -> "Action":
        return Action(_REVERSES[self.verb], self.blocks)

    def __str__(self) -> str:
        return _ACTIONS[self.verb].format(*self.blocks)


class Blocksworld(GoalRules):
    """The four STRIPS operators. A goal is the facts that must hold."""

    def step(self, state: Facts, step: Action) -> tuple[Facts, str]:
        block, *under = step.blocks
        resting = {("on", *step.blocks) if under else ("ontable", block), ("clear", block), ("handempty",)}
        held = {("holding", block), *(("clear", other) for other in under)}
        needs, gives = (resting, held) if step.verb in ("pick-up", "unstack") else (held, resting)
        unmet = ", ".join(f"({' '.join(fact)})" for fact in sorted(needs - state))
        return state - needs | gives, unmet and f"it needs {unmet}"

    def actions(self, state: Facts) -> Iterator[Action]:
        facts = sorted(state)
        clear = [fact[1] for fact in facts if fact[0] == "clear"]
        for kind, *blocks in facts:
            if kind == "holding":
                yield from (Action("stack", (blocks[0], other)) for other in clear)
                yield Action("put-down", tuple(blocks))
            elif kind in ("on", "ontable") and blocks[0] in clear and ("handempty",) in state:
                yield Action("unstack" if kind == "on" else "pick-up", tuple(blocks))

    def heuristic(self, state: Facts) -> float:
        """Two steps for each block that must move, and one for a block in hand."""
        if self.goal <= state:
            return 0
        under, wanted = _supports(state), _supports(self.goal)
        claimed = {support: block for block, support in wanted.items() if support}

        def must_move(block: str) -> bool:
            support = under[block]
            wrong = wanted.get(block, support) != support or claimed.get(support, block) != block
            return wrong or (support in under and must_move(support))

        held = sum(fact[0] == "holding" and fact[1] in wanted for fact in state)
        return max(2 * sum(map(must_move, under)) + held, 1)


def _supports(facts: Facts) -> dict[str, str]:
    """What each block rests on. The table is ""."""
    return {fact[1]: (*fact, "")[2] for fact in facts if fact[0] in ("on", "ontable")}


def read_actions(text: str) -> Steps:
    """A plan in PlanBench's words or in PDDL, one action a line. After several `[PLAN]` marks, the last counts."""
    actions = []
    for line in text.rpartition("[PLAN]")[2].partition("[PLAN END]")[0].splitlines():
        if found := _ACTION.match(line.lstrip(" \t*-.()`0123456789")):
            verb, *blocks = (word.lower() for word in found.groups() if word)
            verb = verb.replace(" ", "-")
            if len(blocks) < (count := _ACTIONS[verb].count("{}")):
                raise BadReply(f"{line[:80]!r} lacks a block")
            actions.append(Action(verb, tuple(blocks[:count])))
    if not actions:
        raise BadReply("no actions were found")
    return tuple(actions)


class _Instance(BaseModel):
    instance_id: int
    query: str
    ground_truth_plan: str = ""


class PlanBenchFile(BaseModel):
    task: str
    domain: str
    instances: list[_Instance]

    def items(self) -> list[Item]:
        verify = self.task.startswith("task_3_")
        if not (verify or self.task.startswith("task_5_")) or self.domain != "blocksworld":
            raise PitwiError(f"only PlanBench's blocksworld tasks 3 and 5 are read, not {self.domain} {self.task}")
        return [_item(instance, verify) for instance in self.instances]


def _item(instance: _Instance, verify: bool) -> Item:
    """The query's last statement is the problem. Those before it are PlanBench's solved examples."""
    name = f"planbench-{instance.instance_id}"
    examples, mark, statement = instance.query.rpartition("[STATEMENT]")
    scene, _, plan = statement.partition("My plan is as follows")
    start, goal = (_facts(part) for part in scene.partition("My goal")[::2])
    supports = _supports(start)
    for _ in supports:
        supports = {block: support for block, support in supports.items() if support in supports}
    if not start or not goal or supports:
        raise PitwiError(f"{name}: its query states no possible start and goal")
    text, stated = examples + mark + scene.rstrip(), Blocksworld(start, goal)
    if not verify:
        return Item(name, Problem(text, form="write", stated=stated), Key())
    verdict = instance.ground_truth_plan
    if found := re.search(r"action at step (\d+)", verdict):
        error = int(found[1])
    elif "plan is valid" in verdict or "unmet goal" in verdict:
        error = GOAL_UNMET if "unmet goal" in verdict else NO_ERROR
    else:
        raise PitwiError(f"{name}: its ground_truth_plan holds no verdict")
    return Item(
        name, Problem(text, done=read_actions(plan), form="verify", detection=True, stated=stated), Key(error=error)
    )


def _facts(text: str) -> Facts:
    return frozenset((kind, *found.groups()) for kind, words in _FACTS.items() for found in re.finditer(words, text))
