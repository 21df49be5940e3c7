"""The ratings that a search may see: what a model trains on, and the parts on which it is scored."""

import copy
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from scipy import sparse

from recsweep.arrays import Ints, Mask
from recsweep.data.ratings import Ratings, Side
from recsweep.data.scale import Scale

MOST_KEPT = 2_000_000  # ratings. Of more, a fold's copy is made for each trial, at a few percent of its time
_Value = TypeVar("_Value")


class Memo:
    """Values that are built once, however many threads ask. A copy sent elsewhere starts empty."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._values: dict[Hashable, Any] = {}
        self._in_use: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memo, ()

    def __call__(self, key: Hashable, build: Callable[[], _Value]) -> _Value:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = build()
            return self._values[key]

    def while_in_use(self, key: Hashable, build: Callable[[], _Value]) -> _Value:
        """The same, for as long as any caller holds the value."""
        with self._locks.setdefault(key, threading.Lock()):
            if (value := self._in_use.get(key)) is None:
                value = self._in_use[key] = build()
            return value

    def recent(self, name: Hashable, variant: Hashable, kept: int = 1) -> "Memo":
        """A memo for one variant of `name`. Only the `kept` that were last asked for are remembered."""
        variants: dict[Hashable, Memo] = self(name, dict)
        with self._locks[name]:
            memo = variants[variant] = variants.pop(variant, Memo())
            if len(variants) > kept:
                del variants[next(iter(variants))]
            return memo


class Counts(NamedTuple):
    """How many ratings each user and each item has."""

    users: Ints
    items: Ints

    @classmethod
    def of(cls, ratings: Ratings, shape: tuple[int, int]) -> Self:
        users, items = shape
        return cls(np.bincount(ratings.users, minlength=users), np.bincount(ratings.items, minlength=items))

    @property
    def by_popularity(self) -> Ints:
        """The items, the most rated first."""
        return np.argsort(-self.items, kind="stable").astype(np.int32)


def count_of(ids: Ints, counts: Ints) -> Ints:
    """An id past the end is new to the rows that are scored, and has none."""
    return np.append(counts, 0).take(ids, mode="clip")


@dataclass(frozen=True)
class TrainingSet:
    """All that a model sees: shuffled ratings on 1-5 or a log's counts, which of them are likes, and the two sides.

    `context_sizes` counts the values of each field of `ratings.context`.
    `memo` keeps what depends on these ratings alone, such as the item graph, from trial to trial.
    """

    ratings: Ratings
    liked: Mask
    users: Side
    items: Side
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
    def events(self) -> Ratings:
        """The rows, each with the number of events that it stands for."""
        return replace(self.ratings, values=self.scale.counts(self.ratings.values))

    def copy(self) -> Self:
        """A copy with rows and attributes of its own. It shares the memo."""
        users, items = (replace(side, attributes=copy.deepcopy(side.attributes)) for side in (self.users, self.items))
        return replace(self, ratings=copy.deepcopy(self.ratings), liked=self.liked.copy(), users=users, items=items)


@dataclass(frozen=True)
class Part:
    """Ratings to score a model on, on the user's scale.

    For the tasks that ask, `before` gives the rows that came before them, and `trained` counts the model's.
    """

    ratings: Ratings
    scale: Scale
    shape: tuple[int, int]
    before: Callable[[], Ratings]
    trained: Callable[[], Counts]
    is_test: bool
    memo: Memo = field(default_factory=Memo)

    @property
    def liked(self) -> Mask:
        return self.memo("liked", lambda: self.scale.liked(self.ratings.values))

    @property
    def histories(self) -> sparse.csr_array:
        return self.memo("histories", lambda: self.before().matrix(self.shape))

    @property
    def counts(self) -> Counts:
        return self.memo("counts", self.trained)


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
            return self._training_set(self.ratings, Memo())
        memo = self.memo(("memo", fold), Memo)
        keep = self.memo if len(self.ratings) <= MOST_KEPT else self.memo.while_in_use
        return keep(("training", fold), lambda: self._training_set(self.rows(fold), memo))

    def rows(self, fold: int | None) -> Ratings:
        """Those of `training(fold)`, on the user's scale."""
        return self._outside(fold)()

    def validation(self, fold: int) -> Part:
        def part() -> Part:
            return Part(self._inside(fold), self.scale, self.shape, self._outside(fold), self._counter(fold), False)

        return self.memo(("validation", fold), part)

    def followed_by(self, test: Ratings, fold: int | None = None) -> Part:
        """The test ratings, for which every fold is history, of a model that has `training(fold)`."""
        return Part(test, self.scale, self.shape, self._outside(None), self._counter(fold), is_test=True)

    @property
    def validation_ratio(self) -> float:
        """Validation ratings per training rating."""
        return float(np.sum(self.assignment == 0) / np.sum(self.assignment != 0))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users.ids), len(self.items.ids)

    def _inside(self, fold: int) -> Ratings:
        """Sorted by user: scoring is faster when a user's factors stay in the cache."""
        ratings = self.ratings[self.assignment == fold]
        return ratings[np.argsort(ratings.users, kind="stable")]

    def _outside(self, fold: int | None) -> Callable[[], Ratings]:
        """It holds no reference to the folds, which would keep them and their memo alive in a cycle."""
        ratings = self.ratings
        assignment = self.assignment
        return lambda: ratings if fold is None else ratings[assignment != fold]

    def _counter(self, fold: int | None) -> Callable[[], Counts]:
        outside = self._outside(fold)
        shape = self.shape
        return lambda: Counts.of(outside(), shape)

    def _training_set(self, ratings: Ratings, memo: Memo) -> TrainingSet:
        mapped = replace(ratings, values=self.scale.to_model(ratings.values))
        liked = self.scale.liked(ratings.values)
        return TrainingSet(mapped, liked, self.users, self.items, self.scale, self.context_sizes, memo)
