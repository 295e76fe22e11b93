"""Read PDDL files with Fast Downward's parser, and give each mistake its file and line."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any, NoReturn

from fast_downward.translate import options, pddl
from fast_downward.translate.pddl_parser import ParseError, lisp_parser, parsing_functions

from pitwi.errors import PitwiError
from pitwi.planners.pddl.model import (
    Action,
    Effect,
    Fact,
    Formula,
    Junction,
    Literal,
    Parameters,
    PddlDomain,
    Problem,
    Quantified,
    fact_text,
)
from pitwi.settings import suggest

MAX_BYTES = 4_000_000
MAX_DEPTH = 64  # brackets within brackets
# Many files require these for action costs alone, and Fast Downward refuses them. It still refuses other numbers.
_FLUENTS = re.compile(r":(?:numeric-)?fluents\b", re.IGNORECASE)


class _Word(str):
    line: int


class _Source(parsing_functions.Context):
    """A text as the nested lists that the parser takes. They note the line on which it is at work."""

    def __init__(self, text: str, name: str, numbered: bool = True) -> None:
        super().__init__()
        self.text = text.replace("\N{NO-BREAK SPACE}", " ")  # as in text that is copied from a web page
        self.name, self.numbered, self.line = name, numbered, 1

    def error(self, message: str, item: Any = None, syntax: str | None = None) -> NoReturn:
        message = " ".join(message.split()).rstrip(".")
        message += "" if item is None else f": {parsing_functions.lispify(item)!s:.80}"
        self.fail(message[0].lower() + message[1:] + (f"; expected {syntax}" if syntax else ""), item)

    def fail(self, message: str, at: object = None) -> NoReturn:
        line = at.line if isinstance(at, _Word | _Block) else self.line
        raise PitwiError(f"{self.name}{f', line {line}' * self.numbered}: {message}") from None

    def blocks(self) -> list[Any]:
        """All that stands at the top level."""
        open_blocks = [_Block(self)]
        for number, text in enumerate(self.text.split("\n"), 1):
            self.line = number
            for token in lisp_parser.tokenize([text + "\n"]):
                if token == "(":
                    open_blocks[-1].append(block := _Block(self))
                    open_blocks.append(block)
                    if len(open_blocks) > MAX_DEPTH:
                        self.fail(f"brackets are nested more than {MAX_DEPTH} deep")
                elif token != ")":
                    open_blocks[-1].append(word := _Word(token))
                    word.line = self.line
                    if token in (":action", ":init", ":goal") and len(open_blocks) > 3:
                        self.fail("a bracket that opens here is not closed before the next section", open_blocks[-2])
                elif len(open_blocks) == 1:
                    self.fail("this closing bracket has no opening one")
                else:
                    open_blocks.pop()
        if len(open_blocks) > 1:
            self.fail("a bracket that opens here is never closed", open_blocks[-1])
        return list(open_blocks[0])

    def block(self) -> Any:
        """The one block that the text must be."""
        first, *more = self.blocks() or [None]
        if not isinstance(first, _Block):
            self.fail("expected PDDL, which begins with a bracket", first)
        if more:
            self.fail("this follows the last closing bracket", more[0])
        return first

    @contextmanager
    def reading(self) -> Iterator["_Source"]:
        options.set_options(["domain", "problem", "--keep-no-ops"])
        try:
            with redirect_stderr(io.StringIO()):  # Its warnings are about style.
                yield self
        except ParseError as error:
            self.error(str(error))
        except (AssertionError, AttributeError, LookupError, TypeError, UnboundLocalError):  # It checks only so much.
            self.fail("this is not PDDL that Fast Downward can read")


class _Block(list[Any]):
    def __init__(self, source: _Source) -> None:
        self.source, self.line = source, source.line

    def __getitem__(self, at: Any) -> Any:
        self.source.line = self.line
        return super().__getitem__(at)


class _Converter:
    """Turns the parser's objects into ours, and checks the types, which the parser does not."""

    def __init__(self, source: _Source, types: Mapping[str, frozenset[str]]) -> None:
        self.source, self.types = source, types
        self.predicates: Mapping[str, tuple[frozenset[str], ...]] = {}

    def type(self, name: str) -> str:
        if name not in self.types:
            self.source.fail(f"unknown type {name}; {suggest(name, list(self.types))}", name)
        return str(name)

    def parameters(self, entries: Iterable[Any]) -> Parameters:
        return tuple((str(entry.name), self.type(entry.type_name)) for entry in entries)

    def fact(self, atom: Any, scope: Mapping[str, str]) -> Fact:
        for term, allowed in zip(atom.args, self.predicates.get(atom.predicate, ()), strict=False):
            own = scope[term]
            if not any(kind in self.types[own] or own in self.types[kind] for kind in allowed):
                expected = " or ".join(sorted(allowed))
                self.source.fail(f"{term} is of type {own}, where {atom.predicate} takes {expected}", term)
        return (str(atom.predicate), *map(str, atom.args))

    def formula(self, condition: Any, scope: Mapping[str, str]) -> Formula:
        if isinstance(condition, pddl.Literal):
            return Literal(self.fact(condition, scope), not condition.negated)
        if isinstance(condition, pddl.Truth | pddl.Falsity):
            return isinstance(condition, pddl.Truth)
        if isinstance(condition, pddl.Conjunction | pddl.Disjunction):
            parts = tuple(self.formula(part, scope) for part in condition.parts)
            return Junction(isinstance(condition, pddl.Conjunction), parts)
        parameters = self.parameters(condition.parameters)
        body = self.formula(condition.parts[0], {**scope, **dict(parameters)})
        return Quantified(isinstance(condition, pddl.UniversalCondition), parameters, body)

    def action(self, action: Any, constants: Mapping[str, str]) -> Action:
        parameters = self.parameters(action.parameters)
        scope, effects = {**constants, **dict(parameters)}, []
        for effect in action.effects:
            inner = scope | dict(own := self.parameters(effect.parameters))
            literal = Literal(self.fact(effect.literal, inner), not effect.literal.negated)
            effects.append(Effect(own, self.formula(effect.condition, inner), literal))
        return Action(str(action.name), parameters, self.formula(action.precondition, scope), tuple(effects))


def read_domain(path: Path) -> PddlDomain:
    """Read a domain file of PDDL."""
    with _Source(_read(path), str(path)).reading() as source:
        parsed = parsing_functions.parse_domain_pddl(source, source.block())
        name, _, declared, _, constants, predicates, _, _, actions, axioms = parsed
        if axioms:
            source.fail("derived predicates are not supported", axioms[0].name)
        types = {str(base): frozenset({str(base), "object"}) for each in declared if (base := each.basetype_name)}
        types |= {str(t.name): frozenset(map(str, (t.name, *t.supertype_names, "object"))) for t in declared}
        convert = _Converter(source, types)
        convert.predicates = {
            str(predicate.name): tuple(
                frozenset(map(convert.type, [kind] if isinstance(kind, str) else kind[1:]))  # (either a b)
                for kind in (argument.type_name for argument in predicate.arguments)
            )
            for predicate in predicates
            if predicate.name != "="
        }
        objects, by_name = dict(convert.parameters(constants)), {}
        for action in actions:
            if action.name in by_name:
                source.fail(f"there is a second action {action.name}", action.name)
            by_name[str(action.name)] = convert.action(action, objects)
        has_costs = any(action.cost for action in actions)
        return PddlDomain(str(name), source.text, types, objects, convert.predicates, by_name, has_costs)


def read_problem(path: Path, domain: PddlDomain) -> Problem:
    """Read a problem file of this domain."""
    with _Source(_read(path), str(path)).reading() as source:
        block = source.block()
        heads = [section[0] if isinstance(section, list) and section else None for section in block]
        if ":init" not in heads and ":goal" in heads:  # The picture may show all of it.
            block.insert(heads.index(":goal"), [":init"])
        parsed = parsing_functions.parse_problem_pddl(source, block, {}, _signatures(domain), set(domain.constants))
        name, _, _, declared, init, goal, minimises_cost = parsed
        convert, objects = _converter(source, domain), dict(domain.constants)
        for entry in declared:
            if objects.setdefault(str(entry.name), kind := convert.type(entry.type_name)) != kind:
                source.fail(f"the object {entry.name} has two types", entry.name)
        facts, numbers = _initial(convert, init, objects)
        return Problem(str(name), domain, objects, facts, convert.formula(goal, objects), numbers, minimises_cost)


def make_problem(name: str, domain: PddlDomain, objects: Mapping[str, str], goal: str, init: str) -> Problem:
    """The problem of these objects, and of the texts under the keys `goal` and `init` of a domain file."""
    signatures = _signatures(domain)
    with _Source(goal, "goal", numbered=False).reading() as source:
        condition = parsing_functions.parse_condition(source, source.block(), {}, signatures, set(objects))
        formula = _converter(source, domain).formula(condition, objects)
    with _Source(init, "init", numbered=False).reading() as source:
        entries = parsing_functions.parse_init(source, [":init", *source.blocks()], signatures, set(objects))
        facts, numbers = _initial(_converter(source, domain), entries, objects)
    numbers = list(dict.fromkeys(["(= (total-cost) 0)"] * domain.has_costs + numbers))
    return Problem(name, domain, objects, facts, formula, numbers, domain.has_costs)


def _initial(convert: _Converter, init: list[Any], objects: Mapping[str, str]) -> tuple[frozenset[Fact], list[str]]:
    facts = frozenset(convert.fact(entry, objects) for entry in init if isinstance(entry, pddl.Atom))
    values = (entry for entry in init if isinstance(entry, pddl.Assign))
    return facts, [f"(= {fact_text([v.fluent.symbol, *v.fluent.args])} {v.expression.value})" for v in values]


def _converter(source: _Source, domain: PddlDomain) -> _Converter:
    convert = _Converter(source, domain.types)
    convert.predicates = domain.predicates
    return convert


def _signatures(domain: PddlDomain) -> dict[str, Any]:
    """The predicates as the parser wants them. It only counts their arguments."""
    return {name: pddl.Predicate(name, list(places)) for name, places in {**domain.predicates, "=": "xy"}.items()}


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise PitwiError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise PitwiError(f"{path}: a PDDL file is limited to {MAX_BYTES:,} bytes")
    # Only comments may hold more than ASCII, so bytes of another encoding do no harm.
    text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace").read()
    return _FLUENTS.sub(":action-costs", text)
