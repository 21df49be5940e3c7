"""How sure a score or a difference is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from recsweep.arrays import Floats
from recsweep.tasks.metrics import Evaluation, Metric

LEVEL = 0.05
_RESAMPLES = 400


@dataclass(frozen=True)
class Interval:
    """`low` and `high` are None where the data cannot give them."""

    estimate: float
    low: float | None = None
    high: float | None = None


def resample_users(found: Evaluation, metric: Metric) -> list[float]:
    """The score in each bootstrap sample of users. The samples are the same for every evaluation of the same users.

    One user's errors go together, so resampling ratings would make intervals too narrow.
    """
    users = len(np.unique(found.users))
    if users < 2:
        return []
    score = found.by_user(metric)
    random = np.random.default_rng(0)
    draws = (random.integers(users, size=users) for _ in range(_RESAMPLES))
    return [score(np.bincount(drawn, minlength=users).astype(np.float64)) for drawn in draws]


def bootstrap_interval(estimate: float, resampled: Sequence[float] | Floats, comparisons: int = 1) -> Interval:
    """A normal interval from the bootstrap's spread, widened by Bonferroni's rule for several comparisons."""
    finite = np.asarray(resampled)[np.isfinite(resampled)]
    if len(finite) < 2:
        return Interval(estimate)
    return _around(estimate, special.ndtri(1 - LEVEL / 2 / comparisons) * finite.std(ddof=1))


def gaps_to_first(scores: Sequence[float], resampled: Sequence[Sequence[float]], metric: Metric) -> list[Interval]:
    """How much worse each is than the first, paired on the same users."""
    gaps = [Interval(0.0)]
    for score, samples in zip(scores[1:], resampled[1:], strict=True):
        differences = metric.sign * np.subtract(samples, resampled[0])
        gaps.append(bootstrap_interval(metric.sign * (score - scores[0]), differences, len(scores) - 1))
    return gaps


def fold_interval(differences: Floats, validation_ratio: float, comparisons: int = 1) -> Interval:
    """The t interval of paired fold differences, with Nadeau and Bengio's correction and Bonferroni's.

    Folds share training data, so the mean's variance is s²(1/folds + validation/training), not s²/folds.
    """
    count = len(differences)
    mean = float(differences.mean())
    if count < 2:
        return Interval(mean)
    error = differences.std(ddof=1) * np.sqrt(1 / count + validation_ratio)
    return _around(mean, special.stdtrit(count - 1, 1 - LEVEL / 2 / comparisons) * error)


def _around(estimate: float, reach: float) -> Interval:
    return Interval(estimate, float(estimate - reach), float(estimate + reach))
