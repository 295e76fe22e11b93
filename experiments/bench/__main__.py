"""Runs the benchmarks, one process at a time, and prints a Markdown table for each section."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pitwi.experiments.bench import inputs
from pitwi.experiments.bench.inputs import SEED
from pitwi.experiments.bench.probes import megabytes

Cases = Iterator[tuple[str, list[str]]]
"""A name, and the arguments for Python."""

DOMAINS = ("frozenlake", "crafter", "cube")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # Idle BLAS threads spin, and count as CPU time.
AS_INSTALLED = {"PYTHONDONTWRITEBYTECODE": ""}  # pip compiles what it installs.
TEN_TIMES_THE_CELLS = {"frozenlake": 52, "crafter": 202}


def command(*words: object) -> list[str]:
    return ["-m", "pitwi.experiments.cli", *map(str, words)]


def probe(name: str, *arguments: Any) -> list[str]:
    return ["-m", "pitwi.experiments.bench.probes", name, json.dumps(arguments, default=str)]


def startup(folder: Path) -> Cases:
    yield "`import pitwi`", ["-c", "import pitwi"]
    yield "`pitwi --help`", command("--help")


def agent(folder: Path) -> Cases:
    for domain, method in product(DOMAINS, ("paper", "frugal", "verified")):
        yield f"{domain}, {method}", probe("agent", {"name": domain}, method, 100)
    for method in ("paper", "frugal"):
        for domain, size in TEN_TIMES_THE_CELLS.items():
            yield f"{domain} {size}x{size}, {method}", probe("agent", {"name": domain, "size": size}, method, 20)
        yield (
            f"frozenlake of 60 tiles, {method}",
            probe("agent", {"name": "frozenlake", **inputs.many_tiles()}, method, 100),
        )


def endurance(folder: Path) -> Cases:
    for domain, method in product(DOMAINS, ("paper", "frugal")):
        yield f"{domain}, {method}, 1,000 episodes", probe("agent", {"name": domain}, method, 1000)


def plain(folder: Path) -> Cases:
    yield "crafter, paper, fast against plain", probe("plain", 12)


def runs(folder: Path) -> Cases:
    usual = [(domain, method, 100) for domain, method in product(DOMAINS, ("paper", "frugal"))]
    for domain, method, episodes in [*usual, ("frozenlake", "frugal", 1000)]:
        out = folder / f"{episodes}" / f"{domain}-{method}"
        words = f"domain={domain}", f"method={method}", f"episodes={episodes}"
        yield f"`pitwi run {' '.join(words)}`", command("run", *words, f"seed={SEED}", f"out={out}")
    yield "`pitwi report` of the six runs", command("report", folder / "100")
    yield "`pitwi report` of the 1,000 episodes", command("report", folder / "1000")


def pictures(folder: Path) -> Cases:
    with ProcessPoolExecutor(1) as pool:  # A child's peak memory starts from its parent's, so this one stays small.
        sizes = [("frozenlake", 16), ("frozenlake", 52), ("crafter", 64), ("crafter", 202)]
        worlds = {f"{d} {n}x{n}": (pool.submit(inputs.picture, folder, d, size=n).result(), d) for d, n in sizes}
        worlds["cube"] = pool.submit(inputs.picture, folder, "cube").result(), "cube"
        kinds = {"maze 16x16": (16, True), "maze 160x160": (160, True), "open map 160x160": (160, False)}
        own = {name: pool.submit(inputs.own_map, folder, *kind).result() for name, kind in kinds.items()}
    for name, (image, domain) in (worlds | own).items():
        yield f"`pitwi solve`, {name}", command("solve", image, "--domain", domain)
        yield f"`Agent.solve`, {name}", probe("solve", domain, image)
    for name, (image, domain) in worlds.items():
        plan = image.with_suffix(".txt")
        yield f"`pitwi check`, {name}", command("check", image, "--domain", domain, "--plan", plan, "--json")
        yield f"`Agent.check`, {name}", probe("solve", domain, image, plan.read_text(encoding="utf-8"))
    for name, (image, _) in own.items():
        yield f"`pitwi legend`, {name}", command("legend", image, "--out", folder / image.stem)


def worlds(folder: Path) -> Cases:
    """Mazes, MiniGrid and Sokoban, each at its usual size and with about ten times the cells."""
    with ProcessPoolExecutor(1) as pool:
        made = {f"maze {n}x{n}": (pool.submit(inputs.maze, folder, n).result(), "maze") for n in (41, 129)}
        for env in ("DoorKey-8x8", "MultiRoom-N6"):
            made[f"MiniGrid {env}"] = pool.submit(inputs.picture, folder, "minigrid", env=env).result(), "minigrid"
        for side in (10, 32):
            levels = inputs.warehouse(folder, side)
            made[f"Sokoban {side}x{side}"] = (
                pool.submit(inputs.picture, folder, "sokoban", levels=levels).result(),
                "sokoban",
            )
    for name, (image, domain) in made.items():
        plan = image.with_suffix(".txt")
        yield f"`pitwi solve`, {name}", command("solve", image, "--domain", domain)
        yield f"`Agent.solve`, {name}", probe("solve", domain, image)
        yield f"`pitwi check`, {name}", command("check", image, "--domain", domain, "--plan", plan, "--json")
        yield f"`Agent.check`, {name}", probe("solve", domain, image, plan.read_text(encoding="utf-8"))


def photos(folder: Path) -> Cases:
    for size in (16, 52):
        words = "domain.photos=textures", f"domain.size={size}", "reader=oracle", "appearance=true", "episodes=10"
        yield f"`pitwi run {' '.join(words)}`", command("run", *words, f"seed={SEED}", f"out={folder}/{size}")


def scenes(folder: Path) -> Cases:
    for blocks in (5, 16):  # about ten times the facts
        file, problems = inputs.blocks(folder, blocks)
        words = "domain=scenes", f"domain.file={file}", f"domain.problems={problems}", "reader=oracle", "episodes=2"
        yield f"`pitwi run domain=scenes`, 2 of {blocks} blocks", command("run", *words, f"out={folder}/{blocks}")


def play(folder: Path) -> Cases:
    for env, steps in (
        ("FrozenLake8x8-v1", 200),
        ("MiniGrid-DoorKey-16x16-v0", 200),
        ("Crafter", 200),
        ("Crafter", 2000),
    ):
        yield f"`play.act`, {env}, at most {steps} steps", probe("play", env, steps)
    for env in ("FrozenLake8x8-v1", "MiniGrid-DoorKey-16x16-v0"):
        yield f"`pitwi play {env}`", command("play", env, "--record", folder / f"{env}.gif")


def cosplan(folder: Path) -> Cases:
    for task, items in product(("maze", "blocks", "shuffle", "tabletop"), (100, 1000)):
        words = f"task={task}", f"episodes={items}"
        yield (
            f"`pitwi cosplan {' '.join(words)}`",
            command("cosplan", *words, f"seed={SEED}", f"out={folder}/{task}{items}"),
        )


SECTIONS: dict[str, Callable[[Path], Cases]] = {
    section.__name__: section
    for section in (startup, agent, endurance, plain, runs, pictures, worlds, photos, scenes, play, cosplan)
}


def measure(arguments: list[str], folder: Path) -> tuple[float, float, str]:
    """A whole process's CPU seconds and peak megabytes, and its last line."""
    with (folder / "output").open("w+", encoding="utf-8") as output:
        env = os.environ | ONE_THREAD | AS_INSTALLED
        process = subprocess.Popen([sys.executable, *arguments], env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = usage.ru_utime + usage.ru_stime, os.waitstatus_to_exitcode(status)
        output.seek(0)
        last = ["", *output.read().splitlines()][-1]
    if process.returncode:
        sys.exit(f"{' '.join(arguments):.200} failed: {last}")
    return seconds, megabytes(usage), last


def main(names: list[str]) -> None:
    if set(names) - set(SECTIONS):
        sys.exit(f"the sections are: {' '.join(SECTIONS)}")
    for name in names or SECTIONS:
        print(f"\n### {name}\n\n| Case | Process (CPU s) | Peak (MB) | Within the process |\n|---|--:|--:|---|")
        with TemporaryDirectory() as folder:
            for case, arguments in SECTIONS[name](Path(folder)):
                seconds, peak, last = measure(arguments, Path(folder))
                remark = last if arguments[1].endswith("probes") else ""
                print(f"| {case} | {seconds:.2f} | {peak:.0f} | {remark} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
