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


def user_interval(found: Evaluation, metric: Metric) -> Interval:
    return _bootstrap_interval(metric(found), _resample_users([found], metric)[:, 0])


def gaps_to_first(evaluations: Sequence[Evaluation], metric: Metric) -> list[Interval]:
    """How much worse each is than the first, paired on the same users."""
    losses = [metric.sign * metric(found) for found in evaluations]
    resampled = metric.sign * _resample_users(evaluations, metric)
    gaps = [Interval(0.0)]
    for n in range(1, len(losses)):
        gaps.append(_bootstrap_interval(losses[n] - losses[0], resampled[:, n] - resampled[:, 0], len(losses) - 1))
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


def _resample_users(evaluations: Sequence[Evaluation], metric: Metric) -> Floats:
    """Each evaluation's score (columns) in each bootstrap sample of users (rows).

    One user's errors go together, so resampling ratings would make intervals too narrow.
    """
    users = len(np.unique(evaluations[0].users))
    if users < 2:
        return np.empty((0, len(evaluations)))
    reweighted = [found.by_user(metric) for found in evaluations]
    random = np.random.default_rng(0)
    scores = np.empty((_RESAMPLES, len(evaluations)))
    for row in range(_RESAMPLES):
        weights = np.bincount(random.integers(users, size=users), minlength=users).astype(np.float64)
        scores[row] = [score(weights) for score in reweighted]
    return scores[np.isfinite(scores).all(axis=1)]


def _bootstrap_interval(estimate: float, resampled: Floats, comparisons: int = 1) -> Interval:
    """A normal interval from the bootstrap's spread, widened by Bonferroni's rule for several comparisons."""
    if len(resampled) < 2:
        return Interval(estimate)
    return _around(estimate, special.ndtri(1 - LEVEL / 2 / comparisons) * resampled.std(ddof=1))


def _around(estimate: float, reach: float) -> Interval:
    return Interval(estimate, float(estimate - reach), float(estimate + reach))
