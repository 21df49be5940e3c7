"""How new data differs from what a saved model was trained on, and whether a model of it may replace that one."""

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

_MIN_KEPT = 0.5
_MIN_KNOWN = 0.1
_MIN_NEW_ROWS = 20  # new rows


@dataclass(frozen=True)
class DataChange:
    """`kept` is the share of the model's user-item pairs that the data has, each with the same rating if it has one.

    `fault` says why the data looks broken, if it does.
    """

    text: str
    kept: float
    fault: str

    @classmethod
    def since(cls, model: SavedModel, name: str, data: Dataset, reading: DataSettings) -> Self:
        """`name` is the model's folder."""
        rows = in_model_indices(data, model)
        old = model.histories.matrix.tocoo()
        places = pd.Index(pair_keys(*old.coords)).get_indexer(rows.pairs())
        is_same = places >= 0
        if not data.pairs_recur and model.kind == data.kind:
            is_same &= old.data[places] == rows.values
        kept = np.count_nonzero(np.bincount(places[is_same])) / old.nnz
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
            fault = (
                f"lacks {1 - kept:.1%} of its user-item pairs{'' if data.pairs_recur else ', or rates them otherwise'}"
            )
        else:
            fault = _fault_of_times(model, data) or _fault_of_new_rows(model, data, rows, places < 0, reading)
        return cls(text, kept, fault)

    def require_plausible(self, name: str, data: Dataset) -> None:
        if self.fault:
            raise UserError(
                f"The model in {name} is kept, as {data.name} {self.fault}. Check the export for missing rows, swapped "
                "columns and changed ids. If it is right, add force=true."
            )


def _fault_of_times(model: SavedModel, data: Dataset) -> str:
    """A straggler among the model's rows must not make every later export look short."""
    if model.training.cutoff is None:
        return ""
    times = comparable_times(model, data)
    if times is None:
        return "has no times to compare with its cutoff"
    end = model.period[1] if model.period else model.training.cutoff
    return f"ends earlier, at {format_time(times.max())} against {format_time(end)}" if times.max() < end else ""


def _fault_of_new_rows(
    model: SavedModel, data: Dataset, rows: Interactions, is_new_pair: Mask, reading: DataSettings
) -> str:
    """A fault that begins today leaves the old rows whole, and a gate scores both models on the same broken ones."""
    times = comparable_times(model, data)
    new = rows[is_new_pair if times is None or model.training.cutoff is None else times > model.training.cutoff]
    if len(new) < _MIN_NEW_ROWS:
        return ""
    if not reading.new_ids and np.mean(new.items < len(model.items)) < _MIN_KNOWN:
        return f"has {len(new):,} new rows with almost no known item (data.new_ids=true allows that)"
    has_a_scale = data.kind == model.kind != "log" and not reading.scale
    if has_a_scale and is_on_another_scale(new.values, model.data.interactions.values):
        return f"has {len(new):,} new rows on another scale, from {new.values.min():g} to {new.values.max():g}"
    return ""
