"""LazySP, as the paper uses it (appendix B.1)."""

from functools import partial

import numpy as np

from pitwi.arrays import UNKNOWN, Ints
from pitwi.beliefs import Beliefs
from pitwi.planners.paths.ends import blocked_end, find_ends
from pitwi.planners.paths.grid import NO_PATH, Terrain, actions, nearest, path_to
from pitwi.protocols import Claim
from pitwi.verifier import Proposal


class LazySP:
    """Plans as if unknown cells were passable. The verifier then reveals the first of them."""

    optimal = True

    def __init__(self, terrain: Terrain) -> None:
        self._terrain = terrain
        self._open = np.append(terrain.passable, True).astype(float)
        self._weights = np.zeros(0)
        self._ends: object = None
        self._path: Ints | None = None

    def propose(self, beliefs: Beliefs, state: None = None) -> Proposal:
        task, world, passable = beliefs.task, beliefs.world, self._terrain.passable
        start, goals = ends = find_ends(beliefs, self._terrain)
        if refusal := blocked_end(beliefs, self._terrain):
            return refusal
        weights = self._open[world.labels]
        weights[[start, *goals]] = 1
        # The path stays shortest until one of its cells is blocked, an imputed block falls, or a goal turns up.
        if self._path is None or ends != self._ends or not weights[self._path].all() or (weights > self._weights).any():
            self._path = path_to(*nearest(weights, task.shape[1], start, goals))
        self._weights, self._ends = weights, ends
        if self._path is None:
            imputed = ((weights == 0) & (world.revealed == UNKNOWN)).any()
            reason = NO_PATH + (", with imputed cells counted" if imputed else "")
            return Proposal(None, Claim.exactly([], [], task), reason, ends=(start, goals[0]))
        inner = self._path[1:-1]
        claim = Claim(inner, passable[None].repeat(len(inner), 0))
        return Proposal(partial(actions, self._path, task), claim, ends=(start, int(self._path[-1])))
