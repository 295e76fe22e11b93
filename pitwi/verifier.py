"""The one verifier: it weighs the claim that a plan rests on, and chooses looks until that is within the risk."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from pitwi.arrays import UNKNOWN, Floats, Ints
from pitwi.beliefs import Beliefs, NeedLooks, Unreadable
from pitwi.protocols import Claim, ClaimRisk, Finding, Parts, Predictor, Strategy, Variables, Verdict
from pitwi.world import WorldModel

DETOUR = 0.2  # nats: how much more a look must tell than one that is needed anyway, to be worth its own reveal
MIN_GAIN_SHARE = 0.1  # A batch is not filled with looks that tell less than this share of what its best one tells.
LONG_SHOT = 0.9  # Where a round has room for several looks, the proof gets its share once the risk is below this.
MAX_KINDS = 24  # A picture with at most this many groups of look-alikes is read whole, which misses no second object.
MIN_REPEATS = 4  # That is, if its groups have this many members on average.
MIN_RELIEF = 0.02  # nats that a look must tell, for each unit of risk that no second look can remove
NO_PLAN_ODDS = 25  # Most problems that are posed have a plan, so "no plan" is looked into this much more closely.
CHALLENGES = 3  # looks at an overruled crop, which give a reader the chance to contradict itself
UNEXPLAINED = 0.5  # A reader must choose a label even for a thing that the legend lacks, so its word is no evidence.
MAX_DOUBTFUL = 20  # variables that an uncertain result names


def any_of(chances: Floats) -> float:
    """The chance of at least one of these independent events."""
    return float(-np.expm1(np.log1p(-np.minimum(chances, 1 - 1e-16)).sum()))


@dataclass(frozen=True)
class Proposal:
    """A plan for the likeliest world, or the conclusion that there is none, with the claim that it rests on."""

    plan: list[str] | Callable[[], list[str]] | None
    """The actions, or a function that makes them, where that is costly. `None` if there is no plan."""
    claim: Claim
    reason: str = ""
    """Why there is no plan."""
    proof: Callable[[], Claim] | None = None
    """The claim that rules out every shorter plan. It is asked for once `claim` holds."""
    rank: Callable[[ClaimRisk, Floats], Floats] | None = None
    """A better order of looks: from the claim's risk and each variable's information gain, to each one's score."""
    imputable: bool = True
    """If false, the whole claim is revealed whatever the accepted risk."""
    prior: Floats | float = 1.0
    """(labels,): how common each label is, for weighing readings without the library."""
    failure_bound: Callable[[Floats], float] = any_of
    """The claim's risk from each variable's chance of a misread. Rules that expose single misreads make it smaller."""
    ends: tuple[int | None, int | None] = (None, None)
    """The variables of the start and the goal."""
    notes: tuple[str, ...] = ()
    """What the user should know of this answer."""
    timed_out: bool = False
    """There is no plan only because the planner gave up."""
    problem: str = ""
    """In a PDDL domain, the problem that the picture is taken to show."""

    def steps(self) -> list[str] | None:
        return self.plan() if callable(self.plan) else self.plan


class ClaimPlanner(Protocol):
    """A planner that leaves risk, second looks and batches to the verifier."""

    optimal: bool
    """Its plans are shortest, so `pitwi check` can tell a wasteful step."""

    def propose(self, beliefs: Beliefs, state: Any = None) -> Proposal:
        """Plan from a state of the domain's rules, or from the start. May raise `NeedLooks` or `Unreadable`."""


class _Assessment(NamedTuple):
    risk: float
    owed: Floats
    """(claimed variables,): above 0 where a look is needed whatever the library says, and higher where it is urgent."""
    wrong: Floats
    """(claimed variables,): the chance that each breaks the claim."""


class Verifier:
    """The checker, controller and planner of the loop, for any `ClaimPlanner`.

    With an informed strategy it weighs readings as evidence. At a risk above 0 the predictor's joint estimate decides.
    At risk 0 every claimed variable is revealed. Where second looks can mend every misread, only the readings then
    count. Where they cannot, patterns and appearance count too, but an answer that overrules a reading stays uncertain
    until the reader has been caught in an error. So a correct reader never gives a wrong answer that is called settled.

    Otherwise it does as the paper does: it reveals the first claimed variable that is neither revealed nor imputed,
    and trusts each reading.
    """

    def __init__(self, planner: ClaimPlanner, strategy: Strategy) -> None:
        self.planner, self._strategy = planner, strategy
        self._next: Variables = ()
        self._ties: Floats | None = None
        self._proposal: Proposal | None = None

    @property
    def parts(self) -> Parts:
        return Parts(self, self, self)

    def check(self, world: WorldModel, predictor: Predictor) -> Finding:
        beliefs = Beliefs(world, predictor, self._strategy)
        try:
            if not self._strategy.informed:
                return self._trust(world, self.planner.propose(beliefs))
            if self._ties is None:
                self._ties = self._strategy.tie_breaks(len(world.task))
                _read_few_kinds(beliefs)
            if world.errors.mistakes is not None:
                _overrule_mistakes(beliefs)
            return self._verify(beliefs, self.planner.propose(beliefs))
        except NeedLooks as need:
            self._next = need.variables
            return Finding(Verdict.LOOK_MORE, candidates=need.candidates)
        except Unreadable as error:
            return Finding(Verdict.UNREADABLE, str(error))

    def choose(self, world: WorldModel, predictor: Predictor) -> Variables:
        return self._next

    def plan(self, world: WorldModel) -> list[str] | None:
        assert self._proposal is not None
        return self._proposal.steps()

    def _trust(self, world: WorldModel, proposal: Proposal) -> Finding:
        claimed = proposal.claim.variables
        if len(unknown := claimed[world.labels[claimed] == UNKNOWN]):
            raise NeedLooks(unknown[:1], unknown)
        return self._conclude(proposal, claimed, None)

    def _verify(self, beliefs: Beliefs, proposal: Proposal) -> Finding:
        world, claim, proof = beliefs.world, proposal.claim, proposal.proof
        budget = max(self._strategy.budget - sum(beliefs.risks.values()), self._strategy.budget / 2)
        budget /= NO_PLAN_ODDS if proposal.plan is None else 1
        joint = bool(self._strategy.risk) and proposal.imputable
        while True:
            examined = beliefs.predictor.examine(world, claim) if joint else None
            found = _weigh_jointly(beliefs, claim, examined) if examined else _weigh(beliefs, claim, proposal, budget)
            looks: Variables = ()
            if found.risk > budget or found.owed.any():
                unread = (world.revealed[claim.variables] == UNKNOWN).any()
                if not examined and not unread and (found.owed.any() or world.errors.mistakes is None):
                    # Second looks are all needed, whatever each shows.
                    looks = beliefs.distinct(claim.variables[found.owed > 0])
                else:
                    examined = examined or beliefs.predictor.examine(world, claim)
                    if not (proof and beliefs.room > 1 and examined.risk < LONG_SHOT):
                        looks = self._best_looks(beliefs, proposal, claim, found, examined, joint)
            if len(looks):
                raise NeedLooks(looks[: beliefs.room] if examined else looks, looks)
            if not proof:
                break
            claim, proof = claim & proof(), None

        risk = min(found.risk + sum(beliefs.risks.values()), 1.0)
        notable = found.wrong * MAX_DOUBTFUL > budget
        doubts = dict(zip(claim.variables[notable].tolist(), found.wrong[notable].tolist(), strict=True))
        doubts |= beliefs.risks
        # Neither of these doubts is one that the library's own estimate can rule out.
        overruled = [] if joint else _overruled(beliefs, claim)
        unexplained = _unexplained(beliefs, claim)
        for variables, least in ((overruled, min(2 * self._strategy.budget, 1.0)), (unexplained, UNEXPLAINED)):
            risk = max(risk, least) if variables else risk
            doubts |= {variable: max(doubts.get(variable, 0), risk) for variable in variables}
        if unexplained:
            note = f"{world.task.name(unexplained[0])} is unlike the examples: add it to those of its label"
            proposal = replace(proposal, notes=(*proposal.notes, note))
        if risk <= self._strategy.budget:
            return self._conclude(proposal, claim.variables, risk)
        worst = sorted(doubts, key=doubts.__getitem__, reverse=True)[:MAX_DOUBTFUL]
        return self._conclude(proposal, claim.variables, risk, [v for v in worst if doubts[v] * MAX_DOUBTFUL > budget])

    def _best_looks(
        self, beliefs: Beliefs, proposal: Proposal, claim: Claim, found: _Assessment, examined: ClaimRisk, joint: bool
    ) -> Ints:
        """The looks that tell most about the claim, best first. Empty if none would help."""
        assert self._ties is not None
        scores = np.zeros(len(beliefs.task))
        scores[examined.variables] = examined.information_gain
        scores = (proposal.rank(examined, scores) if proposal.rank else scores) * self._ties
        scores[claim.variables] += found.owed if joint else np.where(found.owed > 0, DETOUR * (1 + found.owed), 0)
        lasting = min(found.wrong[~beliefs.informative(claim.variables)].sum(), 1.0)
        useful = np.flatnonzero(scores > (MIN_RELIEF * lasting if lasting > self._strategy.budget else 0))
        useful = useful[beliefs.informative(useful)]
        least = DETOUR if found.owed.any() and not joint else scores[useful].max(initial=0) * MIN_GAIN_SHARE
        useful = useful[scores[useful] >= least]
        return beliefs.distinct(useful[np.argsort(-scores[useful], kind="stable")])

    def _conclude(
        self, proposal: Proposal, claimed: Ints, risk: float | None, doubtful: list[int] | None = None
    ) -> Finding:
        self._proposal = proposal
        verdict = Verdict.NO_PLAN if proposal.plan is None else Verdict.SUFFICIENT
        return Finding(
            Verdict.TIMEOUT if proposal.timed_out else verdict if doubtful is None else Verdict.UNCERTAIN,
            proposal.reason if proposal.plan is None else "",
            risk,
            claimed,
            doubtful=doubtful or (),
            ends=proposal.ends,
            notes=proposal.notes,
            problem=proposal.problem,
        )


def _read_few_kinds(beliefs: Beliefs) -> None:
    sizes, world = beliefs.world.group_sizes, beliefs.world
    if len(sizes) <= min(MAX_KINDS, len(beliefs.task) / MIN_REPEATS):
        unread = beliefs.distinct(np.flatnonzero(world.revealed == UNKNOWN))
        if len(unread):
            raise NeedLooks(unread[np.argsort(sizes[world.groups[unread]], kind="stable")])


def _overrule_mistakes(beliefs: Beliefs) -> None:
    """Have planners take each revealed variable for its likeliest label, since a second look may repeat a mistake."""
    world = beliefs.world
    variables = np.flatnonzero(world.read != UNKNOWN)
    chances, read = beliefs.probabilities(variables), world.read[variables]
    modelled = chances[np.arange(len(read)), read] > 0  # Tiles have no opinion on a label that only covers a cell.
    world.reinterpret(variables, np.where(modelled, chances.argmax(1), read))


def _overruled(beliefs: Beliefs, claim: Claim) -> list[int]:
    """Where a conclusion goes against a reader that was never caught in an error, and so may be right."""
    world = beliefs.world
    if world.errors.caught:
        return []
    moved = [variable for variable in beliefs.risks if world.revealed[variable] != world.read[variable]]
    overruled = np.union1d(claim.variables[claim.denies(world.read)], moved).astype(int)
    if world.errors.varies and len(again := beliefs.distinct(overruled[world.group_looks(overruled) < CHALLENGES])):
        raise NeedLooks(again)
    return overruled.tolist()


def _unexplained(beliefs: Beliefs, claim: Claim) -> list[int]:
    """The claimed variables that were given a label whose examples they are unlike. None of them is imputed."""
    task = beliefs.task
    odd = (
        sorted(task.unexplained.intersection(claim.variables.tolist()).difference(task.given))
        if task.unexplained
        else []
    )
    return [
        variable for variable, label in zip(odd, beliefs.read(odd), strict=True) if task.legend.labels[label].examples
    ]


def _weigh(beliefs: Beliefs, claim: Claim, proposal: Proposal, budget: float) -> _Assessment:
    """Judge a claim that must be read whole. Look-alikes are misread together, so their risk counts once."""
    world, variables = beliefs.world, claim.variables
    chances, wrong = world.posterior(variables, proposal.prior), claim.denies(world.revealed) * 1.0
    if world.errors.mistakes is not None:
        pooled = beliefs.probabilities(variables)
        modelled = pooled[np.arange(len(variables)), world.revealed[variables]] > 0
        chances[modelled], wrong[modelled] = pooled[modelled], 0
    wrong = np.maximum((chances * ~claim.allowed).sum(1), np.maximum(wrong, world.revealed[variables] == UNKNOWN))
    order = np.argsort(-wrong, kind="stable")
    order = order[np.isin(variables[order], beliefs.distinct(variables[order]))][::-1]
    risk = float(proposal.failure_bound(wrong[order]))
    owed = np.zeros(len(wrong))
    if risk > budget:  # The surest variables are left alone, as far as they fit the budget together.
        over = (np.cumsum(wrong[order]) > budget) & beliefs.informative(variables[order])
        owed[order[over]] = wrong[order[over]]
    return _Assessment(risk, np.maximum(owed, _unconfirmed(beliefs, variables)), wrong)


def _weigh_jointly(beliefs: Beliefs, claim: Claim, examined: ClaimRisk) -> _Assessment:
    """Judge a claim by the predictor. A reading that it would overrule, or a crop that fitted no label, is repeated."""
    world, variables = beliefs.world, claim.variables
    unreadable = (world.revealed[variables] == UNKNOWN) & (world.group_looks(variables) > 0)
    owed = (claim.denies(world.revealed) | unreadable) & beliefs.informative(variables)
    wrong = (beliefs.probabilities(variables) * ~claim.allowed).sum(1)
    return _Assessment(examined.risk, np.maximum(owed, _unconfirmed(beliefs, variables)), wrong)


def _unconfirmed(beliefs: Beliefs, variables: Ints) -> Floats:
    """(variables,): 1 where a single reading stands for several look-alikes, and else 0."""
    world = beliefs.world
    if not world.has_lookalikes:
        return np.zeros(len(variables))
    shared = world.group_sizes[world.groups[variables]] > 1
    return (shared & (world.group_looks(variables) == 1) & beliefs.informative(variables)).astype(float)
