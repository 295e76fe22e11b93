"""Which stickers to read: at random as in the paper, or where it tells most."""

from functools import partial

import numpy as np

from pitwi.arrays import UNKNOWN, Floats, Ints, entropy
from pitwi.beliefs import Beliefs, NeedLooks, Unreadable
from pitwi.planners.cube.geometry import CENTRES, CORNERS, EDGES, STICKERS
from pitwi.planners.cube.legality import cheapest_counts, cheapest_pieces, fault
from pitwi.planners.cube.solver import solve
from pitwi.protocols import Claim, ClaimRisk
from pitwi.task import Task
from pitwi.verifier import Proposal
from pitwi.world import WorldModel

ALL = np.arange(STICKERS)
MISFIT = 2.5  # nats: how much worse real pieces may fit measured colours than any nine stickers of each colour
MAX_STICKER_MISFIT = 4 * MISFIT  # nats that a piece may go against the colour of any one sticker
TIE, SHAKES = 0.05, 64  # nats within which two fits are a tie, and tries at breaking ties differently
NEAR_CUBES = 100  # About this many legal cubes differ from any one in three stickers, and none in fewer.
SAME_CUBIE = 0.3  # The weight of all but a cubie's most uncertain sticker, so that a batch spreads over cubies.
LOOKS_PER_ERROR_RATE = 50  # A suspect sticker gets two looks, and one more for each 2% of misreads.

_CUBIE = np.arange(STICKERS)
for _cubies in (CORNERS, EDGES):
    _CUBIE[_cubies] = _cubies[:, :1]
_ON_SAME_CUBIE = _CUBIE[:, None] == _CUBIE


class RandomStickers:
    """The paper's planner: read a random unknown sticker until none is left, then call kociemba."""

    optimal = False

    def propose(self, beliefs: Beliefs, state: bytes | None = None) -> Proposal:
        labels = beliefs.world.labels
        if len(unknown := np.flatnonzero(labels == UNKNOWN)):
            raise NeedLooks([unknown[beliefs.strategy.rng.integers(len(unknown))]], unknown)
        return _proposal(labels, beliefs.task, state)


class MaxEntropyController:
    """Proposes the likeliest cube, and has its most uncertain sticker read first.

    Legality only validates and mends. If the likeliest cube is illegal, every sticker is read, and then those
    that legality suspects are read again.
    """

    optimal = False

    def __init__(self) -> None:
        self._read_all = False
        self._mended: tuple[str, ...] | None = None

    def propose(self, beliefs: Beliefs, state: bytes | None = None) -> Proposal:
        world, task = beliefs.world, beliefs.task
        measured = bool(world.readings) and world.readings[-1].fit is not None
        if beliefs.strategy.risk and not measured and not self._read_all:
            chances = beliefs.probabilities(ALL)
            likeliest = chances.argmax(1)
            unsure = ALL[chances.max(1) < 1 - beliefs.strategy.risk]
            if beliefs.informative(unsure).any() or not fault(likeliest, task.legend.names):
                plan = partial(_solve, likeliest, state)
                return Proposal(plan, Claim.exactly(ALL, likeliest, task), rank=partial(_by_entropy, chances))
            self._read_all = True
        beliefs.read(ALL)
        if measured and self._mended is None:
            self._mended = _mend(world)
        elif fault(world.revealed, task.legend.names):
            # Once the suspects have stood up to further looks, any sticker may be to blame, and then the cube itself.
            for stickers in (_suspects(world), ALL):
                beliefs.confirm(stickers, 2 + int(np.ceil(LOOKS_PER_ERROR_RATE * world.error_rate)))
        return _proposal(world.revealed.copy(), task, state, self._mended or ())


def _proposal(labels: Ints, task: Task, state: bytes | None, notes: tuple[str, ...] = ()) -> Proposal:
    claim = Claim.exactly(ALL, labels, task)
    if found := fault(labels, task.legend.names):
        return Proposal(None, claim, f"the cube as read cannot be solved: {found}", imputable=False)
    return Proposal(partial(_solve, labels, state), claim, imputable=False, failure_bound=_undetected, notes=notes)


def _solve(labels: Ints, state: bytes | None) -> list[str]:
    return solve(labels if state is None else labels[list(state)])


def _undetected(misreads: Floats) -> float:
    """The chance that misreads made this legal cube of another. That takes three, each to one of five wrong colours."""
    return NEAR_CUBES * float(np.mean(misreads / 5 / np.maximum(1 - misreads, 1e-9))) ** 3


def _by_entropy(chances: Floats, examined: ClaimRisk, gain: Floats) -> Floats:
    spread = entropy(chances).sum(1)
    first = np.where(_ON_SAME_CUBIE, spread, -1).argmax(1) == ALL
    return spread * np.where(first, 1, SAME_CUBIE)


def _suspects(world: WorldModel) -> Ints:
    """Centres of one colour, or else the stickers that the nearest real pieces would change."""
    centres = world.revealed[CENTRES]
    doubled = CENTRES[np.bincount(centres)[centres] > 1]
    return doubled if len(doubled) else np.flatnonzero(cheapest_pieces(-world.evidence) != world.revealed)


def _mend(world: WorldModel) -> tuple[str, ...]:
    """Settle measured colours, which another look would not change, by the pieces that a cube must have.

    Returns a note for each sticker that this changed.
    """
    costs, task, names = -world.evidence, world.task, world.task.legend.names
    pieces, counted = cheapest_pieces(costs), cheapest_counts(costs)
    excess = costs[ALL, pieces] - costs.min(1)
    if costs[ALL, pieces].sum() - costs[ALL, counted].sum() > MISFIT or excess.max() > MAX_STICKER_MISFIT:
        raise _misfit(world, excess)
    # Near ties are shaken out. They may be settled by legality, but only if it leaves one cube.
    shakes = np.random.default_rng(0).uniform(-TIE, TIE, (SHAKES, *costs.shape))
    near = np.unique([pieces, *(cheapest_pieces(costs + shake) for shake in shakes)], axis=0)
    labels, *others = [labels for labels in near if not fault(labels, names)] or [pieces]
    if others:
        where = task.name(int((labels != others[0]).argmax()))
        raise Unreadable(f"the colours fit more than one cube: {where} could be either of two")
    notes = tuple(
        f"{task.name(at)} looks {names[world.revealed[at]]}, but only as {names[labels[at]]} does it fit a cube"
        for at in np.flatnonzero(labels != world.revealed).tolist()
    )
    if notes and fault(labels, names):  # Mending that leads to no legal cube is more likely wrong than the cube is.
        raise _misfit(world, excess)
    world.settle(dict(enumerate(labels.tolist())))
    return notes


def _misfit(world: WorldModel, excess: Floats) -> Unreadable:
    """The refusal of measured colours, which names the sticker that real pieces fit worst."""
    found, worst = fault(world.revealed, world.task.legend.names), world.task.name(int(excess.argmax()))
    return Unreadable(f"the colours fit no cube: as read, {found}; look at {worst} first")
