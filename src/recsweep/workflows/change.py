"""How new data differs from what a saved model was trained on, and whether a model of it may replace that one."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from recsweep.data.ratings import Dataset, pair_keys
from recsweep.data.times import comparable, period_text, time_text
from recsweep.errors import UserError
from recsweep.serving.saved import SavedModel
from recsweep.workflows.unseen import renumbered, times_beside

_LEAST_KEPT = 0.5


@dataclass(frozen=True)
class DataChange:
    """`kept` is the share of the model's user-item pairs that the data has. `fault` says why it looks broken, if so."""

    text: str
    kept: float
    fault: str

    @classmethod
    def since(cls, model: SavedModel, name: str, data: Dataset) -> Self:
        """`name` is the model's folder."""
        new_pairs = pd.unique(renumbered(data, model).pairs())
        kept = float(pd.Index(pair_keys(*model.rated.tocoo().coords)).isin(new_pairs).mean())
        users, items = map(np.count_nonzero, model.training.counts)
        counts = {
            "user-item pairs": (len(new_pairs), model.rated.nnz),
            "users": (data.counts["users"], users),
            "items": (data.counts["items"], items),
        }
        sizes = ", ".join(f"{now:,} {noun} ({now - before:+,})" for noun, (now, before) in counts.items())
        text = f"Compared with the model in {name}, the data has {sizes}, and keeps {kept:.1%} of that model's pairs."
        if data.times is not None:
            times = comparable(data.times)
            text += f" It runs from {period_text(times.min(), times.max())}."
        if model.newest is not None:
            text += f" That model's cutoff is {time_text(model.newest)}."
        lack = f"lacks {1 - kept:.1%} of its user-item pairs" if kept < _LEAST_KEPT else ""
        return cls(text, kept, " and ".join(filter(None, [lack, _fault_of_times(model, data)])))

    def require_sound(self, name: str, data: Dataset) -> None:
        if self.fault:
            raise UserError(
                f"The model in {name} is kept, as {data.name} {self.fault}. Check the export for missing rows, swapped "
                "columns and changed ids. If it is right, add force=true."
            )


def _fault_of_times(model: SavedModel, data: Dataset) -> str:
    """A straggler among the model's rows must not make every later export look short."""
    if model.newest is None:
        return ""
    times = times_beside(model, data)
    if times is None:
        return "has no times to compare with its cutoff"
    end = model.period[1] if model.period else model.newest
    return f"ends earlier, at {time_text(times.max())} against {time_text(end)}" if times.max() < end else ""
