"""From the agent's settings to its parts: a method's preset, overridden by what the user gave."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pitwi.agent import plugins
from pitwi.agent.methods import Method
from pitwi.agent.settings import AgentSettings
from pitwi.domain import Domain, LibrarySpec
from pitwi.errors import PitwiError
from pitwi.perception.reveal import Misreads, RevealOperator
from pitwi.settings import suggest
from pitwi.vlm.client import ModelClient

PREDICTORS = ["none", "mixture", "calibrated"]
CONTROLLERS = ["plain", "informed"]


class ControllerSpec(NamedTuple):
    """Which of the domain's checkers and controllers to use."""

    informed: bool
    settings: Mapping[str, Any]
    plugin: plugins.Spec = None
    """A controller that takes the place of the domain's."""


def make_domain(spec: plugins.Spec) -> Domain:
    if isinstance(spec, os.PathLike) or (isinstance(spec, str) and spec.lower().endswith((".yaml", ".yml"))):
        spec = {"name": "file", "path": Path(spec)}
    return plugins.build("domain", spec)


def make_controller_spec(given: AgentSettings, method: Method) -> ControllerSpec:
    own = ControllerSpec(method.controller == "informed", {}, given.controller)
    if not isinstance(given.controller, str | Mapping | None):
        return own
    values = plugins.as_mapping(given.controller)
    name = values.pop("name", method.controller)
    if "_target_" in values or name in plugins.installed("controller"):
        return own
    _require("controller", name, [*CONTROLLERS, *plugins.installed("controller")])
    return ControllerSpec(name == "informed", values)


def make_reveal_operator(given: AgentSettings, model: ModelClient) -> RevealOperator:
    spec = _with_default_name(given, "reader")
    misreads = {key: spec.pop(key) for key in Misreads.model_fields if isinstance(spec, dict) and key in spec}
    return RevealOperator(
        plugins.build("reader", spec), model, Misreads.parse(misreads, "reader"), (given.seed, given.trial)
    )


def make_library_spec(given: AgentSettings, method: Method, model: ModelClient) -> LibrarySpec:
    values = plugins.as_mapping(given.predictor)
    if values.get("name") in (None, method.predictor["name"]):
        values = {**method.predictor, **values}
    _require("predictor", kind := values.pop("name"), PREDICTORS)
    if kind == "none" and values:
        raise PitwiError(f"predictor.{next(iter(values))}: {given.method} has no predictor to set")
    proposer = plugins.build("proposer", _with_default_name(given, "proposer"))
    return LibrarySpec(kind, values, method.risk if given.risk is None else given.risk, given.learn, proposer, model)


def _with_default_name(given: AgentSettings, key: str) -> plugins.Spec:
    spec = getattr(given, key)
    return {"name": AgentSettings.model_fields[key].default, **spec} if isinstance(spec, Mapping) else spec


def _require(key: str, name: Any, known: list[str]) -> None:
    if name not in known:
        raise PitwiError(f"unknown {key} {name!r}; {suggest(str(name), known)}")
