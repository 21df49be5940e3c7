"""How sure a score or a difference is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from recsweep.arrays import Floats, Ints
from recsweep.evaluation.metrics import Metric

LEVEL = 0.05
_RESAMPLES = 400


@dataclass(frozen=True)
class Interval:
    """`low` and `high` are None where the data cannot give them."""

    estimate: float
    low: float | None = None
    high: float | None = None


def resample_users(metric: Metric, predictions: Sequence[Floats], truth: Floats, users: Ints) -> Floats:
    """Each model's score (columns) in each bootstrap sample of users (rows).

    One user's errors go together, so resampling ratings would make intervals too narrow.
    """
    distinct, users = np.unique(users, return_inverse=True)
    if len(distinct) < 2:
        return np.empty((0, len(predictions)))
    scorers = [metric.by_user(model, truth, users) for model in predictions]
    random, count = np.random.default_rng(0), len(distinct)
    weights = (np.bincount(random.integers(count, size=count), minlength=count) * 1.0 for _ in range(_RESAMPLES))
    scores = np.array([[score(sample) for score in scorers] for sample in weights])
    return scores[np.isfinite(scores).all(axis=1)]


def bootstrap_interval(estimate: float, resampled: Floats, comparisons: int = 1) -> Interval:
    """A normal interval from the bootstrap's spread, widened by Bonferroni's rule for several comparisons."""
    if len(resampled) < 2:
        return Interval(estimate)
    return _around(estimate, special.ndtri(1 - LEVEL / 2 / comparisons) * resampled.std(ddof=1))


def fold_interval(differences: Floats, validation_ratio: float, comparisons: int = 1) -> Interval:
    """The t interval of paired fold differences, with Nadeau and Bengio's correction and Bonferroni's.

    Folds share training data, so the mean's variance is s²(1/folds + validation/training), not s²/folds.
    """
    count, mean = len(differences), float(differences.mean())
    if count < 2:
        return Interval(mean)
    error = differences.std(ddof=1) * np.sqrt(1 / count + validation_ratio)
    return _around(mean, special.stdtrit(count - 1, 1 - LEVEL / 2 / comparisons) * error)


def _around(estimate: float, reach: float) -> Interval:
    return Interval(estimate, float(estimate - reach), float(estimate + reach))
