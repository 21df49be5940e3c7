"""Rows that a saved model did not train on, as a part to score it on. They come with ids of their own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from recsweep.data import Dataset, Interactions, Scale
from recsweep.data.context import recode
from recsweep.data.ids import indices_in
from recsweep.data.interactions import pairs_in_shape
from recsweep.data.times import DAY, as_dates, is_date
from recsweep.errors import UserError
from recsweep.ingest.settings import DataSettings
from recsweep.serving.saved_model import SavedModel
from recsweep.splitting.apply import all_rows
from recsweep.splitting.folds import Folds
from recsweep.splitting.held_out import HeldOutSet
from recsweep.util.arrays import Floats, Mask


def in_model_indices(rows: Dataset, model: SavedModel) -> Interactions:
    """By the model's indices and codes. An id that is new to it is numbered on from its own."""
    ratings = rows.interactions
    users = indices_in(model.users, rows.users.ids)[ratings.users]
    items = indices_in(model.items, rows.items.ids)[ratings.items]
    if ratings.context is None or not model.context:
        return Interactions(users, items, ratings.values)
    return Interactions(users, items, ratings.values, recode(ratings.context, rows.context, model.context))


def has_pair(model: SavedModel, rows: Interactions) -> Mask:
    """Of `in_model_indices` rows, those whose user and item the model has had together."""
    return pd.Index(rows.pairs()).isin(model.data.interactions.pairs())


def comparable_times(model: SavedModel, rows: Dataset) -> Floats | None:
    """The rows' times, if they can be compared with the model's cutoff."""
    if model.training.cutoff is None or rows.interactions.times is None:
        return None
    dates = as_dates(rows.interactions.times)
    if (dates is not None) != is_date(model.period[1] if model.period else model.training.cutoff):
        return None
    return rows.interactions.times if dates is None else dates


def repeats_count(data: Dataset, keeps_seen: bool) -> bool:
    """Whether a new row of an old pair is something to score."""
    return keeps_seen if data.kind == "log" else data.pairs_recur


def is_not_new(model: SavedModel, rows: Dataset, keeps_seen: bool, by_time: bool) -> Mask:
    """The rows that a model must not be scored on: those that it may have trained on, and those from its past.

    If it is judged `by_time`, or events can recur, that is all up to its cutoff: to leave out only the repeats there
    would leave the history baseline nothing to find. Otherwise a row is known by its pair.
    """
    ratings = in_model_indices(rows, model)
    is_known = has_pair(model, ratings)
    can_recur = repeats_count(rows, keeps_seen)
    times = comparable_times(model, rows)
    if times is None or model.training.cutoff is None:
        is_counted = can_recur and rows.kind == "log" and is_known.any()
        return _first_of_each_pair(model, ratings, is_known, rows.name) if is_counted else is_known
    if by_time or can_recur:
        return (times <= model.training.cutoff) | (is_known & (not can_recur))
    return is_known | (times < model.period[0] - DAY) if model.period else is_known


def relevance_scale(model: SavedModel, settings: DataSettings) -> Scale:
    """Return the model's scale, with the command's `data.liked_above` if it has one."""
    scale = model.training.scale
    return scale if settings.liked_above is None else scale._replace(liked_above=settings.liked_above)


def held_out_set(model: SavedModel, rows: Interactions, scale: Scale, other: SavedModel | None = None) -> HeldOutSet:
    """Make a test set of rows in the model's indices. Its lists also leave out what users saw in `other`'s data."""
    seen = None
    if other:
        seen = in_model_indices(other.data, model)
        seen = seen[pairs_in_shape(seen.users, seen.items, model.training.shape)]
    return HeldOutSet(rows, scale, model.histories, is_test=True, also_seen=seen)


def folds_of(model: SavedModel, settings: DataSettings) -> Folds:
    """Return the model's training data as folds, for the baselines to train on."""
    rows = model.data.interactions
    data = replace(model.data, interactions=rows[np.argsort(rows.pairs(), kind="stable")])  # whatever order was saved
    return replace(all_rows(data, 0, settings, for_ranking=False), scale=relevance_scale(model, settings))


def _first_of_each_pair(model: SavedModel, rows: Interactions, is_known: Mask, name: str) -> Mask:
    """Without times, only a log that has all of the model's events tells which are new: those past its counts."""
    known = rows[is_known]
    had = model.histories.matrix[known.users, known.items]
    if (known.totals(model.training.shape) < model.histories.matrix * np.float32(0.999)).nnz:
        raise UserError(
            f"In {name}, a repeat cannot be told from a row that the model trained on. "
            "Give times in both files, or give the whole log: the model's rows, and then the newer ones."
        )
    so_far = pd.Series(known.values, dtype=float).groupby(known.pairs()).cumsum().to_numpy()
    is_first = is_known.copy()
    is_first[is_known] = so_far - known.values / 2 < had
    return is_first
