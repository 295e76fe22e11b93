"""A pitwi domain: from a seating chart, book a party side by side, as far to the front as can be."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

import pitwi
from pitwi import Finding, Verdict
from pitwi.arrays import UNKNOWN, Ints, Pixels
from pitwi.envs.tilemap.framing import frame_grid
from pitwi.protocols import Predictor

FREE, TAKEN = range(2)
SPRITES = np.full((2, 16, 16, 3), 235, np.uint8)
SPRITES[FREE, 3:13, 3:13] = (60, 170, 90)
SPRITES[TAKEN, 3:13, 3:13] = (120, 40, 50)
LEGEND = pitwi.Legend(
    (pitwi.Label("free", (SPRITES[FREE],), "a green seat"), pitwi.Label("taken", (SPRITES[TAKEN],), "a dark red seat")),
    subject="one seat of a seating chart",
)


def runs(shape: tuple[int, int], party: int) -> Ints:
    """(runs, party): the variables of each run of seats side by side, front row first."""
    if shape[1] < party:
        return np.zeros((0, party), int)
    return sliding_window_view(np.arange(shape[0] * shape[1]).reshape(shape), party, axis=1).reshape(-1, party)


def bookings(run: Ints, columns: int) -> list[str]:
    return [f"book {seat // columns},{seat % columns}" for seat in run.tolist()]


class Usher:
    """The checker, the controller and the planner. It takes unseen seats for free until a look says otherwise."""

    def __init__(self, task: pitwi.Task, party: int) -> None:
        self.runs = runs(task.shape, party)

    def candidates(self, world: pitwi.WorldModel) -> Ints:
        return self.runs[(world.labels[self.runs] != TAKEN).all(1)]

    def check(self, world: pitwi.WorldModel, predictor: Predictor) -> Finding:
        if not len(candidates := self.candidates(world)):
            return Finding(Verdict.NO_PLAN, "no row has enough free seats side by side")
        return Finding(Verdict.SUFFICIENT if (world.labels[candidates[0]] == FREE).all() else Verdict.LOOK_MORE)

    def choose(self, world: pitwi.WorldModel, predictor: Predictor) -> list[int]:
        run = self.candidates(world)[0]
        return [run[world.labels[run] == UNKNOWN][-1]]  # If the last seat is taken, that rules out the most runs.

    def plan(self, world: pitwi.WorldModel) -> list[str]:
        return bookings(self.candidates(world)[0], world.task.shape[1])


class Seats(pitwi.Domain):
    """All that the agent knows."""

    name, legend = "seats", LEGEND

    def __init__(self, party: int = 4) -> None:
        self.party = party

    def frame(self, pictures: Sequence[Pixels], hints: pitwi.Hints) -> pitwi.Scene:
        return frame_grid(pictures[0], self.legend, hints.grid)

    def parts(self, task: pitwi.Task, strategy: pitwi.Strategy) -> pitwi.Parts:
        usher = Usher(task, self.party)
        return pitwi.Parts(checker=usher, controller=usher, planner=usher)


class Halls(pitwi.Settings):
    """The generator and the scorer, for `pitwi run`. The fields are its keys `domain.*`."""

    size: int = Field(12, ge=8)
    party: int = Field(4, ge=1, le=8)
    taken: float = Field(0.5, ge=0, le=1)

    def domain(self) -> Seats:
        return Seats(self.party)

    def instance(self, seed: int, episode: int) -> pitwi.Instance:
        rng, shape = np.random.default_rng([seed, episode]), (self.size, self.size)
        hall = (rng.random(self.size**2) < self.taken).astype(int)
        options = runs(shape, self.party)
        hall[rng.choice(options)] = FREE  # so that there is a plan
        best = bookings(options[(hall[options] == FREE).all(1)][0], self.size)

        def judge(plan: Sequence[str], believed: Ints) -> str | None:
            return None if list(plan) == best else f"expected {best}"

        image = np.vstack([np.hstack(SPRITES[row]) for row in hall.reshape(shape)])
        task = pitwi.Task(LEGEND, pitwi.grid_boxes(shape, (0, 0, image.shape[1], image.shape[0])), shape)
        return pitwi.Instance(pitwi.Scene(image, task), hall, {"truth": hall.reshape(shape).tolist()}, judge)


if __name__ == "__main__":
    pitwi.check_domain(Halls())
    result = pitwi.Agent(Seats()).solve(Halls().instance(seed=0, episode=0).scene.image)
    print(result.plan, f"after {result.reveals} of {len(result.scene.task)} seats")
