"""From tuned settings to a model that can be saved."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from recsweep.data.folds import Counts, Folds
from recsweep.data.period import period_of
from recsweep.data.ratings import Dataset, Ratings
from recsweep.data.times import comparable
from recsweep.evaluation.final import TunedRanker
from recsweep.evaluation.results import Recipe
from recsweep.evaluation.training import refit
from recsweep.scorers.base import Scorer, Training
from recsweep.search.pools import Submit
from recsweep.serving.saved import SavedModel
from recsweep.workflows.ranker import recipe_of

_LEAST_NOISE = 0.01


@dataclass(frozen=True)
class Tuned:
    """All that a search has decided, with the `validation` scores that it had."""

    recipe: Recipe
    epochs: int
    validation: Mapping[str, float]
    ranker: TunedRanker | None = None


def train(tuned: Tuned, submit: Submit, data: Dataset, folds: Folds, fold: int | None = None) -> SavedModel:
    """On `folds.training(fold)`, by workers that hold those folds."""
    scorer = submit(refit, tuned.recipe, fold, tuned.epochs)
    ranker = submit(refit, recipe_of(tuned.ranker, tuned.recipe), fold, tuned.ranker.epochs) if tuned.ranker else None
    model = as_saved(scorer.result(), tuned, data, folds, fold)
    return replace(model, ranker=ranker.result() if ranker else None)


def as_saved(
    scorer: Scorer,
    tuned: Tuned,
    data: Dataset,
    folds: Folds,
    fold: int | None = None,
    origin: dict[str, Any] | None = None,
) -> SavedModel:
    """The scorer was trained on `folds.training(fold)`."""
    task = tuned.recipe.task
    model = tuned.recipe.model
    noise = max(task.noise(tuned.validation, folds.scale), _LEAST_NOISE)
    rows = folds.rows(fold)
    rated, repeats = _by_pair(rows, folds.shape, data)
    return SavedModel(
        scorer=scorer,
        training=Training(folds.scale, Counts.of(rows, folds.shape), noise, rated if task.ranks else None),
        users=data.users.ids,
        items=data.items.ids,
        titles=data.items.titles,
        rated=rated,
        origin=origin or {},
        context=data.context if model.uses_context else (),
        task=model.task,
        ranks=task.ranks,
        keeps_seen=task.rules.keeps_seen,
        repeats=repeats,
        newest=None if data.times is None else float(comparable(data.times).max()),
        period=None if data.times is None else period_of(data.times),
    )


def _by_pair(rows: Ratings, shape: tuple[int, int], data: Dataset) -> tuple[sparse.csr_array, Ratings | None]:
    """A value for each pair, and the rows that this leaves out. An item is liked if it ever was."""
    if data.kind == "log" or not data.pairs_recur:
        return rows.totals(shape), None
    rows = Ratings(rows.users, rows.items, rows.values)
    is_highest = np.zeros(len(rows), bool)
    is_highest[rows.last_of_each_pair(rows.values)] = True
    return rows[is_highest].totals(shape), rows[~is_highest]
