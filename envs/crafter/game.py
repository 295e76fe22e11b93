"""The `crafter` package's own generator and rules, changed as in appendix C.2.

The changes live in a subclass, so other users of the package in this process see none of them. Crafter indexes
maps by [x, y]; all that leaves this module is [row, column].
"""

from collections.abc import Sequence

from crafter import constants, engine, objects, worldgen

from pitwi.arrays import Ints
from pitwi.planners.crafting.rules import ACHIEVEMENTS, ACTIONS, Cell

CHUNK = (12, 12)


class _Player(objects.Player):
    """No hunger, thirst or fatigue, and no saplings."""

    def _update_life_stats(self) -> None: ...

    def _degen_or_regen_health(self) -> None: ...

    def _do_material(self, target: Cell, material: str) -> None:
        if material not in ("grass", "water"):
            super()._do_material(target, material)


def generate(size: int, seed: int) -> Ints:
    """(size, size): the materials of a new world, whose player starts in the centre. Its creatures are left out."""
    world = engine.World((size, size), constants.materials, CHUNK)
    world.reset(seed)
    worldgen.generate_world(world, _Player(world, (size // 2, size // 2)))
    return _materials(world)


class RealGame:
    """One game on a given map."""

    def __init__(self, grid: Ints, start: Cell) -> None:
        self._world = engine.World(grid.shape[::-1], constants.materials, CHUNK)
        self._world._mat_map[:] = grid.T + 1
        self._player = _Player(self._world, start[::-1])
        self._world.add(self._player)

    def step(self, action: str) -> None:
        self._player.action = action
        self._player.update()

    @property
    def grid(self) -> Ints:
        return _materials(self._world)

    @property
    def position(self) -> Cell:
        return int(self._player.pos[1]), int(self._player.pos[0])

    @property
    def facing(self) -> Cell:
        return self._player.facing[1], self._player.facing[0]

    @property
    def inventory(self) -> dict[str, int]:
        return dict(self._player.inventory)

    @property
    def achieved(self) -> set[str]:
        return {name for name in ACHIEVEMENTS if self._player.achievements[name]}

    @property
    def dead(self) -> bool:
        return self._player.health <= 0


def replay(grid: Ints, start: Cell, plan: Sequence[str]) -> str | None:
    """Why a plan fails to earn all 14 achievements, or `None` if it earns them."""
    game = RealGame(grid, start)
    for number, action in enumerate(plan, 1):
        if action not in ACTIONS:
            return f"step {number}, {action!r}, is not an action"
        game.step(action)
        if game.dead:
            return f"step {number} walks into lava"
    missed = [name for name in ACHIEVEMENTS if name not in game.achieved]
    return f"the plan misses {len(missed)} of {len(ACHIEVEMENTS)} achievements, first {missed[0]}" if missed else None


def _materials(world: engine.World) -> Ints:
    return world._mat_map.T.astype(int, order="C") - 1  # Crafter keeps 0 for no material.
