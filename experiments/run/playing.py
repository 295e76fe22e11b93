"""An episode that is played step by step: the loop, its line of `episodes.jsonl`, and the scores of many."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from math import expm1, log1p
from statistics import fmean
from typing import Any, NamedTuple

from pitwi.agent.agent import Agent
from pitwi.arrays import Pixels
from pitwi.envs.arenas.games import Game
from pitwi.experiments.harness.folder import Row
from pitwi.experiments.run.replays import Moment
from pitwi.experiments.run.scoring import cost_columns
from pitwi.play.episode import Play


class Played(NamedTuple):
    play: Play
    row: Row
    seconds: float
    """The agent's own CPU time, with its learning."""


def play_episode(agent: Agent, game: Game, limit: int | None, watch: Callable[[Moment], None] | None = None) -> Played:
    """Play until the environment, the agent or the limit ends the episode. `watch` gets every step."""
    seconds = 0.0

    def timed(work: Callable[..., Any], *arguments: Any) -> Any:
        nonlocal seconds
        began = time.process_time()
        result = work(*arguments)
        seconds += time.process_time() - began
        return result

    play, chance, over = timed(agent.begin), None, False
    while not over:
        action = timed(play.act, frame := game.frame())
        chance = play.chance if play.steps <= 1 and chance is None else chance
        if watch:
            watch(_moment(play, frame, action))
        over = action is None or game.step(action) or play.steps == limit
    if watch and action:
        watch(_moment(play, game.frame(), None)._replace(plan=(), route=(), note=""))
    timed(play.close)
    failure, achievements = game.ending()
    row = {
        "success": failure is None,
        "status": play.status,
        "reason": failure and "; ".join(filter(None, [failure, "" if action else play.reason])),
        "risk": None if chance is None else 1 - chance,
        "steps": play.steps,
        **cost_columns(play),
    }
    return Played(play, row | ({"achievements": achievements} if achievements else {}), seconds)


def scores(rows: Iterable[Row]) -> dict[str, Any]:
    """What a summary adds for played episodes. Crafter's score is the geometric mean of its success rates."""
    episodes = steps = 0
    unlocked: Counter[str] = Counter()
    for row in rows:
        episodes, steps = episodes + 1, steps + row["steps"]
        unlocked.update({name: int(done) for name, done in row.get("achievements", {}).items()})
    figures = {"Steps": steps / episodes}
    summary = {"grounding_accuracy": None}
    if not unlocked:
        return summary | {"scores": figures}
    rates = {name: 100 * count / episodes for name, count in unlocked.items()}
    crafter = {"Crafter score": expm1(fmean(map(log1p, rates.values()))), "Achievements, %": fmean(rates.values())}
    return summary | {"scores": crafter | figures, "achievements": rates}


def _moment(play: Play, frame: Pixels, action: str | None) -> Moment:
    _, labels, position, plan, route, origin = play.sketch()
    note = ", ".join(filter(None, [play.reason, "" if play.chance is None else f"chance {play.chance:.0%}"]))
    return Moment(frame, labels, action, plan, play.reveals, position, route, origin, note)
