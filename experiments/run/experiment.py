"""One agent on a series of generated worlds. The agent gets each scene, and the truth stays here."""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from pitwi.agent import plugins
from pitwi.agent.agent import Agent
from pitwi.agent.assembly import make_controller_spec
from pitwi.agent.estimates import estimate
from pitwi.domain import Benchmark, Strategy
from pitwi.envs.arenas.benchmark import Arena
from pitwi.envs.oracle import OracleReader
from pitwi.errors import PitwiError
from pitwi.experiments.harness.experiment import Experiment
from pitwi.experiments.harness.folder import LIBRARY, Row, Run
from pitwi.experiments.harness.tables import Table
from pitwi.experiments.run import playing, replays, scoring
from pitwi.experiments.run.blame import blame
from pitwi.experiments.run.comparison import comparison
from pitwi.experiments.run.settings import NAMED_PARTS, RunSettings
from pitwi.vlm.costs import Cost

LEGEND_TEST = "legend_test"  # the folder that keeps the paid readings of a legend test until it is over
USAGE = """\
Run a method on generated worlds, replay each plan, and print what it cost.

  pitwi run domain=cube method=paper out=runs/cube
  pitwi run domain.size=32 risk=0.02 reader.misread=0.03
  pitwi run domain.photos=textures reader=oracle appearance=true
  pitwi run domain=play domain.env=MiniGrid-DoorKey-16x16-v0
  pitwi run reader=vlm model=openrouter model.name=org/model model.max_calls=5000
  pitwi run -m method=paper,frugal seed=0,1,2 hydra/launcher=joblib out=runs/sweep

domain    frozenlake, crafter, cube, minigrid, sokoban, scenes or viplan, with settings such as domain.size;
          or play, whose episodes are played step by step in the environment domain.env
method    frugal, verified, paper, no_inference, no_reweight, lookalike, direct or native_twi
reader    legend (offline), vlm, siglip (local), oracle (simulated) or recorded;  proposer: miner (offline) or vlm
model     openai, openrouter or local, or model.name and model.base_url
library   a library.json to start from; learn=false freezes it
seed      fixes the worlds;  trial varies only the agent;  episodes
out       the folder for the results. Give the same command again to resume.

`--cfg job` prints the settings with their defaults."""


class RunExperiment(Experiment):
    kind = "run"
    parts = (*NAMED_PARTS, "model", "predictor", "controller")
    subfolders = (replays.FOLDER, LEGEND_TEST)
    usage = USAGE

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._given = given = RunSettings.parse(values)
        self._benchmark: Benchmark | Arena = plugins.build("benchmark", given.domain, "domain")
        self._agent = agent = Agent(self._benchmark.domain(), **given.for_agent())
        self.model, self.episodes = agent.model, given.episodes
        self.settings = _filled_in(given, self._benchmark)
        self.title = f"{self.settings['domain']['name']} {given.method}"
        if agent.uses_model:
            self.settings["model"]["base_url"] = agent.model.identity()["url"]  # It may come from the environment.
        if given.library and given.library.is_file():
            self.settings["library_sha256"] = hashlib.sha256(given.library.read_bytes()).hexdigest()
        self._method = plugins.find("method", given.method)
        self._oracle = agent.operator.reader if isinstance(agent.operator.reader, OracleReader) else None
        if not isinstance(self._benchmark, Arena):
            self._check_controller(self._benchmark)
        elif self._oracle or self._method.transcriber or given.controller:
            raise PitwiError("episodes that are played take no controller, no oracle and no whole-picture method")
        elif not given.appearance:
            raise PitwiError("appearance cannot be off in episodes that are played, since they remember each sprite")
        self._legend_cost = Cost()
        self._seconds, self._failures = 0.0, 0

    @classmethod
    def describe(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        given = RunSettings.parse({key: value for key, value in values.items() if key != "library_sha256"})
        return _filled_in(given, plugins.build("benchmark", given.domain, "domain"))

    def estimate(self) -> Cost | None:
        if not self._agent.uses_model or isinstance(self._benchmark, Arena):
            return None
        scene = self._benchmark.instance(self._given.seed, 0).scene
        try:
            return estimate(self._agent, scene, self.episodes)
        except PitwiError:  # The offline twin cannot read a legend that has words and no sprites.
            return None

    def prepare(self, folder: Path) -> None:
        if not self._method.transcriber:
            if self._oracle and not isinstance(self._benchmark, Arena):
                self._oracle.show(self._benchmark.instance(self._given.seed, 0))
            self._agent.operator.trial_folder = kept = folder / LEGEND_TEST
            self._agent.test_reader(binding=isinstance(self._benchmark, Arena))
            shutil.rmtree(kept, ignore_errors=True)
            self._legend_cost = self.model.meter.take().legend_test

    def play(self, episode: int, folder: Path) -> Row:
        benchmark = self._benchmark
        row, keep = self._act(benchmark, episode) if isinstance(benchmark, Arena) else self._solve(benchmark, episode)
        self._failures += not row["success"]
        if replays.is_kept(episode, self.episodes, 0 if row["success"] else self._failures):
            keep(folder, episode)
        else:
            replays.path(folder, episode).unlink(missing_ok=True)  # of an attempt that was interrupted
        return row

    def _solve(self, benchmark: Benchmark, episode: int) -> tuple[Row, Callable[[Path, int], None]]:
        """Plan from one picture. Returns the episode's line, and what writes its replay."""
        instance, domain = benchmark.instance(self._given.seed, episode), self._agent.domain
        if self._oracle:
            self._oracle.show(instance)
        elif not instance.pictured:
            raise PitwiError(f"episode {episode} has no picture: add its photos, or use reader=oracle or recorded")
        began = time.process_time()
        result = self._agent.solve(instance.scene)
        self._seconds += time.process_time() - began
        row = scoring.score(instance, result)
        if not row["success"]:
            row["blame"] = blame(domain, instance.labels, result)
        return row, partial(replays.write, domain=domain, instance=instance, result=result)

    def _act(self, arena: Arena, episode: int) -> tuple[Row, Callable[[Path, int], None]]:
        """The same for an episode that is played step by step."""
        recording, game = replays.Recording(), arena.game(self._given.seed, episode)
        wanted = replays.is_kept(episode, self.episodes, self._failures + 1)
        play, row, seconds = playing.play_episode(self._agent, game, arena.steps, recording.add if wanted else None)
        self._seconds += seconds
        return row, partial(recording.write, legend=play.sketch().legend)

    def finish(self, folder: Path) -> None:
        self._agent.save(folder / LIBRARY)

    def summarise(self, rows: Iterable[Row]) -> dict[str, Any]:
        given, test = self.settings, self._agent.legend_test
        about = {
            "domain": given["domain"]["name"],
            "method": given["method"],
            "reader": self._method.transcriber or given["reader"]["name"],
            "appearance": given["appearance"],
            "model": given["model"]["name"] if self._agent.uses_model else None,
        }
        if isinstance(self._benchmark, Arena):
            rows = list(rows)
            figures = scoring.summarise(rows, self._legend_cost) | playing.scores(rows)
        else:
            figures = scoring.summarise(rows, self._legend_cost)
        if test:
            figures["legend_test"] |= test.model_dump(include={"readings", "errors", "batch"})
        return about | figures | {"agent_seconds": round(self._seconds, 3)}

    @staticmethod
    def tables(runs: Sequence[Run]) -> list[Table]:
        return comparison(runs)

    def dump(self) -> dict[str, Any]:
        return {
            "agent": self._agent.dump(),
            "legend_cost": self._legend_cost._asdict(),
            "seconds": self._seconds,
            "failures": self._failures,
        }

    def load(self, state: Mapping[str, Any]) -> None:
        self._agent.load(state["agent"])
        self._legend_cost = Cost(**state["legend_cost"])
        self._seconds, self._failures = state["seconds"], state["failures"]

    def _check_controller(self, benchmark: Benchmark) -> None:
        """The agent would meet a controller's mistaken settings only in its first episode."""
        controller_spec = make_controller_spec(self._given, self._method)
        if controller_spec.plugin is not None:
            plugins.build("controller", controller_spec.plugin)
        if controller_spec.settings:
            strategy = Strategy(np.random.default_rng(0), controller_spec.informed, settings=controller_spec.settings)
            self._agent.domain.parts(benchmark.instance(self._given.seed, 0).scene.task, strategy)


def _filled_in(given: RunSettings, benchmark: Benchmark | Arena) -> dict[str, Any]:
    settings = given.model_dump(mode="json")
    if isinstance(benchmark, BaseModel):
        settings["domain"] |= benchmark.model_dump(mode="json")
    return {"domain": settings["domain"]} | settings
