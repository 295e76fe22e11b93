"""The defaults of a stored run's settings, which tell what its user chose and fill in keys newer than the run."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from pitwi.agent import plugins
from pitwi.errors import PitwiError
from pitwi.experiments.harness.folder import Run
from pitwi.experiments.harness.job import without_limits
from pitwi.experiments.run.settings import RunSettings
from pitwi.perception.reveal import Misreads


@cache
def defaults(domain: str) -> dict[str, Any]:
    """The nested settings of `pitwi run domain=NAME`. Only pitwi's own benchmarks are imported to learn theirs."""
    settings = without_limits(RunSettings.parse({"domain": domain}).model_dump(mode="json"))
    settings["reader"] |= Misreads().model_dump()
    point = plugins.installed("benchmark").get(domain)
    if point and point.module.startswith("pitwi."):
        with suppress(PitwiError):  # It may need an extra that is not installed.
            fields = plugins.find("benchmark", domain).model_construct()
            settings["domain"] |= fields.model_dump(mode="json")
    return settings


def with_defaults(run: Run) -> Run:
    """The run with every key that it does not record, so that equal settings compare equal."""
    return replace(run, settings=_filled(run.settings, defaults(run.settings["domain"]["name"])))


def _filled(given: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    filled = dict(given)
    for key, value in usual.items():
        own = filled.setdefault(key, value)
        if isinstance(own, Mapping) and isinstance(value, Mapping):
            filled[key] = _filled(own, value)
    return filled
