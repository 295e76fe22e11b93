"""What Hydra's Slurm launcher leaves undone: cancel a sweep's jobs, rejoin them, and requeue them at the time limit."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from omegaconf import DictConfig

from pitwi.errors import PitwiError
from pitwi.experiments.harness.screen import say
from pitwi.experiments.harness.sweep import digest

MAX_REQUEUES = 20  # A job resumes where it stopped. The limit ends one whose single episode outlasts its time.
FIRST_POLL, LAST_POLL = 1.0, 30.0  # seconds: the wait doubles, to spare the cluster's controller


def is_slurm(launcher: DictConfig) -> bool:
    return launcher._target_.endswith(".SlurmLauncher")


@contextmanager
def queued(launcher: DictConfig, root: Path) -> Iterator[None]:
    """Mark the jobs that this launcher will submit as the sweep's, and cancel all such jobs on Ctrl-C.

    Those of an earlier command, which outlive a lost terminal, are first waited for.
    """
    mark = f"-{digest(str(root.resolve()))}"
    launcher.name += mark
    launcher.max_num_timeout = launcher.max_num_timeout or MAX_REQUEUES
    try:
        wait = FIRST_POLL
        while arrays := _arrays(mark):
            if wait == FIRST_POLL:
                say(f"Waiting for this sweep's earlier Slurm jobs ({', '.join(arrays)}). Ctrl-C cancels them.")
            time.sleep(wait)
            wait = min(2 * wait, LAST_POLL)
        yield
    except KeyboardInterrupt as interrupt:
        if arrays := _arrays(mark):
            # submitit ignores the SIGTERM of a plain cancel, and a job would pay on until it is killed.
            for flags in (["--state=PENDING"], ["--state=RUNNING", "--signal=INT"], []):
                _command("scancel", "--quiet", *flags, *arrays, check=not flags)
            interrupt.add_note(f"its Slurm jobs ({', '.join(arrays)}) are cancelled")
        raise


def _arrays(mark: str) -> list[str]:
    """List the ids of the user's job arrays whose names end in this mark."""
    lines = _command("squeue", "--me", "--all", "--noheader", "--format=%F %j").splitlines()
    return sorted({line.split()[0] for line in lines if line.rstrip().endswith(mark)})


def _command(*words: str, check: bool = True) -> str:
    try:
        done = subprocess.run(words, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise PitwiError(f"hydra/launcher: Slurm's {words[0]} is not on the PATH; is this a cluster?") from None
    if check and done.returncode:
        raise PitwiError(f"Slurm's {words[0]} failed, and jobs may still be running: {done.stderr:.300}")
    return done.stdout
