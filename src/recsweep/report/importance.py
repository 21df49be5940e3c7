"""Which settings mattered: how much of the score's variation over the space each explains alone (fANOVA).

A Gaussian process is fitted to every trial's first fold, pruned ones too: the complete trials alone show where the
sampler went, and not why. Optuna's random forest is not used, as it misjudges the regions with few trials.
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


def shares(space: Space, trials: Sequence[Trial], metric: Metric) -> dict[str, float]:
    """Largest first, and adding up to 1. Empty with too few settings or trials, or if no score differs."""
    scored = with_first_fold(trials)
    random = np.random.default_rng(0)
    scored = [scored[place] for place in random.permutation(len(scored))[:_MAX_TRIALS]]
    names = [name for name in space if not space.distributions[name].single()]
    scores = [trial.folds[0].scores[metric.name] for trial in scored]
    if len(names) < 2 or len(scored) < _MIN_TRIALS or len(set(scores)) < 2:
        return {}
    tried = [_encoded(space, name, [trial.params[name] for trial in scored]) for name in names]
    surrogate = _fitted(np.hstack(tried), scores)
    levels = {name: _levels(space, name) for name in names}
    draws = {name: random.permutation(np.resize(own, (_DRAWS, own.shape[1]))) for name, own in levels.items()}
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


def _fitted(points: Floats, scores: list[float]) -> Any:
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    smooth = kernels.ConstantKernel() * kernels.Matern(np.ones(points.shape[1]), (0.05, 100), nu=1.5)
    process = GaussianProcessRegressor(smooth + kernels.WhiteKernel(0.1, (1e-4, 1)), normalize_y=True)
    with warnings.catch_warnings(action="ignore"):  # a setting without effect ends at the bound of its length
        return process.fit(points, scores)


def _encoded(space: Space, name: str, values: Sequence[Any]) -> Floats:
    """A row for each value: its place from 0 to 1 in a range or among listed numbers, or else a column a choice."""
    ends = space.extremes(name)
    if not isinstance(space.values(name), tuple):
        place = math.log if space.is_log(name) else float
        return np.interp([[place(value)] for value in values], [*map(place, ends)], [0, 1])
    if space.is_numeric(name):
        return np.interp([[value] for value in values], sorted(ends), np.linspace(0, 1, len(ends)))
    return np.array([[value == choice for choice in ends] for value in values], float)


def _levels(space: Space, name: str) -> Floats:
    """Encoded values that cover the setting evenly."""
    values = space.values(name)
    if values is not None and (isinstance(values, tuple) or len(values) <= _LEVELS):
        return _encoded(space, name, values[:: math.ceil(len(values) / _DRAWS)])
    return (np.arange(_LEVELS)[:, None] + 0.5) / _LEVELS
