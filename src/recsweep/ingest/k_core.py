"""k-core filtering: dropping the users and items with few rows, repeatedly, until all that remain have enough."""

import numpy as np

from recsweep.data import Interactions
from recsweep.util.arrays import Ints, Mask, ranges


def outside_core(rows: Interactions, min_per_user: int, min_per_item: int) -> tuple[Mask, Mask]:
    """Mark the rows that are dropped with their user, and those that are dropped with their item.

    Each round looks only at the users or items that lost a row in the last one, so a long chain of removals costs no
    more than its rows.
    """
    users, items = _Side(rows.users, min_per_user), _Side(rows.items, min_per_item)
    is_kept = np.ones(len(rows), bool)
    while len(users.too_rare) or len(items.too_rare):
        for side, other in ((users, items), (items, users)):
            other.lose(side.drop_too_rare(is_kept))
    return users.is_dropped, items.is_dropped


class _Side:
    """The users, or the items, during the filtering.

    Attributes:
        too_rare: Those that have too few rows left, and have not been dropped yet.
        is_dropped: The rows that were dropped with one of them.
    """

    def __init__(self, ids: Ints, minimum: int) -> None:
        self._ids = ids
        self._minimum = minimum
        self._counts = np.bincount(ids)
        self._starts = np.append(0, np.cumsum(self._counts))
        self._rows = np.argsort(ids)
        self.too_rare = np.flatnonzero(self._counts < minimum)
        self.is_dropped = np.zeros(len(ids), bool)

    def drop_too_rare(self, is_kept: Mask) -> Ints:
        """Drop the remaining rows of those that are too rare, and return these rows."""
        firsts, lengths = self._starts[self.too_rare], self._starts[self.too_rare + 1] - self._starts[self.too_rare]
        rows = self._rows[ranges(firsts, lengths)]
        rows = rows[is_kept[rows]]
        is_kept[rows] = False
        self.is_dropped[rows] = True
        self.too_rare = self.too_rare[:0]
        return rows

    def lose(self, rows: Ints) -> None:
        """Take away rows that the other side dropped, and note who has become too rare."""
        ids, lost = np.unique(self._ids[rows], return_counts=True)
        self._counts[ids] -= lost
        self.too_rare = np.union1d(self.too_rare, ids[self._counts[ids] < self._minimum])
