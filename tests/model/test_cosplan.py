"""The paper's four methods on the real small model. What it scores is printed, not required."""

import json

import pytest

from pitwi.experiments.cosplan.experiment import CosplanExperiment
from pitwi.experiments.harness.job import carry_out

pytestmark = pytest.mark.model


@pytest.mark.parametrize(("method", "episodes"), [("vanilla", 3), ("cot", 2), ("sg", 2), ("sgi", 2)])
def test_every_reply_is_marked_or_counted(model, tmp_path, method, episodes):
    values = {"task": "blocks", "method": method, "episodes": episodes, "reorder": False, "room": 480, "model": model}
    carry_out(CosplanExperiment(values), tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    rows = [json.loads(line) for line in (tmp_path / "episodes.jsonl").read_text().splitlines()]
    print(f"\n{method}:", {key: summary[key] for key in ("counts", "options_chosen", "paid_calls", "bad_replies")})
    print(*(row["reason"] for row in rows), sep="\n")
    assert summary["episodes"] == episodes and summary["paid_calls"] >= episodes and summary["billed_tokens"] > 0
    for row in rows:
        unanswered = None in (row["answer"], row["detected"])
        assert row["marks"]["unanswered"] == unanswered
        assert row["cost"]["bad_replies"] or not unanswered
