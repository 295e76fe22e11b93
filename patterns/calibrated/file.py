"""Sets of tuples in a library file."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeFloat, NonNegativeInt

from pitwi.arrays import Floats
from pitwi.errors import PitwiError
from pitwi.geometry import Family
from pitwi.patterns.calibrated.permutations import MAX_GROUPS, PermutationConstraints
from pitwi.patterns.calibrated.tuples import CERTAIN, EXCEPTIONS, EXCEPTIONS_PRIOR, TupleSet
from pitwi.patterns.stored import Cells, Share, from_cells, to_cells
from pitwi.settings import Settings
from pitwi.support.packing import pack, unpack
from pitwi.task import Legend


class _Pattern(Settings):
    family: str
    cells: Cells
    weight: float = Field(1.0, gt=0, le=1e12)
    sightings: NonNegativeFloat = 1.0
    confirmed: list[FiniteFloat] | None = None
    lead: list[NonNegativeFloat] | None = None
    member: bool = False


class _Family(Settings):
    labels_read: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    audited: NonNegativeInt = 0
    exceptions: list[Share] | None = Field(None, min_length=len(EXCEPTIONS), max_length=len(EXCEPTIONS))
    record: str = ""
    once: NonNegativeInt = 0
    turn_sum: NonNegativeInt = 0
    same_sum: NonNegativeInt = 0


class _File(Settings):
    patterns: list[_Pattern] = Field(max_length=3000)
    families: dict[str, _Family] = Field(default_factory=dict)
    memory: Any = None


def dump_sets(sets: Sequence[TupleSet], legend: Legend) -> dict[str, Any]:
    patterns = []
    families: dict[str, dict[str, Any]] = {}
    for known in sets:
        family = known.family
        families[family.name] = {"labels_read": dict(zip(legend.names, known.label_counts.tolist(), strict=True))}
        families[family.name] |= asdict(known.constraints) if family.turns else {"audited": known.audited}
        families[family.name]["exceptions"] = known.learned_exceptions.tolist()
        if len(known.record):
            families[family.name]["record"] = pack(known.record)
        leads = 0.0 - np.sort(known.scores)[..., -min(2, len(legend))]
        for index, labels in enumerate(known.tuples):
            pattern = {
                "family": family.name,
                "cells": to_cells(labels, family.layout, legend),
                "weight": float(known.weights[index]),
                "sightings": float(known.sightings[index]),
                "confirmed": known.confirmed[index].tolist(),
                "lead": leads[index].round(2).tolist(),
            }
            patterns.append(pattern | ({"member": bool(known.members[index])} if family.turns else {}))
    return {"patterns": patterns, "families": families}


def load_sets(state: dict[str, Any], families: Sequence[Family], legend: Legend) -> list[TupleSet]:
    stored = _File.parse(state)
    sets = {family.name: TupleSet(family, len(legend)) for family in families}
    for number, pattern in enumerate(stored.patterns):
        if pattern.family not in sets:
            raise PitwiError(f"patterns.{number}.family: expected one of: {', '.join(sets)}")
        known = sets[pattern.family]
        for key, numbers in (("confirmed", pattern.confirmed), ("lead", pattern.lead)):
            if numbers is not None and len(numbers) != known.family.places:
                raise PitwiError(f"patterns.{number}.{key}: expected {known.family.places} numbers")
        others = np.arange(len(legend)) != np.array(from_cells(pattern.cells, known.family.layout, legend))[:, None]
        known.add(-np.clip(pattern.lead or [CERTAIN], 0.01, CERTAIN)[:, None] * others)
        known.weights[-1], known.sightings[-1] = pattern.weight, pattern.sightings
        known.members[-1] = pattern.member and known.family.turns and known.members.sum() < MAX_GROUPS
        known.confirmed[-1] = pattern.confirmed or 0
    for name, known in sets.items():
        record = stored.families.get(name, _Family())
        known.label_counts = np.array([record.labels_read.get(label, 0.0) for label in legend.names])
        known.audited, known.record = record.audited, _record(record, known.family, legend)
        known.exceptions = known.learned_exceptions = _exceptions(record, known)
        known.constraints = PermutationConstraints(
            record.once, record.turn_sum % len(known.family.rotations), record.same_sum
        )
    return list(sets.values())


def _record(stored: _Family, family: Family, legend: Legend) -> Floats:
    """The stored groups' likelihoods, whose labels are in the order of `labels_read`."""
    try:
        order = [legend.names.index(name) for name in stored.labels_read] if stored.record else [0]
        numbers = unpack(stored.record).reshape(-1, family.places, len(order))
    except ValueError:
        raise PitwiError(f"families.{family.name}.record is damaged: remove it") from None
    record = np.zeros((len(numbers), family.places, len(legend)), np.float32)
    record[..., order] = numbers.clip(0, 1)
    return record


def _exceptions(record: _Family, known: TupleSet) -> Floats:
    """The stored belief. Files of version 1 have none, but each confirmation was a reading that found no exception."""
    if record.exceptions and abs(sum(record.exceptions) - 1) < 1e-9:
        return np.array(record.exceptions)
    belief = EXCEPTIONS_PRIOR * (1 - EXCEPTIONS) ** np.maximum(known.confirmed, 0).sum()
    return belief / belief.sum()
