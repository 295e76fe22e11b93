"""How to survive the whole game and earn its achievements: goals by priority. The first that has actions is pursued."""

from collections import Counter

import numpy as np
from scipy import ndimage

from pitwi.arrays import Floats
from pitwi.planners.crafting.life import ARROWS, COW, PLANT, RIPE_PLANT, SKELETON, VIEW, ZOMBIE
from pitwi.planners.crafting.planner import TURNS
from pitwi.planners.crafting.rules import GRASS, GROUND, MAX_HELD, PATH, RECIPES, SOURCES, WATER, YIELDS
from pitwi.planners.crafting.situation import Actions, Situation, around, shifted, toward

# Tuned on seeds from 100 up.
DUSK, NIGHTFALL, DAWN = 105, 145, 295  # steps of the day. From nightfall on zombies abound, and by dawn most have left.
LOW, HURT, FIT = 3, 3, 7  # a need that is met at any distance; the health at which to hide, and to hunt
SPARE = {"wood": 4, "stone": 5, "coal": 0}  # for another table, and for walls
HANDY = 4  # steps that are worth taking for something that is not needed now
STALE = 60  # steps after which a creature may have come to a place
FENCE_STEPS = 7  # that it takes to wall in one side of a plant
TOOLS = ("wood_pickaxe", "stone_pickaxe", "stone_sword", "wood_sword", "iron_pickaxe", "iron_sword")


def fight(now: Situation) -> Actions:
    """Strike an enemy that is within arm's reach."""
    for way in (now.body.facing, *TURNS):
        if now.atlas.things[shifted(now.here, way)] in (ZOMBIE, SKELETON):
            return ["do" if way == now.body.facing else TURNS[way]]
    return None


def dodge(now: Situation) -> Actions:
    """Step out of the way of an arrow that is about to hit."""
    for arrow, (down, right) in ARROWS.items():
        if now.atlas.things[shifted(now.here, (-down, -right))] == arrow:
            for way in ((right, down), (-right, -down)):
                if now.game.at(now.game.toward(way)) in GROUND:
                    return [TURNS[way]]
    return None


def drink(now: Situation) -> Actions:
    if (within := _urge(now, "drink", MAX_HELD - now.held["drink"])) < 0:
        return None
    return now.use(now.atlas.ground == WATER, within) or (_search(now, WATER) if within == np.inf else None)


def eat(now: Situation) -> Actions:
    if RIPE_PLANT in now.sightings and "eat_plant" not in now.achieved and not _is_night(now):
        return now.use(now.atlas.things == RIPE_PLANT)
    if (within := _urge(now, "food", MAX_HELD - now.held["food"] - ("eat_cow" in now.achieved))) < 0:
        return None
    food = (now.atlas.things == COW) | (now.atlas.things == RIPE_PLANT)
    return _first(now.use(food, within)) or (_search(now, GRASS, again=True) if within == np.inf else None)


def rest(now: Situation) -> Actions:
    """Spend the night walled in, and likewise recover from wounds and fatigue."""
    tired = now.held["energy"] <= 1
    if (
        _is_night(now)
        or tired
        or (now.held["health"] <= HURT + now.sheltered and now.held["food"] and now.held["drink"])
    ):
        return _hide(now) or (["sleep"] if not now.held["energy"] and ZOMBIE not in now.sightings else None)
    return None


def craft(now: Situation) -> Actions:
    """Make any missing tool for which the materials are at hand."""
    for task in (f"make_{tool}" for tool in TOOLS if not now.held[tool]):
        if Counter(RECIPES[task].uses) <= now.held and (actions := now.make(task)):
            return actions
    return None


def garden(now: Situation) -> Actions:
    """Plant a sapling in a nook, and wall it in, since any creature that comes next to it eats it."""
    if "eat_plant" in now.achieved or now.sightings.keys() & {RIPE_PLANT, SKELETON}:
        return None
    grid, ground = now.game.grid, np.isin(now.atlas.ground, GROUND)
    for plant in now.sightings.get(PLANT, ()):
        gaps = np.zeros(grid.shape, bool)
        for cell in around(plant):
            gaps[cell] = grid[cell] in GROUND
        return now.put("place_stone", now.reach, gaps) if gaps.any() and now.held["stone"] else None
    if not now.held["sapling"]:
        return ["do"] if now.game.at(now.game.toward(now.body.facing)) == GRASS else None
    if not now.held["stone_sword"] or now.held["stone"] < len(TURNS) or _lacking(now)["wood"] > 0:
        return None
    sides = sum(toward(ground | (now.atlas.ground < 0), way).astype(int) for way in TURNS)
    cost = np.where(grid == GRASS, now.reach + FENCE_STEPS * sides, np.inf)
    return now.put("place_plant", cost, (cost <= cost.min() + 1) & (grid == GRASS))


def gather(now: Situation) -> Actions:
    """Collect the nearest material that is lacking, and spare ones that are close by."""
    grid, lacking = now.game.grid, _lacking(now)
    spare = [item for item in SPARE if lacking[item] + SPARE[item] > 0 and now.held[item] < MAX_HELD]
    for items, within in ((spare, HANDY), (list(+lacking), np.inf)):
        materials = [SOURCES[item] for item in items if not (tool := YIELDS[SOURCES[item]].tool) or now.held[tool]]
        if materials and (actions := now.use(np.isin(grid, materials), within)):
            return actions
    return None


def hunt(now: Situation) -> Actions:
    """Go after a zombie and a skeleton, once each."""
    return next(filter(None, (_first(now.use(now.atlas.things == prey)) for prey in _quarry(now))), None)


def explore(now: Situation) -> Actions:
    """Search for the first lacking material that is not in sight, and then for the last enemies."""
    lacking = [SOURCES[item] for item in +_lacking(now)]
    unseen = [material for material in lacking if not np.isfinite(now.reach[now.game.grid == material]).any()]
    haunts = [PATH if prey == SKELETON else GRASS for prey in _quarry(now)]
    found = next(filter(None, (_search(now, material) for material in unseen)), None)
    return found or next(filter(None, (_search(now, ground, again=True) for ground in haunts)), None)


def linger(now: Situation) -> Actions:
    """Wait for what only time brings: a ripe plant, the health to hunt, and the first sleep."""
    plants = now.sightings.get(PLANT, ())
    if plants and (now.ripe or now.gap(plants[0]) > VIEW[1] + HANDY):
        return now.visit(ndimage.maximum_filter(now.atlas.things == PLANT, VIEW[0] - 2)) or ["noop"]
    if not plants and "eat_plant" not in now.achieved:
        return now.put("do", now.reach, now.game.grid == GRASS)
    return (
        (_hide(now) or ["noop"]) if plants or {"wake_up", "defeat_zombie", "defeat_skeleton"} - now.achieved else None
    )


GOALS = (fight, dodge, drink, eat, rest, craft, garden, gather, hunt, explore, linger)


def _is_night(now: Situation) -> bool:
    return NIGHTFALL <= now.body.clock < DAWN


def _urge(now: Situation, need: str, room: int) -> float:
    """How many steps it is worth going to meet a need. It is negative if none."""
    level = now.held[need]
    if _is_night(now) and now.held["stone"] and (level or now.held["health"] > HURT + 1):
        return -1 if now.sheltered or room < 2 else 1
    if level <= LOW + (need == "food"):  # Cows are harder to find than water.
        return np.inf
    if room < 2:
        return 0 if room > 0 else -1
    return 3 * room + (NIGHTFALL - now.body.clock) / 3 * (DUSK <= now.body.clock < NIGHTFALL)


def _hide(now: Situation) -> Actions:
    if now.sheltered:
        return ["sleep" if now.held["energy"] < MAX_HELD else "noop"]
    return now.dig_in()


def _lacking(now: Situation) -> Counter[str]:
    """What the missing tools and achievements take beyond what is held, in the order of need. Negative if spare."""
    tools = [tool for tool in TOOLS if not now.held[tool]]
    wanted = Counter(dict.fromkeys(SOURCES, 0))
    for tool in tools:
        wanted.update(RECIPES[f"make_{tool}"].uses)
    wanted["wood"] += RECIPES["place_table"].uses["wood"] * bool(tools)
    wanted["stone"] += 1 + RECIPES["place_furnace"].uses["stone"] * (
        "iron_sword" in tools or "eat_plant" not in now.achieved
    )
    wanted["diamond"] = 1
    return Counter({item: min(amount, MAX_HELD) - now.held[item] for item, amount in wanted.items()})


def _quarry(now: Situation) -> list[int]:
    if now.held["health"] < FIT or not now.held["stone_sword"]:
        return []
    return [prey for prey, name in ((SKELETON, "skeleton"), (ZOMBIE, "zombie")) if f"defeat_{name}" not in now.achieved]


def _search(now: Situation, label: int, again: bool = False) -> Actions:
    """Head for where the predictor expects a label and, with `again`, for where it was seen long ago."""
    atlas = now.atlas
    chances: Floats = atlas.expected([label], ndimage.maximum_filter(np.isfinite(now.distance), VIEW))
    chances += again & (atlas.ground == label) & (atlas.now - atlas.seen_at > STALE)
    return _first(now.search(chances), HANDY)


def _first(actions: Actions, count: int = 1) -> Actions:
    """The start of a plan whose target moves, or is a guess."""
    return actions and actions[:count]
