"""The command `pitwi report`."""

import argparse
from pathlib import Path


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "pitwi report",
        description="Write DIR/report.html, which opens offline. Its tables are also written as CSV, Markdown and "
        "LaTeX, and its charts as SVG and PDF.",
    )
    parser.add_argument("folder", metavar="DIR", type=Path, help="the `out` of a run or a sweep, or a folder of them")
    folder = parser.parse_args(argv).folder
    from pitwi.experiments.report.page import write_report

    print(f"Report: {write_report(folder)}")
    return 0
