"""How many interactions each user and each item has."""

from typing import NamedTuple, Self

import numpy as np

from recsweep.data.interactions import Interactions
from recsweep.util.arrays import Ints


class Counts(NamedTuple):
    """The number of interactions of each user and of each item."""

    users: Ints
    items: Ints

    @classmethod
    def of(cls, interactions: Interactions, shape: tuple[int, int]) -> Self:
        users, items = shape
        return cls(np.bincount(interactions.users, minlength=users), np.bincount(interactions.items, minlength=items))

    @property
    def by_popularity(self) -> Ints:
        """The items, the most popular first."""
        return np.argsort(-self.items, kind="stable").astype(np.int32)


def look_up_counts(ids: Ints, counts: Ints) -> Ints:
    """An id past the end is new to the rows that are scored, and has none."""
    return np.append(counts, 0).take(ids, mode="clip")
