"""Ratings in memory."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from recsweep.util.arrays import Floats, Ints, Mask

if TYPE_CHECKING:
    pass

MAX_VALUE = 1e15  # of a rating or a count


def pair_keys(users: Ints, items: Ints) -> Ints:
    """One integer for each user and item pair, in the order of the users. With item -1 it is -1."""
    return users.astype(np.int64) << 32 | items


def pairs_in_shape(users: Ints, items: Ints, shape: tuple[int, int]) -> Mask:
    """The pairs that a users x items matrix has a place for."""
    return (users >= 0) & (users < shape[0]) & (items >= 0) & (items < shape[1])


@dataclass(frozen=True)
class Interactions:
    """Parallel arrays: user index and item index as int32, and the rating, click or count as float32.

    `context` has a column of int32 codes for each field, with -1 for a value that is unknown.
    `times` is in seconds since 1970. Only the folds have them, and only if the data has dates.
    """

    users: Ints
    items: Ints
    values: Floats
    context: Ints | None = None
    times: Floats | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Ints | Mask | slice) -> Self:
        context = None if self.context is None else self.context[rows]
        times = None if self.times is None else self.times[rows]
        return type(self)(self.users[rows], self.items[rows], self.values[rows], context, times)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(np.concatenate(both) for both in zip(self.arrays, other.arrays, strict=True)))

    @property
    def arrays(self) -> list[Any]:
        return [array for array in (self.users, self.items, self.values, self.context) if array is not None]

    def pairs(self) -> Ints:
        return pair_keys(self.users, self.items)

    def repeats(self) -> int:
        """How many rows have the pair of an earlier one."""
        pairs = self.pairs()
        pairs.sort()
        return int(np.count_nonzero(pairs[1:] == pairs[:-1]))

    def last_of_each_pair(self, keys: Floats | Mask) -> Ints:
        """Each pair's row with the highest key, and of equal ones the later, in the order of the pairs."""
        pairs = self.pairs()
        order = np.lexsort((keys, pairs))
        pairs = pairs[order]
        return order[np.append(pairs[1:] != pairs[:-1], True)]

    def matrix(self, shape: tuple[int, int]) -> sparse.csr_array:
        """The sparse users x items matrix. A rating of 0 is a stored entry, and a repeated pair has its mean."""
        matrix = self.totals(shape)
        if matrix.nnz < len(self):
            matrix.data /= replace(self, values=np.ones_like(self.values)).totals(shape).data
        return matrix

    def totals(self, shape: tuple[int, int]) -> sparse.csr_array:
        """The same with the sum of a repeated pair."""
        return sparse.csr_array((self.values, (self.users, self.items)), shape=shape)


def event_keys(rows: Interactions, times: Floats) -> Ints:
    """One integer for each user, item and time, which holds within these rows."""
    return pair_keys(pd.factorize(rows.pairs())[0], pd.factorize(times)[0])
