"""The keys of `pitwi run`."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, model_validator

from pitwi.agent.plugins import as_mapping
from pitwi.agent.settings import AgentSettings
from pitwi.experiments.harness.experiment import uncached

NAMED_PARTS = ("domain", "reader", "proposer")  # those with a default name


class RunSettings(AgentSettings):
    """The agent's settings and these, and `out`: the run's folder. The model's cache is off unless asked for."""

    method: str = "frugal"
    """As for the agent, with another default, since here every plan is scored."""
    domain: str | Mapping[str, Any] = "frozenlake"
    """The benchmark that generates the worlds, with its settings under `domain.*`."""
    appearance: bool = False
    """As for the agent, but off, so that figures compare with the paper's. It is on for `lookalike` and `play`."""
    episodes: int = Field(100, ge=1, le=1_000_000)
    """How many worlds the agent plans in, one after another."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, values: Any) -> Any:
        """Name each part, so that `reader=legend` and no word on the reader are the same run."""
        values = dict(values)
        for key in NAMED_PARTS:
            if isinstance(values.get(key), str | Mapping | None):
                part = as_mapping(values.get(key))
                values[key] = {"name": part.get("_target_", cls.model_fields[key].default)} | part
        if isinstance(values.get("model"), str | Mapping | None):
            values["model"] = uncached(values.get("model"))
        played = isinstance(domain := values.get("domain"), Mapping) and domain["name"] == "play"
        if values.get("appearance") is None:
            values["appearance"] = values.get("method") == "lookalike" or played
        return values

    def for_agent(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in AgentSettings.model_fields}
