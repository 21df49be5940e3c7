"""What a model has to beat: the mean alone, and the mean with a bias for each user and item."""

import numpy as np
from scipy import special

from recsweep.arrays import Floats, Ints, kernel
from recsweep.data.splits import Folds, TrainingSet
from recsweep.evaluation.metrics import Metric
from recsweep.evaluation.training import truth_of
from recsweep.models.base import Task
from recsweep.models.factors import Factors

_PENALTIES = (1.0, 3.0, 10.0, 25.0)
_ROUNDS = 10


def best_penalty(folds: Folds, metric: Metric) -> float:
    """The biases' ridge penalty that does best on the first fold, as an untuned baseline would flatter a model."""
    data, ratings = folds.training(0), folds.validation(0)
    truth = truth_of(ratings, folds.scale, metric.task)

    def loss(penalty: float) -> float:
        factors = baselines(data, metric.task, penalty)["biases"]
        return metric.sign * metric(factors.predict(ratings.users, ratings.items, folds.scale), truth)

    return min(_PENALTIES, key=loss)


def baselines(data: TrainingSet, task: Task, penalty: float) -> dict[str, Factors]:
    targets, logistic = data.targets(task), task == "click"
    mean = float(targets.mean(dtype=np.float64))
    mean = special.logit(mean) if logistic else mean
    user_bias, item_bias = (np.zeros(size) for size in data.shape)
    plain = Factors.of_biases(mean, user_bias, item_bias, logistic)
    users, items = data.ratings.users, data.ratings.items
    for _ in range(_ROUNDS):
        _improve(items, item_bias, users, user_bias, targets, mean, penalty, logistic)
        _improve(users, user_bias, items, item_bias, targets, mean, penalty, logistic)
    return {"mean": plain, "biases": Factors.of_biases(mean, user_bias, item_bias, logistic)}


@kernel
def _improve(
    ids: Ints,
    bias: Floats,
    others: Ints,
    other_bias: Floats,
    targets: Floats,
    mean: float,
    penalty: float,
    logistic: bool,
) -> None:
    """A Newton step on one side's biases: exact for ratings, and with the curvature's upper bound for clicks."""
    gradient, curvature = -penalty * bias, np.full(len(bias), penalty)
    for row in range(len(ids)):
        score = mean + bias[ids[row]] + other_bias[others[row]]
        gradient[ids[row]] += targets[row] - (1 / (1 + np.exp(-score)) if logistic else score)
        curvature[ids[row]] += 0.25 if logistic else 1.0
    bias += gradient / curvature
