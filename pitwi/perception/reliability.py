"""How often a reader is wrong, and how, learned from the legend test and from disagreements."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pitwi.arrays import Floats

NEVER = 1e-9  # The error rate of a reader that has not been caught out. Not 0, so that two readings can be compared.


class Reliability:
    """Counts of checked readings, and the confusion matrix that follows from them."""

    def __init__(self, labels: int) -> None:
        self.confused = np.zeros((labels, labels))  # [true label, label read]
        self.checked = self.wrong = 0  # legend-test readings and repeated looks
        self.first_looks = self.first_wrong = 0

    def note(self, truth: int, read: int) -> None:
        """Count a reading whose true label is known by other means."""
        self.checked += 1
        if read != truth:
            self.wrong += 1
            self.confused[truth, read] += 1

    def learn(self, readings: Iterable[tuple[int, int, int]]) -> None:
        """Count an episode's readings, each as (variable, the label that won, the label read).

        First looks are counted apart: the suspect ones are the likeliest to get a second look, so their
        share of errors among the checked would overstate the rate.
        """
        seen: set[int] = set()
        for variable, settled, read in readings:
            if variable in seen:
                self.note(settled, read)
                continue
            seen.add(variable)
            self.first_looks += 1
            if read != settled:
                self.first_wrong += 1
                self.confused[settled, read] += 1

    @property
    def rate(self) -> float:
        """The estimated share of wrong readings: 0 until one is caught, then on the cautious side."""
        if not self.wrong and not self.first_wrong:
            return 0.0
        caught = self.first_wrong / max(self.first_looks, 1)
        return min(max((self.wrong + 1) / (self.checked + 2), caught), 0.3)

    def confusion(self, at_least: float = NEVER) -> Floats:
        """(labels, labels): the chance of each reading (column) for each true label (row)."""
        right = np.eye(len(self.confused))
        spread = (self.confused + 1) * (1 - right)
        rate = max(self.rate, at_least)
        return (1 - rate) * right + rate * spread / np.maximum(spread.sum(1, keepdims=True), 1)

    def dump(self) -> dict[str, Any]:
        return {**vars(self), "confused": self.confused.tolist()}

    def load(self, state: dict[str, Any]) -> None:
        vars(self).update(state, confused=np.array(state["confused"]))
