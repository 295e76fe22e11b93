"""The tables that compare runs. An interval is over runs, and a saving is paired by seed."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from pitwi.experiments.harness.folder import Run
from pitwi.experiments.harness.groups import Group, group_runs, in_order
from pitwi.experiments.harness.tables import Cell, Figure, Table, mean

BASELINES = ("no_inference", "paper")  # Savings are against the first of these that ran on the same worlds.


def figure(runs: Sequence[Run], key: str, style: str = ",.1f") -> Figure | None:
    """The mean over runs of a dotted key of their summaries."""
    first, _, second = key.partition(".")
    return mean((run.summary[first][second] if second else run.summary[first] for run in runs), style)


def billed(runs: Sequence[Run], key: str) -> Cell:
    """Billed tokens: nothing for offline runs, and `unknown` if a server left out its usage."""
    if not any(run.summary["paid_calls"] for run in runs):
        return None
    return figure(runs, key, ",.0f") or "unknown"


def saving(runs: Sequence[Run], baseline: Sequence[Run]) -> Figure | None:
    """The share of the baseline's reveals that is saved, over the seeds that both have."""
    ours, theirs = _reveals_by_seed(runs), _reveals_by_seed(baseline)
    return mean((1 - ours[seed] / theirs[seed] for seed in ours if ours[seed] and theirs.get(seed)), ".1%")


def _reveals_by_seed(runs: Sequence[Run]) -> dict[int, float]:
    trials = defaultdict(list)
    for run in runs:
        if run.summary["complete"]:
            trials[run.settings["seed"]].append(run.summary["reveals_per_episode"])
    return {seed: fmean(values) for seed, values in trials.items()}


def reader_of(run: Run) -> str:
    reader, model = run.summary["reader"], run.summary["model"]
    if reader == "oracle":
        return "oracle (simulated)" + (f", patterns from {model}" if model else "")
    if model and reader != "legend":
        return f"{reader} ({model})"
    return f"{reader} (offline)" + (f", patterns from {model}" if model else "") if reader == "legend" else reader


def appearance_of(run: Run) -> str:
    return "on" if run.settings.get("appearance") else "off"


def outcome(runs: Sequence[Run]) -> dict[str, Cell]:
    """The columns that every comparison has."""
    return {
        "Appearance": appearance_of(runs[0]),
        "Runs": len(runs),
        "Planning accuracy": figure(runs, "planning_accuracy", ".2%"),
        "Grounding accuracy": figure(runs, "grounding_accuracy", ".2%"),
        "Reveals": figure(runs, "reveals_per_episode"),
    }


def tokens(runs: Sequence[Run]) -> dict[str, Cell]:
    return {
        "Perception tokens": figure(runs, "nominal_tokens_per_episode.perception", ",.0f"),
        "Proposal tokens": figure(runs, "nominal_tokens_per_episode.proposal", ",.0f"),
        "Total tokens": figure(runs, "nominal_tokens_per_episode.total", ",.0f"),
        "Billed tokens": billed(runs, "billed_tokens_per_episode.total"),
    }


def variant(group: Group, groups: Sequence[Group]) -> str:
    """What tells a group from the others of its domain, besides its method."""
    kin = [other for other in groups if other.settings["domain.name"] == group.settings["domain.name"]]
    return group.differences(kin, ignore=("method", "appearance", "library_sha256"))


def comparison(runs: Sequence[Run]) -> list[Table]:
    if len(runs) == 1:
        return [_single(runs[0])]
    groups = group_runs(in_order(runs))
    readers = list(dict.fromkeys(reader_of(run) for run in runs))
    method = next((name for name in BASELINES if any(group.settings["method"] == name for group in groups)), None)
    batched = any(run.summary["calls_per_episode"] != run.summary["reveals_per_episode"] for run in runs)
    rows: list[dict[str, Cell]] = []
    for group in groups:
        baseline = _baseline(group, groups, method)
        unfinished = sum(not run.summary["complete"] for run in group.runs)
        rows.append(
            {
                "Domain": group.settings["domain.name"],
                "Method": group.settings["method"],
                "Settings": variant(group, groups) or None,
                "Reader": reader_of(group.runs[0]) if len(readers) > 1 else None,
                **outcome(group.runs),
                "Reveals saved": saving(group.runs, baseline.runs) if baseline else None,
                "Calls": figure(group.runs, "calls_per_episode") if batched else None,
                **tokens(group.runs),
                "Unfinished runs": unfinished or None,
            }
        )
    notes = [
        f"Reader: {readers[0]}." if len(readers) == 1 else "",
        "Costs are for one episode, without the legend test; tokens are nominal unless billed.",
        "± is a 95% interval over runs." if len(groups) < len(runs) else "",
        f"Savings are against {method}, paired by seed." if any(row["Reveals saved"] for row in rows) else "",
    ]
    return [Table("Comparison", rows, " ".join(filter(None, notes)))]


def _baseline(group: Group, groups: Sequence[Group], method: str | None) -> Group | None:
    """The group of this method on the same worlds that differs least from `group`."""

    def worlds(of: Group) -> dict[str, Any]:
        return {key: value for key, value in of.settings.items() if key.startswith("domain.") or key == "episodes"}

    same = [other for other in groups if other.settings["method"] == method and worlds(other) == worlds(group)]
    nearest = min(same, key=lambda other: len(group.differences([other]).split()), default=None)
    return None if nearest is group else nearest


def _single(run: Run) -> Table:
    summary, test = run.summary, run.summary["legend_test"]
    episodes, paid = summary["episodes"], summary["paid_calls"]
    costs = tokens([run])
    row: dict[str, Cell] = {
        "Domain": summary["domain"],
        "Method": summary["method"],
        "Reader": reader_of(run),
        "Episodes": episodes if summary["complete"] else f"{episodes} of {run.settings['episodes']}",
        **{name: cell for name, cell in outcome([run]).items() if name != "Runs"},
        "Calls": figure([run], "calls_per_episode"),
        "Paid calls": figure([run], "paid_calls_per_episode") if paid else None,
        **{name + ("" if name.startswith("Billed") else ", nominal"): cell for name, cell in costs.items()},
        "Estimated risk": figure([run], "estimated_risk", ".2%"),
        "Agent CPU time, ms": summary.get("agent_seconds") and Figure(1000 * summary["agent_seconds"] / episodes),
        "Legend test": None,
    }
    if test["calls"]:
        spent = [f"{test['calls']:,} calls", f"{test['nominal_input'] + test['nominal_output']:,} nominal tokens"]
        if test["paid_calls"]:
            known = test["billed_input"] is not None
            spent.append(f"{test['billed_input'] + test['billed_output']:,} billed" if known else "billed unknown")
        row["Legend test"] = f"{test['errors']} of {test['readings']} wrong; in all {', '.join(spent)}"
    return Table("Result", [row], "Costs and time are for one episode, without the legend test.")
