"""The runs of a report with their episodes, pooled by method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pitwi.experiments.episodes import reading
from pitwi.experiments.harness.folder import Row, Run
from pitwi.experiments.harness.groups import typed
from pitwi.experiments.report.charts import Series
from pitwi.experiments.run.comparison import figure, groups_of, variant

BRIEF = ("episode", "success", "status", "reason", "blame", "risk", "reveals")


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
    """The runs that count in its figures."""
    behind: Sequence[Played]
    """Its other, unfinished runs, whose failures and replays are still shown."""

    @property
    def title(self) -> str:
        return f"{self.domain}: {self.label}"

    def series(self) -> Series:
        runs = [run for run, _ in self.played]
        tokens, accuracy = figure(runs, "nominal_tokens_per_episode.total"), figure(runs, "planning_accuracy")
        if tokens is None or accuracy is None:
            raise ValueError("a summary lacks its figures")
        label = self.label if runs[0].summary["complete"] else f"{self.label} (unfinished)"
        return Series(label, [[row["reveals"] for row in rows] for _, rows in self.played], tokens, accuracy)


def read_episodes(run: Run) -> Played:
    with reading(run.path):
        return Played(run, [{key: row.get(key) for key in BRIEF} for row in run.rows()])


def methods_of(played: Sequence[Played]) -> list[Method]:
    by_path = {entry.run.path: entry for entry in played}
    groups = groups_of([entry.run for entry in played])
    return [
        Method(
            str(group.settings["domain.name"]),
            f"{group.settings['method']} {typed(variant(group, groups))}".strip(),
            [by_path[run.path] for run in group.runs],
            [by_path[run.path] for run in group.behind],
        )
        for group in groups
    ]


def panels_of(methods: Sequence[Method]) -> dict[str, list[Series]]:
    panels: dict[str, list[Series]] = {}
    for method in methods:
        panels.setdefault(method.domain, []).append(method.series())
    return panels
