"""Random splits with cross-validation folds: with a held-out test set, with a test file, or with no test set."""

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from recsweep.splitting.base import Fold, Split, Splitter, start_of_last
from recsweep.util.arrays import Ints, Mask

if TYPE_CHECKING:
    from recsweep.data import Dataset, Interactions


class HoldoutSplitter(Splitter):
    """Hold a random share of the rows out for the test, and cross-validate on the rest."""

    def split(self, data: "Dataset", random: np.random.Generator) -> Split:
        """Shuffle the target events, unless `split.shuffle` says not to, and cut them."""
        settings = self.settings
        rows = data.interactions
        targets = data if rows.events is None else replace(data, interactions=rows[rows.is_target])
        test_share = settings.test if self.cuts_test else 0.0
        split = _cut_in_order(*self._shuffled(targets, random), settings.folds, settings.validation, test_share)
        return split if rows.events is None else _with_other_events(split, rows)

    def identity(self, data: "Dataset") -> dict[str, object]:
        """Note that exact duplicates stay together, where the data has some."""
        return {"split.duplicates": "together"} if self._duplicate_groups(data) is not None else {}

    def _shuffled(self, data: "Dataset", random: np.random.Generator) -> tuple[Ints, Ints | None]:
        """Return the rows in random order, and an ascending key that rows share if they must stay together.

        In implicit feedback, those are all the rows of a pair: a repeat in training would hide the item from the
        user's list. Under `data.seen=keep` they are a row and its exact duplicates, which would leak it.
        """
        interactions = data.interactions
        shuffle = not data.is_ml100k if self.settings.shuffle is None else self.settings.shuffle
        if not shuffle:
            return np.arange(len(interactions)), None
        if data.kind == "log" and not self.keeps_seen:
            distinct, pair_of_row = np.unique(interactions.pairs(), return_inverse=True)
            keys = random.permutation(len(distinct))[pair_of_row]
        elif (groups := self._duplicate_groups(data)) is not None:
            keys = random.permutation(groups.max() + 1)[groups]
        else:
            rows = random.permutation(len(interactions))
            return rows[_stratified(interactions.values[rows] == 1)] if data.stratified else rows, None
        rows = np.argsort(keys, kind="stable")
        return rows, keys[rows]

    def _duplicate_groups(self, data: "Dataset") -> Ints | None:
        is_shuffled = self.settings.shuffle is not False
        return data.duplicate_groups if is_shuffled and data.kind == "log" and self.keeps_seen else None


class KFoldSplitter(HoldoutSplitter):
    """Cross-validate on all the rows, with no test set."""

    cuts_test: ClassVar[bool] = False


class GivenSplitter(KFoldSplitter):
    """Test on the rows of `data.test_path`."""

    takes_test_file: ClassVar[bool] = True

    def split(self, data: "Dataset", random: np.random.Generator) -> Split:
        """Validate on the rows of `data.validation_path` if there are any, and otherwise cross-validate.

        In implicit feedback, a tested model that is not refitted on those rows gets them as its users' histories.
        """
        if data.is_validation is None:
            return super().split(data, random)
        rows = np.arange(len(data.interactions))
        history = rows[data.is_validation & (data.kind == "log" and not self.settings.refit)]
        return Split(rows, [Fold(~data.is_validation, data.is_validation)], rows[:0], history)


def _cut_in_order(rows: Ints, groups: Ints | None, folds: int, validation: float, test: float) -> Split:
    """Cut the last `test` share off these rows, and divide the rest into consecutive folds.

    A single fold validates on the `validation` share that comes just before the test rows. `groups` is an ascending
    key for each row: rows that share it stay on one side of every cut.
    """
    total = len(rows)
    end = start_of_last(test, total, groups) if test else total
    if folds == 1:  # the rows of fold -1 are only trained on
        fold_of_row = np.where(np.arange(end) < start_of_last(test + validation, total, groups), -1, 0).astype(np.int8)
    else:
        places = np.arange(end) if groups is None else np.searchsorted(groups, groups[:end])
        fold_of_row = (places * folds // max(end, 1)).astype(np.int8)
    return Split(rows[:end], (Fold(fold_of_row != fold, fold_of_row == fold) for fold in range(folds)), rows[end:])


def _with_other_events(split: Split, rows: "Interactions") -> Split:
    """Extend a split of the target events to all the rows.

    Other events are trained on, unless their time shows that they follow a held-out event of the same user and item: a
    view of an item that was just bought would give the purchase away.
    """
    is_target = rows.is_target
    leaders = np.where(is_target, np.cumsum(is_target) - 1, -1)  # the target event that each row stays with
    if rows.times is not None:
        pairs = rows.pairs()
        order = np.lexsort((~is_target, rows.times, pairs))
        latest = order[np.maximum.accumulate(np.where(is_target[order], np.arange(len(order)), 0))]
        leaders[order] = np.where(pairs[latest] == pairs[order], leaders[latest], -1)
    is_test = np.isin(leaders, split.test)
    validations = (np.isin(leaders[~is_test], split.rows[fold.validation]) for fold in split.folds)
    return Split(np.flatnonzero(~is_test), (Fold(~mask, mask) for mask in validations), np.flatnonzero(is_test))


def _stratified(clicks: Mask) -> Ints:
    """Return an order in which every stretch of rows has the same share of clicks, to within one row."""
    places = np.empty(len(clicks))
    for members in (clicks, ~clicks):
        count = np.count_nonzero(members)
        places[members] = (np.arange(count) + 0.5) / count
    return np.argsort(places, kind="stable")
