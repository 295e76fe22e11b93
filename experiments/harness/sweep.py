"""Many jobs under one folder. Whatever befalls one job, the others finish."""

import copy
import hashlib
import json
import os
import re
import signal
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from pitwi.errors import IdleSetting, PitwiError
from pitwi.experiments.cli import one_line
from pitwi.experiments.harness.background import repeating
from pitwi.experiments.harness.experiment import Experiment
from pitwi.experiments.harness.folder import CHECKPOINT, RECORD, SUMMARY, SWEEP, locked, read, stamped
from pitwi.experiments.harness.job import carry_out, folder_of
from pitwi.experiments.harness.screen import announce, progress_bar, say
from pitwi.experiments.overrides import parent
from pitwi.support.storage import is_free, write_atomically, write_json
from pitwi.vlm.costs import Cost

POLL = 0.2  # seconds
ERROR_FOOTER = "(written by pitwi, which deletes this file when the job is tried again)\n"


class Job(NamedTuple):
    label: str
    values: dict[str, Any]
    path: Path
    swept: tuple[str, ...] = ()
    """The keys that differ from job to job."""

    @property
    def error_file(self) -> Path:
        return self.path.with_name(f"{self.path.name}.error.txt")

    def failure(self) -> str | None:
        """Read the reason in the job's error file, if there is one that pitwi wrote."""
        text = self.error_file.read_text("utf-8", "replace") if self.error_file.is_file() else ""
        return text.partition("\n")[0] if text.endswith(ERROR_FOOTER) else None

    def has_finished(self) -> bool:
        return (self.path / SUMMARY).exists() and not (self.path / CHECKPOINT).exists()

    def has_ended(self) -> bool:
        return self.has_finished() or self.failure() is not None


Work = Callable[[Job], str | None]
"""Does a job, in whatever process, and gives the reason if it failed."""
Start = Callable[[Work, Sequence[Job]], Sequence[str | None]]
"""A launcher: has the work done for each job."""


def slug(text: str) -> str:
    """Text as a short file name that is valid everywhere."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", text).strip("-.")[:120]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:8]


class Sweep:
    def __init__(self, kind: type[Experiment], root: Path) -> None:
        self.kind, self.root = kind, root
        self._failures: dict[Path, Job] = {}
        self._jobs, self._claimed = 0, False

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the sweep's folder. `run` does so by itself, for as long as it lasts."""
        if (self.root / RECORD).exists():
            raise PitwiError(f"{self.root} holds a single run; choose another `out` for the sweep")
        if (self.root / SWEEP).exists():
            read(self.root / SWEEP, "sweep")  # which refuses a user's own file of that name
        with locked(self.root):
            write_json(self.root / SWEEP, stamped("sweep", {"kind": self.kind.kind}))
            self._claimed = True
            try:
                yield
            finally:
                self._claimed = False

    def run(self, jobs: Sequence[Job], start: Start) -> list[Job]:
        """Do what is left to do of the jobs, and give those that are finished."""
        pending, estimates, invalid = self._inspect(jobs)
        if len(invalid) == len(jobs):
            raise PitwiError(invalid[0][1])
        self._jobs += len(jobs)
        with nullcontext() if self._claimed else self.claimed():
            for job, reason in invalid:
                self._fail(job, reason)
            if done := len(jobs) - len(pending) - len(invalid):
                say(f"{done} of {len(jobs)} jobs are finished already.")
            if pending:
                announce(estimates)
                with self._watching(pending):
                    self._launch(pending, start)
        return [job for job in jobs if job.path not in self._failures]

    def raise_failures(self) -> None:
        if self._failures:
            labels = [job.label for job in self._failures.values()]
            named = "; ".join(labels[:5]) + ("; ..." if len(labels) > 5 else "")
            raise PitwiError(f"{len(labels)} of {self._jobs} jobs failed: {named}")

    def _inspect(self, jobs: Sequence[Job]) -> tuple[list[Job], list[Cost | None], list[tuple[Job, str]]]:
        """Find, before anything is written, the jobs to do, their estimates, and the jobs with wrong settings."""
        pending, estimates, invalid = [], [], []
        idle: list[IdleSetting] = []
        for job in jobs:
            try:
                job, experiment, left_out = self._without_idle(job)
            except Exception as error:
                invalid.append((job, one_line(error)))
                continue
            idle += left_out
            folder = folder_of(experiment, job.path)
            folder.refuse_other()
            if not folder.is_finished():
                pending.append(job)
                with suppress(PitwiError):  # The job itself will meet this error, and report it.
                    estimates.append(experiment.estimate())
        for key, count in Counter(setting.key for setting in idle).items():
            if count == len(jobs) - len(invalid):
                raise next(setting for setting in idle if setting.key == key)
            say(f"{key} would do nothing in {count} of {len(jobs)} jobs, and is left out of them.")
        return pending, estimates, invalid

    def _without_idle(self, job: Job) -> tuple[Job, Experiment, list[IdleSetting]]:
        """Build a job's experiment without the sweep's shared settings that would do nothing in it."""
        values = copy.deepcopy(job.values)
        left_out: list[IdleSetting] = []
        while True:
            try:
                return job._replace(values=values), self.kind(values), left_out
            except IdleSetting as idle:
                holder, name = parent(values, idle.key, self.kind.parts), idle.key.rpartition(".")[2]
                # Without a swept key, jobs would be copies of each other, and pass for independent runs.
                if name not in holder or any(f"{key}.".startswith(f"{idle.key}.") for key in job.swept):
                    raise
                del holder[name]
                left_out.append(idle)

    def _launch(self, jobs: Sequence[Job], start: Start) -> None:
        try:
            reasons = start(partial(_work, self.kind, os.getpid()), jobs)
        except BrokenExecutor:  # A worker died, and took the pool with it. One job at a time shows which.
            if len(jobs) == 1:
                self._fail(jobs[0], "its process died, perhaps for lack of memory")
            else:
                for job in jobs:
                    if job.path not in self._failures and not job.has_finished():
                        self._launch([job], start)
        except (RuntimeError, ImportError) as error:
            raise PitwiError(f"the launcher failed, and jobs may still be running: {one_line(error)[:400]}") from None
        except KeyboardInterrupt as interrupt:
            interrupt.add_note("give the command again to carry on")
            raise
        else:
            for job, reason in zip(jobs, reasons, strict=True):
                if reason is not None:
                    self._fail(job, reason)

    def _fail(self, job: Job, reason: str) -> None:
        if job.path not in self._failures:
            self._failures[job.path] = job
            say(f"FAILED {job.label}: {reason}")

    @contextmanager
    def _watching(self, jobs: Sequence[Job]) -> Iterator[None]:
        """Tell of each job as it ends. Files are the one channel that every launcher has."""
        for job in jobs:
            if job.failure() is not None:
                job.error_file.unlink()
        running = list(jobs)

        def look() -> None:
            for job in list(running):
                if (reason := job.failure()) is not None:
                    self._fail(job, reason)
                if job.path in self._failures or job.has_finished():
                    running.remove(job)
                    advance_to(len(jobs) - len(running))
                    if job.path not in self._failures:
                        say(f"[{len(jobs) - len(running)}/{len(jobs)}] {job.label}")

        with progress_bar("jobs", len(jobs)) as advance_to:
            with repeating(look, POLL):
                yield
            look()


def _work(kind: type[Experiment], launcher: int, job: Job) -> str | None:
    if os.getppid() == launcher:
        _tie_to_launcher(launcher)
    try:
        carry_out(kind(job.values), job.path)
    except Exception as error:
        details = "" if isinstance(error, PitwiError | OSError) else traceback.format_exc()
        free = is_free(job.error_file)
        reason = one_line(error) + (f" (see {job.error_file})" if details and free else "")
        with suppress(OSError):
            if free:
                job.error_file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(job.error_file, f"{reason}\n{details}{ERROR_FOOTER}")
        return reason
    return None


@cache
def _tie_to_launcher(launcher: int) -> None:
    """A worker leaves Ctrl-C to its launcher and dies with it, so that no orphan keeps a folder or spends money."""

    def follow() -> None:
        while os.getppid() == launcher:
            time.sleep(POLL)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
