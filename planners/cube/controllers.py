"""Which stickers to read: at random as in the paper, or where it tells most."""

import numpy as np

from pitwi.arrays import UNKNOWN, Floats, Ints, entropy
from pitwi.domain import Strategy
from pitwi.planners.cube.geometry import CENTRES, CORNERS, EDGES, STICKERS
from pitwi.planners.cube.legality import cheapest_counts, cheapest_pieces, fault
from pitwi.planners.cube.solver import solve
from pitwi.protocols import LOOK_MORE, Claim, Finding, Predictor, Variables, Verdict
from pitwi.world import WorldModel

ALL = np.arange(STICKERS)
MISFIT = 2.5  # nats: how much worse real pieces may fit measured colours than any nine stickers of each colour
TIE, SHAKES = 0.05, 64  # nats within which two fits are a tie, and tries at breaking ties differently

_CUBIE = np.arange(STICKERS)
for _cubies in (CORNERS, EDGES):
    _CUBIE[_cubies] = _cubies[:, :1]


class RandomStickers:
    """Checker, controller and planner: read a random unknown sticker until none is left, then call kociemba."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy

    def check(self, world: WorldModel, predictor: Predictor) -> Finding:
        labels = world.labels
        return LOOK_MORE if UNKNOWN in labels else _judge(world, labels)

    def choose(self, world: WorldModel, predictor: Predictor) -> Variables:
        unknown = np.flatnonzero(world.labels == UNKNOWN)
        return [unknown[self._strategy.rng.integers(len(unknown))]]

    def plan(self, world: WorldModel) -> list[str]:
        return solve(world.labels)


class MaxEntropyController(RandomStickers):
    """Read the most uncertain sticker until the whole cube is sure within the risk; at risk 0, read them all.

    Legality only validates and mends. If the believed cube is illegal, every sticker is read, and then those
    that legality suspects are read again.
    """

    def __init__(self, strategy: Strategy) -> None:
        super().__init__(strategy)
        self._read_all = not strategy.risk
        self._ties = strategy.tie_breaks(STICKERS)
        self._next: Variables = ()

    def check(self, world: WorldModel, predictor: Predictor) -> Finding:
        measured = bool(world.readings) and world.readings[-1].fit is not None
        self._read_all |= measured
        if not self._read_all and (finding := self._check_beliefs(world, predictor)):
            return finding
        self._next = np.flatnonzero(world.revealed == UNKNOWN)
        if len(self._next):
            return LOOK_MORE
        return _mend(world) if measured else self._check_readings(world)

    def choose(self, world: WorldModel, predictor: Predictor) -> Variables:
        return self._next

    def _check_beliefs(self, world: WorldModel, predictor: Predictor) -> Finding | None:
        beliefs = predictor.beliefs(world, ALL)
        likeliest = beliefs.argmax(1)
        risk = predictor.examine(world, Claim(ALL, np.eye(beliefs.shape[1], dtype=bool)[likeliest])).risk
        if risk > self._strategy.risk:
            self._next = self._most_uncertain(beliefs)
            return LOOK_MORE
        self._next = np.flatnonzero(world.labels != likeliest)  # A reading that surprises the library is repeated.
        if len(self._next):
            return LOOK_MORE
        self._read_all = fault(likeliest, world.task.legend.names) is not None
        return None if self._read_all else Finding(Verdict.SUFFICIENT, risk=risk, rests_on=ALL)

    def _most_uncertain(self, beliefs: Floats) -> Ints:
        """A batch takes one sticker from each cubie before it takes a second from any."""
        spread = entropy(beliefs).sum(1) * self._ties
        order = np.argsort(-spread, kind="stable")
        order = order[spread[order] >= spread.max() / 10]
        first = np.isin(np.arange(len(order)), np.unique(_CUBIE[order], return_index=True)[1])
        return np.concatenate([order[first], order[~first]])[: self._strategy.batch]

    def _check_readings(self, world: WorldModel) -> Finding:
        finding = _judge(world, world.revealed)
        if finding.verdict is Verdict.SUFFICIENT:
            # It takes three matching misreads to turn one legal cube into another.
            odds = world.error_rate / 5 / (1 - world.error_rate)
            risk = 100 * odds ** (3 * int(world.looks.min()))
            self._next = np.flatnonzero(world.looks == world.looks.min())
            return LOOK_MORE if risk > self._strategy.budget else Finding(Verdict.SUFFICIENT, "", risk, ALL)
        centres = world.revealed[CENTRES]
        suspects = CENTRES[np.bincount(centres)[centres] > 1]
        if not len(suspects):
            suspects = np.flatnonzero(cheapest_pieces(-world.evidence) != world.revealed)
        # Once the suspects have stood up to further looks, any sticker may be to blame, and then the cube itself.
        enough = 2 + np.ceil(50 * world.error_rate)
        for stickers in (suspects, ALL):
            margin = np.diff(np.sort(world.evidence[stickers])[:, -2:]).ravel()
            self._next = stickers[(world.looks[stickers] < enough) | (margin < 5)]
            if len(self._next):
                return LOOK_MORE
        return finding


def _judge(world: WorldModel, labels: Ints) -> Finding:
    if found := fault(labels, world.task.legend.names):
        return Finding(Verdict.NO_PLAN, f"the cube as read cannot be solved: {found}")
    return Finding(Verdict.SUFFICIENT, rests_on=ALL)


def _mend(world: WorldModel) -> Finding:
    """Settle measured colours, which another look would not change, by the pieces that a cube must have."""
    costs = -world.evidence
    pieces, counted = cheapest_pieces(costs), cheapest_counts(costs)
    excess = costs[ALL, pieces] - costs.min(1)
    if costs[ALL, pieces].sum() - costs[ALL, counted].sum() > MISFIT or excess.max() > 4 * MISFIT:
        found = fault(world.revealed, world.task.legend.names)
        where = world.task.name(int(excess.argmax()))
        return Finding(Verdict.UNREADABLE, f"the colours fit no cube: as read, {found}; look at {where} first")
    # Near ties are shaken out. They may be settled by legality, but only if it leaves one cube.
    shakes = np.random.default_rng(0).uniform(-TIE, TIE, (SHAKES, *costs.shape))
    near = np.unique([pieces, *(cheapest_pieces(costs + shake) for shake in shakes)], axis=0)
    legal = [labels for labels in near if not fault(labels, world.task.legend.names)]
    if not legal:
        return _judge(world, pieces)
    if len(legal) > 1:
        where = world.task.name(int((legal[0] != legal[1]).argmax()))
        return Finding(Verdict.UNREADABLE, f"the colours fit more than one cube: {where} could be either of two")
    world.settle(dict(enumerate(legal[0].tolist())))
    return Finding(Verdict.SUFFICIENT, rests_on=ALL)
