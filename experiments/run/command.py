"""The command `pitwi run`."""

from pitwi.experiments.harness.launch import launch
from pitwi.experiments.run.experiment import RunExperiment


def main(argv: list[str]) -> int:
    return launch(RunExperiment, argv)
