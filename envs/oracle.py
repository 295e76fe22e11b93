"""The simulated reader of benchmarks, which is always right."""

from collections.abc import Sequence

from pitwi.arrays import Pixels
from pitwi.domain import Instance
from pitwi.errors import PitwiError
from pitwi.protocols import Crop
from pitwi.task import Legend
from pitwi.vlm.client import ModelClient


class OracleReader:
    """Looks each crop up in the true state. The agent gets its answers one reveal at a time, like any reader's."""

    def __init__(self) -> None:
        self._labels: dict[object, int] | None = None

    def show(self, instance: Instance) -> None:
        """Take the truth of the episode that is played next."""
        scene = instance.scene
        if scene.task.questions:
            self._labels = dict(zip(scene.task.names, instance.labels.tolist(), strict=True))
            return
        labels = enumerate(scene.task.legend.labels)
        self._labels = {_key(example): index for index, label in labels for example in label.examples}
        self._labels |= {_key(scene.crop(variable)): label for variable, label in enumerate(instance.labels.tolist())}

    def read(self, crops: Sequence[Crop], legend: Legend, model: ModelClient) -> list[int | None]:
        if self._labels is None:
            raise PitwiError("the reader oracle is simulated from a benchmark's truth, so only `pitwi run` can use it")
        return [self._labels.get(crop.fact or _key(crop.pixels)) for crop in crops]


def _key(pixels: Pixels) -> tuple[int, bytes]:
    return len(pixels), pixels.tobytes()
