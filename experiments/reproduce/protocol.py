"""The keys of `pitwi reproduce`, and the jobs that they make of an arm."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from pitwi.experiments.harness.experiment import uncached
from pitwi.experiments.harness.folder import LIBRARY
from pitwi.experiments.harness.job import without_limits
from pitwi.experiments.harness.sweep import Job, digest, slug
from pitwi.experiments.reproduce.studies import CRAFTER, DOMAINS, MAIN, STUDIES
from pitwi.experiments.reproduce.study import Arm
from pitwi.settings import Settings, suggest
from pitwi.vlm.client import ModelSettings

QUICK = {"trials": 1, "episodes": 15, "crafter_episodes": 6}
STUBBORN = {"name": "oracle", "misread": 0.05, "repeat": "always", "among": ["ice", "hole"]}
MAIN_FOLDER, OTHER_FOLDER, LIBRARIES = "table2", "further", "libraries"


class Protocol(Settings):
    """These and `out`. The defaults are the paper's protocol."""

    study: tuple[str, ...] = ()
    """One study or a list. By default all, Table 1 only given a model."""
    domain: tuple[str, ...] = DOMAINS
    """One domain or a list: the rows of the others are left out."""
    quick: bool = False
    """Few and short runs: enough to see that all works, and too few for figures."""
    seeds: tuple[NonNegativeInt, ...] = Field((0, 1, 2), min_length=1, max_length=100)
    """Each fixes a series of worlds."""
    trials: int = Field(3, ge=1, le=100)
    """Runs for each seed."""
    episodes: int = Field(100, ge=1)
    """Episodes in a run."""
    crafter_episodes: int | None = Field(None, ge=1)
    """Fewer episodes for Crafter, whose runs cost the most."""
    photos: str = "textures"
    """The `domain.photos` of the studies on photographs."""
    photo_reader: Any = None
    """Their fallible reader, such as `siglip`. By default a simulated one that is always wrong on 5% of crops."""
    workers: int | None = Field(None, ge=1)
    """Runs at once. By default one for each core."""
    model: ModelSettings = Field(default_factory=ModelSettings)
    """Given `model.name`, that model reads and proposes in the paper's studies. Its caps hold for each run."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, values: Any) -> Any:
        quick = dict(QUICK) if values.get("quick") is True else {}
        if "episodes" in values:
            quick.pop("crafter_episodes", None)
        return quick | values | {"model": uncached(values.get("model"))}

    @field_validator("study", "domain", "seeds", mode="before")
    @classmethod
    def _as_list(cls, value: Any) -> Any:
        return tuple(dict.fromkeys(value)) if isinstance(value, list | tuple) else (value,)

    @model_validator(mode="after")
    def _known(self) -> Self:
        for key, given, known in (("study", self.study, list(STUDIES)), ("domain", self.domain, list(DOMAINS))):
            for name in given:
                if name not in known:
                    raise ValueError(f"unknown {key} {name!r}; {suggest(name, known)}")
        for name in self.study:
            if STUDIES[name].needs_model and not self.model.name:
                raise ValueError(f"the study {name} needs a model: set model.name")
        return self

    def chosen(self) -> list[str]:
        return list(self.study) or [name for name, study in STUDIES.items() if self.model.name or not study.needs_model]

    def identity(self) -> dict[str, Any]:
        """What all the tables in one folder must share."""
        return without_limits(self.model_dump(mode="json", exclude={"study", "domain", "workers"}))

    def episodes_of(self, arm: Arm) -> int:
        usual = (arm.domain == CRAFTER and self.crafter_episodes) or self.episodes
        return arm.length * min(usual, arm.most_episodes or usual)

    def repeats(self, arm: Arm) -> list[tuple[int, int]]:
        """The seed and the trial of each of an arm's runs."""
        if arm.sets:
            return [(self.seeds[0] + number, 0) for number in range(len(self.seeds) if self.quick else arm.sets)]
        pairs = [(seed, trial) for trial in range(self.trials) for seed in self.seeds]
        return pairs[: 1 if self.quick and arm.most_runs else arm.most_runs]


class Plan:
    """The jobs of some arms, each once however many studies share it. `later` ones need a library from `first`."""

    def __init__(self, protocol: Protocol, out: Path) -> None:
        self.protocol, self.out = protocol, out
        self.first: dict[Path, Job] = {}
        self.later: dict[Path, Job] = {}
        self.libraries: dict[Path, Any] = {}
        """The functions that write the given libraries."""

    def add(self, arm: Arm, with_model: bool) -> list[Path]:
        return [self._job(arm, with_model, seed, trial) for seed, trial in self.protocol.repeats(arm)]

    def _job(self, arm: Arm, with_model: bool, seed: int, trial: int) -> Path:
        protocol, episodes = self.protocol, self.protocol.episodes_of(arm)
        worlds = {**arm.worlds(seed, episodes), **({"photos": protocol.photos} if arm.photos else {})}
        values = {"domain": {"name": arm.domain, **worlds}, "method": arm.method, "episodes": episodes, **arm.keys}
        if arm.photos:
            values.setdefault("reader", protocol.photo_reader or STUBBORN)
        source = None
        if isinstance(arm.library, Arm):
            source = self._job(arm.library, with_model, seed, trial) / LIBRARY
        elif arm.library:
            source = self.out / LIBRARIES / f"{slug(str(arm.labels['Patterns']))}.json"
            self.libraries[source] = arm.library
        plain = not (worlds or arm.keys or source) and any(
            (a.domain, a.method) == (arm.domain, arm.method) for a in MAIN
        )
        odd = {} if plain and with_model == bool(protocol.model.name) else {**values, "model": with_model}
        mark = f"_{digest([odd, source and source.relative_to(self.out).as_posix()])}" if odd else ""
        path = (
            self.out
            / (OTHER_FOLDER if odd else MAIN_FOLDER)
            / f"{arm.domain}_{arm.method}{mark}_seed-{seed}_trial-{trial}"
        )

        values |= {"seed": seed, "trial": trial, "library": source and str(source)}
        if with_model:
            values |= {"reader": "vlm", "model": protocol.model.model_dump()}
            if arm.method in ("paper", "no_reweight") and arm.keys.get("learn", True):
                values["proposer"] = "vlm"
        labels = [str(cell) for cell in arm.labels.values() if cell not in (None, arm.method)]
        words = [arm.domain, arm.method, *labels, f"seed {seed}", f"trial {trial}"]
        (self.later if isinstance(arm.library, Arm) else self.first).setdefault(
            path, Job(", ".join(words), values, path)
        )
        return path
