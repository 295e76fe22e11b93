"""The methods: each is a preset of the agent's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Method:
    """Values for the settings of the same names, which override them."""

    predictor: Mapping[str, Any] = field(default_factory=lambda: {"name": "none"})
    controller: str = "plain"
    risk: float = 0.0
    appearance: bool = False
    transcriber: str | None = None
    """Set for a whole-picture baseline, which stands outside the loop."""


NO_INFERENCE = Method()
PAPER = Method(predictor={"name": "mixture"})
NO_REWEIGHT = Method(predictor={"name": "mixture", "reweight": False})
VERIFIED = Method(predictor={"name": "calibrated"}, controller="informed", appearance=True)
FRUGAL = replace(VERIFIED, risk=0.005)
LOOKALIKE = Method(appearance=True)
DIRECT = Method(transcriber="direct")
NATIVE_TWI = Method(transcriber="native_twi")
