from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from pitwi.errors import BadReply
from pitwi.vlm.replies import json_values, parse_json, parse_label, parse_numbered, parse_option

NAMES = ("ice", "hole", "stone", "stone_wall", "red")
label = partial(parse_label, names=NAMES, descriptions=["", "a dark gap where the ice has melted"])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Ice.", "ice"),
        ("**Hole**", "hole"),
        ("Not a hole, it is ice", "ice"),
        ("It's ice, not a hole.", "ice"),
        ("This isn't ice but a hole", "hole"),
        ("No, it is a hole.", "hole"),
        ("There are no holes. Ice", "ice"),
        ("Ice rather than a hole", "ice"),
        ("A hole? No. It is ice.", "ice"),
        ("A hole is not visible; ice", "ice"),
        ("A nice, coloured slice of stone", "stone"),
        ("A stone wall", "stone_wall"),
        ('```json\n{"label": "hole"}\n```', "hole"),
        ("The ice has a dark spot.\n**Answer:**\nhole", "hole"),
        ("hole-free ice", "ice"),
        ("<think>Ice, or stone?</think>It is dark, unlike ice. <answer>hole</answer>", "hole"),
        ("Ice is pale, and stone grey. <|begin_of_box|>stone<|end_of_box|>", "stone"),
        (r"Ice, maybe. The final answer is $\boxed{\text{stone\_wall}}$", "stone_wall"),
        ("Answer: ice\nNo, wait. Final answer: hole", "hole"),
        ("Let me ice the question: a hole", "hole"),
        ("A hole in the ice", "hole"),
        ("Hole: a dark gap where the ice has melted.", "hole"),
    ],
)
def test_the_asserted_label_is_found(text, name):
    assert NAMES[label(text)] == name


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Not a hole",
        "ice or hole",
        "Ice with a hole",
        "Not a hole in the ice",
        "Neither ice nor a hole",
        "It is not ice, hole or stone",
        "I can't tell whether it is ice.",
        "Sorry, I cannot see the picture. It could be ice.",
        "Is it ice?",
        "The answer is not ice",
        "(C)",
        "Error: failed to ice the model worker",
        "503 Service Unavailable (region red)",
        "It may be ice. <answer>unknown</answer>",
        "<think>It is ice",
        r"\boxed{ice} or \boxed{hole}",
    ],
)
def test_an_unclear_label_is_never_guessed(text):
    with pytest.raises(BadReply):
        label(text)


@pytest.mark.parametrize(
    ("text", "letter"),
    [
        ("Based on the crop, (C)", "C"),
        ("b", "B"),
        ("A", "A"),
        ("A robot moves first, so D.", "D"),
        ("B. Move block A onto block C\nAnswer: B", "B"),
        ("Option A is wrong. Option C is right.", "C"),
        ("Not (A), it is (B)", "B"),
        ("The answer is A because the others fail", "A"),
        ("(B) moves block A", "B"),
        ('{"answer": "D"}', "D"),
        ("The correct option is B) move up. Option A hits an obstacle.", "B"),
        ("Option A is illegal. B is correct.", "B"),
        ("Option A looks short, but I choose C.", "C"),
        (r"(A) fails and (C) is long, so $\boxed{\text{D}}$", "D"),
        ("Option A? <|begin_of_box|>c<|end_of_box|>", "C"),
        ("Answer: Option A hits a wall. B is correct.", "B"),
        ("B) step 2 is illegal", "B"),
        ("Option A hits an obstacle.", None),
        ("Option A leads into the wall, while B gets there.", None),
        ("A or B", None),
        ("Because Everything fails", None),
        ("F", None),
    ],
)
def test_option_letters(text, letter):
    if letter is None:
        with pytest.raises(BadReply):
            parse_option(text)
    else:
        assert "ABCDE"[parse_option(text)] == letter


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("1: ice\n2: hole\n3: ice", [0, 1, 0]),
        ("Here you are:\n3. **ice**\n1. Hole\n2. not a hole, it is ice\nNo stone was seen.", [1, 0, 0]),
        ('```json\n{"1": "ice", "2": "hole", "3": "red"}\n```', [0, 1, 4]),
        ("Crop 1 - ice, Crop 2 - hole, Crop 3 - ice", [0, 1, 0]),
        ("ice, hole, ice", [0, 1, 0]),
        ("1: stone?\n<answer>1: ice\n2: hole\n3: ice</answer>", [0, 1, 0]),
        ("<|begin_of_box|>1: ice\n2: hole\n3: ice<|end_of_box|>", [0, 1, 0]),
        ("1: red\n2: red\n3: red\nFinal answer: ice, hole, ice", [0, 1, 0]),
        ("1: \\boxed{ice}\n2: \\boxed{hole}\n3: \\boxed{ice}", [0, 1, 0]),
        ("1. Label: ice\n2. Label: hole\n3. Label: ice", [0, 1, 0]),
        ("Crops 1 to 3:\n1) ice\n2) hole\n3) ice", [0, 1, 0]),
        ("1: ice\n3: hole", [0, None, 1]),
        ("1: ice\n1: hole\n2: ice\n3: lava", [None, 0, None]),
        ("0: ice\n1: hole\n2: ice", None),
        ("ice, hole", None),
    ],
)
def test_sheets_are_read_by_number(text, answers):
    if answers is None:
        with pytest.raises(BadReply):
            parse_numbered(text, 3, label)
    else:
        assert parse_numbered(text, 3, label) == answers


def test_the_last_fitting_json_is_taken_from_prose():
    class Score(BaseModel):
        score: float

    assert parse_json('Draft {"score": 1} [see {this}]\n```json\n{"score": 2}\n```\n[1]', Score).score == 2
    for text in ('{"score": 0.', '{"score": "high"}', "[" * 100_000):
        with pytest.raises(BadReply):
            parse_json(text, Score)


@given(st.lists(st.sampled_from([*NAMES, *'{}[]":,.?\n 12(A)', "not", "answer:", "<answer>", "\\boxed{"])).map("".join))
def test_any_reply_gives_an_answer_or_a_bad_reply(text):
    assert isinstance(json_values(text), list)
    for parse in (label, parse_option, lambda text: parse_numbered(text, 2, label)):
        try:
            assert parse(text) is not None
        except BadReply as error:
            assert "\n" not in str(error)
