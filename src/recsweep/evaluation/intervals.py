"""How sure a score or a difference is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from recsweep.tasks import Evaluation, Metric
from recsweep.util.arrays import Floats

LEVEL = 0.05
USER_GROUPS = 64
_RESAMPLES = 400


@dataclass(frozen=True)
class Interval:
    """`low` and `high` are None where the data cannot give them."""

    estimate: float
    low: float | None = None
    high: float | None = None


class Lead(NamedTuple):
    """A model's score beside another's on the same rows. `interval` is of their difference, and positive is ahead."""

    metric: Metric
    own: float
    other: float
    interval: Interval

    @classmethod
    def between(cls, own: Evaluation, other: Evaluation, metric: Metric) -> Self:
        scores = np.array([[metric(own)], [metric(other)]])
        return cls.over_seeds(scores, [[bootstrap_users(each, metric)] for each in (own, other)], metric)

    @classmethod
    def over_seeds(cls, scores: Floats, resampled: Sequence[Sequence[Sequence[float]]], metric: Metric) -> Self:
        """Both arguments have the model's first and then the other's, each by seed."""
        own, other = scores.mean(axis=1).tolist()
        return cls(metric, own, other, differences_from_first(scores, resampled, metric)[1])


class Variance(NamedTuple):
    """One part of an estimate's variance, and the degrees of freedom with which that is known."""

    value: float
    freedom: float


def bootstrap_users(found: Evaluation, metric: Metric) -> list[float]:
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


def bootstrap_interval(estimate: float, resampled: Sequence[float]) -> Interval:
    """A normal interval from the bootstrap's spread."""
    finite = np.asarray(resampled)[np.isfinite(resampled)]
    if len(finite) < 2:
        return Interval(estimate)
    return _around(estimate, special.ndtri(1 - LEVEL / 2) * finite.std(ddof=1))


def differences_from_first(
    scores: Floats, resampled: Sequence[Sequence[Sequence[float]]], metric: Metric
) -> list[Interval]:
    """How much worse each model is than the first, paired on the same users. Both arguments are by model and seed.

    The seeds' test sets have much the same users, so more seeds do not shrink the part of the variance that is theirs.
    """
    gaps = [Interval(0.0)]
    for own, samples in zip(scores[1:], resampled[1:], strict=True):
        by_seed = metric.sign * (own - scores[0])
        differences = [np.subtract(*pair) for pair in zip(samples, resampled[0], strict=True)]
        finite = [each[np.isfinite(each)] for each in differences]
        parts = []
        if all(len(each) > 1 for each in finite):
            parts.append(Variance(fmean(each.var(ddof=1) for each in finite), math.inf))
            if len(by_seed) > 1:
                parts.append(run_variance(by_seed[None]))
        gaps.append(t_interval(float(by_seed.mean()), parts, LEVEL / 2 / (len(scores) - 1)))
    return gaps


def jackknife_scores(found: Evaluation, metric: Metric, users: int) -> list[float]:
    """The score without each group of the data's `users` in turn. A user's group is the same in every fold."""
    count = min(USER_GROUPS, users)
    present, groups = np.unique(found.users % count, return_inverse=True)
    if len(present) < 2:
        return [math.nan]
    score = metric.reweighted(found, groups)
    return [score((present != group).astype(np.float64)) for group in range(count)]


def user_variance(without: Floats) -> Variance:
    """The jackknife's, from an estimate without each group of users."""
    freedom = len(without) - 1
    return Variance(float(freedom * without.var()), freedom)


def run_variance(runs: Floats) -> Variance:
    """Of the mean of independent runs. Those in one row differ by their seeds alone."""
    rows, columns = runs.shape
    return Variance(float(runs.var(axis=1, ddof=1).mean() / runs.size), rows * (columns - 1))


def fold_variance(folds: Floats, validation_ratio: float) -> Variance:
    """Nadeau and Bengio's: folds share training data, so it is s²(1/folds + validation/training), not s²/folds."""
    return Variance(float(folds.var(ddof=1) * (1 / folds.size + validation_ratio)), folds.size - 1)


def t_interval(estimate: float, parts: Sequence[Variance], tail: float) -> Interval:
    """From independent parts of the variance, by Satterthwaite's rule. `tail` is the chance beyond each end."""
    if not parts:
        return Interval(estimate)
    total = sum(part.value for part in parts)
    if not total:
        return _around(estimate, 0)
    doubt = sum((part.value / total) ** 2 / part.freedom for part in parts)
    freedom = 1 / doubt if doubt else math.inf
    return _around(estimate, special.stdtrit(freedom, 1 - tail) * math.sqrt(total))


def _around(estimate: float, reach: float) -> Interval:
    return Interval(estimate, float(estimate - reach), float(estimate + reach))
