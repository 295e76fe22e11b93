"""Our planner for shortest paths: the likeliest one, and the few blocks that prove it shortest."""

from functools import partial

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints, binary_entropy
from pitwi.beliefs import CELLS_PER_LOOK, Beliefs
from pitwi.planners.paths.ends import Ends, blocked_end, find_ends
from pitwi.planners.paths.grid import NO_PATH, Terrain, actions, nearest, path_to, traffic
from pitwi.protocols import Claim, ClaimRisk, Strategy
from pitwi.task import Task
from pitwi.verifier import Proposal

BLOCKED = 0.02  # A cell less likely than this to be passable is planned around, unless no look can tell more.
CERTAIN = 1e-7  # A block with less doubt than this needs no further proof.
UNREAD_WEIGHT = 0.9  # Where the whole path must be read, this favours the one with least left to read.
OVERRULED_WEIGHT = 0.1  # There it also favours a path that the reader agrees with.
DOUBT_COST = 1000  # In a proof, an imputed block with a doubt of 0.001 costs as much as two sure ones.
RISKY_PATH = 0.5  # Above this risk another path is likely to win, so looks go where many of them pass.
MAX_PRUNED = 32  # Each cell of a proof takes a search to prune, so longer proofs stay as they are.


class InformedPath:
    """Proposes the likeliest of the shortest paths that avoid all nearly certain blocks.

    Its claim is that its cells are passable. Its proof is that the blocks which rule out every shorter path are not.
    """

    optimal = True

    def __init__(self, task: Task, terrain: Terrain, strategy: Strategy) -> None:
        self._terrain, self._columns = terrain, task.shape[1]
        self._cells = np.arange(len(task))
        self._ties = strategy.tie_breaks(len(task))
        self._prior = np.ones(len(task.legend))
        self._prior[[label for label in (terrain.start, terrain.goal) if label is not None]] = 1 / len(task)
        self._proofs: dict[tuple[int, ...], Ints] = {}
        self._round: tuple[Beliefs, Floats, Floats] | None = None

    def propose(self, beliefs: Beliefs, state: int | None = None) -> Proposal:
        start, goals = find_ends(beliefs, self._terrain)
        if refusal := blocked_end(beliefs, self._terrain):
            return refusal
        clear, weights = self._weigh(beliefs, [start, *goals])
        ends = Ends(start if state is None else state, goals)
        found, goal = nearest(weights, self._columns, *ends)
        path = path_to(found, goal)

        def rank(examined: ClaimRisk, gain: Floats) -> Floats:
            """While the path is a long shot, what many of the shortest paths cross matters whichever wins."""
            if path is not None and examined.risk > RISKY_PATH:
                cells, shares = traffic(weights, self._columns, found, ends.start, goal)
                spread, stakes = binary_entropy(clear), np.zeros(len(clear))
                stakes[cells] = shares * spread[cells]
                imputing = beliefs.strategy.risk
                gain += beliefs.predictor.propagate_relevance(beliefs.world, stakes) * spread if imputing else stakes
            gain[[start, *goals]] = 0
            return gain

        return Proposal(
            None if path is None else partial(actions, path, beliefs.task),
            self._claim(self._cells[:0] if path is None else path[1:-1], passable=True),
            NO_PATH,
            lambda: self._claim(self._prove(beliefs, ends, clear, weights == 0, int(found.distance[goal])), False),
            rank,
            prior=self._prior,
            ends=(start, goal),
        )

    def _weigh(self, beliefs: Beliefs, ends: list[int]) -> tuple[Floats, Floats]:
        """(cells,) twice: the chance that each is passable, and its weight in the search. Once for each round."""
        if self._round is None or self._round[0] is not beliefs:
            self._round = None  # frees two floats a cell before more are made
            clear = beliefs.probabilities(self._cells) @ self._terrain.passable
            clear[ends] = 1
            world, open_ = beliefs.world, beliefs.informative(self._cells) | (beliefs.world.revealed == UNKNOWN)
            weights = np.where(clear < np.where(open_, BLOCKED, 0.5), 0.0, clear * self._ties)
            if not beliefs.strategy.risk:
                weights[world.revealed == UNKNOWN] *= UNREAD_WEIGHT
                weights[world.revealed != world.read] *= OVERRULED_WEIGHT
            self._round = beliefs, clear, weights
        return self._round[1:]

    def _claim(self, cells: Ints, passable: bool) -> Claim:
        return Claim(cells, (self._terrain.passable == passable)[None].repeat(len(cells), 0))

    def _prove(self, beliefs: Beliefs, ends: Ends, clear: Floats, blocked: Bools, length: int) -> Ints:
        """Few blocked cells that, with the certain ones, leave no path shorter than `length` (-1: none at all)."""
        key, world = (length, ends.start, *ends.goals), beliefs.world
        if key in self._proofs and blocked[self._proofs[key]].all():
            return self._proofs[key]
        read = world.revealed != UNKNOWN
        certain = blocked & (clear < CERTAIN) & read & ~self._terrain.passable[world.revealed]
        weights = (~certain).astype(float)
        cost = np.where(read, 0.5, 1 + DOUBT_COST * clear if beliefs.strategy.risk else 1.0)
        proof: list[Ints] = []
        while (shortest := nearest(weights, self._columns, *ends))[0].distance[shortest[1]] != length:
            cells, shares = traffic(weights, self._columns, shortest[0], ends.start, shortest[1])
            shares, cells = (shares / cost[cells])[blocked[cells]], cells[blocked[cells]]
            for cell in beliefs.distinct(cells[np.argsort(-shares, kind="stable")])[: -(-len(cost) // CELLS_PER_LOOK)]:
                alike = np.union1d(world.members(cell), cell)  # They cost no further look.
                proof.append(alike[blocked[alike]])
                weights[proof[-1]] = 0
        for cells in proof if len(proof) <= MAX_PRUNED else []:
            weights[cells] = 1
            found, goal = nearest(weights, self._columns, *ends)
            weights[cells] = found.distance[goal] == length
        self._proofs = dict(list(self._proofs.items())[-1:]) | {key: np.flatnonzero(weights == 0)}  # A check needs two.
        return self._proofs[key]
