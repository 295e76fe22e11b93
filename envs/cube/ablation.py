"""Libraries of given corner patterns, for the ablations of appendix C.3. No method uses them by itself."""

import os
from itertools import permutations

import numpy as np

from pitwi.agent.agent import Agent
from pitwi.patterns.mixture.library import MixtureLibrary
from pitwi.planners.cube.geometry import CORNERS


def write_library(path: str | os.PathLike[str], true: bool, irrelevant: bool) -> None:
    """Write a library for the method `paper` with the eight true corners, eight that no cube has, or both."""
    agent = Agent("cube", method="paper")
    library = agent.library
    assert isinstance(library, MixtureLibrary)
    real = sorted(library.shape.canonical(tuple(corner)) for corner in (CORNERS // 9).tolist())
    unreal = sorted({library.shape.canonical(colours) for colours in permutations(range(6), 3)} - set(real))
    library.add(real if true else [])
    library.add([unreal[at] for at in np.random.default_rng(0).choice(len(unreal), 8, False)] if irrelevant else [])
    agent.save(path)
