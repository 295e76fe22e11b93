"""Programs written to the docs of a release run unchanged. Never edit them: mend the product."""

import runpy
import shutil
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest
from commands import load, pitwi

HERE = Path(__file__).parent
PROGRAMS = sorted(HERE.glob("*/*.py"))
DOCUMENTED = """
    Agent Domain Finding Instance Label Legend Parts PlanReport Scene Task Verdict WorldModel check_domain draw_result
    arrays.UNKNOWN conformance.DomainError domain.Benchmark envs.tilemap.framing.frame_grid
    patterns.period.PeriodLibrary patterns.shapes.Brief referee.Referee ruling.judge
""".split()  # noqa: SIM905


@pytest.fixture
def as_user(tmp_path, monkeypatch):
    """Work in an empty folder, with the release's example installed."""
    (tmp_path / "docs").mkdir()
    shutil.copy(HERE.parent.parent / "docs/lake.png", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(HERE / "e561ebc")
    monkeypatch.delitem(sys.modules, "pitwi_seats", raising=False)
    yield
    sys.modules.pop("pitwi_seats", None)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_program_runs(as_user, program, capsys):
    runpy.run_path(str(program), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.startswith(
        {"readme": "solved [", "pictures": "solved [", "pitwi_seats": "['book "}.get(program.stem, "")
    )


def test_the_example_runs_as_a_benchmark(as_user):
    assert pitwi("run", "domain._target_=pitwi_seats.Halls", "domain.party=3", "episodes=3", "out=seats") == 0
    assert load("seats")["planning_accuracy"] == 1


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_documented_name_is_where_it_was(name):
    assert resolve_name(f"pitwi.{name}") is not None
