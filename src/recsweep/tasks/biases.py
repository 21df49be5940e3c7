"""What a model of pairs has to beat: the mean alone, and the mean with a bias for each user and item."""

from typing import NamedTuple

import numpy as np

from recsweep.arrays import Floats, Ints
from recsweep.data.folds import TrainingSet
from recsweep.kernels.compiling import kernel
from recsweep.models.base import Goal
from recsweep.scorers.factors import Factors

_ROUNDS = 10


class _Side(NamedTuple):
    """The id in each rating, and the bias of each id."""

    ids: Ints
    bias: Floats


class _Problem(NamedTuple):
    targets: Floats
    mean: float
    penalty: float
    logistic: bool


def constant(data: TrainingSet, goal: Goal) -> Factors:
    users, items = data.shape
    return Factors.of_biases(goal.constant, np.zeros(users), np.zeros(items), goal.loss == "logistic")


def ridge_biases(data: TrainingSet, goal: Goal, penalty: float) -> Factors:
    problem = _Problem(goal.targets, goal.constant, penalty, goal.loss == "logistic")
    users = _Side(data.ratings.users, np.zeros(len(data.users.ids)))
    items = _Side(data.ratings.items, np.zeros(len(data.items.ids)))
    for _ in range(_ROUNDS):
        _improve(items, users, problem)
        _improve(users, items, problem)
    return Factors.of_biases(problem.mean, users.bias, items.bias, problem.logistic)


@kernel
def _improve(side: _Side, other: _Side, problem: _Problem) -> None:
    """A Newton step on one side's biases: exact for ratings, and with the curvature's upper bound for clicks."""
    ids, bias = side
    gradient = -problem.penalty * bias
    curvature = np.full(len(bias), problem.penalty)
    for row in range(len(ids)):
        score = problem.mean + bias[ids[row]] + other.bias[other.ids[row]]
        expected = 1 / (1 + np.exp(-score)) if problem.logistic else score
        gradient[ids[row]] += problem.targets[row] - expected
        curvature[ids[row]] += 0.25 if problem.logistic else 1.0
    bias += gradient / curvature
