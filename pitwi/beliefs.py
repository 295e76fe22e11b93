"""What a planner may ask of a picture that is only partly read, and the search for objects in it."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from pitwi.arrays import UNKNOWN, Bools, Floats, Ints, without_repeats
from pitwi.protocols import Predictor, Strategy, Variables
from pitwi.world import WorldModel

CELLS_PER_LOOK = 1024  # On larger maps each round of planning is followed by several looks, so time stays linear.
OBJECT_SHARE = 0.1  # of the accepted risk, for each object that is searched for: the rest is left for the plan
FAINT = 0.05  # Below this share of an even chance, a predictor only says that it does not expect the object at all.
ABSENT = 0.01  # the prior that a picture lacks an object that the rules ask for, against its being misread
MAX_LOG_ODDS = 200.0  # keeps sums of odds finite


class NeedLooks(Exception):
    """Nothing can be proposed before some variables are revealed. The verifier has them read, and asks again.

    Args:
        variables: the looks to take.
        candidates: all that would serve as well, for a plugged-in controller to choose from.
    """

    def __init__(self, variables: Variables, candidates: Variables | None = None) -> None:
        self.variables = variables
        self.candidates = variables if candidates is None else candidates


class Unreadable(Exception):
    """The picture does not show what a conclusion needs. The message says what is amiss."""


class Beliefs:
    """The world model and the predictor in one round of the loop. Its methods raise `NeedLooks` until they can answer.

    Attributes:
        risks: for each object that was located, its variable and the chance that it is elsewhere.
    """

    def __init__(self, world: WorldModel, predictor: Predictor, strategy: Strategy, may_look: bool = True) -> None:
        self.world, self.predictor, self.strategy, self.task = world, predictor, strategy, world.task
        self.risks: dict[int, float] = {}
        self._may_look = may_look

    @property
    def room(self) -> int:
        """The looks of one round."""
        batch = self.strategy.batch
        return batch * -(-len(self.task) // (CELLS_PER_LOOK * batch)) if self.strategy.informed else 1

    def probabilities(self, variables: Ints) -> Floats:
        """(variables, labels): label probabilities from the patterns and the readings together."""
        return self.predictor.beliefs(self.world, variables)

    def distinct(self, variables: Ints) -> Ints:
        """The first variable of each group of look-alikes, in the order given."""
        if not self.world.has_lookalikes:
            return variables
        return variables[np.sort(np.unique(self.world.groups[variables], return_index=True)[1])]

    def informative(self, variables: Ints) -> Bools:
        """(variables,): whether another look at each could help."""
        return (self.world.informative(variables) | (self.world.revealed[variables] == UNKNOWN)) & self._may_look

    def read(self, variables: Variables, lazily: bool = False) -> Ints:
        """(variables,): their revealed labels. With `lazily`, the planner is asked again after each round of looks."""
        variables = np.asarray(variables, int)
        labels = self.world.revealed[variables]
        if self._may_look and len(unread := self.distinct(variables[labels == UNKNOWN])):
            raise NeedLooks(unread[: self.room] if lazily else unread, unread)
        return labels

    def confirm(self, variables: Variables, min_looks: int = 2, prior: Floats | float = 1.0) -> None:
        """Look again at surprising readings, such as those that contradict the rules, until they stand or fall."""
        if not self.strategy.informed or not len(variables):
            return
        variables = self.distinct(np.asarray(variables, int))
        shaky = self.world.group_looks(variables) < min_looks
        shaky |= self.world.doubt(variables, prior) > self.strategy.budget
        if len(again := variables[shaky & self.informative(variables)]):
            raise NeedLooks(again)

    def locate(self, labels: Collection[int], near: tuple[int, int] | None = None) -> list[int]:
        """The variables seen to show any of these labels, after a search for the first. Empty if there is none.

        The search follows the predictor and reads odd ones out first. Ties go outward from `near`, or else to the
        corners and then row by row.
        """
        wanted = np.zeros(len(self.task.legend) + 1, bool)
        wanted[list(labels)] = True
        sightings = np.flatnonzero(wanted[self.world.revealed])
        if len(sightings) and not self.strategy.informed:
            self.risks[int(sightings[0])] = 0.0
            return sightings.tolist()
        wanted, limit = wanted[:-1], self.strategy.budget * OBJECT_SHARE
        odds = self._odds(sightings, wanted)
        doubts = len(self.task) / (len(self.task) + odds)  # One cell in the map is taken to show it.
        if len(sightings) == 1 and doubts[0] > limit:  # It is the surer for each other cell that is ruled out.
            doubts = 1 - odds / self._odds(np.arange(len(self.task)), wanted).sum()
        if len(again := self.distinct(sightings[(doubts > limit) & self.informative(sightings)])):
            raise NeedLooks(again)
        if not (sure := doubts <= limit).any():
            self._search(wanted, near, limit * (odds.max() if len(odds) else ABSENT * len(self.task)))
            if not len(sightings):
                return []
            sure = np.arange(len(odds)) == odds.argmax()
            doubts = 1 - odds / self._odds(np.arange(len(self.task)), wanted).sum()
        found = sightings[sure].tolist()
        self.risks[found[0]] = float(doubts[sure].max())
        return found

    def locate_one(
        self, labels: Collection[int], what: str, flag: str = "", near: tuple[int, int] | None = None
    ) -> int:
        """The one variable that shows `what`. None or several are `Unreadable`, unless a `flag` says which."""
        seen, advice = self.locate(labels, near), flag and f": give it with {flag}"
        if len(seen) > 1:
            self.confirm(seen)
            raise Unreadable(f"{' and '.join(map(self.task.name, seen[:2]))} both show the {what}{advice}")
        if not seen:
            raise Unreadable(f"no cell shows the {what}{advice}")
        return seen[0]

    def _odds(self, variables: Ints, wanted: Bools) -> Floats:
        """(variables,): how much likelier their evidence is under a wanted label than under any other."""
        evidence, appearance = self.world.evidence[variables], self.world.appearance
        if appearance is not None:
            evidence = evidence + appearance[variables]
        return np.exp(np.minimum(evidence[:, wanted].max(1) - evidence[:, ~wanted].max(1), MAX_LOG_ODDS))

    def _search(self, wanted: Bools, near: tuple[int, int] | None, enough: float) -> None:
        """Look where the object may yet be, until the odds of all such places add up to at most `enough`."""
        if not self._may_look:
            return
        world = self.world
        order = _scan_order(self.task.shape, near)
        unread = order[world.revealed[order] == UNKNOWN]
        if len(fresh := unread[world.group_looks(unread) == 0]):
            if self.strategy.informed:
                chances = np.maximum(self.predictor.probabilities(world, fresh) @ wanted, FAINT / len(self.task))
                if world.appearance is not None:
                    chances *= self._odds(fresh, wanted)
                fresh = fresh[np.argsort(-chances / world.group_sizes[world.groups[fresh]], kind="stable")]
            raise NeedLooks(self.distinct(fresh)[: self.room], fresh)
        if len(unread):  # It may be what could not be read. Asked for that again, the loop names it.
            raise NeedLooks(unread[:1])
        others = order[~wanted[world.revealed[order]] & self.informative(order)]
        if self.strategy.informed and (odds := self._odds(others, wanted)).sum() > enough:
            raise NeedLooks(self.distinct(others[np.argsort(-odds, kind="stable")])[: self.room], others)


@lru_cache(maxsize=4)
def _scan_order(shape: tuple[int, int], near: tuple[int, int] | None) -> Ints:
    """Outward from `near`. Or else the corners, the corners inside a border wall, and then row by row."""
    if near:
        rows, columns = np.indices(shape)
        return np.argsort(np.hypot(rows - near[0], columns - near[1]), axis=None, kind="stable")
    index = np.arange(shape[0] * shape[1]).reshape(shape)
    corners = [grid[[0, -1, 0, -1], [0, -1, -1, 0]] for grid in (index, index[1:-1, 1:-1]) if grid.size]
    return without_repeats(np.concatenate([*corners, index.ravel()]))
