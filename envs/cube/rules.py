"""The cube's rules. Every turn is legal."""

import numpy as np

from pitwi.envs.cube.notation import NOTATION
from pitwi.plan_words import Notation
from pitwi.planners.cube.geometry import MOVES, STICKERS, is_solved
from pitwi.rules import Rules


class CubeRules(Rules[bytes]):
    """A state says, for each place, which sticker of the picture has come there."""

    action_names = tuple(MOVES)

    def start(self) -> bytes:
        return bytes(range(STICKERS))

    def step(self, state: bytes, action: str) -> tuple[bytes, str]:
        return np.frombuffer(state, np.uint8)[MOVES[action]].tobytes(), ""

    def reached(self, state: bytes) -> bool:
        return is_solved(np.array([self.cells.label(sticker) for sticker in state]))

    def notation(self) -> Notation:
        return NOTATION
