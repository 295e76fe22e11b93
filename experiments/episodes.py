"""Read stored runs and their episodes. They are data only: no module that they name is imported."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pitwi.agent import plugins
from pitwi.errors import PitwiError
from pitwi.experiments.harness.folder import CHECKPOINT, RECORD, Row, Run, flatten, read
from pitwi.experiments.harness.groups import distinct, in_order
from pitwi.experiments.run import playing, scoring
from pitwi.experiments.run.defaults import with_defaults
from pitwi.vlm.costs import Cost


def load_episodes(folder: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """Load every episode in and below a folder as one flat dictionary, ready for `pandas.DataFrame`.

    Each has `run` (its folder), `complete` (whether that run finished), the run's settings under the keys that set
    them, and the line of `episodes.jsonl` without `truth`. That line's `risk` is called `estimated_risk`, and its
    costs are summed as `nominal_tokens` and `billed_tokens`. Lists become tuples, so that pandas can group by them.
    A run that is stored twice is loaded once.
    """
    root, episodes = Path(folder).expanduser(), []
    for run in distinct(find_runs(root)):
        with reading(run.path):
            settings = {key.removesuffix(".name"): _frozen(value) for key, value in flatten(run.settings).items()}
            head = {"run": run_name(run, root), "complete": bool(run.summary.get("complete")), **settings}
            for row in run.rows():
                own = {f"episode.{key}" if key in head else key: _frozen(value) for key, value in _flat(row).items()}
                episodes.append(head | own)
    return episodes


def find_runs(folder: Path) -> list[Run]:
    """The runs in and below a folder, in the order of the tables, each with its defaults and a summary so far."""
    if not folder.is_dir():
        raise PitwiError(f"{folder} is not a folder")
    runs = []
    for here, folders, files in os.walk(folder):
        folders[:] = [] if RECORD in files else sorted(name for name in folders if not name.startswith("."))
        if RECORD in files:
            with reading(Path(here)):
                run = Run.open(Path(here))
                runs.append(with_defaults(_summarised(run)) if run.kind == "run" else run)
    if not runs:
        raise PitwiError(f"{folder} holds no run: give the `out` of `pitwi run` or `pitwi cosplan`")
    return in_order(runs)


def run_name(run: Run, root: Path) -> str:
    """A run's folder, as seen from the one that was searched."""
    return run.name if run.path == root else run.path.relative_to(root).as_posix()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame this path for data of the wrong shape."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise PitwiError(f"{path} is damaged, or is not from this version of pitwi: {error!r:.120}") from None


def _summarised(run: Run) -> Run:
    """A run that was killed, or is still going, has no summary. It gets one of the episodes that it has."""
    if run.summary or (first := next(run.rows(), None)) is None:
        return run
    settings, checkpoint = run.settings, run.path / CHECKPOINT
    state = read(checkpoint, "checkpoint")["state"]["experiment"] if checkpoint.exists() else None
    about = {"domain": settings["domain"]["name"], "method": settings["method"], "complete": False}
    transcribes = settings["method"] in plugins.installed("transcriber")
    reader = settings["method"] if transcribes else settings["reader"]["name"]
    figures = scoring.summarise(run.rows(), Cost(**state["legend_cost"]) if state else Cost())
    if "grounded" not in first:  # The episodes were played step by step.
        figures |= playing.scores(run.rows())
    return replace(run, summary=about | {"reader": reader, "model": settings["model"]["name"]} | figures)


def _flat(row: Row) -> Row:
    own = {key: value for key, value in row.items() if key not in ("version", "truth", "risk", "costs")}
    if "costs" in row:
        total = Cost()
        for cost in row["costs"].values():
            total = total.plus(Cost(**cost))
        own |= {
            "estimated_risk": row["risk"],
            "nominal_tokens": total.nominal_tokens,
            "billed_tokens": total.billed_tokens,
        }
    return flatten(own)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
