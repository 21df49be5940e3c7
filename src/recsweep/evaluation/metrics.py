"""The metrics. Each says once which task it scores, and whether more is better."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from recsweep.arrays import Floats, Ints
from recsweep.models.base import Task

Reweighted = Callable[[Floats], float]


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    task: Task
    maximise: bool

    @property
    def sign(self) -> int:
        """Times a score, this gives a number for which less is better."""
        return -1 if self.maximise else 1

    @property
    def direction(self) -> Literal["minimize", "maximize"]:
        return "maximize" if self.maximise else "minimize"

    def __call__(self, predictions: Floats, truth: Floats) -> float:
        raise NotImplementedError

    def by_user(self, predictions: Floats, truth: Floats, users: Ints) -> Reweighted:
        """The score as a function of how often each user counts, for resampling."""
        raise NotImplementedError


@dataclass(frozen=True)
class MeanLoss(Metric):
    """The mean of a loss for each rating, to a power."""

    loss: Callable[[Floats, Floats], Floats]
    power: float = 1

    def __call__(self, predictions: Floats, truth: Floats) -> float:
        return (float(self.loss(predictions, truth).sum()) / len(truth)) ** self.power

    def by_user(self, predictions: Floats, truth: Floats, users: Ints) -> Reweighted:
        losses, counts = np.bincount(users, self.loss(predictions, truth)), np.bincount(users)
        return lambda weights: float(weights @ losses / (weights @ counts)) ** self.power


class Auc(Metric):
    """The chance that a click scores above a non-click, with ties as halves. NaN without both."""

    def __call__(self, predictions: Floats, truth: Floats) -> float:
        return self.by_user(predictions, truth, np.zeros(len(truth), np.intp))(np.ones(1))

    def by_user(self, predictions: Floats, truth: Floats, users: Ints) -> Reweighted:
        clicks, others = (np.flatnonzero(truth == label) for label in (1, 0))
        clicks, others = (rows[np.argsort(predictions[rows])] for rows in (clicks, others))
        below, up_to = (np.searchsorted(predictions[others], predictions[clicks], side) for side in ("left", "right"))
        click_users, other_users = users[clicks], users[others]

        def score(weights: Floats) -> float:
            passed, counts = np.concatenate([[0], np.cumsum(weights[other_users])]), weights[click_users]
            pairs = counts.sum() * passed[-1]
            return float(counts @ (passed[below] + passed[up_to]) / 2 / pairs) if pairs else np.nan

        return score


def _absolute(predictions: Floats, truth: Floats) -> Floats:
    return np.abs(predictions - truth)


def _squared(predictions: Floats, truth: Floats) -> Floats:
    return np.square(predictions - truth)


def _surprise(predictions: Floats, truth: Floats) -> Floats:
    return -np.log(np.maximum(np.where(truth == 1, predictions, 1 - predictions), 1e-15))


METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        MeanLoss("mae", "MAE", "rating", maximise=False, loss=_absolute),
        MeanLoss("rmse", "RMSE", "rating", maximise=False, loss=_squared, power=0.5),
        Auc("auc", "AUC", "click", maximise=True),
        MeanLoss("logloss", "log loss", "click", maximise=False, loss=_surprise),
    )
}


def metrics_of(task: Task) -> list[Metric]:
    """The task's metrics. Searches use the first unless told otherwise."""
    return [metric for metric in METRICS.values() if metric.task == task]


def score_all(task: Task, predictions: Floats, truth: Floats) -> dict[str, float]:
    return {metric.name: metric(predictions, truth) for metric in metrics_of(task)}
