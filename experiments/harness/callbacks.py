"""Call a user's Hydra callbacks. Hydra's own calls would see neither a job's keys nor its folder."""

import logging
import warnings
from collections.abc import Callable
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobReturn, JobStatus, env_override
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf


class Callbacks:
    """The callbacks under `hydra.callbacks`. As in Hydra, they end in reverse order, and a fault is a warning."""

    def __init__(self, config: DictConfig) -> None:
        self._callbacks = [instantiate(callback) for callback in config.hydra.callbacks.values()]

    def notify(self, event: str, config: DictConfig, **details: Any) -> None:
        for callback in reversed(self._callbacks) if event.endswith("_end") else self._callbacks:
            logging.basicConfig(format="%(message)s")  # A callback counts on Hydra to show what it logs.
            logging.getLogger(type(callback).__module__).setLevel(logging.INFO)
            try:
                getattr(callback, event)(config=config, **details)
            except Exception as error:
                warnings.warn(f"Callback {type(callback).__name__}.{event} raised {error!r}", stacklevel=2)

    def run_job(self, config: DictConfig, task: Callable[[], Any]) -> tuple[JobReturn, Exception | None]:
        """Do a task between `on_job_start` and `on_job_end`, and give its outcome and any error that it raised."""
        hydra, error = config.hydra, None
        HydraConfig.instance().set_config(config)
        outcome = JobReturn(
            overrides=list(hydra.overrides.task),
            cfg=OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"]),
            hydra_cfg=OmegaConf.masked_copy(config, "hydra"),
            working_dir=hydra.runtime.cwd,
            task_name=hydra.job.name,
        )
        with env_override(hydra.job.env_set):
            self.notify("on_job_start", config, task_function=task)
            try:
                outcome.return_value, outcome.status = task(), JobStatus.COMPLETED
            except Exception as raised:
                outcome.return_value, outcome.status, error = raised, JobStatus.FAILED, raised
        self.notify("on_job_end", config, job_return=outcome)
        return outcome, error
