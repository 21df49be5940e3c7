"""The sweep that blends a comparison's tuned models: its trials are their weights."""

import re
from collections.abc import Mapping
from typing import Any

from recsweep.config.schema import Config
from recsweep.models.base import Optimizer
from recsweep.models.blend import FULL_WEIGHT, Blend, Member
from recsweep.report.result import SweepResult
from recsweep.util.hashing import fingerprint

BLEND = "blend"
_WEIGHTS = f"range(0,{2 * FULL_WEIGHT + 1},{FULL_WEIGHT // 10})"


def blend_config(results: Mapping[str, SweepResult], like: Config) -> Config:
    """`results` has the best first. It keeps its full weight, and the first trial gives the others the same."""
    members = {re.sub(r"\W", "_", name): _member(result) for name, result in results.items()}
    model = Blend(
        _target_=f"{Blend.__module__}.{Blend.__name__}",
        name=BLEND,
        task="ranking",
        members=members,
        weights=dict.fromkeys(members, FULL_WEIGHT),
    )
    first, *others = (f"model.weights.{name}" for name in members)
    space = {first: [FULL_WEIGHT], **dict.fromkeys(others, _WEIGHTS)}
    changes: dict[str, Any] = {
        "model": model,
        "optimizer": None,
        "search": like.search.model_copy(update={"space": space, "sampler": "tpe", "checkpoints": ()}),
        "weights": {},
        "variants": {},
        "learners": {},
        "ties": {},
        "arguments": None,
        "figure": None,
        "claims": (),
        "what_if": None,
        "study": like.study and f"{like.study}-{fingerprint(model.model_dump())}",  # other winners are another study
    }
    return like.model_copy(update=changes)


def _member(result: SweepResult) -> Member:
    recipe = result.plan.recipe(result.winner.params)
    optimizer = recipe.optimizer and Optimizer(**recipe.optimizer.model_dump(include=set(Optimizer.model_fields)))
    return Member(model=recipe.model, optimizer=optimizer, epochs=result.epochs)
