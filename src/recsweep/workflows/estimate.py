"""An upper bound on the memory of a sweep. tests/test_memory.py measures it."""

import sys
from collections.abc import Iterable

from recsweep import memory
from recsweep.config.plan import Plan
from recsweep.data.ratings import Dataset
from recsweep.search.workers import Workers

_BYTES_AT_ALL = 200_000_000  # compiling kernels and drawing
_BYTES_OF_LIBRARIES = {"numba": 120_000_000, "mlflow": 160_000_000, "torch": 500_000_000}
_BYTES_A_RATING = 47  # its shuffled copy, and scoring the winner
_BYTES_A_RATING_A_FOLD = 13
_BYTES_A_RATING_A_WORKER = 50
_BYTES_A_CODE = 4  # of context, in each copy of a row


def require_memory(plan: Plan, workers: Workers, data: Dataset) -> None:
    ratings = len(data.ratings)
    items = len(data.items.ids) + sum(field.size for field in data.context)  # a value of context costs no more
    models = [recipe.model.footprint(len(data.users.ids), items, ratings) for recipe in plan.extreme_recipes()]
    context = _BYTES_A_CODE * len(data.context)
    a_fold = ratings * (_BYTES_A_RATING_A_FOLD + context) + max(model.a_fold for model in models)
    folds = a_fold * (plan.folds + 1)  # the refit has one of its own
    worker = ratings * (_BYTES_A_RATING_A_WORKER + 2 * context) + max(model.a_worker for model in models)
    driver = data.counts["ratings"] * (_BYTES_A_RATING + 2 * context) + folds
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
        f"Training {plan.model.name} on {ratings:,} ratings",
        "Use fewer workers=, fewer split.folds, a smaller model or less data.",
        in_other_processes=elsewhere,
    )


def _to_start(libraries: Iterable[str]) -> int:
    return _BYTES_AT_ALL + sum(_BYTES_OF_LIBRARIES[name] for name in libraries)
