"""Baskets: the interactions that one user made at the same time. None of them comes before or after another."""

import numpy as np

from recsweep.data.interactions import Interactions
from recsweep.util.arrays import Ints, Mask


def begins_basket(rows: Interactions, ties_together: bool) -> Mask:
    """Mark the first row of each basket, in rows that are sorted by user and then by time.

    Without times, or without `ties_together`, every row is a basket of its own.
    """
    begins = np.ones(len(rows), bool)
    if ties_together and rows.times is not None:
        begins[1:] = (rows.users[1:] != rows.users[:-1]) | (rows.times[1:] != rows.times[:-1])
    return begins


def later_baskets(rows: Interactions, ties_together: bool) -> Ints:
    """Count, for each row, its user's baskets that come after it. The rows of a user's last basket get 0."""
    order = rows.by_user()
    users = rows.users[order]
    baskets = np.cumsum(begins_basket(rows[order], ties_together))
    counts = np.empty(len(rows), np.int32)
    counts[order] = baskets[np.searchsorted(users, users, "right") - 1] - baskets
    return counts
