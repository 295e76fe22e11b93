"""The command `pitwi reproduce`."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import yaml

from pitwi.errors import PitwiError
from pitwi.experiments.harness.composing import Composer, hydra_errors, parse_arguments
from pitwi.experiments.harness.folder import Run, read, refuse_changes, stamped
from pitwi.experiments.harness.job import use_one_thread
from pitwi.experiments.harness.launch import HOME, take_out
from pitwi.experiments.harness.outputs import write_output
from pitwi.experiments.harness.screen import say
from pitwi.experiments.harness.sweep import Job, Sweep, Work, slug
from pitwi.experiments.harness.tables import Cell, Figure, Table
from pitwi.experiments.reproduce.protocol import MAIN_FOLDER, Plan, Protocol
from pitwi.experiments.reproduce.studies import STUDIES
from pitwi.experiments.reproduce.study import Arm, Outcome, Study
from pitwi.experiments.run.comparison import provenance
from pitwi.experiments.run.experiment import RunExperiment
from pitwi.support.storage import write_json
from pitwi.vlm.client import ModelClient

PROTOCOL = "protocol.json"
CHART_FORMS = ("svg", "pdf", "png")
USAGE = f"""\
Run the paper's protocol (3 seeds, 3 trials, 100 episodes), and write each study as Markdown, CSV and LaTeX.

  pitwi reproduce quick=true
  pitwi reproduce study=table2 out=runs/paper
  pitwi reproduce study=[table1,table2] domain=cube model=openrouter model.name=org/model

{chr(10).join(f"{name:<15}{study.title}" for name, study in STUDIES.items())}

Give the same command again to resume. `--cfg job` prints the settings with their defaults."""

Runs = Mapping[Arm, Sequence[Run]]


def main(argv: list[str]) -> int:
    arguments = parse_arguments("reproduce", USAGE, argv, sweeps=False)
    use_one_thread()
    with hydra_errors():
        composer = Composer(arguments, ("model",))
        values = composer.values(composer.orders()[0])
    out, protocol = take_out(values), Protocol.parse(values)
    out = out or HOME / slug(f"reproduce {'quick' * protocol.quick} {protocol.model.name or ''}")
    if arguments.cfg:
        print(yaml.safe_dump(protocol.model_dump(mode="json") | {"out": str(out)}, sort_keys=False), end="")
    else:
        reproduce(protocol, out)
    return 0


def reproduce(protocol: Protocol, out: Path) -> None:
    plan, paths = Plan(protocol, out), {}
    for name in protocol.chosen():
        with_model = STUDIES[name].in_paper and bool(protocol.model.name)
        paths[name] = {arm: plan.add(arm, with_model) for arm in STUDIES[name].arms if arm.domain in protocol.domain}
    if not plan.first:
        raise PitwiError("the chosen studies have no rows for the chosen domains")
    if protocol.model.name:
        ModelClient(protocol.model).require()
    if (out / PROTOCOL).exists():
        recorded = read(out / PROTOCOL, "protocol")["settings"]
        refuse_changes(out, recorded, protocol.identity(), lambda old: Protocol.parse(old).identity())

    sweep, start = Sweep(RunExperiment, out), partial(_side_by_side, protocol.workers)
    with sweep.claimed():
        write_json(out / PROTOCOL, stamped("protocol", {"settings": protocol.identity()}))
        for path, write_library in plan.libraries.items():
            path.parent.mkdir(exist_ok=True)
            write_library(path)
        finished = {job.path for job in sweep.run(list(plan.first.values()), start)}
        ready = [job for job in plan.later.values() if Path(job.values["library"]).parent in finished]
        finished |= {job.path for job in sweep.run(ready, start)} if ready else set()

        runs = {path: Run.open(path) for path in finished}
        for name, arms in paths.items():
            if not finished.issuperset(path for folders in arms.values() for path in folders):
                say(f"{name} is not written, since not all its runs finished.")
            elif arms:
                _write(name, {arm: [runs[path] for path in folders] for arm, folders in arms.items()}, protocol, out)
    print(f"\nThe tables are in {out}, as Markdown, CSV and LaTeX.")
    sweep.raise_failures()
    if paths.get("table2"):
        from pitwi.experiments.report.page import write_report

        print(f"Report: {write_report(out / MAIN_FOLDER)}")


def _side_by_side(workers: int | None, work: Work, jobs: Sequence[Job]) -> list[str | None]:
    from joblib import Parallel, delayed

    return list(Parallel(workers or -1, batch_size=1)(delayed(work)(job) for job in jobs))


def _write(name: str, runs: Runs, protocol: Protocol, out: Path) -> None:
    table = _table(STUDIES[name], runs, protocol)
    table.write(out, name)
    table.show()
    if picture := STUDIES[name].picture:
        for form, data in picture(runs, CHART_FORMS).items():
            write_output(out / f"{name}.{form}", data)
    if name == "figure2":
        _draw_curves([run for group in runs.values() for run in group], out)


def _table(study: Study, runs: Runs, protocol: Protocol) -> Table:
    rows: list[dict[str, Cell]] = []
    has_published = any(study.published(arm.domain, arm.method) for arm in runs)
    for arm, own in runs.items():
        beside = {
            other.method: runs[other]
            for other in runs
            if runs[other][0].settings["domain"] == own[0].settings["domain"]
        }
        head: dict[str, Cell] = {"Domain": arm.domain, "Method": arm.method, **arm.labels}
        cells = {key: cell for column in study.columns for key, cell in column(Outcome(arm, own, beside)).items()}
        rows.append(head | {"Source": "measured" if has_published else None} | cells)
        rows += [head | row for row in study.published(arm.domain, arm.method)]
    lengths = {arm.domain: protocol.episodes_of(arm) for arm in runs if not arm.most_episodes and arm.length == 1}
    episodes = ", ".join(f"{count} on {domain}" for domain, count in lengths.items())
    notes = [
        "QUICK FORM: too few and too short runs to quote." if protocol.quick else "",
        f"Episodes a run: {episodes if len(set(lengths.values())) > 1 else max(lengths.values())}.",
        "Costly rows have fewer runs than the paper's protocol." if any(arm.most_runs for arm in runs) else "",
        "Reveals are for one episode; ± is a 95% interval over runs.",
        "Savings are of reveals, and paired by seed."
        if any("Saved against no_inference" in row for row in rows)
        else "",
        study.note,
    ]
    about = provenance(own[0] for own in runs.values())
    if any("Appearance" in row for row in rows):
        del about["Appearance"]
    return Table(study.title, rows, " ".join(filter(None, notes)), about)


def _draw_curves(runs: Sequence[Run], out: Path) -> None:
    from pitwi.experiments.report.charts import learning_curves
    from pitwi.experiments.report.gather import methods_of, panels_of, read_episodes

    panels = panels_of(methods_of([read_episodes(run) for run in runs]))
    for form, data in learning_curves(panels, CHART_FORMS).items():
        write_output(out / f"figure2.{form}", data)
    points: list[dict[str, Cell]] = [
        {"Domain": domain, "Method": series.label, "Episode": episode, "Reveals": Figure(reveals)}
        for domain, all_series in panels.items()
        for series in all_series
        for episode, reveals in enumerate(series.curve().tolist())
    ]
    write_output(out / "figure2_curves.csv", Table("Figure 2", points, about=provenance(runs)).csv())
