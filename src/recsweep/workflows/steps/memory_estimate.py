"""An upper bound on the memory of a sweep. tests/test_memory.py measures it."""

import gc
import sys
from collections.abc import Iterable

from recsweep.config.plan import Plan
from recsweep.config.space import Space
from recsweep.data import Dataset
from recsweep.models import ranker_candidates
from recsweep.models.weighted import WEIGHTS, WeightedModel
from recsweep.search.workers import Workers
from recsweep.splitting.folds import MAX_CACHED_ROWS
from recsweep.util import memory

_BASE_BYTES = 200_000_000  # compiling kernels and drawing
_BYTES_OF_LIBRARIES = {"numba": 120_000_000, "mlflow": 160_000_000, "torch": 500_000_000}
_BYTES_PER_RATING = 47  # its shuffled copy, and scoring the winner
_BYTES_PER_RATING_PER_FOLD = 13
_BYTES_PER_RATING_PER_WORKER = 50
_BYTES_PER_CODE = 4  # a context field or the position, in each copy of a row
_BYTES_PER_TIME = 8
_BYTES_PER_RATING_OF_HISTORIES = 16  # of each fold that lists are scored on


def require_memory(plan: Plan, workers: Workers, data: Dataset) -> None:
    ratings = len(data.interactions)
    items = len(data.items.ids) + sum(field.size for field in data.context)  # a value of context costs no more
    users = len(data.users.ids)
    models = [recipe.model.footprint(users, items, ratings) for recipe in plan.extreme_recipes()]
    in_memo = max(model.per_fold + _weightings_kept(plan) * model.per_weighting for model in models)
    has_times = data.interactions.times is not None
    besides = _BYTES_PER_CODE * (len(data.context) + (has_times or plan.task.for_ranking)) + _BYTES_PER_TIME * has_times
    per_fold = in_memo
    if plan.task.for_ranking:
        per_fold += ratings * (_BYTES_PER_RATING_OF_HISTORIES + besides)
    folds = per_fold * (plan.folds + plan.refits)
    folds += _rows_of_folds(plan, workers, ratings) * (_BYTES_PER_RATING_PER_FOLD + besides)
    remedy = plan.model.memory_remedy
    if plan.adds_ranker:  # it is tuned on one fold, and then refitted
        rankers = [ranker.footprint(users, items, ratings) for ranker in ranker_candidates.largest(ratings)]
        folds += ratings * _BYTES_PER_RATING_OF_HISTORIES + 2 * sum(ranker.per_weighting for ranker in rankers)
        models += rankers
        remedy += " lists=false saves some too."
    worker = ratings * (_BYTES_PER_RATING_PER_WORKER + 2 * besides) + max(model.per_worker for model in models)
    driver = data.counts["ratings"] * (_BYTES_PER_RATING + 2 * besides) + folds
    if folds > _BASE_BYTES:
        gc.collect()  # libraries' exceptions refer to our frames, and so keep an earlier sweep's folds
    libraries = {"numba", "mlflow"}
    elsewhere = 0
    if workers.use_processes:
        elsewhere = workers.local * (_to_start(["numba", "torch"]) + folds + worker)
    else:
        driver += workers.local * worker
        if workers.use_torch:
            libraries.add("torch")
    memory.require(
        driver + _to_start(libraries - sys.modules.keys()),
        f"Training {plan.model.name} on {ratings:,} {data.noun} of {len(data.items.ids):,} items",
        remedy,
        in_other_processes=elsewhere,
    )


def _rows_of_folds(plan: Plan, workers: Workers, ratings: int) -> int:
    """Large folds have copies only while in use: by a worker or the driver. All their validation rows make one more."""
    kept = min(ratings, MAX_CACHED_ROWS) * plan.folds
    in_use = ratings * min(plan.folds, workers.local + 2)
    return max(kept, in_use) + ratings * plan.refits


def _weightings_kept(plan: Plan) -> int:
    models = (learner.model for learner in plan.all_learners)
    kept = max((model.weightings_kept for model in models if isinstance(model, WeightedModel)), default=0)
    searched = Space({name: values for name, values in plan.search.space.items() if name in WEIGHTS})
    return int(min(searched.size * max(len(plan.variants), 1), kept))


def _to_start(libraries: Iterable[str]) -> int:
    return _BASE_BYTES + sum(_BYTES_OF_LIBRARIES[name] for name in libraries)
