"""Our predictor for tiles and cubies: a calibrated posterior over learned tuples, with weight on "never seen"."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints
from pitwi.geometry import Family
from pitwi.learning import LibrarySpec
from pitwi.patterns.calibrated.file import dump_sets, load_sets
from pitwi.patterns.calibrated.learning import SURE, learn_from, novel_group, unaudited
from pitwi.patterns.calibrated.posterior import TuplePosterior, locate
from pitwi.patterns.calibrated.tuples import TupleSet
from pitwi.protocols import Claim, ClaimRisk, Finding, Library, Predictor, Variables
from pitwi.settings import Settings
from pitwi.task import Legend, Task
from pitwi.world import WorldModel

LOADED_DOUBT = 0.3  # How far a loaded library is doubted until it has fitted an episode.
UNPROVEN = 16  # With this many tuples that never came again, lessons become rare.
RETRY_EVERY = 8


class CalibratedSettings(Settings):
    twins: float = Field(0.0003, ge=0, le=1)
    """The prior, for each place of a tuple, that an unnoticed twin differs there."""
    change: float = Field(0.0005, gt=0, le=1)
    """The prior that the world has changed since the last episode."""
    spot_checks: int = Field(1, ge=0)
    """Imputed facts that are read all the same in each episode."""
    audits: float = Field(7, ge=0)
    """Groups that are identified beyond doubt, for each tuple known, to make sure that none is missing."""
    lessons: int = Field(6, ge=0)
    """Groups that fit no known tuple and are read whole in an episode, only to learn them."""
    fading: float = Field(0.97, gt=0, le=1)
    """What is left of a sighting's weight after one more episode."""
    most_patterns: int = Field(48, ge=1, le=1000)
    """Tuples kept for each family. Beyond this the lightest go."""


class CalibratedLibrary(Library):
    """A set of tuples for each family of groups.

    Args:
        ground: for each label that only covers a variable, such as the start's, those that can lie beneath it.
    """

    def __init__(
        self,
        families: Sequence[Family],
        legend: Legend,
        learning: LibrarySpec,
        ground: Mapping[int, Collection[int]] | None = None,
    ) -> None:
        self.settings = CalibratedSettings.parse(learning.settings, "predictor")
        self.legend, self.learning = legend, learning
        self.ground = {label: list(beneath) for label, beneath in (ground or {}).items() if beneath}
        self.sets = [TupleSet(family, len(legend)) for family in families]
        self.episodes = 0

    def predictor(self, task: Task) -> Predictor:
        return CalibratedPredictor(self, task)

    def observe(self, world: WorldModel, predictor: Predictor) -> None:
        assert isinstance(predictor, CalibratedPredictor)
        self.episodes += 1
        for beliefs in predictor.update(world):
            beliefs.known.novelty = beliefs.novelty
            beliefs.known.reconsider(self.settings.change)

    def learn(self, world: WorldModel, predictor: Predictor, rng: np.random.Generator, success: bool) -> None:
        assert isinstance(predictor, CalibratedPredictor)
        for beliefs in predictor.update(world):
            learn_from(beliefs, self.covered(world, beliefs), self.settings.fading, self.settings.most_patterns)

    def covered(self, world: WorldModel, beliefs: TuplePosterior) -> Bools:
        """(groups, places): where a label such as the start's lies over the tuple's own."""
        return np.isin(world.revealed[beliefs.groups], list(self.ground))

    def dump(self, memory: bool = False) -> dict[str, Any]:
        state = dump_sets(self.sets, self.legend)
        if memory:
            sets = [(known.novelty.tolist(), known.recent.tolist()) for known in self.sets]
            state["memory"] = {"episodes": self.episodes, "sets": sets}
        return state

    def load(self, state: dict[str, Any]) -> None:
        self.sets = load_sets(state, [known.family for known in self.sets], self.legend)
        if memory := state.get("memory"):
            self.episodes = memory["episodes"]
            for known, (novelty, recent) in zip(self.sets, memory["sets"], strict=True):
                known.novelty, known.recent = np.array(novelty), np.reshape(recent, (-1, *known.recent.shape[1:]))
            return
        for known in self.sets:
            if len(known):
                known.novelty = known.novelty[::-1]  # from "all is new" to "nothing is"
                known.reconsider(LOADED_DOUBT)


class CalibratedPredictor(Predictor):
    """Beliefs for each family, kept up with the world model."""

    def __init__(self, library: CalibratedLibrary, task: Task) -> None:
        self._library, self._settings = library, library.settings
        labels = len(task.legend)
        self._beneath = np.eye(labels)
        for label, ground in library.ground.items():
            self._beneath[label] = np.isin(np.arange(labels), ground) / len(task)
        self._families = []
        for known in library.sets:
            base = (known.label_counts + 1) * self._beneath.diagonal()
            groups = known.family.groups(task.shape)
            self._families.append(TuplePosterior(known, groups, base / base.sum(), self._settings.twins))
        self._places = [locate(beliefs.groups, len(task)) for beliefs in self._families]
        self._marginals = np.full((len(task) + 1, labels), 1 / labels)
        for beliefs in self._families:
            self._marginals[beliefs.groups] = beliefs.marginals
        self._seen = 0
        self._spot_checks = self._settings.spot_checks if library.learning.risk else 0
        self._lessons: Iterator[Ints] | None = None
        self._lesson: Ints = np.zeros(0, int)

    def update(self, world: WorldModel) -> list[TuplePosterior]:
        if self._seen < len(world.changes):
            changed, self._seen = np.array(world.changes[self._seen :]), len(world.changes)
            likelihoods = world.likelihood(changed) @ self._beneath
            likelihoods /= likelihoods.max(1, keepdims=True)
            for beliefs, places in zip(self._families, self._places, strict=True):
                if (own := places[changed] != UNKNOWN).any():
                    groups, inside = np.divmod(places[changed[own]], beliefs.groups.shape[1])
                    beliefs.update(groups, inside, likelihoods[own])
                    self._marginals[beliefs.groups] = beliefs.marginals
        return self._families

    def probabilities(self, world: WorldModel, variables: Ints) -> Floats:
        self.update(world)
        return self._marginals[variables]

    beliefs = probabilities

    def impute(self, world: WorldModel) -> Ints | None:
        if not self._library.learning.risk:
            return None
        self.update(world)
        marginals = self._marginals[:-1]
        return np.where(marginals.max(1) >= 1 - self._library.learning.risk, marginals.argmax(1), UNKNOWN)

    def examine(self, world: WorldModel, claim: Claim) -> ClaimRisk:
        holds, variables, worths = 1.0, [], []
        for beliefs, places in zip(self.update(world), self._places, strict=True):
            own = places[claim.variables] != UNKNOWN
            claimed, inside = np.divmod(places[claim.variables[own]], beliefs.groups.shape[1])
            groups = np.flatnonzero(np.bincount(claimed))
            allowed = np.ones((len(groups), *beliefs.likelihoods.shape[1:]), bool)
            allowed[np.searchsorted(groups, claimed), inside] = claim.allowed[own]
            chances, worth = beliefs.examine(groups, allowed)
            holds *= chances.prod()
            real = beliefs.groups[groups] != UNKNOWN
            variables.append(beliefs.groups[groups][real])
            worths.append(worth[real])
        return ClaimRisk(max(1 - float(holds), 0.0), np.concatenate(variables), np.concatenate(worths))

    def propagate_relevance(self, world: WorldModel, stakes: Floats) -> Floats:
        """A look bears on its whole group, as far as that holds a known tuple."""
        total = np.append(stakes, 0.0)
        for beliefs in self.update(world):
            familiar = 1 - beliefs.rows[:, [beliefs.never_seen]]
            total[beliefs.groups] += familiar * total[beliefs.groups].sum(1, keepdims=True)
        return total[:-1]

    def questions(self, world: WorldModel, finding: Finding) -> Variables:
        self.update(world)
        while self._spot_checks:
            self._spot_checks -= 1
            if len(check := self._spot_check(world, np.asarray(finding.rests_on, int))):
                return check
        if self._library.learning.risk and self._library.learning.learn and len(audit := self._audit(world)):
            return audit
        self._lessons = self._lessons or self._choose_lessons(world)
        # What is learned outlasts the episode, so a lesson is read until a misread is unlikely.
        while not (unsure := world.doubt(self._lesson, self._beneath.diagonal() + 1e-3) > 1 - SURE).any():
            if (lesson := next(self._lessons, None)) is None:
                return ()
            self._lesson = lesson
        return self._lesson[unsure]

    def _spot_check(self, world: WorldModel, rests_on: Ints) -> Variables:
        """The least sure imputation that the plan rests on. The families take turns."""
        places = self._places[(self._library.episodes + self._spot_checks) % len(self._places)]
        imputed = rests_on[(places[rests_on] != UNKNOWN) & (world.revealed[rests_on] == UNKNOWN)]
        return imputed[np.argsort(self._marginals[imputed].max(1), kind="stable")[:1]]

    def _audit(self, world: WorldModel) -> Ints:
        """Identify groups beyond doubt, until so many have been that a common tuple is unlikely to be missing.

        A missing tuple can pass for known ones under the few looks that plans need, time after time.
        """
        looks = [np.zeros(0, int)]
        for beliefs in self._families:
            known = beliefs.known
            if len(beliefs.groups) > 1 and not known.family.turns:  # Pieces vouch for each other, through the laws.
                owed = int(self._settings.audits * (len(known) + 1)) - known.audited
                seem_known, unread = unaudited(beliefs)
                unread &= (world.looks[beliefs.groups] == 0) & ~self._library.covered(world, beliefs)
                unread &= (np.cumsum(seem_known) <= owed)[:, None]
                looks.append(beliefs.groups[unread & (np.cumsum(unread, axis=1) == 1)])
        return np.concatenate(looks)

    def _choose_lessons(self, world: WorldModel) -> Iterator[Ints]:
        """The variables of one strange group after another, each chosen in the light of those before."""
        for beliefs in self._families if self._library.learning.learn else []:
            count = self._settings.lessons
            if (beliefs.known.sightings < 2).sum() >= UNPROVEN:  # This world seems to have no such patterns.
                count = min(count, self._library.episodes % RETRY_EVERY == 0)
            for _ in range(count):
                if (group := novel_group(beliefs, self._library.covered(world, beliefs))) is not None:
                    yield beliefs.groups[group]
