"""The sweep that blends a comparison's tuned models: its trials are their weights."""

import re
from collections.abc import Mapping

from recsweep.config.schema import Config, RunSettings
from recsweep.models.base import Optimizer
from recsweep.models.blend import FULL_WEIGHT, Blend, Member
from recsweep.report.result import SweepResult
from recsweep.util.hashing import fingerprint

BLEND = "blend"
_WEIGHTS = f"range(0,{2 * FULL_WEIGHT + 1},{FULL_WEIGHT // 10})"


def blend_config(results: Mapping[str, SweepResult], run: RunSettings) -> Config:
    """Configure the sweep over the weights of these tuned models, of which the best comes first.

    That model keeps its full weight, and the first trial gives the others the same.
    """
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
    return run.for_model(
        model,
        search=run.search.model_copy(update={"space": space, "sampler": "tpe", "checkpoints": ()}),
        study=run.study and f"{run.study}-{fingerprint(model.model_dump())}",  # other members make another study
    )


def _member(result: SweepResult) -> Member:
    recipe = result.plan.recipe(result.winner.params)
    optimizer = recipe.optimizer and Optimizer(**recipe.optimizer.model_dump(include=set(Optimizer.model_fields)))
    return Member(model=recipe.model, optimizer=optimizer, epochs=result.epochs)
