"""The cube's referee. Every turn is legal, and without an optimal solver none is called wasteful."""

from collections.abc import Sequence
from dataclasses import dataclass

from pitwi.arrays import Ints
from pitwi.domain import Domain
from pitwi.looking import Looking
from pitwi.plan_words import Notation
from pitwi.planners.cube.geometry import MOVES, is_solved, turn
from pitwi.planners.cube.solver import solve
from pitwi.protocols import Verdict
from pitwi.referee import Review
from pitwi.ruling import judge
from pitwi.task import Task

NOTATION = Notation(
    words={f"{move[0].lower()} prime": move for move in MOVES if move.endswith("'")},
    letters={move: move for move in MOVES} | {f"{move}'": move for move in MOVES if move.endswith("2")},
    hint="turns are the capitals U, R, F, D, L and B, each alone or with ' or 2",
)


@dataclass(frozen=True)
class CubeReferee:
    domain: Domain
    notation: Notation = NOTATION

    def review(self, steps: Sequence[str], looking: Looking) -> Review:
        finding = looking.run(self.domain.parts(looking.world.task, looking.strategy))
        ruling = judge(self, looking.world.labels, steps)
        return Review(ruling, solve(ruling.sound) if finding.verdict is Verdict.SUFFICIENT else None, finding.reason)

    def step(self, state: Ints, step: str) -> tuple[Ints, str]:
        return turn(state, [step]), ""

    def reached(self, state: Ints) -> bool:
        return is_solved(state)

    def distance(self, state: Ints, most: float) -> None:
        return None


def make_referee(domain: Domain, task: Task) -> CubeReferee:
    return CubeReferee(domain)
