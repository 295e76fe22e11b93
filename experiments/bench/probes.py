"""Measurements through the Python API. Each runs in a process of its own, and prints one remark."""

import json
import resource
import sys
from time import process_time
from typing import Any

import numpy as np

from pitwi.agent import plugins
from pitwi.agent.agent import Agent
from pitwi.experiments.bench.inputs import SEED
from pitwi.planners.pddl.downward import find_plan

WARM_UP = 3.0  # seconds, so that imports and compilation, which a process pays once, are not counted
WARM_UP_STEPS = 50
MAPS = 200  # A long run meets its worlds again, since generating them would take longer than solving them.


def agent(domain: dict[str, Any], method: str, episodes: int) -> str:
    """The agent's own CPU time for each reveal without appearance; in a long run, also how it and memory grow."""
    benchmark = plugins.build("benchmark", domain)
    warm, began = Agent(benchmark.domain(), method=method, appearance=False), process_time()
    while process_time() - began < WARM_UP:
        warm.solve(benchmark.instance(SEED, warm.episodes).scene)
    fresh, seconds, reveals, peaks = Agent(benchmark.domain(), method=method, appearance=False), [], 0, []
    for episode in range(episodes):
        scene, began = benchmark.instance(SEED, episode % MAPS).scene, process_time()
        reveals += fresh.solve(scene).reveals
        seconds.append(process_time() - began)
        peaks.append(megabytes(resource.getrusage(resource.RUSAGE_SELF)))
    remark = f"{1000 * sum(seconds) / reveals:.2f} ms a reveal"
    if episodes >= 1000:
        early, late = 1000 * np.mean(seconds[75:125]), 1000 * np.mean(seconds[-50:])
        remark += f"; around episode 100, {early:.1f} ms and {peaks[124]:.0f} MB; at the end, {late:.1f} ms"
    return remark


def plain(episodes: int) -> str:
    from pitwi.envs.crafter.plain import side_by_side

    fast, slow = side_by_side(episodes, seed=SEED)
    same = "the same" if fast.reveals == slow.reveals else "DIFFERENT"
    return f"{fast.seconds:.1f} s against {slow.seconds:.0f} s: {slow.seconds / fast.seconds:.0f} times; {same} reveals"


def solve(domain: str, image: str, plan: str | None = None) -> str:
    """`Agent.solve`, or with a plan `Agent.check`, in a process that has done it before."""
    for _ in range(3):
        find_plan.cache_clear()
        solver, began = Agent(domain, learn=False), _with_children()
        costs = (solver.solve(image) if plan is None else solver.check(image, plan)).costs
    return f"{_with_children() - began:.2f} s a call, {costs.perception.reveals:,} reveals"


def _with_children() -> float:
    """CPU seconds so far, with those of a planner that runs as a program of its own."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return process_time() + children.ru_utime + children.ru_stime


def play(env: str, steps: int) -> str:
    """The agent's own CPU time for each step of its second episode."""
    from pitwi.envs.arenas.benchmark import Arena

    arena = Arena(env=env)
    player = Agent(arena.domain())
    for episode, most in enumerate((WARM_UP_STEPS, steps)):
        game, episode_play, seconds = arena.game(SEED, episode), player.begin(), []
        for _ in range(most):
            frame, began = game.frame(), process_time()
            action = episode_play.act(frame)
            seconds.append(process_time() - began)
            if action is None or game.step(action):
                break
    return f"{1000 * np.mean(seconds):.1f} ms a step over {len(seconds)} steps"


def megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    probe: Any = {"agent": agent, "plain": plain, "solve": solve, "play": play}[sys.argv[1]]
    print(probe(*json.loads(sys.argv[2])))
