import numpy as np
from screenshots import draw, is_best, sprites, write_domain

from pitwi import Agent
from pitwi.perception.appearance.lookalikes import find_lookalikes

ROWS = ["S...a..G", "....b...", "........", "........", "........", "........"]


class KeenReader:
    """Sees a mark that is within the picture's noise, and calls it a wall, or cannot name it."""

    def __init__(self, marked):
        self.marked, self.views = marked, range(6)

    def read(self, crops, legend, model):
        return [self.name(crop.pixels.astype(float), legend) for crop in crops]

    def name(self, pixels, legend):
        label = int(np.argmin([np.abs(pixels - label.examples[0]).mean() for label in legend.labels]))
        darker = (legend.labels[0].examples[0] - pixels)[8:11, 8:11].mean() > 4
        return self.marked if label == 0 and darker else label


def solve(folder, marked):
    drawn = sprites("marks", 24)
    for letter in "ab":
        drawn[letter] = drawn["."].copy()
        drawn[letter][8:11, 8:11] -= 7
    pixels = np.asarray(draw(ROWS, drawn)) + np.random.default_rng(0).normal(0, 4, (144, 192, 3))
    result = Agent(write_domain(folder, drawn), reader=KeenReader(marked)).solve(pixels.clip(0, 255), grid=(6, 8))
    groups = find_lookalikes(result.scene.image, result.scene.task.boxes).groups
    assert groups[3] == groups[4] == groups[12]
    return result


def test_a_mark_within_the_noise_is_found_by_reading_the_least_typical_cell(tmp_path):
    result = solve(tmp_path, marked=1)
    assert result.status == "solved"
    assert is_best(ROWS, result.plan, walls="ab")
    assert result.reveals < 24


def test_an_unreadable_member_does_not_keep_its_groups_label(tmp_path):
    result = solve(tmp_path, marked=None)
    assert result.status != "solved" or is_best(ROWS, result.plan, walls="ab")
