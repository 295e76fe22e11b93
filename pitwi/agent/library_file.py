"""A pattern library as a file: a header that says whose it is, and the library's own dump."""

from pathlib import Path

from pitwi.domain import Domain
from pitwi.errors import PitwiError
from pitwi.protocols import Library
from pitwi.storage import read_json, write_json

FORMAT, VERSION = "pitwi-library", 1


def save_library(path: Path, library: Library, domain: Domain, predictor: str) -> None:
    header = {"format": FORMAT, "version": VERSION, "domain": domain.name, "predictor": predictor}
    write_json(path, header | {"labels": list(domain.legend.names)} | library.dump())


def load_library(path: Path, library: Library, domain: Domain, predictor: str) -> None:
    stored = read_json(path, FORMAT, VERSION)
    del stored["format"], stored["version"]
    its_domain, its_predictor, labels = (stored.pop(key, None) for key in ("domain", "predictor", "labels"))
    if not isinstance(labels, list) or not all(name in domain.legend.names for name in labels):
        raise PitwiError(f"{path} is a library of the domain {its_domain}, which has other labels")
    if its_predictor != predictor:
        raise PitwiError(f"{path} was learned by the predictor {its_predictor}, and this method uses {predictor}")
    if "memory" in stored:
        raise PitwiError(f"{path}: the key memory belongs in a run's checkpoint, not in a library")
    try:
        library.load(stored)
    except PitwiError as error:
        raise PitwiError(f"{path}: {error}") from None
