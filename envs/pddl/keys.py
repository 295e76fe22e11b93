"""The keys of the two forms of domain file that name PDDL rules."""

from pydantic import Field

from pitwi.envs.domain_file import MAX_LABELS, GridFile, OneOrMany, Pictured, Versioned


class FactLabel(Pictured):
    """One label of a tile world with rules."""

    facts: OneOrMany = Field(default_factory=list)
    """The predicates that hold for a cell that shows it."""


class TilesFile(GridFile):
    """The keys of a domain file for a tile world with rules."""

    rules: str
    """The PDDL domain, relative to the file."""
    goal: str
    """A PDDL condition. It may name cells, such as `cell_2_5`."""
    labels: dict[str, FactLabel] = Field(min_length=2, max_length=MAX_LABELS)
    """Each kind of cell, by name."""
    init: OneOrMany = Field(default_factory=list)
    """Facts that hold at the start and that no cell shows, such as `(hand-empty)`."""


class SceneFile(Versioned):
    """The keys of a domain file for a scene without a grid."""

    rules: str
    """The PDDL domain, relative to the file."""
    questions: dict[str, str] = Field(min_length=1)
    """A yes-or-no question for each predicate that the picture decides. `{0}`, `{1}`... stand for its objects."""
    examples: OneOrMany = Field(default_factory=list, max_length=256)
    """Problems whose `:init` is a legal state, relative to the file. Constraints are induced from them."""
    names: dict[str, str] = Field(default_factory=dict)
    """What the questions call an object, where its name in PDDL will not do."""
