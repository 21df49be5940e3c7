"""An upper bound on the memory that a sweep needs."""

import gc
import sys
from collections.abc import Iterable

from recsweep.config.plan import Plan
from recsweep.config.space import Space
from recsweep.data import Dataset
from recsweep.data.training_set import EVENT_WEIGHTINGS_KEPT
from recsweep.models import ranker_candidates
from recsweep.models.weighted import WEIGHTS, WeightedModel
from recsweep.search.workers import Workers
from recsweep.splitting.folds import MAX_CACHED_ROWS
from recsweep.util import memory

_BASE_BYTES = 200_000_000  # compiling kernels and drawing
_BYTES_OF_LIBRARIES = {"numba": 120_000_000, "mlflow": 160_000_000, "torch": 500_000_000}
_BYTES_PER_RATING = 47  # the shuffled copy of the data, and scoring the best trial
_BYTES_PER_RATING_PER_FOLD = 13
_BYTES_PER_RATING_PER_WORKER = 50
_BYTES_PER_CODE = 4  # a context field or the position, in each copy of a row
_BYTES_PER_TIME = 8
_BYTES_PER_EVENT = 8  # its code, and a share of the weighted copy that a trial trains on
_BYTES_PER_RATING_OF_HISTORIES = 16  # for each fold on which top-N lists are scored


def require_memory(plan: Plan, workers: Workers, data: Dataset) -> None:
    """Estimate the peak memory of the driver and the local workers, and raise TooLarge if it is not available."""
    rows = len(data.interactions)
    items = len(data.items.ids) + sum(field.size for field in data.context)  # a context value costs at most an item
    users = len(data.users.ids)
    models = [recipe.model.footprint(users, items, rows) for recipe in plan.extreme_recipes()]
    has_times = data.interactions.times is not None
    extra = _BYTES_PER_CODE * (len(data.context) + (has_times or plan.task.for_ranking)) + _BYTES_PER_TIME * has_times
    per_fold = max(model.per_fold + _weightings_kept(plan) * model.per_weighting for model in models)
    if data.events.others:
        extra += _BYTES_PER_EVENT
        per_fold *= EVENT_WEIGHTINGS_KEPT
    if plan.task.for_ranking:
        per_fold += rows * (_BYTES_PER_RATING_OF_HISTORIES + extra)
    folds = per_fold * (plan.folds + plan.refit_count)
    folds += _rows_of_folds(plan, workers, rows) * (_BYTES_PER_RATING_PER_FOLD + extra)
    remedy = plan.model.memory_remedy
    if plan.adds_ranker:  # the ranker is tuned on one fold, and then refitted
        rankers = [ranker.footprint(users, items, rows) for ranker in ranker_candidates.largest(rows)]
        folds += rows * _BYTES_PER_RATING_OF_HISTORIES + 2 * sum(ranker.per_weighting for ranker in rankers)
        models += rankers
        remedy += " lists=false saves some too."
    worker = rows * (_BYTES_PER_RATING_PER_WORKER + 2 * extra) + max(model.per_worker for model in models)
    driver = data.counts["ratings"] * (_BYTES_PER_RATING + 2 * extra) + folds
    if folds > _BASE_BYTES:
        gc.collect()  # exceptions held by libraries refer to our frames, which keep an earlier sweep's folds alive
    libraries = {"numba", "mlflow"}
    elsewhere = 0
    if workers.use_processes:
        elsewhere = workers.local * (_startup_bytes(["numba", "torch"]) + folds + worker)
    else:
        driver += workers.local * worker
        if workers.use_torch:
            libraries.add("torch")
    memory.require(
        driver + _startup_bytes(libraries - sys.modules.keys()),
        f"Training {plan.model.name} on {rows:,} {data.noun} of {len(data.items.ids):,} items",
        remedy,
        in_other_processes=elsewhere,
    )


def _rows_of_folds(plan: Plan, workers: Workers, rows: int) -> int:
    """Count the rows that the copies of the folds hold at one time.

    A large fold is copied only while a worker or the driver uses it. The validation rows of all folds add up to one
    more copy.
    """
    cached = min(rows, MAX_CACHED_ROWS) * plan.folds
    in_use = rows * min(plan.folds, workers.local + 2)
    return max(cached, in_use) + rows * plan.refit_count


def _weightings_kept(plan: Plan) -> int:
    """Count the differently weighted versions of the training data that are cached for each fold."""
    models = (learner.model for learner in plan.all_learners)
    kept = max((model.weightings_kept for model in models if isinstance(model, WeightedModel)), default=0)
    searched = Space({name: values for name, values in plan.search.space.items() if name in WEIGHTS})
    return int(min(searched.size * max(len(plan.variants), 1), kept))


def _startup_bytes(libraries: Iterable[str]) -> int:
    """Return the memory that a process needs for these libraries, before it holds any data."""
    return _BASE_BYTES + sum(_BYTES_OF_LIBRARIES[name] for name in libraries)
