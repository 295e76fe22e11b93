"""FrozenLake as the agent knows it: four labels, and slots of 4x4 cells."""

from pitwi.arrays import Pixels
from pitwi.domain import Hints
from pitwi.envs.frozenlake.drawing import LETTERS, sprites
from pitwi.envs.tilemap.domain import TileWorld
from pitwi.task import Label, Legend, Scene

ICE, HOLE, START, GOAL = range(4)

_WORDS = {
    "ice": "plain pale ice, perhaps with a faint crack",
    "hole": "a dark hole of open water in the ice",
    "start": "a small character standing on the ice",
    "goal": "a flag planted in the ice",
}
_QUESTION = "Choose the best description: empty ice, red flag goal, blue hole, robot start."


class FrozenLake(TileWorld):
    def __init__(self) -> None:
        drawn = sprites()
        labels = tuple(Label(name, drawn[c], words) for c, (name, words) in zip(LETTERS, _WORDS.items(), strict=True))
        legend = Legend(
            labels, subject="one cell of a frozen lake in a video game", question=_QUESTION, nominal_tokens=98
        )
        super().__init__("frozenlake", legend, {ICE}, START, GOAL, period=(4, 4))

    def beneath(self) -> list[int]:
        """The sprites of the start and the goal show ice beneath them."""
        return [ICE]

    def find_cells(self, pixels: Pixels, hints: Hints) -> Scene:
        from pitwi.envs.frozenlake.screenshots import frame_lake

        return frame_lake(pixels, self.legend, hints.grid)
