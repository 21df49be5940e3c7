"""Building a test set for a saved model from another data set, which numbers its users and items differently."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from recsweep.data import Dataset, Histories, Interactions, Scale, Sequences
from recsweep.data.baskets import later_targets
from recsweep.data.context import recode
from recsweep.data.ids import indices_in
from recsweep.data.interactions import pairs_in_shape
from recsweep.data.times import DAY, as_dates, is_date
from recsweep.errors import UserError
from recsweep.ingest.settings import MAX_EVENT_TYPES, DataSettings
from recsweep.serving.saved_model import SavedModel
from recsweep.splitting.apply import all_rows
from recsweep.splitting.folds import Folds
from recsweep.splitting.held_out import HeldOutSet
from recsweep.util.arrays import Floats, Ints, Mask


class TestRows(NamedTuple):
    """The rows of a data set that a model is tested with, none of which it was trained on.

    Attributes:
        scored: The rows to predict.
        history: The rows that are added to their users' histories first.
    """

    scored: Mask
    history: Mask

    @classmethod
    def of_new(cls, is_new: Mask, data: Dataset, model: SavedModel) -> Self:
        """Score all the new rows or, if the model's run did so, each user's last target after their earlier rows."""
        scored = is_new.copy()
        if model.predicts_last:
            scored[is_new] = later_targets(data.interactions[is_new], model.training.ties_together) == 0
        return cls(scored, is_new & ~scored)


def in_model_indices(data: Dataset, model: SavedModel) -> Interactions:
    """Translate the interactions to the model's user and item indices and context codes, with any comparable times.

    Ids that the model does not know are numbered after its known ids, and such an event type is -1.
    """
    interactions = data.interactions
    users = indices_in(model.users, data.users.ids)[interactions.users]
    items = indices_in(model.items, data.items.ids)[interactions.items]
    context = None
    if interactions.context is not None and model.context:
        context = recode(interactions.context, data.context, model.context)
    codes = np.append(np.int8(0), model.training.events.codes(data.events.others))
    events = np.zeros(len(interactions), np.int8) if interactions.events is None else codes[interactions.events]
    return Interactions(users, items, interactions.values, context, comparable_times(model, data), events)


def has_pair(model: SavedModel, rows: Interactions) -> Mask:
    """Mark the rows whose user-item pair the model was trained on with the same event. They are in its indices."""
    return pd.Index(_event_keys(rows)).isin(_event_keys(model.data.interactions))


def _event_keys(rows: Interactions) -> Ints:
    """Encode each user, item and event as one integer."""
    return rows.pairs() * (MAX_EVENT_TYPES + 1) + (0 if rows.events is None else rows.events)


def comparable_times(model: SavedModel, data: Dataset) -> Floats | None:
    """Return the interactions' times, or None if they cannot be compared with the model's training cutoff."""
    if model.training.cutoff is None or data.interactions.times is None:
        return None
    dates = as_dates(data.interactions.times)
    if (dates is not None) != is_date(model.period[1] if model.period else model.training.cutoff):
        return None
    return data.interactions.times if dates is None else dates


def is_not_new(model: SavedModel, data: Dataset, keeps_seen: bool, by_time: bool) -> Mask:
    """Mark the rows that a model must not be scored on, because it may have trained on them or on later ones.

    If the model is judged `by_time`, or repeat interactions are scored, every row up to the training cutoff is marked.
    Marking only the repeats in that period would leave the history baseline with no relevant items. Otherwise a
    training row is recognised by its user-item pair.
    """
    rows = in_model_indices(data, model)
    is_known = has_pair(model, rows)
    scores_repeats = keeps_seen if data.kind == "log" else data.pairs_recur
    times = rows.times
    if times is None or model.training.cutoff is None:
        needs_counts = scores_repeats and data.kind == "log" and is_known.any()
        return _trained_on_by_count(model, rows, is_known, data.name) if needs_counts else is_known
    if by_time or scores_repeats:
        return (times <= model.training.cutoff) | (is_known & rows.is_target & (not scores_repeats))
    return is_known | (times < model.period[0] - DAY) if model.period else is_known


def relevance_scale(model: SavedModel, settings: DataSettings) -> Scale:
    """Return the model's scale, with the command's `data.liked_above` if it has one."""
    scale = model.training.scale
    return scale if settings.liked_above is None else scale._replace(liked_above=settings.liked_above)


def held_out_set(
    model: SavedModel, data: Dataset, chosen: TestRows, scale: Scale, other: SavedModel | None = None
) -> HeldOutSet:
    """Make a test set in the model's indices. As in a request, a history leaves out unknown items and events.

    If `other` is given, top-N lists also exclude the items that a user interacted with in that model's training data.
    """
    rows = in_model_indices(data, model)
    histories = model.histories
    assert rows.events is not None
    if added := rows[chosen.history & (rows.items < len(model.items)) & (rows.events >= 0)]:
        users = np.arange(max(len(model.users), added.users.max() + 1), dtype=np.int32)
        histories = Histories(
            model.training, np.where(users < len(model.users), users, -1), Sequences.of(added, len(users))
        )
    seen = None
    if other:
        seen = in_model_indices(other.data, model)
        seen = seen[pairs_in_shape(seen.users, seen.items, model.training.shape)]
    scored = replace(rows, events=data.interactions.events)[chosen.scored]
    return HeldOutSet(scored, scale, histories, is_test=True, also_seen=seen)


def folds_of(model: SavedModel, settings: DataSettings) -> Folds:
    """Return the model's training data as folds, for the baselines to train on."""
    rows = model.data.interactions
    data = replace(model.data, interactions=rows[np.argsort(rows.pairs(), kind="stable")])  # in a fixed order
    return replace(all_rows(data, 0, settings, for_ranking=False), scale=relevance_scale(model, settings))


def _trained_on_by_count(model: SavedModel, rows: Interactions, is_known: Mask, name: str) -> Mask:
    """Mark the first events of each known user-item pair, up to the pair's count in the training data.

    Without times, this is the only way to tell which repeats are new. It needs a log that contains every training
    event.
    """
    trained = model.data.interactions
    trained_totals = pd.Series(trained.values, dtype=float).groupby(_event_keys(trained)).sum()
    known = rows[is_known]
    by_key = pd.Series(known.values, dtype=float).groupby(keys := _event_keys(known))
    if (by_key.sum().reindex(trained_totals.index, fill_value=0) < 0.999 * trained_totals).any():
        raise UserError(
            f"In {name}, repeat interactions cannot be told apart from the model's training data. "
            "Give times in both files, or give the whole log: the training rows, followed by the newer ones."
        )
    is_trained_on = is_known.copy()
    is_trained_on[is_known] = by_key.cumsum().to_numpy() - known.values / 2 < trained_totals[keys].to_numpy()
    return is_trained_on
