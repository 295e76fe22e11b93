"""What the whole game of Crafter adds to the crafting rules: creatures, needs, the night and eight achievements."""

from dataclasses import dataclass, field
from math import inf

from pitwi.planners.crafting.rules import ACHIEVEMENTS, LABELS, MOVES, Cell

VIEW = (7, 9)  # rows and columns around the player
DAY = 300  # steps
SIGHTS = (
    *(*LABELS, "cow", "zombie", "skeleton", "plant", "ripe plant"),
    *("arrow left", "arrow right", "arrow up", "arrow down", "edge"),
)
"""The labels of a cell in view."""
COW, ZOMBIE, SKELETON, PLANT, RIPE_PLANT = range(len(LABELS), len(LABELS) + 5)
ARROWS = {SIGHTS.index(move.replace("move_", "arrow ")): way for move, way in MOVES.items()}
LIFETIMES = {COW: 60, ZOMBIE: 2, SKELETON: 40, PLANT: inf, RIPE_PLANT: inf, **dict.fromkeys(ARROWS, 0)}
"""The steps for which a sighting counts: about as long as the thing stays within a view of that place."""

NEEDS = ("health", "food", "drink", "energy")
ITEMS = (
    *(*NEEDS, "sapling", "wood", "stone", "coal", "iron", "diamond"),
    *("wood_pickaxe", "stone_pickaxe", "iron_pickaxe", "wood_sword", "stone_sword", "iron_sword"),
)
DAMAGE = {"iron_sword": 5, "stone_sword": 3, "wood_sword": 2}  # Bare hands do 1.
PREY = {COW: ("eat_cow", 3), ZOMBIE: ("defeat_zombie", 5), SKELETON: ("defeat_skeleton", 3)}
"""Each creature's achievement and health."""
RIPENING, ACTIVE_RANGE = 300, 18  # A plant needs so many steps with the player nearer than this.
ALL_ACHIEVEMENTS = (
    *ACHIEVEMENTS,
    *("collect_drink", "collect_sapling", "place_plant", "eat_plant", "wake_up"),
    *(name for name, _ in PREY.values()),
)


@dataclass
class Body:
    """What a frame says of the player."""

    inventory: dict[str, int] = field(default_factory=lambda: dict.fromkeys(ITEMS, 0))
    facing: Cell = MOVES["move_down"]
    asleep: bool = False
    clock: int = -1
    """The step of the day. A game begins at 0, and midnight is at 210."""
