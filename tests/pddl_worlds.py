"""PDDL problems and readers for tests."""

from pathlib import Path

import numpy as np

from pitwi.envs.sokoban.benchmark import SYMBOLS, sokoban

EXAMPLES = Path(__file__).parent.parent / "examples"
BLOCKS = EXAMPLES / "blocks" / "blocks.yaml"
PHOTO = np.full((48, 64, 3), 200, np.uint8)


def draw_level(*rows):
    sprites = [label.examples[0] for label in sokoban().legend.labels]
    return np.vstack([np.hstack([sprites[SYMBOLS.index(symbol)] for symbol in row]) for row in rows])


def stack_facts(*stacks):
    """The facts of stacks that are given from the bottom up, such as "ab" for b on a."""
    facts = {"(handempty)"}
    for stack in stacks:
        facts |= {f"(ontable {stack[0]})", f"(clear {stack[-1]})"}
        facts |= {f"(on {stack[at + 1]} {stack[at]})" for at in range(len(stack) - 1)}
    return facts


def write_problem(folder, objects, goal, init=""):
    path = folder / "problem.pddl"
    init = init and f"(:init {init})"
    path.write_text(f"(define (problem p) (:domain blocks)\n(:objects {objects})\n{init}\n(:goal {goal}))")
    return path


class Witness:
    """A reader that knows the true facts, and is wrong about some."""

    def __init__(self, facts, wrong=()):
        self.facts, self.asked = set(facts) ^ set(wrong), []

    def read(self, crops, legend, model):
        self.asked += [crop.fact for crop in crops]
        return [legend.names.index("yes" if crop.fact in self.facts else "no") for crop in crops]
