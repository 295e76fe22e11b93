"""`pitwi play`: one episode of an environment, from its frames alone."""

import json
from argparse import ArgumentParser
from pathlib import Path

from pitwi.errors import PitwiError
from pitwi.experiments.picture_flags import add_agent_flags, agent_settings


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        prog="pitwi play",
        description="Play one episode from its frames. Exits with 0 if it was played to its end, won or not.",
    )
    parser.add_argument("env", metavar="ENV_ID", help="such as FrozenLake8x8-v1, MiniGrid-DoorKey-16x16-v0 or Crafter")
    parser.add_argument("--record", type=Path, metavar="FILE.gif", help="film the frames beside the agent's map")
    parser.add_argument("--seed", type=int, metavar="N", help="chooses the world, as in `pitwi run`")
    add_agent_flags(parser)
    parser.epilog = "--set also takes the environment's settings, such as domain.pixels=64 or domain.steps=500."
    flags = parser.parse_args(argv)

    from pitwi.agent.agent import Agent
    from pitwi.envs.arenas.benchmark import Arena
    from pitwi.experiments.answers import bill, billing, count, paid
    from pitwi.experiments.film import Film
    from pitwi.experiments.run.playing import play_episode

    settings = agent_settings(flags)
    own = settings.pop("domain", {})
    if isinstance(own, dict) and own.setdefault("env", flags.env) != flags.env:
        raise PitwiError("ENV_ID and --set domain.env disagree: give the environment once")
    arena = Arena.parse(own, "domain")
    agent = Agent(arena.domain(), **settings)
    film = Film(flags.record) if flags.record else None
    with billing(agent):
        play, row, _ = play_episode(agent, arena.game(agent.settings.seed, 0), arena.steps, film.add if film else None)
    if flags.json:
        kept = {key: row[key] for key in ("success", "reason", "risk", "steps", "achievements") if key in row}
        print(json.dumps(kept | bill(play.costs)))
    else:
        outcome = f"{'won' if row['success'] else 'not won'} after {count(play.steps, 'step')}"
        print(f"{outcome}: {row['reason']}" if row["reason"] else outcome)
        if row["risk"] is not None:
            print(f"chance at the start: {1 - row['risk']:.1%}")
        cost = f"cost: {count(play.reveals, 'reveal')} in {count(play.calls, 'call')}"
        print(f"{cost}; {paid(play.costs)}" if play.costs.total.paid_calls else cost)
    if film:
        film.save(play.sketch().legend)
    return 0
