"""Load a domain file that names PDDL rules."""

from pathlib import Path
from typing import Any

from pitwi.domain import Domain
from pitwi.envs.pddl.keys import SceneFile, TilesFile
from pitwi.extras import require_extra


def load_pddl_domain(path: Path, values: dict[str, Any]) -> Domain:
    """The world that these contents of the domain file at `path` describe."""
    require_extra("pddl", "a domain file with rules", "up_fast_downward", "fast_downward")
    if "questions" in values:
        from pitwi.envs.pddl.scenes import SceneWorld

        return SceneWorld(path, SceneFile.parse(values))
    from pitwi.envs.pddl.tiles import PddlTileWorld

    return PddlTileWorld(path, TilesFile.parse(values))
