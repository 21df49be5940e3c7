"""The interactions that a request supplies for fold-in: a user's items or ratings."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from recsweep.data import Histories, Scale, Sequences
from recsweep.data.ids import look_up
from recsweep.data.interactions import MAX_VALUE
from recsweep.errors import UserError
from recsweep.serving.saved_model import SavedModel
from recsweep.util.arrays import Mask
from recsweep.util.progress import note


def given_values(
    ratings: Mapping[Any, float] | None, items: Any, ids: pd.Index, known: Mask, model: SavedModel
) -> list[tuple[int, float]]:
    """Convert a request's `items`, and then its `ratings`, to item indices with values, oldest first.

    The result is empty if no item is `known`. An item without a rating gets the highest rating, or a count of 1 in
    implicit feedback. A repeated item counts each time, unless the model was trained on ratings.
    """
    if not isinstance(ratings, Mapping | pd.Series | None):
        raise UserError(
            f"ratings must map each item to its rating, but is a {type(ratings).__name__}. For ids alone, use items=."
        )
    scale = model.training.scale
    rated = (
        [] if ratings is None else [*zip(*look_up(ids, ratings.keys()), (v for _, v in ratings.items()), strict=True)]
    )
    for name, _, value in rated:
        _check_value(name, value, scale)
    with_a_rating = {name for name, _, _ in rated}
    listed = zip(*look_up(ids, [] if items is None else items), strict=True)
    given = [(name, row, scale.high) for name, row in listed if name not in with_a_rating] + rated
    unknown = [name for name, row, _ in given if row < 0 or not known[row]]
    if len(unknown) == len(given):
        return []
    if unknown:
        note(f"The model does not know {len(unknown):,} of the given items, such as {unknown[0]!r}.")
    values = [(row, value) for _, row, value in given if row >= 0]
    if model.kind != "ratings":
        return values
    latest = {row: place for place, (row, _) in enumerate(values)}
    return [values[place] for place in sorted(latest.values())]


def _check_value(item: str, value: Any, scale: Scale) -> None:
    low, high, _, is_implicit = scale
    if not isinstance(value, Real):
        raise UserError(f"Item {item!r} is rated {value!r}. Give a number.")
    if is_implicit and not 0 < float(value) < MAX_VALUE:
        raise UserError(f"Item {item!r} has {value:g}. A model of implicit feedback needs a count above 0.")
    if not is_implicit and not np.float32(low) <= np.float32(value) <= np.float32(high):
        raise UserError(
            f"Item {item!r} is rated {value:g}. Use the model's scale, {low:g} to {high:g}. If {value:g} means "
            f'"not rated", leave such items out, as missing={value:g} does on the command line.'
        )


def request_history(model: SavedModel, user: int, given: Sequence[tuple[int, float]]) -> Histories:
    """Add a request's interactions, as the newest, to a stored user's history. User -1 is a new user.

    Each is dated an instant after the one before, so that no two of them form a basket.
    """
    items, values = zip(*given, strict=True)
    cutoff = model.training.cutoff
    times = None if cutoff is None else cutoff + 2 * np.spacing(abs(cutoff)) * np.arange(1, len(given) + 1)
    added = Sequences(np.array([0, len(given)]), np.array(items, np.int32), np.array(values, np.float32), times)
    return Histories(model.training, np.array([user], np.int32), added)
