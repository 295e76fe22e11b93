"""Scrambled cubes, and the scorer that replays plans on them."""

from collections.abc import Sequence
from functools import cache, partial

from pitwi.arrays import Ints
from pitwi.domain import Instance, instance_seed
from pitwi.envs.cube.domain import Cube, cube_task
from pitwi.envs.cube.drawing import LETTERS
from pitwi.envs.cube.env import CubeEnv, CubeSettings
from pitwi.planners.cube.geometry import MOVES, is_solved, turn
from pitwi.task import Scene

_domain = cache(Cube)


class CubeBenchmark(CubeSettings):
    """Success is all 54 stickers right, and turns that solve the true cube."""

    def domain(self) -> Cube:
        return _domain()

    def instance(self, seed: int, episode: int) -> Instance:
        env = CubeEnv(**self.model_dump())
        truth, _ = env.reset(seed=instance_seed(seed, episode))
        scene = Scene(env.render(), cube_task(self.domain().legend, env.boxes))
        return Instance(scene, truth, {"truth": "".join(LETTERS[label] for label in truth)}, partial(_judge, truth))


def _judge(truth: Ints, plan: Sequence[str], labels: Ints) -> str | None:
    if wrong := int((labels != truth).sum()):
        return f"{wrong} of the 54 stickers are wrong"
    return None if set(plan) <= set(MOVES) and is_solved(turn(truth, plan)) else "the turns do not solve the cube"
