"""From the agent's settings to its parts: a method's preset, overridden by what the user gave."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pitwi import plugins
from pitwi.agent_settings import AgentSettings
from pitwi.client import ModelClient
from pitwi.domain import Domain, Learning
from pitwi.errors import PitwiError
from pitwi.methods import Method
from pitwi.reveal import Eye, Misreads
from pitwi.settings import suggest

PREDICTORS = ["none", "mixture", "calibrated"]
CONTROLLERS = ["plain", "informed"]


class Steering(NamedTuple):
    """Which of the domain's checkers and controllers to use."""

    informed: bool
    settings: Mapping[str, Any]
    plugin: plugins.Spec = None
    """A controller that takes the place of the domain's."""


def make_domain(spec: plugins.Spec) -> Domain:
    if isinstance(spec, os.PathLike) or (isinstance(spec, str) and spec.lower().endswith((".yaml", ".yml"))):
        spec = {"name": "file", "path": Path(spec)}
    return plugins.build("domain", spec)


def make_steering(given: AgentSettings, method: Method) -> Steering:
    own = Steering(method.controller == "informed", {}, given.controller)
    if not isinstance(given.controller, str | Mapping | None):
        return own
    values = plugins.as_mapping(given.controller)
    name = values.pop("name", method.controller)
    if "_target_" in values or name in plugins.installed("controller"):
        return own
    _require("controller", name, [*CONTROLLERS, *plugins.installed("controller")])
    return Steering(name == "informed", values)


def make_eye(given: AgentSettings, model: ModelClient) -> Eye:
    spec = _with_default_name(given, "reader")
    misreads = {key: spec.pop(key) for key in Misreads.model_fields if isinstance(spec, dict) and key in spec}
    return Eye(plugins.build("reader", spec), model, Misreads.parse(misreads, "reader"), (given.seed, given.trial))


def make_learning(given: AgentSettings, method: Method, model: ModelClient) -> Learning:
    values = plugins.as_mapping(given.predictor)
    if values.get("name") in (None, method.predictor["name"]):
        values = {**method.predictor, **values}
    _require("predictor", kind := values.pop("name"), PREDICTORS)
    if kind == "none" and values:
        raise PitwiError(f"predictor.{next(iter(values))}: {given.method} has no predictor to set")
    proposer = plugins.build("proposer", _with_default_name(given, "proposer"))
    return Learning(kind, values, method.risk if given.risk is None else given.risk, given.learn, proposer, model)


def _with_default_name(given: AgentSettings, key: str) -> plugins.Spec:
    spec = getattr(given, key)
    return {"name": AgentSettings.model_fields[key].default, **spec} if isinstance(spec, Mapping) else spec


def _require(key: str, name: Any, known: list[str]) -> None:
    if name not in known:
        raise PitwiError(f"unknown {key} {name!r}; {suggest(str(name), known)}")
