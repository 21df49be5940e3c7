"""Dividing a data set into what the search may see, and the test ratings that it may not."""

import numpy as np

from recsweep.arrays import Floats, Ints, Mask
from recsweep.data.folds import Folds, Part
from recsweep.data.ratings import Dataset, Ratings
from recsweep.data.scale import Scale
from recsweep.data.settings import SplitSettings
from recsweep.errors import UserError

_SMALLEST_PART = 2


def split(
    data: Dataset,
    settings: SplitSettings,
    seed: int,
    liked_above: float | None = None,
    ends: tuple[float, ...] | None = None,
) -> tuple[Folds, Part | None]:
    """The folds, and the test ratings if the split has any. Unless its `ends` are given, the scale is the folds'."""
    random = np.random.default_rng(seed)
    total = len(data.ratings)
    times = data.times if settings.name == "temporal" else None
    shuffle = not data.is_ml100k if settings.shuffle is None else settings.shuffle
    if times is not None:
        rows = np.argsort(times, kind="stable")
    elif shuffle:
        rows = random.permutation(total)
        if data.stratified:
            rows = rows[_evenly_spread(data.ratings.values[rows] == 1)]
    else:
        rows = np.arange(total)

    def cut(share: float) -> int:
        """Where the last `share` of the rows begins. Ratings of the same moment stay together."""
        at = min(total - round(total * share), total - 1)
        return at if times is None else int(np.searchsorted(times[rows], times[rows[at]]))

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
    _check_spread(data.name, ratings.values)
    scale = Scale.of(ratings.values, liked_above, ends)
    sizes = tuple(field.size for field in data.context)
    folds = Folds(ratings, assignment[order].astype(np.int8), settings.folds, scale, data.users, data.items, sizes)
    return folds, None if test is None else folds.followed_by(test)


def _evenly_spread(clicks: Mask) -> Ints:
    """An order in which every stretch of rows has the same share of clicks, to within one."""
    places = np.empty(len(clicks))
    for members in (clicks, ~clicks):
        count = np.count_nonzero(members)
        places[members] = (np.arange(count) + 0.5) / count
    return np.argsort(places, kind="stable")


def _check_sizes(data: Dataset, settings: SplitSettings, assignment: Ints, test: Ratings | None) -> None:
    scored = np.bincount(assignment + 1, minlength=settings.folds + 1)[1:]
    if min(scored.min(), len(assignment) - scored.max()) >= _SMALLEST_PART and (test is None or len(test)):
        return
    if settings.name == "temporal":
        raise UserError(
            f"{data.name}: too few ratings or distinct times for training, validation and test periods. "
            "Give more ratings, or use split=holdout."
        )
    raise UserError(
        f"{data.name}: {len(data.ratings):,} ratings are too few for {settings.folds} folds of at least "
        f"{_SMALLEST_PART}. Give more ratings, or lower split.folds."
    )


def _check_spread(name: str, values: Floats) -> None:
    if values.min() == values.max():
        raise UserError(
            f"{name}: every rating outside the test set is {values[0]:g}, so there is nothing to learn. "
            "Give ratings that differ; a click log needs more clicks, and its 0 rows too."
        )
