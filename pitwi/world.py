"""The symbolic world model (equations 3 to 5)."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints
from pitwi.groups import Groups
from pitwi.readings import ErrorModel, ReaderRecord, Reading
from pitwi.task import Task

__all__ = ["Appearance", "Imputation", "Reading", "WorldModel"]

MAX_USEFUL_LOOKS = 20  # Further looks at one crop are taken to tell nothing: views come round again.
RECOUNT = 24  # later looks after which the reader's rates are brought up to date, and again whenever they double
UNDECIDED = 0.2  # A crop with more doubt than this cannot show which of its looks slipped.
GIVEN = 100.0  # nats of evidence for a label that is beyond doubt


class Appearance(NamedTuple):
    """What the pixels suggest without a call."""

    evidence: Floats
    """(variables, labels): log-likelihoods."""
    base_rates: Floats
    """(labels,): how common each label is."""


class Imputation(NamedTuple):
    """A change to the imputed facts, made after `readings` readings. `UNKNOWN` withdraws one."""

    readings: int
    variables: Ints
    labels: Ints


class WorldModel:
    """Every reading of an episode, the facts that follow from them, and the facts imputed by patterns.

    Args:
        reliability: the reader's record. Without one, the reader is trusted until it contradicts itself.
        lookalikes: (variables,) each variable's group. A reading of one member is a reading of all.
        deviation: (variables,) how far each is from what is typical of its group. By default all are exact copies.
        photos: whether the crops are unlike the legend's examples, so that the legend test says little about them.
        appearance: evidence from the pixels, which counts beside the readings but reveals nothing.

    Attributes:
        groups: (variables,) the groups of look-alikes. By default each variable is its own.
        read: (variables,) the label that the readings favour, or `UNKNOWN`. Given facts count as read.
        revealed: the same, but for readings that other evidence has overruled.
        imputed: (variables,) the predictor's current labels, or `UNKNOWN`.
        evidence: (variables, labels) log-likelihood of the readings under each label.
        appearance: (variables, labels) log-likelihood of the pixels under each label, or `None`.
        base_rates: (labels,) how common each label is, as far as appearance knows. Otherwise they are equal.
        looks: (variables,) reveals of the variable itself so far, unreadable ones included.
        named: the readings that name a label, by group.
        errors: the model by which readings are weighed.
        changes: the variables whose evidence changed, in order. Parts that update incrementally keep their
            place in this list.
    """

    def __init__(
        self,
        task: Task,
        reliability: ReaderRecord | None = None,
        lookalikes: Ints | None = None,
        *,
        deviation: Floats | None = None,
        photos: bool = False,
        appearance: Appearance | None = None,
    ) -> None:
        labels = len(task.legend)
        self.task, self.photos = task, photos
        self.groups: Ints = np.arange(len(task)) if lookalikes is None else np.array(lookalikes)
        self.readings: list[Reading] = []
        self.named: dict[int, list[Reading]] = {}
        self.imputations: list[Imputation] = []
        self.changes = array("i")  # A list would take 40 MB more on the largest maze.
        self.read: Ints = np.full(len(task), UNKNOWN)
        self.revealed: Ints = np.full(len(task), UNKNOWN)
        self.imputed: Ints = np.full(len(task), UNKNOWN)
        self.looks: Ints = np.zeros(len(task), int)
        self.evidence: Floats = np.zeros((len(task), labels))
        self.appearance = appearance.evidence if appearance else None
        self.base_rates: Floats = appearance.base_rates if appearance else np.full(labels, 1 / labels)
        self.errors = reliability.error_model(photos) if reliability else ErrorModel.flawless(labels)
        self._settled = np.zeros(len(task), bool)
        self._groups = Groups(self.groups, np.zeros(len(task)) if deviation is None else deviation, self._settled)
        self._improvable = np.ones(len(task), bool)
        self._uncounted: list[Reading] = []
        self._recount_at = RECOUNT
        self.settle(task.given)

    @property
    def error_rate(self) -> float:
        """The share of readings that are taken to be wrong. It is 0 for a reader that is taken to be flawless."""
        return self.errors.rate

    @property
    def labels(self) -> Ints:
        """(variables,): revealed facts, and imputed ones where nothing is revealed."""
        return np.where(self.revealed == UNKNOWN, self.imputed, self.revealed)

    @property
    def group_sizes(self) -> Ints:
        """(groups,): the members of each group of look-alikes."""
        return self._groups.sizes

    @property
    def has_lookalikes(self) -> bool:
        return len(self._groups.sizes) < len(self.task)

    def rows(self) -> list[list[str | None]]:
        """The labels by name, row by row, with `None` where unknown."""
        names = (*self.task.legend.names, None)
        return [[names[label] for label in row] for row in self.labels.reshape(self.task.shape).tolist()]

    def add_readings(self, readings: Iterable[Reading]) -> None:
        for reading in readings:
            variable = reading.variable
            if self.group_looks(variable) == 1 and reading.label != self.read[variable] and not self._settled[variable]:
                self._divide(variable)
            group = self._groups.note_look(variable)
            self.readings.append(reading)
            self.looks[variable] += 1
            if reading.label == UNKNOWN:
                continue
            named, before = self.named.setdefault(group, []), self.errors
            named.append(reading)
            if reading.label != named[0].label:
                self.errors = before.after_contradiction()
            if len(named) > 1 and self.errors.rate and reading.fit is None and not reading.reused:
                self._recount(reading)
            for changed in [group] if self.errors.slips is before.slips else self.named:
                self._weigh(changed)

    def set_imputed(self, labels: Ints | None) -> None:
        """Replace the imputed facts, so that an imputation falls when its grounds do. `None` changes nothing."""
        if labels is not None and (changed := np.flatnonzero(labels != self.imputed)).size:
            self.imputed[changed] = labels[changed]
            self.imputations.append(Imputation(len(self.readings), changed, labels[changed]))

    def settle(self, labels: Mapping[int, int]) -> None:
        """Put labels beyond doubt, by variable: those given, or those that the world's rules have mended."""
        variables, settled = (np.fromiter(values, int, len(labels)) for values in (labels, labels.values()))
        self.read[variables] = self.revealed[variables] = settled
        self._settled[variables] = True
        self.evidence[variables] = np.where(settled[:, None] == np.arange(len(self.task.legend)), 0.0, -GIVEN)
        self.changes.extend(labels)

    def reinterpret(self, variables: Ints, labels: Ints) -> None:
        """Take revealed variables for the labels that all evidence favours. Their own evidence stays as it is."""
        changed = (labels != self.revealed[variables]) & ~self._settled[variables]
        self.revealed[variables[changed]] = labels[changed]
        self.changes.extend(variables[changed])

    def likelihood(self, variables: Ints) -> Floats:
        """(..., labels): the likelihood of each variable's readings and appearance, scaled to a largest of 1."""
        evidence = self.evidence[variables]
        if self.appearance is not None:
            evidence = evidence + self.appearance[variables]
        return np.exp(evidence - evidence.max(-1, keepdims=True))

    def posterior(self, variables: Ints, prior: Floats | float = 1.0) -> Floats:
        """(..., labels): label probabilities from each variable's own evidence and a prior, which need not sum to 1."""
        weights = self.likelihood(variables) * prior
        return weights / weights.sum(-1, keepdims=True)

    def doubt(self, variables: Ints, prior: Floats | float = 1.0) -> Floats:
        """(variables,): the chance that each revealed label is a misread. It is 1 where nothing is revealed."""
        labels = self.revealed[variables]
        right = self.posterior(variables, prior)[np.arange(len(labels)), labels]
        return np.where(labels == UNKNOWN, 1.0, 1 - right)

    def informative(self, variables: Ints) -> Bools:
        """(variables,): whether one more look at each could still change its evidence materially."""
        looks_left = self.group_looks(variables) < MAX_USEFUL_LOOKS
        return ~self._settled[variables] & self._improvable[variables] & looks_left

    def group_looks(self, variables: Ints | int) -> Ints:
        """(variables,): the looks at each variable and its look-alikes."""
        return self._groups.looks[self.groups[variables]]

    def members(self, variable: int) -> Ints:
        """The variables that share this one's readings: its look-alikes and itself, unless they are settled."""
        return self._groups.members(variable)

    def representative(self, variable: int) -> int:
        """The look-alike to show in a variable's place."""
        return self._groups.representative(variable)

    def _divide(self, variable: int) -> None:
        """A second member reads otherwise than the first, so the two may differ: those nearer to it leave with it.

        Each part is then confirmed from its other end, which finds a mark within the noise by bisection.
        """
        if len(leaving := self._groups.divide(variable)):
            self.read[leaving], self.revealed[leaving] = UNKNOWN, UNKNOWN
            self.evidence[leaving], self._improvable[leaving] = 0, True
            self.changes.extend(leaving)
            self.errors = replace(self.errors.after_contradiction(), caught=self.errors.caught)  # Or the reader erred.
            for group in self.named:
                self._weigh(group)

    def _recount(self, reading: Reading) -> None:
        """Let a later look sharpen the rates within the episode: a short legend test leaves each label's vague."""
        self._uncounted.append(reading)
        if len(self._uncounted) == self._recount_at:
            looks = [each for each in self._uncounted[:-1] if self.doubt(np.array([each.variable]))[0] < UNDECIDED]
            self.errors = self.errors.with_looks((self.read.item(each.variable), each) for each in looks)
            self._uncounted, self._recount_at = self._uncounted[-1:], 2 * self._recount_at

    def _weigh(self, group: int) -> None:
        named = self.named[group]
        appearance = None if self.appearance is None else self.appearance[named[0].variable]
        evidence, improvable = self.errors.weigh(named, appearance)
        members = self.members(named[0].variable)
        self.evidence[members], self._improvable[members] = evidence, improvable
        # However poor the reader is thought to be, only a label that it has named counts as revealed.
        self.read[members] = self.revealed[members] = max(sorted({each.label for each in named}), key=evidence.item)
        self.changes.frombytes(members.astype(np.intc).tobytes())
