"""A failed episode names the step that broke and the wrong label behind it."""

import numpy as np
import pytest

from pitwi import Agent, WorldModel
from pitwi.agent import plugins
from pitwi.envs.crafter.game import RealGame
from pitwi.envs.frozenlake.domain import LETTERS, FrozenLake
from pitwi.experiments.run.blame import blame
from pitwi.task import Task, grid_boxes
from pitwi.world import Reading

LAKE = FrozenLake()


class Outcome:
    def __init__(self, task, believed, plan, status="solved"):
        self.world, self.plan, self.status = WorldModel(task), plan, status
        self.world.add_readings(Reading(*pair) for pair in enumerate(np.asarray(believed).tolist()))


def on_lake(truth, believed, plan, status="solved"):
    truth, believed = ([LETTERS.index(letter) for letter in rows.replace("/", "")] for rows in (truth, believed))
    task = Task(LAKE.legend, grid_boxes((3, 4), (0, 0, 4, 3)), (3, 4))
    found = blame(LAKE, np.array(truth), Outcome(task, believed, plan and plan.split(), status))
    return found and (found.get("step"), found.get("variable"))


@pytest.mark.parametrize(
    ("truth", "believed", "plan", "blamed"),
    [
        ("SFHG/FFFF/FFFF", "SFFG/HFFF/FFFF", "right right right", (2, 2)),
        ("SFFG/FFFF/FFFF", "SFHG/FFFF/HFFF", "right down right right up", (2, 2)),  # too long
        ("SFFG/FHHH/FFFF", "SFHG/FHHH/FFFH", None, (None, 2)),
        ("SFFF/FFFF/FFFG", "SFFG/FFFF/FFFF", "right right right", (None, 3)),  # a false goal
        ("SFHG/FFFF/FFFF", "SHFG/FFFF/FFFF", "right right right", (2, 2)),  # The agent overruled the first misread.
        ("SFHG/FFFF/FFFF", "SFHG/FFFF/FFFF", "right right right", (2, None)),  # It overruled a right reading.
    ],
)
def test_lakes(truth, believed, plan, blamed):
    assert on_lake(truth, believed, plan) == blamed


def test_a_goal_that_was_not_found():
    assert on_lake("SFFG/FFFF/FFFF", "SFFF/FHFF/FFFF", None, "unreadable") == (None, 3)


def test_crafters_broken_step_is_where_the_real_game_departs():
    benchmark = plugins.build("benchmark", {"name": "crafter", "size": 48})
    instance = benchmark.instance(0, 0)
    agent = Agent(benchmark.domain(), method="no_inference", reader={"name": "legend", "misread": 0.05})
    result = agent.solve(instance.scene)
    assert instance.judge(result.plan, result.world.labels)
    found = blame(agent.domain, instance.labels, result)
    names, start = agent.domain.legend.names, tuple(instance.record["start"])
    truth = np.array([[names.index(name) for name in row] for row in instance.record["truth"]])
    believed = np.where(np.isin(result.world.labels, (-1, names.index("player"))), truth.ravel(), result.world.labels)
    games = [RealGame(grid.reshape(truth.shape), start) for grid in (truth, believed)]
    for number, action in enumerate(result.plan[: found["step"]], 1):
        for game in games:
            game.step(action)
        assert (games[0].position == games[1].position) or number == found["step"]
    assert (games[0].position, games[0].inventory) != (games[1].position, games[1].inventory)
    assert found["believed"] != found["true"] == names[truth.flat[found["variable"]]]
    assert result.world.task.name(found["variable"]) in found["words"]


def test_minigrids_silent_bump_into_a_wall():
    pytest.importorskip("minigrid")
    benchmark = plugins.build("benchmark", {"name": "minigrid", "env": "Empty-5x5"})
    instance, domain = benchmark.instance(0, 0), benchmark.domain()
    result = Agent(domain, method="no_inference").solve(instance.scene)
    truth = instance.labels.copy()
    truth[cell := domain.trace(result.world, result.plan)[2]] = domain.legend.names.index("wall")
    found = blame(domain, truth, result)
    assert (found["step"], found["variable"], found["believed"], found["true"]) == (2, cell, "floor", "wall")
