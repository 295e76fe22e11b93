"""What a kind of experiment provides, for the harness to run, resume, sweep and report it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from pitwi.agent.plugins import as_mapping
from pitwi.experiments.harness.folder import Row, Run
from pitwi.experiments.harness.tables import Table
from pitwi.vlm.client import ModelClient
from pitwi.vlm.costs import Cost


class Experiment(ABC):
    """One run: a numbered series of episodes. The constructor validates, and neither writes nor calls a model."""

    kind: ClassVar[str]
    """The command's name, which is also that of its file in `conf/`."""
    parts: ClassVar[tuple[str, ...]] = ("model",)
    """Keys that take a name, settings or both: `reader=vlm reader.misread=0.03`."""
    subfolders: ClassVar[tuple[str, ...]] = ()
    """The folders that it makes within the run's."""
    usage: ClassVar[str] = ""
    """The text of `--help`."""

    settings: dict[str, Any]
    """JSON values that fix the results. A folder that holds a run with others is refused."""
    title: str
    """A few words for the progress bar and the default folder."""
    episodes: int
    model: ModelClient

    @abstractmethod
    def __init__(self, values: Mapping[str, Any]) -> None:
        """`values` are the user's keys, without `out`."""

    @abstractmethod
    def play(self, episode: int, folder: Path) -> Row:
        """Play one episode, counted from 0, and give its line of `episodes.jsonl`."""

    @abstractmethod
    def summarise(self, rows: Iterable[Row]) -> dict[str, Any]:
        """The content of `summary.json`. There may be fewer rows than episodes, but there is at least one."""

    @staticmethod
    @abstractmethod
    def tables(runs: Sequence[Run]) -> list[Table]:
        """The tables that close a run or a sweep, and that open its report."""

    @classmethod
    def describe(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """What `--cfg job` prints: the user's keys with the defaults filled in. It must need no API key."""
        return dict(values)

    def estimate(self) -> Cost | None:
        """About what the whole run will ask of a model, or `None` if it asks none."""
        return None

    def prepare(self, folder: Path) -> None:
        """Work that comes before the first episode, such as the legend test. A resumed run does not repeat it."""
        return

    def finish(self, folder: Path) -> None:
        """Write any further files, after the last episode or a clean stop."""
        return

    def dump(self) -> dict[str, Any]:
        """All that `load` needs to carry on exactly, as JSON values. The harness keeps the model's meter itself."""
        return {}

    def load(self, state: Mapping[str, Any]) -> None:
        """Carry on from a `dump`."""
        return


def uncached(model: str | Mapping[str, Any] | None) -> dict[str, Any]:
    """Model settings with the cache off unless asked for: generated worlds have few distinct crops."""
    return {"cache": False} | as_mapping(model)
