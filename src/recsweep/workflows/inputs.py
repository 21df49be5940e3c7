"""Loading and splitting a configuration's data, and refusing what cannot run before any training starts."""

from dataclasses import dataclass

from recsweep import memory
from recsweep.config.schema import Config
from recsweep.data.load import Frames, load
from recsweep.data.ratings import Dataset, Ratings
from recsweep.data.splits import Folds, split
from recsweep.errors import UserError
from recsweep.evaluation.training import check_classes
from recsweep.search.pools import uses_torch, worker_count

BYTES_A_RATING = 60  # the data set, its shuffled copy, and scoring the winner
BYTES_A_RATING_A_FOLD = 13
BYTES_A_RATING_A_WORKER = 50
_BYTES_A_PROCESS = 500_000_000


@dataclass(frozen=True)
class Inputs:
    data: Dataset
    folds: Folds
    test: Ratings | None


def load_data(*configs: Config, frames: Frames | None = None) -> Dataset:
    """The data that these configurations share."""
    config = configs[0]
    has_test = config.data.test_path is not None or (frames is not None and frames.test is not None)
    if has_test != (config.split.name == "given"):
        raise UserError(
            f"split={config.split.name} would ignore the test ratings that you gave. Use split=given."
            if has_test
            else "split=given needs test ratings. Give data.test_path=FILE, or use split=holdout."
        )
    attributes = any(recipe.model.attributes for each in configs for recipe in each.extreme_recipes())
    if not attributes and (config.data.user_path or config.data.fields or (frames and frames.users is not None)):
        raise UserError(
            "Attributes were given, but no model uses them. Use model=fm or bfm with model.attributes=true."
        )
    if config.device == "cuda" and not config.scheduler:
        from recsweep.models.torch_trainer import require_gpu

        require_gpu()
    return load(config.data, frames, config.split.name == "temporal", attributes)


def prepare(config: Config, data: Dataset) -> Inputs:
    memory.require(
        _memory(config, data),
        f"Training {config.model.name} on {len(data.ratings):,} ratings",
        "Use fewer workers=, fewer split.folds, a smaller model or less data.",
    )
    folds, test = split(data, config.split, config.seed, config.data.liked_above)
    if config.model.task == "click":
        check_classes(folds, test)
    return Inputs(data, folds, test)


def _memory(config: Config, data: Dataset) -> float:
    ratings, ids = len(data.ratings), len(data.users.ids) + len(data.items.ids)
    workers = 0 if config.scheduler else worker_count(config)
    folds = ratings * BYTES_A_RATING_A_FOLD * config.split.folds
    each = ratings * BYTES_A_RATING_A_WORKER + ids * max(
        recipe.model.bytes_per_id for recipe in config.extreme_recipes()
    )
    each += (folds + _BYTES_A_PROCESS) * uses_torch(config)
    return ratings * BYTES_A_RATING + folds + workers * each
