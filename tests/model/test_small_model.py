"""What a real model does. Each test prints the outcome that docs/results-models.md gives."""

import numpy as np
import pytest

from pitwi import Agent, PitwiError
from pitwi.agent import plugins

pytestmark = pytest.mark.model
SEED, EPISODES = 0, 3


def play(name, episodes, **settings):
    benchmark = plugins.build("benchmark", name)
    agent = Agent(benchmark.domain(), **settings)
    played = []
    for episode in range(episodes):
        instance = benchmark.instance(SEED, episode)
        result = agent.solve(instance.scene)
        fault = result.reason if result.plan is None else instance.judge(result.plan, result.world.labels)
        misreads = sum(reading.label != instance.labels[reading.variable] for reading in result.world.readings)
        print(f"\n{name} {episode}: {fault or 'right'}; {misreads} misreads; {result.costs.perception}")
        played.append((result, fault))
    return agent, played


@pytest.mark.parametrize(("name", "batch"), [("cube", 4), ("frozenlake", 1)])
def test_it_solves_episodes_by_reveals(name, batch, model, tmp_path):
    settings = {"model": model | {"cache": tmp_path}, "legend_test": {"readings": 36}}  # Each call takes seconds.
    agent, played = play(name, EPISODES, reader="vlm", batch=batch, **settings)
    print(f"legend test: {agent.legend_test}; {played[0][0].costs.legend_test}")
    assert [fault for _, fault in played] == [None] * EPISODES
    assert agent.model.meter.total.billed_tokens > 0


@pytest.mark.parametrize("name", ["cube", "frozenlake"])
def test_it_cannot_transcribe_the_same_pictures_whole(name, model):
    agent, played = play(name, EPISODES, method="direct", model=model)
    assert all(fault for _, fault in played)
    assert agent.model.meter.total.paid_calls == EPISODES


def test_a_real_proposal_is_checked_and_the_run_goes_on(model):
    settings = model | {"max_completion_tokens": 128}
    agent, played = play("cube", 11, method="paper", proposer="vlm", model=settings)
    cost = played[-1][0].costs.proposal
    print(f"proposal: {cost}; kept {agent.library.macros}; {agent.model.last_bad_reply}")
    assert cost.paid_calls == 1 and cost.billed_tokens > 0
    assert all(np.shape(macro) == (3,) for macro in agent.library.macros)
    assert played[-1][1] is None


def test_crafter_fails_the_legend_test(model):
    agent = Agent("crafter", reader="vlm", model=model)
    with pytest.raises(PitwiError, match="failed the legend test") as caught:
        agent.test_reader()
    print(f"\n{caught.value}; {agent.model.meter.total}")
    assert agent.model.meter.total.paid_calls < 100
