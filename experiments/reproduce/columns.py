"""What a study's table may say about an arm."""

from collections.abc import Callable, Sequence
from statistics import fmean

from pitwi.experiments.harness.tables import Cell, Figure, mean
from pitwi.experiments.reproduce.study import Columns, Outcome
from pitwi.experiments.run import comparison

Cells = dict[str, Cell]
STAGES = 5  # parts of a run in the table of Figure 2


def scores(outcome: Outcome) -> Cells:
    return comparison.outcome(outcome.runs)


def length(outcome: Outcome) -> Cells:
    return {"Episodes": outcome.runs[0].summary["episodes"]}


def calls(outcome: Outcome) -> Cells:
    return {
        "Calls": comparison.figure(outcome.runs, "calls_per_episode"),
        "Total tokens": comparison.tokens(outcome.runs)["Total tokens"],
    }


def tokens(outcome: Outcome) -> Cells:
    """As in the paper, proposal tokens are for one proposal."""
    proposals = [run.summary["proposal"] for run in outcome.runs]
    each = ((cost["nominal_input"] + cost["nominal_output"]) / cost["calls"] for cost in proposals if cost["calls"])
    cells = comparison.tokens(outcome.runs)
    del cells["Proposal tokens"]
    return {"Tokens a proposal": mean(each, ",.0f"), **cells}


def saved_against(method: str, only: Sequence[str] = ()) -> Columns:
    """The saving against another method on the same worlds, for `only` these methods or else for all."""

    def column(outcome: Outcome) -> Cells:
        wanted = outcome.arm.method in only if only else outcome.arm.method != method
        baseline = outcome.beside.get(method, []) if wanted else []
        return {f"Saved against {method}": comparison.saving(outcome.runs, baseline)}

    return column


def saved_against_published(rows: Callable[[str, str], list[Cells]], only: Sequence[str]) -> Columns:
    """The saving against the published reveals of the paper's full method."""

    def column(outcome: Outcome) -> Cells:
        theirs = next((row["Reveals"] for row in rows(outcome.arm.domain, "paper")), None)
        shares = []
        if isinstance(theirs, Figure) and outcome.arm.method in only:
            shares = [1 - run.summary["reveals_per_episode"] / theirs.value for run in outcome.runs]
        return {"Saved against published": mean(shares, ".1%")}

    return column


def stages(outcome: Outcome) -> Cells:
    """Mean reveals in successive parts of a run."""
    runs = [[row["reveals"] for row in run.rows()] for run in outcome.runs]
    episodes, cells = len(runs[0]), {}
    for stage in range(STAGES):
        if (first := episodes * stage // STAGES) < (end := episodes * (stage + 1) // STAGES):
            cells[f"Fifth {stage + 1}"] = mean(fmean(run[first:end]) for run in runs)
    return {"Runs": len(runs), **cells}


def failures(outcome: Outcome) -> Cells:
    """Wrong plans pooled over the runs, with Clopper and Pearson's 95% interval for their rate."""
    from scipy.stats import binomtest

    failed, plans = (sum(run.summary[key] for run in outcome.runs) for key in ("failures", "episodes"))
    interval = binomtest(failed, plans).proportion_ci()
    return {
        "Wrong plans": failed,
        "Plans": plans,
        "Rate from": Figure(float(interval.low), style=".2%"),
        "Rate to": Figure(float(interval.high), style=".2%"),
        "Estimated risk": comparison.figure(outcome.runs, "estimated_risk", ".2%"),
    }


def recovery(outcome: Outcome) -> Cells:
    """The plans lost from the episode on in which the library stopped fitting, and the reveals at the end."""
    lost, late = [], []
    for run in outcome.runs:
        rows = [(row["success"], row["reveals"]) for row in run.rows()]
        lost.append(sum(not success for success, _ in rows[run.settings["domain"]["change_at"] or 0 :]))
        late.append(fmean(reveals for _, reveals in rows[-max(len(rows) // STAGES, 1) :]))
    return {"Plans lost a run": mean(lost), "Most lost": max(lost), "Reveals in the last fifth": mean(late)}
