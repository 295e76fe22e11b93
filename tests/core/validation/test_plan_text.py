import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitwi.envs.crafter.referee import NOTATION as CRAFTER
from pitwi.envs.cube.referee import NOTATION as CUBE
from pitwi.envs.tilemap.referee import NOTATION as TILES
from pitwi.errors import PitwiError
from pitwi.validation.plan_line import MAX_STEPS
from pitwi.validation.plan_text import MAX_CHARACTERS, read_plan

SAME_PLAN = [
    "down\ndown\nright\nup",
    "\ufeffDown\r\nDown\r\nRight\r\nUp\r\n",
    "down, down, right, up.",
    "down\tdown;right up",
    "DDRU",
    "ddru",
    "D,D,R,U",
    "D-D-R-U",
    "D2 R U",
    "D2R1U1",
    "2D 1R 1U",
    "down -> down -> right -> up",
    "down → down → right → up",
    "↓ ↓ → ↑",
    "⬇️⬇️➡️⬆️",
    "south, south, east, north",
    "1. down\n2. down\n3. right\n4. up",
    "1) Move down.\n\n2) Move down.\n\n3) Move right.\n\n4) Move up.",
    "1. down 2. down 3. right 4. up",
    "1. down\n1. down\n1. right\n1. up",
    'Here it is: {"plan": ["down", "down", "right", "up"]}',
    "```DDRU```",
    "1.down\n2.down\n3.right\n4.up",
    "Step 1: **Down**\nStep 2: **Down**\nStep 3: *Right*\nStep 4: `Up`",
    "**Step 1:** down\n**Step 2:** down\n**Step 3:** right\n**Step 4:** up",
    "- down\n- down\n* right\n• up",
    "move_down move_down move_right move_up",
    '["down", "down", "right", "up"]',
    '[\n  "D",\n  "D",\n  "R",\n  "U",\n]',
    "['down', 'down', 'right', 'up']",
    "[“down”, “down”, “right”, “up”]",
    '{"status": "solved", "plan": ["down", "down", "right", "up"], "reveals": 3}',
    '[{"step": 1, "action": "down"}, {"step": 2, "action": "down"}, {"move": "right"}, {"direction": "up"}]',
    "move down 2 times, then go right and up",
    "Go down twice. Then move to the right. Finally, go up!",
    "two steps down, one step right, one step up",
    "down x2, right, up",
    "down ×2, right, up",  # noqa: RUF001
    "2x down\nright\nup",
    "down (2 times)\nright\nup",
    "down 2 right 1 up 1",
    "down (D), down (D), right (R), up (U)",
    "Plan: down, down, right, up",
    "Action plan: D,D,R,U",
    "<answer>D,D,R,U</answer>",
    "The plan is down, down, right, up.",
    "# my plan\ndown  # not right\ndown\n\nright\nup",
    "Sure! Here is the plan:\n```\ndown\ndown\nright\nup\n```\nIf you go left instead, you fall in.",
    'The map:\n```\nSFFF\nFHFH\n```\nMy answer:\n```json\n["down", "down", "right", "up"]\n```',
    "To reach the goal in the bottom-right corner:\n\n1. Move down to (1, 0)\n2. Move down to avoid the hole on the "
    "right\n3. Move right (safe ice)\n4. Move up: the goal\n\nThis path avoids all holes.",
    "1. Down (0,0) → (1,0)\n2. Down (1,0) → (2,0)\n3. Right - reach (2,1)\n4. Up",
    "1. down\n2. down\n3. right\n4. up\n\nFinal answer: D, D, R, U",
    "| Step | Action |\n|---|---|\n| 1 | down |\n| 2 | down |\n| 3 | right |\n| 4 | up |",
    "Here's a safe way across the lake.\ndown, down, right, up\nLet me know if you need anything else!",
    ["down", "D", "Right", "move up"],
]


@pytest.mark.parametrize("typed", SAME_PLAN)
def test_a_plan_is_the_same_however_it_is_typed(typed):
    assert read_plan(typed, TILES) == ["down", "down", "right", "up"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("down\ndwon\nright", "line 2 .*'dwon' is not a step"),
        ("1. down\n2. jump over the big hole\n3. right", "line 2 .*'jump'"),
        ("down\njump over the big hole\nright", "line [23] "),
        ("down, X, right", "line 1 .*'X'"),
        ("DDXR", "line 1 "),
        ("down\nleft or right", "line 2 .*'or'"),
        ("down\ndo not go left", "line 2 "),
        ("go down until you reach the wall", "line 1 .*'until'"),
        ("down 2 right", "line 1 .*count"),
        ("down, 3", "line 1 .*'3'"),
        ("down -2", "line 1 "),
        ("down 1.5", "line 1 "),
        ("down-right", "line 1 "),
        ("1 down\n2 right\n3 up", "line 2 .*numbers the step or repeats"),
        ("1. down\n2. right\n\nAlternatively:\n1. right\n2. down", "line 5 .*line 1"),
        ("down\nright\nFinal answer: right, down", "line 3 .*line 1"),
        ("```\nDR\n```\nor\n```\nRD\n```", "line 6 .*line 2"),
        ("1. down\n3. right\n2. up", "line [23] "),
        ("1. down\n2. right\n3. repeat", "line 3 "),
        ("down\n(repeat this)\nright", "line 2 "),
        ("down (or right)", "line 1 "),
        ("[1, 2, 2]", "entry 1 "),
        ('[{"action": "down", "times": 3}]', "entry 1 "),
        ("(0,0) → (1,0) → (1,1)", "line 1 .*not a step"),
        ("down to (1,0)\nright to (1,3)", "line 2 .*how many"),
        ("down to the bottom", "line 1 "),
        ("down: 3", "line 1 "),
        ("down 2x right", "line 1 .*count"),
        ("I cannot see any picture in this message.", "no steps"),
        (f"down x{MAX_STEPS + 1}", "more than 100,000 steps"),
        ("(down right)x999999", "more than 100,000 steps"),
        pytest.param("D" * (MAX_CHARACTERS + 1), "longer than", id="long"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(typed, message):
    with pytest.raises(PitwiError, match=message):
        read_plan(typed, TILES)


@pytest.mark.parametrize(
    "typed",
    [
        "R U' R U' F2",
        "RU'RU'F2",
        "R U\u2019 R U\u2032 F²",
        "(R U')x2 F2'",
        "(R U')2, F2",
        "Solution: `R U' R U' F2`",
        "R U` R U` F2",
    ],
)
def test_turns(typed):
    assert read_plan(typed, CUBE) == ["R", "U'", "R", "U'", "F2"]


@pytest.mark.parametrize("typed", ["R u", "R M U", "Rw U", "R x U", "R U''", "[R, U]'"])
def test_turns_that_we_lack_are_refused(typed):
    with pytest.raises(PitwiError, match="line 1"):
        read_plan(typed, CUBE)


def test_crafter_actions():
    typed = "move_left, Move Left\ndo x2\nplace table\nmake_wood_pickaxe"
    assert read_plan(typed, CRAFTER) == ["move_left", "move_left", "do", "do", "place_table", "make_wood_pickaxe"]


@pytest.mark.parametrize("typed", ["", " \n", "[]", []])
def test_an_empty_plan(typed):
    assert read_plan(typed, TILES) == []


@given(st.lists(st.sampled_from([*"DR123 \n.,:()[]'`#x-→", "down", "then", "to", "```", "step ", "or"])).map("".join))
def test_any_text_is_read_or_refused(text):
    try:
        assert set(read_plan(text, TILES)) <= {"down", "right"}
    except PitwiError as error:
        assert "\n" not in str(error)
