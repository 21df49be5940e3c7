"""Confidence intervals for scores and for differences between models."""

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
_BOOTSTRAP_SAMPLES = 400


@dataclass(frozen=True)
class Interval:
    """An estimate with its confidence interval. `low` and `high` are None if there is too little data for one."""

    estimate: float
    low: float | None = None
    high: float | None = None


class PairedComparison(NamedTuple):
    """A paired comparison of a model with another model on the same held-out interactions.

    Attributes:
        metric: The metric that is compared.
        own: The model's score.
        other: The other model's score.
        interval: The difference with its confidence interval. It is positive if the model is better than the other.
    """

    metric: Metric
    own: float
    other: float
    interval: Interval

    @classmethod
    def between(cls, own: Evaluation, other: Evaluation, metric: Metric) -> Self:
        """Compare two evaluations of the same users, by a paired bootstrap."""
        scores = np.array([[metric(own)], [metric(other)]])
        return cls.over_seeds(scores, [[bootstrap_users(evaluation, metric)] for evaluation in (own, other)], metric)

    @classmethod
    def over_seeds(cls, scores: Floats, resampled: Sequence[Sequence[Sequence[float]]], metric: Metric) -> Self:
        """Compare two models over several seeds. `scores` and `resampled` are indexed by model and then by seed."""
        own, other = scores.mean(axis=1).tolist()
        return cls(metric, own, other, differences_from_first(scores, resampled, metric)[1])


class Variance(NamedTuple):
    """One component of an estimate's variance, with its degrees of freedom."""

    value: float
    freedom: float


def bootstrap_users(evaluation: Evaluation, metric: Metric) -> list[float]:
    """Compute the score in each bootstrap sample of users. Evaluations of the same users get the same samples.

    One user's errors are correlated, so resampling interactions would make the intervals too narrow.
    """
    users = len(np.unique(evaluation.users))
    if users < 2:
        return []
    score = evaluation.by_user(metric)
    random = np.random.default_rng(0)
    draws = (random.integers(users, size=users) for _ in range(_BOOTSTRAP_SAMPLES))
    return [score(np.bincount(drawn, minlength=users).astype(np.float64)) for drawn in draws]


def bootstrap_interval(estimate: float, resampled: Sequence[float]) -> Interval:
    """Return a normal interval around the estimate, from the standard deviation of the bootstrap scores."""
    finite = np.asarray(resampled)[np.isfinite(resampled)]
    if len(finite) < 2:
        return Interval(estimate)
    return _around(estimate, special.ndtri(1 - LEVEL / 2) * finite.std(ddof=1))


def differences_from_first(
    scores: Floats, resampled: Sequence[Sequence[Sequence[float]]], metric: Metric
) -> list[Interval]:
    """Estimate how much worse each model is than the first, paired on the same users.

    `scores` and the bootstrap scores `resampled` are indexed by model and then by seed. The seeds' test sets have
    mostly the same users, so more seeds do not shrink the variance that comes from sampling users.
    """
    gaps = [Interval(0.0)]
    for model_scores, samples in zip(scores[1:], resampled[1:], strict=True):
        by_seed = metric.sign * (model_scores - scores[0])
        differences = [np.subtract(*pair) for pair in zip(samples, resampled[0], strict=True)]
        finite = [each[np.isfinite(each)] for each in differences]
        components = []
        if all(len(each) > 1 for each in finite):
            components.append(Variance(fmean(each.var(ddof=1) for each in finite), math.inf))
            if len(by_seed) > 1:
                components.append(run_variance(by_seed[None]))
        gaps.append(t_interval(float(by_seed.mean()), components, LEVEL / 2 / (len(scores) - 1)))
    return gaps


def jackknife_scores(evaluation: Evaluation, metric: Metric, users: int) -> list[float]:
    """Compute the score with each group of users left out in turn.

    `users` is the number of users in the whole data set. A user's group is the same in every fold.
    """
    count = min(USER_GROUPS, users)
    present, groups = np.unique(evaluation.users % count, return_inverse=True)
    if len(present) < 2:
        return [math.nan]
    score = metric.reweighted(evaluation, groups)
    return [score((present != group).astype(np.float64)) for group in range(count)]


def user_variance(jackknifed: Floats) -> Variance:
    """Return the jackknife variance, from the estimates with each group of users left out."""
    freedom = len(jackknifed) - 1
    return Variance(float(freedom * jackknifed.var()), freedom)


def run_variance(runs: Floats) -> Variance:
    """Return the variance of the mean of independent runs. The runs in one row differ only by their seeds."""
    rows, columns = runs.shape
    return Variance(float(runs.var(axis=1, ddof=1).mean() / runs.size), rows * (columns - 1))


def fold_variance(folds: Floats, validation_ratio: float) -> Variance:
    """Return the variance of the mean over folds, with Nadeau and Bengio's correction.

    Folds share training data, so the variance is s²(1/folds + validation/training), not s²/folds.
    """
    return Variance(float(folds.var(ddof=1) * (1 / folds.size + validation_ratio)), folds.size - 1)


def t_interval(estimate: float, components: Sequence[Variance], tail: float) -> Interval:
    """Return a t interval from independent variance components, with Satterthwaite's degrees of freedom.

    `tail` is the probability beyond each end of the interval.
    """
    if not components:
        return Interval(estimate)
    total = sum(component.value for component in components)
    if not total:
        return _around(estimate, 0)
    inverse_freedom = sum((component.value / total) ** 2 / component.freedom for component in components)
    freedom = 1 / inverse_freedom if inverse_freedom else math.inf
    return _around(estimate, special.stdtrit(freedom, 1 - tail) * math.sqrt(total))


def _around(estimate: float, half_width: float) -> Interval:
    return Interval(estimate, float(estimate - half_width), float(estimate + half_width))
