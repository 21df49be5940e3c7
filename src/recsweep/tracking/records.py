"""What MLflow shows of a sweep. The names are the same for every model, so that its views can mix them."""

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
from recsweep.util.text import format_params

STUDY = "recsweep.study"  # the tag that every run of ours has
TRIAL = "recsweep.trial"
PARENT = "mlflow.parentRunId"
_STATUS = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}


@dataclass(frozen=True)
class RunRecord:
    """A run's content. Parameters can never change, so whatever might is a tag. Metrics are by step.

    A parent's has the description of the `data` for all its runs, and may have a `view` of them.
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
        return as_text(self.name)[:250]


def parent_params(plan: Plan, identity: Identity) -> dict[str, Any]:
    """What holds for every trial. The default of a setting that varies would contradict the winner's scores."""
    varying = plan.varying
    by_variant = ("variants.", "learners.", "model.", "optimizer") if plan.learners else ("variants.",)
    params = {
        name: value for name, value in identity.items() if name not in varying and not name.startswith(by_variant)
    }
    if not plan.learners:
        params["model._target_"] = plan.model.target  # the identity keeps the name that a moved class had first
    if plan.variants:
        params["variants"] = json.dumps(plan.variants, ensure_ascii=False)
    return params


def trial_record(trial: Trial, plan: Plan, identity: Identity, what_if: str = "") -> RunRecord:
    """MLflow shows a metric's last step, so curves and final scores have different names."""
    scores = {f"validation_{name}": score for name, score in trial.scores.items()} | trial.fold_scores
    metrics = {name: {0: score} for name, score in scores.items()}
    if trial.mean:
        metrics["best_epoch"] = {0: trial.mean.epoch}
        metrics["curve_train_loss"] = trial.mean.losses
        metrics[f"curve_validation_{plan.metric.name}"] = trial.mean.curve
    for name in filter(plan.space.spans_decades, plan.space):  # its charts of parameters have no log axis
        metrics[f"log10_{name}"] = {0: math.log10(trial.params[name])}
    shared = {"seed": plan.seed, "data.hash": identity["data.hash"], "split": identity["split.name"]}
    params = plan.settings(trial.params) | trial.params | shared
    tags = {"state": trial.state, "code_version": trial.code}
    optional = {"reason": trial.reason, "what_if": what_if, "from": trial.source}
    tags |= {name: text for name, text in optional.items() if text}
    about = [f"#{trial.number} seed {plan.seed}", what_if, format_params(trial.params, plan.model.display_name)]
    name = f"{', '.join(filter(None, about))} [{fingerprint(identity)}]"
    return RunRecord(name, params, tags, metrics, _STATUS[trial.state])


def as_key(name: str) -> str:
    """MLflow refuses a whole batch for one key that it does not like. Names that differ keep keys that differ."""
    key = re.sub(r"[^\w.\- ]+|^\.", "_", name)[:240]
    return key if key == name else f"{key}_{fingerprint(name)}"


def as_text(value: Any) -> str:
    """Without passwords, and without the characters that a database refuses."""
    return redact(str(value)).replace("\0", "").encode(errors="replace").decode()[:5000]


def as_texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {as_key(name): as_text(value) for name, value in values.items()}
