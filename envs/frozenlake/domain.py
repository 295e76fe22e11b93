"""FrozenLake as the agent knows it: four labels, and slots of 4x4 cells."""

from pitwi.arrays import Pixels
from pitwi.domain import Hints
from pitwi.envs.frozenlake.drawing import LETTERS, sprites
from pitwi.envs.tilemap.domain import TileWorld
from pitwi.envs.tilemap.rules import SlipperyRules, TileRules
from pitwi.errors import PitwiError
from pitwi.protocols import Strategy
from pitwi.rules import NO_FIXED_PLAN, Cells
from pitwi.task import Label, Legend, Scene, Task
from pitwi.verifier import ClaimPlanner

ICE, HOLE, START, GOAL = range(4)

_WORDS = {
    "ice": "plain pale ice, perhaps with a faint crack",
    "hole": "a dark hole of open water in the ice",
    "start": "a small character standing on the ice",
    "goal": "a flag planted in the ice",
}
_QUESTION = "Choose the best description: empty ice, red flag goal, blue hole, robot start."


class FrozenLake(TileWorld):
    """Gymnasium's lake.

    Args:
        slippery: whether steps slip aside, as they do by default in Gymnasium. Such a lake is played, not solved.
    """

    def __init__(self, slippery: bool = False) -> None:
        if not isinstance(slippery, bool):
            raise PitwiError(f"domain.slippery: expected true or false, got {slippery!r}")
        self.slippery = slippery
        drawn = sprites()
        labels = tuple(Label(name, drawn[c], words) for c, (name, words) in zip(LETTERS, _WORDS.items(), strict=True))
        legend = Legend(
            labels, subject="one cell of a frozen lake in a video game", question=_QUESTION, nominal_tokens=98
        )
        super().__init__("frozenlake", legend, {ICE}, START, GOAL, period=(4, 4))

    def rules(self, cells: Cells) -> TileRules:
        return (SlipperyRules if self.slippery else TileRules)(cells, self.terrain)

    def planner(self, task: Task, strategy: Strategy) -> ClaimPlanner:
        if self.slippery:
            raise PitwiError(NO_FIXED_PLAN)
        return super().planner(task, strategy)

    def beneath(self) -> list[int]:
        """The sprites of the start and the goal show ice beneath them."""
        return [ICE]

    def find_cells(self, pixels: Pixels, hints: Hints) -> Scene:
        from pitwi.envs.frozenlake.screenshots import frame_lake

        return frame_lake(pixels, self.legend, hints.grid)
