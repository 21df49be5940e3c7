"""Applying a splitter to a data set, which gives the folds of a search and the test set that is hidden from it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from recsweep.data import IMPLICIT, Dataset, Interactions, Scale
from recsweep.data.activity import end_of_activity
from recsweep.data.times import as_dates, in_seconds
from recsweep.errors import UserError
from recsweep.ingest.settings import DataSettings
from recsweep.splitting.base import Fold, Split, Splitter
from recsweep.splitting.folds import Folds
from recsweep.splitting.held_out import HeldOutSet
from recsweep.util.arrays import Floats

_MIN_FOLD_ROWS = 2


def split_data(
    data: Dataset, splitter: Splitter, seed: int, settings: DataSettings, for_ranking: bool
) -> tuple[Folds, HeldOutSet | None]:
    """Return the folds, and the test set if the split has one."""
    random = np.random.default_rng(seed)
    split = splitter.split(data, random)
    rows = _with_order(data.interactions, for_ranking)
    test = rows[split.test] if splitter.cuts_test else data.test  # from `data.test_path`, or None
    order = random.permutation(len(split.rows))

    def checked_and_shuffled(fold: Fold) -> Fold:
        if min(fold.train.sum(), fold.validation.sum()) < _MIN_FOLD_ROWS or (splitter.has_test and not test):
            raise UserError(splitter.too_few_rows(data))
        return Fold(*(mask[order] for mask in fold if mask is not None))

    folds = _folds(data, rows[split.rows[order]], map(checked_and_shuffled, split.folds), settings, for_ranking)
    folds = replace(folds, hides_numbering=splitter.follows_order)
    if test is None:
        return folds, None
    return folds, folds.test_set(test, splitter.settings.tested_fold, rows[split.test_history])


def all_rows(data: Dataset, seed: int, settings: DataSettings, for_ranking: bool) -> Folds:
    """Return folds whose `training(None)` is all of `data.path`. A random tenth is their one validation set."""
    order = np.random.default_rng(seed).permutation(len(data.interactions))
    is_tenth = np.arange(len(order)) % 10 == 0
    rows = _with_order(data.interactions, for_ranking)[order]
    return _folds(data, rows, [Fold(~is_tenth, is_tenth)], settings, for_ranking)


def split_of(data: Dataset, splitter: Splitter, seed: int) -> Split:
    """Return the numbers of the rows of `data.path` in each part that `split_data` makes."""
    return splitter.split(data, np.random.default_rng(seed))


def _with_order(rows: Interactions, for_ranking: bool) -> Interactions:
    """Number the rows before they are shuffled, and put any dates in seconds. Ratings without times need neither."""
    return in_seconds(rows.numbered()) if for_ranking or rows.times is not None else rows


def _folds(
    data: Dataset, rows: Interactions, folds: Iterable[Fold], settings: DataSettings, for_ranking: bool
) -> Folds:
    masks = [np.packbits([mask for mask in fold if mask is not None], axis=1) for fold in folds]
    dates = None if data.interactions.times is None else as_dates(data.interactions.times)
    return Folds(
        interactions=rows,
        masks=masks,
        scale=IMPLICIT if data.kind == "log" else _scale(data.name, rows.values, settings),
        users=data.users,
        items=data.items,
        context_sizes=tuple(field.size for field in data.context),
        for_ranking=for_ranking,
        activity_end=None if dates is None else end_of_activity(dates),
        ties_together=settings.ties == "together",
        events=data.events,
    )


def _scale(name: str, values: Floats, settings: DataSettings) -> Scale:
    """Find the scale from the ratings outside the test set, unless `data.scale` gives it."""
    if values.min() == values.max():
        raise UserError(
            f"{name}: every rating outside the test set is {values[0]:g}, so there is nothing to learn. "
            "Give ratings that differ; click data needs both clicks (1) and non-clicks (0)."
        )
    return Scale.of(values, settings.liked_above, settings.scale)
