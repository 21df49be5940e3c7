"""What makes two runs the same study: everything that can change a trial's result, and nothing else.

A stored study must keep its identity when settings are added. So a setting counts only where it differs from its
field's default, which must be what recsweep did before it had that setting. The settings of format 1 always count.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from recsweep.config.plan import Plan
from recsweep.config.schema import Config
from recsweep.data.ratings import Dataset
from recsweep.files import slug
from recsweep.models.plugin_source import is_ours
from recsweep.models.plugins import MOVED, source_digest
from recsweep.settings import Settings, flatten

Identity = dict[str, Any]
SOURCE = "model.source"
STRATIFIED = "split.stratified"

_FORMAT_1 = {  # never add to this
    "model": "_target_ name task attributes k lambda1 lambda2 lambda3 biases init_scale graph theta neighbours "
    "embed_dim samples burn_in implicit max_rank",
    "optimizer": "name lr epochs patience batch_size weight_decay",
    "split": "name folds shuffle test validation refit",
    "search": "sampler pruner parallel repeats checkpoints metric space",
}
_BUDGET = {"trials", "default_trials", "timeout"}
_MOST_NAMED = 4
_FIRST_TARGETS = {now: first for first, now in MOVED.items()}


def identity_of(config: Config, data: Dataset) -> Identity:
    plan = Plan.on(config, data)
    search = plan.search.model_dump(exclude=_BUDGET)
    sections = {
        "data": {"hash": data.digest, "liked_above": config.data.liked_above},
        "split": config.split.model_dump(),
        "search": search | {"metric": plan.metric.name, "order": list(plan.space)},
        "variants": config.variants,
        "seed": config.seed,
        "device": config.device,
    }
    identity = plan.settings({}) | flatten(sections)
    if config.data.scale:
        identity["data.scale"] = config.data.scale
    if config.data.seen != "exclude":
        identity["data.seen"] = config.data.seen
    if data.stratified:
        identity[STRATIFIED] = True
    identity["model._target_"] = _FIRST_TARGETS.get(config.model.target, config.model.target)
    for section in _FORMAT_1:
        for name in _later_and_unchanged(section, getattr(config, section)):
            identity.pop(name, None)
    if source := source_digest(*map(type, config.model.parts)):
        identity[SOURCE] = source
    return json.loads(json.dumps(identity))


def _later_and_unchanged(section: str, settings: Settings | None) -> Iterator[str]:
    """The fields that a user's own model adds are not among these: they always count."""
    if settings is None:
        return
    kinds = [kind for kind in type(settings).__mro__ if issubclass(kind, Settings)]
    ours = next(kind for kind in kinds if is_ours(kind.__module__))
    for name, field in ours.model_fields.items():
        key = field.alias or name
        default = field.get_default(call_default_factory=True)
        if key not in _FORMAT_1[section].split() and getattr(settings, name) == default:
            yield from flatten(settings.model_dump(include={name}), f"{section}.")


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def study_name(config: Config, data: Dataset, identity: Identity) -> str:
    """The user's name for the study, or one that changes with its identity."""
    parts = (config.name, config.model.name, slug(data.name)[:40], fingerprint(identity))
    return config.study or slug("-".join(filter(None, parts)))


def differences(old: Identity, new: Identity) -> str:
    """Such as `seed was 0 and is now 1`. Empty if there are none."""
    absent = "not set"
    changes = []
    for name in old | new:
        was = old.get(name, absent)
        now = new.get(name, absent)
        if was == now:
            continue
        if name == SOURCE and name in new:
            changes.append("the model's source code has changed")
        else:
            changes.append(f"{name} was {was} and is now {now}")
    if len(changes) > _MOST_NAMED:
        changes[_MOST_NAMED:] = [f"and {len(changes) - _MOST_NAMED} more"]
    return "; ".join(changes)
