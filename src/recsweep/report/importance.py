"""Hyperparameter importance by fANOVA: the share of the score's variance that each hyperparameter explains alone.

A Gaussian process is fitted to the first-fold score of every trial. Pruned trials are included, because the complete
trials only cover the regions that the sampler preferred. Optuna's random forest is not used, because it misjudges
regions with few trials.
"""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from recsweep.config.space import Space
from recsweep.search.trials import Trial, with_first_fold
from recsweep.tasks import Metric
from recsweep.util.arrays import Floats

_MIN_TRIALS = 8
_MAX_TRIALS = 300
_LEVELS = 16
_DRAWS = 64


def importances(space: Space, trials: Sequence[Trial], metric: Metric) -> dict[str, float]:
    """Return each hyperparameter's importance, largest first. The importances add up to 1.

    The result is empty if there are too few hyperparameters or trials, or if all the scores are equal.
    """
    scored = with_first_fold(trials)
    random = np.random.default_rng(0)
    scored = [scored[index] for index in random.permutation(len(scored))[:_MAX_TRIALS]]
    names = [name for name in space if not space.distributions[name].single()]
    scores = [trial.folds[0].scores[metric.name] for trial in scored]
    if len(names) < 2 or len(scored) < _MIN_TRIALS or len(set(scores)) < 2:
        return {}
    features = [_encoded(space, name, [trial.params[name] for trial in scored]) for name in names]
    surrogate = _fit_surrogate(np.hstack(features), scores)
    levels = {name: _levels(space, name) for name in names}
    draws = {name: random.permutation(np.resize(rows, (_DRAWS, rows.shape[1]))) for name, rows in levels.items()}
    variances = {}
    for name in names:
        means = []
        for level in levels[name]:
            points = draws | {name: np.tile(level, (_DRAWS, 1))}
            means.append(surrogate.predict(np.hstack(list(points.values()))).mean())
        variances[name] = float(np.var(means))
    total = sum(variances.values())
    largest_first = sorted(variances, key=lambda name: -variances[name])
    return {name: variances[name] / total for name in largest_first} if total else {}


def _fit_surrogate(points: Floats, scores: list[float]) -> Any:
    """Fit a Gaussian process that predicts the score from the encoded hyperparameters."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    smooth = kernels.ConstantKernel() * kernels.Matern(np.ones(points.shape[1]), (0.05, 100), nu=1.5)
    process = GaussianProcessRegressor(smooth + kernels.WhiteKernel(0.1, (1e-4, 1)), normalize_y=True)
    # The length scale of a hyperparameter with no effect reaches its upper bound, which scikit-learn warns about.
    with warnings.catch_warnings(action="ignore"):
        return process.fit(points, scores)


def _encoded(space: Space, name: str, values: Sequence[Any]) -> Floats:
    """Encode a hyperparameter's values, one row per value.

    A value from a range or a list of numbers becomes its position from 0 to 1. Other choices are one-hot encoded.
    """
    extremes = space.extremes(name)
    if not isinstance(space.values(name), tuple):
        scale = math.log if space.is_log(name) else float
        return np.interp([[scale(value)] for value in values], [*map(scale, extremes)], [0, 1])
    if space.is_numeric(name):
        return np.interp([[value] for value in values], sorted(extremes), np.linspace(0, 1, len(extremes)))
    return np.array([[value == choice for choice in extremes] for value in values], float)


def _levels(space: Space, name: str) -> Floats:
    """Return encoded values that cover a hyperparameter's range evenly."""
    values = space.values(name)
    if values is not None and (isinstance(values, tuple) or len(values) <= _LEVELS):
        return _encoded(space, name, values[:: math.ceil(len(values) / _DRAWS)])
    return (np.arange(_LEVELS)[:, None] + 0.5) / _LEVELS
