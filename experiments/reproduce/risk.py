"""The studies of whether the stated risk is true, and of what patterns and appearance contribute on photographs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from pitwi.arrays import Floats
from pitwi.experiments.harness.folder import Run
from pitwi.experiments.harness.tables import Cell, Figure
from pitwi.experiments.reproduce.columns import scores
from pitwi.experiments.reproduce.study import Arm, Outcome, Study

LAKE = "frozenlake"
HEADLINE, RUNS, FEW = 20, 10, 2  # runs of a row in the README, of another, and of one whose outcome is not close
SETTLED = ("solved", "no_plan")
SWAPS = {"misread": 0.1, "among": ["ice", "hole"]}
BINS = np.array([0, 0.001, 0.005, 0.02, 0.1, 0.3, 0.6, 1])  # of the stated risk, in the plot


def _photos(method: str, right: bool, tiles: bool = True) -> Arm:
    labels = {"Lakes": "photos" if tiles else "photos, no tiles", "Reader": "always right" if right else "fallible"}
    keys = {"appearance": True} | ({"reader": "oracle"} if right else {})
    return Arm(LAKE, method, keys, labels, lambda *_: {} if tiles else {"tiles": None}, sets=RUNS, photos=True)


def _flipped(share: float) -> Arm:
    labels = {"Lakes": f"{share:.1%} flipped", "Reader": "always right"}
    return Arm(LAKE, "frugal", {}, labels, lambda *_: {"flipped": share}, sets=RUNS, length=3)


def _ablated(right: bool, patterns: bool, appearance: bool) -> Arm:
    arm = _photos("frugal", right)
    keys = {**arm.keys, "appearance": appearance} | ({} if patterns else {"predictor": "none"})
    labels = {"Reader": arm.labels["Reader"], "Patterns": "on" if patterns else "off"}
    runs = HEADLINE if not right and patterns == appearance else RUNS if patterns and appearance else FEW
    return replace(arm, keys=keys, labels=labels, sets=runs)


def _plans(runs: Sequence[Run]) -> Floats:
    """(3, plans): each plan's stated risk, whether it was wrong, and whether it was called settled."""
    rows = (row for run in runs for row in run.rows())
    return np.array([(row["risk"] or 0, not row["success"], row["status"] in SETTLED) for row in rows], float).T


def calibration(outcome: Outcome) -> dict[str, Cell]:
    """Wrong plans beside the sum of their stated risks, among all and among those called settled."""
    risk, wrong, settled = _plans(outcome.runs)
    return {
        "Plans": len(risk),
        "Wrong": int(wrong.sum()),
        "Sum of risks": Figure(float(risk.sum())),
        "Settled": Figure(float(settled.mean()), style=".1%"),
        "Wrong and settled": int(wrong @ settled),
        "Their sum of risks": Figure(float(risk @ settled)),
    }


def draw_calibration(runs: Mapping[Arm, Sequence[Run]], forms: Sequence[str]) -> dict[str, bytes]:
    """Plot wrong plans against stated risks: summed for each row, and pooled by the size of the risk."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure as Canvas
    from scipy.stats import binomtest

    from pitwi.experiments.report.charts import STYLE, saved

    plans = {", ".join(map(str, [arm.method, *arm.labels.values()])): _plans(own) for arm, own in runs.items()}
    risk, wrong, _ = np.hstack(list(plans.values()))
    bins = np.digitize(risk, BINS[1:-1])
    with rc_context(STYLE):  # type: ignore[arg-type]
        canvas = Canvas((9, 4.9), dpi=90, layout="constrained")
        rows, pooled = canvas.subplots(1, 2)
        for axes, line in ((rows, np.geomspace(0.05, len(risk) / 8, 99)), (pooled, np.geomspace(1e-4, 1, 99))):
            axes.plot(line, line, color="#6b7280", lw=1, label="As stated")
            axes.plot(line, 2 * line, color="#6b7280", lw=1, ls="--", label="Twice as stated")
        for name, (own_risk, own_wrong, _) in plans.items():
            rows.plot(own_risk.sum(), own_wrong.sum(), "o", label=name)
        for inside in (bins == number for number in np.unique(bins)):
            stated = max(risk[inside].mean(), 1e-4)
            pooled.plot(
                [stated] * 2, binomtest(int(wrong[inside].sum()), inside.sum()).proportion_ci(), color="#111827"
            )
            pooled.plot(stated, wrong[inside].mean(), "o", color="#111827")
        for axes, linear in ((rows, 1), (pooled, 1e-4)):
            axes.set_xscale("symlog", linthresh=linear)
            axes.set_yscale("symlog", linthresh=linear)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter("{x:g}")
        rows.set(title="Each row", xlabel="Sum of stated risks", ylabel="Wrong plans")
        pooled.set(title="All plans, by stated risk", xlabel="Stated risk", ylabel="Share wrong, 95% interval")
        canvas.legend(*rows.get_legend_handles_labels(), loc="outside lower center", ncols=3, fontsize=8)
    return saved(canvas, forms)


RISK_STUDIES = {
    "calibration": Study(
        "Wrong plans against stated risks",
        [
            _photos("frugal", right=True),
            replace(_photos("frugal", right=False), sets=HEADLINE),
            _photos("verified", right=False),
            _photos("frugal", right=False, tiles=False),
            replace(_photos("verified", right=False, tiles=False), sets=FEW),
            _flipped(0.005),
            replace(_flipped(0.02), sets=FEW),
            Arm(
                LAKE,
                "verified",
                {"reader": SWAPS, "learn": False},
                {"Lakes": "a new agent for each", "Reader": "swaps ice and hole in 10%"},
                sets=300,
                most_episodes=1,
            ),
        ],
        [scores, calibration],
        "The fallible reader is the setting photo_reader. An uncertain answer counts as right if its plan is. "
        "Runs on flipped lakes are three times as long.",
        picture=draw_calibration,
    ),
    "evidence": Study(
        "Patterns and appearance on photographs, alone and together",
        [_ablated(*choice) for choice in product((True, False), (False, True), (False, True))],
        [scores, calibration],
        "The fallible reader is the setting photo_reader. An uncertain answer counts as right if its plan is.",
    ),
}
