"""Pool the runs that differ only in their seed and trial, and say what sets each pool apart."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pitwi.experiments.harness.folder import Run, flatten

REPEATS = ("seed", "trial")
METHODS = ("direct", "native_twi", "no_inference", "no_reweight", "paper", "verified", "frugal")


@dataclass(frozen=True)
class Group:
    runs: Sequence[Run]
    settings: dict[str, Any]
    """What the runs share, by dotted key."""

    def differences(self, others: Sequence["Group"], ignore: Sequence[str] = ()) -> str:
        """Its values for the keys on which these groups disagree, as they would be typed."""
        keys = [key for key in self.settings if key not in ignore]
        odd = [key for key in keys if any(other.settings.get(key) != self.settings[key] for other in others)]
        return " ".join(f"{key.removesuffix('.name')}={_typed(self.settings[key])}" for key in odd)


def group_runs(runs: Sequence[Run]) -> list[Group]:
    """In the order of each group's first run."""
    pools: dict[str, Group] = {}
    for run in runs:
        shared = {key: value for key, value in flatten(run.settings).items() if key not in REPEATS}
        key = json.dumps(shared, sort_keys=True)
        pools[key] = Group([*pools[key].runs, run] if key in pools else [run], shared)
    return list(pools.values())


def in_order(runs: Sequence[Run]) -> list[Run]:
    """By domain and by method, the paper's before ours, and otherwise as given."""

    def rank(run: Run) -> tuple[str, int]:
        method = run.settings.get("method")
        return str(flatten(run.settings).get("domain.name")), (*METHODS, method).index(method)

    return sorted(runs, key=rank)


def _typed(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":")).replace('"', "")
    return text if len(text) <= 60 else f"{text[:28]}...{text[-28:]}"
