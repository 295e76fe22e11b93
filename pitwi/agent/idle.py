"""Refuse settings that would do nothing, since the user would take the result for their effect."""

from collections.abc import Iterator, Mapping
from typing import Any

from pitwi.agent.methods import Method
from pitwi.agent.settings import AgentSettings
from pitwi.errors import IdleSetting
from pitwi.learning import LibrarySpec

REWEIGHTING_KEYS = ("iterations", "masks", "mask_order")


def refuse_idle_settings(
    given: AgentSettings, method: Method, informed: bool, learning: LibrarySpec, uses_model: bool
) -> None:
    """Raise `IdleSetting` for a setting that differs from its default and that no part would read.

    `batch` is only an upper bound and `learn=false` only a ban, so both hold for every method.
    """
    for key, reason in _unread(given, method, informed, learning, uses_model):
        default = AgentSettings.model_fields[key].get_default(call_default_factory=True)
        if _bare(getattr(given, key)) != default:
            raise IdleSetting(key, reason)
    for key in learning.settings:
        if learning.kind == "mixture" and key in REWEIGHTING_KEYS and learning.settings.get("reweight") is False:
            raise IdleSetting(f"predictor.{key}", "no weights are fitted (reweight=false)")
        if learning.kind in ("calibrated", "tuples") and key == "spot_checks" and not learning.risk:
            raise IdleSetting(f"predictor.{key}", "it guards imputations, and at risk 0 there are none")


def _unread(
    given: AgentSettings, method: Method, informed: bool, learning: LibrarySpec, uses_model: bool
) -> Iterator[tuple[str, str]]:
    """The keys that this agent does not read, each with the reason."""
    if method.transcriber:
        reader = [] if _bare(given.reader) == "vlm" else ["reader"]  # It is true that the model does the reading.
        for key in (*reader, "predictor", "controller", "risk", "tolerance", "proposer", "legend_test", "library"):
            yield key, f"{given.method} has the model read the whole picture at once"
        return
    yield "transcriber", "only the methods direct and native_twi have one"
    if learning.kind != "mixture":
        yield "proposer", f"only the predictor mixture (method=paper) has one, and this is {learning.kind}"
    elif not given.learn:
        yield "proposer", "the library is frozen (learn=false), so nothing is proposed"
    if learning.kind == "none":
        yield "library", f"{given.method} has no predictor here, so it uses no patterns"
    if not informed:
        reason = "the controller plain trusts every reading and estimates no risk; use method=frugal or verified"
        yield "tolerance", reason
        if learning.kind in ("none", "mixture", "position", "context"):
            yield "risk", reason
    elif learning.risk:
        yield "tolerance", f"it holds only where risk is 0, and risk is {learning.risk}; set risk instead"
    if not uses_model and (given.model.name or given.model.base_url):
        yield "model", "no part asks it; add reader=vlm to have it read"


def _bare(part: Any) -> Any:
    """A part's name, if that is all that its mapping holds."""
    return part["name"] if isinstance(part, Mapping) and list(part) == ["name"] else part
