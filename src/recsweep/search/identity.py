"""A study's identity: everything that can change a trial's result. Runs with the same identity share one study.

A stored study must keep its identity when recsweep gains a setting. A setting is therefore included only if it differs
from its field's default, and that default must be the behaviour from before the setting existed. The settings of
format 1 are always included.
"""

import hashlib
import json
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
_ORIGINAL_TARGETS = {current: original for original, current in MOVED_CLASSES.items()}


def identity_of(config: Config, data: Dataset) -> Identity:
    """Return the identity of this sweep, as a flat mapping of JSON values. The budget is not part of it."""
    plan = Plan.on(config, data)
    search = plan.search.model_dump(exclude=_BUDGET)
    sections = {
        "data": {"hash": data.digest, "liked_above": config.data.liked_above},
        "split": config.split.model_dump(),
        "search": search | {"metric": plan.metric.name, "order": list(plan.space)},
        "variants": config.variants,
        "learners": {name: _learner_identity(learner) for name, learner in plan.learners.items()},
        "graphs": {file: _matrix_digest(data.items.links[file]) for file in _graph_files(plan, data)},
        "seed": config.seed,
        "device": config.device,
    }
    identity = _learner_identity(plan.main_learner) | flatten(sections)
    if config.data.scale:
        identity["data.scale"] = config.data.scale
    if config.data.seen != "exclude":
        identity["data.seen"] = config.data.seen
    if config.data.ties != "together":
        identity["data.ties"] = config.data.ties
    if data.stratified:
        identity[STRATIFIED] = True
    identity |= config.splitter.identity(data)
    if metric := plan.task.custom_metric:
        identity[METRIC_SOURCE] = source_digest(metric.function)
    if config.seed in config.provenance.earlier:
        identity[EARLIER] = config.provenance.earlier[config.seed]
    for section in ("split", "search"):
        _drop_new_defaults(identity, section, getattr(config, section))
    return json.loads(json.dumps(identity))


def _learner_identity(learner: Learner) -> Identity:
    """Return the part of an identity that describes one model and its optimizer."""
    model = learner.model
    optimizer = learner.optimizer.model_dump() if learner.optimizer else None
    identity = flatten({"model": model.model_dump(exclude_unset=True), "optimizer": optimizer, "ties": learner.ties})
    identity["model._target_"] = _ORIGINAL_TARGETS.get(model.target, model.target)
    for section in ("model", "optimizer"):
        _drop_new_defaults(identity, section, getattr(learner, section))
    if source := source_digest(*map(type, model.parts)):
        identity[SOURCE] = source
    return identity


def _graph_files(plan: Plan, data: Dataset) -> set[str]:
    """Return the item graph files that this sweep uses. The data may also hold those of a job's other sweeps."""
    recipes = plan.extreme_recipes() if data.items.links else []
    return {file for recipe in recipes for file in recipe.model.graph_files}


def _matrix_digest(matrix: sparse.csr_array) -> str:
    rows, columns = (indices.astype(np.int64) for indices in matrix.tocoo().coords)
    return hashlib.sha256(rows.tobytes() + columns.tobytes() + matrix.data.tobytes()).hexdigest()[:16]


def _drop_new_defaults(identity: Identity, section: str, settings: Settings | None) -> None:
    """Remove the section's settings that were added after format 1 and have their default values.

    The fields that a plug-in model adds are never removed.
    """
    if settings is None:
        return
    kinds = [kind for kind in type(settings).__mro__ if issubclass(kind, Settings)]
    builtin = next(kind for kind in kinds if is_builtin(kind.__module__))
    for name, field in builtin.model_fields.items():
        key = field.alias or name
        default = field.get_default(call_default_factory=True)
        if key not in _FORMAT_1[section].split() and getattr(settings, name) == default:
            for flat_key in flatten(settings.model_dump(include={name}), f"{section}."):
                identity.pop(flat_key, None)


def study_name(config: Config, data: Dataset, identity: Identity) -> str:
    """Return the name given with `study=`, or else a name that ends in a hash of the identity."""
    parts = (config.name, config.model.name, slug(data.name)[:40], fingerprint(identity))
    return config.study or slug("-".join(filter(None, parts)))


def describe_differences(old: Identity, new: Identity) -> str:
    """Describe how two identities differ, as in "seed was 0 and is now 1". Return "" if they are equal."""
    changes = []
    for name in old | new:
        was = old.get(name, "not set")
        now = new.get(name, "not set")
        if was == now:
            continue
        if name in (SOURCE, METRIC_SOURCE) and name in new:
            changes.append(f"the {'model' if name == SOURCE else 'metric'}'s source code has changed")
        else:
            changes.append(f"{name} was {was} and is now {now}")
    if len(changes) > _MAX_NAMED:
        changes[_MAX_NAMED:] = [f"and {len(changes) - _MAX_NAMED} more"]
    return "; ".join(changes)
