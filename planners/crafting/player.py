"""What both of Crafter's planners share: the search for the player, and what to do about unreadable cells."""

from abc import ABC, abstractmethod

from pitwi.arrays import UNKNOWN
from pitwi.beliefs import Beliefs, NeedLooks
from pitwi.loop import TRIES
from pitwi.planners.crafting.rules import PLAYER, Game
from pitwi.protocols import Claim, Strategy
from pitwi.task import Task
from pitwi.verifier import Proposal
from pitwi.world import Reading, WorldModel

MAX_UNREADABLE = 16  # cells that our planner steers clear of before it refuses the picture


def find_player(beliefs: Beliefs) -> int:
    """The player's variable. The search begins at the centre, where Crafter starts its player."""
    task = beliefs.task
    if task.start is not None:
        return task.start
    return beliefs.locate_one([PLAYER], "player", "--start", near=(task.shape[0] // 2, task.shape[1] // 2))


def no_plan(lack: str, claim: Claim) -> Proposal:
    reason = lack or "no way to build the table and the furnace and to reach every material"
    return Proposal(None, claim, reason, imputable=False)


class CraftingPlanner(ABC):
    """Explores until the revealed cells hold a plan. Subclasses say where to look, once `start` is known."""

    optimal = False

    def __init__(self, task: Task, strategy: Strategy) -> None:
        self.task, self.strategy = task, strategy
        self.start = UNKNOWN
        self._unreadable: set[int] = set()
        self._readings = 0
        self._no_claim = Claim.exactly([], [], task)

    def propose(self, beliefs: Beliefs, state: Game | None = None) -> Proposal:
        world = beliefs.world
        for reading in world.readings[self._readings :]:
            self._note(world, reading)
        self._readings = len(world.readings)
        # Unreadable cells get other views. Our planner then avoids them, unless there are many.
        cells = sorted(self._unreadable)
        again = [variable for variable in cells if world.looks[variable] < TRIES]
        if again or len(cells) > MAX_UNREADABLE * self.strategy.informed:
            raise NeedLooks(again or cells)
        self.start = find_player(beliefs)
        proposal = self._advance(beliefs, state)
        if proposal.plan is None and cells:
            raise NeedLooks(cells[:1])  # It may hide what is lacking. Asked for it again, the loop names it.
        return proposal

    @abstractmethod
    def _advance(self, beliefs: Beliefs, state: Game | None) -> Proposal:
        """The plan, or `NeedLooks`."""

    def _note(self, world: WorldModel, reading: Reading) -> None:
        if world.revealed[reading.variable] == UNKNOWN:
            self._unreadable.add(reading.variable)
        else:
            self._unreadable.discard(reading.variable)
