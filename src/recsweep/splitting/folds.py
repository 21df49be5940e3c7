"""The ratings that a search may see: what a model trains on, and the parts on which it is scored."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from recsweep.data.entities import Entities
from recsweep.data.interactions import Interactions
from recsweep.data.scale import Scale
from recsweep.data.training_set import Counts, TrainingSet
from recsweep.util.arrays import Ints, Mask
from recsweep.util.memo import Memo

MAX_CACHED_ROWS = 2_000_000  # ratings. Of more, a fold's copy is made for each trial, at a few percent of its time


@dataclass(frozen=True)
class HeldOutSet:
    """Ratings to score a model on, on the user's scale.

    For the tasks that ask, `before` gives the rows that came before them, and `trained` counts the model's.
    """

    ratings: Interactions
    scale: Scale
    shape: tuple[int, int]
    before: Callable[[], Interactions]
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

    ratings: Interactions
    assignment: Ints
    count: int
    scale: Scale
    users: Entities
    items: Entities
    context_sizes: tuple[int, ...] = ()
    memo: Memo = field(default_factory=Memo)

    def training(self, fold: int | None) -> TrainingSet:
        """A fold's training ratings, or all the ratings for `None`."""
        if fold is None:
            return self._training_set(self.ratings, Memo())
        memo = self.memo(("memo", fold), Memo)
        keep = self.memo if len(self.ratings) <= MAX_CACHED_ROWS else self.memo.while_in_use
        return keep(("training", fold), lambda: self._training_set(self.rows(fold), memo))

    def rows(self, fold: int | None) -> Interactions:
        """Those of `training(fold)`, on the user's scale."""
        return self._outside(fold)()

    def validation(self, fold: int) -> HeldOutSet:
        def part() -> HeldOutSet:
            return HeldOutSet(
                self._inside(fold), self.scale, self.shape, self._outside(fold), self._counter(fold), False
            )

        return self.memo(("validation", fold), part)

    def followed_by(self, test: Interactions, fold: int | None = None) -> HeldOutSet:
        """The test ratings, for which every fold is history, of a model that has `training(fold)`."""
        return HeldOutSet(test, self.scale, self.shape, self._outside(None), self._counter(fold), is_test=True)

    @property
    def validation_ratio(self) -> float:
        """Validation ratings per training rating."""
        return float(np.sum(self.assignment == 0) / np.sum(self.assignment != 0))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users.ids), len(self.items.ids)

    def _inside(self, fold: int) -> Interactions:
        """Sorted by user: scoring is faster when a user's factors stay in the cache."""
        ratings = self.ratings[self.assignment == fold]
        return ratings[np.argsort(ratings.users, kind="stable")]

    def _outside(self, fold: int | None) -> Callable[[], Interactions]:
        """It holds no reference to the folds, which would keep them and their memo alive in a cycle."""
        ratings = self.ratings
        assignment = self.assignment
        return lambda: ratings if fold is None else ratings[assignment != fold]

    def _counter(self, fold: int | None) -> Callable[[], Counts]:
        outside = self._outside(fold)
        shape = self.shape
        return lambda: Counts.of(outside(), shape)

    def _training_set(self, ratings: Interactions, memo: Memo) -> TrainingSet:
        mapped = replace(ratings, values=self.scale.to_model(ratings.values))
        liked = self.scale.liked(ratings.values)
        return TrainingSet(mapped, liked, self.users, self.items, self.scale, self.context_sizes, memo)
