"""`pitwi cosplan`."""

from pitwi.experiments.cosplan.experiment import CosplanExperiment
from pitwi.experiments.harness.launch import launch


def main(argv: list[str]) -> int:
    return launch(CosplanExperiment, argv)
