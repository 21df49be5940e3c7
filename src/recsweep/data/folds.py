"""The ratings that a search may see: what a model trains on, and the parts on which it is scored."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from recsweep.arrays import Ints, Mask
from recsweep.data.ratings import Ratings, Side
from recsweep.data.scale import Scale

_Value = TypeVar("_Value")


class Memo:
    """Values that are built once, however many threads ask. A copy sent elsewhere starts empty."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._values: dict[Hashable, Any] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memo, ()

    def __call__(self, key: Hashable, build: Callable[[], _Value]) -> _Value:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = build()
            return self._values[key]


class Counts(NamedTuple):
    """How many ratings each user and each item has."""

    users: Ints
    items: Ints


@dataclass(frozen=True)
class TrainingSet:
    """All that a model sees: shuffled ratings on 1-5, which of them are likes, and the two sides.

    `context_sizes` counts the values of each field of `ratings.context`.
    `memo` keeps what depends on these ratings alone, such as the item graph, from trial to trial.
    """

    ratings: Ratings
    liked: Mask
    users: Side
    items: Side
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
        return self.memo("counts", self._count)

    def _count(self) -> Counts:
        return Counts(
            users=np.bincount(self.ratings.users, minlength=len(self.users.ids)),
            items=np.bincount(self.ratings.items, minlength=len(self.items.ids)),
        )


@dataclass(frozen=True)
class Part:
    """Ratings to score a model on, on the user's scale. `seen` gives what came before them, for the tasks that ask."""

    ratings: Ratings
    scale: Scale
    seen: Callable[[], sparse.csr_array]

    @cached_property
    def liked(self) -> Mask:
        return self.scale.liked(self.ratings.values)

    @cached_property
    def histories(self) -> sparse.csr_array:
        """The users x items matrix of the ratings that came before."""
        return self.seen()


@dataclass(frozen=True)
class Folds:
    """The ratings outside the test set, shuffled. Row r is scored in fold `assignment[r]`; -1 is in none."""

    ratings: Ratings
    assignment: Ints
    count: int
    scale: Scale
    users: Side
    items: Side
    context_sizes: tuple[int, ...] = ()
    memo: Memo = field(default_factory=Memo)

    def training(self, fold: int | None) -> TrainingSet:
        """A fold's training ratings, or all the ratings for `None`."""
        if fold is None:
            return self._training_set(self.ratings)
        return self.memo(("training", fold), lambda: self._training_set(self._outside(fold)))

    def validation(self, fold: int) -> Part:
        ratings = self.memo(("validation", fold), lambda: self._inside(fold))
        return Part(ratings, self.scale, lambda: self._matrix(self._outside(fold)))

    def followed_by(self, test: Ratings) -> Part:
        """The test ratings, for which every fold is history."""
        return Part(test, self.scale, lambda: self._matrix(self.ratings))

    @property
    def validation_ratio(self) -> float:
        """Validation ratings per training rating."""
        return float(np.sum(self.assignment == 0) / np.sum(self.assignment != 0))

    def _inside(self, fold: int) -> Ratings:
        """Sorted by user: scoring is faster when a user's factors stay in the cache."""
        ratings = self.ratings[self.assignment == fold]
        return ratings[np.argsort(ratings.users, kind="stable")]

    def _outside(self, fold: int) -> Ratings:
        return self.ratings[self.assignment != fold]

    def _matrix(self, ratings: Ratings) -> sparse.csr_array:
        return ratings.matrix((len(self.users.ids), len(self.items.ids)))

    def _training_set(self, ratings: Ratings) -> TrainingSet:
        mapped = replace(ratings, values=self.scale.to_model(ratings.values))
        return TrainingSet(mapped, self.scale.liked(ratings.values), self.users, self.items, self.context_sizes)
