import os
import signal
from contextlib import suppress

import pytest
from commands import TOY, load, pitwi, results, snapshot, spawn, wait_for_episodes

LAKES = ["run", "method=paper", "episodes=7"]
TWO_WORKERS = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    for seed in (100, 101):
        pitwi(*LAKES, f"seed={seed}", f"out={folder}/{seed}")
    return {seed: results(folder / str(seed)) for seed in (100, 101)}


@pytest.mark.parametrize("launcher", ["basic", "joblib", "submitit_local"])
def test_each_job_equals_the_same_single_run(tmp_path, alone, launcher):
    if launcher == "submitit_local":
        pytest.importorskip("submitit", reason="the extra `slurm` is not installed")
    process = spawn(*LAKES, "seed=100,101", "-m", f"hydra/launcher={launcher}", f"out={tmp_path}")
    out, error = process.communicate()
    assert process.returncode == 0, error
    assert out.count("Comparison") == 1
    assert {seed: results(tmp_path / f"seed-{seed}") for seed in alone} == alone


def test_failed_jobs_are_named_and_cost_no_other(tmp_path, capsys):
    assert pitwi("run", "-m", TOY, "episodes=2", "domain.fault=bug,null", "method=nope,paper", f"out={tmp_path}") == 1
    error = capsys.readouterr().err
    assert "FAILED domain.fault=bug method=paper: ZeroDivisionError" in error
    assert "FAILED domain.fault=null method=nope: unknown method" in error and "3 of 4 jobs failed" in error
    assert "Traceback" in (tmp_path / "domain.fault-bug_method-paper.error.txt").read_text()
    assert load(tmp_path / "domain.fault-null_method-paper")["complete"]


def test_a_job_that_kills_its_process_costs_no_other(tmp_path):
    process = spawn("run", "-m", TOY, "episodes=2", "domain.fault=death,null", *TWO_WORKERS, f"out={tmp_path}")
    assert "FAILED domain.fault=death: its process died" in process.communicate()[1]
    assert process.returncode == 1 and load(tmp_path / "domain.fault-null")["complete"]


def test_a_shared_setting_is_left_out_of_the_jobs_that_have_no_use_for_it(tmp_path, capsys):
    words = ["run", "-m", TOY, "episodes=1", f"out={tmp_path}"]
    assert pitwi(*words, "seed=0,1", "domain.message=a") == pitwi(*words, "domain.message=a,b") == 1
    assert capsys.readouterr().err.count("domain.message would do nothing") == 2 and not snapshot(tmp_path)
    assert pitwi(*words, "domain.fault=bug,null", "domain.message=a") == 0
    recorded = [load(tmp_path / f"domain.fault-{fault}", "run.json")["settings"] for fault in ("bug", "null")]
    assert [settings["domain"].get("message") for settings in recorded] == ["a", None]


def test_a_sweep_grows_but_is_not_mixed_with_other_settings(tmp_path, capsys):
    words = ["run", TOY, "episodes=1", f"out={tmp_path}"]
    pitwi(*words, "-m", "seed=0,1")
    before = snapshot(tmp_path)
    assert pitwi(*words, "-m", "seed=1,2", "risk=0.1") == pitwi(*words) == 1
    assert snapshot(tmp_path) == before
    assert pitwi(*words, "-m", "seed=0,1,2") == 0
    assert "2 of 3 jobs are finished already" in capsys.readouterr().err


@pytest.mark.parametrize("stop", ["kill the launcher", "ctrl-c"])
def test_no_worker_outlives_its_sweep(tmp_path, stop):
    process = spawn("run", "-m", TOY, "episodes=1000000", "seed=0,1", *TWO_WORKERS, f"out={tmp_path}")
    try:
        for seed in (0, 1):
            wait_for_episodes(tmp_path / f"seed-{seed}", 1, process)
        if stop == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        error = process.communicate(timeout=60)[1]  # The pipes close only when the last worker is gone.
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    if stop == "ctrl-c":
        assert (process.returncode, error) == (130, "pitwi: interrupted; give the command again to carry on\n")
