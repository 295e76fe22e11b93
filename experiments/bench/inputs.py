"""Inputs for the benchmarks, from a seed that nothing was tuned on."""

from pathlib import Path

import numpy as np
from PIL import Image

from pitwi.agent import plugins
from pitwi.agent.agent import Agent
from pitwi.arrays import Ints
from pitwi.envs.frozenlake.tiles import random_tiles

SEED = 7000


def picture(folder: Path, domain: str, **settings: int) -> Path:
    """A generated world as a PNG, with a plan for it in a .txt beside it."""
    benchmark = plugins.build("benchmark", {"name": domain, **settings})
    scene = benchmark.instance(SEED, 0).scene
    path = folder / f"{domain}{''.join(map(str, settings.values()))}.png"
    Image.fromarray(scene.image).save(path, compress_level=1)
    plan = Agent(benchmark.domain(), learn=False).solve(scene).plan or []
    path.with_suffix(".txt").write_text("\n".join(plan[:-1]), encoding="utf-8")
    return path


def own_map(folder: Path, side: int, maze: bool) -> tuple[Path, Path]:
    """A map of a world that we do not ship, and its domain file. A maze is the worst case: nearly all is read."""
    rng = np.random.default_rng(SEED)
    colours = {"floor": (205, 190, 150), "wall": (70, 60, 80), "player": (40, 110, 220), "exit": (40, 180, 70)}
    sprites = np.array([rng.integers(-25, 25, (4, 4, 1)).repeat(4, 0).repeat(4, 1) + rgb for rgb in colours.values()])
    roles = ("passable: true", "passable: false", "role: start", "role: goal")
    for name, sprite in zip(colours, sprites, strict=True):
        Image.fromarray(sprite.astype(np.uint8)).save(folder / f"{name}.png")
    lines = (f"  {name}: {{examples: [{name}.png], {role}}}\n" for name, role in zip(colours, roles, strict=True))
    (folder / "own.yaml").write_text("labels:\n" + "".join(lines), encoding="utf-8")
    cells = _carved(side, rng) if maze else (rng.random((side, side)) < 0.25).astype(int)
    cells.flat[rng.choice(np.flatnonzero(cells == 0), 2, replace=False)] = [2, 3]
    pixels = sprites[cells].swapaxes(1, 2).reshape(side * 16, side * 16, 3)
    path = folder / f"own{side}{maze}.png"
    Image.fromarray(pixels.astype(np.uint8)).save(path, compress_level=1)
    return path, folder / "own.yaml"


def many_tiles() -> dict[str, list[str]]:
    """Settings for lakes of ten times the usual number of tiles."""
    return {"tiles": random_tiles(60, SEED)}


def _carved(side: int, rng: np.random.Generator) -> Ints:
    """(side, side): 1 for the walls of a random spanning tree."""
    import networkx as nx

    rooms = nx.grid_2d_graph((side - 1) // 2, (side - 1) // 2)
    nx.set_edge_attributes(rooms, {edge: rng.random() for edge in rooms.edges}, "weight")
    cells = np.ones((side, side), int)
    for one, other in np.array(nx.minimum_spanning_tree(rooms).edges):
        for place in (2 * one + 1, one + other + 1, 2 * other + 1):
            cells[tuple(place)] = 0
    return cells
