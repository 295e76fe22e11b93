"""The reveal operator with the vlm reader: views, sheets and prices."""

from dataclasses import replace

import numpy as np
import pytest
from fakes import FakeServer, Looker, colour_legend, make_reveal_operator, read_crops

from pitwi import Agent
from pitwi.agent import plugins
from pitwi.errors import PitwiError
from pitwi.perception.answers import Guess
from pitwi.perception.readers.vlm import VlmReader
from pitwi.perception.reveal import price
from pitwi.protocols import Crop

LEGEND = colour_legend()
RED, GREEN, BLUE = (label.examples[0] for label in LEGEND.labels[:3])
RNG = np.random.default_rng(0)


def read(operator, *pixels, view=0, legend=LEGEND):
    return read_crops(operator, [Crop(crop, view) for crop in pixels], legend, RNG)


@pytest.mark.parametrize("batch", [1, 5, 16, 64])
def test_crops_and_sheets_are_read_from_their_pixels_in_every_view(batch):
    truth = RNG.integers(0, len(LEGEND), 70 if batch > 1 else 12).tolist()
    crops = [Crop(LEGEND.labels[label].examples[0], at % 6) for at, label in enumerate(truth)]
    with FakeServer(Looker(LEGEND)) as server:
        operator = make_reveal_operator(server.settings(), batch)
        assert read_crops(operator, crops, LEGEND, RNG) == truth
    spent = operator.model.meter.total
    assert (spent.reveals, spent.calls, spent.paid_calls) == (len(truth), -(-len(truth) // batch), len(server.requests))


@pytest.mark.parametrize("count", [1, 2])
def test_every_view_is_another_picture(count):
    reader = VlmReader()
    shown = {reader.content([Crop(RED, view)] * count, LEGEND)[0].tobytes() for view in range(len(reader.views))}
    assert len(shown) == len(reader.views)
    with pytest.raises(PitwiError, match="margin of its own"):
        VlmReader.parse({"views": [[1, 0], [2, 0]]})


def test_prompts_sizes_and_examples_can_be_set():
    picture, question = VlmReader(prompt="Pick {names} as {json}", size=512).content([Crop(RED)], LEGEND)
    assert picture.shape == (512, 512, 3) and question == "Pick red, green, blue, white as {json}"
    assert "- red: a red square" in VlmReader().content([Crop(RED)], LEGEND)[-1]
    wordless = replace(LEGEND, labels=tuple(replace(label, description="") for label in LEGEND.labels))
    assert "2 is green" in VlmReader().content([Crop(RED)], wordless)[0]
    assert len(VlmReader(examples=False).content([Crop(RED)], wordless)) == 2


def test_one_crop_costs_what_the_paper_paid_and_a_sheet_adds_its_patches():
    assert (price(1, 98).nominal_input, price(1, 98).nominal_output) == (98, 5)
    height, width, _ = VlmReader().content([Crop(RED)] * 16, LEGEND)[0].shape
    assert price(16, 98).nominal_input == 98 + 30 + np.ceil(1.2 * (height // 32) * (width // 32))
    assert price(16, 98).nominal_output == 80


def test_a_deterministic_reader_gets_all_crops_at_once_and_no_crop_twice(tmp_path):
    class Local:
        deterministic, views = True, ("plain", "mirrored")

        def __init__(self):
            self.calls = []

        def identity(self, legend):
            return ["local"]

        def read(self, crops, legend, model):
            self.calls.append(len(crops))
            return [Guess(int(crop.pixels[0, 0].argmax()), 0.75) for crop in crops]

    reader = Local()
    for _ in range(2):
        operator = make_reveal_operator({"cache": tmp_path}, reader=reader)
        assert read(operator, RED, BLUE, RED, GREEN) == [Guess(label, 0.75) for label in (0, 2, 0, 1)]
    assert (reader.calls, operator.model.meter.total.calls, len(operator.views)) == ([3], 4, 2)


@pytest.mark.parametrize(
    ("domain", "method", "batch"),
    [("frozenlake", "paper", 1), ("cube", "frugal", 16), ({"name": "crafter", "size": 24}, "verified", 16)],
)
def test_a_perfect_model_reveals_as_the_offline_reader_does_with_or_without_the_cache(domain, method, batch, tmp_path):
    benchmark = plugins.build("benchmark", domain)
    instances = [benchmark.instance(100, episode) for episode in range(2)]

    def play(**settings):
        agent = Agent(benchmark.domain(), method=method, batch=batch, **settings)
        results = [agent.solve(instance.scene) for instance in instances]
        assert all(i.judge(r.plan, r.world.labels) is None for i, r in zip(instances, results, strict=True))
        return [(r.plan, r.costs.perception[:2], r.costs.legend_test[:2]) for r in results], agent.model.meter.total

    with FakeServer(Looker(benchmark.domain().legend)) as server:
        offline, _ = play()
        uncached, full = play(reader="vlm", model=server.settings())
        cached, less = play(reader="vlm", model=server.settings(cache=tmp_path))
    assert offline == uncached == cached
    assert less.paid_calls < full.paid_calls == full.calls
