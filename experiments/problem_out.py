"""The file of `--problem-out`."""

from collections.abc import Sequence
from pathlib import Path

from pitwi.domain import Domain
from pitwi.errors import PitwiError
from pitwi.experiments.marked_files import check_output
from pitwi.support.storage import write_atomically

MARK = b"; Written by pitwi --problem-out\n"


def check_problem_out(path: Path, domain: Domain, pictures: int, inputs: Sequence[Path]) -> None:
    """Refuse the flag before anything is paid for, if it cannot be served or would lose a file."""
    if not domain.uses_pddl:
        raise PitwiError(f"--problem-out needs a domain file with PDDL rules, and {domain.name} has none")
    if pictures > 1:
        raise PitwiError("--problem-out writes one problem, so give one picture")
    check_output("--problem-out", path, _is_marked, inputs)


def write_problem(path: Path, problem: str) -> None:
    write_atomically(path, MARK + problem.encode())


def _is_marked(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MARK)) == MARK
