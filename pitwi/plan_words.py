"""How a domain's steps are typed. `pitwi.validation.plan_text` reads plans by it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

_COMPASS = {"left": "west", "down": "south", "right": "east", "up": "north"}
_ARROWS = {"left": "\u2190\u2b05", "down": "\u2193\u2b07", "right": "\u2192\u27a1", "up": "\u2191\u2b06"}
_OFFSETS = {"left": (0, -1), "down": (1, 0), "right": (0, 1), "up": (-1, 0)}
_SYNONYMS = {"pickup": ("pick up",), "forward": ("forwards", "ahead"), "noop": ("no op",)}


@dataclass(frozen=True, eq=False)
class Notation:
    """The ways to type each of a domain's actions."""

    words: Mapping[str, str] = field(default_factory=dict)
    """Actions by word or phrase, in lower case, with spaces for underscores."""
    letters: Mapping[str, str] = field(default_factory=dict)
    """Actions by symbols that may run together, as in DDRR. Case matters."""
    arrows: Mapping[str, str] = field(default_factory=dict)
    hint: str = ""
    """The actions in a few words, for messages."""
    numbers: Sequence[str] = ()
    """The actions in the order in which the environment numbers them, from 0. An empty name is refused."""
    moves: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The rows down and columns right that an action walks. With these, a plan may be a path of cells."""
    modifiers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Phrases that follow a step, such as `counterclockwise`, and what each makes of the steps that it may follow."""
    read_line: Callable[[str], Sequence[str]] | None = None
    """The domain's own reader, for steps with arguments. It gets each line of the answer, without its list marker.

    It returns the line's steps, or none for a line of talk, and raises `ValueError` to refuse the line.
    """
    comment: str = ""
    """What begins a remark that runs to the end of its line, such as PDDL's semicolon."""

    @classmethod
    def from_actions(cls, actions: Sequence[str], *, numbered: bool = False) -> Self:
        """Derive a notation from action names. `numbered` says that they are in the environment's order.

        If `left`, `down`, `right` and `up` are all there, alone or after `move_`, they walk on a grid, and may also be
        typed as initials, compass points, arrows and cells.
        """
        words = {" ".join(action.lower().replace("_", " ").replace("-", " ").split()): action for action in actions}
        short = {word.removeprefix("move "): action for word, action in words.items()}
        words = short | words | {action.lower().replace("_", " "): action for action in actions}
        words = {other: short[word] for word in short.keys() & _SYNONYMS for other in _SYNONYMS[word]} | words
        walks = {way: short[way] for way in _OFFSETS} if short.keys() >= _OFFSETS.keys() else {}
        endings = ("", "ward", "wards")
        return cls(
            words={word + end: walks[way] for way in walks for word in (way, _COMPASS[way]) for end in endings} | words,
            letters={letter: action for way, action in walks.items() for letter in (way[0], way[0].upper())},
            arrows={arrow: action for way, action in walks.items() for arrow in _ARROWS[way]},
            hint=f"steps are {', '.join(actions)}",
            numbers=tuple(actions) if numbered else (),
            moves={action: _OFFSETS[way] for way, action in walks.items()},
        )
