"""Our predictor for tiles and cubies: a calibrated posterior over learned tuples, with weight on "never seen"."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.geometry import Family
from pitwi.learning import LibrarySpec
from pitwi.patterns.calibrated.file import dump_sets, load_sets
from pitwi.patterns.calibrated.learning import Coverage, learn_from
from pitwi.patterns.calibrated.posterior import RULED_OUT, TuplePosterior, locate
from pitwi.patterns.calibrated.questions import SURE, Questions
from pitwi.patterns.calibrated.tuples import NOVELTY_PRIOR, TupleSet
from pitwi.protocols import Claim, ClaimRisk, Finding, Library, Predictor, Variables
from pitwi.settings import Settings
from pitwi.task import Legend, Task
from pitwi.world import WorldModel

LOADED_DOUBT = 0.3  # How far a loaded library is doubted until it has fitted an episode.
RETRY_EVERY = 8  # episodes between lessons in a world that seems to have no tuples
COVER_PRIOR = 1e-3  # The weight of a label that only covers a cell, such as the start's, beside any other.
FALLIBLE = 0.012  # A reader that is mistaken more often than this on plain photographs is misled by odd ones,
MASKED_EXCEPTIONS = 0.0005  # which cannot be told from exceptions. No higher rate of those is then believed.
MEMORY = ("novelty", "recent", "scores", "exceptions")  # what a checkpoint holds of a set beyond its file


class CalibratedSettings(Settings):
    twins: float = Field(0.0003, ge=0, le=1)
    """The prior, for each place of a tuple, that an unnoticed twin differs there."""
    change: float = Field(0.0005, gt=0, le=1)
    """The prior that the world has changed since the last episode."""
    spot_checks: int = Field(1, ge=0)
    """Imputed facts that are read all the same in each episode."""
    audits: float = Field(4, ge=0)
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
        covers: for each label that only covers a variable, such as the start's, those that can lie beneath it.
    """

    def __init__(
        self,
        families: Sequence[Family],
        legend: Legend,
        learning: LibrarySpec,
        covers: Mapping[int, Collection[int]] | None = None,
    ) -> None:
        self.settings = CalibratedSettings.parse(learning.settings, "predictor")
        self.legend, self.learning = legend, learning
        self.covers = {label: list(beneath) for label, beneath in (covers or {}).items() if beneath}
        self.sets = [TupleSet(family, len(legend)) for family in families]
        self.episodes = 0

    def predictor(self, task: Task) -> Predictor:
        return CalibratedPredictor(self, task)

    def observe(self, world: WorldModel, predictor: Predictor) -> None:
        assert isinstance(predictor, CalibratedPredictor)
        self.episodes += 1
        for beliefs in predictor.update(world):
            if not self.learning.learn:  # Otherwise new tuples get the first chance to explain the readings.
                beliefs.known.exceptions = beliefs.exceptions()
            beliefs.known.novelty = beliefs.novelty
            beliefs.known.reconsider(self.settings.change)

    def learn(self, world: WorldModel, predictor: Predictor, rng: np.random.Generator, success: bool) -> None:
        assert isinstance(predictor, CalibratedPredictor)
        for beliefs in predictor.update(world):
            coverage = predictor.coverage(world, beliefs)
            learn_from(beliefs, coverage, self.settings.fading, self.settings.most_patterns, world.photos)

    def dump(self, memory: bool = False) -> dict[str, Any]:
        state = dump_sets(self.sets, self.legend)
        if memory:
            sets = [[getattr(known, name).tolist() for name in MEMORY] for known in self.sets]
            state["memory"] = {"episodes": self.episodes, "sets": sets}
        return state

    def load(self, state: dict[str, Any]) -> None:
        self.sets = load_sets(state, [known.family for known in self.sets], self.legend)
        if memory := state.get("memory"):
            self.episodes = memory["episodes"]
            for known, arrays in zip(self.sets, memory["sets"], strict=True):
                for name, array in zip(MEMORY, arrays, strict=False):  # Version 1 has only the first two.
                    setattr(known, name, np.reshape(array, (-1, *getattr(known, name).shape[1:])))
            return
        for known in self.sets:
            if len(known):
                nothing_new = known.novelty[::-1]
                known.novelty = (1 - LOADED_DOUBT) * nothing_new + LOADED_DOUBT * NOVELTY_PRIOR


class CalibratedPredictor(Predictor):
    """Beliefs for each family, kept up with the world model."""

    def __init__(self, library: CalibratedLibrary, task: Task) -> None:
        self._library, self._settings = library, library.settings
        labels = len(task.legend)
        self._beneath = np.eye(labels)
        for label, beneath in library.covers.items():
            self._beneath[label] = np.isin(np.arange(labels), beneath) / len(task)
        self._covers = np.isin(np.arange(labels + 1), list(library.covers))  # The last is for `UNKNOWN`.
        self._groups = [known.family.groups(task.shape) for known in library.sets]
        self._places = [locate(groups, len(task)) for groups in self._groups]
        self._families: list[TuplePosterior] = []
        self._marginals = np.full((len(task) + 1, labels), 1 / labels)
        self._seen = 0
        # Once exceptions are known to occur, plans rest on few imputations, and those are checked enough.
        trusted = library.learning.risk and all(known.exceptions[0] > RULED_OUT for known in library.sets)
        self._spot_checks = self._settings.spot_checks if trusted else 0
        self._questions: Iterator[Ints] | None = None

    def update(self, world: WorldModel) -> list[TuplePosterior]:
        """Each family's posterior, with all evidence so far."""
        if not self._families:
            self._families = list(map(partial(self._begin, world), self._library.sets, self._groups))
        if self._seen < len(world.changes):
            changed, self._seen = np.array(world.changes[self._seen :]), len(world.changes)
            likelihoods = self._underneath(world.likelihood(changed))
            covered = self._covers[world.revealed[changed]]
            for beliefs, places in zip(self._families, self._places, strict=True):
                if (own := places[changed] != UNKNOWN).any():
                    groups, inside = np.divmod(places[changed[own]], beliefs.groups.shape[1])
                    beliefs.update(groups, inside, likelihoods[own], covered[own])
                    self._marginals[beliefs.groups] = beliefs.marginals
        return self._families

    def coverage(self, world: WorldModel, beliefs: TuplePosterior) -> Coverage:
        labels = np.where(beliefs.groups == UNKNOWN, UNKNOWN, world.revealed[beliefs.groups])
        read = (labels != UNKNOWN) & ((self._beneath > 0).sum(1) == 1)[labels]
        settled = read & ((beliefs.likelihoods.sum(-1) < 1 / SURE) | ~world.informative(beliefs.groups))
        return Coverage(read, settled, self._covers[labels])

    def probabilities(self, world: WorldModel, variables: Ints) -> Floats:
        self.update(world)
        return self._marginals[variables]

    beliefs = probabilities

    def expectations(self, world: WorldModel) -> Floats:
        """The tuples' own labels, without exceptions: a reader's mistakes would otherwise pass for those."""
        expected = np.tile(world.base_rates, (len(world.task) + 1, 1))
        for beliefs in self.update(world):
            expected[beliefs.groups] = beliefs.cavities()
        return expected[:-1]

    def impute(self, world: WorldModel) -> Ints | None:
        if not self._library.learning.risk:
            return None
        self.update(world)
        marginals = self._marginals[:-1]
        return np.where(marginals.max(1) >= 1 - self._library.learning.risk, marginals.argmax(1), UNKNOWN)

    def examine(self, world: WorldModel, claim: Claim) -> ClaimRisk:
        holds, variables, gains = 1.0, [], []
        for beliefs, places in zip(self.update(world), self._places, strict=True):
            own = places[claim.variables] != UNKNOWN
            claimed, inside = np.divmod(places[claim.variables[own]], beliefs.groups.shape[1])
            groups = np.flatnonzero(np.bincount(claimed))
            allowed = np.ones((len(groups), *beliefs.likelihoods.shape[1:]), bool)
            allowed[np.searchsorted(groups, claimed), inside] = claim.allowed[own]
            chances, gain = beliefs.examine(groups, allowed)
            holds *= chances.prod()
            real = beliefs.groups[groups] != UNKNOWN
            variables.append(beliefs.groups[groups][real])
            gains.append(gain[real])
        return ClaimRisk(max(1 - float(holds), 0.0), np.concatenate(variables), np.concatenate(gains))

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
        if not self._library.learning.learn:
            return ()
        self._questions = self._questions or self._learning_looks(world)
        return next(self._questions, ())

    def _begin(self, world: WorldModel, known: TupleSet, groups: Ints) -> TuplePosterior:
        base, free = known.label_counts + 1, None
        if world.appearance is not None:
            base, free = world.base_rates, self._underneath(np.exp(world.appearance[groups]))
            free[groups == UNKNOWN] = 1
        limit = MASKED_EXCEPTIONS if world.errors.misled > FALLIBLE else 1.0
        base = base * self._beneath.diagonal()
        beliefs = TuplePosterior(known, groups, base / base.sum(), self._settings.twins, free, max_exceptions=limit)
        self._marginals[groups] = beliefs.marginals
        return beliefs

    def _underneath(self, likelihoods: Floats) -> Floats:
        """From the likelihoods of what a variable shows to those of what its tuple has there."""
        beneath = likelihoods @ self._beneath
        return beneath / beneath.max(-1, keepdims=True)

    def _spot_check(self, world: WorldModel, rests_on: Ints) -> Variables:
        """The least sure imputation that the plan rests on. The families take turns."""
        places = self._places[(self._library.episodes + self._spot_checks) % len(self._places)]
        imputed = rests_on[(places[rests_on] != UNKNOWN) & (world.revealed[rests_on] == UNKNOWN)]
        return imputed[np.argsort(self._marginals[imputed].max(1), kind="stable")[:1]]

    def _learning_looks(self, world: WorldModel) -> Iterator[Ints]:
        """Rounds of looks that only serve learning, each chosen in the light of those before."""
        settings, prior = self._settings, self._beneath.diagonal() + COVER_PRIOR
        for beliefs in self._families:
            questions = Questions(beliefs, world, partial(self.coverage, world, beliefs))
            if self._library.learning.risk and settings.audits:
                yield from questions.audits(settings.audits)
            retry = self._library.episodes % RETRY_EVERY == 0
            yield from questions.lessons(settings.lessons, settings.audits, retry, prior)
