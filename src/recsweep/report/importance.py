"""Which settings mattered: how much of the score's variation over the space each explains alone (fANOVA).

It uses every trial's first fold, pruned ones too. The complete trials alone show where the sampler went, and not why.
"""

import math
from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import create_trial

from recsweep.config.space import Space
from recsweep.search.trials import Trial
from recsweep.tasks.metrics import Metric

FEWEST_TRIALS = 8
_MOST_TRIALS = 500
_TREES = 24


def shares(space: Space, trials: Sequence[Trial], metric: Metric) -> dict[str, float]:
    """Largest first, and adding up to 1. Empty with too few settings or trials, or if no score differs."""
    scored = [trial for trial in trials if trial.folds and trial.state != "failed"]
    scored = scored[:: math.ceil(len(scored) / _MOST_TRIALS) or 1]
    axes = {name: _axis(space, name) for name in space if not space.distributions[name].single()}
    scores = [trial.folds[0].scores[metric.name] for trial in scored]
    if len(axes) < 2 or len(scored) < FEWEST_TRIALS or len(set(scores)) < 2:
        return {}
    study = optuna.create_study()
    for trial, score in zip(scored, scores, strict=True):
        places = {name: _place(space, name, trial.params[name]) for name in axes}
        study.add_trial(create_trial(params=places, distributions=axes, value=score))
    evaluator = optuna.importance.FanovaImportanceEvaluator(n_trees=_TREES, seed=0)
    return optuna.importance.get_param_importances(study, evaluator=evaluator)


def _axis(space: Space, name: str) -> BaseDistribution:
    """Optuna's fANOVA would weigh a logarithmic range as if it were linear."""
    distribution = space.distributions[name]
    if isinstance(distribution, CategoricalDistribution):
        return distribution
    low, high = (_place(space, name, end) for end in space.extremes(name))
    return FloatDistribution(low, high)


def _place(space: Space, name: str, value: Any) -> Any:
    return math.log(value) if space.is_log(name) else value
