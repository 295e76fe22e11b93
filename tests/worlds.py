"""Small helpers for playing generated and hand-made worlds."""

from functools import cache

import numpy as np

from pitwi import Agent, Scene, Task, grid_boxes
from pitwi.agent import plugins
from pitwi.envs.frozenlake.domain import GOAL, LETTERS, START, FrozenLake

lake_domain = cache(FrozenLake)


@cache
def instance(name, seed, episode, **settings):
    return plugins.build("benchmark", {"name": name, **settings}).instance(seed, episode)


def play(agent: Agent, episodes, seed=100, **settings):
    """Each episode's result, and why it failed (or None)."""
    played = []
    for episode in episodes if isinstance(episodes, range) else range(episodes):
        problem = instance(agent.domain.name, seed, episode, **settings)
        result = agent.solve(problem.scene)
        played.append(
            (result, result.reason if result.plan is None else problem.judge(result.plan, result.world.labels))
        )
    return played


def mean_reveals(played):
    return np.mean([result.reveals for result, _ in played])


def failures(played):
    return [why for _, why in played if why]


def lake_scene(rows, given=True):
    legend = lake_domain().legend
    picture = np.vstack([np.hstack([legend.labels[LETTERS.index(c)].examples[0] for c in row]) for row in rows])
    shape, letters = (len(rows), len(rows[0])), "".join(rows)
    boxes = grid_boxes(shape, (0, 0, *picture.shape[1::-1]))
    if not given:
        return Scene(picture, Task(legend, boxes, shape))
    start, goal = letters.index("S"), letters.index("G")
    return Scene(picture, Task(legend, boxes, shape, start, goal, {start: START, goal: GOAL}))
