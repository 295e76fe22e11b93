"""About what a run will ask of a model, worked out before anything is paid for."""

from functools import reduce

from pitwi.agent.agent import Agent
from pitwi.task import Scene
from pitwi.vlm.costs import Cost


def estimate(agent: Agent, scene: Scene, episodes: int = 1) -> Cost:
    """The calls and nominal tokens, before any cache, of `episodes` episodes like this one and of the legend test.

    An offline twin of the agent plays the scene, so this is the cost of a flawless reader that has learned
    nothing yet. Learning lowers it, and misreads raise it. For `native_twi` it counts the first turn alone.
    """
    costs = []
    if agent.transcriber:
        return _times(agent.transcriber.estimate(scene), episodes)
    if agent.operator.traits.uses_model:
        twin = Agent(agent.domain, **dict(agent.settings) | {"reader": "legend", "proposer": "miner", "model": {}})
        played = twin.solve(scene).costs
        costs += [played.legend_test, _times(played.perception, episodes)]
    learning = agent.learning
    if learning.kind == "mixture" and learning.learn and hasattr(learning.proposer, "estimate"):
        costs.append(learning.proposer.estimate(agent.library, episodes))
    return reduce(Cost.plus, costs, Cost())


def _times(cost: Cost, count: int) -> Cost:
    return Cost._make(value * count for value in cost)
