"""An episode's line of `episodes.jsonl`, and the summary of many."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from pitwi.agent.agent import Result
from pitwi.arrays import UNKNOWN
from pitwi.domain import Instance
from pitwi.experiments.harness.folder import Row
from pitwi.vlm.costs import Cost, Costed

PURPOSES = ("perception", "proposal")


def score(instance: Instance, result: Result) -> Row:
    world = result.world
    believed = world.labels
    reason = result.reason or result.status if result.plan is None else instance.judge(result.plan, believed)
    grounded = believed != UNKNOWN
    grounded[list(world.task.given)] = False
    return {
        "success": reason is None,
        "status": result.status,
        "reason": reason,
        "risk": None if result.risk is None else float(result.risk),
        **cost_columns(result),
        "grounded": int(grounded.sum()),
        "imputed": int((grounded & (world.revealed == UNKNOWN)).sum()),
        "wrong": int((grounded & (believed != instance.labels)).sum()),
        "plan": result.plan,
        **instance.record,
    }


def cost_columns(answer: Costed) -> Row:
    return {
        "reveals": answer.reveals,
        "calls": answer.calls,
        "paid_calls": answer.costs.perception.paid_calls,
        "costs": {purpose: _stored(getattr(answer.costs, purpose)) for purpose in PURPOSES},
    }


def summarise(rows: Iterable[Row], legend_test: Cost) -> dict[str, Any]:
    sums: Counter[str] = Counter()
    costs = dict.fromkeys(PURPOSES, Cost())
    risks = []
    for row in rows:
        sums.update({key: row.get(key, 0) for key in ("success", "grounded", "wrong")}, episodes=1)
        sums["uncertain"] += row["status"] == "uncertain"
        sums["silent_failures"] += row["status"] == "solved" and not row["success"]
        costs = {purpose: cost.plus(Cost(**row["costs"][purpose])) for purpose, cost in costs.items()}
        risks += [] if row["risk"] is None else [row["risk"]]
    episodes, perception = sums["episodes"], costs["perception"]
    total = perception.plus(costs["proposal"])
    split = costs | {"total": total}
    return {
        "episodes": episodes,
        "failures": episodes - sums["success"],
        "uncertain": sums["uncertain"],
        "silent_failures": sums["silent_failures"],
        "planning_accuracy": sums["success"] / episodes,
        "grounding_accuracy": 1 - sums["wrong"] / sums["grounded"] if sums["grounded"] else 0.0,  # equation 13
        "estimated_risk": sum(risks) / len(risks) if risks else None,
        "reveals_per_episode": perception.reveals / episodes,
        "calls_per_episode": perception.calls / episodes,
        "paid_calls_per_episode": perception.paid_calls / episodes,
        "nominal_tokens_per_episode": {name: cost.nominal_tokens / episodes for name, cost in split.items()},
        "billed_tokens_per_episode": {
            name: cost.billed_tokens and cost.billed_tokens / episodes for name, cost in split.items()
        },
        "paid_calls": total.plus(legend_test).paid_calls,
        "billed_tokens": total.plus(legend_test).billed_tokens,
        **{name: _totals(cost) for name, cost in (costs | {"legend_test": legend_test}).items()},
    }


def _stored(cost: Cost) -> dict[str, int]:
    return {key: value for key, value in cost._asdict().items() if value and key != "unreported_estimate"}


def _totals(cost: Cost) -> dict[str, int | None]:
    known = cost.billed_tokens is not None
    return {
        **{key: getattr(cost, key) for key in ("reveals", "calls", "paid_calls", "bad_replies")},
        "nominal_input": cost.nominal_input,
        "nominal_output": cost.nominal_output,
        "billed_input": cost.reported_input if known else None,
        "cached_input": cost.cached_input,
        "billed_output": cost.reported_output if known else None,
    }
