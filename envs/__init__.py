"""The worlds: one folder each, with its environment, renderer, rules and benchmark.

`gymnasium.make("pitwi.envs:pitwi/Lake-v0")` imports this package, which registers the environments.
"""

import sys

ENVIRONMENTS = {
    "pitwi/Lake-v0": "pitwi.envs.frozenlake.env:LakeEnv",
    "pitwi/Crafter-v0": "pitwi.envs.crafter.env:CrafterEnv",
    "pitwi/Cube-v0": "pitwi.envs.cube.env:CubeEnv",
}

if gymnasium := sys.modules.get("gymnasium"):  # Importing it here would slow down every command.
    for name, entry_point in ENVIRONMENTS.items():
        gymnasium.register(name, entry_point)
