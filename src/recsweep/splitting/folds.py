"""The interactions that a search may see, and the training and validation set of each fold."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from recsweep.data import (
    Counts,
    Entities,
    EventTypes,
    Histories,
    Interactions,
    Scale,
    Sequences,
    TrainingInfo,
    TrainingSet,
)
from recsweep.splitting.base import Fold
from recsweep.splitting.held_out import HeldOutSet
from recsweep.util.arrays import Ints
from recsweep.util.memo import Memo

MAX_CACHED_ROWS = 2_000_000  # with more, each trial copies its fold, which costs a few percent of its time


@dataclass(frozen=True)
class Folds:
    """Shuffled interactions, divided into folds. The folds of a search never hold test rows; those of `all_rows` do.

    A `fold` of None stands for all these interactions, on which the best trial is refitted.

    Attributes:
        interactions: The rows, on the data's own scale, with any dates in seconds.
        masks: For each fold, the masks of its `Fold`, packed into bits.
        for_ranking: Whether the models are trained to rank.
        activity_end: The latest date from which ages may count, or None if the times are not dates.
        ties_together: Whether a user's rows with equal times are one basket.
        hides_numbering: Whether ties between items must not go to the lower index. Items are numbered by their first
            row in the file, held-out rows included, so under a split by order an index tells of the future.
    """

    interactions: Interactions
    masks: list[NDArray[np.uint8]]
    scale: Scale
    users: Entities
    items: Entities
    context_sizes: tuple[int, ...] = ()
    for_ranking: bool = False
    activity_end: float | None = None
    ties_together: bool = True
    hides_numbering: bool = False
    events: EventTypes = field(default_factory=EventTypes)
    memo: Memo = field(default_factory=Memo)

    @property
    def count(self) -> int:
        """The number of folds."""
        return len(self.masks)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of users and of items."""
        return len(self.users.ids), len(self.items.ids)

    @property
    def validation_ratio(self) -> float:
        """The number of validation rows for each training row."""
        train, validation, _ = self.fold(0)
        return float(validation.sum() / train.sum())

    def fold(self, fold: int) -> Fold:
        """Return a fold's masks over `interactions`."""
        return _unpack(self.masks[fold], len(self.interactions))

    def training(self, fold: int | None) -> TrainingSet:
        """Return a fold's training set."""
        if fold is None:
            return self._training_set(None, Memo())
        fold_memo = self.memo(("memo", fold), Memo)  # it outlives the training set, which may be dropped
        cache = self.memo if len(self.interactions) <= MAX_CACHED_ROWS else self.memo.while_in_use
        return cache(("training", fold), lambda: self._training_set(fold, fold_memo))

    def training_info(self, fold: int | None) -> TrainingInfo:
        """Describe a fold's training set, for the scorers that are trained on it."""
        return self.memo(("info", fold), lambda: self._training_info(fold))

    def validation(self, fold: int) -> HeldOutSet:
        """Return a fold's validation set."""
        return self.memo(("validation", fold), lambda: self._validation(fold))

    def test_set(self, test: Interactions, fold: int | None = None, history: Interactions | None = None) -> HeldOutSet:
        """Make the test set of a model that is trained on `training(fold)`, and is also given the `history` rows."""
        untrained = None if fold is None else self.interactions[~self.fold(fold).train]
        histories = Histories.of_all_users(self.training_info(fold), history)
        return HeldOutSet(test, self.scale, histories, is_test=True, also_seen=untrained)

    def _validation(self, fold: int) -> HeldOutSet:
        _, validation, history = self.fold(fold)
        rows = self.interactions[validation]
        rows = rows[np.argsort(rows.users, kind="stable")]  # so that a user's factors stay in the CPU's cache
        added = None if history is None else self.interactions[history]
        return HeldOutSet(rows, self.scale, Histories.of_all_users(self.training_info(fold), added), is_test=False)

    def _training_set(self, fold: int | None, memo: Memo) -> TrainingSet:
        info = self.training_info(fold)
        rows = _training_rows(self.interactions, None if fold is None else self.masks[fold])
        mapped = replace(rows, values=self.scale.to_model(rows.values))
        liked = self.scale.liked(rows.values)
        return TrainingSet(mapped, liked, self.users, self.items, info, self.context_sizes, memo)

    def _training_info(self, fold: int | None) -> TrainingInfo:
        """Build a fold's `TrainingInfo` without a reference to `self`, as a cycle would keep the folds in memory."""
        load = partial(_training_rows, self.interactions, None if fold is None else self.masks[fold])
        user_count, item_count = self.shape
        # Built on the first call. The `Memo` makes that safe between threads.
        sequences = partial(Memo(), "sequences", lambda: Sequences.of(load(), user_count))
        rows = load()
        cutoff = None if rows.times is None else float(rows.times.max())
        now = None if cutoff is None or self.activity_end is None else min(cutoff, self.activity_end)
        return TrainingInfo(
            scale=self.scale,
            counts=Counts.of(rows, self.shape),
            sequences=sequences,
            for_ranking=self.for_ranking,
            cutoff=cutoff,
            now=now,
            ties_together=self.ties_together,
            first_seen=_first_seen(rows, item_count) if self.hides_numbering else None,
            events=self.events,
        )


def _first_seen(rows: Interactions, item_count: int) -> Ints | None:
    """Return each item's first position among these rows, if they are numbered."""
    if rows.positions is None:
        return None
    first = np.full(item_count, np.iinfo(np.int32).max, np.int32)
    np.minimum.at(first, rows.items, rows.positions)
    return first


def _unpack(masks: NDArray[np.uint8], rows: int) -> Fold:
    return Fold(*np.unpackbits(masks, axis=1, count=rows).view(bool))


def _training_rows(rows: Interactions, masks: NDArray[np.uint8] | None) -> Interactions:
    return rows if masks is None else rows[_unpack(masks, len(rows)).train]
