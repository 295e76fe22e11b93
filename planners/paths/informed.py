"""Our checker and controller for shortest paths: look where it tells most, and stop at the accepted risk."""

import numpy as np

from pitwi.arrays import UNKNOWN, Floats, Ints, entropy
from pitwi.domain import Strategy
from pitwi.planners.paths.ends import Ends
from pitwi.planners.paths.grid import Terrain, actions, path_to, search, traffic
from pitwi.planners.paths.lazysp import NO_PATH
from pitwi.protocols import LOOK_MORE, Claim, ClaimRisk, Finding, Predictor, Variables, Verdict
from pitwi.task import Task
from pitwi.world import WorldModel

BLOCKED = 0.02  # A cell less likely than this to be passable is planned around.
CERTAIN = 1e-7  # A block with less doubt than this needs no further proof.
DETOUR = 0.2  # nats: how much more a look must tell than one that is needed anyway, to be worth its own reveal
CELLS_A_LOOK = 1024  # On larger maps each search is followed by several looks, so that time stays in proportion.
MAX_PRUNED = 32


class InformedPath:
    """Checker, controller and planner.

    The candidate is the likeliest of the shortest paths that avoid all nearly certain blocks. It rests on a
    claim: its cells are passable, and so are not the blocks that rule out every shorter path (its *proof*).
    Looking stops once the claim holds within the risk or, at risk 0, once all of it has been revealed.
    """

    def __init__(self, task: Task, terrain: Terrain, strategy: Strategy) -> None:
        self._strategy, self._passable, self._columns = strategy, terrain.passable, task.shape[1]
        self._ends = Ends(task, terrain, strategy.budget / 10)
        self._cells = np.arange(len(task))
        self._ties = strategy.tie_breaks(len(task))
        self._looks = strategy.batch * -(-len(task) // (CELLS_A_LOOK * strategy.batch))
        self._prior = np.ones(len(task.legend))
        self._prior[[label for label in (terrain.start, terrain.goal) if label is not None]] = 1 / len(task)
        self._path: Ints | None = None
        self._proof: tuple[int, Ints] | None = None
        self._next: Variables | None = None

    def check(self, world: WorldModel, predictor: Predictor) -> Finding:
        self._next = None
        if finding := self._ends.check(world):
            return finding
        start, goal = self._ends.cells
        clear = predictor.beliefs(world, self._cells) @ self._passable
        clear[self._ends.cells] = 1
        weights = np.where(clear < BLOCKED, 0.0, clear * self._ties)
        if not self._strategy.risk:  # Of equally likely paths, the one with least left to read.
            weights[world.revealed == UNKNOWN] *= 0.9
        found = search(weights, self._columns, start, goal)
        self._path = path_to(found, goal)
        inner = np.zeros(0, int) if self._path is None else self._path[1:-1]

        claim = self._claim(inner, np.zeros(0, int))
        doubt = predictor.examine(world, claim)
        owed, risk = self._owed(world, claim, doubt)
        proved = (risk <= self._strategy.budget and not owed.any()) or (self._looks > 1 and doubt.risk < 0.9)
        if proved:
            claim = self._claim(inner, self._prove(world, clear, weights == 0, int(found.distance[goal])))
            doubt = predictor.examine(world, claim)
            owed, risk = self._owed(world, claim, doubt)
        if risk <= self._strategy.budget and not owed.any():
            if self._path is None:
                return Finding(Verdict.NO_PLAN, NO_PATH, risk, claim.variables)
            return Finding(Verdict.SUFFICIENT, "", risk, claim.variables)

        worth = np.zeros(len(weights))
        worth[doubt.variables] = doubt.information_gain
        if self._path is not None and doubt.risk > 0.5:
            # While the candidate is a long shot, what many of the shortest paths cross matters whichever wins.
            cells, shares = traffic(weights, self._columns, found, start, goal)
            spread, stakes = entropy(clear) + entropy(1 - clear), np.zeros(len(clear))
            stakes[cells] = shares * spread[cells]
            worth += predictor.propagate_relevance(world, stakes) * spread if self._strategy.risk else stakes
        self._next = self._best_looks(world, worth * self._ties, claim.variables, owed)
        return LOOK_MORE

    def choose(self, world: WorldModel, predictor: Predictor) -> Variables:
        return self._ends.choose(world, self._looks) if self._next is None else self._next

    def plan(self, world: WorldModel) -> list[str]:
        assert self._path is not None
        return actions(self._path, self._columns)

    def _claim(self, passable: Ints, blocked: Ints) -> Claim:
        variables = np.concatenate([passable, blocked])
        return Claim(variables, (np.arange(len(variables)) < len(passable))[:, None] == self._passable)

    def _owed(self, world: WorldModel, claim: Claim, doubt: ClaimRisk) -> tuple[Floats, float]:
        """How much each claimed cell needs a look whatever the library says, and the claim's risk."""
        read = world.revealed[claim.variables]
        against = (read != UNKNOWN) & ~claim.allowed[np.arange(len(read)), read]
        if self._strategy.risk:
            return against.astype(float), doubt.risk
        wrong = (world.posterior(claim.variables, self._prior) * ~claim.allowed).sum(1)
        wrong[(read == UNKNOWN) | against] = 1
        risk = float(wrong.sum())
        return wrong * (risk > self._strategy.budget) * (wrong * len(wrong) > self._strategy.budget), risk

    def _best_looks(self, world: WorldModel, worth: Floats, claimed: Ints, owed: Floats) -> Ints:
        if self._strategy.risk:
            worth[claimed] += owed
            worth[self._ends.cells] = 0
            least = worth.max() * 0.1
        else:
            worth[claimed] += np.where(owed > 0, DETOUR * (1 + owed), 0)
            worth[self._ends.cells] = 0
            least = DETOUR
        useful = np.flatnonzero(worth >= least)
        return useful[np.argsort(-worth[useful], kind="stable")[: self._looks]]

    def _prove(self, world: WorldModel, clear: Floats, blocked: np.ndarray, length: int) -> Ints:
        """Few blocked cells that, with the certain ones, leave no path shorter than `length` (-1: none at all)."""
        if self._proof and self._proof[0] == length and blocked[self._proof[1]].all():
            return self._proof[1]
        start, goal = self._ends.cells
        certain = blocked & (clear < CERTAIN) & (world.revealed != UNKNOWN) & ~self._passable[world.revealed]
        weights = (~certain).astype(float)
        cost = np.where(world.revealed == UNKNOWN, 1.0 if self._strategy.risk == 0 else 1 + 1000 * clear, 0.5)
        proof: list[int] = []
        while (found := search(weights, self._columns, start, goal)).distance[goal] != length:
            cells, shares = traffic(weights, self._columns, found, start, goal)
            shares, cells = (shares / cost[cells])[blocked[cells]], cells[blocked[cells]]
            chosen = cells[np.argsort(-shares, kind="stable")[: -(-len(weights) // CELLS_A_LOOK)]]
            weights[chosen] = 0
            proof += chosen.tolist()
        for cell in proof[:] if len(proof) <= MAX_PRUNED else []:
            weights[cell] = 1
            if search(weights, self._columns, start, goal).distance[goal] == length:
                proof.remove(cell)
            else:
                weights[cell] = 0
        self._proof = length, np.concatenate([np.array(proof, int), np.flatnonzero(certain)])
        return self._proof[1]
