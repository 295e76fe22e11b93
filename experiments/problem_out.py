"""The file of `--problem-out`. It begins with a mark, by which only an earlier one is ever replaced."""

from pathlib import Path

from pitwi.domain import Domain
from pitwi.errors import PitwiError
from pitwi.support.storage import is_free, write_atomically

MARK = b"; Written by pitwi --problem-out\n"


def check_problem_out(path: Path, domain: Domain, pictures: int, problem: Path | None) -> None:
    """Refuse the flag before anything is paid for, if it cannot be served or would lose a file."""
    if not domain.uses_pddl:
        raise PitwiError(f"--problem-out needs a domain file with PDDL rules, and {domain.name} has none")
    if pictures > 1:
        raise PitwiError("--problem-out writes one problem, so give one picture")
    if not is_free(path):
        if any(each and each.exists() and each.samefile(path) for each in (problem, *domain.files)):
            raise PitwiError(f"--problem-out would overwrite {path}, which is an input: give another name")
        if not _is_marked(path):
            raise PitwiError(f"--problem-out would overwrite {path}, which pitwi did not write: give another name")
    path.parent.mkdir(parents=True, exist_ok=True)


def write_problem(path: Path, problem: str) -> None:
    write_atomically(path, MARK + problem.encode())


def _is_marked(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MARK)) == MARK
