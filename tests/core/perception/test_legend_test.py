from dataclasses import replace

import numpy as np
import pytest
from fakes import FakeServer, Looker, colour_legend, make_reveal_operator, reply, script

from pitwi.errors import PitwiError
from pitwi.perception.legend_test import LegendTestSettings, run_legend_test
from pitwi.perception.readers.legend import LegendReader
from pitwi.perception.reliability import Reliability

LEGEND = colour_legend()


def run(operator, batch=1, legend=LEGEND, binding=True, seed=0, **settings):
    reliability = Reliability(len(legend))
    rng = np.random.default_rng(seed)
    found = run_legend_test(
        operator, legend, LegendTestSettings(**settings), reliability, rng, batch=batch, binding=binding
    )
    return found, reliability.rate


class OwnEyes:
    """Knows the colours, but errs where `errs(crop)`; with `weighs`, it answers in log-likelihoods."""

    def __init__(self, errs=lambda crop: False, weighs=False):
        self.errs, self.weighs = errs, weighs

    def read(self, crops, legend, model):
        sprites = [label.examples[0].tobytes() for label in legend.labels]
        labels = [(sprites.index(crop.pixels.tobytes()) + self.errs(crop)) % len(legend) for crop in crops]
        return [np.eye(len(legend))[label] * 9 for label in labels] if self.weighs else labels


@pytest.mark.parametrize(("largest", "chosen"), [(64, 16), (5, 4), (1, 1)])
def test_the_largest_batch_without_error_is_used(largest, chosen):
    with FakeServer(Looker(LEGEND, largest_sheet=largest)) as server:
        found, rate = run(make_reveal_operator(server.settings()), batch=16, readings=32)
    assert (found.batch, found.errors, rate) == (chosen, 0, 0)
    assert found.rejected == tuple(size for size in (16, 8, 4, 2) if size > chosen)


@pytest.mark.parametrize(
    ("answer", "cause"), [("red", "green as red"), ("a cat", "no single answer in 'a cat'"), (reply(""), "empty")]
)
def test_a_model_that_cannot_read_singly_stops_early_with_the_cause(answer, cause):
    with FakeServer(script(answer)) as server, pytest.raises(PitwiError, match=f"failed the legend test.*{cause}"):
        run(make_reveal_operator(server.settings()), batch=16)
    assert len(server.requests) < 60


def test_one_label_that_is_always_misread_is_enough_to_stop():
    blue = LEGEND.labels[2].examples[0]
    with pytest.raises(PitwiError, match="blue as white"):
        run(make_reveal_operator({}, reader=OwnEyes(lambda crop: crop.pixels is blue)))


def test_under_the_papers_methods_it_only_reports_and_shows_each_sprite_once():
    with FakeServer(script("red")) as server:
        found, rate = run(make_reveal_operator(server.settings()), binding=False)
    assert (found.readings, found.errors, found.views[0], rate, len(server.requests)) == (4, 3, 0, 0, 4)


def test_a_stray_bad_reply_does_not_cost_the_batch():
    with FakeServer(script(*[Looker(LEGEND)] * 6, reply(""), Looker(LEGEND))) as server:
        assert run(make_reveal_operator(server.settings()), batch=16)[0].batch == 16


@pytest.mark.parametrize("misread", [0.03, 0.1, 0.2])
def test_a_steady_error_rate_is_learned_and_keeps_the_batch(misread):
    found = [
        run(make_reveal_operator({}, reader=LegendReader(), misread=misread), 16, seed=seed) for seed in range(100, 130)
    ]
    assert sum(test.batch == 16 for test, _ in found) >= 29
    assert np.mean([rate for _, rate in found]) == pytest.approx(misread, rel=0.25)


def test_views_that_were_misread_go_last():
    red = LEGEND.labels[0].examples[0]
    found, rate = run(
        make_reveal_operator({}, reader=OwnEyes(lambda crop: crop.pixels is red and crop.view in (0, 2))), 16
    )
    assert (found.batch, found.views[:4]) == (16, (1, 3, 4, 5)) and rate > 0


def test_likelihoods_are_judged_by_their_best_label():
    assert run(make_reveal_operator({}, reader=OwnEyes(weighs=True)), 8)[0].batch == 8
    assert 0.03 < run(make_reveal_operator({}, reader=OwnEyes(weighs=True), misread=0.1))[1] < 0.2
    with pytest.raises(PitwiError, match="legend test"):
        run(make_reveal_operator({}, reader=OwnEyes(lambda crop: True, weighs=True)))


def test_with_descriptions_alone_nothing_is_taken_on_trust():
    described = replace(LEGEND, labels=tuple(replace(label, examples=()) for label in LEGEND.labels))
    found, rate = run(make_reveal_operator({}, reader=OwnEyes()), 16, described)
    assert (found.readings, found.batch) == (0, 1) and rate > 0
    found, rate = run(make_reveal_operator({}, reader=OwnEyes()), 16, described, readings=0)
    assert (found.batch, rate) == (16, 0)


def test_with_the_cache_every_reading_is_a_call_of_its_own_and_is_paid_for_once(tmp_path):
    with FakeServer(Looker(LEGEND, misread=0.05)) as server:
        first, second = (make_reveal_operator(server.settings(cache=tmp_path)) for _ in range(2))
        found, rate = run(first, readings=80)
        server.behaviour = Looker(LEGEND)
        assert run(second, readings=80) == (found, rate) and rate > 0
    assert first.model.meter.total.paid_calls == 80 and second.model.meter.total.paid_calls <= 8


def test_a_deterministic_reader_is_shown_each_sprite_once_in_each_view():
    reader = OwnEyes()
    reader.deterministic = True
    found, _ = run(make_reveal_operator({}, reader=reader), batch=16)
    assert (found.readings, found.batch) == (4 * 6, 16)
