"""The tables that compare runs. An interval is over runs, and a saving is paired by seed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from pitwi.experiments.harness.folder import Run, flatten
from pitwi.experiments.harness.groups import UNFINISHED_NOTE, Group, group_runs, in_order, shared_settings, typed
from pitwi.experiments.harness.tables import Cell, Figure, Table, mean
from pitwi.experiments.run.defaults import defaults, with_defaults

BASELINES = ("no_inference", "paper")  # Savings are against the first of these that ran on the same worlds.
NOT_LIVE = {"oracle": "simulated", "recorded": "recorded"}  # readers that do not look at the picture
IN_COLUMNS = ("domain.name", "domain._target_", "method", "appearance", "episodes", "library_sha256")
IN_READER = ("reader.name", "reader._target_", "model.name", "model.base_url")


def figure(runs: Sequence[Run], key: str, style: str = ",.1f") -> Figure | None:
    """The mean over runs of a dotted key of their summaries."""
    first, _, second = key.partition(".")
    return mean((run.summary[first][second] if second else run.summary[first] for run in runs), style)


def reveals(run: Run) -> float:
    return run.summary["reveals_per_episode"]


def reveals_with_test(run: Run) -> float:
    """The reveals of an episode, with its share of the legend test's."""
    return reveals(run) + run.summary["legend_test"]["reveals"] / run.summary["episodes"]


def saving(runs: Sequence[Run], baseline: Sequence[Run], cost: Callable[[Run], float] = reveals) -> Figure | None:
    """The share of the baseline's cost that is saved, over the seeds that both have finished."""
    ours, theirs = _by_seed(runs, cost), _by_seed(baseline, cost)
    return mean((1 - ours[seed] / theirs[seed] for seed in ours if ours[seed] and theirs.get(seed)), ".1%")


def _by_seed(runs: Sequence[Run], cost: Callable[[Run], float]) -> dict[int, float]:
    trials = defaultdict(list)
    for run in runs:
        if run.summary["complete"]:
            trials[run.settings["seed"]].append(cost(run))
    return {seed: fmean(values) for seed, values in trials.items()}


def describe_reader(reader: str, model: str | None, settings: Mapping[str, Any]) -> str:
    """Name a reader, and say whether its answers were live, recorded or simulated. `settings` are dotted."""
    asks_model = model and reader not in ("legend", *NOT_LIVE)
    words = [f"{reader} ({model})" if asks_model else f"{reader} (offline)" if reader == "legend" else reader]
    words.append(NOT_LIVE.get(reader, "live or cached" if asks_model and settings.get("model.cache") else "live"))
    words = list(dict.fromkeys(words))  # The reader `recorded` says so by its name.
    if rate := settings.get("reader.misread"):
        words.append(f"with {100 * rate:g}% simulated misreads")
    if model and not asks_model:
        words.append(f"patterns from {model}")
    return ", ".join(words)


def reader_of(run: Run) -> str:
    return describe_reader(run.summary["reader"], run.summary["model"], flatten(run.settings))


def appearance_of(run: Run) -> str:
    return "on" if run.settings.get("appearance") else "off"


def provenance(runs: Iterable[Run]) -> dict[str, Cell]:
    """The readers and the states of appearance among these runs, for a table that has no column for them."""
    runs = list(runs)
    return {
        "Reader": "; ".join(dict.fromkeys(map(reader_of, runs))),
        "Appearance": " and ".join(dict.fromkeys(map(appearance_of, runs))),
    }


def outcome(runs: Sequence[Run]) -> dict[str, Cell]:
    """The columns that every comparison has."""
    return {
        "Appearance": appearance_of(runs[0]),
        "Runs": len(runs),
        "Planning accuracy": figure(runs, "planning_accuracy", ".2%"),
        "Grounding accuracy": figure(runs, "grounding_accuracy", ".2%"),
        "Reveals": figure(runs, "reveals_per_episode"),
        "Reveals with legend test": mean(map(reveals_with_test, runs)),
    }


def tokens(runs: Sequence[Run]) -> dict[str, Cell]:
    """Nominal tokens, and billed ones for runs that paid. Those are `unknown` if a server left out its usage."""
    summaries = [run.summary for run in runs]
    nominal = (
        summary["nominal_tokens_per_episode"]["total"]
        + (summary["legend_test"]["nominal_input"] + summary["legend_test"]["nominal_output"]) / summary["episodes"]
        for summary in summaries
    )
    billed = (summary["billed_tokens"] and summary["billed_tokens"] / summary["episodes"] for summary in summaries)
    paid = any(summary["paid_calls"] for summary in summaries)
    return {
        "Perception tokens": figure(runs, "nominal_tokens_per_episode.perception", ",.0f"),
        "Proposal tokens": figure(runs, "nominal_tokens_per_episode.proposal", ",.0f"),
        "Total tokens": figure(runs, "nominal_tokens_per_episode.total", ",.0f"),
        "Tokens with legend test": mean(nominal, ",.0f"),
        "Billed tokens": figure(runs, "billed_tokens_per_episode.total", ",.0f") or "unknown" if paid else None,
        "Billed with legend test": mean(billed, ",.0f") or "unknown" if paid else None,
    }


def groups_of(runs: Sequence[Run]) -> list[Group]:
    """Pool runs in the order of the table, whichever release stored them."""
    return group_runs(in_order([with_defaults(run) for run in runs]))


def variant(group: Group, groups: Sequence[Group]) -> dict[str, Any]:
    """The settings that tell a group from the others of its domain, besides its method."""
    same_domain = [other.settings for other in groups if other.settings["domain.name"] == group.settings["domain.name"]]
    own = group.differences(same_domain, ignore=("method", "appearance", "library_sha256"))
    if len(own) > 1:  # Among several differences, one that is off by default goes without saying.
        usual = flatten(defaults(group.settings["domain.name"]))
        own = {key: value for key, value in own.items() if value or usual.get(key, value) != value}
    same_method = [other for other in same_domain if other["method"] == group.settings["method"]]
    return own | {key: value for key, value in group.differences(same_method).items() if key == "appearance"}


def chosen(group: Group) -> dict[str, Any]:
    """The environment and the settings that are not the defaults, apart from those that a table gives elsewhere."""
    usual = flatten(defaults(group.settings["domain.name"])) | {"domain.env": None}
    return group.differences([usual], IN_COLUMNS + IN_READER)


def comparison(runs: Sequence[Run]) -> list[Table]:
    groups = groups_of(runs)
    shared = shared_settings(groups, chosen)
    counted = [run for group in groups for run in group.runs]
    if len(counted) == 1:
        return [_single(groups[0], typed(shared) or None)]
    one_reader = len(set(map(reader_of, counted))) == 1
    method = next((name for name in BASELINES if any(group.settings["method"] == name for group in groups)), None)
    batched = any(run.summary["calls_per_episode"] != reveals(run) for run in counted)
    doubts = any(run.summary.get("uncertain") for run in counted)
    rows: list[dict[str, Cell]] = []
    for group in groups:
        baseline, scores = _baseline(group, groups, method), outcome(group.runs)
        own = chosen(group) | variant(group, groups)
        own = {key: value for key, value in own.items() if key not in (*shared, *IN_COLUMNS, "reader.name")}
        rows.append(
            {
                "Domain": group.settings["domain.name"],
                "Method": group.settings["method"],
                "Settings": typed(own) or None,
                "Appearance": scores["Appearance"],
                "Runs": scores["Runs"],
                "Unfinished runs": group.unfinished or None,
                "Episodes": _episodes(group.runs[0]),
                "Planning accuracy": scores["Planning accuracy"],
                **_doubts(group.runs if doubts else []),
                **_scores(group.runs, counted),
                **scores,
                "Reveals saved": saving(group.runs, baseline),
                "Saved with legend test": saving(group.runs, baseline, reveals_with_test),
                "Calls": figure(group.runs, "calls_per_episode") if batched else None,
                **tokens(group.runs),
                "Reader": None if one_reader else reader_of(group.runs[0]),
            }
        )
    notes = [
        "Episodes are those of each run, and costs are for one episode. The legend test is paid once a run, and only "
        "the columns that name it include their share. Tokens are nominal unless billed.",
        "± is a 95% interval over runs." if len(groups) < len(counted) else "",
        f"Savings are against {method}, paired by seed." if any(row["Reveals saved"] for row in rows) else "",
        UNFINISHED_NOTE if any(group.unfinished for group in groups) else "",
    ]
    about = {"Reader": reader_of(counted[0]) if one_reader else None, "Shared settings": typed(shared) or None}
    return [Table("Comparison", rows, " ".join(filter(None, notes)), about)]


def _episodes(run: Run) -> Cell:
    done = run.summary["episodes"]
    return done if run.summary["complete"] else f"{done} of {run.settings['episodes']}"


def _doubts(runs: Sequence[Run]) -> dict[str, Cell]:
    """The shares of episodes that the agent called uncertain, and of those that it called solved and that failed."""
    return {
        heading: mean((run.summary[key] / run.summary["episodes"] for run in runs if key in run.summary), ".2%")
        for key, heading in (("uncertain", "Uncertain"), ("silent_failures", "Wrong but called solved"))
    }


def _scores(runs: Sequence[Run], among: Sequence[Run]) -> dict[str, Cell]:
    """A benchmark's own figures, with a place for those of the other runs in the table."""
    names = dict.fromkeys(name for run in among for name in run.summary.get("scores", {}))
    return {name: mean(run.summary.get("scores", {}).get(name) for run in runs) for name in names}


def _baseline(group: Group, groups: Sequence[Group], method: str | None) -> Sequence[Run]:
    """The runs of this method on the same worlds that differ least from `group`, if there are any."""

    def worlds(of: Group) -> dict[str, Any]:
        return {key: value for key, value in of.settings.items() if key.startswith("domain.") or key == "episodes"}

    same = [other for other in groups if other.settings["method"] == method and worlds(other) == worlds(group)]
    nearest = min(same, key=lambda other: len(group.differences([other.settings])), default=None)
    return nearest.runs if nearest and nearest is not group else []


def _single(group: Group, settings: str | None) -> Table:
    (run,) = runs = group.runs
    summary, test = run.summary, run.summary["legend_test"]
    seconds = summary.get("agent_seconds")
    row: dict[str, Cell] = {
        "Domain": summary["domain"],
        "Method": summary["method"],
        "Settings": settings,
        "Reader": reader_of(run),
        "Episodes": _episodes(run),
        "Unfinished runs, left out": len(group.behind) or None,
        **{name: cell for name, cell in outcome(runs).items() if name != "Runs"},
        **_doubts(runs if summary.get("uncertain") else []),
        **_scores(runs, runs),
        "Calls": figure(runs, "calls_per_episode"),
        "Paid calls": figure(runs, "paid_calls_per_episode") if summary["paid_calls"] else None,
        **{name + ("" if name.startswith("Billed") else ", nominal"): cell for name, cell in tokens(runs).items()},
        "Estimated risk": figure(runs, "estimated_risk", ".2%"),
        "Agent CPU time, ms": seconds and Figure(1000 * seconds / summary["episodes"]),
        "Legend test": None,
    }
    if test["calls"]:
        spent = [f"{test['calls']:,} calls", f"{test['nominal_input'] + test['nominal_output']:,} nominal tokens"]
        if test["paid_calls"]:
            known = test["billed_input"] is not None
            spent.append(f"{test['billed_input'] + test['billed_output']:,} billed" if known else "billed unknown")
        errors = f"{test['errors']} of {test['readings']} wrong; " if "errors" in test else ""
        row["Legend test"] = f"{errors}in all {', '.join(spent)}"
    note = "Costs and time are for one episode. Only the figures that name the legend test include their share of it."
    return Table("Result", [row], note)
