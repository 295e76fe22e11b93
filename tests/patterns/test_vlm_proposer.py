import json
from itertools import pairwise

import numpy as np
import pytest
from fakes import FakeServer, colour_legend, reply, script
from hypothesis import given
from hypothesis import strategies as st

from pitwi import Agent
from pitwi.agent import plugins
from pitwi.arrays import UNKNOWN
from pitwi.patterns.mixture.sampling import tile_minimaps, window_minimaps, window_starts
from pitwi.patterns.mixture.vlm_proposer import VlmProposer
from pitwi.patterns.shapes import Brief, Corner, Cross, Memory, Tile

LEGEND = colour_legend()
GOOD = {"cells": [["red", "Green"], ["blue", "white"]]}


def propose(answer, shape, buffer, fresh=1, count=3, **settings):
    with FakeServer(script(answer)) as server:
        model = server.client()
        brief = Brief(shape, LEGEND, buffer, fresh, [], count, np.random.default_rng(0), model)
        return VlmProposer(**settings).propose(brief), model.meter.total, server.requests


def seen(*shape):
    return [Memory(np.zeros(shape, int))]


@pytest.mark.parametrize(
    "broken",
    [{"cells": [["red"]]}, {"cells": [["red", "lava"], ["red", "red"]]}, {"cells": [["red", None]] * 2}, {}, 7],
)
def test_a_good_pattern_is_kept_and_a_broken_one_counted(broken):
    answer = f"I found two [I think].\n```json\n{json.dumps({'patterns': [GOOD, broken, GOOD]})}\n```"
    macros, cost, _ = propose(answer, Tile((2, 2), aliases={3: 0}), seen(4, 4))
    assert (macros, cost.bad_replies, cost.calls, cost.reveals) == ([(0, 1, 2, 0)], 1, 1, 0)


def test_a_good_pattern_is_found_within_broken_json():
    answer = '{"patterns": [' + json.dumps(GOOD) + ', {"cells": [[red, red]]}]}'
    assert propose(answer, Tile((2, 2)), seen(4, 4))[0] == [(0, 1, 2, 3)]


@pytest.mark.parametrize("answer", ["No idea.", reply(""), reply(json.dumps({"patterns": [GOOD]}), finish="length")])
def test_a_bad_reply_proposes_nothing(answer):
    macros, cost, _ = propose(answer, Tile((2, 2)), seen(4, 4))
    assert (macros, cost.bad_replies) == ([], 1)


def test_five_slots_that_are_half_revealed_are_shown_and_with_none_there_is_no_call():
    labels = np.full((4, 8), UNKNOWN)
    labels[:2, :7] = 0
    assert [minimap.tolist() for minimap in tile_minimaps(Memory(labels), (4, 4))] == [labels[:, :4].tolist()]
    assert propose("[]", Tile((4, 4)), [Memory(labels)] * 9)[2][0].text.count("? ? ? ?") == 5 * 2
    assert propose("[]", Tile((4, 4)), [Memory(labels[:, 4:])])[1].calls == 0


@given(st.integers(1, 200))
def test_windows_cover_the_box_with_the_least_overlap(length):
    starts = window_starts(length, 15, 3)
    steps = [after - before for before, after in pairwise(starts)] or [12]
    assert starts[0] == 0 and starts[-1] == max(length - 15, 0)
    assert max(steps) <= 12 and max(steps) - min(steps) <= 1 and (len(starts) - 2) * 12 + 15 < max(length, 4)


def test_crosses_come_from_windows_of_the_revealed_box():
    labels = np.full((64, 64), UNKNOWN)
    labels[10:37, 20:30] = 1
    assert [window.shape for window in window_minimaps(Memory(labels), 15, 3)] == [(15, 10)] * 2
    cross = {"cells": [[None, "red", None], ["green", "blue", "white"], [None, "red", None]]}
    assert propose(json.dumps({"patterns": [cross]}), Cross(), [Memory(labels)])[0] == [(0, 1, 2, 3, 0)]


def test_corners_come_from_unreflected_cubes_with_failures_first():
    corners = Corner(np.arange(6).reshape(2, 3))
    old, good, failed = ([[3] * 6], [[2] * 6], [[0, 1, 2, 1, 2, 0]])
    buffer = [Memory(np.array(old), False), Memory(np.array(good)), Memory(np.array(failed), False)]
    answer = json.dumps({"patterns": [{"cells": ["red", "green", "blue"]}, {"cells": [["green", "blue", "red"]]}]})
    macros, _, (request,) = propose(answer, corners, buffer, fresh=2, samples=1)
    assert [corners.canonical(macro) for macro in macros] == [(0, 1, 2)]
    assert "red green blue (2 times)" in request.text and "[[0, 1, 2], [3, 4, 5]]" in request.text
    assert "blue blue" not in request.text and "white white" not in request.text


def test_a_proposal_enters_the_library_and_has_its_own_cost_line():
    benchmark = plugins.build("benchmark", "frozenlake")
    tile = [["ice"] * 4, ["ice", "hole", "hole", "ice"], ["ice", "hole", "hole", "ice"], ["ice"] * 4]
    with FakeServer(script(json.dumps({"patterns": [{"cells": tile}]}))) as server:
        agent = Agent(benchmark.domain(), method="paper", proposer="vlm", model=server.settings())
        costs = [agent.solve(benchmark.instance(100, episode).scene).costs for episode in range(6)]
    assert [cost.proposal.paid_calls for cost in costs] == [0, 0, 0, 0, 0, 1]
    assert tile in [pattern["cells"] for pattern in agent.library.dump()["patterns"]]
    assert "{samples}" in agent.model.prompts["proposer"]
