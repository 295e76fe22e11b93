import json

import numpy as np
import pytest

from pitwi.envs.cube.notation import NOTATION as CUBE
from pitwi.errors import PitwiError
from pitwi.plan_words import Notation
from pitwi.validation.plan_line import MAX_STEPS
from pitwi.validation.plan_text import MAX_CHARACTERS, read_plan

TILES = Notation.from_actions(["left", "down", "right", "up"], numbered=True)
CRAFTER = Notation.from_actions(
    ["move_left", "move_right", "move_up", "move_down", "do", "place_table", "make_wood_pickaxe"]
)
MINIGRID = Notation.from_actions(["left", "right", "forward", "pickup", "drop", "toggle", "done"], numbered=True)

SAME_PLAN = [
    "down\ndown\nright\nup",
    "\ufeffDown\r\nDown\r\nRight\r\nUp\r\n",
    "down, down, right, up.",
    "down\tdown;right up",
    "DDRU",
    "ddru",
    "Action plan:\n```\nD,D,R,U\n```\nThis plan moves the player down twice, then right and up, avoiding all holes.",
    "I'd go down two cells, then right one, and then up.",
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
    np.array([1, 1, 2, 3]),
    [(0, 0), (1, 0), (2, 0), (2, 1), (1, 1)],
    "right\nup\nFinal answer: down, down, right, up",
    "1. The player is at: row 1, column 1;\nThe hole(s) are at: row 1, column 2.\n2. We can plan:\n- Right is a hole! "
    "Undo it.\n- Down to row 2 (safe)\n3. Success.\n4. Action plan: D,D,R,U",
    "Left is blocked.\n<ANSWER>down down right up</ANSWER>",
    "<think>right?</think>\n<|begin_of_box|>D, D, R, U<|end_of_box|>.",
    "Right twice?\n</think>\nDDRU",
    "So:\n\\[\n\\boxed{\\text{Down} \\rightarrow \\text{Down} \\rightarrow \\text{Right} \\rightarrow \\text{Up}}\n\\]",
    "Try right, right.\n\n### Final Answer\n\n```\ndown\ndown\nright\nup\n```\nThis avoids every hole.",
    "**Final answer:** DDRU\n\n**Explanation:**\n1. Going down twice avoids the hole.\n2. Then right.",
    "**Action plan: D,D,R,U**",
    "\\boxed{DDRU}\nThis answer is the shortest.",
    "<answer>[1, 1, 2, 3]</answer>",
    "<answer>\n[\n [0, 0],\n [1, 0],\n [2, 0],\n [2, 1],\n [1, 1]\n]\n</answer>",
    "1. down\n2. down\n3. right\n4. up\n\ndown, down, right, up",
    "down\ndown\nright\nup\n\nDDRU",
    "DDRU\n\n- down x2\n- right\n- up",
    "1. down\n2. down\n3. right\n4. up\n\nPath: (0,0) -> (1,0) -> (2,0) -> (2,1) -> (1,1)\nTotal moves: 4",
    "1. Move down (2 cells)\n2. Move right (1 cell, safe)\n3. Move up",
    "Move 2 cells down\nMove 1 right\nMove up",
    "down, down, right, up (4 steps)",
    "Down (↓), Down (↓), Right (→), Up (↑)",
    "To reach the goal, move down twice, then right, and finally up. This avoids all the holes.",
    "It is small. From the start, you should go down two cells, then go right, then up to reach the gift.",
    "1. Start at (0,0).\n2. Move down to (1,0).\n3. Down to (2,0).\n4. Right to (2,1).\n5. Up to (1,1).\n6. Goal!",
    "1. From (0,0), move down to (1,0)\n2. Move down from (1,0) to (2,0)\n3. (2,0) -> (2,1): right\n4. Up (to (1,1))",
    "- Move down. It is safe ice.\n- Move down.\n- Move right.\n- Move up.",
    "Start: (0,0)\nGoal: (1,1)\nHoles: (0,1), (1,2)\nPath: (0,0) → (1,0) → (2,0) → (2,1) → (1,1)",
    "1. Start at (0, 0)\n2. (1, 0)\n3. (2, 0)\n4. (2, 1)\n5. (1, 1)",
    "[[0,0],[1,0],[2,0],[2,1],[1,1]]",
    "1 1 2 3",
    "The lake is a 4 x 4 grid.\ndown, down, right, up",
    "Going right fails.\nThe shortest path is: down, down, right, up",
    "Action plan: <D,D,R,U>",
    "1. Down - move down to (1,0)\n2. Down\n3. Right\n4. Up",
    "actions = [1, 1, 2, 3]",
    "Start -> Down -> Down -> Right -> Up -> Goal",
    "Final answer: down, down, right, up. This never goes back, and no step is wrong.",
    "Actions: 1, 1, 2, 3",
    "1\n1\n2\n3",
    '[{"direction": "down", "steps": 2}, {"action": "move", "direction": "right", "count": 1}, {"up": 1}]',
    'Sure:\n```json\n{"reasoning": "Not right first.", "moves": [["down", 2], "right", 3]}\n```',
    '{"action": "down", "times": 2}\n{"action": "right"}\n{"action": "up"}',
    '{"reasoning": "Final answer: left?", "answer": "D,D,R,U"}',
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
        ("1. down\n2. right\n\nright, down", "line 4 .*line 1"),
        ("down, right\nRepeat this three times.", "line 2 .*'Repeat'"),
        ("Repeat the following three times:\ndown, right", "line 1 .*'Repeat'"),
        ("Do this twice: down, right", "'twice'"),
        ("down, down\nundo the last step", "line 2 .*'undo'"),
        ("Final answer: down, right\nNow do the same again.", "line 2 .*'the same'"),
        ("<answer>down</answer>\nThen go right.", "line 2 "),
        ("\\boxed{down, right} x3", "line 1 "),
        ("1. \\boxed{down}\n2. \\boxed{right}", "side by side"),
        ("down\nFinal answer: there is no safe path", "no steps"),
        ("```\ndown\n```\nand then go right", "line 4 "),
        ("down, go back, right", "line 1 "),
        ("down, again", "'again'"),
        ("Final answer: down\nExplanation: do this three times.", "line 2 "),
        ("Do this twice: \\boxed{down}", "twice"),
        ("down - down - right", "line 1 "),
        ("down, right (and so on)", "'so on'"),
        ("down (a few cells)", "'few'"),
        ("right (to column 3)", "'3'"),
        ("Go down to the wall. Then the path is: right", "'wall'"),
        ("down\nright\nLeave out the first move.", "line 3 "),
        ("Slide along the top row.\ndown", "line 1 "),
        ("Take two steps for each: down, right", "two steps for each"),
        ("down, ..., right", "line 1 "),
        ("1. down\n2. Action: jump\n3. right", "'jump'"),
        ("1. 1 (down)\n2. 2 (right)", "action's number"),
        ("Down (1,0)\nRight (1,3)", "how many"),
        ('[{"move": "down", "to": [1, 0]}, {"move": "right", "to": [1, 3]}]', "entry 2 .*how many"),
        ("down\ndown\n\ndown, right", "line 4 "),
        ("down right (x3)", "one step or several"),
        ("down  # x3", "'x3'"),
        ("down (left)", "'left'"),
        ("down (about 3)", "'3'"),
        ("down, right (2 steps)", "one step or the whole"),
        ("right (2)", "action's number"),
        ("down right three times", "one step or several"),
        ("Steps 1-2: down\nStep 3: right", "line 1 "),
        ("1. down\n3. right", "step 3 comes after step 1"),
        ("1. Start at (0,0)\n2. Right to (0,3)", "line 2 .*how many"),
        ('{"lake": 1, "plan": ["down",]}', "comma"),
        ('{"plan": ["down"], "repeat": 3}', "'repeat'"),
        ("In (x, y): path (0,0), (1,0)\nPath: (0,0), (1,0)", "row, column"),
        ("```\nDR\n```\nor\n```\nRD\n```", "line 4 .*'or'"),
        ("1. down\n3. right\n2. up", "line [23] "),
        ("1. down\n2. right\n3. repeat", "line 3 "),
        ("down\n(repeat this)\nright", "line 2 "),
        ("down (or right)", "line 1 "),
        ("[1, 2, 4]", "entry 3 "),
        ('[{"action": "down", "speed": 3}]', "entry 1 .*'speed'"),
        ("(0,0) → (1,0) → (1,2)", "line 1 .*not one step"),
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
        "R U- R U- F2",
        "Reversing the scramble gives \\boxed{R U' R U' F2}. This undoes every turn.",
        "1. R - turn the right face clockwise\n2. U' - turn the top face counterclockwise\n3. R U' F2",
        "R-U'-R-U'-F2",
        "R (clockwise), U (counterclockwise), R, U' (counter-clockwise), F (180°)",
        "1. R (right face clockwise)\n2. U' (top face counterclockwise)\n3. R\n4. Ui\n5. F2 (front face 180 degrees)",
        "Turn the right face clockwise, then the top face anticlockwise. Then R U prime F2.",
        r"$\boxed{R\ U^{\prime}\ R\ U^{-1}\ F^2}$",
    ],
)
def test_turns(typed):
    assert read_plan(typed, CUBE) == ["R", "U'", "R", "U'", "F2"]


@pytest.mark.parametrize(
    "typed",
    [
        "R u",
        "R M U",
        "Rw U",
        "R x U",
        "R U''",
        "[R, U]'",
        "R-U-",
        "R (-)",
        "All counterclockwise: R U",
        "R' (clockwise)",
    ],
)
def test_turns_that_we_lack_are_refused(typed):
    with pytest.raises(PitwiError, match="line 1"):
        read_plan(typed, CUBE)


def test_crafter_actions():
    typed = "move_left, Move Left\ndo x2\nplace table\nmake_wood_pickaxe"
    assert read_plan(typed, CRAFTER) == ["move_left", "move_left", "do", "do", "place_table", "make_wood_pickaxe"]


@pytest.mark.parametrize("typed", ["", " \n", "[]", []])
def test_an_empty_plan(typed):
    assert read_plan(typed, TILES) == []


def test_minigrid_actions():
    typed = "Turn left, move forward 3 times, pick up, turn right, toggle"
    assert read_plan(typed, MINIGRID) == ["left", *["forward"] * 3, "pickup", "right", "toggle"]
    assert read_plan("[0, 2, 5]", MINIGRID) == ["left", "forward", "toggle"]


def test_a_notation_may_read_its_own_lines():
    def read_line(line):
        if line.count("(") != line.count(")"):
            raise ValueError("a bracket is open")
        return [line] if line.startswith("(") else []

    notation = Notation(read_line=read_line)
    typed = "(go a_1 c)?\nFinal answer:\n1. (go a_1 b)\n2. `(go b c)`\nThat is all there is to it."
    assert read_plan(typed, notation) == ["(go a_1 b)", "(go b c)"]
    assert read_plan(["(go a b)"], notation) == ["(go a b)"]
    with pytest.raises(PitwiError, match=r"line 2 .*bracket is open"):
        read_plan("(go a b)\n(go b", notation)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("(0,0) (1,0) (1,1)", None),
        ("(1,1) (2,1) (2,2)", None),
        ("down to (2,1), right to (2,2)", None),
        ("(1,0) (1,1)", r"begins at \(1, 0\)"),
        ('{"path": [[1, 1], [2, 1]]}', r"begins at \(1, 1\)"),
        ("right to (0,3)", "how many"),
    ],
)
def test_cells_are_compared_with_the_true_start(typed, message):
    plan = read_plan(typed, TILES)
    if message is None:
        plan.check_start((0, 0), (1, 1))
        assert plan == ["down", "right"]
    else:
        with pytest.raises(PitwiError, match=message):
            plan.check_start((0, 0), (1, 1))


def test_the_plans_of_vsp_are_read(outside_data):
    for case in json.loads((outside_data / "vsp_frozenlake" / "plans.json").read_text()):
        steps = read_plan(f"Action plan: {case['plan']}", TILES)
        assert [step[0].upper() for step in steps] == list(case["plan"].replace(",", ""))
