"""The posterior over one scene's legal states, and the questions that tell most about it."""

from collections.abc import Sequence

import numpy as np

from pitwi.arrays import UNKNOWN, Floats, Ints, binary_entropy
from pitwi.patterns.constraints.error_rates import ErrorRates
from pitwi.patterns.constraints.sampler import MIN_WIDTH, Particles, Sampler
from pitwi.patterns.constraints.space import FactSpace
from pitwi.protocols import Claim, ClaimRisk, Predictor
from pitwi.verifier import MIN_RELIEF
from pitwi.world import WorldModel

WIDTH = 1500  # states in the beam: enough for all that are one or two wrong answers from the likeliest
MAX_CELLS = 300_000  # Larger problems get a narrower beam, of about this many states times facts.
ROUGH = 0.05  # Until one state is this likely, the narrowest beam will do to choose questions by.
STALE = 1 / 3  # The states are sampled anew when answers have left less than this share of their weight.
MIN_GUIDE = 0.02  # The search takes no answer for surer than this, since errors come in clusters.
MAX_GUESSED = 2  # Among very many answers, that caution must not make it expect more errors than this.
MIN_GAIN = 2e-5  # nats that a question must tell: far below what is needed to lower any accepted risk
MIN_CHANCE = 1e-9  # keeps a label that no sample has from counting as impossible
SURE = 0.995  # the chance from which a fact counts as imputed


class StatePosterior(Predictor):
    """Every legal state is equally likely before the first answer. Labels are 0 for no and 1 for yes.

    Attributes:
        predicates: those that are asked.
    """

    def __init__(self, space: FactSpace, variables: int, sampler: Sampler, rates: ErrorRates, imputes: bool) -> None:
        self._space, self._sampler, self._variables, self._imputes = space, sampler, variables, imputes
        names, self._predicate = np.unique([fact[0] for fact in space.facts[:variables]], return_inverse=True)
        self.predicates: Sequence[str] = names.tolist()
        self._errors = rates.for_picture(self.predicates, int(np.bincount(self._predicate).max()))
        self._width = int(np.clip(MAX_CELLS // len(space.facts), MIN_WIDTH, WIDTH))
        self._answers: Ints = np.full(variables, UNKNOWN)
        self._readings = 0
        self._take(sampler.prior)

    def probabilities(self, world: WorldModel, variables: Ints) -> Floats:
        self._update(world)
        true = self._chances[variables].clip(MIN_CHANCE, 1 - MIN_CHANCE)
        return np.stack([1 - true, true], axis=-1)

    def beliefs(self, world: WorldModel, variables: Ints) -> Floats:
        return self.probabilities(world, variables)

    def impute(self, world: WorldModel) -> Ints | None:
        if not self._imputes:
            return None
        chances = self.probabilities(world, np.arange(self._variables))
        return np.where((chances.max(1) >= SURE) & self._space.relevant[: len(chances)], chances.argmax(1), UNKNOWN)

    def likeliest(self, world: WorldModel) -> Ints:
        """Of the states that explain the answers best, the one that agrees most with the others."""
        self._update(world)
        best = self._states[self._fits >= self._fits.max() - 1e-9]
        # Among many free facts, each sample has a few that go against their answers.
        free = self._sampler.free[: self._variables] & (self._answers != UNKNOWN)
        return np.where(free, self._answers, best[(best @ (2 * self._chances - 1)).argmax()].astype(int))

    def examine(self, world: WorldModel, claim: Claim) -> ClaimRisk:
        """A question's gain is the mutual information between its answer and the claimed facts."""
        self._update(world)
        weights, claimed = self._weights, self._particles.states[:, claim.variables]
        holds = (claimed & claim.allowed[:, 1] | ~claimed & claim.allowed[:, 0]).all(1)
        unasked = np.flatnonzero((self._answers == UNKNOWN) & self._space.relevant[: self._variables])
        rates = self._rates[self._predicate[unasked]]
        gain = _information(self._chances[unasked], rates)
        if len(beside := np.flatnonzero(~np.isin(unasked, claim.variables))):
            # What a question outside the claim tells among states that agree on the claim is of no use.
            keys = claimed @ np.random.default_rng(0).integers(2**63, size=claimed.shape[1], dtype=np.uint64)
            order = np.argsort(keys, kind="stable")
            starts = np.unique(keys[order], return_index=True)[1]
            masses = np.add.reduceat(weights[order], starts)
            true = np.add.reduceat(weights[order, None] * self._states[order][:, unasked[beside]], starts)
            gain[beside] -= masses @ _information(true / np.maximum(masses, 1e-300)[:, None], rates[beside])
        open_facts = self._particles.states[:, unasked]
        lasting = weights[~holds & (open_facts == open_facts[self._fits.argmax()]).all(1)].sum()
        least = max(MIN_GAIN, MIN_RELIEF * lasting)
        return ClaimRisk(float(weights[~holds].sum()), unasked, np.where(gain > least, gain, 0))

    def error_counts(self, world: WorldModel) -> Floats:
        """(predicates, 2, 2): for false and for true facts, the expected wrong answers and all answers."""
        self._update(world)
        return self._counts.reshape(-1, 2, 2)

    def _update(self, world: WorldModel) -> None:
        if len(world.readings) == self._readings:
            return
        self._readings = len(world.readings)
        for reading in world.readings:
            if self._answers[reading.variable] == UNKNOWN:
                self._answers[reading.variable] = reading.label
        if self._weigh() > self._reserve + np.log(STALE) or self._particles.complete:
            return
        if self._weights.max() < ROUGH:
            self._resample(MIN_WIDTH)
        if self._weights.max() >= ROUGH:
            self._resample(self._width)

    def _resample(self, width: int) -> None:
        particles = self._sampler.sample(self._guide(), width, np.random.default_rng(self._readings))
        if len(particles.states):  # A narrow beam can run into dead ends.
            self._take(particles)

    def _take(self, particles: Particles) -> None:
        self._particles, self._states = particles, particles.states[:, : self._variables].astype(float)
        self._reserve = self._weigh()

    def _guide(self) -> Floats:
        """(facts, 2): the answers' likelihoods, but an answer that is already in doubt costs little to overrule."""
        guide, asked = np.ones((len(self._space.facts), 2)), np.flatnonzero(self._answers != UNKNOWN)
        said, rates, rows = self._answers[asked], self._rates[self._predicate[asked]], np.arange(len(asked))
        wrong = np.abs(said - self._chances[asked])
        odds = np.maximum(rates[rows, 1 - said] / (1 - rates[rows, said]), wrong / np.maximum(1 - wrong, MIN_CHANCE))
        guide[asked, 1 - said] = odds.clip(min(MIN_GUIDE, MAX_GUESSED / max(len(asked), 1)), 1)
        return guide

    def _weigh(self) -> float:
        """Weigh the states by the answers. Returns the logarithm of the weight of all but the heaviest."""
        kinds = self._predicate == np.arange(len(self.predicates))[:, None]
        said = np.stack([kinds & (self._answers == 1), kinds & (self._answers == 0)])
        (yeses, noes), (hits, misses) = said.sum(2), (said.astype(float) @ self._states.T).astype(int)
        self._fits = self._errors.log_likelihood(yeses, noes, hits, misses)
        weights = np.exp(self._fits - self._fits.max()) * self._particles.weights
        self._weights = weights / weights.sum()
        self._chances = (self._weights @ self._states).clip(0, 1)
        hit, miss = hits @ self._weights, misses @ self._weights
        self._counts = np.stack([yeses - hit, yeses + noes - hit - miss, miss, hit + miss], -1).reshape(-1, 2).clip(0)
        self._rates = self._errors.rates(*self._counts.T).reshape(-1, 2)
        return float(np.log(max(weights.sum() - weights.max(), 1e-300)) + self._fits.max())


def _information(true: Floats, rates: Floats) -> Floats:
    """The mutual information between facts with these chances (..., facts) and answers with these rates (facts, 2)."""
    true, (affirms, denies) = true.clip(0, 1), rates.T
    yes = true * (1 - denies) + (1 - true) * affirms
    return binary_entropy(yes) - true * binary_entropy(denies) - (1 - true) * binary_entropy(affirms)
