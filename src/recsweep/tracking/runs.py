"""What MLflow shows of a trial. The names are the same for every model, so that its views can mix them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from recsweep.config.schema import Config
from recsweep.labels import cell_name
from recsweep.search.trials import Trial

_STATUS = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}


@dataclass(frozen=True)
class Entry:
    """A run's content. Parameters can never change, so whatever might is a tag. Metrics are by step."""

    name: str = ""
    params: Mapping[str, Any] = field(default_factory=dict)
    tags: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, Mapping[int, float]] = field(default_factory=dict)
    status: str = "FINISHED"


def trial_entry(trial: Trial, config: Config, data_hash: str) -> Entry:
    """MLflow shows a metric's last step, so curves and final scores have different names."""
    scores = {f"validation_{name}": score for name, score in trial.scores.items()} | trial.fold_scores
    curves = {}
    if trial.mean:
        scores["best_epoch"] = trial.mean.epoch
        curves = {"curve_train_loss": trial.mean.losses, f"curve_validation_{config.metric.name}": trial.mean.curve}
    settings = config.settings(trial.params)
    params = settings | trial.params | {"seed": config.seed, "data.hash": data_hash, "split": config.split.name}
    tags = {"state": trial.state, "code_version": trial.code} | ({"reason": trial.reason} if trial.reason else {})
    metrics = {name: {0: score} for name, score in scores.items()} | curves
    return Entry(cell_name(trial.params, settings["model.name"]), params, tags, metrics, _STATUS[trial.state])
