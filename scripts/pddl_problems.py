"""Write random problems of an example domain, for `pitwi run domain=scenes`.

python scripts/pddl_problems.py blocks|columns|gripper|hanoi SIZE FOLDER [--count N] [--seed S]

SIZE counts blocks, balls or discs. The start and the goal are drawn independently. `columns` is ViPlan's domain.
"""

import argparse
import random
from itertools import pairwise
from pathlib import Path

STACK_BREAK = 0.25  # the chance that a block begins a new stack
COLUMNS = ["c1", "c2", "c3", "c4"]
PEGS, ROOMS, GRIPPERS = ["p1", "p2", "p3"], ["r1", "r2", "r3", "r4"], ["left", "right"]


def piles(stacks: list[list[str]]) -> list[str]:
    pairs = (f"(on {upper} {lower})" for stack in stacks for lower, upper in pairwise(stack))
    return [*pairs, *(f"(clear {stack[-1]})" for stack in stacks)]


def blocks(size: int, rng: random.Random) -> tuple[str, list[str], list[str]]:
    names = [f"b{number}" for number in range(1, size + 1)]

    def state() -> list[str]:
        stacks: list[list[str]] = []
        for name in rng.sample(names, size):
            if not stacks or rng.random() < STACK_BREAK:
                stacks.append([])
            stacks[-1].append(name)
        return [*piles(stacks), *(f"(ontable {stack[0]})" for stack in stacks)]

    return f"{' '.join(names)} - block", [*state(), "(handempty)"], state()


def columns(size: int, rng: random.Random) -> tuple[str, list[str], list[str]]:
    names = [f"b{number}" for number in range(1, size + 1)]

    def state() -> list[str]:
        stacks: dict[str, list[str]] = {}
        for name in rng.sample(names, size):
            stacks.setdefault(rng.choice(COLUMNS), []).append(name)
        places = (f"(inColumn {name} {column})" for column, stack in stacks.items() for name in stack)
        return [*piles(list(stacks.values())), *places]

    order = [f"(leftOf {left} {right}) (rightOf {right} {left})" for left, right in pairwise(COLUMNS)]
    return f"{' '.join(names)} - block {' '.join(COLUMNS)} - column", [*state(), *order], state()


def gripper(size: int, rng: random.Random) -> tuple[str, list[str], list[str]]:
    balls = [f"b{number}" for number in range(1, size + 1)]
    kinds = {"room": ROOMS, "ball": balls, "gripper": GRIPPERS}
    held = {hand: ball for hand, ball in zip(GRIPPERS, rng.sample(balls, 2), strict=True) if rng.random() < 0.5}
    init = [f"({kind} {name})" for kind, names in kinds.items() for name in names]
    init += [f"(carries {hand} {held[hand]})" if hand in held else f"(free {hand})" for hand in GRIPPERS]
    init += [f"(in {ball} {rng.choice(ROOMS)})" for ball in balls if ball not in held.values()]
    goal = [f"(in {ball} {rng.choice(ROOMS)})" for ball in balls]
    return " ".join([*ROOMS, *balls, *GRIPPERS]), [*init, f"(robot-in {rng.choice(ROOMS)})"], goal


def hanoi(size: int, rng: random.Random) -> tuple[str, list[str], list[str]]:
    discs = [f"d{number}" for number in range(size, 0, -1)]  # the largest first

    def state() -> list[str]:
        stacks = [[peg] for peg in PEGS]
        for disc in discs:
            rng.choice(stacks).append(disc)
        return piles(stacks)

    fits = [f"(fits {disc} {support})" for at, disc in enumerate(discs) for support in (*PEGS, *discs[:at])]
    return f"{' '.join(discs)} - disc {' '.join(PEGS)} - peg", [*fits, *state()], state()


def main() -> None:
    makers = {"blocks": blocks, "columns": columns, "gripper": gripper, "hanoi": hanoi}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domain", choices=makers)
    parser.add_argument("size", type=int)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    flags.folder.mkdir(parents=True)
    rng, domain = random.Random(flags.seed), "blocksworld" if flags.domain == "columns" else flags.domain
    for number in range(flags.count):
        objects, init, goal = makers[flags.domain](flags.size, rng)
        (flags.folder / f"problem_{number}.pddl").write_text(
            f"(define (problem problem_{number}) (:domain {domain})\n  (:objects {objects})\n"
            f"  (:init {' '.join(init)})\n  (:goal (and {' '.join(goal)})))\n"
        )


if __name__ == "__main__":
    main()
