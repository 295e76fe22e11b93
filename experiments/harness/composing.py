"""From a command line to each job's values. Hydra parses, sweeps and composes the files; we set the keys.

Hydra itself refuses a key that no file states, and the defaults are stated in the settings classes alone.
"""

import argparse
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, flag_override
from omegaconf.errors import OmegaConfBaseException

from pitwi.errors import PitwiError
from pitwi.experiments.harness.config_files import start_hydra
from pitwi.experiments.overrides import assign, parent
from pitwi.settings import suggest
from pitwi.support.extras import require_extra

MAX_JOBS = 10_000
PATHS = ("out", "library", "items")  # Their values may be file names, which Hydra's grammar would reject or retype.
FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")  # Hydra's own names for `out`
# Hydra's settings that would do nothing here, each with the values that ask for nothing, and the reason.
IDLE = {
    "hydra.sweep.subdir": ((), "a job's folder is named after its swept values, within `out`"),
    "hydra.output_subdir": (("null",), "a run's settings are in its run.json"),
    "hydra.job.chdir": (("false",), "jobs stay in the working folder"),
    "hydra.verbose": (("false",), "pitwi keeps no log"),
    "hydra/job_logging": (("none", "disabled"), "pitwi keeps no log"),
    "hydra/hydra_logging": (("none", "disabled"), "pitwi keeps no log"),
}


class Choice(NamedTuple):
    """One `key=value` of one job."""

    key: str
    value: Any
    text: str
    """The value as typed."""
    deleted: bool = False


@dataclass(frozen=True)
class Order:
    """What a command line asks of one job."""

    number: int
    choices: Sequence[Choice]
    swept: Sequence[Choice]

    @property
    def label(self) -> str:
        return " ".join(f"{choice.key}={choice.text}" for choice in self.swept)

    def note_in(self, hydra: DictConfig) -> None:
        """Fill in what Hydra's own settings say of a job: its number and its overrides."""
        lines = {c.key: f"~{c.key}" if c.deleted else f"{c.key}={c.text}" for c in self.choices}
        naming = hydra.job.config.override_dirname
        # A key that takes its value from the name cannot be part of the name.
        named = [
            line for key, line in lines.items() if key not in naming.exclude_keys and "override_dirname" not in line
        ]
        with flag_override(hydra, "readonly", False):
            hydra.job.num, hydra.job.id = self.number, str(self.number)
            hydra.overrides.task = [literal(line) for line in lines.values()]
            hydra.job.override_dirname = literal(naming.item_sep.join(sorted(named)).replace("=", naming.kv_sep))


def literal(text: str) -> str:
    """Escape text, so that OmegaConf finds no interpolation in it."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def full_config(hydra: DictConfig, values: Mapping[str, Any], folder: Path, mode: RunMode) -> DictConfig:
    """Put together what Hydra would show a callback: a job's keys, and its own settings with the true folder."""
    config = OmegaConf.create({**values, "hydra": hydra})
    OmegaConf.set_readonly(own := config.hydra, False)
    own.mode, own.output_subdir = mode, ".hydra"
    own.runtime.output_dir = own.run.dir = own.sweep.dir = literal(str(folder.absolute()))
    return config


@contextmanager
def hydra_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeDecodeError) as error:
        if isinstance(error, MissingConfigException) and "submitit" in (error.missing_cfg_file or ""):
            require_extra("slurm", "this launcher", "submitit")
        message = str(error) or str(error.__cause__)
        raise PitwiError(re.split(r"\n\s*(?:Config search path|Search path|full_key):", message)[0]) from None


def parse_arguments(name: str, usage: str, argv: Sequence[str], sweeps: bool = True) -> argparse.Namespace:
    parser = argparse.ArgumentParser(f"pitwi {name}", description=usage, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="a setting; dotted keys reach into parts")
    if sweeps:
        parser.add_argument("-m", "--multirun", action="store_true", help="sweep over values such as seed=0,1,2")
    parser.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="print the settings, and do not run")
    parser.add_argument("--resolve", action="store_true", help=argparse.SUPPRESS)  # Hydra's flag; we always do.
    parser.add_argument(
        "-cd", "--config-dir", "-cp", "--config-path", metavar="DIR", help="a folder of your own YAML files"
    )
    parser.add_argument("-cn", "--config-name", default=name, metavar="NAME", help="the YAML file to start from")
    arguments, others = parser.parse_known_intermixed_args(argv)
    if others:
        parser.error(f"unrecognized argument {others[0]}: settings are KEY=VALUE, such as episodes=10")
    return arguments


class Composer:
    """The Hydra application of one command line."""

    def __init__(self, arguments: argparse.Namespace, parts: Sequence[str]) -> None:
        self.name, self._parts = arguments.config_name, parts
        self.loader = start_hydra(arguments.config_dir)
        self._parser = OverridesParser.create(self.loader)
        self._composed: dict[tuple[str, ...], DictConfig] = {}
        self._or_sweep = ", or add -m to sweep" if "multirun" in arguments else ""
        self._resolved = OmegaConf.create()
        self._groups: dict[str, list[str]] = {}

        lines = [
            re.sub(rf"^\+*({'|'.join(map(re.escape, FOLDER_KEYS))})=", "out=", line) for line in arguments.overrides
        ]
        self._for_hydra = [line for line in lines if re.match(r"[+~]*hydra[./]", line)]
        self._axes = [self._axis(line) for line in lines if line not in self._for_hydra]
        self._listed = self.loader.compute_defaults_list(self.name, [], RunMode.MULTIRUN).overrides.known_choices
        self.hydra = self.compose(self.files([axis[0] for axis in self._axes])).hydra
        """Hydra's own settings, as the first job has them."""
        self.multirun = getattr(arguments, "multirun", False) or self.hydra.mode == RunMode.MULTIRUN
        self._refuse_idle()

    def orders(self) -> list[Order]:
        axes = self._axes
        if self.multirun:
            if not self.hydra.sweeper._target_.endswith("BasicSweeper"):
                raise PitwiError("hydra/sweeper: only the basic sweeper is supported")
            axes = [self._axis(f"{key}={values}") for key, values in (self.hydra.sweeper.params or {}).items()] + axes
        axes = list({axis[0].key: axis for axis in axes}.values())
        count = 1
        for axis in axes:
            count *= len(axis)
            if len(axis) > 1 and not self.multirun:
                raise PitwiError(f"{axis[0].key} has several values: write a list as [a,b]{self._or_sweep}")
        if count > MAX_JOBS:
            raise PitwiError(f"a sweep may have {MAX_JOBS:,} jobs, and this one has more")
        swept = {axis[0].key for axis in axes if len(axis) > 1}
        return [
            Order(number, choices, [choice for choice in choices if choice.key in swept])
            for number, choices in enumerate(product(*axes))
        ]

    def files(self, choices: Sequence[Choice]) -> list[str]:
        """The overrides that Hydra applies: its own keys, and the choices of YAML files."""
        chosen = [choice for choice in choices if self._is_file(choice)]
        return self._for_hydra + [f"{'' if c.key in self._listed else '+'}{c.key}={c.text}" for c in chosen]

    def compose(self, overrides: Sequence[str]) -> DictConfig:
        if (key := tuple(overrides)) not in self._composed:
            self._composed[key] = self.loader.load_configuration(self.name, list(overrides), RunMode.RUN)
        return self._composed[key]

    def values(self, order: Order) -> dict[str, Any]:
        """One job's keys, with interpolations resolved."""
        composed = self.compose(self.files(order.choices))
        values: Any = OmegaConf.to_container(
            OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
        )
        plain = [choice for choice in order.choices if not self._is_file(choice)]
        for choice in sorted(plain, key=lambda choice: choice.key.count(".")):
            self._refuse_two_names(choice, plain)
            if choice.deleted:
                parent(values, choice.key, self._parts).pop(choice.key.rpartition(".")[2], None)
            else:
                assign(values, choice.key, choice.value, self._parts)
        for part in self._parts:
            if isinstance(values.get(part), str):
                values[part] = {"name": values[part]}
        order.note_in(composed.hydra)
        HydraConfig.instance().set_config(composed)  # for ${hydra:...}
        config = OmegaConf.create(values)
        OmegaConf.copy_cache(self._resolved, config)  # so that ${now:...} is the same for every job
        self._resolved = config
        resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        return resolved

    def _refuse_idle(self) -> None:
        for line in self._for_hydra:
            key, _, value = line.lstrip("+").partition("=")
            if key in IDLE and value.lower() not in IDLE[key][0]:
                raise PitwiError(f"{key} would do nothing: {IDLE[key][1]}")
            if not self._or_sweep and not key.startswith("hydra.searchpath"):
                raise PitwiError(f"{key} would do nothing: this command starts its runs itself")
            if not self.multirun and re.match(r"hydra[./](launcher|sweeper)", key):
                raise PitwiError(f"{key} would do nothing without -m")

    def _axis(self, line: str) -> list[Choice]:
        """The values of one override: one, or those of a sweep."""
        key, _, text = line.lstrip("+").partition("=")
        try:
            override = self._parser.parse_override(line)
        except HydraException:
            if key in PATHS and text:
                return [Choice(key, text, text)]
            problem = "quote its value, as in \"key='value'\"" if "=" in line else "write KEY=VALUE"
            raise PitwiError(f"cannot read the setting {key!r}: {problem}") from None
        key = override.get_key_element().lstrip("+~")
        if override.is_delete():
            return [Choice(key, None, "null", deleted=True)]
        if not override.is_sweep_override():
            retyped = key in PATHS and not isinstance(override.value(), str | None)
            return [Choice(key, text if retyped else override.value(), text)]
        if not override.is_discrete_sweep():
            raise PitwiError(f"{key}: a sweep needs listed values or a range")
        texts = dict.fromkeys(
            text for text, _ in zip(override.sweep_string_iterator(), range(MAX_JOBS + 1), strict=False)
        )
        if not texts:
            raise PitwiError(f"{key}: the sweep has no values")
        return [Choice(key, self._parser.parse_override(f"key={text}").value(), text) for text in texts]

    def _is_file(self, choice: Choice) -> bool:
        """Whether a choice is of a config group. A part may also have a name for which there is no file."""
        if "." in choice.key or not (options := self._options(choice.key.partition("@")[0])):
            return False
        return choice.value in options or choice.key not in self._parts

    def _options(self, group: str) -> list[str]:
        if group not in self._groups:
            self._groups[group] = self.loader.get_group_options(group, config_name=self.name, overrides=self._for_hydra)
        return self._groups[group]

    def _refuse_two_names(self, choice: Choice, choices: Sequence[Choice]) -> None:
        """In `model=openroutr model.name=x`, the first was meant for a file, and must not be dropped in silence."""
        if isinstance(choice.value, str) and any(other.key == f"{choice.key}.name" for other in choices):
            hint = suggest(choice.value, self._options(choice.key))
            raise PitwiError(f"{choice.key}={choice.text} names no configuration file; {hint}")
