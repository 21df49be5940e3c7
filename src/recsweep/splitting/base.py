"""Dividing a data set into what the search may see, and the test ratings that it may not."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from recsweep.data.activity import end_of_activity
from recsweep.data.dataset import Dataset
from recsweep.data.interactions import Interactions
from recsweep.data.scale import IMPLICIT, Scale
from recsweep.data.times import as_dates, format_period
from recsweep.errors import UserError
from recsweep.ingest.settings import DataSettings
from recsweep.splitting.folds import Folds, HeldOutSet
from recsweep.splitting.settings import SplitSettings
from recsweep.util.arrays import Floats, Ints, Mask

_SMALLEST_PART = 2


class _Cut(NamedTuple):
    """Rows of a data set, and for each of the `searched` the fold that it is scored in."""

    searched: Ints
    assignment: Ints
    tested: Ints


def split(data: Dataset, settings: SplitSettings, seed: int, reading: DataSettings) -> tuple[Folds, HeldOutSet | None]:
    """The folds, and the test ratings if the split has any. Unless its ends were given, the scale is the folds'."""
    random = np.random.default_rng(seed)
    searched, assignment, tested = _cut(data, settings, reading, random)
    test = data.ratings[tested] if settings.cuts_test else data.test
    _check_sizes(data, settings, assignment, test)
    order = random.permutation(len(searched))
    folds = _folds(data, searched[order], assignment[order], settings.folds, reading)
    return folds, None if test is None else folds.followed_by(test, settings.tested_fold)


def unsplit(data: Dataset, seed: int, reading: DataSettings) -> Folds:
    """Every row but a test file's, for `training(None)`. Its one fold is a random tenth, for checks and baselines."""
    rows = np.random.default_rng(seed).permutation(len(data.ratings))
    return _folds(data, rows, np.where(np.arange(len(rows)) % 10, -1, 0), 1, reading)


def held_out(data: Dataset, settings: SplitSettings, seed: int, reading: DataSettings) -> Ints:
    """The rows that `split` tests on, other than a test file's."""
    return _cut(data, settings, reading, np.random.default_rng(seed)).tested


def duplicates_to_join(data: Dataset, settings: SplitSettings, reading: DataSettings) -> Ints | None:
    """The `events` of a log, if this split would otherwise part its exact duplicates."""
    is_shuffled = settings.name != "temporal" and settings.shuffle is not False
    return data.events if is_shuffled and data.kind == "log" and reading.seen == "keep" else None


def _cut(data: Dataset, settings: SplitSettings, reading: DataSettings, random: np.random.Generator) -> _Cut:
    total = len(data.ratings)
    rows, groups = _in_order(data, settings, reading, random)

    def start(share: float) -> int:
        """Where the last `share` of the rows begins."""
        at = min(total - round(total * share), total - 1)
        return at if groups is None else int(np.searchsorted(groups, groups[at]))

    test_share = settings.test if settings.cuts_test else 0.0
    validation_share = settings.validation
    if settings.test_from:
        test_share = _share_from(settings.test_from, _dates(data), data.name)
        validation_share *= 1 - test_share
    end = start(test_share) if test_share else total
    if settings.folds == 1:
        assignment = np.where(np.arange(end) < start(test_share + validation_share), -1, 0)
    else:
        places = np.arange(end) if groups is None else np.searchsorted(groups, groups[:end])
        assignment = places * settings.folds // max(end, 1)
    return _Cut(rows[:end], assignment, rows[end:])


def _folds(data: Dataset, rows: Ints, assignment: Ints, count: int, reading: DataSettings) -> Folds:
    """Ages count from the newest of their times, so no straggler is later than the end of the activity."""
    dates = _dates(data)
    ratings = replace(data.ratings, times=None if dates is None else np.minimum(dates, end_of_activity(dates)))[rows]
    scale = IMPLICIT if data.kind == "log" else _scale(data.name, ratings.values, reading)
    sizes = tuple(field.size for field in data.context)
    return Folds(ratings, assignment.astype(np.int8), count, scale, data.users, data.items, sizes)


def _dates(data: Dataset) -> Floats | None:
    return None if data.times is None else as_dates(data.times)


def _in_order(
    data: Dataset, settings: SplitSettings, reading: DataSettings, random: np.random.Generator
) -> tuple[Ints, Floats | Ints | None]:
    """The rows in the order in which they are cut, and a rising key that rows share if they must stay together.

    Those are the rows of one moment, or of one pair of a log: a repeat on the other side would hide it from lists.
    Where lists may repeat, they are a row and its exact duplicates, which would give it away.
    """
    shuffle = not data.is_ml100k if settings.shuffle is None else settings.shuffle
    keys: Floats | Ints
    if settings.name == "temporal":
        assert data.times is not None
        keys = data.times
    elif not shuffle:
        return np.arange(len(data.ratings)), None
    elif data.kind == "log" and reading.seen == "exclude":
        distinct, pair_of_row = np.unique(data.ratings.pairs(), return_inverse=True)
        keys = random.permutation(len(distinct))[pair_of_row]
    elif (events := duplicates_to_join(data, settings, reading)) is not None:
        keys = random.permutation(events.max() + 1)[events]
    else:
        rows = random.permutation(len(data.ratings))
        return rows[_evenly_spread(data.ratings.values[rows] == 1)] if data.stratified else rows, None
    rows = np.argsort(keys, kind="stable")
    return rows, keys[rows]


def _share_from(moment: str, dates: Floats | None, name: str) -> float:
    """Of the rows, those at this moment or later."""
    if dates is None:
        raise UserError(
            f"The times of {name} are plain numbers, so split.test_from cannot be placed among them. "
            "Write them as dates, or give the test's share as split.test."
        )
    share = float(np.mean(dates >= datetime.fromisoformat(moment).timestamp()))
    if share in (0, 1):
        raise UserError(
            f"split.test_from leaves {name} nothing to {'train on' if share else 'test on'}: its times run from "
            f"{format_period(dates.min(), dates.max())}. Give a date between those."
        )
    return share


def _evenly_spread(clicks: Mask) -> Ints:
    """An order in which every stretch of rows has the same share of clicks, to within one."""
    places = np.empty(len(clicks))
    for members in (clicks, ~clicks):
        count = np.count_nonzero(members)
        places[members] = (np.arange(count) + 0.5) / count
    return np.argsort(places, kind="stable")


def _check_sizes(data: Dataset, settings: SplitSettings, assignment: Ints, test: Interactions | None) -> None:
    scored = np.bincount(assignment + 1, minlength=settings.folds + 1)[1:]
    if min(scored.min(), len(assignment) - scored.max()) >= _SMALLEST_PART and (test is None or len(test)):
        return
    if settings.name == "temporal":
        raise UserError(
            f"{data.name}: too few {data.noun} or distinct times for training, validation and test periods. "
            f"Give more {data.noun}, or use split=holdout."
        )
    raise UserError(
        f"{data.name}: {len(data.ratings):,} {data.noun} are too few for {settings.folds} folds of at least "
        f"{_SMALLEST_PART}. Give more {data.noun}, or lower split.folds."
    )


def _scale(name: str, values: Floats, reading: DataSettings) -> Scale:
    if values.min() == values.max():
        raise UserError(
            f"{name}: every rating outside the test set is {values[0]:g}, so there is nothing to learn. "
            "Give ratings that differ; a click log needs more clicks, and its 0 rows too."
        )
    return Scale.of(values, reading.liked_above, reading.scale)
