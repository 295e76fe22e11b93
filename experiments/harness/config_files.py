"""Start Hydra on our YAML files and, before them, on a user's `--config-dir`."""

from pathlib import Path
from typing import ClassVar

from hydra import initialize_config_module
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf

from pitwi.errors import PitwiError


def start_hydra(config_dir: str | None) -> ConfigLoader:
    _UserPath.folder = Path(config_dir).expanduser().resolve() if config_dir else None
    if _UserPath.folder and not _UserPath.folder.is_dir():
        raise PitwiError(f"--config-dir: {config_dir} is not a folder")
    Plugins.instance().register(_UserFiles)
    Plugins.instance().register(_UserPath)
    GlobalHydra.instance().clear()
    initialize_config_module("pitwi.conf", job_name="pitwi", version_base="1.3")
    return GlobalHydra.instance().config_loader()


class _UserPath(SearchPathPlugin):
    folder: ClassVar[Path | None] = None  # Hydra builds its plugins without arguments.

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if self.folder:
            search_path.prepend("command-line", f"{_UserFiles.scheme()}://{self.folder}", SearchPathQuery("main"))


class _UserFiles(ConfigSource):
    """Hydra's own source overlooks a `# @package` line behind the byte-order mark that Windows editors write."""

    @staticmethod
    def scheme() -> str:
        return "user"

    def load_config(self, config_path: str) -> ConfigResult:
        with Path(self.path, self._normalize_file_name(config_path)).open(encoding="utf-8-sig") as file:
            header = self._get_header_dict(file.read())
            file.seek(0)
            return ConfigResult(self.provider, self.full_path(), OmegaConf.load(file), header)

    def available(self) -> bool:
        return self.is_group("")

    def is_group(self, config_path: str) -> bool:
        return Path(self.path, config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        return Path(self.path, self._normalize_file_name(config_path)).is_file()

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        names: list[str] = []
        for entry in Path(self.path, config_path).iterdir():
            self._list_add_result(names, str(Path(config_path, entry.name)), entry.name, results_filter)
        return sorted(set(names))
