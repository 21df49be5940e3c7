"""Interactions grouped by user and sorted by time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recsweep.data.interactions import Interactions
from recsweep.util.arrays import Floats, Ints, ranges


@dataclass(frozen=True)
class Sequences:
    """Each user's interactions, oldest first. User u has the rows from `starts[u]` up to `starts[u + 1]`.

    The other columns are those of `Interactions`.
    """

    starts: Ints
    items: Ints
    values: Floats
    times: Floats | None = None
    events: Ints | None = None

    @classmethod
    def of(cls, rows: Interactions, user_count: int) -> Self:
        """Group interactions by user."""
        return cls._of_rows(_starts(rows, user_count), rows, rows.by_user())

    @classmethod
    def of_sorted(cls, rows: Interactions, user_count: int) -> Self:
        """Group interactions that are already sorted by user and then by time."""
        return cls(_starts(rows, user_count), rows.items, rows.values, rows.times, rows.events)

    def __getitem__(self, users: Ints) -> Self:
        """Select the sequences of these users. User -1 has an empty one."""
        firsts = self.starts[users]
        lengths = np.where(users < 0, 0, self.starts[users + 1] - firsts)
        return self._of_rows(np.append(0, np.cumsum(lengths)), self, ranges(firsts, lengths))

    @property
    def lengths(self) -> Ints:
        """Each user's number of interactions."""
        return np.diff(self.starts)

    def interactions(self) -> Interactions:
        """Return the same rows as a table, in which a row's user is the number of its sequence."""
        users = np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self.lengths)
        return Interactions(users, self.items, self.values, times=self.times, events=self.events)

    @classmethod
    def _of_rows(cls, starts: Ints, source: "Interactions | Sequences", rows: Ints) -> Self:
        times = None if source.times is None else source.times[rows]
        events = None if source.events is None else source.events[rows]
        return cls(starts, source.items[rows], source.values[rows], times, events)


def _starts(rows: Interactions, user_count: int) -> Ints:
    return np.append(0, np.cumsum(np.bincount(rows.users, minlength=user_count)))
