"""From tuned settings to a model that can be saved."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from recsweep.data.activity import active_period
from recsweep.data.dataset import Dataset
from recsweep.data.interactions import Interactions
from recsweep.data.times import normalise_times
from recsweep.data.training_set import Counts
from recsweep.evaluation.results import Recipe
from recsweep.evaluation.test_scores import TunedRanker
from recsweep.evaluation.training import refit
from recsweep.scorers.base import Scorer, TrainingInfo
from recsweep.search.pools import Submit
from recsweep.serving.saved_model import SavedModel
from recsweep.splitting.folds import Folds
from recsweep.workflows.steps.ranker import recipe_of

_MIN_NOISE = 0.01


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
    noise = max(task.noise(tuned.validation, folds.scale), _MIN_NOISE)
    rows = folds.rows(fold)
    rated, repeats = _by_pair(rows, folds.shape, data)
    return SavedModel(
        scorer=scorer,
        training=TrainingInfo(folds.scale, Counts.of(rows, folds.shape), noise, rated if task.ranks else None),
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
        newest=None if data.times is None else float(normalise_times(data.times).max()),
        period=None if data.times is None else active_period(data.times),
    )


def _by_pair(rows: Interactions, shape: tuple[int, int], data: Dataset) -> tuple[sparse.csr_array, Interactions | None]:
    """A value for each pair, and the rows that this leaves out. An item is liked if it ever was."""
    if data.kind == "log" or not data.pairs_recur:
        return rows.totals(shape), None
    rows = Interactions(rows.users, rows.items, rows.values)
    is_highest = np.zeros(len(rows), bool)
    is_highest[rows.last_of_each_pair(rows.values)] = True
    return rows[is_highest].totals(shape), rows[~is_highest]
