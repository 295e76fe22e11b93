import pytest
from fakes import FakeServer, Looker

from pitwi import Agent
from pitwi.agent import plugins
from pitwi.agent.estimates import estimate


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "verified", "reader": "vlm", "batch": 16},
        {"method": "paper", "proposer": {"name": "vlm", "samples": 4}, "predictor": {"every": 2}},
        {"method": "direct"},
    ],
)
def test_an_estimate_costs_nothing_and_is_near_what_the_run_then_asks(settings):
    benchmark = plugins.build("benchmark", "cube")
    scenes = [benchmark.instance(100, episode).scene for episode in range(5)]
    looker = Looker(benchmark.domain().legend)
    with FakeServer(lambda request: looker(request) if "reader" in settings else "[]") as server:
        agent = Agent(benchmark.domain(), model=server.settings(), **settings)
        expected = estimate(agent, scenes[0], len(scenes))
        assert not server.requests
        for scene in scenes:
            agent.solve(scene)
    assert expected.calls == pytest.approx(len(server.requests), rel=0.3)
    assert expected.nominal_tokens > 50 * expected.calls
