"""What a model of pairs has to beat: the mean alone, and the mean with a bias for each user and item."""

import math
from typing import NamedTuple

import numpy as np

from recsweep.data import TrainingSet
from recsweep.kernels.compiling import kernel
from recsweep.models.base import TrainingGoal
from recsweep.scorers.factors import Factors
from recsweep.util.arrays import Floats, Ints

_ROUNDS = 10


class _Side(NamedTuple):
    """The id in each rating, and each id's number of ratings and bias."""

    ids: Ints
    counts: Ints
    bias: Floats


class _Problem(NamedTuple):
    targets: Floats
    mean: float
    penalty: float
    logistic: bool


def constant(data: TrainingSet, goal: TrainingGoal) -> Factors:
    users, items = data.shape
    return Factors.of_biases(goal.constant, np.zeros(users), np.zeros(items), goal.loss == "logistic")


def ridge_biases(data: TrainingSet, goal: TrainingGoal, penalty: float) -> Factors:
    problem = _Problem(goal.targets, goal.constant, penalty, goal.loss == "logistic")
    users = _Side(data.ratings.users, data.counts.users, np.zeros(len(data.users.ids)))
    items = _Side(data.ratings.items, data.counts.items, np.zeros(len(data.items.ids)))
    for _ in range(_ROUNDS):
        _improve(items, users, problem)
        _improve(users, items, problem)
    return Factors.of_biases(problem.mean, users.bias, items.bias, problem.logistic)


def _improve(side: _Side, other: _Side, problem: _Problem) -> None:
    """A Newton step on one side's biases: exact for ratings, and with the curvature's upper bound for clicks."""
    gradient = -problem.penalty * side.bias
    _add_errors(side, other, problem, gradient)
    side.bias[:] += gradient / (problem.penalty + (0.25 if problem.logistic else 1.0) * side.counts)


@kernel
def _add_errors(side: _Side, other: _Side, problem: _Problem, gradient: Floats) -> None:
    for row in range(len(side.ids)):
        score = problem.mean + side.bias[side.ids[row]] + other.bias[other.ids[row]]
        expected = 1 / (1 + math.exp(-score)) if problem.logistic else score
        gradient[side.ids[row]] += problem.targets[row] - expected
