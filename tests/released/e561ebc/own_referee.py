"""A referee as docs/checking.md describes it: a notation, and a review that settles cells and calls `judge`."""

import numpy as np
from pitwi_seats import FREE, SPRITES, TAKEN, Seats

import pitwi
from pitwi.plan_words import Notation
from pitwi.referee import Referee, Review
from pitwi.ruling import judge


class Aisle(Referee):
    """A walk along the front row to its last seat, over free seats only."""

    notation = Notation(words={"left": "left", "right": "right"}, letters={"L": "left", "R": "right"}, hint="L or R")

    def __init__(self, task):
        self.last = task.shape[1] - 1

    def review(self, steps, looking):
        looking.settle(lambda: range(self.last + 1))
        self.row = looking.world.labels[: self.last + 1]
        ruling = judge(self, 0, steps)
        if (self.row[ruling.sound :] == TAKEN).any():
            return Review(ruling, None, "a seat is taken")
        return Review(ruling, ["right"] * (self.last - ruling.sound))

    def step(self, state, step):
        seat = min(max(state + (1 if step == "right" else -1), 0), self.last)
        return (state, f"seat {seat} is taken") if self.row[seat] == TAKEN else (seat, "")

    def reached(self, state):
        return state == self.last

    def distance(self, state, most):
        return float("inf") if (self.row[state:] == TAKEN).any() else self.last - state


class Walks(Seats):
    def referee(self, task):
        return Aisle(task)


def chart(*rows):
    return np.vstack([np.hstack(SPRITES[list(row)]) for row in rows])


agent = pitwi.Agent(Walks())
clear, blocked = chart([FREE] * 4, [TAKEN] * 4), chart([FREE, FREE, TAKEN, FREE], [TAKEN] * 4)

report = agent.check(clear, "right 3 times", grid=(2, 4))
assert (report.status, report.legal, report.reaches_goal, report.reason) == ("checked", True, True, "")

report = agent.check(clear, "R L R R R", grid=(2, 4))
assert (report.first_wasteful_step, report.repair, report.repaired_plan) == (2, ["right"] * 2, ["right"] * 3)

report = agent.check(blocked, ["right"] * 3, grid=(2, 4))
assert (report.legal, report.first_illegal_step, report.repair) == (False, 2, None)
assert "seat 2 is taken" in report.reason and report.reveals >= 4
