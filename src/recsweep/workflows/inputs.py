"""Loading and splitting a configuration's data, and refusing what cannot run before any training starts."""

from dataclasses import dataclass

from recsweep import memory
from recsweep.config.plan import Plan
from recsweep.config.schema import Config
from recsweep.data.folds import Folds, Part
from recsweep.data.load import Frames, load
from recsweep.data.ratings import Dataset
from recsweep.data.splits import split
from recsweep.errors import UserError
from recsweep.search.identity import Identity, identity_of
from recsweep.search.workers import Workers

_BYTES_A_RATING = 60  # the data set, its shuffled copy, and scoring the winner
_BYTES_A_RATING_A_FOLD = 13
_BYTES_A_RATING_A_WORKER = 50
_BYTES_A_PROCESS = 500_000_000


@dataclass(frozen=True)
class Inputs:
    """All that a sweep works out from its configuration and its data."""

    config: Config
    plan: Plan
    identity: Identity
    workers: Workers
    data: Dataset
    folds: Folds
    test: Part | None


def load_data(*configs: Config, frames: Frames | None = None) -> Dataset:
    """The data that these configurations share."""
    config = configs[0]
    frames = frames or Frames()
    has_test = config.data.test_path is not None or frames.test is not None
    if has_test and config.split.name != "given":
        raise UserError(f"split={config.split.name} would ignore the test ratings that you gave. Use split=given.")
    if not has_test and config.split.name == "given":
        raise UserError("split=given needs test ratings. Give data.test_path=FILE, or use split=holdout.")
    attributes = any(_uses_attributes(each) for each in configs)
    if not attributes and (config.data.user_path or config.data.fields or frames.users is not None):
        raise UserError(
            "Attributes were given, but no model uses them. Use model=fm or bfm with model.attributes=true."
        )
    if config.device == "cuda" and not config.scheduler:
        from recsweep.models.torch_trainer import require_gpu

        require_gpu()
    return load(config.data, frames, config.split.name == "temporal", attributes)


def prepare(config: Config, data: Dataset, like: Inputs | None = None) -> Inputs:
    """A sweep that is `like` another shares its folds, with all that was worked out on them."""
    plan = Plan(config, len(data.ratings))
    workers = Workers(plan, config.workers, config.scheduler)
    memory.require(
        _memory(plan, workers, data),
        f"Training {config.model.name} on {len(data.ratings):,} ratings",
        "Use fewer workers=, fewer split.folds, a smaller model or less data.",
    )
    folds, test = (like.folds, like.test) if like else split(data, config.split, config.seed, config.data.liked_above)
    plan.task.check(folds, test)
    return Inputs(config, plan, identity_of(config, data), workers, data, folds, test)


def _uses_attributes(config: Config) -> bool:
    return any(recipe.model.attributes for recipe in Plan(config, ratings=0).extreme_recipes())


def _memory(plan: Plan, workers: Workers, data: Dataset) -> float:
    ratings = len(data.ratings)
    ids = len(data.users.ids) + len(data.items.ids)
    folds = ratings * _BYTES_A_RATING_A_FOLD * plan.folds
    per_id = max(recipe.model.bytes_per_id for recipe in plan.extreme_recipes())
    per_worker = ratings * _BYTES_A_RATING_A_WORKER + ids * per_id
    if workers.use_torch:
        per_worker += folds + _BYTES_A_PROCESS
    return ratings * _BYTES_A_RATING + folds + workers.local * per_worker
