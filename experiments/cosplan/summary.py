"""Shares with their intervals, from the lines of `episodes.jsonl`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import sqrt
from statistics import NormalDist
from typing import Any

from pitwi.experiments.cosplan.marking import QUESTIONS
from pitwi.experiments.harness.folder import Row, Run, flatten
from pitwi.experiments.harness.groups import UNFINISHED_NOTE, Group, group_runs, shared_settings, typed
from pitwi.experiments.harness.tables import Cell, Figure, Table, mean
from pitwi.experiments.run.comparison import describe_reader
from pitwi.vlm.costs import Cost

SHARES = {
    "step_completion": "Step completion",
    "error_detection": "Error detection",
    "skipped_correction": "Skips correction",
    "unanswered": "Unanswered",
    "step_completion_reordered": "Completion, reordered",
    "same_after_reordering": "Same, reordered",
    "step_completion_computed": "Completion, computed",
    "error_detection_computed": "Detection, computed",
}
"""The keys of a row's `marks` and of the summary, with their headings."""
IN_COLUMNS = ("task", "items", "method", "episodes", "model.name", "model.base_url", "reader.name")
_Z = NormalDist().inv_cdf(0.975)


def wilson(hits: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval of a share."""
    centre, half = hits + _Z**2 / 2, _Z * sqrt(hits * (count - hits) / count + _Z**2 / 4)
    return max((centre - half) / (count + _Z**2), 0.0), min((centre + half) / (count + _Z**2), 1.0)


def summarise(rows: Iterable[Row]) -> dict[str, Any]:
    """A share is null if no item has that question."""
    marks: dict[str, list[bool]] = defaultdict(list)
    kinds: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    chosen: Counter[str] = Counter()
    episodes, cost, test = 0, Cost(), Cost()
    for row in rows:
        episodes += 1
        cost, test = cost.plus(Cost(**row["cost"])), test.plus(Cost(**row.get("legend_test", {})))
        chosen.update([row["answer"]] if row.get("answer") else [])
        for name, mark in row["marks"].items():
            marks[name].append(mark)
            if row["error_kind"] and name in QUESTIONS:
                kinds[row["error_kind"]][name].append(mark)
    counts = {name: (sum(marks[name]), len(marks[name])) for name in SHARES if marks[name]}
    return {
        "episodes": episodes,
        **{name: counts[name][0] / counts[name][1] if name in counts else None for name in SHARES},
        "counts": counts,
        "intervals": {name: [round(end, 6) for end in wilson(*count)] for name, count in counts.items()},
        "by_error_kind": {
            kind: {"episodes": len(kinds[kind]["step_completion"])}
            | {k: sum(v) / len(v) for k, v in kinds[kind].items()}
            for kind in sorted(kinds)
        },
        "options_chosen": dict(sorted(chosen.items())),
        "reveals_per_episode": cost.reveals / episodes,
        "calls_per_episode": cost.calls / episodes,
        "paid_calls": cost.paid_calls,
        "bad_replies": cost.bad_replies,
        "nominal_tokens": cost.nominal_tokens,
        "billed_tokens": cost.billed_tokens if cost.paid_calls else None,
        "cached_tokens": cost.cached_input,
        "legend_test": {"reveals": test.reveals, "paid_calls": test.paid_calls, "billed_tokens": test.billed_tokens},
    }


def reader_of(run: Run) -> str:
    given = flatten(run.settings)
    return describe_reader(
        given["reader.name"] if given["method"] == "exact" else "vlm", given.get("model.name"), given
    )


def tables(runs: Sequence[Run], defaults: Mapping[str, Any]) -> list[Table]:
    """Compare runs. `defaults` are the settings that go without saying."""

    def chosen(group: Group) -> dict[str, Any]:
        return group.differences([flatten(defaults)], IN_COLUMNS)

    groups = group_runs([run for run in runs if run.summary.get("episodes")])
    shared = shared_settings(groups, chosen) if groups else {}
    rows = []
    for group in groups:
        given, summaries = group.settings, [run.summary for run in group.runs]
        row: dict[str, Cell] = {
            "Task": given.get("items") or given.get("task"),
            "Method": given["method"],
            "Settings": typed({key: value for key, value in chosen(group).items() if key not in shared}) or None,
            "Read by": reader_of(group.runs[0]),
            "Unfinished runs": group.unfinished or None,
            "Items": sum(summary["episodes"] for summary in summaries),
        }
        for name, heading in SHARES.items():
            if counts := [summary["counts"][name] for summary in summaries if name in summary["counts"]]:
                hits, count = map(sum, zip(*counts, strict=True))
                # Further trials repeat the same items, so they do not narrow the interval.
                repeats = len(group.runs) / len({run.settings["seed"] for run in group.runs})
                margin = max(abs(end - hits / count) for end in wilson(hits / repeats, count / repeats))
                row[heading] = Figure(hits / count, margin, ".1%")
        for heading in ("Reveals", "Calls"):
            row[heading] = mean(summary[f"{heading.lower()}_per_episode"] for summary in summaries)
        rows.append(row)
    note = "± reaches the farther end of Wilson's 95% interval. Only exact can execute the rules."
    if any(group.behind for group in groups):
        note += f" {UNFINISHED_NOTE}"
    return [Table("Corrective planning", rows, note, {"Appearance": "off", "Shared settings": typed(shared) or None})]
