"""What makes two runs the same study: everything that can change a trial's result, and nothing else."""

import hashlib
import json
from typing import Any

from recsweep.config.schema import Config
from recsweep.data.ratings import Dataset
from recsweep.files import slug
from recsweep.settings import flatten

Identity = dict[str, Any]


def identity_of(config: Config, data: Dataset) -> Identity:
    search = config.search.model_dump(include={"sampler", "pruner", "parallel", "repeats", "checkpoints"})
    sections = {
        "data": {"hash": data.digest, "liked_above": config.data.liked_above},
        "split": config.split.model_dump(),
        "search": search | {"metric": config.metric.name, "space": config.search.space, "order": list(config.space)},
        "variants": config.variants,
        "seed": config.seed,
        "device": config.device,
    }
    return json.loads(json.dumps(config.settings({}) | flatten(sections)))


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def study_name(config: Config, data: Dataset, identity: Identity) -> str:
    """The user's name for the study, or one that changes with its identity."""
    parts = (config.name, config.model.name, slug(data.name)[:40], fingerprint(identity))
    return config.study or slug("-".join(filter(None, parts)))


def differences(old: Identity, new: Identity) -> str:
    """Such as `seed was 0 and is now 1`. Empty if there are none."""
    absent = "not set"
    changes = [
        f"{name} was {old.get(name, absent)} and is now {new.get(name, absent)}"
        for name in old | new
        if old.get(name, absent) != new.get(name, absent)
    ]
    return "; ".join(changes[:4]) + (f"; and {len(changes) - 4} more" if len(changes) > 4 else "")
