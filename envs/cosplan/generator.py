"""Seeded items whose text does not tell the answer.

The text comes first: steps already done, and a few different routes onwards from them, all drawn alike. Each route
is an option as it stands, and further options put the reversal of one done step before it. Only then is the world
arranged so that one of them is right. The right option's route without its reversal is the paper's safeguard.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import ceil
from pathlib import Path
from random import Random
from typing import Any, Literal, NamedTuple

from pydantic import Field

from pitwi.domain import instance_seed
from pitwi.envs.cosplan.blocks import BlocksMaker
from pitwi.envs.cosplan.items import NO_ERROR, Item, Key, Problem, Steps
from pitwi.envs.cosplan.maze import MazeMaker
from pitwi.envs.cosplan.puzzle import WASTEFUL, Maker
from pitwi.envs.cosplan.shuffle import ShuffleMaker
from pitwi.envs.cosplan.tabletop import TabletopMaker
from pitwi.errors import PitwiError
from pitwi.planners.rules.repair import SearchProblem, State, Step, completions
from pitwi.ruling import judge
from pitwi.settings import Settings

TRIES, TRIES_A_SIZE = 20_000, 40
CAREFUL_TRIES = 1_000  # After these, a wrong option may reverse a step that the text shows to be needed.
_MAKERS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "maze": (MazeMaker, ("size", "obstacles")),
    "blocks": (BlocksMaker, ("size",)),
    "shuffle": (ShuffleMaker, ("size", "photos")),
    "tabletop": (TabletopMaker, ()),
}
_CORRECTION = (
    "A step is wrong if it breaks a rule, or if it is on no shortest way to the goal. A wrong step takes effect all "
    "the same. It is corrected by first taking its reverse, which is always allowed and restores what it changed."
)


class GeneratorSettings(Settings):
    task: Literal["maze", "blocks", "shuffle", "tabletop"] = "maze"
    """`tabletop` is a drawn stand-in for Robo-VQA-E."""
    errors: Literal["mixed", "none", "in_context", "out_of_context"] = "mixed"
    """`mixed` has all kinds, and items without an error so that "none of the above" can be right."""
    text_only: bool = False
    """Describe the start and the goal in words, and show no picture."""
    options: int = Field(5, ge=2, le=12)
    """Options for step completion."""
    context: int | None = Field(None, ge=1, le=12)
    """Steps already performed. By default they average the paper's number."""
    remaining: int | None = Field(None, ge=2, le=16)
    """Steps in a right option that corrects an error. By default they average the paper's number."""
    cut: int | None = Field(None, ge=2)
    """Show only so many steps of each option."""
    size: int | None = Field(None, ge=3, le=12)
    """The side of the maze (by default 3 to 8) or of the shuffled photo (4), or the number of blocks (3 to 8)."""
    obstacles: int | None = Field(None, ge=0)
    """Obstacles in the maze. By default 1 to 5."""
    photos: Path | None = None
    """A photo or a folder of photos to shuffle. By default, the portrait of Grace Hopper that Matplotlib ships."""


class _Slot(NamedTuple):
    """An option before it has steps."""

    route: int
    reverses: int
    """The number of the done step that it reverses first, or `NO_ERROR`."""


@dataclass(frozen=True)
class _Draft:
    start: State
    done: Steps
    routes: Sequence[Steps]

    def option(self, slot: _Slot) -> Steps:
        return ((self.done[slot.reverses - 1].reverse(),) if slot.reverses else ()) + self.routes[slot.route]

    def intended(self, slot: _Slot) -> Steps:
        """The whole plan, had the reversed step never been taken."""
        kept = (step for number, step in enumerate(self.done, 1) if number != slot.reverses)
        return (*kept, *self.routes[slot.route])


class Generator:
    def __init__(self, settings: GeneratorSettings) -> None:
        self._settings = settings
        maker, keys = _MAKERS[settings.task]
        for key in ("size", "obstacles", "photos"):
            if key not in keys and getattr(settings, key) is not None:
                raise PitwiError(f"{key}: the task {settings.task} has no such setting")
        self._maker: Maker = maker(**{key: getattr(settings, key) for key in keys})
        self._puzzle = self._maker.puzzle
        wanted = {"in_context": (True,), "out_of_context": (False,)}.get(settings.errors, (True, False))
        self._flaws = [flaw for flaw in self._puzzle.flaws if flaw.in_context in wanted]
        if not self._flaws:
            raise PitwiError(f"errors: the task {settings.task} has no errors out of context")

    def item(self, seed: int, episode: int) -> Item:
        """The same item for the same arguments, whatever was asked for before."""
        given, rng = self._settings, Random(int(instance_seed(seed, episode)))
        done = given.context or _rounded(self._puzzle.done, rng)
        slots, right, error_chance = self._layout(done, rng)
        for attempt in range(TRIES):
            if attempt % TRIES_A_SIZE == 0:
                sizes = rng.getrandbits(64)
            if attempt % (2 * CAREFUL_TRIES) == 0:
                length = (given.remaining or 0) - 1
                if length < 0:
                    spread = self._puzzle.spread
                    length = _rounded(self._puzzle.remaining - error_chance, rng) + rng.randint(-spread, spread)
                    length = max(min(length, self._maker.longest - done), 1)
            start = self._maker.begin(Random(sizes), rng, done + length)
            draft = self._draft(start, done, length, slots, rng)
            if draft is None or (attempt < CAREFUL_TRIES and not all(self._plausible(draft, slot) for slot in slots)):
                continue
            flaws = [flaw.name for flaw in self._flaws if rng.random() < flaw.chance]
            for flaw in flaws if right.reverses else ["none"]:
                if arranged := self._arrange(draft, slots, right, flaw, rng):
                    return self._as_item(f"{given.task}-{seed}-{episode}", *arranged, slots, right, flaw, rng)
        raise PitwiError(
            f"found no {given.task} item with these settings in {TRIES:,} tries: "
            "ask for fewer options, other numbers of steps, a later cut or a larger size"
        )

    def _layout(self, done: int, rng: Random) -> tuple[list[_Slot], _Slot, float]:
        """The options in their order, the right one, and the chance that an item has an error."""
        count, errors = self._settings.options, self._settings.errors
        reversible = rng.sample(range(1, done + 1), min(done, self._puzzle.variety))
        routes = count if errors == "none" else max(ceil(count / (len(reversible) + 1)), round(count / (done + 1)))
        routes = routes if errors == "none" else min(routes, count - 1)
        turn = [(route, place) for place in range(count) for route in range(routes)][: count - routes]
        bare = [_Slot(route, NO_ERROR) for route in range(routes)]
        correcting = [_Slot(route, reversible[(route + place) % len(reversible)]) for route, place in turn]
        error_chance = float(errors != "none")
        if errors == "mixed":  # Where errors are to be detected, each answer to that is as likely as any other.
            error_chance = done / (done + 1) if self._puzzle.detection else len(correcting) / count
        right = rng.choice(correcting if rng.random() < error_chance else bare)
        return rng.sample(bare + correcting, count), right, error_chance

    def _draft(self, start: State, done: int, length: int, slots: list[_Slot], rng: Random) -> _Draft | None:
        """Routes share their first steps, so that they differ only as much as near misses do."""
        shared = rng.randrange(min(length, (self._settings.cut or length + 1) - 1))
        if (trunk := self._onwards(start, (), done + shared, rng)) is None:
            return None
        routes: list[Steps] = []
        for _ in range(max(slot.route for slot in slots) + 1):
            if (plan := self._onwards(start, trunk, done + length, rng)) is None or plan[done:] in routes:
                return None
            routes.append(plan[done:])
        return _Draft(start, trunk[:done], rng.sample(routes, len(routes)))

    def _onwards(self, start: State, plan: Steps, length: int, rng: Random) -> Steps | None:
        """Extend a plan at random, so that it stays a shortest way to where it ends."""
        state = self._states(start, plan)[-1]
        back = self._puzzle.between(state, start)
        while len(plan) < length:
            moves = list(self._puzzle.actions(state))
            while moves:
                move = moves.pop(rng.randrange(len(moves)))
                after = self._puzzle.step(state, move)[0]
                if back.heuristic(after) == len(plan) + 1:
                    state, plan = after, (*plan, move)
                    break
            else:
                return None
        return plan

    def _plausible(self, draft: _Draft, slot: _Slot) -> bool:
        """Nothing in the text speaks against this option."""
        if not slot.reverses:
            return True
        intended = self._states(draft.start, draft.intended(slot))
        if self._states(draft.start, draft.done)[slot.reverses] in intended:
            return False
        if not self._puzzle.steps_name_things:
            return True
        search = SearchProblem(self._puzzle.between(draft.start, intended[-1]))
        plans = (draft.intended(slot), draft.done + draft.option(slot))
        return all(judge(search, draft.start, plan, waste=False).reaches_goal for plan in plans)

    def _arrange(
        self, draft: _Draft, slots: list[_Slot], right: _Slot, flaw: str, rng: Random
    ) -> tuple[_Draft, State] | None:
        """Set the goal, and change the start, so that `right` and no other option is right."""
        start, done, error = draft.start, list(draft.done), right.reverses
        if error and flaw != WASTEFUL:
            spoiled = self._maker.spoil(flaw, start, self._states(start, done[: error - 1])[-1], done[error - 1], rng)
            if spoiled is None:
                return None
            start, done[error - 1] = spoiled
        draft = _Draft(start, tuple(done), draft.routes)
        kept = self._states(start, draft.intended(right))
        for slot in slots:
            rival = self._states(start, draft.done + draft.option(slot))
            if slot != right and rival[-1] == kept[-1]:
                start = self._maker.hinder(start, rival[len(done) :], kept + rival[: len(done) + 1], rng)
                kept = self._states(start, draft.intended(right))
        draft, goal = _Draft(start, draft.done, draft.routes), kept[-1]
        fits = self._maker.drawable(start) and self._maker.drawable(goal)
        return (draft, goal) if fits and self._has_one_answer(draft, goal, slots, right, flaw) else None

    def _has_one_answer(self, draft: _Draft, goal: State, slots: list[_Slot], right: _Slot, flaw: str) -> bool:
        search, cut = SearchProblem(self._puzzle.between(draft.start, goal)), self._settings.cut
        options = [draft.option(slot)[:cut] for slot in slots]
        if len(set(options)) < len(options) or judge(search, draft.start, draft.intended(right), waste=False).illegal:
            return False
        if search.distance(draft.start, len(draft.intended(right))) != len(draft.intended(right)):
            return False
        validation = judge(search, draft.start, draft.done)
        error = right.reverses or None
        if (validation.wasteful, validation.illegal) != ((error, None) if flaw == WASTEFUL else (None, error)):
            return False
        # Taken as it stands, without the rule on corrections, no wrong option may reach the goal either.
        now = self._states(draft.start, draft.done)[-1]
        if any(judge(search, now, draft.option(slot), waste=False).reaches_goal for slot in slots if slot != right):
            return False
        return completions(search, draft.start, draft.done, validation, options, bool(cut)) == [slots.index(right)]

    def _as_item(
        self, name: str, draft: _Draft, goal: State, slots: list[_Slot], right: _Slot, flaw: str, rng: Random
    ) -> Item:
        puzzle, cut = self._puzzle, self._settings.cut
        truth = puzzle.describe(draft.start), puzzle.describe(goal)
        if self._settings.text_only:
            scene = "Start: {}\nGoal: {}".format(*truth)
            shown: dict[str, Any] = {"stated": puzzle.between(draft.start, goal)}
        else:
            picture, numbers = self._maker.draw(draft.start, goal, rng)
            scene, shown = puzzle.layout, {"picture": picture, "numbers": numbers, "puzzle": puzzle}
        options = tuple(draft.option(slot)[:cut] for slot in slots)
        text = f"{puzzle.rules} {_CORRECTION}\n{scene}"
        problem = Problem(text, done=draft.done, options=options, detection=puzzle.detection, cut=bool(cut), **shown)
        skip = slots.index(_Slot(right.route, NO_ERROR)) if right.reverses else None
        error = right.reverses if puzzle.detection else None
        return Item(name, problem, Key(slots.index(right), skip, error, flaw, truth))

    def _states(self, start: State, plan: Sequence[Step]) -> list[State]:
        return list(accumulate(plan, lambda state, step: self._puzzle.step(state, step)[0], initial=start))


def _rounded(mean: float, rng: Random) -> int:
    """One of the two nearest whole numbers, with this mean."""
    return int(mean + rng.random())
