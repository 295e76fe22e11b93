"""MiniGrid's rules on the map that the agent's views add up to."""

from pitwi.envs.minigrid.rules import AGENTS, COLOURS, OFFSETS, MiniGridRules, State, key_for
from pitwi.planners.rules.explorer import ViewRules
from pitwi.play.atlas import Pose

UP = AGENTS.index("agent up")  # The map is drawn as the first view was, whichever way the agent really faced.
ERRAND = 16  # steps that a door or a key in sight is worth going for, before a look around the room


class ExploringRules(MiniGridRules, ViewRules[State]):
    def pose(self, state: State) -> Pose:
        return Pose(state.cell, (state.heading - UP) % 4)

    def place(self, pose: Pose, before: State | None) -> State:
        held, seen = before.held if before else None, self.cells.seen()
        self._goals = self.cells.where("goal")
        needed = {key_for(name) for name in seen if name.startswith("locked")}
        self._wanted = needed.intersection(seen) or {name for name in seen if name.endswith("key") and not held}
        self._spare = held if self._wanted and held not in needed else None
        self._errands = any(self._opens(name, held) for name in seen) or bool(self._wanted and held not in needed)
        return State(pose.cell, (UP + pose.turns) % 4, held)

    def actions(self, state: State) -> tuple[str, ...]:
        """Only those that get somewhere, since each door that could be closed again would double the states."""
        down, right = OFFSETS[state.heading]
        ahead = state.cell[0] + down, state.cell[1] + right
        if state.changed and ahead in dict(state.changed):
            return ("forward", "left", "right")
        thing = self._at_first(ahead, state)
        if thing == "floor" and state.held and state.held == self._spare:
            return ("drop",)
        if thing in self._wanted and not state.held:
            return ("pickup", "left", "right")
        return ("toggle" if self._opens(thing, state.held) else "forward", "left", "right")

    def reached(self, state: State) -> bool:
        return state.cell in self._goals

    def heuristic(self, state: State) -> int:
        return min((abs(state.cell[0] - r) + abs(state.cell[1] - c) for r, c in self._goals), default=0)

    def sought(self) -> list[str]:
        return ["goal", *(name.format(c) for name in ("{} key", "closed {} door", "locked {} door") for c in COLOURS)]

    def neglect(self, state: State) -> int:
        return ERRAND if self._errands and not (state.changed or state.taken) else 0

    @staticmethod
    def _opens(thing: str, held: str | None) -> bool:
        return thing.startswith("closed") or (thing.startswith("locked") and held == key_for(thing))
