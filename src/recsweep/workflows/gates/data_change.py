"""Comparing new data with a saved model's training data, to keep a broken export from replacing a good model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from recsweep.data import Dataset, Interactions, pair_keys
from recsweep.data.times import format_period, format_time, normalise_times
from recsweep.errors import UserError
from recsweep.ingest.overlap import is_on_another_scale
from recsweep.ingest.settings import DataSettings
from recsweep.serving.saved_model import SavedModel
from recsweep.util.arrays import Mask
from recsweep.workflows.steps.held_out import comparable_times, in_model_indices

_MIN_KEPT = 0.5  # the share of the model's user-item pairs that the new data must have
_MIN_KNOWN = 0.1  # the share of the new rows that must have a known item
_MIN_NEW_ROWS = 20  # fewer new rows are not checked


@dataclass(frozen=True)
class DataChange:
    """How a data set differs from a saved model's training data.

    Attributes:
        text: A description of the differences, for the user.
        kept: The share of the model's user-item pairs that the data still has, with the same rating if it has ratings.
        problem: Why the data looks broken, or "" if it does not.
    """

    text: str
    kept: float
    problem: str

    @classmethod
    def since(cls, model: SavedModel, name: str, data: Dataset, settings: DataSettings) -> Self:
        """Compare `data` with the training data of the model in the folder `name`."""
        rows = in_model_indices(data, model)
        old = model.histories.matrix.tocoo()
        old_index = pd.Index(pair_keys(*old.coords)).get_indexer(rows.pairs())
        is_same = old_index >= 0
        if not data.pairs_recur and model.kind == data.kind:
            is_same &= old.data[old_index] == rows.values
        kept = np.count_nonzero(np.bincount(old_index[is_same])) / old.nnz
        users, items = map(np.count_nonzero, model.training.counts)
        counts = {
            "user-item pairs": (len(rows) - rows.repeats(), old.nnz),
            "users": (data.counts["users"], users),
            "items": (data.counts["items"], items),
        }
        sizes = ", ".join(f"{now:,} {noun} ({now - before:+,})" for noun, (now, before) in counts.items())
        text = f"Compared with the model in {name}, the data has {sizes}, and keeps {kept:.1%} of that model's pairs."
        if data.interactions.times is not None:
            times = normalise_times(data.interactions.times)
            text += f" It runs from {format_period(times.min(), times.max())}."
        if model.training.cutoff is not None:
            text += f" That model's cutoff is {format_time(model.training.cutoff)}."
        if kept < _MIN_KEPT:
            or_changed = "" if data.pairs_recur else ", or rates them differently"
            problem = f"lacks {1 - kept:.1%} of that model's user-item pairs{or_changed}"
        else:
            problem = (
                _problem_with_targets(model, rows)
                or _problem_with_times(model, data)
                or _problem_with_new_rows(model, data, rows, old_index < 0, settings)
            )
        return cls(text, kept, problem)

    def require_plausible(self, name: str, data: Dataset) -> None:
        """Raise UserError if the data looks broken. `name` is the folder of the model that is kept."""
        if self.problem:
            raise UserError(
                f"The model in {name} was not replaced: {data.name} {self.problem}. Check the export for missing rows, "
                "swapped columns and changed ids. If it is right, add force=true."
            )


def _problem_with_targets(model: SavedModel, rows: Interactions) -> str:
    """Report data that has lost most of the model's target events, which its many other events would hide."""
    if not model.training.events.others:
        return ""
    old = model.data.interactions
    kept = pd.Index(old.pairs()[old.is_target]).unique().isin(rows.pairs()[rows.is_target]).mean()
    return f"lacks {1 - kept:.1%} of that model's user-item pairs with a target event" if kept < _MIN_KEPT else ""


def _problem_with_times(model: SavedModel, data: Dataset) -> str:
    """Report data that has no comparable times, or that ends earlier than the model's training data.

    The end of the model's active period is used, so that one outlier in its times does not fail every later export.
    """
    if model.training.cutoff is None:
        return ""
    times = comparable_times(model, data)
    if times is None:
        return "has no times to compare with that model's cutoff"
    end = model.period[1] if model.period else model.training.cutoff
    return f"ends earlier, at {format_time(times.max())} against {format_time(end)}" if times.max() < end else ""


def _problem_with_new_rows(
    model: SavedModel, data: Dataset, rows: Interactions, is_new_pair: Mask, settings: DataSettings
) -> str:
    """Report new rows that have almost no known items, or that are on another rating scale.

    No other check would notice. An export that broke today leaves the old rows intact, and a gate scores both models on
    the same broken rows.
    """
    times = comparable_times(model, data)
    new = rows[is_new_pair if times is None or model.training.cutoff is None else times > model.training.cutoff]
    if len(new) < _MIN_NEW_ROWS:
        return ""
    if not settings.new_ids and np.mean(new.items < len(model.items)) < _MIN_KNOWN:
        return f"has {len(new):,} new rows with almost no known item (data.new_ids=true allows that)"
    has_a_scale = data.kind == model.kind != "log" and not settings.scale
    if has_a_scale and is_on_another_scale(new.values, model.data.interactions.values):
        return f"has {len(new):,} new rows on another scale, from {new.values.min():g} to {new.values.max():g}"
    return ""
