"""How turns of the cube are typed."""

from pitwi.plan_words import Notation

_FACES = {"U": "up top upper", "R": "right", "F": "front", "D": "down bottom", "L": "left", "B": "back"}
_ENDINGS = {"": "", "2": "2", "2'": "2"} | dict.fromkeys(("'", "-", "i", "-1", "^-1"), "'") | {"^2": "2"}
# What a phrase makes of a turn, by the turn's ending. "R' (counterclockwise)" only says the same thing twice.
_MODIFIERS = {
    ("clockwise", "cw"): {"": "", "2": "2"},
    ("counterclockwise", "counter-clockwise", "counter clockwise", "ccw"): {"": "'", "'": "'", "2": "2"},
    ("anticlockwise", "anti-clockwise", "anti clockwise", "prime"): {"": "'", "'": "'", "2": "2"},
    ("inverse", "inverted"): {"": "'"},
    ("90 degrees", "90\u00b0", "quarter turn"): {"": "", "'": "'"},
    ("180", "180 degrees", "180\u00b0", "half turn", "double turn"): {"": "2", "2": "2"},
}

NOTATION = Notation(
    words={f"{name} face": face for face, names in _FACES.items() for name in (*names.split(), face.lower())}
    | {f"{face.lower()} prime": f"{face}'" for face in _FACES},
    letters={face + typed: face + ending for face in _FACES for typed, ending in _ENDINGS.items()},
    modifiers={
        phrase: {face + before: face + after for face in _FACES for before, after in endings.items()}
        for phrases, endings in _MODIFIERS.items()
        for phrase in phrases
    },
    hint="turns are the capitals U, R, F, D, L and B, each alone or with ' or 2",
)
