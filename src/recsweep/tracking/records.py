"""What a sweep logs to MLflow. Every model uses the same names, so that one view can compare different models."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from recsweep.config.plan import Plan
from recsweep.redaction import redact
from recsweep.search.identity import Identity
from recsweep.search.trials import Trial
from recsweep.tracking.views import View
from recsweep.util.hashing import fingerprint
from recsweep.util.settings import flatten
from recsweep.util.text import format_params

STUDY = "recsweep.study"  # the tag that every run of recsweep has
TRIAL = "recsweep.trial"
PARENT = "mlflow.parentRunId"
_STATUS = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}


@dataclass(frozen=True)
class RunRecord:
    """The content of an MLflow run.

    Attributes:
        params: Values that never change. MLflow cannot update a parameter, so anything that may change is a tag.
        metrics: Each metric's values, by step.
        data: On a parent run, the description of the data set of all its runs.
        view: On a parent run, the saved view of its runs.
    """

    name: str = ""
    params: Mapping[str, Any] = field(default_factory=dict)
    tags: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, Mapping[int, float]] = field(default_factory=dict)
    status: str = "FINISHED"
    data: dict[str, Any] = field(default_factory=dict)
    view: View | None = None

    @property
    def run_name(self) -> str:
        """The name in a form that MLflow accepts."""
        return as_value(self.name)[:250]


def parent_params(plan: Plan, identity: Identity) -> dict[str, Any]:
    """Return the settings that all trials share.

    A searched hyperparameter is left out, because its default value would not match the best trial's scores.
    """
    varying = plan.varying
    by_variant = ("variants.", "learners.", "model.", "optimizer") if plan.learners else ("variants.",)
    params = {
        name: value for name, value in identity.items() if name not in varying and not name.startswith(by_variant)
    }
    if not plan.learners:
        params["model._target_"] = plan.model.target  # the identity keeps the original path of a class that has moved
    if plan.variants:
        params["variants"] = json.dumps(plan.variants, ensure_ascii=False)
    return params


def trial_record(trial: Trial, plan: Plan, identity: Identity, what_if: str = "") -> RunRecord:
    """Describe a trial as an MLflow run.

    MLflow shows a metric's last step, so learning curves and final scores have different names.
    """
    scores = {f"validation_{name}": score for name, score in trial.scores.items()} | trial.fold_scores
    metrics = {name: {0: score} for name, score in scores.items()}
    if trial.mean:
        metrics["best_epoch"] = {0: trial.mean.epoch}
        metrics["curve_train_loss"] = trial.mean.losses
        metrics[f"curve_validation_{plan.metric.name}"] = trial.mean.curve
    for name in filter(plan.space.spans_decades, plan.space):  # MLflow's parameter charts have no log axis
        metrics[f"log10_{name}"] = {0: math.log10(trial.params[name])}
    shared = {"seed": plan.seed, "data.hash": identity["data.hash"], "split": identity["split.name"]}
    params = plan.settings(trial.params) | trial.params | shared
    tags = {"state": trial.state, "code_version": trial.code}
    optional = {"reason": trial.reason, "what_if": what_if, "from": trial.source}
    tags |= {name: text for name, text in optional.items() if text}
    about = [f"#{trial.number} seed {plan.seed}", what_if, format_params(trial.params, plan.model.display_name)]
    name = f"{', '.join(filter(None, about))} [{fingerprint(identity)}]"
    return RunRecord(name, params, tags, metrics, _STATUS[trial.state])


def as_metrics(scores: Mapping[str, Any], step: int) -> dict[str, dict[int, float]]:
    """Flatten nested scores into MLflow metrics. The `step` is the number of trials behind the scores.

    MLflow shows a metric's last step, so the scores of a longer search supersede those of a shorter one.
    """
    return {name.replace(".", "_"): {step: value} for name, value in flatten(dict(scores)).items()}


def as_key(name: str) -> str:
    """Turn a name into a valid MLflow key, keeping different names distinct.

    One invalid key would make MLflow reject the whole batch.
    """
    key = re.sub(r"[^\w.\- ]+|^\.", "_", name)[:240]
    return key if key == name else f"{key}_{fingerprint(name)}"


def as_value(value: Any) -> str:
    """Turn a value into text, without passwords and without characters that a database would reject."""
    return redact(str(value)).replace("\0", "").encode(errors="replace").decode()[:5000]


def as_entries(values: Mapping[str, Any]) -> dict[str, str]:
    """Apply `as_key` to the keys and `as_value` to the values."""
    return {as_key(name): as_value(value) for name, value in values.items()}
