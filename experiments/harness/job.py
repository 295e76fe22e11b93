"""Carry one experiment through to its end, from wherever its folder left off."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from pitwi.errors import CapReached, PitwiError
from pitwi.experiments.harness.background import repeating
from pitwi.experiments.harness.experiment import Experiment
from pitwi.experiments.harness.folder import CHECKPOINT, LOCK, RECORD, RunFolder, locked
from pitwi.vlm.client import ModelSettings
from pitwi.vlm.costs import Cost

MIN_INTERVAL = 0.2  # seconds between the checkpoints of an offline run
WORK_PER_CHECKPOINT = 40  # so that checkpoints take a fortieth of such a run at most
BILL_INTERVAL = 1.0  # seconds: a run that is killed outright loses the record of no more calls than these


def folder_of(experiment: Experiment, path: Path) -> RunFolder:
    return RunFolder(
        path, experiment.kind, without_limits(experiment.settings), experiment.subfolders, experiment.describe
    )


def without_limits(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings without the model's caps, timeouts and the like, which may change when a run is resumed."""
    if not isinstance(model := settings.get("model"), Mapping):
        return dict(settings)
    return {**settings, "model": {key: model[key] for key in model if key not in ModelSettings.OPERATIONAL}}


def use_one_thread() -> None:
    """Sums then come out the same under every launcher, and jobs side by side do not fight over the cores."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")
    threadpool_limits(1)  # for the libraries that are loaded already


def carry_out(experiment: Experiment, path: Path, on_episode: Callable[[int], None] = lambda done: None) -> None:
    """Run or resume. `on_episode` is told how many episodes are done."""
    use_one_thread()
    folder, existed = folder_of(experiment, path), path.exists()
    folder.refuse_other()
    with locked(path):
        folder.refuse_other()
        if folder.is_finished():
            return
        job = _Job(experiment, folder)
        try:
            with repeating(job.keep_bill, BILL_INTERVAL):
                job.play(on_episode)
        except BaseException as error:
            with suppress(OSError, PitwiError):  # The first error is the one to report.
                job.stop(error, existed)
            again = "with a higher cap" if isinstance(error, CapReached) else "again"
            if folder.episodes or isinstance(error, CapReached):
                done = f"{folder.episodes} of {experiment.episodes} episodes are in {path}"
                error.add_note(f"{done}: give the command {again} to carry on")
            elif job.meter.total.paid_calls:
                error.add_note(f"{path} keeps the bill ({job.meter.total.bill()}): give the command again to carry on")
            raise


class _Job:
    """An experiment that has taken up its folder's checkpoint. Nothing is written until `play`."""

    def __init__(self, experiment: Experiment, folder: RunFolder) -> None:
        self.experiment, self.folder, self.meter = experiment, folder, experiment.model.meter
        self._is_new = not (folder.path / RECORD).exists()
        self._saved: Cost | None = None
        self._interrupted = Cost()
        self._due, self._noted = 0.0, Cost()
        self._writing = threading.Lock()
        try:
            self._resumed = folder.saved()
            self._prepared = self._resumed is not None and self._load(self._resumed["state"])
        except (PitwiError, LookupError, TypeError, ValueError) as error:
            raise PitwiError(
                f"cannot resume from {folder.path / CHECKPOINT} ({error!s:.200}). The folder is unchanged, and "
                "`pitwi report` shows it. Finish the run with the pitwi that began it, or choose another `out`"
            ) from error

    def _load(self, state: Mapping[str, Any]) -> bool:
        """Take up a checkpoint's state, and say whether the experiment was past `prepare`."""
        if state["experiment"] is not None:
            self.experiment.load(state["experiment"])
        self.meter.total = self._saved = Cost(**state["spent"])
        self._interrupted = Cost(**state["interrupted"])
        return state["experiment"] is not None

    def keep_bill(self) -> None:
        """Note paid calls as they come, since a launcher or a scheduler may kill the process in mid-episode."""
        with suppress(OSError, PitwiError):  # The next checkpoint meets the same fault, and reports it.
            self._note_bill()

    def play(self, on_episode: Callable[[int], None]) -> None:
        experiment, folder = self.experiment, self.folder
        folder.begin(self._resumed)
        if self._resumed is None:
            self._checkpoint(prepared=False)
        if not self._prepared:
            experiment.prepare(folder.path)
            self._checkpoint()
        on_episode(folder.episodes)
        while folder.episodes < experiment.episodes:
            folder.append(experiment.play(folder.episodes, folder.path))
            # An offline episode can be played again for nothing, but one that asked a model cannot.
            if self.meter.total.paid_calls or time.monotonic() >= self._due:
                self._checkpoint()
            on_episode(folder.episodes)
        self._close(complete=True)

    def stop(self, error: BaseException, existed: bool) -> None:
        """Keep what can be kept. The agent is in mid-episode, so only the bill is added to the checkpoint."""
        paid = self.meter.total.paid_calls
        if self._is_new and not (self.folder.episodes or paid or isinstance(error, CapReached)):
            self.folder.release()
            if not existed:
                (self.folder.path / LOCK).unlink(missing_ok=True)
                self.folder.path.rmdir()
            return
        self._interrupted = self._note_bill()
        if paid and not self.folder.episodes:
            self.folder.close(_paid(self.meter.total), complete=False)
        elif self.folder.episodes and isinstance(error, PitwiError):
            self._close(complete=False)

    def _note_bill(self) -> Cost:
        """Add what was paid since the checkpoint to it, and give all that a stop would now leave as interrupted."""
        with self._writing:
            spent = self.meter.total
            if self._saved is None or spent.paid_calls == self._saved.paid_calls:
                return self._interrupted
            interrupted = self._interrupted.plus(spent.minus(self._saved))
            if spent != self._noted:
                self.folder.note_prompts(dict(self.experiment.model.prompts))
                self.folder.amend_checkpoint(_bill(spent, interrupted))
                self._noted = spent
            return interrupted

    def _checkpoint(self, prepared: bool = True) -> None:
        began = time.process_time()
        state = self.experiment.dump() if prepared else None
        with self._writing:
            self.folder.note_prompts(self.experiment.model.prompts)
            self.folder.checkpoint({"experiment": state, **_bill(self.meter.total, self._interrupted)})
            self._saved = self.meter.total
        self._due = time.monotonic() + max(MIN_INTERVAL, WORK_PER_CHECKPOINT * (time.process_time() - began))

    def _close(self, complete: bool) -> None:
        self.experiment.finish(self.folder.path)
        summary = self.experiment.summarise(self.folder.run.rows())
        if self._interrupted.paid_calls:
            summary["interrupted"] = _paid(self._interrupted)
        self.folder.close(summary, complete)


def _bill(spent: Cost, interrupted: Cost) -> dict[str, Any]:
    return {"spent": spent._asdict(), "interrupted": interrupted._asdict()}


def _paid(cost: Cost) -> dict[str, int | None]:
    return {"paid_calls": cost.paid_calls, "billed_tokens": cost.billed_tokens}
