"""Dividing a data set into what the search may see, and the test ratings that it may not."""

import numpy as np

from recsweep.arrays import Floats, Ints
from recsweep.data.folds import Folds, Part
from recsweep.data.ratings import Dataset, Ratings
from recsweep.data.scale import Scale
from recsweep.data.settings import SplitSettings
from recsweep.errors import UserError

_SMALLEST_PART = 2


def split(
    data: Dataset, settings: SplitSettings, seed: int, liked_above: float | None = None
) -> tuple[Folds, Part | None]:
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
    folds = Folds(ratings, assignment[order].astype(np.int8), settings.folds, scale, data.users, data.items)
    return folds, None if test is None else folds.followed_by(test)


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
