"""The agent's settings: keywords of `Agent`, and keys of `pitwi run`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from pitwi.perception.appearance.features import FeatureKind
from pitwi.perception.legend_test import LegendTestSettings
from pitwi.settings import Settings
from pitwi.vlm.client import ModelSettings

MAX_BATCH = 64


class AgentSettings(Settings):
    """A part is a name, a mapping of `name` or `_target_` and its settings, or (in Python) the object itself."""

    method: str = "verified"
    """A preset of `predictor`, `controller` and `risk`, which override it, or a whole-picture baseline."""
    risk: float | None = Field(None, ge=0, lt=1)
    """The accepted chance of a wrong plan. At 0 nothing is imputed."""
    tolerance: float = Field(0.004, gt=0, lt=1)
    """The accepted chance of a wrong plan through misreads, where `risk` is 0."""
    predictor: Any = None
    """`none`, `mixture` (the paper's), `calibrated` (ours), its parts `tuples`, `position`, `context`, or a plugin."""
    controller: Any = None
    """`plain` (the paper's), `informed` (ours), or a plugin that works beside the method's checker."""
    appearance: bool | None = None
    """Whether cells that look alike share a reading, and looks count as evidence. By default they do for `verified`,
    `frugal` and `lookalike`."""
    features: FeatureKind = "histograms"
    """What appearance learns from: `histograms` of gradients and colours, or `dinov2`, which needs `pitwi[local]`."""
    reader: Any = "legend"
    """`legend` (offline), `vlm`, `siglip` (in this process), or a plugin."""
    proposer: Any = "miner"
    """What proposes patterns to the predictor `mixture`: `miner` (offline), `vlm`, or a plugin."""
    transcriber: Mapping[str, Any] = Field(default_factory=dict)
    """Settings of the method `direct` or `native_twi`."""
    model: ModelSettings = Field(default_factory=ModelSettings)
    """The model that `vlm` parts and the baselines ask."""
    legend_test: LegendTestSettings = Field(default_factory=LegendTestSettings)
    """The test of the reader before the first episode."""
    batch: int = Field(1, ge=1, le=MAX_BATCH)
    """The most reveals a call. The paper's controllers always take one."""
    library: Path | None = None
    """A saved library to start from."""
    learn: bool = True
    """`false` freezes the library."""
    seed: int = Field(0, ge=0)
    """Seeds the agent and, in a run, fixes the worlds for every method."""
    trial: int = Field(0, ge=0)
    """Varies only the agent."""

    @field_validator("model", mode="before")
    @classmethod
    def _name_alone(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value
