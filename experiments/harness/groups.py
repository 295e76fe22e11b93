"""Pool the runs that differ only in their seed and trial, and say what sets each pool apart."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pitwi.experiments.harness.folder import Run, flatten

REPEATS = ("seed", "trial")
METHODS = ("direct", "native_twi", "no_inference", "no_reweight", "paper", "lookalike", "verified", "frugal")
UNFINISHED_NOTE = "Unfinished runs count only in a row that has no finished one, and then only the longest."
MAX_TYPED = 60  # characters of one value: a list of tiles would fill a table


@dataclass(frozen=True)
class Group:
    """Runs with the same settings, apart from seed and trial."""

    runs: Sequence[Run]
    """Those that count: the finished ones or, if there is none, those that got furthest."""
    settings: dict[str, Any]
    """What the runs share, by dotted key."""
    behind: Sequence[Run] = ()
    """The other, unfinished runs. Early episodes cost the most, so these would skew every mean."""

    @property
    def unfinished(self) -> int:
        return sum(not run.summary.get("complete") for run in (*self.runs, *self.behind))

    def differences(self, others: Iterable[Mapping[str, Any]], ignore: Collection[str] = ()) -> dict[str, Any]:
        """Its settings that any of these other settings disagree with."""
        others = list(others)
        own = {key: value for key, value in self.settings.items() if key not in ignore}
        return {key: value for key, value in own.items() if any(other.get(key) != value for other in others)}


def distinct(runs: Sequence[Run]) -> list[Run]:
    """One run for each seed and trial of the same settings: the first of those that got furthest."""
    return [max(copies, key=_progress) for copies in _pools(runs, ignore=())]


def group_runs(runs: Sequence[Run]) -> list[Group]:
    """Pool the distinct runs, in the order of each group's first run."""
    groups = []
    for pool in _pools(distinct(runs), ignore=REPEATS):
        furthest = max(map(_progress, pool))
        shared = {key: value for key, value in flatten(pool[0].settings).items() if key not in REPEATS}
        counted, behind = ([run for run in pool if (_progress(run) == furthest) is side] for side in (True, False))
        groups.append(Group(counted, shared, behind))
    return groups


def shared_settings(groups: Sequence[Group], chosen: Callable[[Group], Mapping[str, Any]]) -> dict[str, Any]:
    """The settings that `chosen` gives alike for every group."""
    first, *others = map(chosen, groups)
    return {key: value for key, value in first.items() if all((key, value) in other.items() for other in others)}


def in_order(runs: Sequence[Run]) -> list[Run]:
    """Sort by domain and by method, the paper's before ours, and otherwise keep the order."""

    def rank(run: Run) -> tuple[str, int]:
        method = run.settings.get("method")
        return str(flatten(run.settings).get("domain.name")), (*METHODS, method).index(method)

    return sorted(runs, key=rank)


def typed(settings: Mapping[str, Any]) -> str:
    """Dotted settings as they would be typed."""
    return " ".join(f"{key.removesuffix('.name')}={_typed(value)}" for key, value in settings.items())


def _typed(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":")).replace('"', "")
    kept = MAX_TYPED // 2 - 2
    return text if len(text) <= MAX_TYPED else f"{text[:kept]}...{text[-kept:]}"


def _progress(run: Run) -> tuple[bool, int]:
    return bool(run.summary.get("complete")), run.summary.get("episodes", 0)


def _pools(runs: Sequence[Run], ignore: Collection[str]) -> list[list[Run]]:
    pools: dict[str, list[Run]] = {}
    for run in runs:
        settings = {key: value for key, value in flatten(run.settings).items() if key not in ignore}
        if "library_sha256" in settings:  # A library is known by its hash, and may move.
            del settings["library"]
        pools.setdefault(json.dumps([run.kind, settings], sort_keys=True), []).append(run)
    return list(pools.values())
