import csv
import shutil
import subprocess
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


HOSTILE = r"[a] *b 50% & $x_1$ #2 {c} ~^ <|> -- `\"q\" \input{nothing}"


def test_latex_is_escaped_and_states_what_holds_for_every_row():
    rows = [{"no_inference": HOSTILE, "b": Figure(0.5, 0.01, ".0%")}, {"no_inference": "x\n\ny", "b": 2}]
    tex = Table("T", rows, about={"Reader": "a_b"}).latex()
    assert r"\caption{T. Reader: a\_b.}" in tex and r"50\% $\pm$ 1 \\" in tex
    assert r"{[}a{]} {*}b 50\% \& \$x\_1\$ \#2 \{c\}" in tex and r"\input" not in tex and "\n\n" not in tex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
@pytest.mark.parametrize("packages", ["", r"\usepackage{graphicx}"])
def test_latex_compiles(tmp_path, packages):
    tables = [Table(HOSTILE, [{HOSTILE: HOSTILE, "n": 1}] * count, HOSTILE, headings=["a"]) for count in (0, 1, 70)]
    body = "".join(table.latex() for table in tables)
    document = rf"\documentclass{{article}}{packages}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-600:]
