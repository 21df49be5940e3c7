"""An upper bound on the memory of a sweep. tests/test_memory.py measures it."""

import gc
import sys
from collections.abc import Iterable

from recsweep import memory
from recsweep.config.plan import Plan
from recsweep.config.space import Space
from recsweep.data.folds import MOST_KEPT
from recsweep.data.ratings import Dataset
from recsweep.models import shortlist
from recsweep.models.ranking import WEIGHTS, Weighted
from recsweep.search.workers import Workers

_BYTES_AT_ALL = 200_000_000  # compiling kernels and drawing
_BYTES_OF_LIBRARIES = {"numba": 120_000_000, "mlflow": 160_000_000, "torch": 500_000_000}
_BYTES_A_RATING = 47  # its shuffled copy, and scoring the winner
_BYTES_A_RATING_A_FOLD = 13
_BYTES_A_RATING_A_WORKER = 50
_BYTES_A_CODE = 4  # of context, in each copy of a row
_BYTES_A_TIME = 8
_BYTES_A_RATING_OF_HISTORIES = 16  # of each fold that lists are scored on


def require_memory(plan: Plan, workers: Workers, data: Dataset) -> None:
    ratings = len(data.ratings)
    items = len(data.items.ids) + sum(field.size for field in data.context)  # a value of context costs no more
    users = len(data.users.ids)
    models = [recipe.model.footprint(users, items, ratings) for recipe in plan.extreme_recipes()]
    in_memo = max(model.a_fold + _weightings_kept(plan) * model.a_weighting for model in models)
    besides = _BYTES_A_CODE * len(data.context) + (0 if data.times is None else _BYTES_A_TIME)
    a_fold = in_memo
    if plan.task.ranks:
        a_fold += ratings * _BYTES_A_RATING_OF_HISTORIES
    folds = a_fold * (plan.folds + plan.refits)
    folds += _rows_of_folds(plan, workers, ratings) * (_BYTES_A_RATING_A_FOLD + besides)
    remedy = plan.model.memory_remedy
    if plan.adds_ranker:  # it is tuned on one fold, and then refitted
        rankers = [ranker.footprint(users, items, ratings) for ranker in shortlist.largest(ratings)]
        folds += ratings * _BYTES_A_RATING_OF_HISTORIES + 2 * sum(ranker.a_weighting for ranker in rankers)
        models += rankers
        remedy += " lists=false saves some too."
    worker = ratings * (_BYTES_A_RATING_A_WORKER + 2 * besides) + max(model.a_worker for model in models)
    driver = data.counts["ratings"] * (_BYTES_A_RATING + 2 * besides) + folds
    if folds > _BYTES_AT_ALL:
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
    kept = min(ratings, MOST_KEPT) * plan.folds
    in_use = ratings * min(plan.folds, workers.local + 2)
    return max(kept, in_use) + ratings * plan.refits


def _weightings_kept(plan: Plan) -> int:
    models = (learner.model for learner in plan.every_learner)
    kept = max((model.weightings_kept for model in models if isinstance(model, Weighted)), default=0)
    searched = Space({name: values for name, values in plan.search.space.items() if name in WEIGHTS})
    return int(min(searched.size * max(len(plan.variants), 1), kept))


def _to_start(libraries: Iterable[str]) -> int:
    return _BYTES_AT_ALL + sum(_BYTES_OF_LIBRARIES[name] for name in libraries)
