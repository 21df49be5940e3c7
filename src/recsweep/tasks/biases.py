"""The baselines of rating and click prediction: the global mean, and the mean with user and item biases."""

import math
from typing import NamedTuple

import numpy as np

from recsweep.data import TrainingSet
from recsweep.kernels.compiling import kernel
from recsweep.models.base import TrainingGoal
from recsweep.scorers.factors import Factors
from recsweep.util.arrays import Floats, Ints

_ROUNDS = 10


class _Biases(NamedTuple):
    """The user biases or the item biases. `ids` has each rating's id, and `counts` each id's number of ratings."""

    ids: Ints
    counts: Ints
    bias: Floats


class _Problem(NamedTuple):
    targets: Floats
    mean: float
    penalty: float
    logistic: bool


def constant(data: TrainingSet, goal: TrainingGoal) -> Factors:
    """Fit the "mean only" baseline, which predicts the same value for every pair."""
    users, items = data.shape
    return Factors.of_biases(goal.constant, np.zeros(users), np.zeros(items), goal.loss == "logistic")


def ridge_biases(data: TrainingSet, goal: TrainingGoal, penalty: float) -> Factors:
    """Fit the "biases only" baseline by alternating ridge regressions, with the regularisation strength `penalty`."""
    problem = _Problem(goal.targets, goal.constant, penalty, goal.loss == "logistic")
    users = _Biases(data.ratings.users, data.counts.users, np.zeros(len(data.users.ids)))
    items = _Biases(data.ratings.items, data.counts.items, np.zeros(len(data.items.ids)))
    for _ in range(_ROUNDS):
        _improve(items, users, problem)
        _improve(users, items, problem)
    return Factors.of_biases(problem.mean, users.bias, items.bias, problem.logistic)


def _improve(updated: _Biases, fixed: _Biases, problem: _Problem) -> None:
    """Take a Newton step on `updated`: exact for ratings, and with the curvature's upper bound for clicks."""
    gradient = -problem.penalty * updated.bias
    _add_errors(updated, fixed, problem, gradient)
    updated.bias[:] += gradient / (problem.penalty + (0.25 if problem.logistic else 1.0) * updated.counts)


@kernel
def _add_errors(updated: _Biases, fixed: _Biases, problem: _Problem, gradient: Floats) -> None:
    for row in range(len(updated.ids)):
        score = problem.mean + updated.bias[updated.ids[row]] + fixed.bias[fixed.ids[row]]
        expected = 1 / (1 + math.exp(-score)) if problem.logistic else score
        gradient[updated.ids[row]] += problem.targets[row] - expected
