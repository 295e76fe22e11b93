"""A pitwi domain from rules alone: a skater slides until a rock or the edge stops her, and must stop at the flag."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
from PIL import Image, ImageDraw
from pydantic import Field

import pitwi
from pitwi.arrays import Ints, Pixels
from pitwi.envs.gridworld import GridWorld

Cell = tuple[int, int]
WAYS = {"left": (0, -1), "down": (1, 0), "right": (0, 1), "up": (-1, 0)}


def sprite(colour: str) -> Pixels:
    cell = Image.new("RGB", (24, 24), "lightcyan")
    ImageDraw.Draw(cell).rectangle((0, 0, 23, 23), outline="lightblue")
    ImageDraw.Draw(cell).ellipse((3, 3, 20, 20), colour)
    return np.asarray(cell)


COLOURS = {"ice": "lightcyan", "rock": "dimgrey", "skater": "royalblue", "flag": "orange"}
LEGEND = pitwi.Legend(tuple(pitwi.Label(name, (sprite(colour),)) for name, colour in COLOURS.items()))


class Skating(pitwi.Rules[Cell]):
    action_names = ("left", "down", "right", "up")
    unique = ("skater", "flag")

    def start(self) -> Cell:
        return self.cells.find("skater")

    def step(self, state: Cell, action: str) -> tuple[Cell, str]:
        (row, column), (down, right) = state, WAYS[action]
        while self.cells[row + down, column + right] not in ("rock", None):
            row, column = row + down, column + right
        return (row, column), "" if (row, column) != state else "the skater cannot move that way"

    def reached(self, state: Cell) -> bool:
        return state == self.cells.find("flag")

    def position(self, state: Cell) -> Cell:
        return state


def rink() -> GridWorld:
    """All that the agent knows."""
    return GridWorld("rink", LEGEND, Skating)


class Rinks(pitwi.Settings):
    """The generator and the scorer, for `pitwi run`. The fields are its keys `domain.*`."""

    size: int = Field(10, ge=3, le=40)
    rocks: float = Field(0.15, ge=0, le=0.5)

    def domain(self) -> GridWorld:
        return rink()

    def instance(self, seed: int, episode: int) -> pitwi.Instance:
        rng, shape = np.random.default_rng([seed, episode]), (self.size, self.size)
        labels = (rng.random(shape) < self.rocks).astype(int)
        labels[0, :2] = 0  # so that there is a plan
        slides = _slides(labels == 1)
        far = nx.shortest_path_length(slides, (0, 0))
        flag = max(far, key=far.__getitem__)
        labels[0, 0], labels[flag] = 2, 3

        def judge(plan: Sequence[str], believed: Ints) -> str | None:
            cell = (0, 0)
            for action in plan:
                cell = slides.nodes[cell][action]
            return None if (cell, len(plan)) == (flag, far[flag]) else f"the flag is {far[flag]} slides away"

        image = np.vstack([np.hstack([LEGEND.labels[label].examples[0] for label in row]) for row in labels])
        task = pitwi.Task(LEGEND, pitwi.grid_boxes(shape, (0, 0, *image.shape[1::-1])), shape)
        return pitwi.Instance(pitwi.Scene(image, task), labels.ravel(), {"truth": labels.tolist()}, judge)


def _slides(rocks: np.ndarray) -> nx.DiGraph:
    """Where each action leads from each cell of the true rink."""
    blocked, graph = np.pad(rocks, 1, constant_values=True), nx.DiGraph()
    for cell in np.ndindex(rocks.shape):
        for action, (down, right) in WAYS.items():
            row, column = cell
            while not blocked[row + down + 1, column + right + 1]:
                row, column = row + down, column + right
            graph.add_edge(cell, (row, column))
            graph.nodes[cell][action] = row, column
    return graph


if __name__ == "__main__":
    pitwi.check_domain(Rinks())
    result = pitwi.Agent(rink()).solve(Rinks().instance(seed=0, episode=1).scene.image)
    print(result.plan, f"after {result.reveals} reveals of {len(result.scene.task)} cells")
