"""Load a domain file that names PDDL rules."""

from pathlib import Path
from typing import Any

from pitwi.domain import Domain
from pitwi.envs.domain_file import read_yaml
from pitwi.envs.pddl.keys import SceneFile, TilesFile
from pitwi.errors import PitwiError
from pitwi.support.extras import require_extra


def load_pddl_domain(path: Path, values: Any = None) -> Domain:
    """The world of the domain file at `path`, whose contents may be given. A mistake names its key, or its line."""
    require_extra("pddl", "a domain file with rules", "up_fast_downward", "fast_downward")
    try:
        values = values or read_yaml(path)
        if isinstance(values, dict) and "questions" in values:
            from pitwi.envs.pddl.scenes import SceneWorld

            return SceneWorld(path, SceneFile.parse(values))
        from pitwi.envs.pddl.tiles import PddlTileWorld

        return PddlTileWorld(path, TilesFile.parse(values))
    except PitwiError as error:
        raise PitwiError(f"{path}: {error}") from None
