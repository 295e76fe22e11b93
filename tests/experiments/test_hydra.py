"""What users of Hydra count on: job numbers, callbacks, and a Slurm queue that is left clean."""

import json
import os
from pathlib import Path

import pytest
from commands import TOY, load, pitwi
from hydra.experimental.callback import Callback
from omegaconf import OmegaConf

from pitwi.experiments.harness import slurm

RECORDER = f"+hydra.callbacks.mine._target_={__name__}.Recorder"


class Recorder(Callback):
    def note(self, *what):
        with Path("events").open("a") as file:
            print(json.dumps(what), file=file)

    def on_run_start(self, config, **_):
        self.note("run", config.episodes)

    def on_run_end(self, config, job_return, **_):
        self.note("run end", job_return.status.name)

    def on_multirun_start(self, config, **_):
        self.note("sweep", Path(config.hydra.sweep.dir).name)

    def on_multirun_end(self, config, **_):
        self.note("sweep end")

    def on_job_start(self, config, **_):
        self.note("job", config.seed, config.hydra.job.num, Path(config.hydra.runtime.output_dir).name)

    def on_job_end(self, config, job_return, **_):
        done = job_return.status.name == "COMPLETED"
        self.note("job end", job_return.cfg.seed, done and job_return.return_value["episodes"])


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def events():
    return [json.loads(line) for line in Path("events").read_text().splitlines()]


def test_a_job_keeps_its_number_when_others_are_finished():
    words = ["run", "-m", TOY, "episodes=1", "trial=${hydra:job.num}", "out=here", RECORDER]
    assert pitwi(*words, "seed=5,6") == 0
    Path("events").unlink()
    assert pitwi(*words, "seed=5,6,7") == 0
    assert [load(f"here/seed-{seed}", "run.json")["settings"]["trial"] for seed in (5, 6, 7)] == [0, 1, 2]
    assert events() == [["sweep", "here"], ["job", 7, 2, "seed-7"], ["job end", 7, 1], ["sweep end"]]


def test_a_folder_is_named_by_the_overrides(capsys):
    assert pitwi("run", "seed=3", "method=paper", "out=runs/${hydra:job.override_dirname}", "--cfg", "job") == 0
    assert "out: runs/method=paper,seed=3\n" in capsys.readouterr().out


def test_callbacks_see_a_single_run():
    assert pitwi("run", TOY, "episodes=2", "seed=4", "out=here", RECORDER) == 0
    assert events() == [["run", 2], ["job", 4, 0, "here"], ["job end", 4, 2], ["run end", "COMPLETED"]]


def test_callbacks_see_a_job_fail():
    assert pitwi("run", "-m", TOY, "episodes=2", "seed=4", "domain.fault=bug,null", "out=here", RECORDER) == 1
    assert [event for event in events() if event[0] == "job end"] == [["job end", 4, False], ["job end", 4, 2]]


@pytest.mark.parametrize(
    "words",
    [
        "run hydra/launcher=joblib",
        "run -m hydra.sweep.subdir=x",
        "run hydra.job.chdir=true",
        "reproduce hydra.job.name=x",
    ],
)
def test_a_setting_of_hydras_that_would_do_nothing_is_refused(words, capsys):
    assert pitwi(*words.split()) == 1
    assert "would do nothing" in capsys.readouterr().err and not list(Path().iterdir())


@pytest.fixture
def queue(tmp_path, monkeypatch):
    """Imitations of Slurm's commands: `squeue` lists the file `queue` once, and `scancel` notes its words."""
    for name, script in {"squeue": "cat queue; : > queue", "scancel": 'echo "$@" >> cancelled'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "FIRST_POLL", 0.001)
    (tmp_path / "queue").touch()
    return tmp_path / "queue"


def test_ctrl_c_cancels_the_sweeps_own_slurm_jobs_and_a_new_command_waits_for_them(queue, capsys):
    launcher, again, other = (OmegaConf.create({"name": "mine", "max_num_timeout": 0}) for _ in range(3))
    with slurm.queued(other, Path("there")):
        assert other.max_num_timeout > 0
    with pytest.raises(KeyboardInterrupt), slurm.queued(launcher, Path("here")):
        queue.write_text(f"11 {launcher.name}\n11 {launcher.name}\n12 {other.name}\n13 mine\n")
        raise KeyboardInterrupt
    assert {word for word in Path("cancelled").read_text().split() if not word.startswith("--")} == {"11"}
    queue.write_text(f"11 {launcher.name}\n")
    with slurm.queued(again, Path("here")):
        assert "earlier Slurm jobs (11)" in capsys.readouterr().err
