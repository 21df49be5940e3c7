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
        """Count the interactions, given the number of users and of items."""
        users, items = shape
        return cls(np.bincount(interactions.users, minlength=users), np.bincount(interactions.items, minlength=items))

    @property
    def by_popularity(self) -> Ints:
        """The items, the most popular first."""
        return np.argsort(-self.items, kind="stable").astype(np.int32)


def look_up_counts(ids: Ints, counts: Ints) -> Ints:
    """Return the count of each index. An index past the end was not in training, and gets 0."""
    return np.append(counts, 0).take(ids, mode="clip")
