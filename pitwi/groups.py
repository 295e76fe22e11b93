"""The groups of look-alike variables in one picture, and which member stands for a group at each look."""

import numpy as np

from pitwi.arrays import Bools, Floats, Ints


class Groups:
    """A partition of the variables that can be refined while they are read.

    Args:
        numbers: (variables,) each variable's group, from 0.
        deviation: (variables,) how far each is from what is typical of its group.
        apart: (variables,) those that share no readings, since their labels are settled. Its owner keeps it current.

    Attributes:
        sizes: (groups,) the members of each.
        looks: (groups,) reveals of any member.
    """

    def __init__(self, numbers: Ints, deviation: Floats, apart: Bools) -> None:
        self.numbers, self._deviation, self._apart = numbers, deviation, apart
        self._index()
        self.looks: Ints = np.zeros(len(self.sizes), int)
        self._first: dict[int, int] = {}  # each group's member that was shown first

    def members(self, variable: int) -> Ints:
        """The variables that share this one's readings."""
        group = self.numbers[variable]
        members = self._by_group[self._starts[group] : self._starts[group + 1]]
        return members[~self._apart[members]]

    def note_look(self, variable: int) -> int:
        """Count a reveal, and return its group."""
        group = self.numbers.item(variable)
        self.looks[group] += 1
        self._first.setdefault(group, variable)
        return group

    def representative(self, variable: int) -> int:
        """The look-alike to show in a variable's place: first the most typical, and then the one least like that."""
        group = self.numbers.item(variable)
        if self.sizes[group] == 1 or self.looks[group] > 1 or self._apart[variable]:
            return variable
        members = self.members(variable)
        deviation = self._deviation[members]
        if not np.ptp(deviation):
            return variable
        if group not in self._first:
            return members.item(deviation.argmin())
        return members.item(np.abs(deviation - self._deviation[self._first[group]]).argmax())

    def divide(self, variable: int) -> Ints:
        """Give a new group to the members that are nearer to this one than to the one shown first. Returns those."""
        members, first = self.members(variable), self._first[self.numbers.item(variable)]
        deviation = self._deviation[members]
        leaving = members[np.abs(deviation - self._deviation[variable]) < np.abs(deviation - self._deviation[first])]
        if len(leaving):
            self.numbers[leaving], self.looks = len(self.looks), np.append(self.looks, 0)
            self._index()
        return leaving

    def _index(self) -> None:
        self._by_group = np.argsort(self.numbers, kind="stable")
        self.sizes: Ints = np.bincount(self.numbers)
        self._starts = np.concatenate([[0], np.cumsum(self.sizes)])
