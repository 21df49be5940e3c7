"""Dividing a data set into what the search may see, and the test ratings that it may not."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from recsweep.arrays import Floats, Ints, Mask
from recsweep.data.ratings import Dataset, Ratings, Scale, Side
from recsweep.data.settings import SplitSettings
from recsweep.errors import UserError

_Value = TypeVar("_Value")
_SMALLEST_PART = 2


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


@dataclass(frozen=True)
class TrainingSet:
    """All that a model sees: shuffled ratings on 1-5, which of them are likes, and the two sides.

    `memo` keeps what depends on these ratings alone, such as the item graph, from trial to trial.
    """

    ratings: Ratings
    liked: Mask
    users: Side
    items: Side
    memo: Memo = field(default_factory=Memo)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users.ids), len(self.items.ids)

    @property
    def mean(self) -> float:
        return self.memo("mean", lambda: float(self.ratings.values.mean(dtype=np.float64)))

    @property
    def counts(self) -> tuple[Ints, Ints]:
        """How many ratings each user and each item has."""
        users, items = self.shape
        return self.memo(
            "counts",
            lambda: (
                np.bincount(self.ratings.users, minlength=users),
                np.bincount(self.ratings.items, minlength=items),
            ),
        )

    def targets(self, task: str) -> Floats:
        return self.liked.astype(np.float32) if task == "click" else self.ratings.values


@dataclass(frozen=True)
class Folds:
    """The ratings outside the test set, shuffled. Row r is scored in fold `assignment[r]`; -1 is in none."""

    ratings: Ratings
    assignment: Ints
    count: int
    scale: Scale
    users: Side
    items: Side
    memo: Memo = field(default_factory=Memo)

    def training(self, fold: int | None) -> TrainingSet:
        """A fold's training ratings, or all the ratings for `None`."""
        if fold is None:
            return self._training_set(self.ratings)
        return self.memo(("training", fold), lambda: self._training_set(self.ratings[self.assignment != fold]))

    def validation(self, fold: int) -> Ratings:
        return self.memo(("validation", fold), lambda: self._by_user(self.ratings[self.assignment == fold]))

    @property
    def validation_ratio(self) -> float:
        """Validation ratings per training rating."""
        return float(np.sum(self.assignment == 0) / np.sum(self.assignment != 0))

    def _training_set(self, ratings: Ratings) -> TrainingSet:
        mapped = Ratings(ratings.users, ratings.items, self.scale.to_model(ratings.values))
        return TrainingSet(mapped, self.scale.liked(ratings.values), self.users, self.items)

    @staticmethod
    def _by_user(ratings: Ratings) -> Ratings:
        """Scoring is faster when a user's factors stay in the cache."""
        return ratings[np.argsort(ratings.users, kind="stable")]


def split(
    data: Dataset, settings: SplitSettings, seed: int, liked_above: float | None = None
) -> tuple[Folds, Ratings | None]:
    """The folds, and the test ratings if the split has any. Even the scale comes from the folds alone."""
    random = np.random.default_rng(seed)
    total = len(data.ratings)
    if data.times is not None:
        rows = np.argsort(data.times, kind="stable")
    else:
        shuffle = not data.is_ml100k if settings.shuffle is None else settings.shuffle
        rows = random.permutation(total) if shuffle else np.arange(total)

    def cut(share: float) -> int:
        """Where the last `share` of the rows begins. Ratings of the same moment stay together."""
        at = min(total - round(total * share), total - 1)
        return at if data.times is None else int(np.searchsorted(data.times[rows], data.times[rows[at]]))

    test_share = settings.test if settings.name in ("holdout", "temporal") else 0.0
    end = cut(test_share) if test_share else total
    test = data.ratings[rows[end:]] if test_share else data.test
    if settings.folds == 1:
        assignment = np.where(np.arange(end) < cut(test_share + settings.validation), -1, 0)
    else:
        assignment = np.arange(end) * settings.folds // max(end, 1)
    _check_sizes(data, settings, assignment, test)

    order = random.permutation(end)
    ratings = data.ratings[rows[order]]
    scale = _scale(data.name, ratings.values, liked_above)
    return Folds(ratings, assignment[order].astype(np.int8), settings.folds, scale, data.users, data.items), test


def _check_sizes(data: Dataset, settings: SplitSettings, assignment: Ints, test: Ratings | None) -> None:
    scored = np.bincount(assignment + 1, minlength=settings.folds + 1)[1:]
    if min(scored.min(), len(assignment) - scored.max()) >= _SMALLEST_PART and (test is None or len(test)):
        return
    if data.times is not None:
        raise UserError(
            f"{data.name}: too few ratings or distinct times for training, validation and test periods. "
            "Give more ratings, or use split=holdout."
        )
    raise UserError(
        f"{data.name}: {len(data.ratings):,} ratings are too few for {settings.folds} folds of at least "
        f"{_SMALLEST_PART}. Give more ratings, or lower split.folds."
    )


def _scale(name: str, values: Floats, liked_above: float | None) -> Scale:
    low, high = (float(str(value)) for value in (values.min(), values.max()))  # 0.1, not 0.10000000149
    if low == high:
        raise UserError(
            f"{name}: every rating outside the test set is {low:g}, so there is nothing to learn. "
            "Give ratings that differ; a click log needs its 0 rows too."
        )
    return Scale(low, high, (low + high) / 2 if liked_above is None else liked_above)
