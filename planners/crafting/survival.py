"""The pilot of the whole game: it keeps count of achievements, and follows a goal's plan until that breaks."""

from collections.abc import Callable
from contextlib import suppress

from pitwi.arrays import UNKNOWN
from pitwi.planners.crafting.goals import GOALS
from pitwi.planners.crafting.life import (
    ACTIVE_RANGE,
    ALL_ACHIEVEMENTS,
    COW,
    DAMAGE,
    ITEMS,
    NEEDS,
    PLANT,
    PREY,
    RIPE_PLANT,
    RIPENING,
    Body,
)
from pitwi.planners.crafting.planner import Play, Stuck
from pitwi.planners.crafting.rules import GROUND, LAVA, MAX_HELD, MOVES, RECIPES, WATER, Cell
from pitwi.planners.crafting.situation import Actions, Situation, around, shifted
from pitwi.play.atlas import Atlas, Pose
from pitwi.play.protocols import Decision


class Survivor:
    """Plays by `GOALS`. No frame shows achievements, so they are inferred from actions and the inventory."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self.achieved: set[str] = set()
        self._goal: Callable[[Situation], Actions] | None = None
        self._plan = ["noop"]  # from the last action on
        self._last: Situation | None = None
        self._slept = False
        self._wound: tuple[int, int] = (UNKNOWN, 0)  # the creature that is being struck, and the damage so far
        self._growth = 0  # of the plant

    def poses(self, atlas: Atlas) -> list[Pose]:
        here = atlas.pose.cell
        ahead = shifted(here, MOVES.get(self._plan[0], (0, 0)))
        moves = atlas.ground[ahead] in GROUND and atlas.things[ahead] == UNKNOWN
        return [Pose(cell) for cell in (ahead if moves else here, here, *around(here))]

    def act(self, atlas: Atlas, outcome: int) -> Decision:
        now = Situation(atlas, self._body, self.achieved)
        if self._last:
            self._take_stock(self._last, now, self._plan[0])
        now.ripe, self._last, self._slept = self._growth > RIPENING, now, self._body.asleep
        if not now.held["health"]:
            return Decision(None, "lost", "the player has died")
        if len(self.achieved) == len(ALL_ACHIEVEMENTS):
            return Decision(None, "solved")
        if self._body.asleep:
            self._plan = ["noop"]
            return Decision("noop", reason="sleep")
        kept = self._plan[1:] if not outcome and self._goes_on(now) else None
        for goal in GOALS:
            if plan := (kept if goal is self._goal else None) or goal(now):
                self._goal, self._plan = goal, plan
                return Decision(plan[0], reason=goal.__name__)
        missing = ", ".join(name for name in ALL_ACHIEVEMENTS if name not in self.achieved)
        return Decision(None, "no_plan", f"there is no way to {missing}")

    def plan(self) -> tuple[list[str], list[Cell]]:
        assert self._last
        play, route = Play(self._last.game.copy()), []
        with suppress(Stuck):
            for action in self._plan:
                if action in ("noop", "sleep", "place_plant"):
                    break
                play.act(action)
                route.append(play.game.position)
        return list(self._plan), list(dict.fromkeys(route))

    def _goes_on(self, now: Situation) -> bool:
        """Only creatures change the world, so a plan holds unless its next action meets one."""
        if len(self._plan) < 2:
            return False
        cell = now.game.toward(MOVES.get(self._plan[1], self._body.facing))
        return self._plan[1].startswith("make_") or now.game.at(cell) not in (UNKNOWN, LAVA)

    def _take_stock(self, before: Situation, now: Situation, action: str) -> None:
        """Note what the last action has achieved."""
        achieved, held = self.achieved, now.held
        achieved.update(f"{'make' if '_' in item else 'collect'}_{item}" for item in ITEMS[len(NEEDS) :] if held[item])
        if action.startswith("place_") and any(held[item] < before.held[item] for item in RECIPES[action].uses):
            achieved.add(action)
        if self._slept and not self._body.asleep and before.held["energy"] == MAX_HELD:
            achieved.add("wake_up")
        plants = now.sightings.get(PLANT)
        self._growth = self._growth + (now.gap(plants[0]) < ACTIVE_RANGE) if plants else 0
        target = before.ahead if action == "do" else UNKNOWN
        if target in (WATER, RIPE_PLANT):
            achieved.add("collect_drink" if target == WATER else "eat_plant")
        damage = next((damage for sword, damage in DAMAGE.items() if before.held[sword]), 1)
        self._wound = target, damage + self._wound[1] * (target == self._wound[0])
        if target in PREY and (
            self._wound[1] >= PREY[target][1] or (target == COW and held["food"] > before.held["food"])
        ):
            achieved.add(PREY[target][0])
