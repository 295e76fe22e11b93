"""Where to look for a material: anywhere, at the least expected number of reveals to find it and reach it."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints
from pitwi.planners.crafting.rules import WATER, Cell, Game
from pitwi.planners.crafting.terrain import LEAN_ORDER, Routes, stages
from pitwi.settings import Settings

KNOWN_STEP = 0.02  # The price in reveals of a step over known ground, which keeps plans short.
MIN_UNREAD_STEP = 10 * KNOWN_STEP  # Whatever windfall is expected, an unread cell is dearer than a known one.
MIN_CHANCE = 1e-6  # A material may be anywhere, whatever the predictor says.
CROWD = 1.5  # cells: the distance over which a probe puts off others of its batch


class ProbingSettings(Settings):
    """Crafter's informed controller."""

    curiosity: float = Field(1.4, ge=0)
    """How much likelier the rarest material is taken to be where nothing nearby has been revealed."""
    spread: float = Field(4.5, gt=0, le=50)
    """The distance in cells over which a reveal satisfies curiosity."""
    spacing: float = Field(4.0, ge=0)
    """How much more a probe for a material not yet seen is worth if it keeps a few cells from all others."""
    ore: float = Field(20.0, ge=0)
    """In the search for the rarest material, the weight of the chance of the next rarest, while that is lacking."""
    detour: float = Field(4.0, ge=0)
    """The reveals that a blocked route is taken to cost."""
    windfall: float = Field(2.5, ge=0)
    """The reveals saved by coming across a tree or an ore that is still lacking."""
    reach: float = Field(1.0, ge=0)
    """The weight of the route to a cell against the reveals expected until a find."""
    far: float = Field(0.005, ge=0)
    """The share by which each reveal of its route discounts a probe in an unexplored place."""
    crowding: float = Field(0.5, ge=0)
    """How strongly the probes of one batch keep apart."""


class Goal(NamedTuple):
    """So many cells of a material must be within reach through `passable`."""

    material: int
    amount: int
    passable: Bools
    rarest: bool = False
    """No material that the plan needs is expected to be rarer."""
    runner_up: tuple[int, int] | None = None
    """Beside the rarest material: the next rarest, and how many cells of it are needed."""


def goals(game: Game, rates: Floats) -> list[Goal]:
    """What the remaining achievements demand, the rarest material first: the others tend to turn up on the way to it.

    Args:
        rates: (labels,) how common the predictor expects each label to be. Among equals, what is needed last is first.
    """
    tasks = stages(game, LEAN_ORDER, (WATER,))
    needs = np.maximum.accumulate([np.zeros(len(rates), int), *(stage.needs for stage in tasks)])
    by_rarity = np.lexsort(((needs > 0).sum(0), np.round(np.log(rates + MIN_CHANCE), 2)))
    wanted = [(material, int(needs[-1, material])) for material in by_rarity.tolist() if needs[-1, material]]
    found: dict[tuple[int, bytes], Goal] = {}
    for rank, (material, _) in enumerate(wanted):
        for stage, before, amount in zip(tasks, needs[:-1, material], needs[1:, material].tolist(), strict=True):
            if amount > before:
                goal = Goal(material, amount, stage.passable, not rank, next(iter(wanted[1:]), None))
                found[material, stage.passable.tobytes()] = goal
    return list(found.values())


class Outlook(NamedTuple):
    """What is known and expected of each cell of a map."""

    grid: Ints
    """(rows, columns)"""
    start: Cell
    chances: Floats
    """(cells, labels): label probabilities of the unrevealed cells."""
    fresh: Floats
    """(cells,): a tie-break just under 1 where a look can reveal something, and else 0."""
    novelty: Floats
    """(cells,): from 1, where nothing nearby has been revealed, toward 0."""
    apart: Floats
    """(cells,): the same within a cell or two."""
    closed: Bools
    """(cells,): cells that cannot be read."""


def survey(outlook: Outlook, goal: Goal, lacking: Bools, chosen: list[int], settings: ProbingSettings) -> Routes:
    """Routes priced in the reveals that it would take to verify them. Cells `chosen` already are paid for."""
    labels = outlook.grid.ravel()
    surcharge = settings.detour * ~goal.passable[:-1] - settings.windfall * lacking
    unread = np.maximum(1 + outlook.chances @ surcharge.astype(outlook.chances.dtype), MIN_UNREAD_STEP)
    unread[chosen] = KNOWN_STEP
    cost = np.where(labels == UNKNOWN, unread, np.where(goal.passable, KNOWN_STEP, np.inf)[labels])
    cost[outlook.closed] = np.inf
    return Routes(cost.reshape(outlook.grid.shape), outlook.start)


def probe(
    outlook: Outlook, goal: Goal, held: Bools, routes: Routes, chosen: list[int], room: int, settings: ProbingSettings
) -> list[int] | None:
    """Unrevealed cells on routes to known finds, or probes for new ones, whichever is cheaper.

    Args:
        held: (cells,) the cells of the material that are within reach already.
        chosen: the cells of this round so far. With those returned they are at most `room`.

    Returns `None` if no look can help.
    """
    labels = outlook.grid.ravel()
    chance = np.maximum(outlook.chances[:, goal.material], MIN_CHANCE) * outlook.fresh
    distance = np.minimum(routes.distance, 1e9)
    with np.errstate(divide="ignore"):
        effort = (1 + settings.far * distance * outlook.novelty) / (chance * _appeal(outlook, goal, settings))
    effort[labels == goal.material] = 0
    effort[held] = np.inf
    way = np.where(np.isinf(routes.distance), np.inf, settings.reach * distance)
    if np.isinf(effort + way).all():
        return None
    missing, picks = float(goal.amount - held.sum()), chosen.copy()
    while missing > 0 and len(picks) < room:
        cell = int((effort + way).argmin())
        if np.isinf(effort[cell] + way[cell]):
            break
        effort[cell] = np.inf
        if labels[cell] == goal.material:
            unread = np.array([step for step in routes.to(cell) if labels[step] == UNKNOWN], int)
            open_ = outlook.chances[unread] @ goal.passable[:-1]
            picks += [step for step in unread[np.argsort(open_, kind="stable")].tolist() if step not in picks]
            missing -= 1
        elif cell not in picks:
            picks.append(cell)
            missing -= chance[cell]
            if len(picks) < room:
                stamp(effort.reshape(outlook.grid.shape), cell, 1 + settings.crowding * bell(CROWD))
    return picks[len(chosen) : room]


def _appeal(outlook: Outlook, goal: Goal, settings: ProbingSettings) -> Floats | float:
    """(cells,): the worth of a probe beyond its chance of a find: what it tells, and what else it may turn up."""

    def sparse(material: int) -> Floats | float:
        if (outlook.grid == material).any():
            return 1.0
        return (1 + settings.spacing * outlook.apart) / (1 + settings.spacing / 2)

    if not goal.rarest:
        return sparse(goal.material)
    appeal = 1 + settings.curiosity * outlook.novelty
    if goal.runner_up:
        material, amount = goal.runner_up
        if np.count_nonzero(outlook.grid == material) < amount:
            appeal *= 1 + settings.ore * outlook.chances[:, material] * sparse(material)
    return appeal


def bell(sigma: float) -> Floats:
    """A square Gaussian with a peak of 1."""
    line = np.exp(-0.5 * (np.arange(-int(2.5 * sigma), int(2.5 * sigma) + 1) / sigma) ** 2)
    return np.outer(line, line)


def stamp(field: Floats, cell: int, factors: Floats) -> None:
    """Multiply the part of a map around a cell."""
    row, column = divmod(cell, field.shape[1])
    radius = len(factors) // 2
    top, left = max(row - radius, 0), max(column - radius, 0)
    part = field[top : row + radius + 1, left : column + radius + 1]
    part *= factors[top - row + radius :, left - column + radius :][: part.shape[0], : part.shape[1]]
