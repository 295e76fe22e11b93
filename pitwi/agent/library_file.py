"""A pattern library as a file: a header that says whose it is, and the library's own dump."""

import hashlib
from pathlib import Path
from typing import Any

from pitwi.domain import Domain
from pitwi.errors import PitwiError
from pitwi.perception.evidence import Evidence
from pitwi.protocols import Library
from pitwi.support.storage import is_free, read_json, write_json

FORMAT, VERSION = "pitwi-library", 2  # Version 2 added appearance, exceptions, and how sure each place of a tuple is.


def save_library(path: Path, library: Library, domain: Domain, predictor: str, evidence: Evidence) -> None:
    """Write a library. Only a library is ever replaced."""
    if not is_free(path) and not (path.is_file() and f'"{FORMAT}"'.encode() in path.read_bytes()):
        raise PitwiError(f"{path} exists and is not a library: give another name")
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION, "domain": domain.name, "predictor": predictor}
    if sprites := _sprites(domain):
        header["sprites"] = sprites
    appearance = {"appearance": learned} if (learned := evidence.dump_appearance()) else {}
    write_json(path, header | {"labels": list(domain.legend.names)} | library.dump() | appearance)


def load_library(path: Path, library: Library, domain: Domain, predictor: str, evidence: Evidence) -> None:
    """Fill a library from a file, which must be of this domain and this predictor."""
    stored = read_json(path, FORMAT, VERSION)
    del stored["format"], stored["version"]
    its_domain, its_predictor, labels = (stored.pop(key, None) for key in ("domain", "predictor", "labels"))
    if not isinstance(labels, list) or not all(name in domain.legend.names for name in labels):
        raise PitwiError(f"{path} is a library of the domain {its_domain}, which has other labels")
    if its_domain != domain.name:
        raise PitwiError(
            f"{path} is a library of the domain {its_domain}, not of {domain.name}: "
            'give another file or, if the domain was only renamed, change "domain" in it'
        )
    if _mostly_differ(stored.pop("sprites", None), _sprites(domain)):
        raise PitwiError(
            f"{path} is a library of another domain file, with other sprites: "
            'give another file or, if the world was only redrawn, delete "sprites" in it'
        )
    if its_predictor != predictor:
        raise PitwiError(f"{path} was learned by the predictor {its_predictor}, and this method uses {predictor}")
    if "memory" in stored:
        raise PitwiError(f"{path}: the key memory belongs in a run's checkpoint, not in a library")
    try:
        appearance = stored.pop("appearance", {})
        library.load(stored)
        evidence.load_appearance(appearance)
    except PitwiError as error:
        raise PitwiError(f"{path}: {error}") from None


def _sprites(domain: Domain) -> dict[str, list[str]]:
    """Digest the examples of a domain file. Its names tell little: `pitwi legend` gives every game the same ones."""
    labels = domain.legend.labels if domain.files else ()
    return {
        label.name: [hashlib.sha256(example.tobytes()).hexdigest()[:8] for example in label.examples]
        for label in labels
        if label.examples
    }


def _mostly_differ(stored: Any, present: dict[str, list[str]]) -> bool:
    """Whether at least half of the labels have lost all their examples. Editing a domain file changes fewer."""
    shared = [name for name in present if isinstance(stored, dict) and isinstance(stored.get(name), list)]
    changed = [name for name in shared if not any(digest in stored[name] for digest in present[name])]
    return bool(changed) and 2 * len(changed) >= len(shared)
