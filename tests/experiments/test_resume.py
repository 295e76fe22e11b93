import errno
import os
import signal

import pytest
from commands import TOY, load, pitwi, results, rows, snapshot, spawn, wait_for_episodes
from fakes import FakeServer, Looker

from pitwi.envs.frozenlake.domain import FrozenLake
from pitwi.experiments.harness import folder, job
from pitwi.experiments.run.experiment import RunExperiment


@pytest.fixture
def played(monkeypatch):
    """The episodes played. Each is followed by a checkpoint, and Ctrl-C comes at those in `played.stops`."""

    class Episodes(list):
        stops = ()

    def play(self, episode, path):
        row = original(self, episode, path)
        if episode in episodes.stops:
            episodes.stops = ()
            raise KeyboardInterrupt
        episodes.append(episode)
        return row

    episodes, original = Episodes(), RunExperiment.play
    monkeypatch.setattr(RunExperiment, "play", play)
    monkeypatch.setattr(job, "MIN_INTERVAL", 0)
    monkeypatch.setattr(job, "WORK_PER_CHECKPOINT", 0)
    return episodes


@pytest.mark.parametrize("method", ["paper", "frugal"])
@pytest.mark.parametrize(
    "world", ["domain=frozenlake reader.misread=0.02", "domain=cube", "domain=crafter domain.size=32"]
)
def test_a_run_stopped_with_its_last_line_cut_equals_an_unbroken_one(tmp_path, played, capsys, world, method):
    words = ["run", *world.split(), f"method={method}", "episodes=12", "seed=100"]
    pitwi(*words, f"out={tmp_path}/whole")
    played.clear()
    played.stops = [7]
    assert pitwi(*words, f"out={tmp_path}/broken") == 130
    assert "7 of 12 episodes" in capsys.readouterr().err
    lines = tmp_path / "broken/episodes.jsonl"
    lines.write_bytes(lines.read_bytes()[:-100])
    assert pitwi(*words, f"out={tmp_path}/broken") == 0
    assert played == list(range(12))
    assert results(tmp_path / "broken") == results(tmp_path / "whole")


def test_a_killed_run_resumes_and_keeps_others_out_until_then(tmp_path, capsys):
    words = ["run", "method=paper", "episodes=60", "seed=100"]
    process = spawn(*words, f"out={tmp_path}/broken", PYTHONHASHSEED="7", OPENBLAS_NUM_THREADS="2")
    try:
        wait_for_episodes(tmp_path / "broken", 25, process)
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        before = snapshot(tmp_path)
        assert pitwi(*words, f"out={tmp_path}/broken") == 1
        assert "in use" in capsys.readouterr().err and snapshot(tmp_path) == before
    finally:
        process.kill()
        process.communicate()
    assert pitwi(*words, f"out={tmp_path}/broken") == pitwi(*words, f"out={tmp_path}/whole") == 0
    assert results(tmp_path / "broken") == results(tmp_path / "whole")


def test_a_disk_that_fills_at_any_write_loses_nothing(tmp_path, played, monkeypatch, capsys):
    def sync(_):
        nonlocal room
        room -= 1
        if room < 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    words, room = ["run", TOY, "episodes=2"], 1000
    monkeypatch.setattr(os, "fsync", sync)
    pitwi(*words, f"out={tmp_path}/whole")
    for writes in range(1000 - room):
        room = writes
        assert pitwi(*words, f"out={tmp_path}/{writes}") == 1
        assert "No space left" in capsys.readouterr().err
        room = 1000
        assert pitwi(*words, f"out={tmp_path}/{writes}") == 0
        assert results(tmp_path / str(writes)) == results(tmp_path / "whole")


def test_deleted_episodes_are_played_again(tmp_path, played):
    words = ["run", TOY, "episodes=6", f"out={tmp_path}"]
    played.stops = [5]
    pitwi(*words)
    (tmp_path / "episodes.jsonl").write_text("")
    assert pitwi(*words) == 0
    assert [row["episode"] for row in rows(tmp_path)] == list(range(6))


def test_a_finished_run_is_kept_and_other_settings_are_refused(tmp_path, capsys):
    words = ["run", TOY, "episodes=2", f"out={tmp_path}"]
    pitwi(*words)
    before = snapshot(tmp_path)
    assert pitwi(*words, "reader=legend", "model.max_calls=5") == 0
    assert pitwi(*words, "seed=1") == pitwi(*words, "-m", "trial=0,1") == 1
    assert "seed is 0 there and 1 here" in capsys.readouterr().err
    assert snapshot(tmp_path) == before


def test_a_users_own_files_are_not_overwritten(tmp_path):
    (tmp_path / folder.LIBRARY).write_text("mine")
    assert pitwi("run", TOY, f"out={tmp_path}") == 1
    assert (tmp_path / folder.LIBRARY).read_text() == "mine"


def test_a_cap_stops_a_run_and_a_higher_one_finishes_it(tmp_path, capsys):
    with FakeServer(Looker(FrozenLake().legend)) as server:
        words = ["run", "reader=vlm", "episodes=4", "legend_test.readings=4", "domain.size=6", *server.overrides()]
        pitwi(*words, f"out={tmp_path}/whole")
        cap = len(server.requests) - 2
        server.requests.clear()
        for _ in range(2):
            assert pitwi(*words, f"model.max_calls={cap}", f"out={tmp_path}/capped") == 1
            assert "higher cap" in capsys.readouterr().err and len(server.requests) <= cap
            assert (load(tmp_path / "capped")["complete"], len(rows(tmp_path / "capped"))) == (False, 3)
        assert pitwi(*words, "model.max_calls=1000", f"out={tmp_path}/capped") == 0
    summary = load(tmp_path / "capped")
    assert results(tmp_path / "capped") == results(tmp_path / "whole")
    assert summary["paid_calls"] + summary["interrupted"]["paid_calls"] == len(server.requests)
