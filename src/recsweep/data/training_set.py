"""The data that a model trains on."""

import copy
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from recsweep.data.entities import Entities
from recsweep.data.interactions import Interactions
from recsweep.data.scale import Scale
from recsweep.util.arrays import Ints, Mask
from recsweep.util.memo import Memo


class Counts(NamedTuple):
    """How many ratings each user and each item has."""

    users: Ints
    items: Ints

    @classmethod
    def of(cls, ratings: Interactions, shape: tuple[int, int]) -> Self:
        users, items = shape
        return cls(np.bincount(ratings.users, minlength=users), np.bincount(ratings.items, minlength=items))

    @property
    def by_popularity(self) -> Ints:
        """The items, the most rated first."""
        return np.argsort(-self.items, kind="stable").astype(np.int32)


def look_up_counts(ids: Ints, counts: Ints) -> Ints:
    """An id past the end is new to the rows that are scored, and has none."""
    return np.append(counts, 0).take(ids, mode="clip")


@dataclass(frozen=True)
class TrainingSet:
    """All that a model sees: shuffled ratings on 1-5 or a log's counts, which of them are likes, and the two sides.

    `context_sizes` counts the values of each field of `ratings.context`.
    `memo` keeps what depends on these ratings alone, such as the item graph, from trial to trial.
    """

    ratings: Interactions
    liked: Mask
    users: Entities
    items: Entities
    scale: Scale
    context_sizes: tuple[int, ...] = ()
    memo: Memo = field(default_factory=Memo)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users.ids), len(self.items.ids)

    @property
    def mean(self) -> float:
        return self.memo("mean", lambda: float(self.ratings.values.mean(dtype=np.float64)))

    @property
    def counts(self) -> Counts:
        return self.memo("counts", lambda: Counts.of(self.ratings, self.shape))

    @property
    def events(self) -> Interactions:
        """The rows, each with the number of events that it stands for."""
        return replace(self.ratings, values=self.scale.counts(self.ratings.values))

    def copy(self) -> Self:
        """A copy with rows and attributes of its own. It shares the memo."""
        users, items = (replace(side, attributes=copy.deepcopy(side.attributes)) for side in (self.users, self.items))
        return replace(self, ratings=copy.deepcopy(self.ratings), liked=self.liked.copy(), users=users, items=items)
