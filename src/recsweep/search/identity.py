"""What makes two runs the same study: everything that can change a trial's result, and nothing else.

A stored study must keep its identity when settings are added. So a setting counts only where it differs from its
field's default, which must be what recsweep did before it had that setting. The settings of format 1 always count.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from recsweep.config.plan import Plan
from recsweep.config.schema import Config, Learner
from recsweep.data import Dataset
from recsweep.migrations.class_paths import MOVED_CLASSES
from recsweep.models.plugin_source import is_builtin
from recsweep.models.plugins import source_digest
from recsweep.util.files import slug
from recsweep.util.hashing import fingerprint
from recsweep.util.settings import Settings, flatten

Identity = dict[str, Any]
SOURCE = "model.source"
METRIC_SOURCE = "search.metric_source"
EARLIER = "from"
STRATIFIED = "split.stratified"

_FORMAT_1 = {  # never add to this
    "model": "_target_ name task attributes k lambda1 lambda2 lambda3 biases init_scale graph theta neighbours "
    "embed_dim samples burn_in implicit max_rank",
    "optimizer": "name lr epochs patience batch_size weight_decay",
    "split": "name folds shuffle test validation refit",
    "search": "sampler pruner parallel repeats checkpoints metric space",
}
_BUDGET = {"trials", "default_trials", "timeout"}
_MAX_NAMED = 4
_FIRST_TARGETS = {now: first for first, now in MOVED_CLASSES.items()}


def identity_of(config: Config, data: Dataset) -> Identity:
    plan = Plan.on(config, data)
    search = plan.search.model_dump(exclude=_BUDGET)
    sections = {
        "data": {"hash": data.digest, "liked_above": config.data.liked_above},
        "split": config.split.model_dump(),
        "search": search | {"metric": plan.metric.name, "order": list(plan.space)},
        "variants": config.variants,
        "learners": {name: _of_learner(learner) for name, learner in plan.learners.items()},
        "graphs": {file: _of_matrix(data.items.links[file]) for file in _graph_files(plan, data)},
        "seed": config.seed,
        "device": config.device,
    }
    identity = _of_learner(plan.own) | flatten(sections)
    if config.data.scale:
        identity["data.scale"] = config.data.scale
    if config.data.seen != "exclude":
        identity["data.seen"] = config.data.seen
    if data.stratified:
        identity[STRATIFIED] = True
    identity |= config.splitter.identity(data)
    if metric := plan.task.custom_metric:
        identity[METRIC_SOURCE] = source_digest(metric.function)
    if config.seed in config.provenance.earlier:
        identity[EARLIER] = config.provenance.earlier[config.seed]
    for section in ("split", "search"):
        for name in _later_and_unchanged(section, getattr(config, section)):
            identity.pop(name, None)
    return json.loads(json.dumps(identity))


def _of_learner(learner: Learner) -> Identity:
    model = learner.model
    optimizer = learner.optimizer.model_dump() if learner.optimizer else None
    identity = flatten({"model": model.model_dump(exclude_unset=True), "optimizer": optimizer, "ties": learner.ties})
    identity["model._target_"] = _FIRST_TARGETS.get(model.target, model.target)
    for section in ("model", "optimizer"):
        for name in _later_and_unchanged(section, getattr(learner, section)):
            identity.pop(name, None)
    if source := source_digest(*map(type, model.parts)):
        identity[SOURCE] = source
    return identity


def _graph_files(plan: Plan, data: Dataset) -> set[str]:
    """The data may hold those of a job's other sweeps too."""
    recipes = plan.extreme_recipes() if data.items.links else []
    return {file for recipe in recipes for file in recipe.model.graph_files}


def _of_matrix(matrix: sparse.csr_array) -> str:
    rows, columns = (places.astype(np.int64) for places in matrix.tocoo().coords)
    return hashlib.sha256(rows.tobytes() + columns.tobytes() + matrix.data.tobytes()).hexdigest()[:16]


def _later_and_unchanged(section: str, settings: Settings | None) -> Iterator[str]:
    """The fields that a user's own model adds are not among these: they always count."""
    if settings is None:
        return
    kinds = [kind for kind in type(settings).__mro__ if issubclass(kind, Settings)]
    ours = next(kind for kind in kinds if is_builtin(kind.__module__))
    for name, field in ours.model_fields.items():
        key = field.alias or name
        default = field.get_default(call_default_factory=True)
        if key not in _FORMAT_1[section].split() and getattr(settings, name) == default:
            yield from flatten(settings.model_dump(include={name}), f"{section}.")


def study_name(config: Config, data: Dataset, identity: Identity) -> str:
    """The user's name for the study, or one that changes with its identity."""
    parts = (config.name, config.model.name, slug(data.name)[:40], fingerprint(identity))
    return config.study or slug("-".join(filter(None, parts)))


def describe_differences(old: Identity, new: Identity) -> str:
    """Such as `seed was 0 and is now 1`. Empty if there are none."""
    absent = "not set"
    changes = []
    for name in old | new:
        was = old.get(name, absent)
        now = new.get(name, absent)
        if was == now:
            continue
        if name in (SOURCE, METRIC_SOURCE) and name in new:
            changes.append(f"the {'model' if name == SOURCE else 'metric'}'s source code has changed")
        else:
            changes.append(f"{name} was {was} and is now {now}")
    if len(changes) > _MAX_NAMED:
        changes[_MAX_NAMED:] = [f"and {len(changes) - _MAX_NAMED} more"]
    return "; ".join(changes)
