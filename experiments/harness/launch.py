"""The command line of an experiment: one run, or a sweep under one of Hydra's launchers."""

import copy
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.experimental.callback import Callback
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf

from pitwi.errors import PitwiError
from pitwi.experiments.harness import slurm
from pitwi.experiments.harness.callbacks import Callbacks
from pitwi.experiments.harness.composing import Composer, Order, full_config, hydra_errors, literal, parse_arguments
from pitwi.experiments.harness.experiment import Experiment
from pitwi.experiments.harness.folder import Run
from pitwi.experiments.harness.job import carry_out, folder_of, use_one_thread, without_limits
from pitwi.experiments.harness.screen import announce, progress_bar, say
from pitwi.experiments.harness.sweep import Job, Sweep, Work, digest, slug

HOME = Path("runs")  # where a run goes without `out`
QUIET = [
    "hydra.sweep.subdir=.",
    "hydra.output_subdir=null",
    "hydra.job.chdir=false",
    "hydra/job_logging=none",
    "hydra/hydra_logging=none",
]


def launch(kind: type[Experiment], argv: Sequence[str]) -> int:
    arguments = parse_arguments(kind.kind, kind.usage, argv)
    use_one_thread()
    with hydra_errors():
        composer = Composer(arguments, kind.parts)
        orders = composer.orders()
        values = [composer.values(order) for order in orders]
    outs = [take_out(job) for job in values]
    if arguments.cfg in ("job", "all"):
        shown = [kind.describe(job) | {"out": out and str(out)} for job, out in zip(values, outs, strict=True)]
        print(yaml.safe_dump_all(shown, sort_keys=False, allow_unicode=True), end="")
    if arguments.cfg in ("hydra", "all"):
        print(OmegaConf.to_yaml({"hydra": OmegaConf.to_container(composer.hydra)}), end="")
    if arguments.cfg:
        return 0
    if not composer.multirun:
        return _run_one(kind(values[0]), composer, values[0], outs[0])
    return _run_many(kind, composer, orders, values, outs)


def take_out(values: dict[str, Any]) -> Path | None:
    out = values.pop("out", None)
    if isinstance(out, dict | list) or out == "":
        raise PitwiError("out: expected the name of a folder")
    return None if out is None else Path(str(out)).expanduser()


def _run_one(experiment: Experiment, composer: Composer, values: dict[str, Any], out: Path | None) -> int:
    out = out or HOME / f"{slug(experiment.title)}-{digest(folder_of(experiment, HOME).run.settings)}"
    folder = folder_of(experiment, out)
    folder.refuse_other()

    def run() -> dict[str, Any]:
        if folder.is_finished():
            say(f"{out} holds this run, finished. Delete the folder to run it afresh.")
        else:
            announce([experiment.estimate()])
            with progress_bar(experiment.title, experiment.episodes) as advance_to:
                carry_out(experiment, out, advance_to)
        return Run.open(out).summary

    with hydra_errors():
        config = full_config(composer.hydra, values, out, RunMode.RUN)
        callbacks = Callbacks(config)
    callbacks.notify("on_run_start", config, config_name=composer.name)
    outcome, error = callbacks.run_job(config, run)
    callbacks.notify("on_run_end", config, config_name=composer.name, job_return=outcome)
    if error:
        raise error
    _conclude(type(experiment), [out], out)
    return 0


def _run_many(
    kind: type[Experiment],
    composer: Composer,
    orders: list[Order],
    values: list[dict[str, Any]],
    outs: list[Path | None],
) -> int:
    home = HOME / f"sweep-{digest([kind.kind, sorted(digest(without_limits(job)) for job in values)])}"
    places = [out or home for out in outs]
    root = places[0] if len(set(places)) == 1 else Path(os.path.commonpath([place.resolve() for place in places]))
    jobs = [
        Job(order.label or "the job", job, place / _name(order), tuple(choice.key for choice in order.swept))
        for order, job, place in zip(orders, values, places, strict=True)
    ]
    with hydra_errors():
        config = full_config(composer.hydra, values[0], root.resolve(), RunMode.MULTIRUN)
        callbacks = Callbacks(config)
    start = partial(_start, composer, config, callbacks, dict(zip((job.path for job in jobs), orders, strict=True)))
    callbacks.notify("on_multirun_start", config, config_name=composer.name)
    sweep = Sweep(kind, root)
    finished = sweep.run(jobs, start)
    callbacks.notify("on_multirun_end", config, config_name=composer.name)
    if finished:
        _conclude(kind, [job.path for job in finished], root)
    sweep.raise_failures()
    return 0


def _start(
    composer: Composer,
    whole: DictConfig,
    callbacks: Callbacks,
    orders: Mapping[Path, Order],
    work: Work,
    jobs: Sequence[Job],
) -> list[str | None]:
    """Have Hydra's launcher do the work for each job. `whole` is the configuration of the sweep."""
    root = Path(whole.hydra.sweep.dir)
    quoted = re.sub(r"(['\\])", r"\\\1", str(root)).replace("${", r"\${")
    with hydra_errors():
        overrides = [*composer.files(orders[jobs[0].path].choices), *QUIET, f"hydra.sweep.dir='{quoted}'"]
        config = copy.deepcopy(composer.compose(overrides))
        # The launcher's settings may refer to the user's keys.
        config.hydra.launcher.merge_with(OmegaConf.to_container(whole.hydra.launcher, resolve=True))
    with slurm.queued(config.hydra.launcher, root) if slurm.is_slurm(config.hydra.launcher) else nullcontext():
        if not (left := [(job, orders[job.path]) for job in jobs if not job.has_ended()]):
            return [None] * len(jobs)
        with hydra_errors():
            context = HydraContext(composer.loader, Callback())  # type: ignore[arg-type]
            launcher = Plugins.instance().instantiate_launcher(context, partial(_task, work, callbacks, left), config)
        files = [[line for line in composer.files(o.choices) if not re.match(r"[+~]*hydra[./]", line)] for _, o in left]
        results = launcher.launch(files, initial_job_idx=0)
    reasons = {job.path: result.return_value for (job, _), result in zip(left, results, strict=True)}
    return [reasons.get(job.path) for job in jobs]


def _task(work: Work, callbacks: Callbacks, jobs: Sequence[tuple[Job, Order]], _config: object) -> str | None:
    hydra: Any = HydraConfig.get()
    job, order = jobs[hydra.job.num]

    def run() -> dict[str, Any]:
        if (reason := work(job)) is not None:
            raise PitwiError(reason)
        return Run.open(job.path).summary

    config = full_config(hydra, job.values, job.path, RunMode.MULTIRUN)
    config.hydra.sweep.dir = literal(hydra.sweep.dir)
    order.note_in(config.hydra)
    _, error = callbacks.run_job(config, run)
    return None if error is None else str(error)


def _name(order: Order) -> str:
    """A job's folder. It has neither `=` nor `,`, so that it can be typed as the value of a key."""
    plain = (
        "_".join(f"{choice.key}-{choice.text}" for choice in sorted(order.swept, key=lambda choice: choice.key))
        or "job"
    )
    return plain if slug(plain) == plain else f"{slug(plain)}-{digest(plain)}"


def _conclude(kind: type[Experiment], paths: Sequence[Path], out: Path) -> None:
    for table in kind.tables([Run.open(path) for path in paths]):
        table.show()
    print(f"\nThe results are in {out}. For a page to look at: pitwi report {shlex.quote(str(out))}")
