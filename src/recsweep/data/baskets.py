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


def earlier_baskets(rows: Interactions, ties_together: bool) -> Ints:
    """Count, for each row, its user's baskets that come before it. The rows of a user's first basket get 0."""
    order = rows.by_user()
    users = rows.users[order]
    baskets = np.cumsum(begins_basket(rows[order], ties_together))
    counts = np.empty(len(rows), np.int32)
    counts[order] = baskets - baskets[np.searchsorted(users, users)]
    return counts


def later_targets(rows: Interactions, ties_together: bool) -> Ints:
    """Count, for each row, its user's later baskets that have a target event.

    The last such basket, and all that follows it, gets 0. The rows with more are what it can be predicted from.
    """
    order = rows.by_user()
    ordered = rows[order]
    baskets = np.cumsum(begins_basket(ordered, ties_together))
    targets_so_far = np.cumsum(np.bincount(baskets, ordered.is_target) > 0)[baskets]
    counts = np.empty(len(rows), np.int32)
    counts[order] = targets_so_far[np.searchsorted(ordered.users, ordered.users, "right") - 1] - targets_so_far
    return counts
