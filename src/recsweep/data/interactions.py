"""Interactions between users and items, in memory: ratings, clicks or implicit feedback."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from recsweep.util.arrays import Floats, Ints, Mask

MAX_VALUE = 1e15  # of a rating or a count


def pair_keys(users: Ints, items: Ints) -> Ints:
    """Encode each user-item pair as one integer, which sorts by user and then by item. Item -1 gives -1."""
    return users.astype(np.int64) << 32 | items


def pairs_in_shape(users: Ints, items: Ints, shape: tuple[int, int]) -> Mask:
    """Mark the pairs that lie inside a users x items matrix of this shape."""
    return (users >= 0) & (users < shape[0]) & (items >= 0) & (items < shape[1])


@dataclass(frozen=True)
class Interactions:
    """A table of interactions, as parallel arrays. Indexing selects rows, and `+` joins two tables.

    Attributes:
        users: Each row's user index, as int32.
        items: Each row's item index, as int32.
        values: The rating, the click (0 or 1) or the count, as float32.
        context: A column of int32 codes for each context field, with -1 for an unknown value.
        times: The timestamps, if they were read.
        events: Each row's code in `EventTypes`, if the data has other types than the target.
        positions: Each row's place in chronological order. `numbered` adds it, so that a shuffle loses no order.
    """

    users: Ints
    items: Ints
    values: Floats
    context: Ints | None = None
    times: Floats | None = None
    events: Ints | None = None
    positions: Ints | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Ints | Mask | slice) -> Self:
        return type(self)(**{name: column[rows] for name, column in self._columns.items()})

    def __add__(self, other: Self) -> Self:
        """Join two tables. The result has the columns that both have."""
        first, second = self._columns, other._columns
        return type(self)(**{name: np.concatenate([first[name], second[name]]) for name in first if name in second})

    @property
    def arrays(self) -> list[Any]:
        """The users, the items and the values, followed by the context if there is one."""
        return [array for array in (self.users, self.items, self.values, self.context) if array is not None]

    @property
    def is_target(self) -> Mask:
        """Which rows are of an event type that is predicted. Without event types, all are."""
        return np.ones(len(self), bool) if self.events is None else self.events == 0

    def numbered(self) -> Self:
        """Return the table with `positions`: by time, and in the stored order for equal or missing times."""
        if self.positions is not None:
            return self
        positions = np.arange(len(self), dtype=np.int32)
        if self.times is not None:
            positions[np.argsort(self.times, kind="stable")] = positions.copy()
        return replace(self, positions=positions)

    def by_user(self) -> Ints:
        """Return the row numbers, sorted by user and then in chronological order."""
        positions = self.numbered().positions
        assert positions is not None
        return np.argsort(pair_keys(self.users, positions))

    def pairs(self) -> Ints:
        """Return the `pair_keys` of the rows."""
        return pair_keys(self.users, self.items)

    def repeats(self) -> int:
        """Count the rows that repeat the user-item pair of an earlier row."""
        pairs = self.pairs()
        pairs.sort()
        return int(np.count_nonzero(pairs[1:] == pairs[:-1]))

    def duplicate_keys(self) -> Ints:
        """Encode each user, item and time as one integer. Keys of different tables cannot be compared."""
        return pair_keys(pd.factorize(self.pairs())[0], pd.factorize(self.times)[0])

    def duplicates_of(self, other: Self) -> Mask:
        """Mark the rows that the other table has too, with the same user, item, time and event."""
        both = self + other
        keys = both.duplicate_keys()
        if both.events is not None:
            keys = pair_keys(pd.factorize(keys)[0], both.events)
        return np.isin(keys[: len(self)], keys[len(self) :])

    def last_of_each_pair(self, keys: Floats | Mask) -> Ints:
        """Find each pair's row with the highest key, in the order of the pairs. Of equal keys, the later row wins."""
        pairs = self.pairs()
        order = np.lexsort((keys, pairs))
        pairs = pairs[order]
        return order[np.append(pairs[1:] != pairs[:-1], True)]

    def matrix(self, shape: tuple[int, int]) -> sparse.csr_array:
        """Build the sparse users x items matrix of each pair's mean value. A rating of 0 is a stored entry."""
        matrix = self.totals(shape)
        if matrix.nnz < len(self):
            matrix.data /= replace(self, values=np.ones_like(self.values)).totals(shape).data
        return matrix

    def totals(self, shape: tuple[int, int]) -> sparse.csr_array:
        """Build the sparse users x items matrix of each pair's summed values."""
        return sparse.csr_array((self.values, (self.users, self.items)), shape=shape)

    @property
    def _columns(self) -> dict[str, Any]:
        return {field.name: column for field in fields(self) if (column := getattr(self, field.name)) is not None}
