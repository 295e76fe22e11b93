"""Load a domain file of any form."""

import os
from contextlib import suppress
from pathlib import Path

from pitwi.domain import Domain
from pitwi.envs.domain_file import read_yaml
from pitwi.envs.pddl.file import load_pddl_domain
from pitwi.envs.tilemap.file import load_domain as load_tile_world
from pitwi.errors import PitwiError


def load_domain(path: str | os.PathLike[str]) -> Domain:
    """The world that a domain file describes, with PDDL rules or without."""
    values = None
    with suppress(PitwiError):  # Either loader would name the same mistake.
        values = read_yaml(Path(path))
    if isinstance(values, dict) and values.keys() & {"rules", "questions"}:
        return load_pddl_domain(Path(path), values)
    return load_tile_world(path)
