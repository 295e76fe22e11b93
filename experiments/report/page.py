"""Put a report together, and write it with its tables and charts."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from pitwi.errors import PitwiError
from pitwi.experiments.cosplan.summary import reader_of as cosplan_reader
from pitwi.experiments.episodes import find_runs, reading, run_name
from pitwi.experiments.harness.groups import distinct
from pitwi.experiments.harness.outputs import write_output
from pitwi.experiments.harness.sweep import slug
from pitwi.experiments.harness.tables import Table, stated, text
from pitwi.experiments.report import charts
from pitwi.experiments.report.assets import Patterns, Replays, data_uri
from pitwi.experiments.report.gather import Played, methods_of, panels_of, read_episodes
from pitwi.experiments.run.comparison import appearance_of, provenance, reader_of

KINDS = {
    "run": "pitwi.experiments.run.experiment:RunExperiment",
    "cosplan": "pitwi.experiments.cosplan.experiment:CosplanExperiment",
}
CHARTS = {"learning": charts.learning_curves, "accuracy": charts.accuracy_against_cost}
MAX_FAILURES, MAX_PANELS = 1500, 9  # on the page; failures.csv has them all
MAX_REASON = 300  # characters


def write_report(folder: Path) -> Path:
    found = find_runs(folder)
    with reading(folder):
        unique = {run.path: read_episodes(run) for run in distinct(found)}
        played = [entry for entry in unique.values() if entry.rows and entry.run.summary and entry.run.kind in KINDS]
        if not played:
            raise PitwiError(f"no run in {folder} has results yet")
        tables = [table for kind in KINDS for table in _tables(kind, played)]
        planned = [entry for entry in played if entry.run.kind == "run"]
        methods = methods_of(planned)
        panels = dict(islice(panels_of(methods).items(), MAX_PANELS))
        replays, patterns = Replays(methods, folder), Patterns(methods)
        failures = _failures(played, folder, replays)
        about = stated(provenance(entry.run for entry in planned)) if planned else ""
        drawn = {name: _draw(name, panels) for name in CHARTS if panels}

    files = {table.title: table.write(folder, slug(table.title).lower()) for table in tables}
    listed = [{column: cell for column, cell in failure.items() if column != "replay"} for failure in failures]
    table = Table("Failures", listed, "Episodes count from 0, and steps from 1.", headings=("Run", "Episode", "Reason"))
    files[table.title] = table.write(folder, "failures")
    for name, (forms, _) in drawn.items():
        files[name] = {form.upper(): write_output(folder / f"{name}.{form}", data) for form, data in forms.items()}
    shown = {entry.run.path for entry in played}
    page = _render(
        name=folder.resolve().name,
        runs=len(played),
        episodes=sum(len(entry.rows) for entry in played),
        copies=[run_name(run, folder) for run in found if run.path not in unique],
        empty=[run_name(entry.run, folder) for path, entry in unique.items() if path not in shown],
        tables=tables,
        links={key: {form: quote(path.name) for form, path in forms.items()} for key, forms in files.items()},
        about=about,
        charts={name: pictures for name, (_, pictures) in drawn.items()},
        patterns=patterns,
        replays={"episodes": replays.episodes, "shared": replays.shared},
        failures=sorted(failures, key=lambda failure: failure["replay"] is None)[:MAX_FAILURES],
        failed=len(failures),
    )
    return write_output(folder / "report.html", page)


def _render(**values: Any) -> str:
    pages = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["cell"] = text
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return pages.get_template("report.html").render(values)


def _draw(name: str, panels: charts.Panels) -> tuple[Mapping[str, bytes], Mapping[str, str]]:
    """A chart's files by format, and its panels as pictures of their own, so that a narrow page can stack them."""
    forms = CHARTS[name](panels, ("svg", "pdf"))
    apart = {
        title: forms if len(panels) == 1 else CHARTS[name]({title: series}, ("svg",))
        for title, series in panels.items()
    }
    return forms, {title: data_uri("image/svg+xml", own["svg"]) for title, own in apart.items()}


def _tables(kind: str, played: Sequence[Played]) -> list[Table]:
    runs = [entry.run for entry in played if entry.run.kind == kind]
    return resolve_name(KINDS[kind]).tables(runs) if runs else []


def _failures(played: Sequence[Played], folder: Path, replays: Replays) -> list[dict[str, Any]]:
    return [
        {
            "Run": run_name(run, folder),
            "Episode": row["episode"],
            "Reason": str(row["reason"] or "")[:MAX_REASON],
            "Status": row["status"],
            "Step": (row["blame"] or {}).get("step"),
            "Blame": (row["blame"] or {}).get("words"),
            "Reader": reader_of(run) if run.kind == "run" else cosplan_reader(run),
            "Appearance": appearance_of(run),
            "replay": replays.addresses.get((run.path, row["episode"])),
        }
        for run, rows in played
        for row in rows
        if row["success"] is False
    ]
