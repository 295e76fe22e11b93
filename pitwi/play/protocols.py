"""What an episode asks of a domain, and what it reports at each step, whichever way its frames show the world."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from pitwi.arrays import Ints, Pixels
from pitwi.protocols import Strategy
from pitwi.rules import Cell, Cells, Rules
from pitwi.task import Legend, Scene, Task
from pitwi.verifier import ClaimPlanner


class Playable(Protocol):
    """The methods of `Domain` that an episode calls."""

    def watch(self, pixels: Pixels, hints: Any) -> Any: ...

    def frame(self, pictures: Sequence[Pixels], hints: Any) -> Scene: ...

    def rules(self, cells: Cells) -> Rules[Any]: ...

    def planner(self, task: Task, strategy: Strategy) -> ClaimPlanner: ...


class Decision(NamedTuple):
    """The answer to one frame. The fields are those of `Play`."""

    action: str | None
    status: str = "playing"
    reason: str = ""
    chance: float | None = None


class Sketch(NamedTuple):
    """The agent's map at one step, with its plan."""

    legend: Legend
    labels: Ints
    """(rows, columns), with `UNKNOWN` where nothing is known."""
    position: Cell | None
    plan: Sequence[str]
    """The action that was just given, and those that are to follow."""
    route: Sequence[Cell]
    """The cells that the plan leads through."""
    origin: Cell = (0, 0)
    """Where the first cell of `labels` lies, in coordinates that stay fixed while the map grows."""


class Player(Protocol):
    def act(self, pixels: Pixels) -> Decision:
        """Answer the next frame. If it fits nothing known, raise `Unreadable` and go on as if it had not come."""

    def sketch(self) -> Sketch:
        """The map and the plan after the last frame."""

    def finish(self) -> None:
        """Learn from the episode."""
