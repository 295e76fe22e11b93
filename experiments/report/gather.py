"""Read run folders for a report. They are data only: nothing that they name is imported or run."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pitwi.errors import PitwiError
from pitwi.experiments.harness.folder import RECORD, Row, Run
from pitwi.experiments.harness.groups import group_runs
from pitwi.experiments.report.charts import Series
from pitwi.experiments.run import scoring
from pitwi.experiments.run.comparison import figure, variant
from pitwi.vlm.costs import Cost

BRIEF = ("episode", "success", "reason", "risk", "reveals")


class Played(NamedTuple):
    """A run with the brief part of each of its episodes."""

    run: Run
    rows: list[Row]


@dataclass(frozen=True)
class Method:
    """The runs that differ in nothing but seed and trial."""

    domain: str
    label: str
    played: Sequence[Played]

    @property
    def title(self) -> str:
        return f"{self.domain}: {self.label}"

    def series(self) -> Series:
        runs = [run for run, _ in self.played]
        tokens, accuracy = figure(runs, "nominal_tokens_per_episode.total"), figure(runs, "planning_accuracy")
        if tokens is None or accuracy is None:
            raise ValueError("a summary lacks its figures")
        return Series(self.label, [[row["reveals"] for row in rows] for _, rows in self.played], tokens, accuracy)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame this path for data of the wrong shape."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise PitwiError(f"{path} is damaged, or is not from this version of pitwi: {error!r:.120}") from None


def find_runs(folder: Path) -> list[Run]:
    if not folder.is_dir():
        raise PitwiError(f"{folder} is not a folder")
    runs = []
    for here, folders, files in os.walk(folder):
        folders[:] = [] if RECORD in files else sorted(name for name in folders if not name.startswith("."))
        runs += [Run.open(Path(here))] if RECORD in files else []
    if not runs:
        raise PitwiError(f"{folder} holds no run: give the `out` of `pitwi run` or `pitwi cosplan`")
    return runs


def read_episodes(run: Run) -> Played:
    """A run of ours that was killed has no summary, so it gets one of the episodes that it has."""
    with reading(run.path):
        rows = [{key: row.get(key) for key in BRIEF} for row in run.rows()]
        if run.kind == "run" and rows and not run.summary:
            settings = run.settings
            about = {"domain": settings["domain"]["name"], "method": settings["method"], "complete": False}
            reader = {"reader": settings["reader"]["name"], "model": settings["model"]["name"]}
            run = replace(run, summary=about | reader | scoring.summarise(run.rows(), Cost()))
    return Played(run, rows)


def methods_of(played: Sequence[Played]) -> list[Method]:
    by_path = {entry.run.path: entry for entry in played}
    groups = group_runs([entry.run for entry in played])
    return [
        Method(
            str(group.settings["domain.name"]),
            f"{group.settings['method']} {variant(group, groups)}".strip(),
            [by_path[run.path] for run in group.runs],
        )
        for group in groups
    ]


def panels_of(methods: Sequence[Method]) -> dict[str, list[Series]]:
    panels: dict[str, list[Series]] = {}
    for method in methods:
        panels.setdefault(method.domain, []).append(method.series())
    return panels
