"""Before the first episode, test the reader on the legend's labelled sprites."""

from itertools import count, islice

import numpy as np
from pydantic import Field

from pitwi.protocols import Crop
from pitwi.reliability import Reliability
from pitwi.reveal import Eye
from pitwi.settings import Settings
from pitwi.task import Legend


class LegendTestSettings(Settings):
    readings: int = Field(160, ge=0)
    """160 readings miss an error rate of 3% less than once in a hundred runs."""


class LegendTest(Settings):
    """What the test found, and so how the agent reads."""

    readings: int
    errors: int
    batch: int
    views: tuple[int, ...]
    """The views that were read without error come first."""


def run_legend_test(
    eye: Eye,
    legend: Legend,
    settings: LegendTestSettings,
    reliability: Reliability,
    rng: np.random.Generator,
    *,
    batch: int,
    binding: bool,
) -> LegendTest:
    """Test the reader and count its errors into `reliability`. Unless `binding`, the test only reports."""
    sprites = [(label, sprite) for label, entry in enumerate(legend.labels) for sprite in entry.examples]
    trials = ((label, Crop(sprite, view)) for view in count() for label, sprite in sprites)
    chosen = list(islice(trials, settings.readings if sprites else 0))
    eye.batch = batch
    answers = eye.read([crop for _, crop in chosen], legend, rng)
    bad = []
    for (label, crop), answer in zip(chosen, answers, strict=True):
        if isinstance(answer, int) and binding:
            reliability.note(label, answer)
            if answer != label:
                bad.append(crop.view)
    views = sorted(range(8), key=bad.count)
    return LegendTest(readings=len(chosen), errors=len(bad), batch=batch, views=tuple(views))
