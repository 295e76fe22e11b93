"""From the agent's settings to its parts: a method's preset, overridden by what the user gave."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pitwi.agent import plugins
from pitwi.agent.methods import Method
from pitwi.agent.settings import AgentSettings
from pitwi.domain import Domain
from pitwi.errors import IdleSetting, PitwiError
from pitwi.learning import LibraryFactory, LibrarySpec
from pitwi.perception.appearance.features import FeatureKind, require_features
from pitwi.perception.reveal import Misreads, RevealOperator
from pitwi.protocols import Library, Predictor
from pitwi.settings import suggest
from pitwi.vlm.client import ModelClient

CONTROLLERS = ["plain", "informed"]


class ControllerSpec(NamedTuple):
    """Which of the domain's checkers and controllers to use."""

    informed: bool
    settings: Mapping[str, Any]
    plugin: plugins.Spec = None
    """A controller that takes the place of the domain's."""


def make_domain(spec: plugins.Spec) -> Domain:
    if isinstance(spec, str | os.PathLike) and Path(spec).suffix.lower() == ".pddl":
        raise PitwiError(f"a domain in PDDL takes a YAML file with `rules: {Path(spec).name}` and labels or questions")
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
    if name not in CONTROLLERS:
        known = [*CONTROLLERS, *plugins.installed("controller")]
        raise PitwiError(f"unknown controller {name!r}; {suggest(str(name), known)}")
    return ControllerSpec(name == "informed", values)


def choose_appearance(given: AgentSettings, method: Method) -> FeatureKind | None:
    """The kind of features that appearance uses, or `None` if it is off."""
    if not (method.appearance if given.appearance is None else given.appearance):
        if given.features != AgentSettings.model_fields["features"].default:
            raise IdleSetting("features", "only appearance uses them, so give appearance=true too")
        return None
    if method.transcriber:
        raise IdleSetting("appearance", f"{given.method} has the model read the whole picture at once")
    require_features(given.features)
    return given.features


def make_reveal_operator(given: AgentSettings, model: ModelClient) -> RevealOperator:
    spec = _with_default_name(given, "reader")
    misreads = {key: spec.pop(key) for key in Misreads.model_fields if isinstance(spec, dict) and key in spec}
    return RevealOperator(
        plugins.build("reader", spec), model, Misreads.parse(misreads, "reader"), (given.seed, given.trial)
    )


def make_library_spec(given: AgentSettings, method: Method, model: ModelClient) -> LibrarySpec:
    spec, settings = given.predictor, {}
    if isinstance(spec, str | Mapping | None):
        spec = plugins.as_mapping(spec)
        if "_target_" not in spec and spec.get("name") in (None, method.predictor["name"]):
            spec = {**method.predictor, **spec}
        kind = str(spec.get("_target_") or spec["name"])
        settings = {key: value for key, value in spec.items() if key not in ("name", "_target_")}
        if kind == "none" and settings:
            raise IdleSetting(f"predictor.{next(iter(settings))}", f"{given.method} has no predictor to set")
    else:
        kind = f"{type(spec).__module__}.{type(spec).__qualname__}"
    plugin = plugins.build("predictor", spec)
    if isinstance(plugin, type) or not isinstance(plugin, Predictor | Library | LibraryFactory):
        raise PitwiError(
            "predictor: expected an instance of pitwi.protocols.Predictor or Library, or an object with a method "
            f"library(legend, geometry, learning), got {plugin!r:.80}"
        )
    proposer = plugins.build("proposer", _with_default_name(given, "proposer"))
    risk = method.risk if given.risk is None else given.risk
    return LibrarySpec(kind, settings, risk, given.learn, proposer, model, plugin)


def make_library(domain: Domain, learning: LibrarySpec) -> Library:
    """A domain may stand in for the methods' two predictors. Any other was asked for by the user, and is used."""
    if learning.kind in ("mixture", "calibrated"):
        return domain.library(learning)
    return learning.build(domain.legend, domain.geometry)


def _with_default_name(given: AgentSettings, key: str) -> plugins.Spec:
    spec = getattr(given, key)
    return {"name": AgentSettings.model_fields[key].default, **spec} if isinstance(spec, Mapping) else spec
