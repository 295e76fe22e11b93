"""MiniGrid's rules. As in the game, an action that cannot be done does nothing. Only lava is illegal."""

from typing import NamedTuple

from pitwi.rules import Cell, Rules

COLOURS = ("red", "green", "blue", "purple", "yellow", "grey")
HEADINGS = {"agent right": (0, 1), "agent down": (1, 0), "agent left": (0, -1), "agent up": (-1, 0)}
AGENTS, OFFSETS = tuple(HEADINGS), tuple(HEADINGS.values())


class State(NamedTuple):
    cell: Cell
    heading: int
    held: str | None = None
    taken: frozenset[str] = frozenset()  # keys that have left their first place
    changed: frozenset[tuple[Cell, str]] = frozenset()  # doors that were toggled and keys that were dropped


class MiniGridRules(Rules[State]):
    action_names = ("left", "right", "forward", "pickup", "drop", "toggle", "done")
    unique = (*AGENTS, "goal", *(f"{colour} key" for colour in COLOURS))

    def start(self) -> State:
        self.goal, cell = self.cells.find("goal"), self.cells.find(*AGENTS)
        self.juggles = sum(name.endswith("key") for name in self.cells.seen()) > 1
        return State(cell, AGENTS.index(str(self.cells[cell])))

    def actions(self, state: State) -> tuple[str, ...]:
        if state.held and self.juggles:
            return ("forward", "left", "right", "toggle", "drop")
        return ("forward", "left", "right", "toggle", *(() if state.held else ("pickup",)))

    def step(self, state: State, action: str) -> tuple[State, str]:
        if action in ("left", "right"):
            return state._replace(heading=(state.heading + (1 if action == "right" else -1)) % 4), ""
        down, right = OFFSETS[state.heading]
        ahead = state.cell[0] + down, state.cell[1] + right
        others = frozenset(change for change in state.changed if change[0] != ahead)
        thing = dict(state.changed).get(ahead) or self._at_first(ahead, state)
        kind, _, door = thing.partition(" ")
        if action == "forward" and kind in ("floor", "goal", "lava", "open"):
            return state._replace(cell=ahead), f"there is lava at row {ahead[0]}, column {ahead[1]}" * (kind == "lava")
        if action == "pickup" and thing.endswith("key") and not state.held:
            return state._replace(held=thing, taken=state.taken | {thing}, changed=others), ""
        if action == "drop" and thing == "floor" and state.held:
            return state._replace(held=None, changed=others | {(ahead, state.held)}), ""
        if action == "toggle" and (kind in ("open", "closed") or (kind == "locked" and state.held == key_for(thing))):
            return state._replace(changed=others | {(ahead, f"{'closed' if kind == 'open' else 'open'} {door}")}), ""
        return state, ""

    def reached(self, state: State) -> bool:
        return state.cell == self.goal

    def heuristic(self, state: State) -> int:
        return abs(state.cell[0] - self.goal[0]) + abs(state.cell[1] - self.goal[1])

    def optimistic_labels(self) -> list[str]:
        return ["floor", *(key_for(name) for name in self.cells.seen() if name.startswith("locked"))]

    def position(self, state: State) -> Cell:
        return state.cell

    def shows(self, state: State) -> dict[Cell, str]:
        return {**dict(state.changed), state.cell: AGENTS[state.heading]}

    def resume(self, before: State) -> State:
        return self.start()._replace(held=None if before.held in self.cells.seen() else before.held)

    def _at_first(self, cell: Cell, state: State) -> str:
        thing = self.cells[cell] or "wall"
        return "floor" if thing in AGENTS or thing in state.taken else thing


def key_for(door: str) -> str:
    return f"{door.split()[1]} key"
