"""The command line of an experiment: one run, or a sweep under one of Hydra's launchers."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import OmegaConf

from pitwi.errors import PitwiError
from pitwi.experiments.harness.composing import Composer, Order, hydra_errors, parse_arguments
from pitwi.experiments.harness.experiment import Experiment
from pitwi.experiments.harness.folder import Run
from pitwi.experiments.harness.job import carry_out, folder_of, use_one_thread, without_limits
from pitwi.experiments.harness.screen import announce, progress_bar, say
from pitwi.experiments.harness.sweep import Job, Sweep, digest, slug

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
        return _run_one(kind(values[0]), outs[0])
    return _run_many(kind, composer, orders, values, outs)


def take_out(values: dict[str, Any]) -> Path | None:
    out = values.pop("out", None)
    if isinstance(out, dict | list) or out == "":
        raise PitwiError("out: expected the name of a folder")
    return None if out is None else Path(str(out)).expanduser()


def _run_one(experiment: Experiment, out: Path | None) -> int:
    out = out or HOME / f"{slug(experiment.title)}-{digest(folder_of(experiment, HOME).run.settings)}"
    folder = folder_of(experiment, out)
    folder.refuse_other()
    if folder.is_finished():
        say(f"{out} holds this run, finished. Delete the folder to run it afresh.")
    else:
        announce([experiment.estimate()])
        with progress_bar(experiment.title, experiment.episodes) as advance_to:
            carry_out(experiment, out, advance_to)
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
        Job(order.label or "the job", job, place / _name(order))
        for order, job, place in zip(orders, values, places, strict=True)
    ]
    files = {job.path: composer.files(order.choices) for job, order in zip(jobs, orders, strict=True)}

    def start(work: Callable[[Job], str | None], pending: Sequence[Job]) -> list[str | None]:
        escaped = re.sub(r"(['\\])", r"\\\1", str(root.resolve())).replace("${", r"\${")
        with hydra_errors():
            config = composer.compose([*files[pending[0].path], *QUIET, f"hydra.sweep.dir='{escaped}'"])
            context = HydraContext(config_loader=composer.loader, callbacks=Callbacks(config))
            launcher = Plugins.instance().instantiate_launcher(context, partial(_task, work, pending), config)
        choices = [[line for line in files[job.path] if not re.match(r"[+~]*hydra[./]", line)] for job in pending]
        return [result.return_value for result in launcher.launch(choices, initial_job_idx=0)]

    sweep = Sweep(kind, root)
    finished = sweep.run(jobs, start)
    if finished:
        _conclude(kind, [job.path for job in finished], root)
    sweep.raise_failures()
    return 0


def _task(work: Callable[[Job], str | None], jobs: Sequence[Job], _config: object) -> str | None:
    return work(jobs[HydraConfig.get().job.num])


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
