"""Our predictor for tiles and cubies: a calibrated posterior over learned tuples, with weight on "never seen"."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.domain import Learning
from pitwi.patterns.beliefs import Beliefs, locate
from pitwi.patterns.tuple_file import dump_sets, load_sets
from pitwi.patterns.tuple_learning import SURE, learn_from, strangers
from pitwi.patterns.tuples import Family, TupleSet
from pitwi.protocols import Claim, Doubt, Finding, Library, Predictor, Variables
from pitwi.settings import Settings
from pitwi.task import Legend, Task
from pitwi.world import WorldModel

LOADED_DOUBT = 0.3  # How far a loaded library is doubted until it has fitted an episode.
UNPROVEN = 16  # With this many tuples that never came again, lessons become rare.
RETRY_EVERY = 8


class CalibratedSettings(Settings):
    twins: float = Field(0.02, ge=0, le=1)
    """The prior, for each place of a tuple, that an unnoticed twin differs there."""
    change: float = Field(0.001, gt=0, le=1)
    """The prior that the world has changed since the last episode."""
    spot_checks: int = Field(1, ge=0)
    """Imputed facts that are read all the same in each episode."""
    lessons: int = Field(3, ge=0)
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
        learning: Learning,
        ground: Mapping[int, Collection[int]] | None = None,
        **defaults: Any,
    ) -> None:
        self.settings = CalibratedSettings.parse({**defaults, **learning.settings}, "predictor")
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
            learn_from(beliefs, self.settings.fading, self.settings.most_patterns)

    def dump(self, memory: bool = False) -> dict[str, Any]:
        state = dump_sets(self.sets, self.legend)
        if memory:
            state["memory"] = {"episodes": self.episodes, "novelty": [known.novelty.tolist() for known in self.sets]}
        return state

    def load(self, state: dict[str, Any]) -> None:
        self.sets = load_sets(state, [known.family for known in self.sets], self.legend)
        if memory := state.get("memory"):
            self.episodes = memory["episodes"]
            for known, novelty in zip(self.sets, memory["novelty"], strict=True):
                known.novelty = np.array(novelty)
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
            self._families.append(Beliefs(known, groups, base / base.sum(), self._settings.twins))
        self._places = [locate(beliefs.groups, len(task)) for beliefs in self._families]
        self._marginals = np.full((len(task) + 1, labels), 1 / labels)
        for beliefs in self._families:
            self._marginals[beliefs.groups] = beliefs.marginals
        self._seen = 0
        self._spot_checks = self._settings.spot_checks if library.learning.risk else 0
        self._lessons: list[tuple[Beliefs, int]] | None = None

    def update(self, world: WorldModel) -> list[Beliefs]:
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

    def examine(self, world: WorldModel, claim: Claim) -> Doubt:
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
        return Doubt(max(1 - float(holds), 0.0), np.concatenate(variables), np.concatenate(worths))

    def questions(self, world: WorldModel, finding: Finding) -> Variables:
        self.update(world)
        while self._spot_checks:
            self._spot_checks -= 1
            if len(check := self._spot_check(world, np.asarray(finding.rests_on, int))):
                return check
        if self._lessons is None:
            self._lessons = self._choose_lessons(world)
        cells = [beliefs.groups[group] for beliefs, group in self._lessons]
        wanted = np.concatenate(cells) if cells else np.zeros(0, int)
        # What is learned outlasts the episode, so it is read until a misread is unlikely.
        return wanted[world.doubt(wanted, self._beneath.diagonal() + 1e-3) > 1 - SURE]

    def _spot_check(self, world: WorldModel, rests_on: Ints) -> Variables:
        """The least sure imputation in the groups that the plan touches. The families take turns."""
        turn = (self._library.episodes + self._spot_checks) % len(self._families)
        beliefs, places = self._families[turn], self._places[turn][rests_on]
        near = beliefs.groups[np.unique(places[places != UNKNOWN] // beliefs.groups.shape[1])].ravel()
        near = near[(near != UNKNOWN) & (world.looks[near] == 0) & (world.revealed[near] == UNKNOWN)]
        sure = self._marginals[near].max(1)
        near, sure = near[sure > 0.99], sure[sure > 0.99]
        return near[np.argsort(sure, kind="stable")[:1]]

    def _choose_lessons(self, world: WorldModel) -> list[tuple[Beliefs, int]]:
        lessons = []
        for beliefs in self._families if self._library.learning.learn else []:
            count = self._settings.lessons
            if (beliefs.known.sightings < 2).sum() >= UNPROVEN:  # This world seems to have no such patterns.
                count = min(count, self._library.episodes % RETRY_EVERY == 0)
            lessons += [(beliefs, int(group)) for group in strangers(beliefs, world, self._library.ground)[:count]]
        return lessons
