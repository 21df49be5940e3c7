"""The sweep that blends the tuned models of a comparison. Its hyperparameters are the models' weights."""

import re
from collections.abc import Mapping

from recsweep.config.schema import Config, RunSettings
from recsweep.models.base import Optimizer
from recsweep.models.blend import FULL_WEIGHT, Blend
from recsweep.models.composite import Member
from recsweep.report.result import SweepResult
from recsweep.util.hashing import fingerprint

BLEND = "blend"
_PARALLEL = 2  # each trial builds on the best one that has finished, so more at once would find worse weights
_WEIGHTS = f"range(0,{2 * FULL_WEIGHT + 1},{FULL_WEIGHT // 10})"


def blend_config(results: Mapping[str, SweepResult], run: RunSettings) -> Config:
    """Configure the sweep over the weights of these tuned models, which must be ordered best first.

    The best model always has the full weight. The first trial is that model alone, so no blend can be worse.
    """
    members = {re.sub(r"\W", "_", name): as_member(result) for name, result in results.items()}
    model = Blend(
        _target_=f"{Blend.__module__}.{Blend.__name__}",
        name=BLEND,
        task="ranking",
        members=members,
        weights=dict.fromkeys(members, 0) | {next(iter(members)): FULL_WEIGHT},
    )
    first, *others = (f"model.weights.{name}" for name in members)
    space = {first: [FULL_WEIGHT], **dict.fromkeys(others, _WEIGHTS)}
    search = {
        "space": space,
        "sampler": "coordinate",
        "parallel": min(run.search.parallel, _PARALLEL),
        "checkpoints": (),
    }
    return run.for_model(
        model,
        search=run.search.model_copy(update=search),
        study=run.study and f"{run.study}-{fingerprint(model.model_dump())}",  # one study for each set of members
    )


def as_member(result: SweepResult) -> Member:
    """Describe a sweep's best trial as a member of another model."""
    recipe = result.plan.recipe(result.winner.params)
    optimizer = recipe.optimizer and Optimizer(**recipe.optimizer.model_dump(include=set(Optimizer.model_fields)))
    return Member(model=recipe.model, optimizer=optimizer, epochs=result.epochs)
