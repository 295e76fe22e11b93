"""The studies: first the paper's, then those of our own methods."""

from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from pitwi.agent.methods import FRUGAL
from pitwi.envs.frozenlake.tiles import STANDARD, random_tiles
from pitwi.experiments.reproduce import published
from pitwi.experiments.reproduce.columns import (
    calls,
    failures,
    length,
    recovery,
    saved_against,
    saved_against_published,
    scores,
    stages,
    tokens,
)
from pitwi.experiments.reproduce.risk import RISK_STUDIES
from pitwi.experiments.reproduce.study import Arm, Study

LAKE, CRAFTER, CUBE = DOMAINS = ("frozenlake", "crafter", "cube")
OURS = ("verified", "frugal")
METHODS = ("no_inference", "no_reweight", "paper", *OURS)
FEW = 3  # runs of a costly arm
SAVED = saved_against("no_inference")

MAIN = [Arm(domain, method) for domain, method in product(DOMAINS, METHODS)]


def _few_on_crafter(arm: Arm) -> Arm:
    return replace(arm, most_runs=FEW) if arm.domain == CRAFTER else arm


def _transfer(domain: str, small: int, method: str) -> Arm:
    return Arm(
        domain,
        method,
        {"learn": False},
        {"Side": f"{small} to {2 * small}"},
        worlds=lambda *_: {"size": 2 * small},
        library=None if method == "no_inference" else Arm(domain, method),
    )


def _write_corners(true: bool, irrelevant: bool, path: Path) -> None:
    from pitwi.envs.cube.ablation import write_library

    write_library(path, true, irrelevant)


def _corners(sources: str, reweight: bool = True) -> Arm:
    true, irrelevant = "true" in sources, "irrelevant" in sources
    off: dict[str, dict[str, Any]] = {"placeholder": {"placeholders": False}, "proposed": {"proposals": 0}}
    predictor = {key: value for source in off if source not in sources for key, value in off[source].items()}
    return Arm(
        CUBE,
        "paper" if reweight else "no_reweight",
        {"predictor": predictor} if predictor else {},
        {"Patterns": sources},
        library=partial(_write_corners, true, irrelevant) if true or irrelevant else None,
    )


def _parts(domain: str, predictor: str, controller: str) -> Arm:
    presets = {("none", "plain"): "no_inference", ("mixture", "plain"): "paper", ("calibrated", "informed"): "frugal"}
    method = presets.get((predictor, controller))
    keys = {} if method else {"predictor": predictor, "controller": controller}
    return Arm(domain, method or "frugal", keys, {"Method": method, "Predictor": predictor, "Controller": controller})


def _tiles(count: int, twins: bool, seed: int, _episodes: int) -> dict[str, Any]:
    return {"tiles": random_tiles(count, seed, twins)}


def _changing(seed: int, episodes: int) -> dict[str, Any]:
    return {"change_at": episodes // 2, "later_tiles": random_tiles(len(STANDARD), seed)}


def _misreads(domain: str, method: str, rate: float, repeat: bool) -> Arm:
    keys = {"reader": {"misread": rate, "repeat": repeat}} if rate else {}
    labels = {"Misreads": f"{rate:.0%}" + (", repeating" if repeat else "")}
    arm, costly = Arm(domain, method, keys, labels), domain == CRAFTER
    if repeat:  # A world has few distinct crops, so a run is either hit or spared: many short runs tell more.
        return replace(arm, sets=12 if costly else 40, most_episodes=4 if costly else 15)
    return replace(arm, most_runs=FEW) if costly or rate not in (0, 0.03) else arm


OTHER_LAKES = [
    *(
        Arm(LAKE, "", labels={"Lakes": f"{n} random tiles"}, worlds=partial(_tiles, n, False), most_runs=FEW)
        for n in range(3, 13)
    ),
    Arm(LAKE, "", labels={"Lakes": "6 random tiles, two of them twins"}, worlds=partial(_tiles, 6, True), sets=40),
    Arm(LAKE, "", labels={"Lakes": "no pattern"}, worlds=lambda *_: {"tiles": None}),
]
SURPRISES = [
    Arm(LAKE, "", labels={"Surprise": "tiles change halfway"}, worlds=_changing),
    Arm(
        LAKE,
        "",
        labels={"Surprise": "library of the standard tiles, lakes of others"},
        worlds=partial(_tiles, 6, False),
        library=Arm(LAKE, "frugal"),
    ),
]
MISREADS = [(0.0, False), (0.01, False), (0.03, False), (0.1, False), (0.03, True)]

STUDIES = {
    "table1": Study(
        "Table 1: accuracy against the whole-picture baselines",
        [Arm(domain, method) for domain, method in product(DOMAINS, ("direct", "native_twi", "paper"))],
        [scores, tokens],
        published=published.table_1,
        in_paper=True,
        needs_model=True,
    ),
    "table2": Study(
        "Table 2: efficiency",
        MAIN,
        [scores, SAVED, saved_against("paper", OURS), saved_against_published(published.table_2, OURS), tokens],
        "Tokens are input plus output, and nominal unless billed. Published reveals follow from published tokens.",
        published.table_2,
        in_paper=True,
    ),
    "figure2": Study("Figure 2: reveals in each fifth of a run", MAIN, [stages], in_paper=True),
    "transfer": Study(
        "Appendix A.1: a library learned on small maps, frozen on large ones",
        [
            _transfer(domain, small, method)
            for domain, small in ((CRAFTER, 64), (LAKE, 16))
            for method in ("no_inference", "paper", "frugal")
        ],
        [scores, SAVED, saved_against("paper", OURS), saved_against_published(published.transfer, OURS)],
        published=published.transfer,
        in_paper=True,
    ),
    "cube_ablation": Study(
        "Appendix C.3: the cube's patterns by source",
        [
            Arm(CUBE, "no_inference", labels={"Patterns": "none"}),
            *map(_corners, ("placeholder", "true", "irrelevant", "proposed", "true, irrelevant")),
            *map(_corners, ("placeholder, proposed", "placeholder, true", "placeholder, true, irrelevant")),
            *(_corners(sources, reweight=False) for sources in ("true, irrelevant", "placeholder, proposed")),
        ],
        [scores],
        "The paper describes these ablations and gives no figures.",
        in_paper=True,
    ),
    "gates": Study(
        "Section 3.2: gates that pass unknown cells, and gates that need them present and matched",
        [
            Arm(
                domain,
                "paper",
                {"predictor": {"gates": gates}} if gates == "matched" else {},
                {"Gates": gates},
                most_runs=FEW,
            )
            for domain, gates in product((LAKE, CRAFTER), ("open", "matched"))
        ],
        [scores],
        in_paper=True,
    ),
    "reweighting": Study(
        "What reweighting gains on Crafter, with and without proposals that favour rare labels",
        [
            Arm(CRAFTER, method, keys, {"Proposals": "the commonest" if keys else "balanced"}, most_runs=FEW)
            for keys, method in product(({}, {"proposer": {"balanced": False}}), ("no_reweight", "paper"))
        ],
        [scores],
    ),
    "lookalikes": Study(
        "Drawn worlds with appearance, beside the baseline that only groups look-alikes",
        [
            Arm(domain, method, {"appearance": True}, most_runs=FEW)
            for domain, method in product(DOMAINS, ("lookalike", *OURS))
        ],
        [scores],
    ),
    "parts": Study(
        "What the predictor and the controller each contribute",
        [
            _few_on_crafter(_parts(*choice))
            for choice in product(DOMAINS, ("none", "mixture", "calibrated"), ("plain", "informed"))
        ],
        [scores, SAVED],
        "A row that is none of the methods has frugal's risk.",
    ),
    "risk": Study(
        "Reveals against accuracy, over our risk and the paper's threshold",
        [
            Arm(LAKE, "verified", labels={"Setting": "risk=0"}),
            *(
                Arm(LAKE, "frugal", {} if risk == FRUGAL.risk else {"risk": risk}, {"Setting": f"risk={risk}"})
                for risk in (0.001, FRUGAL.risk, 0.02, 0.05, 0.2)
            ),
            *(
                Arm(
                    LAKE,
                    "paper",
                    {"predictor": {"threshold": threshold}},
                    {"Setting": f"predictor.threshold={threshold}"},
                )
                for threshold in (0.999, 0.995, 0.99, 0.95, 0.8)
            ),
        ],
        [scores, failures],
        "The rate's bounds are a 95% binomial interval over all plans, to set against the stated risk.",
    ),
    "other_lakes": Study(
        "Other tiles, and none",
        [replace(arm, method=method) for arm in OTHER_LAKES for method in ("no_inference", "frugal")],
        [scores, SAVED, failures],
        "Each seed has its own set of tiles. Twins differ in one cell. The rate's bounds are a 95% binomial interval.",
    ),
    "recovery": Study(
        "When the library stops fitting",
        [replace(arm, method=method) for arm in SURPRISES for method in OURS],
        [scores, recovery],
    ),
    "batch": Study(
        "Sixteen reveals a call",
        [
            Arm(domain, method, {"batch": batch} if batch > 1 else {}, {"Batch": batch}, most_runs=FEW)
            for domain, method, batch in product(DOMAINS, OURS, (1, 16))
        ]
        + [
            Arm(domain, "verified", {"batch": 16, "predictor": "none"}, {"Batch": "16, no learning"}, most_runs=FEW)
            for domain in DOMAINS
        ],
        [scores, calls],
        "Tokens are nominal.",
    ),
    "misreads": Study(
        "Accuracy against the share of misreads",
        [
            _misreads(domain, method, rate, repeat)
            for domain, method, (rate, repeat) in product(DOMAINS, ("paper", *OURS), MISREADS)
            if domain != CRAFTER or rate in (0, 0.03)
        ],
        [length, scores],
        "Misreads are put into the offline reader's answers. Repeating ones come again whenever a crop is shown "
        "alike; their runs are many and short, so the cold start weighs more in their reveals.",
    ),
    **RISK_STUDIES,
}
