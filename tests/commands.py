"""Helpers for tests of `pitwi run` and its kin."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from pitwi.experiments.cli import main

TOY = "domain._target_=toy_benchmark.Corridor"


def pitwi(*words):
    return main([str(word) for word in words])


def spawn(*words, **environment):
    """The command in a process group of its own."""
    return subprocess.Popen(
        [sys.executable, "-m", "pitwi.experiments.cli", *map(str, words)],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def wait_for_episodes(folder, count, process):
    path, deadline = Path(folder) / "episodes.jsonl", time.monotonic() + 180
    while not path.exists() or path.read_bytes().count(b"\n") < count:
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def load(folder, name="summary.json"):
    return json.loads((Path(folder) / name).read_text())


def rows(folder):
    return [json.loads(line) for line in (Path(folder) / "episodes.jsonl").read_text().splitlines()]


def results(folder):
    """All that two equal runs share."""
    summary = {key: value for key, value in load(folder).items() if key not in ("agent_seconds", "interrupted")}
    return summary, rows(folder), load(folder, "library.json")


def snapshot(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path(folder).rglob("[!.]*") if path.is_file()
    }
