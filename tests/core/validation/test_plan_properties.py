"""Seeded properties: a plan is read as it was written or refused, and no text breaks the parser."""

import json
import random
from contextlib import suppress
from itertools import accumulate, groupby

import pytest

from pitwi.envs.cube.notation import NOTATION as CUBE
from pitwi.errors import BadReply, PitwiError
from pitwi.plan_words import Notation
from pitwi.validation.plan_text import read_plan
from pitwi.vlm.replies import parse_label, parse_numbered, parse_option

ACTIONS = ["left", "down", "right", "up"]
TILES = Notation.from_actions(ACTIONS, numbered=True)


def runs(plan):
    return [(step, len(list(run))) for step, run in groupby(plan)]


def cells(plan):
    return list(accumulate((TILES.moves[s] for s in plan), lambda a, b: (a[0] + b[0], a[1] + b[1]), initial=(20, 20)))


def numbered(lines):
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))


FORMS = {
    "commas": ", ".join,
    "lines": "\n".join,
    "letters": lambda plan: ",".join(step[0].upper() for step in plan),
    "arrows": lambda plan: " -> ".join(map(str.title, plan)),
    "numbered": lambda plan: numbered(f"Move **{step}**" for step in plan),
    "summary": lambda plan: f"{numbered(plan)}\n\n{', '.join(plan)}",
    "counts": lambda plan: ", then ".join(f"go {step} {count} times" for step, count in runs(plan)) + ".",
    "brackets": lambda plan: "\n".join(f"- {step} ({count} cells)" for step, count in runs(plan)),
    "path": lambda plan: " -> ".join(map(str, cells(plan))),
    "waypoints": lambda plan: numbered(f"Move {s} to {cell}." for s, cell in zip(plan, cells(plan)[1:], strict=True)),
    "json": lambda plan: json.dumps({"plan": plan}, indent=1),
    "json counts": lambda plan: json.dumps([{"direction": step, "steps": count} for step, count in runs(plan)]),
    "numbers": lambda plan: str([ACTIONS.index(step) for step in plan]),
}
MARKS = ["Final answer: {}", "**Action plan:**\n{}", "<answer>{}</answer>", "<|begin_of_box|>{}<|end_of_box|>"]
MARKS += ["$\\boxed{{{}}}$", "## Final Answer\n```\n{}\n```"]
LEADS = ["", "Sure!", "Here is a safe way across:", "I looked at the map. The goal is in the bottom-right corner."]
TRIES = ["Go right twice? No, undo that.", "A first try:\n```\nup, up\n```", "1. left\n2. left", "Answer: up"]
ENDS = ["", "This avoids all the holes.", "Let me know if you need more help!", "Total: 7 moves"]
CHANGES = ["Repeat this three times.", "Undo the last step.", "Then go left.", "Do it all once more.", "(x2)"]
CHANGES += ["Wait, that is wrong.", "Finish with a hop to the left over there.", "Keep going until the wall."]


def random_plan(rng):
    return rng.choices(ACTIONS, k=rng.randint(2, 9))


@pytest.mark.parametrize("form", FORMS)
def test_a_plan_amid_prose_is_read_back(form):
    rng = random.Random(form)
    for _ in range(40):
        plan = random_plan(rng)
        lead, body = rng.choice(LEADS), FORMS[form](plan)
        if rng.random() < 0.5:
            lead, body = f"{lead}\n{rng.choice(TRIES)}", rng.choice(MARKS).format(body)
        text = rng.choice(["\n", "\n\n", "\r\n"]).join([lead, body, rng.choice(ENDS)])
        assert read_plan(text, TILES) == plan, text


@pytest.mark.parametrize("form", FORMS)
def test_a_change_after_a_plan_is_never_dropped(form):
    rng = random.Random(form)
    for _ in range(40):
        plan = random_plan(rng)
        text = rng.choice(["{}"] * 4 + MARKS).format(FORMS[form](plan)) + f"\n{rng.choice(CHANGES)}"
        with suppress(PitwiError):
            assert read_plan(text, TILES) == [*plan, "left"], text
            assert text.endswith("Then go left."), text


def test_any_text_is_read_or_refused_in_one_line():
    pieces = [*"DRU123 \n.,:()[]{}'\"`#x-\u2192\u0131\u0663$\\|", "down", "then", "to", "```", "step ", "or", "(0,0)"]
    pieces += ["(1,0)", "Answer:", "<answer>", "</answer>", "\\boxed{", '{"plan":', '"steps"', "twice", " cells", "ccw"]
    pieces += ["</think>", "r\u0131ght", "\u017fouth", "tw\u0130ce", "null", "Start at ", " ", " "]
    rng = random.Random(0)
    for _ in range(1200):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 12)))
        for notation in (TILES, CUBE):
            try:
                assert set(read_plan(text, notation)) <= set(notation.letters.values()), text
            except PitwiError as error:
                assert "\n" not in str(error), text
        with suppress(BadReply):
            assert parse_option(text) in range(5)


@pytest.mark.parametrize(
    "piece", ["(", "a", " ", "`", "1 ", "(0,0)", "\\boxed{", "<answer>", "answer is ", '{"a":', "R-"]
)
def test_a_long_run_of_one_piece_does_not_stall(piece):
    """A parser that took quadratic time would not get through these."""
    text = piece * (30_000 // len(piece)) + " unknown down?"
    with suppress(PitwiError):
        assert "down" in read_plan(text, TILES)
    with pytest.raises(BadReply):
        parse_numbered(text, 2, lambda entry: parse_label(entry, ["ice", "hole"]))
