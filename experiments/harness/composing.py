"""From a command line to each job's values. Hydra parses, sweeps and composes the files; we set the keys.

Hydra itself refuses a key that no file states, and the defaults are stated in the settings classes alone.
"""

import argparse
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from hydra import version
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.hydra import Hydra
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from pitwi.errors import PitwiError
from pitwi.experiments.overrides import assign, parent
from pitwi.settings import suggest

MAX_JOBS = 10_000
PATHS = ("out", "library", "items")  # Their values may be file names, which Hydra's grammar would reject or retype.
FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")  # Hydra's own names for `out`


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

    choices: Sequence[Choice]
    swept: Sequence[Choice]

    @property
    def label(self) -> str:
        return " ".join(f"{choice.key}={choice.text}" for choice in self.swept)


class _UserFiles(FileConfigSource):
    """Hydra overlooks a `# @package` line behind the byte-order mark that Windows editors write."""

    @staticmethod
    def scheme() -> str:
        return "user"

    def load_config(self, config_path: str) -> ConfigResult:
        loaded = super().load_config(config_path)
        loaded.header = self._get_header_dict(
            Path(self.path, self._normalize_file_name(config_path)).read_text("utf-8-sig")
        )
        return loaded


@contextmanager
def hydra_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeDecodeError) as error:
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
    return parser.parse_intermixed_args(argv)


class Composer:
    """The Hydra application of one command line."""

    def __init__(self, arguments: argparse.Namespace, parts: Sequence[str]) -> None:
        self.name, self._parts = arguments.config_name, parts
        search = create_config_search_path("pkg://pitwi.conf")
        if arguments.config_dir:
            folder = Path(arguments.config_dir).expanduser().resolve()
            if not folder.is_dir():
                raise PitwiError(f"--config-dir: {arguments.config_dir} is not a folder")
            SourcesRegistry.instance().register(_UserFiles)
            search.prepend("command-line", f"{_UserFiles.scheme()}://{folder}", SearchPathQuery(provider="main"))
        version.setbase("1.3")
        GlobalHydra.instance().clear()
        self.loader = Hydra.create_main_hydra2("pitwi", search).config_loader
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
        return [Order(choices, [choice for choice in choices if choice.key in swept]) for choices in product(*axes)]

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
        HydraConfig.instance().set_config(composed)  # for ${hydra:...}
        config = OmegaConf.create(values)
        OmegaConf.copy_cache(self._resolved, config)  # so that ${now:...} is the same for every job
        self._resolved = config
        resolved: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        return resolved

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
