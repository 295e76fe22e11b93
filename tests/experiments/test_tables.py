import csv
from pathlib import Path

import pytest

from pitwi.experiments.harness.folder import Run
from pitwi.experiments.harness.tables import Figure, Table, mean
from pitwi.experiments.run.comparison import saving


def test_the_interval_is_students():
    assert mean([1, 2, 3]).margin == pytest.approx(4.3027 / 3**0.5, abs=1e-4)
    assert (str(mean([0.5], ".1%")), str(mean([2, 2])), mean([1, None])) == ("50.0%", "2.0", None)


def test_savings_are_paired_by_seed():
    def runs(*pairs):
        return [Run(Path(), "run", {"seed": s}, {"complete": True, "reveals_per_episode": n}) for s, n in pairs]

    saved = saving(runs((0, 4), (0, 6), (1, 500), (2, 1)), runs((0, 10), (1, 1000)))
    assert (saved.value, saved.margin) == (0.5, 0)


def test_text_stays_text(capsys):
    table = Table(
        "T", [{"a": "=1+1", "b": Figure(-2.5, 0.5)}, {"a": "<b>x|y</b>\n[red]\x1b[2J no_inference", "b": None}]
    )
    assert list(csv.reader(table.csv().splitlines()))[:2] == [["a", "b", "b (95% margin)"], ["'=1+1", "-2.5", "0.5"]]
    assert r"| \<b\>x\|y\</b\> \[red\] \[2J no_inference | - |" in table.markdown()
    table.show()
    assert "[red] [2J" in capsys.readouterr().out
