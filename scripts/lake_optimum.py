"""Compare the agent's policy on slippery 16x16 lakes with the optimum, exactly, under step limits that it is not told.

The lakes are those of `pitwi run domain=play domain.size=16`. Both chances come from Gymnasium's own transition table.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pitwi.beliefs import Beliefs
from pitwi.envs.arenas.benchmark import Arena
from pitwi.envs.frozenlake.drawing import LETTERS
from pitwi.play.chances import DecisionProcess, Policy, StepLimit
from pitwi.protocols import Predictor, Strategy
from pitwi.rules import Cells, bind_revealed
from pitwi.task import Task
from pitwi.world import WorldModel

LAKES, SIDE, LIMITS = 100, 16, (100, 200, 400, 1000)
ARENA = Arena(size=SIDE)
DOMAIN = ARENA.domain()


def chances(lake: Any) -> list[tuple[float, float]]:
    """For each limit, the best chance and the policy's."""
    letters, cells = [letter.decode() for letter in lake.desc.flat], SIDE * SIDE
    world = WorldModel(Task(DOMAIN.legend, np.zeros((cells, 4), int), (SIDE, SIDE)))
    world.settle(dict(enumerate(map(LETTERS.index, letters))))
    rules = DOMAIN.rules(Cells(world.task))
    bind_revealed(rules, Beliefs(world, Predictor(), Strategy(np.random.default_rng(0))))
    process = DecisionProcess(rules, start := rules.start())
    policy = Policy(process, StepLimit().weights(None, process.horizon, 0))
    table = [(4 * s + a, after, p) for s in lake.P for a in range(4) for p, after, *_ in lake.P[s][a]]
    rows, columns, weights = zip(*table, strict=True)
    moves = csr_array((weights, (rows, columns)), shape=(4 * cells, cells))
    backward, goal = moves.T.tocsr(), letters.index("G")
    best, mass, found = np.eye(cells)[goal], np.eye(cells)[start], []
    for step in range(max(LIMITS)):
        best, taken = (moves @ best).reshape(cells, 4).max(1), np.zeros((cells, 4))
        for cell in np.flatnonzero(mass).tolist():
            action = rules.action_names.index(policy.action(cell, step)) if cell in process.numbers else 0
            taken[cell, action] = mass[cell]
        mass = backward @ taken.ravel()
        found += [(best[start], mass[goal])] if step + 1 in LIMITS else []
    return found


if __name__ == "__main__":
    means = np.mean([chances(ARENA.game(0, episode).env.unwrapped) for episode in range(LAKES)], axis=0)
    for limit, (optimum, ours) in zip(LIMITS, means, strict=True):
        print(f"{limit:>5} steps: optimum {optimum:.1%}, policy {ours:.1%}")
