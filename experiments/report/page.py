"""Put a report together, and write it with its tables."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pitwi.errors import PitwiError
from pitwi.experiments.harness.groups import in_order
from pitwi.experiments.harness.outputs import write_output
from pitwi.experiments.harness.sweep import slug
from pitwi.experiments.harness.tables import Cell, Table, text
from pitwi.experiments.report import charts
from pitwi.experiments.report.assets import Patterns, Replays, data_uri
from pitwi.experiments.report.gather import Played, find_runs, methods_of, panels_of, read_episodes, reading

KINDS = {
    "run": "pitwi.experiments.run.experiment:RunExperiment",
    "cosplan": "pitwi.experiments.cosplan.experiment:CosplanExperiment",
}
MAX_FAILURES, MAX_PANELS = 1500, 9  # on the page; failures.csv has them all


def write_report(folder: Path) -> Path:
    everything = [read_episodes(run) for run in in_order(find_runs(folder))]
    played = [entry for entry in everything if entry.rows and entry.run.summary and entry.run.kind in KINDS]
    if not played:
        raise PitwiError(f"no run in {folder} has results yet")
    with reading(folder):
        tables = [table for kind in KINDS for table in _tables(kind, played)]
        methods = methods_of([entry for entry in played if entry.run.kind == "run"])
        panels = dict(islice(panels_of(methods).items(), MAX_PANELS))
        replays = Replays(methods)
        failures = _failures(played, folder, replays)
        drawn = {
            name: data_uri("image/svg+xml", draw(panels)) if panels else None
            for name, draw in (("curves", charts.learning_curves), ("costs", charts.accuracy_against_cost))
        }
    pages = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["cell"] = text
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = pages.get_template("report.html").render(
        name=folder.resolve().name,
        runs=len(played),
        episodes=sum(len(entry.rows) for entry in played),
        left_out=[entry.run.name for entry in everything if not any(entry is other for other in played)],
        tables=tables,
        charts=drawn,
        patterns=Patterns(methods),
        replays={"episodes": replays.episodes, "shared": replays.shared},
        failures=sorted(failures, key=lambda failure: failure["replay"] is None)[:MAX_FAILURES],
        failed=len(failures),
    )
    for table in tables:
        table.write(folder, slug(table.title).lower())
    listed: list[dict[str, Cell]] = [
        {key.title(): row[key] for key in ("run", "episode", "reason")} for row in failures
    ]
    Table("Failures", listed or [{"Run": "", "Episode": "", "Reason": ""}]).write(folder, "failures")
    return write_output(folder / "report.html", page)


def _tables(kind: str, played: Sequence[Played]) -> list[Table]:
    runs = [entry.run for entry in played if entry.run.kind == kind]
    return resolve_name(KINDS[kind]).tables(runs) if runs else []


def _failures(played: Sequence[Played], folder: Path, replays: Replays) -> list[dict[str, Any]]:
    return [
        {
            "run": run.name if run.path == folder else run.path.relative_to(folder).as_posix(),
            "episode": row["episode"],
            "reason": str(row["reason"] or "")[:300],
            "replay": replays.numbers.get((run.path, row["episode"])),
        }
        for run, rows in played
        for row in rows
        if row["success"] is False
    ]
